"""Ancestral sampling through the model's own forward pass. Finished rows are dropped, and equal prefixes run once."""

from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from polyrl_hf.models.codec import Codec, Tokens
from polyrl_hf.models.decoding import decoding

# Regrouping the rows makes the host wait for an accelerator, so there it is done only now and then.
CHECK_STEPS = {"cpu": 1, "accelerator": 16}
# With smaller matrices than this, the processor spends more on casts and on compiling bfloat16 kernels than it gains.
_WORTH_MIXED_PRECISION = 200_000


def sample_tokens(
    model: nn.Module, count: int, codec: Codec, generator: torch.Generator, temperature: float = 1.0
) -> tuple[list[Tokens], Tensor]:
    """`count` sequences, and their tokens' log-probabilities with shape (count, max_length)."""
    small = generator.device.type == "cpu" and max(p.numel() for p in model.parameters()) < _WORTH_MIXED_PRECISION
    with torch.autocast("cpu", enabled=False) if small else nullcontext(), torch.inference_mode(small), torch.no_grad():
        tokens, logp = _draw(model, count, codec, generator, temperature)
    is_end = tokens == codec.end
    real = is_end.cumsum(0) - is_end.long() == 0
    rows = [tuple(row[:length]) for row, length in zip(tokens.T.tolist(), real.sum(0).tolist(), strict=True)]
    return rows, (logp * real).T


def _draw(
    model: nn.Module, count: int, codec: Codec, generator: torch.Generator, temperature: float
) -> tuple[Tensor, Tensor]:
    """Tokens and their log-probabilities, by position and sequence. Those after an end token mean nothing."""
    device = generator.device
    config: Any = model.config
    bias = torch.zeros(vocabulary := config.vocab_size, device=device)
    bias[codec.banned] = -torch.inf
    check_steps = CHECK_STEPS["cpu" if device.type == "cpu" else "accelerator"]

    tokens = torch.full((codec.max_length, count), -1, device=device)
    logp = torch.zeros(codec.max_length, count, device=device)
    uniform = 1 - torch.rand(codec.max_length, count, 1, generator=generator, device=device)
    active = torch.arange(count, device=device)
    going = torch.ones(count, dtype=torch.bool, device=device)
    # Each sequence's row in the decoder. Sequences can share one only if they can part at any step.
    row = torch.zeros_like(active) if check_steps == 1 else active
    last = torch.full_like(row.unique(), codec.start)
    with decoding(model, len(last), count, device) as decoder:
        for step in range(codec.max_length):
            logits = torch.add(bias, decoder.logits(last), alpha=1 / temperature)
            log_probs = logits.log_softmax(1).index_select(0, row)
            cumulative = log_probs.exp().cumsum(1)
            # Scaling by the total keeps rounding from ever choosing a token of no probability.
            drawn = torch.searchsorted(cumulative, uniform[step].index_select(0, active) * cumulative[:, -1:])
            tokens[step].index_copy_(0, active, last := drawn.view(-1))
            logp[step].index_copy_(0, active, log_probs.gather(1, drawn).view(-1))
            going &= last != codec.end
            if (step + 1) % check_steps:
                continue
            branches, row = last.add(row, alpha=vocabulary).masked_select(going).unique(return_inverse=True)
            if not len(branches):
                break
            active, going, last = active.masked_select(going), going.masked_select(going), branches % vocabulary
            decoder.select(branches // vocabulary)
    return tokens, logp
