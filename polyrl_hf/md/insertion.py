"""Probing a frame with test particles: Widom's insertion, and free volume."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from polyrl_hf.chem.periodic import Array
from polyrl_hf.md.dynamics import State
from polyrl_hf.md.forcefield import DIELECTRIC
from polyrl_hf.md.packing import periodic_tree
from polyrl_hf.md.sites import BOLTZMANN, Gas, Sites

_COULOMB = 138.935458
# A site this close to an atom, in units of their sigma, costs over 100 epsilon, and its trial has no weight.
_OVERLAP = 0.75
_TRIALS_AT_ONCE = 2000


class Host:
    """One frame of the polymer, as a gas molecule feels it."""

    def __init__(self, state: State, sites: Sites, cutoff: float) -> None:
        self.box, self.sites, self.cutoff = state.box, sites, cutoff
        self.tree = periodic_tree(state.positions, state.box)

    def trials(self, gas: Gas, count: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """The centres, axes and energies of those among `count` random placements that overlap no atom."""
        centres = rng.uniform(0, self.box, (count, 3))
        axes = Rotation.random(count, rng=rng).apply([1, 0, 0])
        _, sigmas, epsilons = gas.sites
        for offset, sigma in zip(gas.offsets[epsilons > 0], sigmas[epsilons > 0], strict=True):
            limits = np.append(_OVERLAP * (sigma + self.sites.sigma) / 2 * (self.sites.epsilon > 0), 0)
            distance, nearest = self.tree.query(centres + offset * axes, distance_upper_bound=limits.max())
            clear = distance > limits[nearest]
            centres, axes = centres[clear], axes[clear]
        energies = [
            self.energies(gas, centres[k : k + _TRIALS_AT_ONCE], axes[k : k + _TRIALS_AT_ONCE])
            for k in range(0, len(centres), _TRIALS_AT_ONCE)
        ]
        return centres, axes, np.concatenate([[], *energies])

    def energies(self, gas: Gas, centres: Array, axes: Array) -> Array:
        """Within the cut-off, as in the dynamics: Lennard-Jones with Lorentz-Berthelot mixing, and a reaction field."""
        field = (DIELECTRIC - 1) / (2 * DIELECTRIC + 1) / self.cutoff**3
        shift = 1 / self.cutoff + field * self.cutoff**2
        total = np.zeros(len(centres))
        for offset, charge, sigma, epsilon in zip(gas.offsets, *gas.sites, strict=True):
            probes = periodic_tree(centres + offset * axes, self.box)
            pairs = probes.sparse_distance_matrix(self.tree, self.cutoff, output_type="ndarray")
            atom, r = pairs["j"], pairs["v"]
            sixth = ((sigma + self.sites.sigma) / 2)[atom] / r
            sixth = np.square(sixth * sixth * sixth)
            energy = (4 * np.sqrt(epsilon * self.sites.epsilon))[atom] * sixth * (sixth - 1)
            energy += (_COULOMB * charge * self.sites.charge)[atom] * (1 / r + field * r * r - shift)
            total += np.bincount(pairs["i"], energy, len(centres))
        return total

    def tail(self, gas: Gas) -> float:
        """The Lennard-Jones energy beyond the cut-off, where the polymer is taken to be uniform."""
        sigma = (gas.sites.sigma[:, None] + self.sites.sigma) / 2
        epsilon = np.sqrt(gas.sites.epsilon[:, None] * self.sites.epsilon)
        cube = (sigma / self.cutoff) ** 3
        return float(16 * math.pi / self.box**3 * np.sum(epsilon * sigma**3 * (cube**3 / 9 - cube / 3)))

    def widom(self, gas: Gas, kelvin: float, count: int, rng: np.random.Generator) -> tuple[float, float]:
        """The mean of the Boltzmann factor over `count` trials, and the mean of its square."""
        weights = np.exp(-(self.trials(gas, count, rng)[2] + self.tail(gas)) / (BOLTZMANN * kelvin))
        return weights.sum() / count, np.square(weights).sum() / count


def occupied_share(state: State, radii: Array, rng: np.random.Generator, count: int = 20_000) -> float:
    """The share of the box that lies within some atom's radius."""
    points = rng.uniform(0, state.box, (count, 3))
    inside = np.zeros(count, bool)
    for radius in np.unique(radii):
        tree = periodic_tree(state.positions[radii == radius], state.box)
        inside[~inside] = np.isfinite(tree.query(points[~inside], distance_upper_bound=radius)[0])
    return float(inside.mean())
