"""Next-token training of a generator on a corpus."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import torch
from torch import Tensor, nn

from polyrl_hf.chem import Polymer
from polyrl_hf.errors import PolyRLError
from polyrl_hf.models.codec import Codec, Tokens
from polyrl_hf.models.likelihood import likelihood
from polyrl_hf.models.sampling import sample_tokens
from polyrl_hf.trainers.base import BaseConfig, BaseTrainer


@dataclass
class PretrainConfig(BaseConfig):
    """Settings of `PretrainTrainer`, beside those of `TrainingArguments`.

    Attributes:
        respell_probability: How often a polymer is shown from a random cut and direction.
        shuffle_atoms: Give respelled polymers a random atom order too. This takes far longer to learn.
        muon: Train the matrices with Muon and leave the vectors alone. Otherwise `optim` trains everything.
        eval_samples: Strings drawn at each evaluation to measure validity.
    """

    respell_probability: float = 0.1
    shuffle_atoms: bool = False
    muon: bool = True
    eval_samples: int = 256
    learning_rate: float = 4e-3
    weight_decay: float = 0.05
    lr_scheduler_type: str = "linear"
    warmup_steps: float = 0.02
    num_train_epochs: float = 1.0
    per_device_train_batch_size: int = 64
    per_device_eval_batch_size: int = 256
    eval_strategy: str = "steps"
    eval_steps: float | None = 1000
    logging_steps: float = 50
    save_steps: float = 500
    prediction_loss_only: bool = True

    def __post_init__(self) -> None:
        self.require(respell_probability=0 <= self.respell_probability <= 1, eval_samples=self.eval_samples > 0)
        self.require(num_train_epochs=self.num_train_epochs > 0)
        super().__post_init__()


class PretrainTrainer(BaseTrainer):
    """Trains on a data set with a `psmiles` column. Batches are random, and run in groups of similar length."""

    def __init__(self, model: nn.Module, args: PretrainConfig, processing_class: Any, **kwargs: Any) -> None:
        super().__init__(model, args, data_collator=_texts, processing_class=processing_class, **kwargs)
        self.codec = Codec(processing_class, model)

    def create_optimizer(self, model: nn.Module | None = None) -> torch.optim.Optimizer:
        if self.args.muon and self.optimizer is None:
            self.optimizer: Any = torch.optim.Muon(
                [parameter for parameter in self.model.parameters() if parameter.requires_grad and parameter.ndim == 2],
                lr=self.args.learning_rate,
                weight_decay=self.args.weight_decay,
                adjust_lr_fn="match_rms_adamw",
            )
        return super().create_optimizer(model)

    def compute_loss(self, model: nn.Module, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Tensor:
        rows = self._encode(inputs["psmiles"], respell=model.training)
        scored = likelihood(model, rows, self.codec)
        return -scored.logp.sum() / scored.mask.sum()

    @torch.no_grad()
    def prediction_step(self, model: nn.Module, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        return self.compute_loss(model, inputs), None, None

    def log(self, logs: dict[str, float], *args: Any, **kwargs: Any) -> None:
        if "eval_loss" in logs:
            logs["eval_validity"] = self._validity()
        super().log(logs, *args, **kwargs)

    def _validity(self) -> float:
        generator = torch.Generator(self.args.device).manual_seed(self.state.global_step)
        rows = sample_tokens(self.model.eval(), self.args.eval_samples, self.codec, generator)
        return sum(polymer is not None for polymer, _ in self.codec.read(rows)[1]) / len(rows)

    def _encode(self, texts: Sequence[str], *, respell: bool) -> list[Tokens]:
        # Seeded by the batch, so that a resumed run sees the same spellings.
        rng = Random(f"{self.args.seed} {self.state.global_step} {texts[0]}")
        chance = self.args.respell_probability * respell
        shown = [
            Polymer(t).respell(rng, shuffle=self.args.shuffle_atoms) if rng.random() < chance else t for t in texts
        ]
        rows = [row or self.codec.encode([text])[0] for row, text in zip(self.codec.encode(shown), texts, strict=True)]
        if None in rows:
            raise PolyRLError(f"{texts[rows.index(None)]} is longer than the model's {self.codec.max_length} tokens.")
        return [row for row in rows if row]


def _texts(examples: list[dict[str, str]]) -> dict[str, list[str]]:
    return {"psmiles": [example["psmiles"] for example in examples]}
