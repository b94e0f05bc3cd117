"""A predictor's model card, with its parity plots."""

from pathlib import Path

from polyrl_hf.data.labels import Labels
from polyrl_hf.predictors import Predictor
from polyrl_hf.predictors.training import Fitted


def error_table(predictor: Predictor) -> str:
    """Held-out errors, in Markdown."""
    lines = [
        ["Target", *(f"MAE / RMSE by {split}" for split in predictor.validation)],
        ["---"] * (1 + len(predictor.validation)),
    ]
    for target in predictor.targets:
        found = [errors.get(target) for errors in predictor.validation.values()]
        lines.append(
            [_plain(target), *(f"{e['mae']:.3g} / {e['rmse']:.3g} (n = {e['count']})" if e else "none" for e in found)]
        )
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def write_card(folder: Path, fitted: Fitted, labels: Labels) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(2.8 * len(labels.targets), 2.8 * len(fitted.held_out)), layout="constrained")
    grid = figure.subplots(len(fitted.held_out), len(labels.targets), squeeze=False)
    for row, (split, predicted) in zip(grid, fitted.held_out.items(), strict=True):
        for axes, target, x, y in zip(row, labels.targets, labels.values.T, predicted.T, strict=True):
            axes.scatter(x, y, s=6, alpha=0.5, linewidths=0)
            axes.axline((axes.get_xlim()[0],) * 2, slope=1, color="black", linewidth=0.8)
            axes.set_title(f"{target}, by {split}", fontsize=10, parse_math=False)
            axes.set(xlabel="measured", ylabel="predicted, held out")
    figure.savefig(folder / "parity.png", dpi=90)
    (folder / "README.md").write_text(
        f"""---
library_name: polyrl-hf
tags: [polyrl-hf, chemistry, polymers]
---

# A polymer property predictor

This `{fitted.predictor.kind}` model was fitted to {len(labels.polymers):,} polymers with `polyrl fit`.
Pass this folder or repository to polyrl-hf as `--predictor`. Permeabilities are in log10 Barrer.

## Held-out errors

The split by identity holds out polymers at random. The split by cluster holds out whole groups of similar polymers,
and is the better guide for new chemistry. The split by class holds out a fifth of chemical space at a time.
The intervals hold 90% of all these errors in every class, so on familiar chemistry they hold more.

{error_table(fitted.predictor)}

![Predicted against measured values](parity.png)

## Limits

A prediction is not a measurement. It knows nothing of film history, ageing, temperature, pressure or mixed gases.
`training.csv` holds the training polymers and their values, so sharing this folder shares them.
""",
        encoding="utf-8",
    )


def _plain(text: str) -> str:
    return text.translate(str.maketrans("<>|[]\n", "()/() "))
