"""The budget: each distinct polymer is scored once, and counted."""

import math
from collections.abc import Sequence

from polyrl_hf.chem import Polymer
from polyrl_hf.models.codec import Parsed
from polyrl_hf.predictors.predictor import NO_ANSWER
from polyrl_hf.rewards import Objective, lowest_reward
from polyrl_hf.runs.ledger import Ledger, Sample


class Scorer:
    def __init__(
        self, objective: Objective, max_samples: int | None, max_calls: int | None, ledger: Ledger | None = None
    ) -> None:
        self.objective = objective
        self.ledger = ledger or Ledger()
        self.max_samples, self.max_calls = max_samples or math.inf, max_calls or math.inf
        remembered = self.ledger.candidates if objective.diversity else []
        objective.restore([c.polymer for c in remembered], [c.values for c in remembered])

    @property
    def spent(self) -> float:
        """The share of the nearer limit that has been used."""
        return max(len(self.ledger.samples) / self.max_samples, len(self.ledger.candidates) / self.max_calls)

    @property
    def samples_since_discovery(self) -> int:
        last = self.ledger.candidates[-1].step if self.ledger.candidates else -1
        return next(
            (k for k, sample in enumerate(reversed(self.ledger.samples)) if sample.step <= last),
            len(self.ledger.samples),
        )

    def reward(self, sample: Sample, *, with_diversity: bool = True) -> float:
        """Only the reward without the diversity term compares between steps."""
        if sample.error:
            return lowest_reward(self.ledger.extremes)
        values = self.ledger.candidates[sample.call - 1].values
        return values["reward"] + (0.0 if with_diversity else values.get("redundancy", 0.0))

    def score(self, texts: Sequence[str], parsed: Sequence[Parsed], step: int, source: str) -> list[Sample]:
        """Record the strings in order, as far as the budget reaches, and return their records."""
        ledger, new, taken = self.ledger, dict[str, Polymer](), 0
        for polymer, _ in parsed:
            if len(ledger.samples) + taken >= self.max_samples or len(ledger.candidates) + len(new) >= self.max_calls:
                break
            taken += 1
            if polymer and polymer.key not in ledger.by_key:
                new.setdefault(polymer.key, polymer)
        for polymer, values in zip(new.values(), self.objective.evaluate(list(new.values())), strict=True):
            ledger.add(polymer, values, step, source)
        samples = []
        for text, (polymer, error) in zip(texts[:taken], parsed, strict=False):
            candidate = ledger.by_key[polymer.key] if polymer else None
            unanswered = candidate is not None and candidate.reward is None
            samples.append(
                Sample(step, text, NO_ANSWER if unanswered else error, candidate.call if candidate else 0, source)
            )
        ledger.samples += samples
        return samples
