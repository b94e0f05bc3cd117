"""How near a polymer is to those that a predictor has learned from."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from polyrl_hf.chem.fragments import Fragments
from polyrl_hf.chem.periodic import Array
from polyrl_hf.parallel import batched
from polyrl_hf.predictors.base import Inputs
from polyrl_hf.predictors.kernels import FragmentSets

# A polymer is outside if it is lonelier than all but this share of the training polymers.
_LONELY_SHARE = 0.05


@dataclass(frozen=True)
class Domain:
    sets: FragmentSets
    threshold: Array

    @classmethod
    def of(cls, inputs: Inputs) -> Self:
        sets = FragmentSets(inputs.features.fragments)
        nearest = [
            np.partition(sets.similarity(Inputs(batch).features.fragments), -2)[:, -2]
            for batch in batched(inputs.polymers[:5000], 256)
        ]
        return cls(sets, np.quantile(np.concatenate(nearest), _LONELY_SHARE))

    def place(self, found: Fragments) -> tuple[Array, Array, Array]:
        """The nearest training polymer, the similarity to it, and whether each polymer is inside the domain.

        One with a kind of atom that no training polymer has is outside, however similar the rest of it is.
        """
        similarity = self.sets.similarity(found)
        known = self.sets.fragments
        strange = (found.radius == 0) & ~np.isin(found.number, known.number[known.radius == 0])
        best = similarity.max(1)
        return similarity.argmax(1), best, (best >= self.threshold) & (np.bincount(found.owner, strange) == 0)
