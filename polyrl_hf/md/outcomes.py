"""Running a cell until it succeeds or has failed too often, and one row of results from a polymer's cells."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from polyrl_hf.chem.bounds import UpperBound
from polyrl_hf.console import say
from polyrl_hf.files import read_json, write_json, write_text
from polyrl_hf.md import analysis
from polyrl_hf.md.analysis import Figure
from polyrl_hf.md.cell import Cell, checkpoint
from polyrl_hf.md.dynamics import Platform
from polyrl_hf.md.packing import CellError
from polyrl_hf.md.protocols import Protocol

ATTEMPTS = 3
_FIGURES, _FAILURE = "figures.json", "failure.txt"
_STAGES = {"compress": "compressing", "sample": "inserting gases", "diffuse": "following gases", "cool": "cooling"}


@dataclass(frozen=True)
class Job:
    """One cell of one polymer. An attempt that fails is kept beside `folder`, as FOLDER-failed-N."""

    label: str
    folder: Path
    text: str
    protocol: Protocol
    seed: tuple[int, ...]

    @property
    def failures(self) -> list[str]:
        files = sorted(self.folder.parent.glob(f"{self.folder.name}-failed-*/{_FAILURE}"))
        return [path.read_text(encoding="utf-8") for path in files]

    @property
    def record(self) -> dict[str, Any] | None:
        return read_json(self.folder / _FIGURES) if (self.folder / _FIGURES).is_file() else None

    @property
    def is_over(self) -> bool:
        return (self.folder / _FIGURES).is_file() or len(self.failures) >= ATTEMPTS

    @property
    def remaining_ps(self) -> float:
        return sum(leg.ps for name, leg in self.protocol.legs().items() if not checkpoint(self.folder, name).exists())


def run_job(platform: Platform, job: Job) -> None:
    shown = -1

    def report(stage: str, share: float) -> None:
        nonlocal shown
        if int(10 * share) > shown:
            shown = int(10 * share)
            say(f"{job.label}: {share:.0%}, {_STAGES[stage]}")

    while not job.is_over:
        attempt = len(job.failures) + 1
        cell = Cell(job.folder, job.text, job.protocol, platform, (*job.seed, attempt))
        try:
            cell.run(report)
        except CellError as error:
            say(f"{job.label}: attempt {attempt} of {ATTEMPTS} failed: {error}.")
            write_text(job.folder / _FAILURE, str(error))
            job.folder.rename(f"{job.folder}-failed-{attempt}")
            shown = -1
        else:
            figures = {name: figure.reason or figure[:2] for name, figure in cell.figures().items()}
            write_json(job.folder / _FIGURES, {"figures": figures, **cell.seconds()})


def figure_names(gases: Sequence[str]) -> list[str]:
    per_gas = (f"{name}_{gas}" for gas in gases for name in ("solubility", "diffusivity", "log10"))
    return ["density", "ffv", "tg", *per_gas, "log10_selectivity", "score"]


def summarise(jobs: Sequence[Job], bound: UpperBound | None) -> dict[str, Any]:
    """The columns of results.csv for the polymer whose cells these are."""
    if not all(job.is_over for job in jobs):
        return {"status": "unfinished"}
    records = [record for job in jobs if (record := job.record)]
    notes = [f"A cell failed {ATTEMPTS} times: {job.failures[-1]}." for job in jobs if not job.record]
    if not records:
        return {"status": "failed", "notes": notes[0]}
    figures = {
        name: analysis.across_cells([_figure(record["figures"][name]) for record in records])
        for name in records[0]["figures"]
    }
    figures |= _derived(figures, jobs[0].protocol.gases, bound)
    row: dict[str, Any] = {name: sum(record[name] for record in records) for name in ("seconds", "openmm_seconds")}
    reasons: dict[str, list[str]] = {}
    for name, (value, error, reason) in figures.items():
        row |= {name: value, f"std_{name}": error}
        if reason:
            reasons.setdefault(reason, []).append(name)
    notes += [f"{', '.join(names)}: {reason}." for reason, names in reasons.items()]
    row["selectivity"] = 10 ** row.get("log10_selectivity", math.nan)
    return row | {"cells": len(records), "status": "partial" if notes else "ok", "notes": " ".join(notes)}


def _figure(stored: str | list[float]) -> Figure:
    return Figure(reason=stored) if isinstance(stored, str) else Figure(stored[0], stored[1])


def _derived(figures: Mapping[str, Figure], gases: Sequence[str], bound: UpperBound | None) -> dict[str, Figure]:
    found = {
        f"log10_{gas}": analysis.log10_barrer(figures[f"solubility_{gas}"], figures[f"diffusivity_{gas}"])
        for gas in gases
        if f"diffusivity_{gas}" in figures
    }
    if bound and set(bound.weights) <= set(found):
        found["log10_selectivity"] = analysis.weighted_sum(found, dict(zip(bound.weights, (1, -1), strict=True)))
        found["score"] = analysis.weighted_sum(found, bound.weights, bound.offset)
    return found
