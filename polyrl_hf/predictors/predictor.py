"""A regression model with calibrated intervals and a domain, and how it is saved."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError

from polyrl_hf.chem import Polymer
from polyrl_hf.chem.bounds import UpperBound
from polyrl_hf.chem.periodic import Array
from polyrl_hf.data.output import write_table
from polyrl_hf.errors import PolyRLError
from polyrl_hf.files import read_json, write_json
from polyrl_hf.hub import locate
from polyrl_hf.predictors.base import Inputs, Regressor, load_arrays, save_arrays
from polyrl_hf.predictors.domain import Domain

COVERAGE = 0.9
NO_ANSWER = "got no usable answer from the model."
FITTED_ON_THE_SPOT = ("rf", "svr")
SHIPPED = {"builtin": Path(__file__).parent / "files" / "builtin"}
MODELS = {
    "ensemble": "ensemble:Ensemble",
    "rf": "classical:Forest",
    "svr": "classical:SupportVectors",
    "encoder": "encoder:Encoder",
    "llm": "llm:LanguageModel",
    "endpoint": "endpoint:Endpoint",
    "corrected": "corrected:Corrected",
}
_MIN_RESIDUALS, _MIN_CLASS_RESIDUALS = 10, 60


def model_class(name: str) -> type[Regressor]:
    module, _, class_name = MODELS[name].partition(":")
    return getattr(import_module(f"polyrl_hf.predictors.{module}"), class_name)


class Estimate(NamedTuple):
    """A prediction, its standard error, and the ends of its 90% interval. Each has one value per polymer."""

    mean: Array
    std: Array
    low: Array
    high: Array


@dataclass(frozen=True)
class Calibration:
    """`residuals` are held-out errors over their spread, with shape (predictions, targets) and NaN for gaps.

    A table is mostly one or two chemical classes, and a search soon dwells in a single one, which may be another. So
    an interval is made wide enough to hold 90% of the errors in every class, and not just on the table's average.
    """

    residuals: Array
    classes: Array
    domain: Domain

    def factors(self, weights: Array) -> tuple[float, float]:
        """The standard error and the interval's half-width of this weighted sum of errors, per unit of spread."""
        used = np.flatnonzero(weights)
        errors = np.abs(self.residuals[:, used] @ weights[used])
        errors, classes = errors[np.isfinite(errors)], self.classes[np.isfinite(errors)]
        if len(errors) < _MIN_RESIDUALS and len(used) > 1:  # seldom measured together, so assume the worst
            std, width = np.sum([self.factors(weights * (np.arange(len(weights)) == k)) for k in used], axis=0)
            return std, width
        if not len(errors):
            return np.nan, np.nan
        parts = [errors, *(errors[classes == k] for k in np.flatnonzero(np.bincount(classes) >= _MIN_CLASS_RESIDUALS))]
        return float(np.sqrt(np.mean(errors**2))), max(map(_conformal_quantile, parts))


def _conformal_quantile(errors: Array) -> float:
    return float(np.sort(errors)[min(int(np.ceil(COVERAGE * (len(errors) + 1))), len(errors)) - 1])


@dataclass
class Predictor:
    """Call it on polymers or P-SMILES for a `Prediction`.

    Attributes:
        known: The training polymers' `psmiles` and `key`, and their measured values by target.
        validation: Errors by split and target, from cross-validation.
    """

    kind: str
    model: Regressor
    targets: list[str]
    calibration: Calibration
    known: dict[str, list[Any]]
    validation: dict[str, Any] = field(default_factory=dict)

    def __call__(self, polymers: Sequence[Polymer | str]) -> "Prediction":
        listed = [polymers] if isinstance(polymers, str | Polymer) else polymers
        inputs = Inputs([item if isinstance(item, Polymer) else Polymer(item) for item in listed])
        if not inputs.polymers:
            raise PolyRLError("There are no polymers to predict.")
        mean, spread = self.model.predict(inputs)
        nearest, similarity, inside = self.calibration.domain.place(inputs.features.fragments)
        itself = [self._places.get(polymer.key) for polymer in inputs.polymers]
        names = [self.known["psmiles"][near if own is None else own] for own, near in zip(itself, nearest, strict=True)]
        # A model with no spread of its own is taken to be less sure the further it is from what it knows.
        spread = spread if spread is not None else np.outer(1.5 - similarity, np.ones(len(self.targets)))
        return Prediction(self, mean, spread, names, similarity, inside)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {key: place for place, key in enumerate(self.known["key"])}

    def target(self, name: str) -> str:
        """This predictor's name for a target, given in any letter case, or as a gas alone."""
        for target in self.targets:
            if name.casefold() in (target.casefold(), target.casefold().removeprefix("log10_")):
                return target
        raise PolyRLError(
            f"The predictor has no {name.removeprefix('log10_')}. It has: {', '.join(self.targets)}. "
            "Fit one on your own measurements with `polyrl fit`."
        )

    def bound(self, pair: str | None, year: int) -> UpperBound | None:
        """The bound to score against. None if no pair was asked for, and this predictor lacks CO2 or N2."""
        bound = UpperBound.of(pair or "CO2/N2", year)
        if pair:
            self.weights(bound.weights)
        return bound if set(bound.weights) <= set(self.targets) else None

    def blank_columns(self) -> dict[str, Any]:
        """The columns of `Prediction.columns`, with the values of a row that has no prediction."""
        nothing = np.full((1, len(self.targets)), np.nan)
        columns = Prediction(self, nothing, np.ones_like(nothing), [""], nothing[:, 0], np.array([False])).columns(None)
        return {name: values[0] for name, values in columns.items()}

    def weights(self, terms: Mapping[str, float]) -> Array:
        vector = np.zeros(len(self.targets))
        for name, weight in terms.items():
            vector[self.targets.index(self.target(name))] += weight
        return vector

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.model.save(folder)
        save_arrays(self.calibration, folder / "calibration.safetensors")
        write_table(folder / "training.csv", list(self.known), zip(*self.known.values(), strict=True))
        write_json(
            folder / "predictor.json", {"model": self.kind, "targets": self.targets, "validation": self.validation}
        )


