"""Targets that are learned together, with their gaps filled from one another."""

from dataclasses import dataclass

import numpy as np

from polyrl_hf.chem.periodic import Array
from polyrl_hf.data.labels import Labels
from polyrl_hf.data.targets import is_gas

_MIN_OVERLAP = 10


@dataclass(frozen=True)
class Group:
    """The rows that have any of these columns. `values` is standardised and complete."""

    columns: Array
    rows: Array
    mean: Array
    scale: Array
    values: Array
    doubt: Array  # (rows, columns, columns): the covariance of what was filled in


def groups(labels: Labels) -> list[Group]:
    """The gases that were measured on the same polymers form one group. Every other target stands alone."""
    known = np.isfinite(labels.values)
    gases = [k for k, target in enumerate(labels.targets) if is_gas(target)]
    hub = max(gases, key=lambda k: known[:, k].sum(), default=0)
    together = [k for k in gases if (known[:, k] & known[:, hub]).sum() >= _MIN_OVERLAP]
    found = []
    for columns in filter(None, [together, *([k] for k in range(known.shape[1]) if k not in together)]):
        rows = np.flatnonzero(known[:, columns].any(1))
        values = labels.values[rows][:, columns]
        mean, scale = np.nanmean(values, 0), np.nanstd(values, 0).clip(min=1e-9)
        found.append(Group(np.array(columns), rows, mean, scale, *_fill((values - mean) / scale)))
    return found


def _fill(values: Array) -> tuple[Array, Array]:
    """Expectation-maximisation for a multivariate normal. One gas predicts another to about 0.2 log units."""
    missing = np.isnan(values)
    filled, width = np.nan_to_num(values), values.shape[1]
    doubt = np.zeros((len(values), width, width))
    patterns = [(gaps, (missing == gaps).all(1)) for gaps in np.unique(missing, axis=0) if gaps.any()]
    for _ in range(60 if patterns else 0):
        mean = filled.mean(0)
        covariance = np.cov(filled.T, bias=True) + doubt.mean(0) + 1e-5 * np.eye(width)
        for gaps, rows in patterns:
            slope = np.linalg.solve(covariance[~gaps][:, ~gaps], covariance[~gaps][:, gaps])
            filled[np.ix_(rows, gaps)] = mean[gaps] + (values[rows][:, ~gaps] - mean[~gaps]) @ slope
            doubt[np.ix_(rows, gaps, gaps)] = covariance[gaps][:, gaps] - covariance[gaps][:, ~gaps] @ slope
    return filled, doubt
