"""GRU and LSTM language models for transformers.

This file is saved with each checkpoint, so that it loads without polyrl-hf. It must import nothing of ours.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import GenerationMixin, PreTrainedConfig, PreTrainedModel
from transformers import initialization as init
from transformers.utils import ModelOutput


class PolymerRNNConfig(PreTrainedConfig):
    model_type = "polymer_rnn"

    def __init__(
        self,
        cell: str = "gru",
        vocab_size: int = 129,
        embedding_size: int = 256,
        hidden_size: int = 512,
        num_hidden_layers: int = 3,
        dropout: float = 0.0,
        max_position_embeddings: int = 256,
        use_cache: bool = True,
        **kwargs: Any,
    ) -> None:
        self.cell = cell
        self.vocab_size = vocab_size
        self.embedding_size = embedding_size
        self.hidden_size = hidden_size
        self.num_hidden_layers = num_hidden_layers
        self.dropout = dropout
        self.max_position_embeddings = max_position_embeddings
        self.use_cache = use_cache
        super().__init__(**kwargs)


@dataclass
class PolymerRNNOutput(ModelOutput):
    """`generate` carries the state forward only under the name `cache`. Its shape is (parts, layers, batch, hidden)."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    cache: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None


class PolymerRNNForCausalLM(PreTrainedModel, GenerationMixin):
    config_class = PolymerRNNConfig
    _is_stateful = True

    def __init__(self, config: PolymerRNNConfig) -> None:
        super().__init__(config)
        cell = {"gru": nn.GRU, "lstm": nn.LSTM}[config.cell]
        self.embed_tokens = nn.Embedding(config.vocab_size, config.embedding_size)
        self.rnn = cell(
            config.embedding_size,
            config.hidden_size,
            config.num_hidden_layers,
            batch_first=True,
            dropout=config.dropout,
        )
        self.lm_head = nn.Linear(config.hidden_size, config.vocab_size)
        self.post_init()

    @classmethod
    def _supports_default_dynamic_cache(cls) -> bool:
        return False

    def _init_weights(self, module: nn.Module) -> None:
        bound = self.config.hidden_size**-0.5
        for parameter in module.parameters(recurse=False):
            if isinstance(module, nn.Embedding):
                init.normal_(parameter)
            else:
                init.uniform_(parameter, -bound, bound)

    def _reorder_cache(self, cache: Tensor, beams: Tensor) -> Tensor:
        return cache.index_select(2, beams)

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        cache: Tensor | None = None,
        labels: Tensor | None = None,
        output_hidden_states: bool | None = None,
        **kwargs: Any,
    ) -> PolymerRNNOutput:
        """Padding, on either side, does not touch the state."""
        inputs = self.embed_tokens(input_ids)
        state = None if cache is None else tuple(cache) if self.config.cell == "lstm" else cache[0]
        mask = None if attention_mask is None else attention_mask[:, -input_ids.shape[1] :].bool()
        if mask is None or mask.all():
            hidden, state = self.rnn(inputs, state)
        else:
            real_first = (~mask).long().argsort(dim=1, stable=True)
            packed = nn.utils.rnn.pack_padded_sequence(
                inputs.take_along_dim(real_first[..., None], 1), mask.sum(1).clamp(min=1).cpu(), True, False
            )
            packed, state = self.rnn(packed, state)
            hidden = nn.utils.rnn.pad_packed_sequence(packed, True, total_length=mask.shape[1])[0]
            hidden = hidden.take_along_dim(real_first.argsort(dim=1)[..., None], 1)
        logits = self.lm_head(hidden)
        loss = None if labels is None else self.loss_function(logits, labels, self.config.vocab_size, **kwargs)
        return PolymerRNNOutput(
            loss=loss,
            logits=logits,
            cache=torch.stack(state) if isinstance(state, tuple) else state[None],
            hidden_states=(hidden,) if output_hidden_states else None,
        )


PolymerRNNConfig.register_for_auto_class()
PolymerRNNForCausalLM.register_for_auto_class("AutoModelForCausalLM")
