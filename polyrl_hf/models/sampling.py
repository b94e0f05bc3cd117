"""Ancestral sampling through the model's own forward pass. Finished rows are dropped, and the cache grows in place."""

from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from transformers.cache_utils import Cache, DynamicLayer

from polyrl_hf.models.codec import Codec, Tokens

# Looking for finished rows makes the host wait for an accelerator, so there it is done only now and then.
CHECK_STEPS = {"cpu": 1, "accelerator": 16}
# With smaller matrices than this, the processor spends more on casts and on compiling bfloat16 kernels than it gains.
_WORTH_MIXED_PRECISION = 200_000
_GROWTH = 32


class _Layer(DynamicLayer):
    """Keys and values in a buffer that is replaced only now and then. A tight one stays in the processor's caches."""

    def __init__(self) -> None:
        super().__init__()
        self.length = 0
        self.buffer: Tensor

    def update(self, key_states: Tensor, value_states: Tensor, *args: Any, **kwargs: Any) -> tuple[Tensor, Tensor]:
        (rows, heads, _, width), filled = key_states.shape, self.length
        if not filled % _GROWTH:
            larger = value_states.new_empty(2, rows, heads, filled + _GROWTH, width)
            if filled:
                larger[:, :, :, :filled] = self.buffer[:, :rows]
            self.buffer, self.is_initialized = larger, True
        self.length += 1
        self.keys, self.values = self.buffer[:, :rows, :, : self.length].unbind()
        self.keys[:, :, filled:] = key_states
        self.values[:, :, filled:] = value_states
        return self.keys, self.values

    def get_seq_length(self) -> int:
        return self.length

    def move(self, sources: Tensor, holes: Tensor) -> None:
        self.buffer[:, holes, :, : self.length] = self.buffer[:, sources, :, : self.length]


def sample_tokens(
    model: nn.Module, count: int, codec: Codec, generator: torch.Generator, temperature: float = 1.0
) -> tuple[list[Tokens], Tensor]:
    """`count` sequences, and their tokens' log-probabilities with shape (count, max_length)."""
    small = generator.device.type == "cpu" and max(p.numel() for p in model.parameters()) < _WORTH_MIXED_PRECISION
    with torch.autocast("cpu", enabled=False) if small else nullcontext(), torch.inference_mode(small), torch.no_grad():
        return _sample(model, count, codec, generator, temperature)


def _sample(
    model: nn.Module, count: int, codec: Codec, generator: torch.Generator, temperature: float
) -> tuple[list[Tokens], Tensor]:
    device = generator.device
    config: Any = model.config
    recurrent = config.model_type == "polymer_rnn"
    layers = [] if recurrent else [_Layer() for _ in range(config.num_hidden_layers)]
    cache: Any = None if recurrent else Cache(layers=layers)
    bias = torch.zeros(config.vocab_size, device=device)
    bias[codec.banned] = -torch.inf
    check_steps = CHECK_STEPS["cpu" if device.type == "cpu" else "accelerator"]

    tokens = torch.full((codec.max_length, count), -1, device=device)
    logp = torch.zeros(codec.max_length, count, device=device)
    uniform = torch.rand(codec.max_length, count, 1, generator=generator, device=device)
    active = torch.arange(count, device=device)
    last = torch.full((count, 1), codec.start, device=device)
    ended = torch.zeros(count, dtype=torch.bool, device=device)
    for step in range(codec.max_length):
        output = model(input_ids=last, use_cache=True, cache=cache)
        log_probs = torch.add(bias, output.logits[:, 0], alpha=1 / temperature).log_softmax(-1)
        cumulative = log_probs.exp().cumsum(-1)
        # Scaling by the total keeps rounding from ever choosing a token of no probability.
        last = torch.searchsorted(cumulative, (1 - uniform[step, active]) * cumulative[:, -1:])
        tokens[step, active] = last[:, 0]
        logp[step, active] = log_probs.gather(1, last)[:, 0]
        ended |= last[:, 0] == codec.end
        if recurrent:
            cache = output.cache
        if (step + 1) % check_steps or not (finished := int(ended.sum())):
            continue
        if finished == len(active):
            break
        # The last rows fill the holes, so that only their cache has to move.
        kept = len(active) - finished
        holes, sources = ended[:kept].nonzero()[:, 0], (~ended[kept:]).nonzero()[:, 0] + kept
        order = torch.arange(kept, device=device).index_copy(0, holes, sources)
        active, last, ended = active[order], last[order], ended[order]
        for layer in layers:
            layer.move(sources, holes)
        if recurrent:
            cache = cache[:, :, order]

    is_end = tokens == codec.end
    real = is_end.cumsum(0) - is_end.long() == 0
    rows = [tuple(row[:length]) for row, length in zip(tokens.T.tolist(), real.sum(0).tolist(), strict=True)]
    return rows, (logp * real).T
