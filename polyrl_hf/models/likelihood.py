"""Log-probabilities of whole sequences, with almost no work spent on padding or on repeated rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from polyrl_hf.models.codec import Codec, Tokens

# One more forward pass costs about as much as this many tokens of padding.
_PASS_COST = {"cpu": 120, "recurrent": 500, "accelerator": 20_000}


class Likelihood(NamedTuple):
    """Each has shape (batch, longest), and is zero beyond a row's end."""

    logp: Tensor
    mask: Tensor
    entropy: Tensor | None = None
    hidden: Tensor | None = None  # (batch, longest, width)


def likelihood(
    model: nn.Module, rows: Sequence[Tokens], codec: Codec, *, entropy: bool = False, hidden: bool = False
) -> Likelihood:
    """Per-token log-probabilities under the distribution that `sample_tokens` draws from."""
    device = next(model.parameters()).device
    distinct = sorted(dict.fromkeys(rows), key=len)
    lengths = [len(row) for row in distinct]
    tokens = np.full((len(distinct), lengths[-1] + 1), codec.end)
    tokens[:, 0] = codec.start
    for place, row in zip(tokens, distinct, strict=True):
        place[1 : len(row) + 1] = row
    ids = torch.from_numpy(tokens).to(device)
    banned = torch.tensor(codec.banned, dtype=torch.long, device=device)
    recurrent = any(isinstance(module, nn.RNNBase) for module in model.modules())
    kind = "accelerator" if device.type != "cpu" else "recurrent" if recurrent else "cpu"

    parts: dict[str, list[Tensor]] = {}
    for start, stop in length_groups(lengths, _PASS_COST[kind]):
        width = lengths[stop - 1]
        rest = (0, lengths[-1] - width)
        # Padding is on the right, where a causal model cannot see it, so no attention mask is needed.
        output = model(input_ids=ids[start:stop, :width], use_cache=False, output_hidden_states=hidden)
        log_probs = output.logits.float().index_fill(-1, banned, -1e4).log_softmax(-1)
        chosen = log_probs.gather(-1, ids[start:stop, 1 : width + 1, None])[..., 0]
        parts.setdefault("logp", []).append(pad(chosen, rest))
        if entropy:
            parts.setdefault("entropy", []).append(pad(-(log_probs.exp() * log_probs).sum(-1), rest))
        if hidden:
            parts.setdefault("hidden", []).append(pad(output.hidden_states[-1].float(), (0, 0, *rest)))

    position = {row: index for index, row in enumerate(distinct)}
    order = torch.tensor([position[row] for row in rows], device=device)
    mask = torch.arange(lengths[-1], device=device) < torch.tensor(lengths, device=device)[order, None]
    joined = {name: torch.cat(pieces).index_select(0, order) for name, pieces in parts.items()}
    return Likelihood(mask=mask, **{name: t * (mask if t.ndim == 2 else mask[..., None]) for name, t in joined.items()})


def length_groups(lengths: Sequence[int], pass_cost: int) -> list[tuple[int, int]]:
    """Slices of these ascending lengths that make padded tokens plus `pass_cost` per slice as few as possible."""
    cost, previous = np.zeros(len(lengths) + 1), [0]
    for stop, width in enumerate(lengths, start=1):
        options = cost[:stop] + np.arange(stop, 0, -1) * width + pass_cost
        previous.append(int(options.argmin()))
        cost[stop] = options[previous[-1]]
    groups, stop = [], len(lengths)
    while stop:
        groups.append((previous[stop], stop))
        stop = previous[stop]
    return groups[::-1]
