"""A Hugging Face encoder, fine-tuned for regression."""

from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import torch
from datasets import Dataset
from transformers import AutoModelForSequenceClassification, PrinterCallback, Trainer, TrainingArguments, set_seed

from polyrl_hf.chem import Polymer
from polyrl_hf.chem.periodic import Array
from polyrl_hf.data.labels import Labels
from polyrl_hf.options.predictors import FitOptions
from polyrl_hf.predictors.base import Inputs
from polyrl_hf.predictors.pretrained import FineTuned, fine_tuning, load_pretrained

DEFAULT_BASE = "kuelumbus/polyBERT"


class Encoder(FineTuned):
    auto_class = AutoModelForSequenceClassification

    @classmethod
    def fit(cls, labels: Labels, options: FitOptions) -> Self:
        set_seed(options.seed)
        base = options.base_model or DEFAULT_BASE
        head = {"num_labels": len(labels.targets), "ignore_mismatched_sizes": True}
        self = cls(*load_pretrained(cls.auto_class, base, **head))
        mean, scale = np.nanmean(labels.values, 0), np.nanstd(labels.values, 0)
        self.network.config.update({"target_mean": mean.tolist(), "target_scale": scale.tolist()})
        rows = [
            {"input_ids": ids, "labels": values}
            for polymer, values in zip(labels.polymers, ((labels.values - mean) / scale).tolist(), strict=True)
            if (ids := self._encode(polymer))
        ]
        with TemporaryDirectory() as folder:
            args = TrainingArguments(folder, **fine_tuning(options, epochs=15, learning_rate=1e-4))
            trainer = Trainer(
                self.network,
                args,
                train_dataset=Dataset.from_list(rows),
                processing_class=self.tokenizer,
                compute_loss_func=_loss,
            )
            trainer.remove_callback(PrinterCallback)
            trainer.train()
        return cls(trainer.accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False).eval(), self.tokenizer)

    @torch.no_grad()
    def predict(self, inputs: Inputs) -> tuple[Array, None]:
        config = self.network.config
        values = np.full((len(inputs.polymers), config.num_labels), np.nan)
        # One at a time: with padding, a polymer's answer would depend slightly on its neighbours in the file.
        for row, polymer in zip(values, inputs.polymers, strict=True):
            if ids := self._encode(polymer):
                row[:] = self.network(torch.tensor([ids], device=self.network.device)).logits[0].float().cpu().numpy()
        return values * config.target_scale + config.target_mean, None

    def _encode(self, polymer: Polymer) -> list[int] | None:
        """None for a polymer that the encoder could only see cut short, or with parts unknown."""
        text = polymer.canonical.replace("*", "[*]")
        ids = self.tokenizer(text, verbose=False)["input_ids"]
        if self.tokenizer.unk_token_id in ids:  # WordPiece gives up on long runs of letters
            ids = self.tokenizer(" ".join(text), verbose=False)["input_ids"]
        limit = min(self.tokenizer.model_max_length, self.network.config.max_position_embeddings)
        return ids if len(ids) <= limit and self.tokenizer.unk_token_id not in ids else None


def _loss(outputs: Any, labels: torch.Tensor, num_items_in_batch: Any = None) -> torch.Tensor:
    known = labels.isfinite()
    return torch.nn.functional.huber_loss(outputs.logits[known].float(), labels[known].float())
