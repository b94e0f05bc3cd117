"""Fit a predictor, and calibrate it on errors that it made on polymers it had not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from polyrl_hf.chem import Polymer
from polyrl_hf.chem.periodic import Array
from polyrl_hf.data.labels import Labels, read_labels
from polyrl_hf.data.named import BUILT_IN
from polyrl_hf.data.splits import cluster_folds, identity_folds
from polyrl_hf.errors import PolyRLError
from polyrl_hf.options.predictors import FitOptions
from polyrl_hf.parallel import ordered_map
from polyrl_hf.predictors.base import Inputs
from polyrl_hf.predictors.domain import Domain
from polyrl_hf.predictors.kernels import Kernels
from polyrl_hf.predictors.predictor import Calibration, Predictor, model_class

_CLASSES = 5


def chemical_classes(polymers: Sequence[Polymer], seed: int) -> Array:
    """Broad classes, such as polyimides or aliphatic chains: k-means on the descriptors."""
    from sklearn.cluster import KMeans

    features = Inputs(polymers).features
    return KMeans(_CLASSES, n_init=10, random_state=seed).fit_predict(Kernels(features).scaled(features))


@dataclass
class Fitted:
    """`held_out` has, for each split, predictions with the shape of the labels. NaN marks one that was not made."""

    predictor: Predictor
    held_out: dict[str, Array]


def fit_predictor(labels: Labels, options: FitOptions) -> Fitted:
    """Every fold fits its own hyperparameters. A model that is slow to fit is validated on one fold of each split."""
    slow = model_class(options.model).slow_to_fit
    jobs: list[tuple[str, Array]] = [("", np.zeros(len(labels.polymers), bool))]
    classes = chemical_classes(labels.polymers, options.seed)
    splits = {
        "identity": identity_folds(labels.polymers, options.folds, options.seed),
        "cluster": cluster_folds(labels.polymers, options.folds, options.seed),
        **({} if slow else {"class": classes}),
    }
    for name, folds in splits.items():
        tests = [folds == fold for fold in np.unique(folds)]
        jobs += [(name, test) for test in tests if np.isfinite(labels.values[~test]).sum(0).min() >= 5][
            : 1 if slow else None
        ]
    if len(jobs) == 1:
        raise PolyRLError("There are too few polymers to validate a predictor. Add rows.")

    def run(job: tuple[str, Array]) -> Any:
        predictor = uncalibrated(labels.take(np.flatnonzero(~job[1])), options)
        if not job[0]:
            return predictor
        prediction = predictor(labels.take(np.flatnonzero(job[1])).polymers)
        return prediction.mean, prediction.spread

    (_, predictor), *folded = ordered_map(run, jobs, 1 if slow else options.num_proc)
    held_out = {name: np.full_like(labels.values, np.nan) for name, _ in jobs[1:]}
    residuals = []
    for (name, test), (mean, spread) in folded:
        held_out[name][test] = mean
        residuals.append((labels.values[test] - mean) / spread)
    owners = np.concatenate([classes[test] for _, test in jobs[1:]])
    predictor.calibration = Calibration(np.concatenate(residuals), owners, predictor.calibration.domain)
    predictor.validation = {name: errors(labels, mean) for name, mean in held_out.items()}
    return Fitted(predictor, held_out)


def uncalibrated(labels: Labels, options: FitOptions) -> Predictor:
    """A predictor with means, but no intervals yet."""
    known: dict[str, list[Any]] = {
        "psmiles": [polymer.canonical for polymer in labels.polymers],
        "key": [polymer.key for polymer in labels.polymers],
        **dict(zip(labels.targets, labels.values.T.tolist(), strict=True)),
    }
    calibration = Calibration(np.empty((0, len(labels.targets))), np.empty(0, int), Domain.of(Inputs(labels.polymers)))
    return Predictor(options.model, model_class(options.model).fit(labels, options), labels.targets, calibration, known)


def errors(labels: Labels, predicted: Array) -> dict[str, dict[str, float]]:
    found = {}
    for target, measured, guess in zip(labels.targets, labels.values.T, predicted.T, strict=True):
        if (both := np.isfinite(measured + guess)).any():
            error = guess[both] - measured[both]
            found[target] = {
                "count": len(error),
                "mae": float(np.abs(error).mean()),
                "rmse": float(np.sqrt(np.mean(error**2))),
            }
    return found


@cache
def fit_built_in(model: str) -> Predictor:
    return fit_predictor(
        read_labels([BUILT_IN]), FitOptions.resolve(None, {"tables": BUILT_IN, "model": model})
    ).predictor