@dataclass(frozen=True)
class Prediction:
    """`mean` and `spread` have shape (polymers, targets). A mean is NaN where the model gave no answer."""

    predictor: Predictor
    mean: Array
    spread: Array
    nearest: list[str]
    similarity: Array
    in_domain: Array

    def __getitem__(self, target: str) -> Estimate:
        return self.combine({target: 1.0})

    def score(self, bound: UpperBound) -> Estimate:
        return self.combine(bound.weights, bound.offset)

    def combine(self, terms: Mapping[str, float], offset: float = 0.0) -> Estimate:
        """A weighted sum of targets. Its interval comes from the same sum of held-out errors."""
        weights = self.predictor.weights(terms)
        used = np.flatnonzero(weights)
        mean = self.mean[:, used] @ weights[used] + offset
        spread = np.where(np.isnan(mean), np.nan, self.spread[:, used].mean(1))
        std, width = np.outer(self.predictor.calibration.factors(weights), spread)
        return Estimate(mean, std, mean - width, mean + width)

    def columns(self, bound: UpperBound | None) -> dict[str, list[Any]]:
        """The columns of `predict` and of `candidates.csv`."""
        score = self.score(bound) if bound else Estimate(*np.full((4, len(self.mean)), np.nan))
        table = {"score": score.mean, "std_score": score.std, "low_score": score.low, "high_score": score.high}
        for target in self.predictor.targets:
            table |= {
                f"{part}_{target}": v for part, v in zip(("pred", "std", "low", "high"), self[target], strict=True)
            }
        near = {"nearest": self.nearest, "similarity": self.similarity.tolist(), "in_domain": self.in_domain.tolist()}
        return {name: values.tolist() for name, values in table.items()} | near


def load_predictor(name: "str | Path | Predictor" = "builtin", endpoint: str | None = None) -> Predictor:
    """The built-in predictor, a folder, or a Hub id. Nothing is unpickled.

    Args:
        name: `builtin` is the ensemble on the built-in table. `rf` and `svr` are fitted to that table on the spot.
        endpoint: The address of the server behind an `endpoint` predictor. A saved file is never trusted with it.
    """
    if isinstance(name, Predictor):
        return name
    if name in FITTED_ON_THE_SPOT:
        from polyrl_hf.predictors.training import fit_built_in

        return fit_built_in(str(name))
    folder = locate("builtin" if name == "ensemble" else name, SHIPPED, "predictor.json", "predictor")
    record = read_json(folder / "predictor.json")
    try:
        model = model_class(record["model"]).load(folder)
        if hasattr(model, "connect"):
            model.connect(endpoint)
        with (folder / "training.csv").open(encoding="utf-8", newline="") as file:
            _, *rows = csv.reader(file)
        psmiles, keys, *values = map(list, zip(*rows, strict=True))
        numbers = {
            t: [float(cell or "nan") for cell in cells] for t, cells in zip(record["targets"], values, strict=True)
        }
        calibration = load_arrays(Calibration, folder / "calibration.safetensors")
        known = {"psmiles": psmiles, "key": keys, **numbers}
        predictor = Predictor(record["model"], model, record["targets"], calibration, known, record["validation"])
        if len(keys) != calibration.domain.sets.fragments.owner[-1] + 1:
            raise ValueError("training.csv does not match it")
        if not model.slow_to_fit:
            predictor(["*C*"]).columns(
                None
            )  # arrays that do not fit together fail here, and not in the middle of a job
    except PolyRLError:
        raise
    except (KeyError, IndexError, ValueError, OSError, SafetensorError) as error:
        raise PolyRLError(f"The predictor {name} is damaged: {error}") from None
    return predictor
