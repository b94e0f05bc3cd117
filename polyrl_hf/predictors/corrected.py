"""A predictor refitted to a few new results: a Gaussian process learns its errors (Kennedy and O'Hagan 2000).

A handful of rows would hardly move a model of hundreds. Here they count for as much as the base model is unsure.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from polyrl_hf.chem import Polymer
from polyrl_hf.chem.periodic import Array
from polyrl_hf.data.labels import Labels
from polyrl_hf.options.predictors import FitOptions
from polyrl_hf.predictors.base import Features, Inputs, Regressor, load_arrays, save_arrays
from polyrl_hf.predictors.domain import Domain
from polyrl_hf.predictors.kernels import Kernels
from polyrl_hf.predictors.predictor import Calibration, Predictor, load_predictor

_MIN_VALUES = 3  # of a target that the base lacks
_NOISE = 0.1  # a result's variance that no neighbour shares, relative to the base's error
# A simulated log10 permeability is taken to be off by an unknown constant, by an error that all gases share, and by
# one of each gas's own. The last two add up to the misses that Phan et al. (2024) found.
_BIAS, _SHARED_ERROR, _OWN_ERROR = 1.0, 0.7, 0.5


class Result(NamedTuple):
    """`error` is a simulation's own standard error. A measurement has None."""

    polymer: Polymer
    target: str
    value: float
    error: float | None = None


@dataclass(frozen=True)
class Correction:
    """`kernels` holds each result's polymer. New targets follow the base's, and start from `new_means`."""

    kernels: Kernels
    new_means: Array
    covariance: Array  # (targets, targets), of errors over their spread
    loadings: Array  # (targets, results)
    whitening: Array  # (results, results)
    whitened_errors: Array


class Corrected(Regressor):
    base: Predictor

    def __init__(self, correction: Correction, folder: Path | None = None) -> None:
        self.correction, self._folder = correction, folder

    @classmethod
    def fit(cls, labels: Labels, options: FitOptions) -> Self:
        raise TypeError("A correction needs its base. Use `corrected`.")

    def predict(self, inputs: Inputs) -> tuple[Array, Array]:
        own = self.correction
        mean, spread = _prior(self.base, inputs.polymers, own.new_means)
        explained = (_similarity(own.kernels, inputs.features)[:, None] * own.loadings) @ own.whitening
        unexplained = 1 - np.square(explained).sum(2) / np.diag(own.covariance) / (1 + _NOISE)
        return mean + spread * (explained @ own.whitened_errors), spread * np.sqrt(unexplained)

    def save(self, folder: Path) -> None:
        self.base.save(folder / "base")
        save_arrays(self.correction, folder / "model.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(load_arrays(Correction, folder / "model.safetensors"), folder)

    def connect(self, endpoint: str | None) -> None:
        self.base = load_predictor(Path(self._folder or "", "base"), endpoint)


def corrected(base: Predictor, results: Sequence[Result]) -> Predictor:
    """The base with these results learned. Simulated ones shift its predictions, but never join its measurements."""
    table = pd.DataFrame(results, columns=Result._fields)
    measured = table[table.error.isna()].groupby("target").value
    new = [name for name, values in measured if name not in base.targets and values.nunique() >= _MIN_VALUES]
    targets = [*base.targets, *new]
    if (table := table[table.target.isin(targets)]).empty:
        return base
    inputs, column = Inputs(list(table.polymer)), np.array([targets.index(name) for name in table.target])
    new_means, kernels = measured.mean()[new].to_numpy(float), Kernels(inputs.features)
    covariance = _error_covariance(base, measured.var()[new].to_numpy(float))
    mean, spread = (part[np.arange(len(table)), column] for part in _prior(base, inputs.polymers, new_means))

    similarity, same_target = _similarity(kernels, inputs.features), column[:, None] == column
    keys, error = np.array([polymer.key for polymer in table.polymer]), table.error.to_numpy(float)
    same_polymer, simulated = keys[:, None] == keys, np.isfinite(error)
    gram = (similarity + _NOISE * same_polymer) * covariance[np.ix_(column, column)] * np.outer(spread, spread)
    discrepancy = (_SHARED_ERROR**2 + _OWN_ERROR**2 * same_target) * (similarity + same_polymer) / 2
    gram += np.outer(simulated, simulated) * (_BIAS**2 * same_target + discrepancy)
    gram += np.diag(np.nan_to_num(error) ** 2 + 1e-3 * np.diag(gram))
    whitening = np.linalg.inv(np.linalg.cholesky(gram)).T
    whitened = np.nan_to_num(table.value.to_numpy(float) - mean) @ whitening
    model = Corrected(Correction(kernels, new_means, covariance, covariance[:, column] * spread, whitening, whitened))
    model.base = base

    # A new target's intervals come from leaving each of its results out in turn.
    left_out = whitening @ whitened / np.linalg.norm(whitening, axis=1) * np.sqrt(np.diag(covariance))[column]
    rows = np.where(column[:, None] == np.arange(len(targets)), left_out[:, None], np.nan)[column >= len(base.targets)]
    residuals = np.pad(base.calibration.residuals, ((0, 0), (0, len(new))), constant_values=np.nan)
    known = _with_measurements(base, table[~simulated], targets)
    domain = Domain.of(Inputs([Polymer(text) for text in known["psmiles"]]))
    calibration = Calibration(np.vstack([residuals, rows]), np.pad(base.calibration.classes, (0, len(rows))), domain)
    return Predictor("corrected", model, targets, calibration, known, base.validation)


def _prior(base: Predictor, polymers: Sequence[Polymer], new_means: Array) -> tuple[Array, Array]:
    prediction, ones = base(polymers), np.ones((len(polymers), len(new_means)))
    return np.hstack([prediction.mean, ones * new_means]), np.hstack([np.nan_to_num(prediction.spread, nan=1), ones])


def _similarity(kernels: Kernels, features: Features) -> Array:
    small_fragments, large_fragments, _, descriptors, *_ = kernels(features)[0]
    return (small_fragments + large_fragments + descriptors) / 3


def _error_covariance(base: Predictor, new_variances: Array) -> Array:
    """Through it, a measurement of one gas corrects the others."""
    from scipy.linalg import block_diag

    residuals = pd.DataFrame(base.calibration.residuals)
    values, vectors = np.linalg.eigh(residuals.corr(min_periods=10).fillna(0).to_numpy())
    sizes = np.sqrt(residuals.pow(2).mean().fillna(1).to_numpy())
    return block_diag(vectors * values.clip(min=0.01) @ vectors.T * np.outer(sizes, sizes), np.diag(new_variances))


def _with_measurements(base: Predictor, measured: pd.DataFrame, targets: list[str]) -> dict[str, list]:
    rows = {row["key"]: row for row in pd.DataFrame(base.known).to_dict("records")}
    for polymer, target, value, _ in measured.itertuples(index=False):
        rows.setdefault(polymer.key, {"psmiles": polymer.canonical, "key": polymer.key})[target] = value
    return {name: [row.get(name, np.nan) for row in rows.values()] for name in ("psmiles", "key", *targets)}
