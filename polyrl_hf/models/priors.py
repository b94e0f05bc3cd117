"""Load and save generators."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

from polyrl_hf.console import without_weight_bars
from polyrl_hf.data.index import TrainingIndex
from polyrl_hf.errors import PolyRLError, first_line
from polyrl_hf.files import FORMAT_VERSION, check_version
from polyrl_hf.hub import locate
from polyrl_hf.models import presets  # noqa: F401 - registers the GRU and the LSTM

SHIPPED = {name: Path(__file__).parent / "files" / name for name in ("gpt2", "llama2", "gru", "lstm")}


@dataclass
class Prior:
    """A generator, its tokenizer, and the polymers that it was trained on."""

    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    index: TrainingIndex

    @without_weight_bars()
    def save(self, folder: Path, card: str, dtype: str = "float32") -> None:
        model: Any = self.model.merge_and_unload() if hasattr(self.model, "merge_and_unload") else self.model
        if hasattr(model, "value_head"):
            del model.value_head
        model.config.format_version = FORMAT_VERSION
        model.config.use_cache = True
        # Half precision is for storage only, so the configuration goes on saying float32.
        weights = {name: tensor.detach().to(getattr(torch, dtype)) for name, tensor in model.named_parameters()}
        model.save_pretrained(folder, state_dict=None if dtype == "float32" else weights)
        self.tokenizer.save_pretrained(folder)
        self.index.save(folder)
        (folder / "README.md").write_text(card, encoding="utf-8")


@without_weight_bars()
def load_prior(name: str | Path = "gpt2") -> Prior:
    """A shipped prior, a folder, or a Hub id. Only safetensors weights are read, and no code in the folder is run."""
    folder = locate(name, SHIPPED, "config.json", "generator")
    safe = {"trust_remote_code": False, "local_files_only": True}
    try:
        model, loading = AutoModelForCausalLM.from_pretrained(
            folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **safe
        )
        tokenizer = AutoTokenizer.from_pretrained(folder, **safe)
    except Exception as error:  # the libraries raise every kind, down to a bare Exception, for a damaged file
        cause = first_line(error)
        raise PolyRLError(f"The generator {name} is damaged, or is not a model that loads safely: {cause}") from None
    if missing := sorted(loading["missing_keys"]):
        raise PolyRLError(f"The generator {name} is damaged: its weights lack {missing[0]}.")
    if not all(parameter.isfinite().all() for parameter in model.parameters()):
        raise PolyRLError(f"The generator {name} is damaged: some of its weights are not numbers.")
    if not (folder / "tokenizer.json").is_file():
        raise PolyRLError(f"The generator {name} is damaged: it has no tokenizer.json.")
    check_version(getattr(model.config, "format_version", FORMAT_VERSION), folder)
    return Prior(model.eval(), tokenizer, TrainingIndex.load(folder))
