"""The four architectures, each in the size that we ship and in the paper's."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForCausalLM, GenerationConfig, PreTrainedModel, PreTrainedTokenizerBase

from polyrl_hf.models.rnn import PolymerRNNConfig, PolymerRNNForCausalLM
from polyrl_hf.models.tokenization import MAX_LENGTH

# With these registered, a saved GRU or LSTM loads from our code, and the code in its folder is never run.
AutoConfig.register(PolymerRNNConfig.model_type, PolymerRNNConfig, exist_ok=True)
AutoModelForCausalLM.register(PolymerRNNConfig, PolymerRNNForCausalLM, exist_ok=True)

_NO_DROPOUT = {"resid_pdrop": 0.0, "embd_pdrop": 0.0, "attn_pdrop": 0.0}
_PAPER_RNN = {"model_type": "polymer_rnn", "embedding_size": 256, "hidden_size": 512, "num_hidden_layers": 3}
_SMALL_RNN = {"model_type": "polymer_rnn", "embedding_size": 64, "hidden_size": 320, "num_hidden_layers": 2}


def _llama(width: int, feed_forward: int, heads: int, key_value_heads: int) -> dict[str, Any]:
    return {
        "model_type": "llama",
        "num_hidden_layers": 4,
        "hidden_size": width,
        "intermediate_size": feed_forward,
        "num_attention_heads": heads,
        "num_key_value_heads": key_value_heads,
    }


PRESETS: dict[tuple[str, str], dict[str, Any]] = {
    ("gpt2", "small"): {
        "model_type": "gpt2",
        "n_layer": 4,
        "n_embd": 128,
        "n_head": 4,
        "activation_function": "gelu",
        **_NO_DROPOUT,
    },
    ("gpt2", "paper"): {
        "model_type": "gpt2",
        "n_layer": 24,
        "n_embd": 128,
        "n_head": 16,
        "activation_function": "gelu_pytorch_tanh",
    },
    ("llama2", "small"): _llama(128, 320, 4, 4),
    ("llama2", "paper"): _llama(320, 1280, 16, 4),
    ("gru", "small"): {**_SMALL_RNN, "cell": "gru"},
    ("gru", "paper"): {**_PAPER_RNN, "cell": "gru"},
    ("lstm", "small"): {**_SMALL_RNN, "cell": "lstm"},
    ("lstm", "paper"): {**_PAPER_RNN, "cell": "lstm"},
}


def new_model(architecture: str, size: str, tokenizer: PreTrainedTokenizerBase, **changes: Any) -> PreTrainedModel:
    """An untrained generator, whose plain `generate()` samples from the whole distribution."""
    ids = {f"{name}_token_id": getattr(tokenizer, f"{name}_token_id") for name in ("bos", "eos", "pad")}
    settings = {**PRESETS[architecture, size], "vocab_size": len(tokenizer), "max_position_embeddings": MAX_LENGTH}
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(**{**settings, **ids, **changes}))
    if architecture == "gpt2":
        _start_from_sinusoids(model.transformer.wpe.weight)
    never = [tokenizer.pad_token_id, tokenizer.bos_token_id]
    model.generation_config = GenerationConfig(
        do_sample=True, top_k=0, max_length=MAX_LENGTH, suppress_tokens=never, **ids
    )
    return model


@torch.no_grad()
def _start_from_sinusoids(positions: Tensor) -> None:
    """Closing rings takes counting back, which GPT-2 is slow to learn from random position vectors."""
    length, width = positions.shape
    angles = torch.arange(length)[:, None] * torch.logspace(0.3, -2, width // 4)
    positions.zero_()[:, : width // 2] = 0.1 * torch.cat([angles.sin(), angles.cos()], dim=1)


def lora_config(model: PreTrainedModel, rank: int = 16, alpha: int = 32) -> Any:
    """Adapters on every hidden matrix. A GRU's or an LSTM's are parameters, not modules."""
    from peft import LoraConfig

    matrices = [name for name, _ in model.named_parameters() if name.startswith("rnn.weight")]
    return LoraConfig(
        task_type="CAUSAL_LM",
        r=rank,
        lora_alpha=alpha,
        target_modules=[] if matrices else "all-linear",
        target_parameters=matrices or None,
        fan_in_fan_out=model.config.model_type == "gpt2",
    )


def disable_dropout(model: nn.Module) -> None:
    """With dropout on, an update would not see the policy that was sampled."""
    for module in model.modules():
        if isinstance(module, nn.Dropout):
            module.p = 0.0
        for name in ("dropout", "attention_dropout"):
            if isinstance(getattr(module, name, None), float):
                setattr(module, name, 0.0)
