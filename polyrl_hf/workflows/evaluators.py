"""What a loop learns from: the laboratory, a user's function, or a simulation."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd

from polyrl_hf.chem import Polymer
from polyrl_hf.chem.bounds import GASES
from polyrl_hf.data.labels import read_measurements
from polyrl_hf.data.output import write_table
from polyrl_hf.errors import InvalidPolymerError, PolyRLError, require_extra
from polyrl_hf.md.chain import Unit
from polyrl_hf.md.protocols import protocol_of
from polyrl_hf.md.sites import require_typable
from polyrl_hf.options.simulation import LoopOptions, SimulateOptions
from polyrl_hf.predictors.corrected import Result
from polyrl_hf.rewards import functions
from polyrl_hf.runs.folder import SIMULATION, read_results
from polyrl_hf.workflows.simulate import simulate

SHEET, VALUE = "sheet.csv", "value"


class Evaluator(ABC):
    source: str

    def accepts(self, psmiles: str) -> bool:
        return True

    @abstractmethod
    def evaluate(self, batch: pd.DataFrame, folder: Path) -> list[Result] | None:
        """The round's results, from its folder if they are there already. None while they are awaited."""


class Laboratory(Evaluator):
    source = "measured"

    def evaluate(self, batch: pd.DataFrame, folder: Path) -> list[Result] | None:
        if not _sheets(folder):
            rows = ([row.psmiles, row.monomers, *[None] * (len(GASES) + 1)] for row in batch.itertuples())
            write_table(folder / SHEET, ["psmiles", "monomers", *(f"{gas} (Barrer)" for gas in GASES), "notes"], rows)
        return _read_sheets(folder) or None


class Function(Evaluator):
    """It fills in a sheet, as the laboratory would."""

    source = "function"

    def __init__(self, function: Any) -> None:
        self.function = functions.load_function(function)

    def evaluate(self, batch: pd.DataFrame, folder: Path) -> list[Result]:
        if not _sheets(folder):
            answers = functions.answers(self.function, texts := list(batch.psmiles))
            rows = [answer if isinstance(answer, Mapping) else {VALUE: answer} for answer in answers]
            names = list(dict.fromkeys(name for row in rows for name in row))
            lines = [
                [text, *(self._number(row.get(name)) for name in names)] for text, row in zip(texts, rows, strict=True)
            ]
            if not any(math.isfinite(value) for line in lines for value in line[1:]):
                raise PolyRLError(f"The function {functions.name_of(self.function)} gave no value for any polymer.")
            write_table(folder / SHEET, ["psmiles", *map(str, names)], lines)
        return _read_sheets(folder)

    def _number(self, value: Any) -> float:
        if value is not None and (isinstance(value, str) or not hasattr(value, "__float__")):
            raise PolyRLError(
                f"The function {functions.name_of(self.function)} returned {value!r}. For each polymer, return a "
                'number, None, or a dictionary such as {"CO2": 1200, "N2": 60}.'
            )
        return math.nan if value is None else float(value)


class Simulation(Evaluator):
    source = "simulated"

    def __init__(self, options: LoopOptions) -> None:
        require_extra("openmm", "md", "Simulation")
        shared = {
            name: getattr(options, name) for name in ("protocol", "seed", "predictor", "endpoint", "pair", "year")
        }
        self.settings = {"tg": False, **shared, **options.simulate}
        self.protocol = protocol_of(SimulateOptions.resolve(None, {**self.settings, "polymers": []}))

    def accepts(self, psmiles: str) -> bool:
        if self.protocol.suited_to(Polymer(psmiles)).without_diffusion:
            return False
        try:
            require_typable(Unit.read(psmiles))
        except InvalidPolymerError:
            return False
        return True

    def evaluate(self, batch: pd.DataFrame, folder: Path) -> list[Result]:
        place = folder / f"{SIMULATION}{self.settings['protocol']}"
        results = read_results(place)
        if results.empty or (results.status == "unfinished").any():
            results = simulate(list(batch.psmiles), **self.settings, output_dir=place)
        return [
            Result(Polymer(row["psmiles"]), target, row[target], row[f"std_{target}"])
            for row in results.to_dict("records")
            for target in (f"log10_{gas}" for gas in GASES)
            if math.isfinite(row.get(target, math.nan))
        ]


def evaluator_of(options: LoopOptions) -> Evaluator:
    name = options.evaluator.lower() if isinstance(options.evaluator, str) else ""
    if name and name not in ("lab", "simulation") and ":" not in name and not name.startswith("<"):
        raise PolyRLError(f'evaluator: "{options.evaluator}" is not lab, simulation or FILE.py:FUNCTION.')
    return (
        Laboratory() if name == "lab" else Simulation(options) if name == "simulation" else Function(options.evaluator)
    )


def _sheets(folder: Path) -> list[Path]:
    """A spreadsheet program may have saved the sheet under another ending."""
    return [path for path in sorted(folder.glob("sheet.*")) if path.suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx")]


def _read_sheets(folder: Path) -> list[Result]:
    """Words such as "cracked" are gaps. Anything else that cannot be read would be a result lost, so it is an error."""
    found, problems = read_measurements(_sheets(folder))
    if mistakes := [
        f"{place}: {cause}" for place, cause in problems if not re.search(r'"[^\d"]*" is not a number', cause)
    ]:
        raise PolyRLError("\n".join([*mistakes, "Mend or clear these cells, and run the command again."]))
    return [
        Result(polymer, target, median(value for value, _ in repeats))
        for polymer, own in found.items()
        for target, repeats in own.items()
    ]
