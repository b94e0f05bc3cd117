"""scikit-learn's forests as plain arrays, which load safely and predict without importing it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from polyrl_hf.chem.periodic import Array


@dataclass(frozen=True)
class Trees:
    """Nodes in depth-first order, so that a node's left child is the next one.

    `right` is the right child, or for a leaf the bitwise complement of its row in `values`.
    """

    roots: Array
    feature: Array
    threshold: Array
    right: Array
    values: Array

    def __post_init__(self) -> None:
        # Children that lie ahead of their parents guarantee that every walk ends.
        nodes, leaf = np.arange(len(self.right)), self.right < 0
        sound = np.where(leaf, ~self.right < len(self.values), (nodes + 1 < self.right) & (self.right < len(nodes)))
        if not sound.all() or (self.feature < 0).any() or not np.isin(self.roots, nodes).all():
            raise ValueError("its trees point to nodes that do not exist")

    @classmethod
    def of(cls, forest: Any) -> "Trees":
        trees = [estimator.tree_ for estimator in forest.estimators_]
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum(sizes) - sizes
        feature, threshold, right, values = (
            np.concatenate([getattr(tree, name) for tree in trees])
            for name in ("feature", "threshold", "children_right", "value")
        )
        leaf = right < 0
        right = np.where(leaf, ~(leaf.cumsum() - 1), right + np.repeat(roots, sizes))
        # Features are float32, so rounding a threshold down changes no comparison.
        rounded = threshold.astype(np.float32)
        rounded = np.where(rounded > threshold, np.nextafter(rounded, np.float32(-np.inf)), rounded)
        return cls(
            roots,
            feature.clip(min=0).astype(np.int32),
            rounded,
            right.astype(np.int32),
            values[leaf, :, 0].astype(np.float32),
        )

    def predict(self, x: Array) -> tuple[Array, Array]:
        """The mean and the variance over the trees, each with shape (rows, outputs)."""
        flat = x.astype(np.float32).ravel()
        node = np.repeat(self.roots, len(x))
        place = np.arange(len(node))
        start = np.tile(np.arange(len(x)) * x.shape[1], len(self.roots))
        leaves = np.empty(len(node), np.intp)
        while len(node):
            right = self.right[node]
            if (done := right < 0).any():
                leaves[place[done]] = ~right[done]
                going = np.flatnonzero(~done)
                node, right, place, start = node[going], right[going], place[going], start[going]
            node = np.where(flat[start + self.feature[node]] <= self.threshold[node], node + 1, right)
        values = self.values.take(leaves, axis=0).reshape(len(self.roots), len(x), -1)
        return values.mean(0, dtype=float), values.var(0, dtype=float)
