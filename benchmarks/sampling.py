"""Sampling beside `generate`, and GRU and LSTM steps beside a padded loop: `python benchmarks/sampling.py`.

No paper-sized prior is shipped. An untrained one would stop at random, so there the end token is forced on each row
at the length of a string from the small prior, for both samplers alike.
"""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import count
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import torch
from timing import in_turns

from polyrl_hf import load_prior
from polyrl_hf.hardware import has_bfloat16
from polyrl_hf.models.codec import Codec
from polyrl_hf.models.decoding import decoding
from polyrl_hf.models.likelihood import likelihood
from polyrl_hf.models.presets import new_model
from polyrl_hf.models.sampling import sample_tokens

BATCH = 128


def mixed_precision() -> Any:
    """As our trainers run by default."""
    return torch.autocast("cpu", enabled=has_bfloat16("cpu"))


@contextmanager
def stopping_at(lengths: list[int], model: Any, codec: Codec) -> Iterator[None]:
    """For one batch, make as many rows end at each step as have that length."""
    steps = count(1)

    def force(logits: torch.Tensor) -> torch.Tensor:
        step = next(steps)
        logits[..., codec.end] = -1e4
        logits[sum(length > step for length in lengths) :, ..., codec.end] = 1e4
        return logits

    @contextmanager
    def forced_decoding(*args: Any) -> Iterator[Any]:
        with decoding(*args) as decoder:
            yield SimpleNamespace(logits=lambda tokens: force(decoder.logits(tokens)), select=decoder.select)

    # Our sampler runs no hooks, so each has its own way in.
    hook = model.register_forward_hook(lambda module, inputs, output: setattr(output, "logits", force(output.logits)))
    with hook, patch("polyrl_hf.models.sampling.decoding", forced_decoding):
        yield


def sampling(name: str, size: str) -> str:
    prior = load_prior(name)
    model, codec, generator = prior.model, Codec(prior.tokenizer, prior.model), torch.Generator().manual_seed(0)
    batch: Callable[[], Any] = nullcontext
    if size == "paper":
        lengths = list(map(len, sample_tokens(model, BATCH, codec, generator)))
        batch = partial(stopping_at, lengths, model := new_model(name, size, prior.tokenizer).eval(), codec)

    def ours() -> None:
        with batch(), mixed_precision():
            sample_tokens(model, BATCH, codec, generator)

    def stock() -> None:
        with batch():
            model.generate(torch.full((BATCH, 1), codec.start))

    torch.manual_seed(0)
    return "{:.2f} s, generate {:.2f} s: {:.1f} times as fast".format(
        *in_turns(ours, stock, 9 if size == "small" else 3)
    )


def recurrent_step(name: str) -> str:
    """REINVENT's step without its reward: sample, the prior's and the agent's likelihoods, and an update."""
    prior = load_prior(name)
    agent, codec, generator = copy.deepcopy(prior.model), Codec(prior.tokenizer, prior.model), torch.Generator()
    optimiser = torch.optim.Adam(agent.parameters(), 1e-7)

    def update(log_likelihood: Callable[[Any], torch.Tensor]) -> None:
        with torch.no_grad():
            target = log_likelihood(prior.model) + 1
        optimiser.zero_grad()
        (target - log_likelihood(agent)).square().mean().backward()
        optimiser.step()

    def ours() -> None:
        with mixed_precision():
            rows = sample_tokens(agent, BATCH, codec, generator)
        update(mixed_precision()(lambda model: likelihood(model, rows, codec).logp.sum(1)))

    def padded() -> None:
        columns, state, ended = [torch.full((BATCH, 1), codec.start)], None, torch.zeros(BATCH, 1, dtype=torch.bool)
        with torch.no_grad():
            while not ended.all() and len(columns) <= codec.max_length:
                hidden, state = agent.rnn(agent.embed_tokens(columns[-1]), state)
                columns.append(torch.multinomial(agent.lm_head(hidden[:, 0]).softmax(1), 1) * ~ended)
                ended |= columns[-1] == codec.end
        tokens = torch.cat(columns, 1)

        def log_likelihood(model: Any) -> torch.Tensor:
            logits = model.lm_head(model.rnn(model.embed_tokens(tokens[:, :-1]))[0])
            return -torch.nn.functional.cross_entropy(logits.mT, tokens[:, 1:], ignore_index=0, reduction="none").sum(1)

        update(log_likelihood)

    return "{:.2f} s, padded {:.2f} s: {:.1f} times as fast".format(*in_turns(ours, padded, 5))


def main() -> None:
    for size in ("small", "paper"):
        for name in ("gpt2", "llama2", "gru", "lstm"):
            print(f"Sampling {BATCH}, {size} {name}: {sampling(name, size)}", flush=True)
    for name in ("gru", "lstm"):
        print(f"A step of {name}: {recurrent_step(name)}", flush=True)


if __name__ == "__main__":
    main()
