"""The record of a run: every sample, and every distinct polymer with its reward."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from polyrl_hf.chem import Polymer
from polyrl_hf.files import read_json, write_json


class Sample(NamedTuple):
    """`call` is the number of its polymer's candidate, or 0 for an invalid string."""

    step: int
    psmiles: str
    error: str
    call: int
    source: str


@dataclass
class Candidate:
    """`values` holds the reward and the objective's terms. `source` is policy, seed or edit."""

    psmiles: str
    key: str
    call: int
    step: int
    source: str
    values: dict[str, Any]

    @property
    def reward(self) -> float | None:
        """None if a model gave no answer for it."""
        return self.values["reward"]

    @cached_property
    def polymer(self) -> Polymer:
        return Polymer(self.psmiles)


@dataclass
class Ledger:
    samples: list[Sample] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.by_key = {candidate.key: candidate for candidate in self.candidates}
        rewards = [candidate.reward for candidate in self.candidates if candidate.reward is not None]
        self.extremes = [min(rewards), max(rewards)] if rewards else []

    def add(self, polymer: Polymer, values: dict[str, Any], step: int, source: str) -> None:
        candidate = Candidate(polymer.psmiles, polymer.key, len(self.candidates) + 1, step, source, values)
        candidate.polymer = polymer
        self.candidates.append(candidate)
        self.by_key[polymer.key] = candidate
        if candidate.reward is not None:
            self.extremes = [min([*self.extremes, candidate.reward]), max([*self.extremes, candidate.reward])]

    def ranked(self) -> list[Candidate]:
        """Those with a reward, best first."""
        return sorted((c for c in self.candidates if c.reward is not None), key=lambda c: -c.values["reward"])

    def save(self, path: Path) -> None:
        candidates = [[c.psmiles, c.key, c.call, c.step, c.source, c.values] for c in self.candidates]
        write_json(path, {"samples": self.samples, "candidates": candidates}, compact=True)

    @classmethod
    def load(cls, path: Path) -> Self:
        record = read_json(path)
        return cls([Sample(*row) for row in record["samples"]], [Candidate(*row) for row in record["candidates"]])
