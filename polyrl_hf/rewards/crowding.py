"""The diversity term's memory of what a run has already found."""

from typing import Any

import numpy as np

from polyrl_hf.chem import Polymer
from polyrl_hf.chem.similarity import similarities
from polyrl_hf.options.objectives import Diversity


class Crowding:
    def __init__(self, measured_keys: set[str]) -> None:
        self.measured = measured_keys
        self.prints: list[Any] = []
        self.merits: list[float] = []

    def add(self, polymer: Polymer, fingerprint: Any, merit: float, term: Diversity) -> float:
        """Remember a polymer, and return its penalty: half the weight for one rival, two thirds for two, and so on."""
        near = np.flatnonzero(np.array(similarities(fingerprint, self.prints)) >= term.similarity)
        rivals = sum(self.merits[place] >= merit - term.margin for place in near)
        self.remember(polymer, fingerprint, merit)
        return term.weight * (1.0 if polymer.key in self.measured else rivals / (rivals + 1))

    def remember(self, polymer: Polymer, fingerprint: Any, merit: float) -> None:
        if polymer.key not in self.measured:
            self.prints.append(fingerprint)
            self.merits.append(merit)
