"""Log-probabilities of whole sequences."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from polyrl_hf.models.codec import Codec, Tokens
from polyrl_hf.models.packing import PACKABLE, forward_grouped, forward_packed, forward_staged


class Likelihood(NamedTuple):
    """Each has shape (batch, longest), and is zero beyond a row's end."""

    logp: Tensor
    mask: Tensor
    entropy: Tensor | None = None
    values: Tensor | None = None


def likelihood(
    model: nn.Module,
    rows: Sequence[Tokens],
    codec: Codec,
    *,
    entropy: bool = False,
    value_head: nn.Module | None = None,
) -> Likelihood:
    """Per-token log-probabilities under the distribution that `sample_tokens` draws from."""
    distinct = sorted(set(rows))
    lengths = np.array([len(row) for row in distinct])
    tokens = np.full((len(distinct), lengths.max() + 1), codec.end)
    tokens[:, 0] = codec.start
    for place, row in zip(tokens, distinct, strict=True):
        place[1 : len(row) + 1] = row
    inner: Any = getattr(model, "module", model)
    forward = forward_staged if inner.config.model_type == "polymer_rnn" else forward_grouped
    if inner.config.model_type in PACKABLE and not inner.is_activation_checkpointing:
        forward = forward_packed
    outputs, places = forward(model, inner.config, tokens[:, :-1], lengths, value_head is not None)

    logits = torch.cat([output.logits.flatten(0, 1) for output in outputs]).float()
    log_probs = logits.index_fill(1, logits.new_tensor(codec.banned, dtype=torch.long), -1e4).log_softmax(1)
    position = {row: index for index, row in enumerate(distinct)}
    order = [position[row] for row in rows]
    real = np.arange(lengths.max()) < lengths[order, None]
    mask, place, target = (
        torch.from_numpy(array).to(logits.device) for array in (real, places[order], tokens[order, 1:])
    )

    def at(values: Tensor, index: Tensor) -> Tensor:
        return values.flatten().index_select(0, index.flatten()).view_as(mask) * mask

    values = None
    if value_head is not None:
        values = at(
            value_head(torch.cat([output.hidden_states[-1].flatten(0, 1) for output in outputs]).float()), place
        )
    entropies = at(-(log_probs.exp() * log_probs).sum(1), place) if entropy else None
    return Likelihood(at(log_probs, place * logits.shape[1] + target), mask, entropies, values)
