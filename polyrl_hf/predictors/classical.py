"""The paper's random forest and support-vector regression, on Morgan counts per heavy atom of the endless chain."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from polyrl_hf.chem.periodic import Array
from polyrl_hf.data.labels import Labels
from polyrl_hf.options.predictors import FitOptions
from polyrl_hf.predictors.base import FeatureRegressor, Features, Inputs, common_fragments
from polyrl_hf.predictors.gaps import groups
from polyrl_hf.predictors.trees import Trees

# The paper keeps the fragments that more than 28 of its 353 polymers hold.
COMMON_SHARE = 28 / 353


def paper_forest(seed: int) -> Any:
    from sklearn.ensemble import RandomForestRegressor

    return RandomForestRegressor(200, max_depth=10, max_features="sqrt", random_state=seed)


def paper_svr(gamma: float | str = "scale") -> Any:
    from sklearn.svm import SVR

    return SVR(C=10, epsilon=0.005, gamma=gamma)


def _counts(labels: Labels) -> tuple[Array, Array]:
    found = Inputs(labels.polymers).features.fragments
    vocabulary = common_fragments(found, COMMON_SHARE * len(labels.polymers))
    return vocabulary, found.matrix(vocabulary)


@dataclass(frozen=True)
class Forest(FeatureRegressor):
    vocabulary: Array
    forests: list[Trees]
    order: Array
    mean: Array
    scale: Array

    @classmethod
    def fit(cls, labels: Labels, options: FitOptions) -> Self:
        vocabulary, x = _counts(labels)
        parts = groups(labels)
        forests = [Trees.of(paper_forest(options.seed).fit(x[part.rows], part.values.squeeze())) for part in parts]
        columns, mean, scale = (
            np.concatenate([getattr(p, name) for p in parts]) for name in ("columns", "mean", "scale")
        )
        return cls(vocabulary, forests, columns.argsort(), mean, scale)

    def from_features(self, features: Features) -> tuple[Array, Array]:
        x = features.fragments.matrix(self.vocabulary)
        means, variances = zip(*(forest.predict(x) for forest in self.forests), strict=True)
        # Trees that agree can still be wrong together, so the spread has a floor.
        spread = np.hstack([np.sqrt(part.mean(1, keepdims=True) + 0.05).repeat(part.shape[1], 1) for part in variances])
        return (np.hstack(means) * self.scale + self.mean)[:, self.order], spread[:, self.order]


@dataclass(frozen=True)
class SupportVectors(FeatureRegressor):
    vocabulary: Array
    vectors: Array
    gamma: Array
    dual: Array  # (vectors, targets)
    intercept: Array

    @classmethod
    def fit(cls, labels: Labels, options: FitOptions) -> Self:
        vocabulary, x = _counts(labels)
        gamma = 1 / (x.shape[1] * float(x.var()) or 1)
        dual, intercept = np.zeros_like(labels.values), np.zeros(len(labels.targets))
        for k, column in enumerate(labels.values.T):
            rows = np.flatnonzero(np.isfinite(column))
            mean, scale = column[rows].mean(), column[rows].std() or 1
            machine = paper_svr(gamma).fit(x[rows], (column[rows] - mean) / scale)
            dual[rows[machine.support_], k] = machine.dual_coef_[0] * scale
            intercept[k] = machine.intercept_[0] * scale + mean
        return cls(vocabulary, x, np.array(gamma), dual, intercept)

    def from_features(self, features: Features) -> tuple[Array, None]:
        x, vectors = features.fragments.matrix(self.vocabulary).astype(float), self.vectors.astype(float)
        squared = (x * x).sum(1)[:, None] + (vectors * vectors).sum(1) - 2 * x @ vectors.T
        return np.exp(-self.gamma * squared) @ self.dual + self.intercept, None
