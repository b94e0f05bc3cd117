"""A Gaussian process with Student-t noise, whose kernel weights maximise the marginal likelihood."""

from dataclasses import dataclass

import numpy as np

from polyrl_hf.chem.periodic import Array

_DEGREES_OF_FREEDOM = 3


@dataclass(frozen=True)
class Process:
    weights: Array  # one per kernel
    noise: Array  # the variance of each training value
    dual: Array  # the mean at a new polymer is its weighted kernel row times this


def fit_process(kernels: Array, y: Array, known_noise: Array) -> Process:
    """`kernels` has shape (kernels, n, n). `y` has unit variance, of which `known_noise` is known to be noise."""
    from scipy.optimize import minimize

    start = np.log([*np.full(len(kernels), 1 / len(kernels)), 0.2])
    log_scales, outlying = start, np.ones(len(y))

    def solve(log_scales: Array) -> tuple[Array, Array, float]:
        scales = np.exp(log_scales)
        noise = scales[-1] * outlying + known_noise + 1e-4
        return noise, *_invert(np.tensordot(scales[:-1], kernels, 1) + np.diag(noise))

    def loss(log_scales: Array) -> tuple[float, Array]:
        """The negative log marginal likelihood, with a weak prior on each scale, and its gradient."""
        _, inverse, log_determinant = solve(log_scales)
        dual, pull = inverse @ y, (log_scales - start) / 9
        slope = inverse - np.outer(dual, dual)
        gradient = np.append(kernels.reshape(len(kernels), -1) @ slope.ravel(), slope.diagonal() @ outlying)
        return (y @ dual + log_determinant + pull @ (log_scales - start)) / 2, np.exp(log_scales) * gradient / 2 + pull

    for _ in range(2):
        log_scales = minimize(loss, log_scales, jac=True, method="L-BFGS-B", options={"maxiter": 8}).x
        # Expectation-maximisation: a value that the rest disagree with gets more noise.
        for _ in range(4):
            noise, inverse, _ = solve(log_scales)
            squared_error = (noise * (inverse @ y)) ** 2 + noise - noise**2 * inverse.diagonal()
            outlying = (_DEGREES_OF_FREEDOM + squared_error / (np.exp(log_scales[-1]) + known_noise)) / (
                _DEGREES_OF_FREEDOM + 1
            )
    noise, inverse, _ = solve(log_scales)
    return Process(np.exp(log_scales[:-1]), noise, inverse @ y)


def _invert(matrix: Array) -> tuple[Array, float]:
    from scipy.linalg import cholesky, lapack

    factor = cholesky(matrix, lower=True, check_finite=False)
    lower = lapack.dpotri(factor, lower=True)[0]
    return lower + np.tril(lower, -1).T, 2 * np.log(factor.diagonal()).sum()
