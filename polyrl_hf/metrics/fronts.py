"""Trade-offs: Pareto ranks, and how far a set of polymers pushes the permeability-selectivity front."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from polyrl_hf.chem import Polymer
from polyrl_hf.chem.bounds import ON_THE_BOUND, UpperBound
from polyrl_hf.chem.periodic import Array
from polyrl_hf.chem.similarity import fingerprints, leaders


def pareto_ranks(points: ArrayLike) -> Array:
    """1 for the rows that no other beats on every axis, 2 for the next front, and so on. Higher is better."""
    distinct, inverse = np.unique(-np.asarray(points, float), axis=0, return_inverse=True)
    if distinct.shape[1] == 1:
        return inverse.ravel() + 1
    ranks, axes = np.zeros(len(distinct), np.int32), distinct.T[1:].copy()
    for place in range(len(distinct)):  # in this order, only an earlier row can dominate
        beaten = (axes[:, :place] <= axes[:, place, None]).all(0)
        ranks[place] = 1 + (ranks[:place] * beaten).max(initial=0)
    return ranks[inverse.ravel()]


def hypervolume(x: ArrayLike, y: ArrayLike) -> float:
    """The area between the points' Pareto front and the origin."""
    order = np.argsort(-np.asarray(x, float))
    widths, heights = (np.asarray(values, float)[order].clip(min=0) for values in (x, y))
    return float(widths @ np.diff(np.maximum.accumulate(heights), prepend=0))


def front_metrics(
    polymers: Sequence[Polymer], log10_fast: ArrayLike, log10_slow: ArrayLike, bound: UpperBound
) -> dict[str, float]:
    """For distinct polymers. The hypervolume is in log10 units, from 1 Barrer and a selectivity of 1."""
    fast, slow = np.asarray(log10_fast, float), np.asarray(log10_slow, float)
    scores = (1 + bound.slope) * fast - slow + bound.offset
    above = [polymers[place] for place in np.argsort(-scores, kind="stable") if scores[place] >= ON_THE_BOUND]
    return {
        "above_bound": len(above),
        "families_above_bound": len(leaders(fingerprints(above))),
        "hypervolume": hypervolume(fast, fast - slow),
    }
