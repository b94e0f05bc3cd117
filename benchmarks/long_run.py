"""A 20,000-sample REINVENT run on the default objective, step by step: `python benchmarks/long_run.py`."""

import time
from itertools import pairwise
from statistics import fmean
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from rl_step import Clock
from transformers.trainer import DEFAULT_CALLBACKS

from polyrl_hf import design


def main() -> None:
    clock, start = Clock(), time.perf_counter()
    # `design` takes no callbacks, so the clock joins every trainer's defaults.
    with TemporaryDirectory() as folder, patch("transformers.trainer.DEFAULT_CALLBACKS", [*DEFAULT_CALLBACKS, clock]):
        run = design(algorithm="reinvent", max_samples=20_000, output_dir=folder)
    print(f"{time.perf_counter() - start:.0f} s for {len(run.samples):,} samples and {len(run.candidates):,} polymers")
    steps = [after - before for before, after in pairwise(clock.ends)]
    print("Seconds a step, by quarter:", *(f"{fmean(part):.2f}" for part in np.array_split(steps, 4)))
    lengths = np.array_split(run.samples.psmiles.str.len().to_numpy(), 4)
    print("Characters a string:", *(f"{part.mean():.0f}" for part in lengths))


if __name__ == "__main__":
    main()
