"""Reports that compare runs, or predictors."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from polyrl_hf.chem.periodic import Array
from polyrl_hf.data.output import write_table
from polyrl_hf.reporting.figures import bars_figure, curves_figure, grid, robeson_figure
from polyrl_hf.reporting.pages import rounded, save_figure, write_page
from polyrl_hf.reporting.run_report import METRICS
from polyrl_hf.reporting.shortlist import bound_of
from polyrl_hf.runs.folder import Run

Failures = Sequence[tuple[str, str]]


def write_comparison(folder: Path, title: str, groups: Mapping[str, Sequence[Run]], failures: Failures) -> None:
    """Each group is one variant's seeds. Only finished runs enter the means. The others are listed."""
    finished = {name: [run for run in runs if run.metrics["status"] == "finished"] for name, runs in groups.items()}
    left_out = [
        *failures,
        *(
            (name, f"{run.metrics['status']}. {run.metrics.get('note', '')}")
            for name, runs in groups.items()
            for run in runs
            if run.metrics["status"] != "finished"
        ),
    ]
    results = pd.DataFrame(
        [{metric: run.metrics.get(metric) for metric in METRICS} for runs in finished.values() for run in runs],
        index=[name for name, runs in finished.items() for _ in runs],
        columns=list(METRICS),
        dtype=float,
    )
    seeds = [run.recipe["seed"] for runs in finished.values() for run in runs]
    lines = [
        [name, seed, "finished", *values] for (name, *values), seed in zip(results.itertuples(), seeds, strict=True)
    ]
    lines += [[name, None, f"left out: {why}", *[None] * len(METRICS)] for name, why in left_out]
    write_table(folder / "results.csv", ["variant", "seed", "status", *METRICS], lines)

    figures = {"Best rewards against calls": save_figure(curves_figure(groups), folder, "curves")}
    if len(results):
        figures["Each run's metrics, and their mean"] = save_figure(
            bars_figure(results.iloc[:, 1:].dropna(axis=1, how="all")), folder, "metrics"
        )
    firsts = {name: runs[0] for name, runs in groups.items() if runs}
    if bound := next(filter(None, map(bound_of, firsts.values())), None):
        figures["Predicted properties, for each variant's first seed"] = save_figure(
            robeson_figure(firsts, bound), folder, "robeson"
        )
    rows = [
        [name, len(runs), *(_spread(results[m][results.index == name]) for m in METRICS)]
        for name, runs in finished.items()
    ]
    note = "Mean ± standard deviation over finished runs. Rewards compare only between runs with the same objective."
    write_page(
        folder,
        "comparison.html",
        title=title,
        note=note,
        header=["Variant", "Runs", *METRICS.values()],
        rows=rows,
        figures=figures,
        failures=left_out,
    )


def write_predictor_comparison(
    folder: Path, title: str, measured: pd.DataFrame, results: Mapping[str, tuple[Array, float]], failures: Failures
) -> None:
    """Each result is the predictions for the rows of `measured`, and the seconds that they took."""
    header = [
        "model",
        "answered",
        *(f"{error} {target}" for target in measured for error in ("MAE", "RMSE")),
        "seconds",
    ]
    figure, panels = grid(len(results), 4, (3.2, 3.2), sharex=True, sharey=True)
    rows = []
    for axes, (name, (predicted, seconds)) in zip(panels, results.items(), strict=True):
        errors = (predicted - measured).dropna()
        sizes = [
            value for target in errors for value in (errors[target].abs().mean(), np.sqrt((errors[target] ** 2).mean()))
        ]
        rows.append([name, len(errors), *map(float, sizes), seconds])
        for target, column in zip(measured, predicted.T, strict=True):
            axes.scatter(measured[target], column, s=12, alpha=0.7, linewidths=0, label=target)
        axes.axline((0, 0), slope=1, color="black", linewidth=0.8)
        axes.set(title=name, xlabel="measured", ylabel="predicted")
        axes.legend(fontsize=8)
    write_table(folder / "results.csv", header, rows)
    write_page(
        folder,
        "comparison.html",
        title=title,
        note=f"Errors in log10 Barrer on those answered of {len(measured)} held-out polymers. The time is for all.",
        header=header,
        rows=[[name, *map(rounded, values)] for name, *values in rows],
        figures={"Predicted against measured": save_figure(figure, folder, "parity")},
        failures=failures,
    )


def _spread(values: pd.Series) -> str:
    mean = rounded(float(values.mean()), 4)
    return f"{mean} ± {rounded(float(values.std()), 2)}" if values.count() > 1 else mean
