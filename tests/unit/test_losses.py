"""Each algorithm's loss, through its trainer, on log-probabilities that are set by hand."""

import math

import pytest
import torch
from helpers import silicon

from polyrl_hf import trainers
from polyrl_hf.models.likelihood import Likelihood
from polyrl_hf.trainers import losses
from polyrl_hf.trainers.rollout import Episode

# Two sequences: the agent's log-probability of each token, then the prior's.
LONG, SHORT = (5, 2), (2,)
AGENT, PRIOR = {LONG: [-1.0, -2.0], SHORT: [-4.0]}, {LONG: [-2.0, -2.0], SHORT: [-3.0]}
EPISODES = [Episode(LONG, 1.0, 1), Episode(SHORT, 0.5, 2)]
KL = ((math.exp(-1) - 1 + 1) + 0 + (math.e - 1 - 1)) / 3
# With values of 0.2 and no discount, the advantages are 0.8, 0.8 and 0.3.
CRITIC = {"centre_rewards": False, "vf_coef": 0.5, "entropy_coef": 0.1, "kl_coef": 0.2, "num_epochs": 1}
CRITIC_TERMS = 0.5 * (0.64 + 0.64 + 0.09) / 3 - 0.1 * 0.7 + 0.2 * KL
PLAIN = {"sigma": 10, "centre_rewards": False}


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [
        ("Reinvent", {**PLAIN, "certainty_coef": 12}, (9**2 + 6**2) / 2 + 12 * (1 / 3 + 1 / 4) / 2),
        ("Reinvent", {"sigma": 10, "centre_rewards": True}, 1.5**2),
        ("AHC", {**PLAIN, "top_fraction": 0.5}, 9**2),
        ("AugmentedMemory", {**PLAIN, "augmentation_rounds": 0}, (9**2 + 6**2) / 2),
        ("Reinforce", {"centre_rewards": False}, (3 + 2) / 2),
        ("Reinforce", {"centre_rewards": True}, (0.25 * 3 - 0.25 * 4) / 2),
        ("HillClimb", {"top_fraction": 0.5}, 3),
        ("Genetic", {**PLAIN, "num_updates": 1}, 9**2),
        ("DPO", {"beta": 0.1}, math.log(1 + math.exp(-0.1 * (1 + 1)))),
        ("GRPO", {"beta": 0.2}, (1 + 2 - 4) / 3 + 0.2 * KL),
        ("A2C", CRITIC, (0.8 + 1.6 + 1.2) / 3 + CRITIC_TERMS),
        ("PPO", CRITIC, -(0.8 + 0.8 + 0.3) / 3 + CRITIC_TERMS),
    ],
)
def test_loss_by_hand(name, settings, expected):
    def padded(table, rows):
        return torch.nn.utils.rnn.pad_sequence([torch.tensor(table[row]) for row in rows], batch_first=True)

    def agent(model, rows, **wanted):
        logp = padded(AGENT, rows)
        return Likelihood(logp, logp < 0, 0.7 * (logp < 0), 0.2 * (logp < 0))

    trainer_class = getattr(trainers, f"{name}Trainer")
    trainer = trainer_class("gru", silicon, trainer_class.config_class(**settings))
    trainer.agent, trainer.prior = agent, lambda rows: padded(PRIOR, rows)
    (batch,) = trainer.plan(EPISODES)
    assert trainer.loss(trainer.model, batch).item() == pytest.approx(expected, abs=1e-4)


def test_ppo_clips_only_what_would_gain():
    ratio, advantage = torch.tensor([[2.0, 2.0, 0.5, 0.5]]), torch.tensor([[1.0, -1.0, 1.0, -1.0]])
    loss = losses.clipped_policy_loss(ratio.log(), 0 * ratio, advantage, ratio > 0, 0.2)
    assert loss.item() == pytest.approx(-(1.2 - 2 + 0.5 - 0.8) / 4)


def test_advantages_by_hand():
    values, mask = torch.tensor([[0.5, 0.25, 99.0]]), torch.tensor([[True, True, False]])
    advantages = losses.generalised_advantages(values, torch.tensor([2.0]), mask, gamma=0.9, lam=0.5)
    assert advantages[0].tolist() == pytest.approx([0.9 * 0.25 - 0.5 + 0.45 * 1.75, 1.75, 0])


@pytest.mark.parametrize(
    "name", ["Reinvent", "AHC", "AugmentedMemory", "Reinforce", "HillClimb", "Genetic", "DPO", "GRPO", "A2C", "PPO"]
)
def test_padding_cannot_change_a_loss(name):
    trainer_class = getattr(trainers, f"{name}Trainer")
    extra = {"augmentation_rounds": 0} if name == "AugmentedMemory" else {}
    trainer = trainer_class("gpt2", silicon, trainer_class.config_class(bf16=False, **extra))
    with torch.no_grad():
        trainer.model.transformer.ln_f.weight *= 0.9
    rows = trainer.codec.encode(["*CC*", "*O[Si](C)(C)*", "*CC(c1ccccc1)CCCCO*", "*C*"])
    batch = trainer.plan([Episode(row, reward, 1) for row, reward in zip(rows, [0.2, 1.0, 0.6, 0.1], strict=True)])[0]
    before = trainer.loss(trainer.model, batch).item()

    def wider(tensor):
        return None if tensor is None else torch.nn.functional.pad(tensor, (0, 40))

    agent, prior = trainer.agent, trainer.prior
    trainer.agent = lambda *args, **kwargs: Likelihood(*map(wider, agent(*args, **kwargs)))
    trainer.prior = lambda rows: wider(prior(rows))
    batch.tensors = {
        key: torch.nn.functional.pad(t, (0, 40), value=7.0) if t.ndim == 2 else t for key, t in batch.tensors.items()
    }
    assert trainer.loss(trainer.model, batch).item() == pytest.approx(before, rel=1e-5)
