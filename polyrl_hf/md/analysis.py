"""From a cell's raw series to figures, each with a standard error and a check that it has converged."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from polyrl_hf.chem.periodic import Array

_BLOCKS = 5
_MAX_DRIFT = 0.025
_MIN_EFFECTIVE_SAMPLES = 50
_MAX_RELATIVE_ERROR = 0.5
_LAGS = (1 / 40, 1 / 5)  # of the trajectory's length
_EXPONENTS = (0.75, 1.25)
_CAVITY = 0.8  # nm
_MIN_BRANCH, _MIN_BEND = 3, 1.3
_MAX_TG_ERROR = 50.0
# A melt that is thinner than this share of the cold glass expands ever faster, which would pass for a bend.
_THINNEST_MELT = 0.8


class Figure(NamedTuple):
    """A value and its standard error, or else the reason why there is none."""

    value: float = math.nan
    error: float = math.nan
    reason: str = ""


def block_average(series: Array) -> Figure:
    means = [block.mean() for block in np.array_split(series, min(_BLOCKS, len(series)))]
    return Figure(float(series.mean()), _standard_error(means))


def density(mass: float, volumes: Array) -> Figure:
    """In g/cm3, from a mass in dalton."""
    series = mass / 602.214 / volumes
    first, second = (half.mean() for half in np.array_split(series, 2))
    if (drift := abs(second / first - 1)) > _MAX_DRIFT:
        return Figure(reason=f"the density still drifted by {drift:.1%}")
    return block_average(series)


def free_volume(occupied: Array) -> Figure:
    """Bondi's fractional free volume, 1 - 1.3 V(van der Waals) / V."""
    return block_average(1 - 1.3 * occupied)


def solubility(factors: Array, squares: Array, volumes: Array, trials: int, kelvin: float) -> tuple[Figure, float]:
    """In cm3(STP)/(cm3 atm), and the effective sample size, from each frame's results of `Host.widom`."""
    weights = volumes / volumes.mean()
    effective = float(trials * np.sum(weights * factors) ** 2 / (np.sum(weights**2 * squares) or math.inf))
    if effective < _MIN_EFFECTIVE_SAMPLES:
        return Figure(reason=f"only {effective:.0f} insertions counted"), effective
    return _precise(block_average(273.15 / kelvin * weights * factors)), effective


def mean_square_displacement(paths: Array, lags: Sequence[int]) -> Array:
    """(lags, molecules), over all time origins of `paths`, which is (frames, molecules, 3)."""
    return np.array([np.square(paths[lag:] - paths[:-lag]).sum(2).mean(0) for lag in lags])


def diffusivity(paths: Array, interval: float) -> Figure:
    """In cm2/s: a sixth of the MSD's slope. Its error is from the spread between molecules and halves of the run."""
    shortest, longest = (max(1, share * len(paths)) for share in _LAGS)
    lags = np.unique(np.geomspace(shortest, longest, 12).astype(int))
    squares = mean_square_displacement(paths, lags.tolist())
    if (reach := math.sqrt(squares[-1].mean())) < _CAVITY:
        return Figure(reason=f"the gas moved only {reach:.2f} nm in {lags[-1] * interval:.3g} ps")
    exponent = np.polyfit(np.log(lags), np.log(squares.mean(1)), 1)[0]
    if not _EXPONENTS[0] <= exponent <= _EXPONENTS[1]:
        return Figure(reason=f"the motion is not yet diffusive (log-log slope {exponent:.2f})")
    halves = np.hstack([mean_square_displacement(half, lags.tolist()) for half in np.array_split(paths, 2)])
    # Weighted so, each lag counts by its relative error. 1 nm2/ps is 0.01 cm2/s.
    whole, parts = (np.polyfit(lags * interval, msd, 1, w=1 / lags)[0] / 600 for msd in (squares, halves))
    return _precise(Figure(float(whole.mean()), _standard_error(parts)))


def log10_barrer(solubility: Figure, diffusivity: Figure) -> Figure:
    """P = D S, where 1 Barrer is 1e-10 cm3(STP) cm/(cm2 s cmHg) and 1 atm is 76 cmHg."""
    if solubility.reason or diffusivity.reason:
        return Figure()
    relative = math.hypot(solubility.error / solubility.value, diffusivity.error / diffusivity.value)
    return Figure(math.log10(1e10 * diffusivity.value * solubility.value / 76), relative / math.log(10))


def weighted_sum(figures: Mapping[str, Figure], weights: Mapping[str, float], offset: float = 0.0) -> Figure:
    parts = [(weight * figures[name].value, weight * figures[name].error) for name, weight in weights.items()]
    return Figure(offset + sum(value for value, _ in parts), math.hypot(*(error for _, error in parts)))


def glass_transition(kelvins: Array, densities: Array) -> Figure:
    """The bend of two straight lines that meet. Its error is from refitting with resampled residuals."""
    dense = densities > _THINNEST_MELT * densities.max()
    kelvins, densities = kelvins[dense], densities[dense]
    if len(kelvins) < 2 * _MIN_BRANCH:
        return Figure(reason="too few of the temperatures are cool enough. Lower tg_range")
    ordered = np.sort(kelvins)
    bends = np.linspace(ordered[1], ordered[-2], 400)
    designs = np.stack(np.broadcast_arrays(1.0, kelvins, (kelvins - bends[:, None]).clip(min=0)), axis=-1)
    solvers = np.linalg.pinv(designs)

    def best(values: Array) -> Array:
        return np.square(designs @ (solvers @ values) - values).sum(1).argmin(0)

    place = best(densities[:, None])[0]
    coefficients = solvers[place] @ densities
    fitted, bend = designs[place] @ coefficients, float(bends[place])
    glass, melt = -coefficients[1], -coefficients[1:].sum()
    if melt < _MIN_BEND * glass or melt <= 0 or min(np.sum(kelvins < bend), np.sum(kelvins > bend)) < _MIN_BRANCH:
        return Figure(reason=f"the density has no clear bend well inside {ordered[0]:.0f} to {ordered[-1]:.0f} K")
    residuals = (densities - fitted) * math.sqrt(len(kelvins) / (len(kelvins) - 4))
    error = float(bends[best(fitted[:, None] + np.random.default_rng(0).choice(residuals, (len(kelvins), 200)))].std())
    return Figure(bend, error) if error <= _MAX_TG_ERROR else Figure(reason=f"the bend is uncertain by {error:.0f} K")


def across_cells(figures: Sequence[Figure]) -> Figure:
    """The mean. Leaving out a cell that did not converge would favour the fast and the open ones, so all must have."""
    if unconverged := [figure for figure in figures if figure.reason]:
        count = f" ({len(unconverged)} of {len(figures)} cells)" if len(figures) > 1 else ""
        return Figure(reason=unconverged[0].reason + count)
    values, errors, _ = zip(*figures, strict=True)
    within = math.hypot(*errors) / len(figures)
    return Figure(float(np.mean(values)), max(within, _standard_error(values)) if len(figures) > 1 else within)


def _precise(figure: Figure) -> Figure:
    if not figure.error <= _MAX_RELATIVE_ERROR * figure.value:
        return Figure(reason=f"its error is over {_MAX_RELATIVE_ERROR:.0%}")
    return figure


def _standard_error(values: Sequence[float] | Array) -> float:
    return float(np.std(values, ddof=1) / math.sqrt(len(values)))
