"""`polyrl pretrain`."""

import shutil
from pathlib import Path
from typing import Any

from transformers import TrainerCallback, set_seed

from polyrl_hf.console import progress_bar, say
from polyrl_hf.data import pretraining
from polyrl_hf.data.index import TrainingIndex
from polyrl_hf.data.named import NAMED_SETS
from polyrl_hf.data.tables import read_table
from polyrl_hf.errors import PolyRLError
from polyrl_hf.files import atomic, write_json
from polyrl_hf.models.cards import generator_card
from polyrl_hf.models.codec import Codec
from polyrl_hf.models.presets import lora_config, new_model
from polyrl_hf.models.priors import Prior, load_prior
from polyrl_hf.models.tokenization import default_tokenizer
from polyrl_hf.options.generators import PretrainOptions
from polyrl_hf.options.recipes import Recipe
from polyrl_hf.runs.folder import RECIPE
from polyrl_hf.trainers.pretraining import PretrainConfig, PretrainTrainer
from polyrl_hf.workflows import launch
from polyrl_hf.workflows.publishing import publish

_FINE_TUNING_RATE = 5e-4


def pretrain(corpus: Any = None, config: Recipe = None, **overrides: Any) -> Path:
    """Train a generator, and return the folder to pass as `prior`. See `PretrainOptions` and `PretrainConfig`."""
    options = launch.resolve(PretrainOptions, config, overrides if corpus is None else {**overrides, "corpus": corpus})
    gentle = options.prior and "learning_rate" not in (options.model_extra or {})
    args = launch.trainer_config(PretrainConfig, options, **({"learning_rate": _FINE_TUNING_RATE} if gentle else {}))
    if not options.resume:
        read_table(options.corpus, options.column)  # a bad corpus leaves no folder behind
    prior = _starting_point(options)

    with launch.output_folder(options, "pretrain") as folder:
        if (folder / "model").exists():
            raise PolyRLError(f"{folder} has already finished. To train it further, pass it as --prior.")
        args.output_dir = str(folder / "checkpoints")
        if args.process_index == 0:
            options.save(folder / RECIPE)
            if not (folder / "data").exists():
                codec = Codec(prior.tokenizer, prior.model)
                pretraining.prepare(options.corpus, options.column, codec, options.max_polymers, folder / "data")
        args.distributed_state.wait_for_everyone()
        train, validation, index, sources = pretraining.load(folder / "data")
        say(f"Training on {len(train):,} polymers, with {len(validation):,} held out.")
        if not len(validation):
            validation = train
            say("The corpus is too small to hold any out, so the validation loss is on the training polymers.")
        trainer = PretrainTrainer(prior.model, args, prior.tokenizer, train_dataset=train, eval_dataset=validation)
        with progress_bar() as bar:
            trainer.add_callback(_Progress(bar))
            trainer.train(options.resume)
            result = trainer.evaluate()

        if args.process_index == 0:
            prior.model, prior.index = (
                trainer.accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False),
                prior.index | index,
            )
            with atomic(folder / "model") as scratch:
                prior.save(scratch, _card(prior, trainer, result, sources, bool(options.prior)), options.save_dtype)
            write_json(folder / "metrics.json", {**result, "history": trainer.state.log_history})
            for name in ("data", "checkpoints"):
                shutil.rmtree(folder / name, ignore_errors=True)
            say(f"Saved the generator. Use it with --prior {folder}")
            publish(folder / "model", options, folder.resolve().name)
    return folder


def _starting_point(options: PretrainOptions) -> Prior:
    set_seed(options.seed)
    if options.prior:
        prior = load_prior(options.prior)
    elif options.use_peft:
        raise PolyRLError("use_peft adapts a trained generator. Name one with --prior.")
    else:
        tokenizer = default_tokenizer()
        prior = Prior(new_model(options.architecture, options.size, tokenizer), tokenizer, TrainingIndex())
    if options.use_peft:
        from peft import get_peft_model

        prior.model = get_peft_model(prior.model, lora_config(prior.model, options.lora_r, options.lora_alpha))
    return prior


def _card(
    prior: Prior, trainer: PretrainTrainer, result: dict[str, float], sources: dict[str, int], tuned: bool
) -> str:
    credits = {
        "virtual": "virtual polymerisation by polyrl-hf",
        **{name: entry.credit for name, entry in NAMED_SETS.items()},
    }
    facts = {
        "Training polymers": "; ".join(
            f"{n:,} from {credits.get(name, 'a local table')}" for name, n in sources.items()
        ),
        "Training": f"{trainer.state.global_step:,} steps, {trainer.state.epoch:.2f} epochs",
        "Validation loss": f"{result['eval_loss']:.3f} nats per token",
        "Valid samples": f"{result['eval_validity']:.1%} of {trainer.args.eval_samples:,}, at temperature 1",
    }
    start = "an earlier generator. The table describes this last stage" if tuned else "scratch"
    return generator_card(prior.model, f"This language model was trained with `polyrl pretrain`, from {start}.", facts)


class _Progress(TrainerCallback):
    def __init__(self, bar: Any) -> None:
        self.bar, self.task = bar, bar.add_task("Training", note="")

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.bar.update(self.task, completed=state.global_step, total=state.max_steps, refresh=True)

    def on_evaluate(self, args: Any, state: Any, control: Any, metrics: dict[str, float], **kwargs: Any) -> None:
        loss, valid = metrics["eval_loss"], metrics["eval_validity"]
        say(f"Step {state.global_step:,} of {state.max_steps:,}: validation loss {loss:.3f}, validity {valid:.1%}")
