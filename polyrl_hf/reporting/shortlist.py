"""The best candidates that are new and unlike one another, in words."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from rich import box
from rich.table import Column, Table

from polyrl_hf.chem import try_polymer
from polyrl_hf.chem.bounds import UpperBound
from polyrl_hf.chem.similarity import fingerprints, leaders
from polyrl_hf.console import console
from polyrl_hf.reporting.pages import is_number, rounded
from polyrl_hf.runs.folder import CANDIDATES, REPORT, Run

_CONSIDERED = 300
_DISTINCT = 0.7


def bound_of(run: Run) -> UpperBound | None:
    return UpperBound.of(run.metrics["pair"], run.metrics["year"]) if run.metrics.get("pair") else None


def shortlist(candidates: pd.DataFrame, count: int) -> pd.DataFrame:
    """Those that meet every constraint, if any does. Seeds are not discoveries, so they are left out."""
    pool = candidates[candidates.reward.notna()]
    for column, unwanted in (("source", lambda cells: cells == "seed"), ("unmet", lambda cells: cells != "")):
        if column in pool and not unwanted(pool[column]).all():
            pool = pool[~unwanted(pool[column])]
    places: list[int] = []

    def prints() -> Iterator[Any]:
        for place, text in enumerate(pool.psmiles[:_CONSIDERED]):
            if polymer := try_polymer(text)[0]:
                places.append(place)
                yield from fingerprints([polymer])

    return pool.iloc[[places[leader] for leader in leaders(prints(), count, _DISTINCT)]]


def flags(row: dict[str, Any]) -> list[str]:
    found = [f"misses {name}" for name in row.get("unmet", "").split()]
    if row.get("in_domain") is False:
        found.append("outside the predictor's domain")
    if not row["novel"]:
        found.append("already measured" if row.get("canonical") == row.get("nearest") else "in the generator's corpus")
    return found


def interval(row: dict[str, Any], name: str, *, logarithm: bool = True) -> str:
    """Such as "2,300 (900 to 5,900)"."""
    values = [
        row.get(column) for column in ("score" if name == "score" else f"pred_{name}", f"low_{name}", f"high_{name}")
    ]
    if not all(map(is_number, values)):
        return rounded(None)
    mean, low, high = (rounded(10**value, 2) if logarithm else rounded(value) for value in values)  # type: ignore[operator]
    return f"{mean} ({low} to {high})"


def print_shortlist(run: Run, count: int = 10) -> None:
    bound = bound_of(run)
    headers = ["Reward", *(["Score", f"P({bound.fast})", bound.pair] if bound else [])]
    table = Table(
        *(Column(h, justify="right", no_wrap=True) for h in headers),
        Column("P-SMILES", overflow="fold"),
        box=box.SIMPLE_HEAD,
    )
    for row in shortlist(run.candidates, count).to_dict("records"):
        cells = [rounded(row["reward"], 4)]
        if bound:
            fast, slow = (row[f"pred_{target}"] for target in bound.weights)
            score = f"{row['score']:.2f} ± {row['high_score'] - row['score']:.2f}"
            cells += [score, rounded(10**fast, 2), rounded(10 ** (fast - slow), 2)]
        table.add_row(*cells, row["psmiles"] + "".join(f"\n({flag})" for flag in flags(row)))
    out = console(stderr=False)
    out.print(table)
    if bound:
        out.print(
            "These are predictions, not measurements. P is in Barrer.\n"
            f"A score of 2 lies on the {bound.year} upper bound, and ± is its 90% interval."
        )
    out.print(
        f"All {len(run.candidates):,} candidates: {run.path / CANDIDATES}\nReport: {run.path / REPORT}", soft_wrap=True
    )
