from statistics import fmean

import pytest
import torch
from helpers import PS, silicon

from polyrl_hf import Objective, Polymer, PolyRLError, load_prior, trainers
from polyrl_hf.models.presets import disable_dropout, lora_config, new_model
from polyrl_hf.options.design import ALGORITHMS

NAMES = [name for name in ALGORITHMS.values() if name != "Sampling"]
PRIORS = ["gpt2", "llama2", "gru", "lstm"]


def build(name, model="gpt2", reward=silicon, lora=False, seeds=None, **settings):
    trainer_class = getattr(trainers, f"{name}Trainer")
    small = {"offspring": 8, "proposals": 24, "known_seeds": 0} if name == "Genetic" else {}
    args = trainer_class.config_class(
        **{"output_dir": "out", "save_strategy": "no", "max_completion_length": 40, **small, **settings}
    )
    prior = load_prior(model)
    return trainer_class(
        prior.model, reward, args, prior.tokenizer, lora_config(prior.model) if lora else None, seeds=seeds
    )


@pytest.mark.parametrize("name", NAMES)
def test_it_learns_a_toy_reward(name):
    trainer = build(name, max_steps=20, per_device_train_batch_size=32, learning_rate=5e-4, max_completion_length=80)
    trainer.train()
    rewards = [entry["reward"] for entry in trainer.state.log_history if "loss" in entry]
    assert fmean(rewards[-3:]) > fmean(rewards[:3]) + 0.2


@pytest.mark.parametrize("lora", [False, True])
@pytest.mark.parametrize("model", PRIORS)
@pytest.mark.parametrize("name", NAMES)
def test_every_algorithm_trains_every_generator(name, model, lora):
    trainer = build(
        name, model, lambda completions: list(map(len, completions)), lora, max_steps=1, per_device_train_batch_size=12
    )
    before = {key: value.clone() for key, value in trainer.model.named_parameters()}
    trainer.train()
    changed = {key for key, value in trainer.model.named_parameters() if not torch.equal(value, before[key])}
    assert {"lora" in key for key in changed if "value_head" not in key} == {lora}


@pytest.mark.parametrize(
    ("name", "model", "lora"),
    [("Reinvent", "gru", True), ("PPO", "gpt2", True), ("A2C", "lstm", False), ("AugmentedMemory", "llama2", False)],
)
def test_resuming_repeats_an_unbroken_run(name, model, lora):
    settings = {
        "lora": lora,
        "max_steps": 5,
        "per_device_train_batch_size": 12,
        "learning_rate": 1e-3,
        "save_strategy": "steps",
        "save_steps": 2,
        "save_total_limit": 5,
    }
    unbroken = build(name, model, **settings)
    unbroken.train()
    resumed = build(name, model, output_dir="again", **settings)
    resumed.train("out/checkpoint-2")
    assert resumed.ledger.samples == unbroken.ledger.samples
    assert all(map(torch.equal, resumed.model.parameters(), unbroken.model.parameters()))


def test_each_polymer_is_scored_once_and_the_budget_is_exact():
    seen = []

    def reward(completions, **kwargs):
        seen.extend(completions)
        return silicon(completions)

    trainer = build(
        "Reinvent", reward=reward, seeds=["[*]CC([*])c1ccccc1", PS], max_calls=50, per_device_train_batch_size=32
    )
    trainer.train()
    assert len(seen) == len(set(map(Polymer, seen))) == 50
    assert seen == [candidate.psmiles for candidate in trainer.ledger.candidates]
    assert seen[0] == PS
    trainer = build("Reinvent", max_samples=45, per_device_train_batch_size=32)
    trainer.train()
    assert len(trainer.ledger.samples) == 45


def test_batches_without_a_polymer_leave_the_weights_alone_and_end_the_run():
    trainer = build("Reinvent", max_completion_length=2, patience=40, per_device_train_batch_size=16)
    trainer.train()
    assert "wrote no valid polymer" in trainer.stop_reason
    assert all(map(torch.equal, trainer.model.parameters(), load_prior("gpt2").model.parameters()))


def test_a_loss_that_overflows_is_never_applied():
    trainer = build("Reinvent", reward=lambda completions: [1e30 * len(text) for text in completions], max_steps=1)
    with pytest.raises(PolyRLError, match="no longer finite"):
        trainer.train()
    assert all(parameter.isfinite().all() for parameter in trainer.model.parameters())


@pytest.mark.parametrize(
    ("architecture", "setting"), [("gpt2", "resid_pdrop"), ("llama2", "attention_dropout"), ("gru", "dropout")]
)
def test_dropout_is_switched_off(architecture, setting):
    model = new_model(architecture, "small", load_prior().tokenizer, **{setting: 0.5}).train()
    tokens = torch.arange(3, 20)[None]
    assert not torch.equal(model(tokens).logits, model(tokens).logits)
    disable_dropout(model)
    assert torch.equal(model(tokens).logits, model(tokens).logits)


def test_our_reward_works_in_trls_own_trainer():
    from datasets import Dataset
    from trl import GRPOConfig, GRPOTrainer

    prior = load_prior()
    args = GRPOConfig(
        "out",
        max_steps=1,
        logging_steps=1,
        use_cpu=True,
        bf16=False,
        report_to="none",
        save_strategy="no",
        max_completion_length=120,
    )
    prompts = Dataset.from_dict({"prompt": [""] * 8})
    trainer = GRPOTrainer(prior.model, Objective([{"type": "bound"}]), args, prompts, processing_class=prior.tokenizer)
    trainer.train()
    assert 0.3 < trainer.state.log_history[0]["rewards/objective/mean"] < 2.2
