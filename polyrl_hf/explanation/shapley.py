"""Shapley values by permutation: features change from a reference polymer's to the explained one's, one at a time.

Each walk's changes add up to the difference in prediction, so the values add up however few walks there are. Walking
each order forwards and backwards makes them exact for pairwise interactions.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polyrl_hf.chem.fragments import RADIUS, Fragments
from polyrl_hf.chem.periodic import Array
from polyrl_hf.predictors.base import FeatureRegressor, Features


class Shapley(NamedTuple):
    """Each value has one entry per target."""

    baseline: Array
    descriptors: Array
    fragments: dict[int, Array]


def shapley(model: FeatureRegressor, own: Features, references: Sequence[Features], permutations: int) -> Shapley:
    rng = np.random.default_rng(0)
    width = own.descriptors.shape[1]
    baselines, descriptors = [], []
    fragments: dict[int, Array] = defaultdict(lambda: np.zeros(1))
    for reference in references:
        pair = (reference.fragments, own.fragments)
        numbers, first = np.unique(np.concatenate([found.number for found in pair]), return_index=True)
        radii = np.concatenate([found.radius for found in pair])[first]
        start, end = (np.append(f.descriptors[0], f.fragments.matrix(numbers)[0]) for f in (reference, own))
        different = np.flatnonzero(start != end)
        orders = [order for _ in range(permutations) for order in _both_ways(rng.permutation(different))]
        total = np.zeros((len(start), 1))
        for order in orders:
            changes_at = np.zeros(len(start), int)
            changes_at[order] = np.arange(len(order))
            walk = np.where(changes_at < np.arange(len(order) + 1)[:, None], end, start)
            predictions = model.from_features(_features(walk, width, numbers, radii))[0]
            steps = np.zeros((len(start), predictions.shape[1]))
            steps[order] = np.diff(predictions, axis=0)
            total = total + steps / (len(orders) * len(references))
        baselines.append(predictions[0])
        descriptors.append(total[:width])
        for number, value in zip(numbers.tolist(), total[width:], strict=True):
            fragments[number] = fragments[number] + value
    return Shapley(np.mean(baselines, axis=0), np.sum(descriptors, axis=0), dict(fragments))


def _both_ways(order: Array) -> tuple[Array, Array]:
    return order, order[::-1]


def _features(rows: Array, width: int, numbers: Array, radii: Array) -> Features:
    # A fragment of no weight, which no model knows, keeps a row from having none at all.
    shares = np.pad(rows[:, width:], ((0, 0), (0, 1)), constant_values=1e-30)
    owner, column = shares.nonzero()
    found = Fragments(
        owner, np.append(numbers, np.uint64(0))[column], np.append(radii, RADIUS)[column], shares[owner, column]
    )
    return Features(rows[:, :width], found)
