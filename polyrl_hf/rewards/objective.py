"""A reward composed of terms."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from polyrl_hf.chem import Polymer, try_polymer
from polyrl_hf.chem.bounds import UpperBound, gas_name, gas_pair
from polyrl_hf.chem.periodic import Array
from polyrl_hf.chem.routes import route_columns
from polyrl_hf.chem.similarity import fingerprints
from polyrl_hf.errors import PolyRLError
from polyrl_hf.options import objectives as spec
from polyrl_hf.options.recipes import Settings
from polyrl_hf.predictors import Prediction, Predictor, load_predictor
from polyrl_hf.rewards import functions
from polyrl_hf.rewards.crowding import Crowding
from polyrl_hf.rewards.structure import Measure, check_consistency, structure_measure

Predict = Callable[[Predictor], Prediction]


def default_terms() -> list[spec.Term | spec.Diversity]:
    """A cautious score, for polymers that a chemist could try to make, and that differ from one another."""
    return [
        spec.Bound(),
        spec.Stable(weight=0.7),
        spec.Route(weight=0.5),
        spec.Symmetric(firm=False, weight=0.15),
        spec.Accessibility(max=6, firm=False, weight=0.3),
        spec.Size(max=75, firm=False, scale=50, weight=0.3),
        spec.Diversity(),
    ]


def lowest_reward(rewards: Sequence[float]) -> float:
    """What an invalid string gets: 0, unless that would not be below every real polymer."""
    low, high = min(rewards, default=1.0), max(rewards, default=1.0)
    return 0.0 if low > 0 else low - 0.1 * (high - low or 1.0)


class _Terms(Settings):
    terms: list[spec.AnyTerm]


@dataclass(frozen=True)
class _Part:
    """A term, ready to run. `measure` gives its values. `by_structure` is set if a polymer alone decides them."""

    name: str
    term: spec.Term
    measure: Callable[[Sequence[Polymer], Predict], Any]
    scale: float
    by_structure: Measure | None = None

    def misses(self, values: Array) -> Array:
        low, high = self.term.range
        return (values < low) | (values > high)

    def reward(self, values: Array) -> Array:
        term = self.term
        if isinstance(term, spec.Check):
            return -term.weight * self.misses(values)
        if term.is_constraint:
            nearest = values.clip(*term.range)
            distance = _log10(values) - _log10(nearest) if term.transform == "log10" else values - nearest
            return -term.weight * self.misses(values) * (term.firm / 2 + np.tanh(np.abs(distance) / self.scale))
        if term.transform == "sigmoid":
            return term.weight * expit((values - term.centre) / self.scale)
        return term.weight * (_log10(values) if term.transform == "log10" else values)


class Objective:
    """The sum of some terms. It can be called as a TRL reward function, on raw strings.

    Args:
        terms: Terms from `polyrl_hf.options.objectives`, their recipe spellings, or reward functions.
            By default, `default_terms()`.
        predictor: For the terms that name none.
        pair: Likewise.
        year: Likewise.
    """

    __name__ = "objective"

    def __init__(
        self, terms: Sequence[Any] | None = None, predictor: Any = "builtin", pair: str = "CO2/N2", year: int = 2008
    ) -> None:
        given = [
            spec.Function(function=term) if callable(term) else term
            for term in (default_terms() if terms is None else terms)
        ]
        checked = _Terms.resolve(None, {"terms": given}).terms
        self.terms = [term for term in checked if isinstance(term, spec.Term)]
        if not self.terms:
            raise PolyRLError("The objective has no terms. Give a reward or terms, or keep default_terms.")
        self.diversity = next((term for term in reversed(checked) if isinstance(term, spec.Diversity)), None)
        self._default, self._pair, self._year = predictor, pair, year
        self._predictors: dict[Any, Predictor] = {}
        self.parts: list[_Part] = []
        for term in self.terms:
            self._add(term)
        check_consistency(self.terms)
        self.restore([], [])

    def __call__(self, completions: Sequence[Any], **kwargs: Any) -> list[float]:
        """The rewards without the diversity term, which needs a run's history."""
        texts = [item if isinstance(item, str) else item[-1]["content"] for item in completions]
        polymers = [try_polymer(text)[0] for text in texts]
        valid = list(dict.fromkeys(filter(None, polymers)))
        rewards = {
            p: row["reward"] for p, row in zip(valid, self._score(valid), strict=True) if row["reward"] is not None
        }
        lowest = lowest_reward(list(rewards.values()))
        return [rewards.get(polymer, lowest) if polymer else lowest for polymer in polymers]

    def evaluate(self, polymers: Sequence[Polymer]) -> list[dict[str, Any]]:
        """For each new polymer of a run: `reward`, each term's value, and the constraints that are `unmet`.

        The reward is None where a model gave no answer.
        """
        rows = self._score(polymers)
        if self.diversity and polymers:
            for polymer, row, fingerprint in zip(polymers, rows, fingerprints(polymers), strict=True):
                if row["reward"] is not None:
                    row["redundancy"] = self._crowding.add(polymer, fingerprint, row["reward"], self.diversity)
                    row["reward"] -= row["redundancy"]
        return rows

    def restore(self, polymers: Sequence[Polymer], rows: Sequence[Mapping[str, Any]]) -> None:
        """Set the history that the diversity term sees to these results of `evaluate`."""
        scored = [
            (p, row) for p, row in zip(polymers, rows, strict=True) if self.diversity and row["reward"] is not None
        ]
        self._crowding = Crowding({key for predictor in self._predictors.values() for key in predictor.known["key"]})
        for (polymer, row), fingerprint in zip(scored, fingerprints(polymer for polymer, _ in scored), strict=True):
            self._crowding.remember(polymer, fingerprint, row["reward"] + row["redundancy"])

    def admits(self, polymer: Polymer) -> bool:
        """Whether it meets the firm constraints that its structure alone decides."""
        firm = [
            (part.by_structure, part.term.range) for part in self.parts if part.term.is_constraint and part.term.firm
        ]
        return all(low <= measure(polymer) <= high for measure, (low, high) in firm if measure)

    def gains(self, rows: Sequence[Mapping[str, Any]]) -> Array:
        """What each term adds to each row's reward, with shape (rows, terms)."""
        return np.stack([part.reward(np.array([row[part.name] for row in rows], float)) for part in self.parts], axis=1)

    def _score(self, polymers: Sequence[Polymer]) -> list[dict[str, Any]]:
        if not polymers:
            return []
        predictions: dict[int, Prediction] = {}

        def predict(predictor: Predictor) -> Prediction:
            if id(predictor) not in predictions:
                predictions[id(predictor)] = predictor(polymers)
            return predictions[id(predictor)]

        values = np.array([part.measure(polymers, predict) for part in self.parts], float)
        rewards = np.sum([part.reward(column) for part, column in zip(self.parts, values, strict=True)], axis=0)
        rows = []
        for reward, own in zip(rewards.tolist(), values.T, strict=True):
            row: dict[str, Any] = {
                part.name: float(v) if math.isfinite(v) else None for part, v in zip(self.parts, own, strict=True)
            }
            unmet = [
                part.name for part, value in zip(self.parts, own, strict=True) if part.term.firm and part.misses(value)
            ]
            rows.append({"reward": reward if math.isfinite(reward) else None, **row, "unmet": " ".join(unmet)})
        if any(isinstance(term, spec.Route) for term in self.terms):
            return [row | route_columns(polymer) for row, polymer in zip(rows, polymers, strict=True)]
        return rows

    def _add(self, term: spec.Term) -> None:
        by_structure = structure_measure(term)
        name, scale = type(term).__name__.lower(), max(abs(term.min or term.max or 1.0) / 2, 1e-9)
        measure: Callable[[Sequence[Polymer], Predict], Any]
        if by_structure:
            name = _NAMES.get(name, name)
            measure = lambda polymers, _: [by_structure(polymer) for polymer in polymers]  # noqa: E731
        elif isinstance(term, spec.Function):
            function = functions.load_function(term.function)
            name = f"{functions.name_of(function).strip('<>')}_value"
            measure = lambda polymers, _: functions.call(function, [polymer.psmiles for polymer in polymers])  # noqa: E731
        else:
            assert isinstance(term, spec.Predicted)
            name, measure = self._predicted(term)
        name = term.name or name
        for twin in (
            part
            for part in self.parts
            if part.name.startswith(name) and not isinstance(term, spec.Check | spec.Similarity)
        ):
            if (
                twin.term.firm
                and term.firm
                and max(twin.term.range[0], term.range[0]) > min(twin.term.range[1], term.range[1])
            ):
                raise PolyRLError(f"The constraints contradict each other: no value of {name} is in both ranges.")
        while name in _RESERVED or name in [part.name for part in self.parts]:
            name += "_2"
        self.parts.append(
            _Part(name, term, measure, term.scale or (1.0 if term.transform == "log10" else scale), by_structure)
        )

    def _predicted(self, term: spec.Predicted) -> tuple[str, Callable[[Sequence[Polymer], Predict], Array]]:
        source = self._default if term.predictor is None else term.predictor
        key = id(source) if isinstance(source, Predictor) else source
        if key not in self._predictors:
            self._predictors[key] = load_predictor(source)
        predictor, offset = self._predictors[key], 0.0
        if isinstance(term, spec.Bound):
            bound = UpperBound.of(term.pair or self._pair, term.year or self._year)
            name, weights, offset = f"bound_{bound.fast}_{bound.slow}", bound.weights, bound.offset
        elif isinstance(term, spec.Selectivity):
            fast, slow = gas_pair(term.pair or self._pair)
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
            return np.where(high - up < down - low, up, down) if term.is_constraint else down if term.weight > 0 else up

        return name, measure


_NAMES = {"accessibility": "sa", "similarity": "lead_similarity", "route": "has_route", "size": "heavy_atoms"}
_RESERVED = {"psmiles", "key", "call", "step", "source", "reward", "novel", "unmet", "redundancy", "score", "canonical"}


def _log10(values: Array) -> Array:
    return np.log10(np.maximum(values, 1e-12))
