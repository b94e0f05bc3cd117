"""`polyrl fit`."""

from pathlib import Path
from typing import Any

from polyrl_hf import hub
from polyrl_hf.console import say
from polyrl_hf.data.labels import Labels, read_labels
from polyrl_hf.data.output import write_table
from polyrl_hf.files import atomic, claim, numbered_folder, require_new
from polyrl_hf.options.predictors import FitOptions
from polyrl_hf.options.recipes import Recipe
from polyrl_hf.predictors.prompts import export_chat
from polyrl_hf.predictors.training import fit_predictor
from polyrl_hf.reporting.predictor_card import error_table, write_card
from polyrl_hf.workflows.publishing import publish

_SHOWN = 10


def fit(tables: Any = None, config: Recipe = None, **overrides: Any) -> Path:
    """Train and validate a predictor, and return the folder to pass as `predictor`. See `FitOptions`."""
    options = FitOptions.resolve(config, overrides if tables is None else {**overrides, "tables": tables})
    if options.push_to_hub:
        hub.require_login()
    labels = read_labels(options.tables, options.targets, options.column)
    _describe(labels)
    if options.export_chat:
        export_chat(labels, require_new(options.export_chat))
        say(f"Wrote the conversations to {options.export_chat}.")
        return options.export_chat

    with claim(options.output_dir or numbered_folder("fit")) as folder:
        fitted = fit_predictor(labels, options)
        with atomic(folder / "model") as scratch:
            fitted.predictor.save(scratch)
            write_card(scratch, fitted, labels)
        options.save(folder / "run.yaml")
        write_table(folder / "problems.csv", ("place", "problem"), labels.problems)
        write_table(folder / "conflicts.csv", ("psmiles", "target", "lowest", "highest", "places"), labels.conflicts)
        say(f"{error_table(fitted.predictor)}\nSaved the predictor. Use it with --predictor {folder}")
        publish(folder / "model", options, folder.resolve().name)
    return folder


def _describe(labels: Labels) -> None:
    say(f"{len(labels.polymers):,} distinct polymers. Targets: {', '.join(labels.targets)}.")
    if labels.problems:
        say(f"{len(labels.problems):,} rows or cells were left out. problems.csv lists them all.")
        say("\n".join(f"  {place}: {cause}" for place, cause in labels.problems[:_SHOWN]))
    if labels.conflicts:
        polymer, target, low, high, places = max(labels.conflicts, key=lambda conflict: conflict[3] - conflict[2])
        say(
            f"{len(labels.conflicts):,} sets of repeats conflict, and their medians are used. See conflicts.csv.\n"
            f"  {polymer}: {target} runs from {low:.3g} to {high:.3g} ({places})"
        )
