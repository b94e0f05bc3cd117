"""Reading a run's folder, finished or not."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from polyrl_hf.errors import PolyRLError
from polyrl_hf.files import read_json
from polyrl_hf.options.recipes import read_recipe

RECIPE, SAMPLES, CANDIDATES, METRICS = "run.yaml", "samples.csv", "candidates.csv", "metrics.json"
KNOWN, FRAGMENTS, REPORT, MODEL, CHECKPOINTS = "known.csv", "fragments.csv", "report.html", "model", "checkpoints"
RESULTS, SIMULATION = "results.csv", "simulation-"

_TEXT = (
    "psmiles",
    "key",
    "error",
    "unmet",
    "monomers",
    "family",
    "nearest",
    "fragment",
    "example",
    "atoms",
    "canonical",
    "notes",
)
_NEEDED = {
    SAMPLES: ["step", "psmiles", "error", "reward", "source"],
    CANDIDATES: ["psmiles", "key", "call", "step", "reward", "novel"],
    RESULTS: ["psmiles", "status", "notes"],
}


@dataclass
class Run:
    """A design run's results. A table that was not written yet is empty."""

    path: Path
    recipe: dict[str, Any]
    metrics: dict[str, Any]
    samples: pd.DataFrame
    candidates: pd.DataFrame
    known: pd.DataFrame
    fragments: pd.DataFrame

    @classmethod
    def open(cls, folder: str | Path) -> Self:
        path = Path(folder)
        if not (path / RECIPE).is_file() or "algorithm" not in (recipe := read_recipe(path / RECIPE)):
            raise PolyRLError(f"{path} is not the folder of a design run.")
        metrics = read_json(path / METRICS) if (path / METRICS).is_file() else {"status": "unfinished"}
        return cls(path, recipe, metrics, *(read_csv(path / name) for name in (SAMPLES, CANDIDATES, KNOWN, FRAGMENTS)))

    @property
    def name(self) -> str:
        return self.path.resolve().name

    @property
    def simulations(self) -> pd.DataFrame:
        """The results of `simulate` on this run, under every protocol."""
        tables = [read_results(folder) for folder in sorted(self.path.glob(f"{SIMULATION}*"))]
        return pd.concat([table for table in tables if len(table)] or [pd.DataFrame()], ignore_index=True)


def is_finished(folder: Path) -> bool:
    """Whether a design run there has written its last file."""
    return (
        (folder / REPORT).exists() and (folder / MODEL).exists() and read_json(folder / METRICS)["status"] == "finished"
    )


def read_results(folder: Path) -> pd.DataFrame:
    """The table that `simulate` wrote there."""
    return read_csv(folder / RESULTS)


def read_csv(path: Path) -> pd.DataFrame:
    """A table that we wrote."""
    needed = _NEEDED.get(path.name, [])
    if not path.is_file():
        return pd.DataFrame(columns=needed)
    try:
        table = pd.read_csv(
            path, dtype=dict.fromkeys(_TEXT, str), keep_default_na=False, na_values=[""], low_memory=False
        )
        table = table.fillna(dict.fromkeys(_TEXT, ""))
        for name in {"step", "call", "reward"} & set(needed):
            table[name] = pd.to_numeric(table[name])
        table[needed]
    except (ValueError, KeyError) as error:
        raise PolyRLError(f"{path} is damaged, or was saved again in another form: {error}") from None
    return table
