"""Measurements from one or more tables, merged by polymer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from polyrl_hf.chem import Polymer
from polyrl_hf.chem.bounds import GASES
from polyrl_hf.chem.periodic import Array
from polyrl_hf.data.numbers import NumberReader
from polyrl_hf.data.tables import Row, Table, read_table
from polyrl_hf.data.targets import Target, find_targets, is_gas
from polyrl_hf.errors import PolyRLError

MIN_POLYMERS = 20
MAX_ROWS = 100_000
_LOG10_BARRER_RANGE = (-8, 7)

Measurements = dict[Polymer, dict[str, list[tuple[float, str]]]]  # by target, each value with its place


@dataclass
class Labels:
    """`values` has shape (polymers, targets), with NaN for a gap. Polymers are in the order of their keys."""

    polymers: list[Polymer]
    targets: list[str]
    values: Array
    problems: list[tuple[str, str]] = field(default_factory=list)  # place, cause
    conflicts: list[tuple[str, str, float, float, str]] = field(default_factory=list)  # polymer, target, range, places

    def take(self, places: Array) -> "Labels":
        return Labels([self.polymers[place] for place in places], self.targets, self.values[places])


def read_labels(sources: Sequence[Any], wanted: Sequence[str] = (), column: str | None = None) -> Labels:
    """Enough measurements to fit a predictor. Repeats become their median."""
    found, problems = read_measurements(sources, wanted, column)
    order = [f"log10_{gas}" for gas in GASES]
    targets = {target for own in found.values() for target in own}
    if not targets:
        raise PolyRLError("There are no usable measurements." + (f" {': '.join(problems[0])}" if problems else ""))
    return _merge(found, sorted(targets, key=lambda t: (order.index(t) if is_gas(t) else len(order), t)), problems)


def read_measurements(
    sources: Sequence[Any], wanted: Sequence[str] = (), column: str | None = None
) -> tuple[Measurements, list[tuple[str, str]]]:
    """The measurements, and the place and cause of each row or cell that is not usable."""
    found: Measurements = {}
    names: dict[str, str] = {}
    problems: list[tuple[str, str]] = []
    unmatched = list(wanted)
    for source in sources:
        table = read_table(source, column)
        rows = _rows(table)
        targets = find_targets(table, rows, wanted)
        unmatched = [entry for entry in unmatched if not find_targets(table, rows, [entry])]
        numbers = NumberReader((row.cells[t.column] for row in rows for t in targets), table.sheet.separator)
        for target in targets:
            _check_scale(table, rows, target, numbers)
            names.setdefault(target.name.casefold(), target.name)
        for row in rows:
            polymer, reason = row.parse()
            if polymer is None or row.overflow:
                cause = (
                    f'"{row.text}" {reason}' if reason else "has more cells than the header. Are there decimal commas?"
                )
                problems.append((table.place(row), cause))
                continue
            for target in (target for target in targets if row.cells[target.column]):
                value = _value(row.cells[target.column], target, numbers, table.place(row))
                if isinstance(value, str):
                    problems.append(
                        (table.place(row), f'{table.columns[target.column]} "{row.cells[target.column]}" {value}')
                    )
                else:
                    name = names[target.name.casefold()]
                    found.setdefault(polymer, {}).setdefault(name, []).append((value, table.place(row)))
    if unmatched:
        raise PolyRLError(f'No table has the column "{unmatched[0]}". The last has: {", ".join(table.columns)}.')
    return found, problems


def _rows(table: Table) -> list[Row]:
    rows = [row for row, _ in zip(table, range(MAX_ROWS + 1), strict=False)]
    if len(rows) > MAX_ROWS:
        raise PolyRLError(f"{table.name} has more than the limit of {MAX_ROWS:,} rows of measurements.")
    if 2 * sum(row.overflow for row in rows) > len(rows):
        raise PolyRLError(
            f"{table.name}: most rows have more cells than the header. If numbers have decimal commas, "
            "separate the columns with semicolons or tabs."
        )
    return rows


def _value(cell: str, target: Target, numbers: NumberReader, place: str) -> float | str:
    """The value to learn, or why there is none."""
    value = numbers.read(cell, place)
    if value is None:
        return "is not a number."
    if target.in_barrer and value <= 0:
        return "is not above zero."
    return math.log10(value) if target.in_barrer else value


def _check_scale(table: Table, rows: list[Row], target: Target, numbers: NumberReader) -> None:
    """A gas column whose values do not fit its name would train a predictor that is wrong throughout."""
    read = (numbers.read(row.cells[target.column], table.place(row)) for row in rows)
    values = np.array([value for value in read if value is not None])
    if not is_gas(target.name) or not len(values):
        return
    title, gas = table.columns[target.column], target.name.removeprefix("log10_")
    logs = np.log10(values[values > 0]) if target.in_barrer else values
    odd = np.sum(values < 0) * target.in_barrer + np.sum(
        (logs < _LOG10_BARRER_RANGE[0]) | (logs > _LOG10_BARRER_RANGE[1])
    )
    if odd > max(2, 0.1 * len(values)):
        raise PolyRLError(
            f'{table.name}: the values of "{title}" do not look like {"" if target.in_barrer else "log10 "}Barrer. '
            f"Name the column {gas} for Barrer, or log10_{gas} for its logarithm, and convert other units."
        )


def _merge(found: Measurements, targets: list[str], problems: list[tuple[str, str]]) -> Labels:
    polymers = sorted(found, key=lambda polymer: polymer.key)
    values = np.full((len(polymers), len(targets)), np.nan)
    for i, polymer in enumerate(polymers):
        for target, repeats in found[polymer].items():
            values[i, targets.index(target)] = np.median([value for value, _ in repeats])
    labels = Labels(polymers, targets, values, problems)
    for target, column in zip(targets, values.T, strict=True):
        if (count := np.isfinite(column).sum()) < MIN_POLYMERS:
            first = f" First problem: {': '.join(problems[0])}" if problems else ""
            raise PolyRLError(
                f"{target} has values for {count} distinct polymers, and needs {MIN_POLYMERS}. Add rows, add the table "
                f"builtin, or choose other columns with --targets.{first}"
            )
        if np.nanmin(column) == np.nanmax(column):
            raise PolyRLError(f"{target} is the same in every row. Choose other columns with --targets.")
        # Tenfold for a gas. For anything else, as far apart as two unrelated polymers.
        limit = 1.0 if is_gas(target) else np.nanstd(column)
        for polymer in polymers:
            repeats = sorted(found[polymer].get(target, []))
            if repeats and repeats[-1][0] - repeats[0][0] > limit:
                (low, first), (high, last) = repeats[0], repeats[-1]
                labels.conflicts.append((polymer.psmiles, target, low, high, f"{first}; {last}"))
    return labels
