"""A fine-tuned language model behind an OpenAI-compatible server."""

import json
import os
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from typing import Self
from urllib.request import Request, urlopen

import numpy as np

from polyrl_hf.chem import Polymer
from polyrl_hf.chem.periodic import Array
from polyrl_hf.data.labels import Labels
from polyrl_hf.errors import PolyRLError
from polyrl_hf.files import read_json, write_json
from polyrl_hf.options.predictors import FitOptions
from polyrl_hf.predictors.base import Inputs, Regressor
from polyrl_hf.predictors.prompts import TOKENS_PER_TARGET, parse_answer, question

KEY_VARIABLE = "POLYRL_API_KEY"


@dataclass
class Endpoint(Regressor):
    """Fitting only calibrates it, so the table must hold polymers that the hosted model was not trained on.

    The address is not saved: a predictor from someone else must not decide where polymers are sent.
    """

    name: str
    targets: list[str]
    address: str = ""

    slow_to_fit = True

    @classmethod
    def fit(cls, labels: Labels, options: FitOptions) -> Self:
        if not options.base_model:
            raise PolyRLError("Name the hosted model with --base_model.")
        self = cls(options.base_model, labels.targets)
        self.connect(options.endpoint)
        return self

    def connect(self, address: str | None) -> None:
        if not address or not address.startswith(("http://", "https://")):
            raise PolyRLError(
                "This predictor sends polymers to a server. Name it, as in --endpoint http://localhost:8000/v1"
            )
        self.address = address.rstrip("/")

    def predict(self, inputs: Inputs) -> tuple[Array, None]:
        return np.array([parse_answer(self._ask(polymer), len(self.targets)) for polymer in inputs.polymers]), None

    def _ask(self, polymer: Polymer) -> str:
        body = {
            "model": self.name,
            "messages": question(polymer, self.targets),
            "temperature": 0,
            "max_tokens": TOKENS_PER_TARGET * len(self.targets),
            "stream": False,
        }
        request = Request(
            f"{self.address}/chat/completions", json.dumps(body).encode(), {"Content-Type": "application/json"}
        )
        if key := os.environ.get(KEY_VARIABLE):
            request.add_unredirected_header("Authorization", f"Bearer {key}")
        try:
            with urlopen(request, timeout=120) as response:
                choice = json.load(response)["choices"][0]
            return "" if choice.get("finish_reason") == "length" else choice["message"]["content"] or ""
        except (OSError, HTTPException, ValueError, LookupError, TypeError) as error:
            raise PolyRLError(f"{self.address} did not answer as an OpenAI-compatible server: {error}") from None

    def save(self, folder: Path) -> None:
        write_json(folder / "endpoint.json", {"name": self.name, "targets": self.targets})

    @classmethod
    def load(cls, folder: Path) -> Self:
        record = read_json(folder / "endpoint.json")
        return cls(record["name"], record["targets"])
