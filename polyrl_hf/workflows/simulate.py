"""`polyrl simulate`."""

import os
from dataclasses import dataclass, field
from functools import partial
from hashlib import blake2b
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from polyrl_hf.chem import Polymer
from polyrl_hf.chem.bounds import UpperBound
from polyrl_hf.console import say
from polyrl_hf.data.output import cell, write_table
from polyrl_hf.data.tables import read_table
from polyrl_hf.errors import InvalidPolymerError, PolyRLError, require_extra
from polyrl_hf.files import numbered_folder
from polyrl_hf.md.contents import Contents
from polyrl_hf.md.protocols import Protocol, protocol_of
from polyrl_hf.options.recipes import Recipe
from polyrl_hf.options.simulation import SimulateOptions
from polyrl_hf.parallel import cores, ordered_map
from polyrl_hf.predictors import load_predictor
from polyrl_hf.reporting.run_report import write_run_report
from polyrl_hf.reporting.shortlist import bound_of, shortlist
from polyrl_hf.reporting.simulation_report import print_simulations, write_simulation_report
from polyrl_hf.runs.folder import RECIPE, REPORT, RESULTS, SIMULATION, Run, read_results
from polyrl_hf.workflows import resuming

MAX_POLYMERS = 1000
_DEFAULT_TOP = 5
_FREE_TO_CHANGE = {"polymers", "top", "platform", "num_proc", "scheduler"}


@dataclass
class _Entry:
    """A row of the results. It has either contents, or the reason why it was refused."""

    text: str
    contents: Contents | None
    refusal: str = ""
    predicted: dict[str, Any] = field(default_factory=dict)
    jobs: list[Any] = field(default_factory=list)

    @classmethod
    def of(cls, text: str, place: str, protocol: Protocol) -> "_Entry":
        try:
            return cls(text, Contents.of(text, protocol))
        except InvalidPolymerError as error:
            return cls(text, None, f"{place}: {InvalidPolymerError(error.reason, text)}")


def simulate(polymers: Any = None, config: Recipe = None, **overrides: Any) -> pd.DataFrame:
    """Run molecular dynamics, and return results.csv. See `SimulateOptions`."""
    given = overrides if polymers is None else {**overrides, "polymers": polymers}
    options = resuming.resolve(SimulateOptions, config, given, _FREE_TO_CHANGE)
    require_extra("openmm", "md", "Simulation")
    protocol, run = protocol_of(options), _run_of(options.polymers)
    bound = UpperBound.of(options.pair or "CO2/N2", options.year)
    if options.pair and not {bound.fast, bound.slow} <= set(protocol.gases):
        raise PolyRLError(f"{bound.pair} needs both of its gases among: {', '.join(protocol.gases)}.")
    if run and not options.pair:
        bound = bound_of(run) or bound
    entries = _best_of(run, options, protocol, bound) if run else _listed(options, protocol, bound)

    default = run.path / f"{SIMULATION}{options.protocol}" if run else None
    folder = options.output_dir or default or numbered_folder("simulate")
    with resuming.continuing(folder, options, _FREE_TO_CHANGE):
        if lost := set(read_results(folder).psmiles) - {cell(entry.text) for entry in entries}:
            raise PolyRLError(f"{folder} has results for {min(lost)}, which this list lacks. Choose another folder.")
        options.save(folder / RECIPE)
        try:
            _run_cells(folder, entries, options, protocol, bound)
        except KeyboardInterrupt:
            say(f"Go on with: polyrl simulate --resume --output_dir {folder}")
            raise
        results = read_results(folder)
        write_simulation_report(results, folder)
    if run and folder.resolve().parent == run.path.resolve() and folder.name.startswith(SIMULATION):
        write_run_report(Run.open(run.path), run.path)
    print_simulations(results)
    say(f"All figures: {folder / RESULTS}\nReport: {folder / REPORT}")
    if not results.status.isin(["ok", "partial"]).any():
        raise PolyRLError("No polymer could be simulated.")
    return results


def _run_of(source: Any) -> Run | None:
    source = source[0] if isinstance(source, list | tuple) and len(source) == 1 else source
    if isinstance(source, str | Path) and os.path.isdir(source):
        return Run.open(source)
    return source if isinstance(source, Run) else None


def _best_of(run: Run, options: SimulateOptions, protocol: Protocol, bound: UpperBound) -> list[_Entry]:
    entries: list[_Entry] = []
    for row in shortlist(run.candidates, MAX_POLYMERS).to_dict("records"):
        entry = _Entry.of(row["psmiles"], f"{run.name}, call {row['call']}", protocol)
        if entry.refusal:
            say(f"Passed over. {entry.refusal}")
            continue
        entry.predicted = {name: v for name, v in row.items() if bound == bound_of(run) or "score" not in name}
        entries.append(entry)
        if len(entries) == (options.top or _DEFAULT_TOP):
            break
    if not entries:
        raise PolyRLError(f"{run.path} has no candidate that can be simulated.")
    return entries


