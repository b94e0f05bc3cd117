"""A few small neural networks, trained side by side on the absolute error.

They are plain NumPy, because importing PyTorch takes longer than fitting them to most tables.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from polyrl_hf.chem.periodic import Array

_NETWORKS, _WIDTH, _STEPS, _BATCH, _DROPOUT = 4, 64, 250, 512, 0.15
_RATE, _WEIGHT_DECAY, _QUADRATIC_BELOW = 6e-3, 1.0, 0.1


@dataclass(frozen=True)
class Networks:
    hidden: Array  # (inputs, networks * width)
    bias: Array
    output: Array  # (networks, width, outputs)

    @classmethod
    def fit(cls, x: Array, y: Array, seed: int) -> Self:
        """AdamW with a rate that falls to zero, and dropout on the inputs and on the hidden layer."""
        rng = np.random.default_rng(seed)
        x, y = x.astype(np.float32), y.astype(np.float32)
        shapes = ((x.shape[1], _NETWORKS * _WIDTH), (_NETWORKS * _WIDTH,), (_NETWORKS, _WIDTH, y.shape[1]))
        weights = [0.05 * rng.standard_normal(shape, np.float32) for shape in shapes]
        networks, moments = cls(*weights), [np.zeros((2, *shape), np.float32) for shape in shapes]
        for step in range(1, _STEPS + 1):
            rows = rng.permutation(len(x))[:_BATCH]
            kept_inputs, kept = (_dropout(rng, len(rows), width) for width in shapes[0])
            gradients = networks.gradients(x[rows] * kept_inputs, y[rows], kept)
            rate = _RATE * (1 - (step - 1) / _STEPS)
            for weight, gradient, (mean, square) in zip(weights, gradients, moments, strict=True):
                mean += 0.1 * (gradient - mean)
                square += 0.001 * (gradient * gradient - square)
                weight *= 1 - rate * _WEIGHT_DECAY
                weight -= rate / (1 - 0.9**step) * mean / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
        return networks

    def gradients(self, x: Array, y: Array, kept: Array) -> tuple[Array, Array, Array]:
        """Of the mean smooth absolute error, with the hidden layer scaled by `kept`."""
        before = x @ self.hidden + self.bias
        gate = (before > 0) * kept
        active = (before * gate).reshape(len(x), len(self.output), -1).swapaxes(0, 1)
        errors = active @ self.output - y
        slopes = (errors / _QUADRATIC_BELOW).clip(-1, 1) / errors.size
        back = np.hstack(list(slopes @ self.output.swapaxes(1, 2))) * gate
        return x.T @ back, back.sum(0), active.swapaxes(1, 2) @ slopes

    def predict(self, x: Array) -> Array:
        return (x @ self.hidden + self.bias).clip(min=0) @ np.concatenate(self.output) / len(self.output)


def _dropout(rng: np.random.Generator, *shape: int) -> Array:
    kept = rng.integers(1 << 16, size=shape, dtype=np.uint16) >= round(_DROPOUT * (1 << 16))
    return kept / np.float32(1 - _DROPOUT)
