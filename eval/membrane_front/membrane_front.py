"""How far a set of polymers pushes the trade-off between permeability and selectivity."""

from typing import Any

import datasets
import evaluate

from polyrl_hf.chem.bounds import UpperBound
from polyrl_hf.metrics import first_spellings
from polyrl_hf.metrics import front_metrics


class MembraneFront(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        logs = {name: datasets.Value("float64") for name in ("log10_fast", "log10_slow")}
        return evaluate.MetricInfo(__doc__, "", datasets.Features({"predictions": datasets.Value("string"), **logs}))

    def _compute(
        self,
        predictions: list[str],
        log10_fast: list[float],
        log10_slow: list[float],
        pair: str = "CO2/N2",
        year: int = 2008,
    ) -> dict[str, Any]:
        places, _ = first_spellings(predictions)
        fast, slow = ([values[place] for place in places.values()] for values in (log10_fast, log10_slow))
        return front_metrics(list(places), fast, slow, UpperBound.of(pair, year))
