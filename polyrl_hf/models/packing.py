"""Run a batch of sequences through a model with almost no padding, and each shared prefix only once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import AttentionInterface

PACKABLE = ("gpt2", "llama")
# One more group costs about as much as this many tokens of padding.
_GROUP_COST = {"attention": 150, "stretch": 250, "forward": 500, "accelerator": 20_000}
# The processor compiles a kernel for each new matrix shape, so the packed length takes few values.
_LENGTH_STEP = 128

Indices = NDArray[np.int64]


def forward_packed(
    model: nn.Module, config: Any, inputs: Indices, lengths: Indices, hidden: bool
) -> tuple[list[Any], Indices]:
    """One pass over the tree of prefixes. Returns the output, and the place in it of each of `inputs`.

    Rows are distinct and in lexical order. Only attention sees them as rows, in groups of similar length.
    """
    shared = np.zeros(inputs.shape, bool)
    shared[1:] = np.cumprod(inputs[1:] == inputs[:-1], axis=1)
    new = ~shared & (np.arange(inputs.shape[1]) < lengths[:, None])
    node = np.maximum.accumulate(np.where(new, new.cumsum().reshape(new.shape) - 1, 0), axis=0)
    device = next(model.parameters()).device
    groups, slot = _grouped(lengths, _GROUP_COST["attention" if device.type == "cpu" else "accelerator"])

    def packed(values: Indices) -> Tensor:
        return torch.from_numpy(np.pad(values[new], (0, -new.sum() % _LENGTH_STEP), "edge")).to(device)

    gather = torch.from_numpy(np.concatenate([node[rows, :width].ravel() for rows, width in groups])).to(device)
    layout = _Layout(gather, [(len(rows), width) for rows, width in groups], packed(slot))
    positions = packed(np.broadcast_to(np.arange(inputs.shape[1]), inputs.shape))
    with attention_in(config, "polyrl_packed"):
        output = model(
            input_ids=packed(inputs)[None],
            position_ids=positions[None],
            use_cache=False,
            output_hidden_states=hidden,
            layout=layout,
        )
    return [output], node


def forward_grouped(
    model: nn.Module, config: Any, inputs: Indices, lengths: Indices, hidden: bool
) -> tuple[list[Any], Indices]:
    """One pass for each group of similar length, which suits any causal model: it cannot see padding on the right."""
    device = next(model.parameters()).device
    groups, slot = _grouped(lengths, _GROUP_COST["forward" if device.type == "cpu" else "accelerator"])
    batches = (torch.from_numpy(inputs[rows, :width]).to(device) for rows, width in groups)
    return [model(input_ids=batch, use_cache=False, output_hidden_states=hidden) for batch in batches], slot


def forward_staged(
    model: nn.Module, config: Any, inputs: Indices, lengths: Indices, hidden: bool
) -> tuple[list[Any], Indices]:
    """For a recurrent model: all rows start together, and each stretch goes on from the state of those that are left.

    There is no more padding than in groups, but each position is stepped through once, and not once for each group.
    """
    device = next(model.parameters()).device
    order = lengths.argsort(kind="stable")
    cost = _GROUP_COST["stretch" if device.type == "cpu" else "accelerator"]
    outputs, slot, state, done, filled = [], np.zeros_like(inputs), None, 0, 0
    for start, stop in length_groups(lengths[order].tolist(), cost):
        rows, width = order[start:], lengths[order[stop - 1]]
        batch = torch.from_numpy(inputs[rows, done:width]).to(device)
        outputs.append(model(input_ids=batch, cache=state, output_hidden_states=hidden))
        state = outputs[-1].cache[:, :, stop - start :].contiguous()
        slot[rows, done:width] = filled + np.arange(batch.numel()).reshape(batch.shape)
        done, filled = width, filled + batch.numel()
    return outputs, slot


def length_groups(lengths: Sequence[int], group_cost: int) -> list[tuple[int, int]]:
    """Slices of these ascending lengths that make padded tokens plus `group_cost` per slice as few as possible."""
    cost, previous = np.zeros(len(lengths) + 1), [0]
    for stop, width in enumerate(lengths, start=1):
        options = cost[:stop] + np.arange(stop, 0, -1) * width + group_cost
        previous.append(int(options.argmin()))
        cost[stop] = options[previous[-1]]
    groups, stop = [], len(lengths)
    while stop:
        groups.append((previous[stop], stop))
        stop = previous[stop]
    return groups[::-1]


def _grouped(lengths: Indices, group_cost: int) -> tuple[list[tuple[Indices, int]], Indices]:
    """Each group's rows and width, and each token's place once the groups are flattened and joined."""
    order = lengths.argsort(kind="stable")
    groups = [
        (order[start:stop], int(lengths[order[stop - 1]]))
        for start, stop in length_groups(lengths[order].tolist(), group_cost)
    ]
    slot, filled = np.zeros((len(lengths), lengths.max()), np.int64), 0
    for rows, width in groups:
        slot[rows, :width] = filled + np.arange(len(rows) * width).reshape(-1, width)
        filled += len(rows) * width
    return groups, slot


@dataclass(frozen=True)
class _Layout:
    gather: Tensor  # the node at each place of the flattened groups
    shapes: list[tuple[int, int]]
    scatter: Tensor  # one place of each node


def _attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Any, *, layout: _Layout, **settings: Any
) -> tuple[Tensor, None]:
    sizes = [rows * width for rows, width in layout.shapes]
    # On the processor, attention's backward pass is several times slower in bfloat16.
    dtype = torch.float32 if query.is_cpu else value.dtype
    split = [
        states[0].transpose(0, 1).to(dtype).index_select(0, layout.gather).split(sizes)
        for states in (query, key, value)
    ]
    outputs = []
    with torch.autocast(query.device.type, enabled=False):
        for shape, *states in zip(layout.shapes, *split, strict=True):
            queries, keys, values = (part.unflatten(0, shape).transpose(1, 2) for part in states)
            attended = nn.functional.scaled_dot_product_attention(
                queries,
                keys,
                values,
                dropout_p=settings.get("dropout", 0.0),
                is_causal=True,
                scale=settings.get("scaling"),
                enable_gqa=True,
            )
            outputs.append(attended.transpose(1, 2).flatten(0, 1))
    return torch.cat(outputs).index_select(0, layout.scatter)[None].to(value.dtype), None


AttentionInterface.register("polyrl_packed", _attention)


@contextmanager
def attention_in(config: Any, name: str) -> Iterator[None]:
    usual, config._attn_implementation = config._attn_implementation, name
    try:
        yield
    finally:
        config._attn_implementation = usual
