"""`polyrl predict`."""

import math
import sys
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from polyrl_hf.chem.bounds import UpperBound
from polyrl_hf.console import progress_bar, say
from polyrl_hf.data.output import write_csv, write_table
from polyrl_hf.data.tables import Row, read_table
from polyrl_hf.errors import PolyRLError
from polyrl_hf.options.predictors import PredictOptions
from polyrl_hf.options.recipes import Recipe
from polyrl_hf.parallel import batched, ordered_map
from polyrl_hf.predictors.predictor import NO_ANSWER, Predictor, load_predictor

if TYPE_CHECKING:
    import pandas as pd

_BATCH = 256


def predict(polymers: Any = None, config: Recipe = None, **overrides: Any) -> "pd.DataFrame | None":
    """One row for each input row. With `output`, they stream to that file instead. See `PredictOptions`."""
    options = PredictOptions.resolve(config, overrides if polymers is None else {**overrides, "polymers": polymers})
    if options.output:
        stream(options)
        return None
    import pandas as pd

    screen = _Screen(options)
    return pd.DataFrame(list(screen), columns=screen.columns)


def stream(options: PredictOptions) -> None:
    """Write the rows to the output file, or to standard output."""
    screen = _Screen(options)
    if options.output:
        write_table(options.output, screen.columns, screen, new=True)
        say(f"Wrote {screen.rows:,} rows to {options.output}.")
    else:
        write_csv(sys.stdout, chain([screen.columns], screen))
    if screen.failed == screen.rows:
        raise PolyRLError(f"Nothing could be predicted. {screen.first_error}")
    if screen.failed:
        say(f"{screen.failed:,} of {screen.rows:,} rows have an error. The first is {screen.first_error}")


class _Screen:
    def __init__(self, options: PredictOptions) -> None:
        self.table = read_table(options.polymers, options.column)
        self.predictor = load_predictor(options.predictor, options.endpoint)
        self.bound = self.predictor.bound(options.pair, options.year)
        self.workers = 1 if self.predictor.model.slow_to_fit else options.num_proc
        self.scheduler = options.scheduler
        ours = ["canonical", "key", "error", *self.predictor.blank_columns()]
        self.columns: list[str] = []
        for name in self.table.columns:
            while name in ours or name in self.columns:
                name = f"input_{name}"
            self.columns.append(name)
        self.columns += ours
        self.rows = self.failed = 0
        self.first_error = ""

    def __iter__(self) -> Iterator[list[Any]]:
        job = partial(_predict_rows, self.predictor, self.bound)
        with progress_bar() as bar:
            task = bar.add_task("Predicting", total=None, note="", visible=False)
            for rows, results in ordered_map(job, batched(self.table, _BATCH), self.workers, self.scheduler):
                for row, result in zip(rows, results, strict=True):
                    if error := result[2]:
                        self.failed += 1
                        self.first_error = self.first_error or f'{self.table.place(row)}: "{row.text[:80]}" {error}'
                    yield row.cells + result
                self.rows += len(rows)
                bar.update(task, completed=self.rows, visible=self.rows > 4 * _BATCH, refresh=True)


def _predict_rows(predictor: Predictor, bound: UpperBound | None, rows: list[Row]) -> list[list[Any]]:
    parsed = [row.parse() for row in rows]
    valid = list(dict.fromkeys(polymer for polymer, _ in parsed if polymer))
    results = {}
    if valid:
        prediction = predictor(valid)
        values = zip(*prediction.columns(bound).values(), strict=True)
        for polymer, total, row_values in zip(valid, prediction.mean.sum(1), values, strict=True):
            results[polymer] = [polymer.canonical, polymer.key, NO_ANSWER * math.isnan(total), *row_values]
    blank = predictor.blank_columns().values()
    return [results[polymer] if polymer else ["", "", reason, *blank] for polymer, reason in parsed]
