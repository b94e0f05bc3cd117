"""Property prediction as a conversation, for a language model here or on a server."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from polyrl_hf.chem import Polymer
from polyrl_hf.data.labels import Labels
from polyrl_hf.files import write_text

Messages = list[dict[str, str]]

TOKENS_PER_TARGET = 12
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")


def question(polymer: Polymer, targets: Sequence[str]) -> Messages:
    return [
        {"role": "system", "content": "Answer with numbers."},
        {"role": "user", "content": f"{', '.join(targets)} of {polymer.canonical}"},
    ]


def conversations(labels: Labels) -> Iterator[tuple[Messages, Messages]]:
    """A question and its answer for each polymer, on the targets that it has."""
    for polymer, row in zip(labels.polymers, labels.values, strict=True):
        known = {target: value for target, value in zip(labels.targets, row, strict=True) if np.isfinite(value)}
        answer = ", ".join(f"{v:.2f}" if target.startswith("log10_") else f"{v:.4g}" for target, v in known.items())
        yield question(polymer, list(known)), [{"role": "assistant", "content": answer}]


def parse_answer(text: str, count: int) -> list[float]:
    """Exactly `count` numbers and nothing else, or NaN for all."""
    parts = text.strip().split(", ")
    values = [float(part) for part in parts if _NUMBER.fullmatch(part)]
    return values if len(values) == len(parts) == count and np.isfinite(values).all() else [np.nan] * count


def export_chat(labels: Labels, path: Path) -> None:
    """The JSONL that hosted fine-tuning services take."""
    write_text(path, "".join(json.dumps({"messages": ask + answer}) + "\n" for ask, answer in conversations(labels)))
