"""The diversity term's memory of what a run has already found."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from polyrl_hf.chem import Polymer
from polyrl_hf.chem.similarity import similarities
from polyrl_hf.options.objectives import Diversity

_MEASURED_RIVALS = 63
_COPY_RIVALS, _COPY_SIMILARITY = 15, 0.7


class Crowding:
    def __init__(self, measured_keys: set[str]) -> None:
        self.measured = measured_keys
        self.largest = 0.0
        self.prints: list[Any] = []
        self.merits: list[float] = []
        self.by_scaffold: dict[str, list[int]] = defaultdict(list)

    def penalty(self, polymer: Polymer, fingerprint: Any, row: Mapping[str, Any], term: Diversity) -> float:
        """`row` holds the other terms' results."""
        if row["unmet"]:  # or breaking a constraint would be a way to escape the crowd
            return self.largest
        alike = np.array(similarities(fingerprint, self.prints))
        near = set(np.flatnonzero(alike >= term.similarity).tolist())
        near.update(self.by_scaffold[polymer.scaffold_key])
        strong = [place for place in near if self.merits[place] >= row["reward"] - term.margin]
        rivals = sum(_COPY_RIVALS if alike[place] >= _COPY_SIMILARITY else 1 for place in strong)
        return term.weight * math.log2(1 + (_MEASURED_RIVALS if polymer.key in self.measured else rivals))

    def remember(self, polymer: Polymer, fingerprint: Any, row: Mapping[str, Any]) -> None:
        self.largest = max(self.largest, row["redundancy"])
        if polymer.key not in self.measured and not row["unmet"]:
            self.by_scaffold[polymer.scaffold_key].append(len(self.prints))
            self.prints.append(fingerprint)
            self.merits.append(row["reward"] + row["redundancy"])
