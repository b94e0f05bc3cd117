"""Our sampler beside `generate`, on the shipped priors: `python benchmarks/sampling.py`."""

import time
from collections.abc import Callable
from functools import partial
from statistics import median

import torch

from polyrl_hf import load_prior
from polyrl_hf.hardware import has_bfloat16
from polyrl_hf.models.codec import Codec
from polyrl_hf.models.priors import SHIPPED
from polyrl_hf.models.sampling import sample_tokens


def seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


if __name__ == "__main__":
    torch.manual_seed(0)
    for name in SHIPPED:
        prior = load_prior(name)
        codec = Codec(prior.tokenizer, prior.model)
        for batch in (128, 512):
            plain = seconds(partial(prior.model.generate, torch.full((batch, 1), codec.start)))
            with torch.autocast("cpu", enabled=has_bfloat16("cpu")):
                ours = seconds(partial(sample_tokens, prior.model, batch, codec, torch.Generator().manual_seed(0)))
            print(
                f"{name}, {batch} strings: {ours:.2f} s against {plain:.2f} s, {plain / ours:.1f} times as fast",
                flush=True,
            )