def _listed(options: SimulateOptions, protocol: Protocol, bound: UpperBound) -> list[_Entry]:
    table = read_table(options.polymers, options.column)
    rows = list(islice(table, min(options.top or MAX_POLYMERS + 1, MAX_POLYMERS + 1)))
    if len(rows) > MAX_POLYMERS:
        raise PolyRLError(f"{table.name} has more than the limit of {MAX_POLYMERS:,} polymers. Take some with --top.")
    entries = [_Entry.of(row.text, table.place(row), protocol) for row in rows]
    if not (accepted := [entry for entry in entries if entry.contents]):
        raise PolyRLError("\n".join(entry.refusal for entry in entries[:10]))
    for entry in entries:
        if entry.refusal:
            say(f"Refused. {entry.refusal}")
    predictor = load_predictor(options.predictor, options.endpoint)
    scored = bound if set(bound.weights) <= set(predictor.targets) else None
    for name, values in predictor([entry.text for entry in accepted]).columns(scored).items():
        for entry, value in zip(accepted, values, strict=True):
            entry.predicted[name] = value
    return entries


def _run_cells(
    folder: Path, entries: list[_Entry], options: SimulateOptions, protocol: Protocol, bound: UpperBound
) -> None:
    from polyrl_hf.md.dynamics import Platform
    from polyrl_hf.md.outcomes import Job, run_job

    atoms: dict[Path, int] = {}
    jobs: dict[Path, Job] = {}
    for number, entry in enumerate(entries, start=1):
        if not entry.contents:
            continue
        # Stereoisomers share a key, but not their cells.
        stereo = blake2b(entry.contents.segment.smiles.encode(), digest_size=3).hexdigest()
        polymer = Polymer(entry.text)
        for count in range(1, protocol.cells + 1):
            place = folder.resolve() / "cells" / f"{polymer.key}-{stereo}" / f"cell-{count}"
            label = f"Polymer {number}" + f", cell {count}" * (protocol.cells > 1)
            job = Job(label, place, entry.text, protocol.suited_to(polymer), (options.seed, count))
            entry.jobs.append(jobs.setdefault(place, job))
            atoms[place] = entry.contents.atoms
    _write_results(folder, entries, options, bound)
    if not (todo := [job for job in jobs.values() if not job.is_over]):
        return

    name = Platform.best() if options.platform == "auto" else options.platform
    workers = min(len(todo), options.num_proc or cores()) if name == "CPU" else 1
    platform = Platform(name, 1 if options.scheduler else max(1, cores() // workers))
    per_atom = platform.seconds_per_ps(size := max(atoms.values()), protocol.cutoff) / size
    seconds = [per_atom * atoms[job.folder] * job.remaining_ps for job in todo]
    say(
        f"Simulating {len(todo)} cell{'s' * (len(todo) > 1)} of up to {size:,} atoms on {name}, in {folder}. "
        f"Expect about {_duration(max(*seconds, sum(seconds) / workers))}"
        + (", were this machine to run them." if options.scheduler else ".")
    )
    for _ in ordered_map(partial(run_job, platform), todo, workers, options.scheduler, worth_forking=2):
        _write_results(folder, entries, options, bound)


def _write_results(folder: Path, entries: list[_Entry], options: SimulateOptions, bound: UpperBound) -> None:
    from polyrl_hf.md.outcomes import figure_names, summarise

    gases = list(dict.fromkeys(options.gases))
    figures = [column for name in figure_names(gases) for column in (name, f"std_{name}")]
    predicted = {
        f"pred_{end}{name}": f"{end or 'pred_' * (name != 'score')}{name}"
        for name in ("score", *(f"log10_{gas}" for gas in gases))
        for end in ("", "low_", "high_")
    }
    columns = ["psmiles", "status", *figures, "selectivity", *(f"effective_insertions_{gas}" for gas in gases)]
    columns += [*predicted, "pair", "protocol", "cells", "seconds", "openmm_seconds", "folder", "notes"]
    rows = []
    for entry in entries:
        row: dict[str, Any] = {"psmiles": entry.text, "status": "refused"}
        row |= {"pair": bound.pair, "protocol": options.protocol}
        row |= {ours: entry.predicted.get(theirs) for ours, theirs in predicted.items()} | {"notes": entry.refusal}
        if entry.jobs:
            row |= summarise(entry.jobs, bound) | {"folder": f"cells/{entry.jobs[0].folder.parent.name}"}
        rows.append([row.get(name) for name in columns])
    write_table(folder / RESULTS, columns, rows)


def _duration(seconds: float) -> str:
    size, unit = next(
        (s, u) for s, u in ((86_400, "days"), (3600, "hours"), (60, "minutes"), (0, "")) if seconds >= 2 * s
    )
    return f"{seconds / size:.0f} {unit}" if size else "2 minutes or less"
