"""What the predictors that fine-tune a pre-trained network share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from transformers import AutoTokenizer

from polyrl_hf.console import without_weight_bars
from polyrl_hf.errors import PolyRLError, first_line
from polyrl_hf.hardware import has_bfloat16
from polyrl_hf.options.predictors import FitOptions
from polyrl_hf.predictors.base import Regressor


@dataclass
class FineTuned(Regressor):
    network: Any
    tokenizer: Any

    auto_class: ClassVar[Any]
    slow_to_fit = True

    @without_weight_bars()
    def save(self, folder: Path) -> None:
        self.network.save_pretrained(folder / "network")
        self.tokenizer.save_pretrained(folder / "network")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*load_pretrained(cls.auto_class, folder / "network", use_safetensors=True))


@without_weight_bars()
def load_pretrained(auto_class: Any, name: str | Path, **settings: Any) -> tuple[Any, Any]:
    """A network and its tokenizer. No code of the model's own is run."""
    try:
        network = auto_class.from_pretrained(name, dtype=torch.float32, trust_remote_code=False, **settings)
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except Exception as error:  # the libraries raise every kind for a missing or damaged model
        raise PolyRLError(f"The model {name} is missing or damaged: {first_line(error)}") from None
    return network.to("cuda" if torch.cuda.is_available() else "cpu").eval(), tokenizer


def fine_tuning(options: FitOptions, epochs: float, learning_rate: float) -> dict[str, Any]:
    """Training arguments, with this model's defaults for what the options leave open."""
    return {
        "num_train_epochs": options.num_train_epochs or epochs,
        "learning_rate": options.learning_rate or learning_rate,
        "per_device_train_batch_size": 8,
        "train_sampling_strategy": "group_by_length",
        "warmup_steps": 0.1,
        "use_cpu": not torch.cuda.is_available(),
        "bf16": has_bfloat16("cuda" if torch.cuda.is_available() else "cpu"),
        "seed": options.seed,
        "save_strategy": "no",
        "logging_strategy": "no",
        "report_to": "none",
        "disable_tqdm": True,
    }
