"""The plots."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from polyrl_hf.chem.bounds import UpperBound
from polyrl_hf.metrics.search import top_k_curve
from polyrl_hf.runs.folder import Run


def robeson_points(table: pd.DataFrame, bound: UpperBound, prefix: str) -> tuple[pd.Series, pd.Series]:
    """log10 permeability and log10 selectivity. A table without these gases gives gaps."""
    fast, slow = (table.get(prefix + target, pd.Series(np.nan, table.index)) for target in bound.weights)
    return fast, fast - slow


def grid(count: int, most: int, size: tuple[float, float], **shared: bool) -> tuple[Figure, list[Any]]:
    columns = max(1, min(count, most))
    rows = max(1, -(-count // columns))
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)  # type: ignore[call-overload]
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def robeson_figure(runs: Mapping[str, Run], bound: UpperBound) -> Figure:
    figure, panels = grid(len(runs), 4, (6.4, 4.6) if len(runs) == 1 else (3.6, 3), sharex=True, sharey=True)
    for axes, (name, run) in zip(panels, runs.items(), strict=True):
        ordered = run.candidates.sort_values("call")
        axes.scatter(
            *(10**v for v in robeson_points(run.known, bound, "")), s=9, c="0.75", linewidths=0, label="measured"
        )
        x, y = (10**values for values in robeson_points(ordered, bound, "pred_"))
        points = axes.scatter(
            x, y, s=7, c=ordered.step, cmap="viridis_r", linewidths=0, rasterized=True, label="predicted"
        )
        axes.set(xscale="log", yscale="log", xlabel=f"P({bound.fast}) / Barrer", ylabel=f"{bound.pair} selectivity")
        axes.set_title(name if len(runs) > 1 else "", parse_math=False)
        figure.colorbar(points, label="step")
    for axes in panels:
        axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
        span = np.array(axes.get_xlim())
        for line, style in zip(bound.all_years()[::-1], ("-", "--", ":"), strict=False):
            axes.plot(
                span,
                10**line.intercept * span**-line.slope,
                "k",
                linestyle=style,
                linewidth=1,
                label=f"{line.year} bound",
            )
    panels[0].legend(fontsize=8, loc="lower left", markerscale=2)
    return figure


def learning_figure(run: Run) -> Figure:
    figure, (by_step, by_call) = grid(2, 2, (4.8, 3.2))
    for source, samples in run.samples[run.samples.source != "seed"].groupby("source"):
        by_step.plot(
            samples.groupby("step").reward.mean(), label={"policy": "generator", "edit": "edits"}.get(source, "")
        )
    by_step.set(xlabel="step", ylabel="mean reward")
    for k in (1, 10, 100):
        by_call.plot(_curve(run, k), label=f"mean of best {k}" if k > 1 else "best")
    by_call.set(xlabel="polymers scored", ylabel="reward")
    for axes in (by_step, by_call):
        if axes.lines:
            axes.legend(fontsize=8, loc="lower right")
    return figure


def curves_figure(groups: Mapping[str, Sequence[Run]]) -> Figure:
    """The mean over seeds, in a band from the lowest to the highest."""
    figure, panels = grid(2, 2, (5.6, 4))
    for axes, k in zip(panels, (10, 100), strict=True):
        for number, (name, runs) in enumerate(groups.items()):
            curves = pd.DataFrame(zip(*(_curve(run, k) for run in runs), strict=False)).iloc[k - 1 :]
            if len(curves):
                colour = colormaps["tab20"]((2 * number + number // 10) % 20)
                axes.plot(curves.mean(axis=1), color=colour, label=name.replace("$", r"\$").lstrip("_"))
                axes.fill_between(
                    curves.index,
                    curves.min(axis=1),
                    curves.max(axis=1),
                    color=colour,
                    alpha=0.15,
                    linewidth=0,
                    rasterized=True,
                )
        axes.set(xlabel="polymers scored", ylabel=f"mean reward of the best {k}")
    if panels[0].lines:
        figure.legend(handles=panels[0].lines, loc="outside right upper", fontsize=8)
    return figure


def bars_figure(results: pd.DataFrame) -> Figure:
    """`results` has a row per run, indexed by variant, and a column per metric."""
    figure, panels = grid(len(results.columns), 4, (3.3, 1 + 0.22 * results.index.nunique()), sharey=True)
    names = list(results.index.unique())[::-1]
    for axes, metric in zip(panels, results.columns, strict=True):
        axes.scatter(results[metric], [names.index(name) for name in results.index], s=14, alpha=0.6, linewidths=0)
        axes.scatter(results[metric].groupby(level=0).mean()[names], range(len(names)), marker="|", c="black")
        axes.set_yticks(range(len(names)), names, parse_math=False)
        axes.set_title(metric, fontsize=10)
        axes.grid(axis="y", linewidth=0.3)
    return figure


def _curve(run: Run, k: int) -> list[float]:
    return top_k_curve(run.candidates.sort_values("call").reward.dropna().tolist(), k)
