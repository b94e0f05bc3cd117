"""The report of one design run."""

import base64
import gzip
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rdkit import Chem, rdBase

from polyrl_hf.chem import Polymer, try_polymer
from polyrl_hf.chem.bounds import ON_THE_BOUND, UpperBound
from polyrl_hf.chem.drawing import draw
from polyrl_hf.data.targets import is_gas
from polyrl_hf.parallel import batched, ordered_map
from polyrl_hf.reporting.explanation_report import fragment_pictures
from polyrl_hf.reporting.figures import learning_figure, robeson_figure, robeson_points
from polyrl_hf.reporting.pages import is_number, rounded, save_figure, write_page
from polyrl_hf.reporting.shortlist import bound_of, flags, interval, shortlist
from polyrl_hf.reporting.simulation_report import simulation_section
from polyrl_hf.runs.folder import Run

METRICS = {
    "samples": "Strings drawn",
    "validity": "Share of the generator's strings that are valid",
    "unique_molecules": "Distinct polymers",
    "unique_scaffolds": "Distinct scaffolds",
    "novel_molecules": "Novel polymers",
    "novel_scaffolds": "Novel scaffolds",
    "max_score": "Best reward",
    "top100_mean": "Mean reward of the best 100",
    "top100_sa": "Mean SA score of the best 100",
    "auc_top10": "Area under the top-10 curve",
    "auc_top100": "Area under the top-100 curve",
    "internal_diversity": "Internal diversity",
    "families_above_bound": "Families predicted above the bound",
    "hypervolume": "Pareto hypervolume",
}
_CARDS = 12
_LISTED = 20_000
# Pictures are most of the page's size and of the time to build it: the best, an even sample, and the measured.
_DRAWN_BEST, _DRAWN_OTHERS, _DRAWN_MEASURED = 400, 400, 700


def write_run_report(run: Run, folder: Path) -> None:
    bound = bound_of(run)
    known = run.known.set_index("psmiles") if "psmiles" in run.known else run.known
    best = shortlist(run.candidates, _CARDS).to_dict("records")
    if bound:
        save_figure(robeson_figure({run.name: run}, bound), folder, "robeson")
    write_page(
        folder,
        "run.html",
        title=f"{bound.pair} membrane candidates" if bound else "Polymer candidates",
        run=run,
        bound=bound,
        own_reward=bool(run.recipe.get("reward")),
        cards=[_card(row, known, bound) for row in best],
        above={end: sum(row.get(end, 0) >= ON_THE_BOUND for row in best) for end in ("score", "low_score")},
        typical_factor=_typical_factor(run, bound),
        learning=save_figure(learning_figure(run), folder, "learning"),
        metrics={label: run.metrics[name] for name, label in METRICS.items() if name in run.metrics},
        fragments=fragment_pictures(run.fragments.to_dict("records")),
        simulated=simulation_section(run.simulations, folder),
        listed=min(_LISTED, len(run.candidates)),
        data=base64.b64encode(gzip.compress(json.dumps(_data(run, bound)).encode(), 5, mtime=0)).decode(),
    )


def _card(row: dict[str, Any], known: pd.DataFrame, bound: UpperBound | None) -> dict[str, Any]:
    facts, nearest = {}, row.get("nearest", "")
    measured = known.loc[nearest].to_dict() if nearest in known.index else {}
    notes = []
    if bound:
        fast, slow = bound.weights
        facts = {"Score": interval(row, "score", logarithm=False)}
        facts |= {f"P({gas}), Barrer": interval(row, f"log10_{gas}") for gas in (bound.fast, bound.slow)}
        facts[f"{bound.pair} selectivity"] = rounded(10 ** (row[f"pred_{fast}"] - row[f"pred_{slow}"]), 2)
        if is_number(measured.get(fast, np.nan) + measured.get(slow, np.nan)):
            notes.append(
                f"{rounded(10 ** measured[fast])} Barrer, "
                f"selectivity {rounded(10 ** (measured[fast] - measured[slow]))}"
            )
    for target in (name for name in measured if name != "key" and not is_gas(name)):
        facts[target] = interval(row, target, logarithm=False)
        notes.append(f"{target} {rounded(measured[target])}")
    facts |= {"Reward": rounded(row["reward"], 4), "SA score, 1 to 10": rounded(row.get("sa"), 2)}
    return {
        "psmiles": row["psmiles"],
        "picture": Polymer(row["psmiles"]).conventional,
        "facts": facts,
        "flags": flags(row),
        "family": row.get("family", ""),
        "monomers": [smiles for smiles in row.get("monomers", "").split(".") if _drawable(smiles)],
        "nearest": near.conventional if (near := try_polymer(nearest)[0]) else "",
        "similarity": rounded(row.get("similarity"), 2),
        "measured": "; ".join(notes),
    }


def _typical_factor(run: Run, bound: UpperBound | None) -> float | None:
    errors = run.metrics.get("predictor_errors", {}).get("cluster", {})
    return 10 ** errors[name]["mae"] if bound and (name := f"log10_{bound.fast}") in errors else None


def _data(run: Run, bound: UpperBound | None) -> dict[str, Any]:
    """What the page's script plots and lists, as columns."""
    listed = run.candidates.iloc[:_LISTED]
    table = listed.reindex(columns=["psmiles", "reward", "score", "std_score", "sa", "pareto_rank", "step", "family"])
    table["flags"] = [
        ", ".join(flags(row))
        for row in listed.filter(["unmet", "in_domain", "novel", "canonical", "nearest"]).to_dict("records")
    ]
    measured = run.known.reindex(columns=["psmiles"])
    if bound:
        table["x"], table["y"] = robeson_points(listed, bound, "pred_")
        measured["x"], measured["y"] = robeson_points(run.known, bound, "")
    measured = measured.dropna().iloc[: _LISTED if bound else 0]
    others = table.psmiles[_DRAWN_BEST :: len(table) // _DRAWN_OTHERS + 1]
    texts = dict.fromkeys([*table.psmiles[:_DRAWN_BEST], *others, *measured.psmiles[:_DRAWN_MEASURED]])
    return {
        "candidates": json.loads(table.to_json(orient="split", index=False, double_precision=4)),
        "measured": json.loads(measured.to_json(orient="split", index=False, double_precision=4)),
        "bounds": [vars(line) for line in bound.all_years()] if bound else [],
        "pictures": {
            text: svg for _, part in ordered_map(_pictures, batched(texts, 100)) for text, svg in part.items()
        },
    }


def _pictures(texts: list[str]) -> dict[str, str]:
    return {text: draw(text, (340, 190)) for text in texts if _drawable(text)}


def _drawable(smiles: str) -> bool:
    with rdBase.BlockLogs():
        return smiles.split() == [smiles] and Chem.MolFromSmiles(smiles) is not None
