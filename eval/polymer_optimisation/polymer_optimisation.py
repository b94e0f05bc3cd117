"""The best scores that a search reached, and how few calls it took."""

from typing import Any

import datasets
import evaluate

from polyrl_hf.metrics import first_spellings
from polyrl_hf.metrics import optimisation_metrics


class PolymerOptimisation(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        features = {"predictions": datasets.Value("string"), "scores": datasets.Value("float64")}
        return evaluate.MetricInfo(__doc__, "", datasets.Features(features))

    def _compute(self, predictions: list[str], scores: list[float], budget: int | None = None) -> dict[str, Any]:
        places, _ = first_spellings(predictions)
        return optimisation_metrics(list(places), [scores[place] for place in places.values()], budget)
