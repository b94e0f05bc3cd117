"""Terms, made ready to measure polymers and to turn the values into rewards."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from polyrl_hf.chem import Polymer
from polyrl_hf.chem.bounds import UpperBound, gas_name, gas_pair
from polyrl_hf.chem.periodic import Array
from polyrl_hf.options import objectives as spec
from polyrl_hf.predictors import Prediction, Predictor
from polyrl_hf.rewards import functions

Predict = Callable[[Predictor], Prediction]  # the batch's predictions, made once for all terms

_NAMES = {"similarity": "lead_similarity", "route": "has_route", "size": "heavy_atoms"}


@dataclass(frozen=True)
class Part:
    """`measure` gives the term's values. It is None where a polymer alone decides them."""

    name: str
    term: spec.Term
    measure: Callable[[Sequence[Polymer], Predict], Any] | None = None

    def misses(self, values: Array) -> Array:
        low, high = self.term.range
        return (values < low) | (values > high)

    def reward(self, values: Array) -> Array:
        term = self.term
        transform = _log10 if term.transform == "log10" else np.asarray
        scale = term.scale or (1.0 if term.transform == "log10" else abs(term.min or term.max or 1.0) / 2)
        if isinstance(term, spec.Check):
            return -term.weight * self.misses(values)
        if term.is_constraint:
            distance = np.abs(transform(values) - transform(values.clip(*term.range)))
            return -term.weight * self.misses(values) * (term.firm / 2 + np.tanh(distance / scale))
        if term.transform == "sigmoid":
            return term.weight * expit((values - term.centre) / scale)
        return term.weight * transform(values)


def structure_part(term: Any) -> Part:
    return Part(_NAMES.get(term.type, term.type), term)


def function_part(term: spec.Function) -> Part:
    function = functions.load_function(term.function)
    name = f"{functions.name_of(function).strip('<>')}_value"
    return Part(name, term, lambda polymers, _: functions.call(function, [polymer.psmiles for polymer in polymers]))


def predicted_part(term: spec.Predicted, predictor: Predictor, pair: str, year: int) -> Part:
    offset = 0.0
    if isinstance(term, spec.Bound):
        bound = UpperBound.of(term.pair or pair, term.year or year)
        name, weights, offset = f"bound_{bound.fast}_{bound.slow}", bound.weights, bound.offset
    elif isinstance(term, spec.Selectivity):
        fast, slow = gas_pair(term.pair or pair)
        name, weights = f"selectivity_{fast}_{slow}", {fast: 1.0, slow: -1.0}
    elif isinstance(term, spec.Permeability):
        name, weights = f"permeability_{gas_name(term.gas)}", {gas_name(term.gas): 1.0}
    else:
        assert isinstance(term, spec.Property)
        name, weights = predictor.target(term.target), {term.target: 1.0}
    predictor.weights(weights)  # a missing target is reported now, before any training
    low, high = term.range

    def measure(polymers: Sequence[Polymer], predict: Predict) -> Array:
        estimate = predict(predictor).combine(weights, offset)
        down, up = (estimate.mean + sign * term.caution * estimate.std for sign in (-1, 1))
        if isinstance(term, spec.Permeability | spec.Selectivity):
            down, up = 10**down, 10**up
        if term.is_constraint:
            return np.where(high - up < down - low, up, down)
        return down if term.weight > 0 else up

    return Part(name, term, measure)


def _log10(values: Array) -> Array:
    return np.log10(np.maximum(values, 1e-12))
