"""`polyrl benchmark`."""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from polyrl_hf.console import say
from polyrl_hf.errors import PolyRLError
from polyrl_hf.files import atomic, numbered_folder
from polyrl_hf.options.design import DesignOptions
from polyrl_hf.options.generators import PretrainOptions, Training
from polyrl_hf.options.recipes import Recipe
from polyrl_hf.options.studies import BenchmarkOptions
from polyrl_hf.parallel import cores, ordered_map
from polyrl_hf.predictors.predictor import FITTED_ON_THE_SPOT, load_predictor
from polyrl_hf.reporting.comparison import write_comparison
from polyrl_hf.runs.folder import MODEL, RECIPE, REPORT, Run, is_finished
from polyrl_hf.workflows.resuming import continuing

_STUDY_FILE = "study.yaml"
_FREE_TO_CHANGE = {"only", "seeds", "num_proc", "scheduler", "title"}


class _Job(NamedTuple):
    command: str
    folder: Path
    threads: int


def benchmark(config: Recipe = None, **overrides: Any) -> Path:
    """Run a study, by default the one on algorithms, and return its folder. See `BenchmarkOptions`."""
    options = BenchmarkOptions.resolve(config or (None if "variants" in overrides else "study-algorithms"), overrides)
    if unknown := [name for name in options.only if name not in options.variants]:
        raise PolyRLError(f"The study has no variant {unknown[0]}. It has: {', '.join(options.variants)}.")
    if odd := [name for name in options.variants if not re.fullmatch(r"\w[\w .+-]*", name)]:
        raise PolyRLError(
            f'The variant "{odd[0]}" names a folder, so use only letters, digits, spaces and . + - in it.'
        )
    variants = {
        name: {**options.common, **own} for name, own in options.variants.items() if name in (options.only or [name])
    }
    if not variants:
        raise PolyRLError("The study has no variants.")

    folder = (options.output_dir or numbered_folder("benchmark")).resolve()
    with continuing(folder, options, _FREE_TO_CHANGE, _STUDY_FILE):
        if options.study == "predictors":
            from polyrl_hf.workflows.predictor_study import compare_predictors

            options.save(folder / _STUDY_FILE)
            failures = compare_predictors(folder, options.title, variants)
        else:
            failures = _compare_searches(folder, options, variants)
    say(f"Open {folder / REPORT}")
    if failures:
        raise PolyRLError(
            "Some jobs failed, and are left out of the means:\n"
            + "\n".join(f"  {name}: {why}" for name, why in failures)
        )
    return folder


def _compare_searches(
    folder: Path, options: BenchmarkOptions, variants: dict[str, dict[str, Any]]
) -> list[tuple[str, str]]:
    limits = {"max_samples": options.max_samples, "max_calls": options.max_calls}
    shared = (limits if any(limits.values()) else {}) | (
        {"reward": options.reward, "terms": []} if options.reward else {}
    )
    planned: dict[Path, Training] = {}
    for name, own in variants.items():
        if "pretrain" in own:
            settings = dict(own.pop("pretrain"))
            planned[folder / name / "prior"] = PretrainOptions.resolve(settings.pop("config", None), settings)
            own["prior"] = str(folder / name / "prior")
        config = own.pop("config", None)
        for seed in options.seeds:
            planned[folder / name / f"seed-{seed}"] = DesignOptions.resolve(config, {**own, **shared, "seed": seed})
    options.save(folder / _STUDY_FILE)
    for run in planned.values():
        if isinstance(run, DesignOptions) and run.predictor in FITTED_ON_THE_SPOT:
            run.predictor = _fitted_once(run.predictor, folder)

    failures = {}
    threads = max(1, cores() // (options.num_proc or cores()))
    for command, kind, is_done in (("pretrain", PretrainOptions, _has_model), ("design", DesignOptions, is_finished)):
        jobs = [
            _Job(command, place, threads) for place, o in planned.items() if isinstance(o, kind) and not is_done(place)
        ]
        for job in jobs:
            planned[job.folder].save(job.folder.with_name(job.folder.name + ".yaml"))
        for job, error in ordered_map(_run, jobs, options.num_proc, options.scheduler):
            say(f"{job.folder.relative_to(folder)}: {'failed' if error else 'done'}")
            if error:
                failures[job.folder] = error
    groups = {
        name: [Run.open(place) for seed in options.seeds if (place := folder / name / f"seed-{seed}") not in failures]
        for name in variants
    }
    failed = [(str(place.relative_to(folder)), error) for place, error in failures.items()]
    write_comparison(folder, options.title, groups, failed)
    return failed


def _fitted_once(name: str, folder: Path) -> str:
    """The folder's name cannot be a variant's."""
    if not (place := folder / f"@{name}").exists():
        with atomic(place) as scratch:
            load_predictor(name).save(scratch)
    return str(place)


def _has_model(place: Path) -> bool:
    return (place / MODEL).exists()


def _run(job: _Job) -> str:
    """In a process of its own, so that no crash takes the study with it. Returns the error, if there is one."""
    start = ["--resume"] if (job.folder / RECIPE).is_file() else ["--config", f"{job.folder}.yaml"]
    command = [sys.executable, "-m", "polyrl_hf", job.command, *start, "--output_dir", str(job.folder)]
    log = Path(f"{job.folder}.log")
    with log.open("w") as file:
        code = subprocess.run(
            command, stdout=file, stderr=file, env={**os.environ, "OMP_NUM_THREADS": str(job.threads)}
        ).returncode
    return (
        "" if code == 0 else f"exit code {code}. {''.join(log.read_text(errors='replace').strip().splitlines()[-1:])}"
    )
