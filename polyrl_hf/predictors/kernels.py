"""Kernels between polymers: on their fragments, and on their descriptors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from polyrl_hf.chem.descriptors import RATIOS
from polyrl_hf.chem.fragments import Fragments
from polyrl_hf.chem.periodic import Array
from polyrl_hf.predictors.base import Features


@dataclass(frozen=True)
class FragmentSets:
    """Tanimoto similarity to a fixed set of polymers, on which fragments up to radius 2 they hold."""

    fragments: Fragments

    @cached_property
    def _index(self) -> tuple[Array, csr_array, Array]:
        small = self.fragments.radius <= 2
        vocabulary, place = np.unique(self.fragments.number[small], return_inverse=True)
        owner = self.fragments.owner[small]
        return vocabulary, csr_array((np.ones(len(place), np.float32), (place, owner))), np.bincount(owner)

    def similarity(self, others: Fragments) -> Array:
        vocabulary, holders, sizes = self._index
        place, known = others.lookup(vocabulary)
        used, column = np.unique(place[known], return_inverse=True)
        own_sizes = np.bincount(others.owner, others.radius <= 2)
        held = csr_array((np.ones(len(column), np.float32), (others.owner[known], column)), (len(own_sizes), len(used)))
        shared = held @ holders[used].toarray()
        return shared / (own_sizes[:, None] + sizes - shared)


@dataclass(frozen=True)
class Kernels:
    """Six kernels against the training polymers: two MinMax, one Tanimoto, two Matern and one linear."""

    training: Features

    def __call__(self, features: Features) -> tuple[list[Array], Array]:
        """The kernels, each (polymers, training), and each polymer's with itself, (6, polymers)."""
        x, reference = self.scaled(features), self._reference
        linear, norms = x @ reference.T, (x * x).sum(1)
        distance = np.sqrt(3 * (norms[:, None] + (reference * reference).sum(1) - 2 * linear).clip(min=0))
        smooth = [(1 + scaled) * np.exp(-scaled) for scaled in (distance / 2, distance * 1.5)]
        kernels = [*self._minmax(features.fragments), self._sets.similarity(features.fragments), *smooth, linear]
        return kernels, np.vstack([np.ones((5, len(x))), norms])

    @cached_property
    def _sets(self) -> FragmentSets:
        return FragmentSets(self.training.fragments)

    @cached_property
    def _reference(self) -> Array:
        return self.scaled(self.training)

    @cached_property
    def _scaling(self) -> tuple[Array, Array]:
        training = _compressed(self.training.descriptors)
        return training.mean(0), (training.std(0) + 0.02) * np.sqrt(training.shape[1])

    def scaled(self, features: Features) -> Array:
        mean, scale = self._scaling
        return (_compressed(features.descriptors) - mean) / scale

    @cached_property
    def _shares(self) -> tuple[Array, Array]:
        vocabulary = np.unique(self.training.fragments.number)
        return vocabulary, self.training.fragments.matrix(vocabulary).T.copy()

    def _minmax(self, found: Fragments) -> list[Array]:
        """The sum of the lesser shares over the sum of the greater, up to radius 1 and up to radius 3."""
        vocabulary, shares = self._shares
        place, known = found.lookup(vocabulary)
        count = found.owner[-1] + 1
        # Many polymers hold a fragment in the same share, and each such pair is compared with the training set once.
        bits = found.share[known].astype(np.float32).view(np.uint32)
        pairs, column = np.unique(place[known] << 32 | bits, return_inverse=True)
        lesser = shares[pairs >> 32]
        np.minimum(lesser, pairs.astype(np.uint32).view(np.float32)[:, None], out=lesser)
        row = found.owner[known] + count * (found.radius[known] > 1)
        sums = csr_array((np.ones(len(row), np.float32), (row, column)), (2 * count, len(pairs))) @ lesser
        kernels = []
        for radius, shared in ((1, sums[:count]), (3, sums[:count] + sums[count:])):
            own = np.bincount(found.owner, found.share * (found.radius <= radius))
            kernels.append(shared / (own[:, None] + (radius + 1) - shared))
        return kernels


def _compressed(descriptors: Array) -> Array:
    """Square roots of the means, so that the first few of a group count for most. The ratios are logarithms already."""
    return np.hstack([np.sqrt(np.abs(descriptors[:, : -len(RATIOS)])), descriptors[:, -len(RATIOS) :]])
