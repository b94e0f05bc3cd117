"""An RL step beside TRL's stock GRPOTrainer, on one checkpoint and batch: `python benchmarks/rl_step.py [PRIOR]`."""

import os
import sys
import time
from itertools import pairwise
from statistics import fmean, median
from tempfile import TemporaryDirectory
from typing import Any

os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1", "TRANSFORMERS_VERBOSITY": "error"}

import trl
from datasets import Dataset
from transformers import PrinterCallback, TrainerCallback

from polyrl_hf import load_prior, trainers

BATCH, STEPS, ROUNDS = 128, 16, 3
EARLY = 6  # steps in which our caches of blocks are still cold
# The rate is TRL's default. It is so low that every trainer goes on drawing from the prior, at equal lengths.
SHARED = {
    "per_device_train_batch_size": BATCH,
    "max_steps": STEPS,
    "learning_rate": 1e-6,
    "save_strategy": "no",
    "logging_steps": 1,
}


class Clock(TrainerCallback):
    def __init__(self) -> None:
        self.ends: list[float] = []

    def on_step_end(self, *args: Any, **kwargs: Any) -> None:
        self.ends.append(time.perf_counter())


def reward(completions: list[str], **kwargs: Any) -> list[float]:
    return [text.count("C") / len(text) for text in completions]


def time_steps(trainer: Any, length_key: str) -> tuple[float, float, float]:
    """The median seconds of an early step, but not the first, and of a later one; and the mean tokens in a string."""
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(clock := Clock())
    trainer.train()
    lengths = [entry[length_key] for entry in trainer.state.log_history if length_key in entry]
    steps = [after - before for before, after in pairwise(clock.ends)]
    return median(steps[: EARLY - 1]), median(steps[EARLY - 1 :]), fmean(lengths)


def build(label: str, name: str, folder: str, seed: int) -> tuple[Any, str]:
    if label == "TRL's GRPOTrainer":
        prior, prompts = load_prior(name), Dataset.from_dict({"prompt": [""] * BATCH * STEPS})
        args = trl.GRPOConfig(folder, use_cpu=True, max_completion_length=255, disable_tqdm=True, seed=seed, **SHARED)
        stock = trl.GRPOTrainer(prior.model, reward, args, prompts, processing_class=prior.tokenizer)
        return stock, "completions/mean_length"
    trainer = getattr(trainers, label)
    as_in_trl = {"beta": 0} if trainer is trainers.GRPOTrainer else {}
    return trainer(name, reward, trainer.config_class(folder, use_cpu=True, seed=seed, **SHARED, **as_in_trl)), "length"


def main(name: str = "gpt2") -> None:
    """The trainers take turns, to even out the machine's moods. No seed repeats, so no string is parsed in advance."""
    results: dict[str, list[Any]] = {label: [] for label in ("TRL's GRPOTrainer", "GRPOTrainer", "ReinventTrainer")}
    with TemporaryDirectory() as folder:
        for seed, label in enumerate(list(results) * ROUNDS):
            results[label].append(time_steps(*build(label, name, folder, seed)))
    medians = {label: [median(values) for values in zip(*rounds, strict=True)] for label, rounds in results.items()}
    stock_early, stock_later, _ = medians["TRL's GRPOTrainer"]
    for label, (early, later, length) in medians.items():
        print(
            f"{label}, {length:.0f} tokens: early steps {early:.2f} s, {stock_early / early:.1f} times as fast; "
            f"later ones {later:.2f} s, {stock_later / later:.1f} times as fast"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
