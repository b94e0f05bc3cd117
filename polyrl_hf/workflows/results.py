"""The tables and metrics of a design run, written at every checkpoint and at the end."""

import math
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from polyrl_hf.chem import Polymer
from polyrl_hf.chem.accessibility import sa_score
from polyrl_hf.chem.bounds import UpperBound
from polyrl_hf.chem.routes import route_columns
from polyrl_hf.data.index import TrainingIndex
from polyrl_hf.data.output import write_table
from polyrl_hf.files import write_json
from polyrl_hf.metrics import front_metrics, generation_metrics, optimisation_metrics, pareto_ranks
from polyrl_hf.options.objectives import Bound
from polyrl_hf.parallel import batched, spread
from polyrl_hf.predictors import Predictor
from polyrl_hf.runs import folder as run
from polyrl_hf.runs.ledger import Candidate
from polyrl_hf.trainers.scoring import Scorer

# Finding a route takes several times longer than a prediction. Unless the objective asks, only the best get one.
_DETAILED = 100
_PARETO_RANKED = 20_000
_FIRST = ("psmiles", "key", "call", "reward", "novel")


class Results:
    def __init__(self, folder: Path, predictor: Predictor, bound: UpperBound | None, seen: TrainingIndex) -> None:
        self.folder, self.predictor, self.bound, self.seen = folder, predictor, bound, seen
        self._columns: dict[str, dict[str, Any]] = {}
        self._details: dict[Polymer, dict[str, Any]] = {}
        write_table(folder / run.KNOWN, list(predictor.known), zip(*predictor.known.values(), strict=True))

    def write(self, scorer: Scorer, status: str, note: str = "") -> None:
        ledger = scorer.ledger
        ranked = ledger.ranked()
        rows = self._rows(ranked + [c for c in ledger.candidates if c.reward is None], scorer)
        columns = list(dict.fromkeys([*_FIRST, *(name for row in rows[:1] for name in row), "step"]))
        write_table(self.folder / run.CANDIDATES, columns, ([row.get(name) for name in columns] for row in rows))
        samples = (
            (s.step, s.psmiles, s.error, scorer.reward(s, with_diversity=False), s.source) for s in ledger.samples
        )
        write_table(self.folder / run.SAMPLES, ("step", "psmiles", "error", "reward", "source"), samples)

        drawn = [sample.call > 0 for sample in ledger.samples if sample.source == "policy"]
        metrics = {
            "status": status,
            "note": note,
            "samples": len(ledger.samples),
            "calls": len(ledger.candidates),
            "validity": fmean(drawn) if drawn else None,
            "pair": self.bound and self.bound.pair,
            "year": self.bound and self.bound.year,
            "predictor_errors": self.predictor.validation,
        }
        write_json(self.folder / run.METRICS, metrics | ({} if status == "unfinished" else self._measure(scorer)))

    def _measure(self, scorer: Scorer) -> dict[str, Any]:
        scored = [c for c in scorer.ledger.candidates if c.reward is not None]
        polymers = [candidate.polymer for candidate in scored]
        budget = None if math.isinf(scorer.max_calls) else int(scorer.max_calls)
        metrics = generation_metrics([candidate.polymer for candidate in scorer.ledger.candidates], self.seen)
        metrics |= optimisation_metrics(polymers, [c.values["reward"] for c in scored], budget)
        if self.bound:
            fast, slow = (
                np.array([self._columns[c.key][f"pred_{target}"] for c in scored]) for target in self.bound.weights
            )
            known = np.isfinite(fast + slow)
            metrics |= front_metrics(
                [p for p, ok in zip(polymers, known, strict=True) if ok], fast[known], slow[known], self.bound
            )
        return metrics

    def _rows(self, candidates: list[Candidate], scorer: Scorer) -> list[dict[str, Any]]:
        for batch in batched((c for c in candidates if c.key not in self._columns), 512):
            predicted = self.predictor([c.polymer for c in batch]).columns(self.bound)
            for c, values in zip(batch, zip(*predicted.values(), strict=True), strict=True):
                self._columns[c.key] = {
                    "psmiles": c.psmiles,
                    "key": c.key,
                    "call": c.call,
                    "novel": not self.seen.has_polymer(c.key),
                    **dict(zip(predicted, values, strict=True)),
                    **c.values,
                    "step": c.step,
                    "source": c.source,
                    "canonical": c.polymer.canonical,
                }
        rows = [dict(self._columns[candidate.key]) for candidate in candidates]
        best = [candidate.polymer for candidate in candidates[:_DETAILED]]
        plain = [
            p for p, row in zip(best, rows, strict=False) if not {"monomers", "sa"} <= {*row} and p not in self._details
        ]
        self._details |= zip(plain, spread(_details, plain), strict=True)
        for polymer, row in zip(best, rows, strict=False):
            row |= {name: value for name, value in self._details.get(polymer, {}).items() if name not in row}
        self._rank([row for row in rows[:_PARETO_RANKED] if row["reward"] is not None], scorer)
        return rows

    def _rank(self, rows: list[dict[str, Any]], scorer: Scorer) -> None:
        """Pareto ranks over the terms that are not constraints. Those that miss a constraint come after the rest."""
        axes: list[Any] = []
        for part, gain in zip(scorer.objective.parts, scorer.objective.gains(rows).T, strict=True):
            if isinstance(part.term, Bound) and self.bound and part.term.pair is None and not part.term.is_constraint:
                fast, slow = (np.array([row[f"pred_{target}"] for row in rows]) for target in self.bound.weights)
                axes += [fast, fast - slow]
            elif not part.term.is_constraint:
                axes.append(gain)
        points = np.stack(axes or [np.zeros(len(rows))], axis=1)
        unmet, ranks = np.array([bool(row["unmet"]) for row in rows], bool), np.zeros(len(rows), int)
        for group in (~unmet, unmet):
            if group.any():
                ranks[group] = ranks.max() + pareto_ranks(points[group])
        for row, rank in zip(rows, ranks.tolist(), strict=True):
            row["pareto_rank"] = rank


def _details(polymer: Polymer) -> dict[str, Any]:
    return {**route_columns(polymer), "sa": sa_score(polymer)}
