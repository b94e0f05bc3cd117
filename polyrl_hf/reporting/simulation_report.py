"""Simulated figures beside predicted ones."""

import math
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from polyrl_hf.chem import try_polymer
from polyrl_hf.chem.bounds import GASES
from polyrl_hf.console import console
from polyrl_hf.reporting.figures import grid
from polyrl_hf.reporting.pages import is_number, rounded, save_figure, write_page


def write_simulation_report(results: pd.DataFrame, folder: Path) -> None:
    write_page(folder, "simulation.html", title="Molecular dynamics", simulated=simulation_section(results, folder))


def simulation_section(results: pd.DataFrame, folder: Path) -> dict[str, Any] | None:
    """What simulated.html shows."""
    if results.empty:
        return None
    cards = [
        {
            **{name: row[name] for name in ("psmiles", "status", "protocol", "notes")},
            "picture": polymer.conventional if (polymer := try_polymer(row["psmiles"])[0]) else "",
            "lines": _lines(row),
        }
        for row in results.to_dict("records")
    ]
    permeable = results.filter([f"log10_{gas}" for gas in GASES]).notna().to_numpy().any()
    return {"cards": cards, "figure": save_figure(_parity(results), folder, "simulation") if permeable else ""}


def print_simulations(results: pd.DataFrame) -> None:
    out = console(stderr=False)
    for row in results.to_dict("records"):
        lines = [f"  {name}: {value}" for name, value, _ in _lines(row) if value != rounded(None)]
        out.print(
            "\n".join([f"{row['psmiles']} ({row['status']})", *lines, f"  {row['notes']}".rstrip()]), soft_wrap=True
        )
    out.print("These are simulations, not measurements. ± is one standard error of the sampling alone.", soft_wrap=True)
    if any(polymer and polymer.is_ladder for polymer, _ in map(try_polymer, results.psmiles)):
        out.print("Ladders pack too loosely here: PIM-1 comes out up to a sixth too light.", soft_wrap=True)


def _lines(row: dict[str, Any]) -> list[tuple[str, str, str]]:
    """Each figure's name, simulated value, and prediction with its interval."""
    if row["status"] not in ("ok", "partial"):
        return []
    names = {"density": "Density, g/cm³", "ffv": "Fractional free volume", "tg": "Tg, K"}
    for gas in (gas for gas in GASES if f"log10_{gas}" in row):
        names[f"solubility_{gas}"] = f"S({gas}), cm³(STP)/(cm³ atm)"
        names[f"diffusivity_{gas}"] = f"D({gas}), 10⁻⁶ cm²/s"
        names[f"log10_{gas}"] = f"P({gas}), Barrer"
    names |= {"log10_selectivity": f"{row['pair']} selectivity", "score": "Score"}
    lines = []
    for name, label in names.items():
        value, error = row[name], row[f"std_{name}"]
        predicted = [row.get(f"pred_{end}{name}", math.nan) for end in ("", "low_", "high_")]
        digits = 3 if name in ("density", "ffv", "tg", "score") else 2
        if name.startswith("log10_"):
            value, error, predicted = 10**value, 10**value * error * math.log(10), [10**p for p in predicted]
        elif name.startswith("diffusivity_"):
            value, error = 1e6 * value, 1e6 * error
        simulated = f"{rounded(value, digits)} ± {rounded(error, 1)}" if is_number(value) else rounded(None)
        shown = "{} ({} to {})".format(*(rounded(p, digits) for p in predicted)) if is_number(predicted[0]) else ""
        lines.append((label, simulated, shown))
    return lines


def _parity(results: pd.DataFrame) -> Figure:
    """The paper's Figure 9."""
    figure, panels = grid(2, 2, (4.8, 3.8))
    gases = {gas: f"log10_{gas}" for gas in GASES if f"log10_{gas}" in results}
    for axes, series, title in zip(panels, (gases, {"score": "score"}), ("log10 P / Barrer", "score"), strict=True):
        for label, name in series.items():
            both = results.dropna(subset=[name, f"pred_{name}"])
            x = both[f"pred_{name}"]
            reach = [x - both[f"pred_low_{name}"], both[f"pred_high_{name}"] - x]
            axes.errorbar(x, both[name], both[f"std_{name}"], reach, "o", markersize=4, elinewidth=0.6, label=label)
        ends = (min(axes.get_xlim()[0], axes.get_ylim()[0]), max(axes.get_xlim()[1], axes.get_ylim()[1]))
        axes.plot(ends, ends, color="black", linewidth=0.8)
        axes.set(xlim=ends, ylim=ends, xlabel=f"predicted {title}", ylabel=f"simulated {title}")
    panels[0].legend(fontsize=8)
    return figure
