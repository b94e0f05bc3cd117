"""A reward composed of terms."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from polyrl_hf.chem import Polymer, try_polymer
from polyrl_hf.chem.periodic import Array
from polyrl_hf.chem.similarity import fingerprints
from polyrl_hf.errors import PolyRLError
from polyrl_hf.options import objectives as spec
from polyrl_hf.options.recipes import Settings
from polyrl_hf.parallel import spread
from polyrl_hf.predictors import Prediction, Predictor, load_predictor
from polyrl_hf.rewards.crowding import Crowding
from polyrl_hf.rewards.parts import Part, function_part, predicted_part, structure_part
from polyrl_hf.rewards.structure import Inspector, check_consistency

_RESERVED = {
    "psmiles",
    "key",
    "call",
    "step",
    "source",
    "reward",
    "novel",
    "unmet",
    "redundancy",
    "score",
    "similarity",
    "family",
    "monomers",
}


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
        parts = [self._part(term) for term in self.terms]
        self.parts = _named(parts)
        self._inspector = Inspector({part.name: part.term for part in self.parts if not part.measure})
        self._admitted: dict[Polymer, dict[str, Any]] = {}
        _check_ranges(parts)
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
                    row["redundancy"] = self._crowding.penalty(polymer, fingerprint, row, self.diversity)
                    row["reward"] -= row["redundancy"]
                    self._crowding.remember(polymer, fingerprint, row)
        return rows

    def restore(self, polymers: Sequence[Polymer], rows: Sequence[Mapping[str, Any]]) -> None:
        """Set the history that the diversity term sees to these results of `evaluate`."""
        scored = [
            (p, row) for p, row in zip(polymers, rows, strict=True) if self.diversity and row["reward"] is not None
        ]
        self._crowding = Crowding({key for predictor in self._predictors.values() for key in predictor.known["key"]})
        for (polymer, row), fingerprint in zip(scored, fingerprints(polymer for polymer, _ in scored), strict=True):
            self._crowding.remember(polymer, fingerprint, row)

    def admitted(self, polymers: Sequence[Polymer]) -> list[Polymer]:
        """Those that meet the firm constraints that structure alone decides. The next scoring reuses what is found."""
        findings = spread(self._inspector.if_admitted, polymers)
        self._admitted |= {p: found for p, found in zip(polymers, findings, strict=True) if found is not None}
        return [polymer for polymer in polymers if polymer in self._admitted]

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

        findings = self._inspect(polymers)
        values = np.array(
            [p.measure(polymers, predict) if p.measure else [f.pop(p.name) for f in findings] for p in self.parts],
            float,
        )
        rewards = np.sum([part.reward(column) for part, column in zip(self.parts, values, strict=True)], axis=0)
        rows = []
        for reward, own, route in zip(rewards.tolist(), values.T, findings, strict=True):
            row: dict[str, Any] = {
                part.name: float(v) if math.isfinite(v) else None for part, v in zip(self.parts, own, strict=True)
            }
            unmet = [
                part.name
                for part, value in zip(self.parts, own, strict=True)
                if part.term.is_firm and part.misses(value)
            ]
            rows.append({"reward": reward if math.isfinite(reward) else None, **row, "unmet": " ".join(unmet)} | route)
        return rows

    def _inspect(self, polymers: Sequence[Polymer]) -> list[dict[str, Any]]:
        known, self._admitted = self._admitted, {}
        new = [polymer for polymer in polymers if polymer not in known and self._inspector.terms]
        known |= zip(new, spread(self._inspector, new), strict=True)
        return [dict(known.get(polymer, {})) for polymer in polymers]

    def _part(self, term: spec.Term) -> Part:
        if isinstance(term, spec.Function):
            return function_part(term)
        if not isinstance(term, spec.Predicted):
            return structure_part(term)
        source = self._default if term.predictor is None else term.predictor
        key = id(source) if isinstance(source, Predictor) else source
        if key not in self._predictors:
            self._predictors[key] = load_predictor(source)
        return predicted_part(term, self._predictors[key], self._pair, self._year)


def _check_ranges(parts: Sequence[Part]) -> None:
    ranged = [
        part for part in parts if part.term.is_firm and not isinstance(part.term, spec.Similarity | spec.Function)
    ]
    for first, second in combinations(ranged, 2):
        lows, highs = zip(first.term.range, second.term.range, strict=True)
        if first.name == second.name and max(lows) > min(highs):
            raise PolyRLError(f"The constraints contradict each other: no value of {first.name} is in both ranges.")


def _named(parts: Sequence[Part]) -> list[Part]:
    """Each with a column name of its own."""
    taken, named = set(_RESERVED), []
    for part in parts:
        name = part.term.name or part.name
        while name in taken:
            name += "_2"
        taken.add(name)
        named.append(replace(part, name=name))
    return named
