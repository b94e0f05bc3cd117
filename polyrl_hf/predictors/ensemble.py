"""The default model: a blend of extra trees, a Gaussian process and small networks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from polyrl_hf.chem.periodic import Array
from polyrl_hf.data.labels import Labels
from polyrl_hf.options.predictors import FitOptions
from polyrl_hf.predictors.base import FeatureRegressor, Features, Inputs, common_fragments
from polyrl_hf.predictors.gaps import Group, groups
from polyrl_hf.predictors.gaussian import Process, fit_process
from polyrl_hf.predictors.kernels import Kernels
from polyrl_hf.predictors.network import Networks
from polyrl_hf.predictors.trees import Trees

# A process costs the cube of its size, so it sees a sample of a larger table. The trees see all of it.
MAX_PROCESS_POLYMERS = 1500
_TREES = 128


@dataclass(frozen=True)
class Member:
    """The model of one group of targets.

    There is one process per principal component. For gases the first is overall permeability, and the others are
    selectivities, which vary far less and depend on other things.
    """

    columns: Array
    mean: Array
    scale: Array
    components: Array  # (processes, targets)
    processes: list[Process]
    kernels: Kernels
    vocabulary: Array
    trees: Trees
    small_vocabulary: Array
    networks: Networks

    @classmethod
    def fit(cls, labels: Labels, group: Group, seed: int) -> Self:
        from sklearn.ensemble import ExtraTreesRegressor

        polymers = [labels.polymers[row] for row in group.rows]
        features = Inputs(polymers).features
        vocabulary = common_fragments(features.fragments, max(1, len(polymers) // 400))
        small = common_fragments(features.fragments, max(2, len(polymers) // 300), radius=2)
        forest = ExtraTreesRegressor(_TREES, max_features=0.3, random_state=seed)
        forest.fit(_table(features, vocabulary), group.values.squeeze())

        some = np.sort(np.random.default_rng(seed).permutation(len(polymers))[:MAX_PROCESS_POLYMERS])
        kernels = Kernels(Inputs([polymers[place] for place in some]).features)
        gram = np.stack(kernels(kernels.training)[0])
        values, doubt = group.values[some], group.doubt[some]
        variances, axes = np.linalg.eigh(values.T @ values / len(values) + doubt.mean(0))
        sizes, axes = np.sqrt(variances[::-1].clip(min=1e-6)), axes.T[::-1]
        processes = [fit_process(gram, values @ axis, doubt @ axis @ axis) for axis in axes / sizes[:, None]]
        components = axes * sizes[:, None]
        networks = Networks.fit(_network_inputs(features, kernels, small), group.values, seed)
        return cls(
            group.columns,
            group.mean,
            group.scale,
            components,
            processes,
            kernels,
            vocabulary,
            Trees.of(forest),
            small,
            networks,
        )

    def predict(self, features: Features) -> tuple[Array, Array]:
        kernels, own = self.kernels(features)
        smooth = np.sum([kernel @ duals for kernel, duals in zip(kernels, self._duals, strict=True)], axis=0)
        rough, disagreement = self.trees.predict(_table(features, self.vocabulary))
        first = self.processes[0]
        explained = (
            sum(weight * kernel for weight, kernel in zip(first.weights, kernels, strict=True)) @ self._whitening
        )
        variance = (first.weights @ own - np.square(explained).sum(1)).clip(min=0) + np.median(first.noise)
        learned = self.networks.predict(_network_inputs(features, self.kernels, self.small_vocabulary))
        spread = np.sqrt(
            (variance + disagreement.mean(1)) / 2 + np.var([smooth, rough, learned], axis=0, ddof=1).mean(1)
        )
        return (rough / 2 + smooth / 4 + learned / 4) * self.scale + self.mean, np.repeat(
            spread[:, None], len(self.scale), axis=1
        )

    @cached_property
    def _duals(self) -> Array:
        """(kernels, training, targets)"""
        weights, duals = (np.array([getattr(p, name) for p in self.processes]) for name in ("weights", "dual"))
        return np.einsum("pk,pn,pt->knt", weights, duals, self.components)

    @cached_property
    def _whitening(self) -> Array:
        first = self.processes[0]
        gram = np.tensordot(first.weights, self.kernels(self.kernels.training)[0], 1)
        return np.linalg.inv(np.linalg.cholesky(gram + np.diag(first.noise))).T


@dataclass(frozen=True)
class Ensemble(FeatureRegressor):
    members: list[Member]

    @classmethod
    def fit(cls, labels: Labels, options: FitOptions) -> Self:
        return cls([Member.fit(labels, group, options.seed) for group in groups(labels)])

    def from_features(self, features: Features) -> tuple[Array, Array]:
        order = np.concatenate([member.columns for member in self.members]).argsort()
        means, spreads = zip(*(member.predict(features) for member in self.members), strict=True)
        return np.hstack(means)[:, order], np.hstack(spreads)[:, order]


def _network_inputs(features: Features, kernels: Kernels, vocabulary: Array) -> Array:
    return np.hstack([8 * kernels.scaled(features), 2 * np.sqrt(features.fragments.matrix(vocabulary))])


def _table(features: Features, vocabulary: Array) -> Array:
    return np.hstack([features.descriptors.astype(np.float32), features.fragments.matrix(vocabulary)])
