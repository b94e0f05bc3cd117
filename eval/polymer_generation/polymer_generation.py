"""Validity, uniqueness, novelty and diversity of generated polymers."""

from typing import Any

import datasets
import evaluate

from polyrl_hf.data.index import TrainingIndex
from polyrl_hf.metrics import first_spellings
from polyrl_hf.metrics import generation_metrics


class PolymerGeneration(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(__doc__, "", datasets.Features({"predictions": datasets.Value("string")}))

    def _compute(self, predictions: list[str], known: Any = ()) -> dict[str, Any]:
        places, validity = first_spellings(predictions)
        index = known if isinstance(known, TrainingIndex) else TrainingIndex.of(first_spellings(known)[0])
        return {"validity": validity, **generation_metrics(list(places), index)}
