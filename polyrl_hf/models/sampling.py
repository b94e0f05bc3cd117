"""Ancestral sampling through the model's own forward pass. Finished rows are dropped, and equal prefixes run once."""

from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from polyrl_hf.models.codec import Codec, Tokens
from polyrl_hf.models.decoding import decoding
from polyrl_hf.models.packing import Indices

# Regrouping the rows makes the host wait for an accelerator, so there it is done only now and then.
CHECK_STEPS = {"cpu": 1, "accelerator": 16}
# With smaller matrices than this, the processor spends more on casts and on compiling bfloat16 kernels than it gains.
_WORTH_MIXED_PRECISION = 200_000
# The processor compiles a bfloat16 kernel for each new matrix shape, so the number of rows takes few values.
_ROW_STEP = 8


def sample_tokens(
    model: nn.Module, count: int, codec: Codec, generator: torch.Generator, temperature: float = 1.0
) -> list[Tokens]:
    """`count` sequences. Each token is the quantile, of the model's distribution, at a uniform number of its own."""
    quantiles = 1 - torch.rand(codec.max_length, count, 1, generator=generator, device=generator.device)
    small = quantiles.is_cpu and max(p.numel() for p in model.parameters()) < _WORTH_MIXED_PRECISION
    with torch.autocast("cpu", enabled=False) if small else nullcontext(), torch.inference_mode(small), torch.no_grad():
        tokens = _draw(model, quantiles, codec, temperature)
    is_end = tokens == codec.end
    lengths = np.where(is_end.any(0), is_end.argmax(0) + 1, len(tokens))
    return [tuple(row[:length].tolist()) for row, length in zip(tokens.T, lengths, strict=True)]


def _draw(model: nn.Module, quantiles: Tensor, codec: Codec, temperature: float) -> Indices:
    """Tokens by position and sequence. Those after an end token mean nothing."""
    device, (longest, count, _) = quantiles.device, quantiles.shape
    config: Any = model.config
    bias = torch.zeros(vocabulary := config.vocab_size, device=device)
    bias[codec.banned] = -torch.inf
    check_steps = CHECK_STEPS["cpu" if quantiles.is_cpu else "accelerator"]
    row_step = _ROW_STEP if check_steps == 1 and torch.is_autocast_enabled("cpu") else 1

    def on_device(indices: Indices) -> Tensor:
        return torch.from_numpy(indices).to(device)

    tokens, active = np.full((longest, count), -1), np.arange(count)
    # Each active sequence's row in the decoder. Sequences can share one only if they can part at any step.
    row = np.zeros_like(active) if check_steps == 1 else active
    last = torch.full((row[-1] + 1,), codec.start, device=device)
    with decoding(model, len(last), count, device) as decoder:
        for start in range(0, longest, check_steps):
            rows, drawn = on_device(row), []
            for quantile in quantiles[start : start + check_steps].index_select(1, on_device(active)):
                logits = torch.add(bias, decoder.logits(last), alpha=1 / temperature)
                cumulative = logits.softmax(1).cumsum(1).index_select(0, rows)
                # Scaling by the total keeps rounding from ever choosing a token of no probability.
                drawn.append(last := torch.searchsorted(cumulative, quantile * cumulative[:, -1:]).view(-1))
            tokens[start : start + check_steps, active] = fresh = torch.stack(drawn).cpu().numpy()
            going = (fresh != codec.end).all(0)
            if not len(active := active[going]):
                break
            branches, row = np.unique((row * vocabulary + fresh[-1])[going], return_inverse=True)
            if len(branches) > row_step:
                branches = np.resize(branches, len(branches) + -len(branches) % row_step)
            parents, last = map(on_device, np.divmod(branches, vocabulary))
            decoder.select(parents)
    return tokens
