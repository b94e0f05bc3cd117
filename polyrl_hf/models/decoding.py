"""What a model remembers between tokens while it is sampled. A row is one prefix, and may branch or end at any step."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import wrap_torch_function
from transformers import AttentionInterface

from polyrl_hf.models.packing import PACKABLE, attention_in
from polyrl_hf.models.replay import Replayed

_USUAL_LENGTH = 48


class Decoder:
    """Any causal model, with its own cache."""

    def __init__(self, model: nn.Module) -> None:
        # Accelerate replaces an instance's `forward` with one that sets the precision, which is the sampler's choice.
        self.forward = partial(type(model).forward, model)
        self.cache: Any = None

    def logits(self, tokens: Tensor) -> Tensor:
        """Add a token to each row, and score the next."""
        logits, self.cache = self._advance(tokens, self.cache)
        return logits

    def select(self, parents: Tensor) -> None:
        """Go on with these rows. One may be named several times."""
        self.cache.reorder_cache(parents)

    def _advance(self, tokens: Tensor, cache: Any) -> Any:
        output = self.forward(input_ids=tokens[:, None], use_cache=True, cache=cache)
        return output.logits[:, 0], output.cache


class RecurrentDecoder(Decoder):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.reorder, self.replayed = model._reorder_cache, Replayed(self._advance)

    def logits(self, tokens: Tensor) -> Tensor:
        logits, self.cache = self._advance(tokens, None) if self.cache is None else self.replayed(tokens, self.cache)
        return logits

    def select(self, parents: Tensor) -> None:
        self.cache = self.reorder(self.cache, parents)


class _Store:
    """One layer's keys and values, by node and head."""

    def __init__(self, buffer: Tensor) -> None:
        self.buffer = buffer
        self.keys, self.values = buffer
        self.key_columns, self.value_rows = self.keys.flatten(0, 2).T, self.values.flatten(0, 2)


class TreeDecoder(Decoder):
    """Keys and values are stored once for each node of the tree of prefixes, and rows only point to theirs.

    On the processor, sparse products over those pointers are twice as fast as dense attention to one query, and
    nothing is copied when a row branches or ends.
    """

    def __init__(self, model: nn.Module, rows: int, count: int) -> None:
        super().__init__(model)
        config: Any = model.config
        heads = config.num_attention_heads
        self.key_heads = getattr(config, "num_key_value_heads", heads)
        self.key_head_of = torch.arange(heads)[:, None] * self.key_heads // heads
        self.stores: dict[nn.Module, _Store] = {}
        self.room = count * _USUAL_LENGTH
        self.new = slice(0, 0)
        self.paths = torch.empty(rows, 0, dtype=torch.long)
        self.replayed = Replayed(self._score)

    def logits(self, tokens: Tensor) -> Tensor:
        rows, position = self.paths.shape
        self.new = slice(self.new.stop, self.new.stop + rows)
        if self.new.stop > self.room:
            self.room *= 2
            for layer, old in self.stores.items():
                self.stores[layer] = _Store(torch.cat([old.buffer, torch.empty_like(old.buffer)], dim=1))
        self.paths = torch.cat([self.paths, torch.arange(self.new.start, self.new.stop)[:, None]], dim=1)
        self.pointers = torch.add(self.key_head_of, self.paths[:, None], alpha=self.key_heads).view(-1)
        self.offsets = torch.arange(0, len(self.pointers) + 1, position + 1)
        size = len(self.offsets) - 1, self.room * self.key_heads
        zeros = torch.zeros(len(self.pointers))
        self.sparse = torch.sparse_csr_tensor(self.offsets, self.pointers, zeros, size, check_invariants=False)
        self.scores = self.sparse.values().view(-1, position + 1)
        return self.replayed(tokens[:, None], torch.full((1, 1), position))[0]

    def select(self, parents: Tensor) -> None:
        self.paths = self.paths.index_select(0, parents)

    def _score(self, tokens: Tensor, positions: Tensor) -> tuple[Tensor]:
        return (self.forward(input_ids=tokens, position_ids=positions, use_cache=False, tree=self).logits[:, 0],)

    @wrap_torch_function(lambda self, layer, query, key, value, scaling: (query,))
    def attend(self, layer: nn.Module, query: Tensor, key: Tensor, value: Tensor, scaling: float) -> Tensor:
        rows, heads, _, width = query.shape
        if not (store := self.stores.get(layer)):
            store = self.stores[layer] = _Store(torch.empty(2, self.room, *key.shape[1:]))
        store.keys[self.new], store.values[self.new] = key, value
        queries = query.reshape(-1, width).float()
        torch.sparse.sampled_addmm(self.sparse, queries, store.key_columns, beta=0, alpha=scaling, out=self.sparse)
        weights = self.scores.softmax(1).view(-1)
        attended, *_ = torch.embedding_bag(
            store.value_rows, self.pointers, self.offsets, per_sample_weights=weights, include_last_offset=True
        )
        return attended.view(rows, 1, heads, width).type_as(value)


def _attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Any, *, tree: TreeDecoder, **settings: Any
) -> tuple[Tensor, None]:
    return tree.attend(module, query, key, value, settings["scaling"]), None


AttentionInterface.register("polyrl_tree", _attention)


@contextmanager
def decoding(model: nn.Module, rows: int, count: int, device: torch.device) -> Iterator[Decoder]:
    """A decoder that starts with `rows` rows, which branch into at most `count`."""
    config: Any = model.config
    decoder: Decoder
    if config.model_type in PACKABLE and device.type == "cpu":
        with attention_in(config, "polyrl_tree"), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
            yield (decoder := TreeDecoder(model, rows, count))
    else:
        yield (decoder := RecurrentDecoder(model) if config.model_type == "polymer_rnn" else Decoder(model))
    vars(decoder).clear()  # a recording refers to its decoder, whose memory would wait for the garbage collector
