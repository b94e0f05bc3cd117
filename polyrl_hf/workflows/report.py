"""`polyrl report`."""

from pathlib import Path
from typing import Any

from polyrl_hf.console import say
from polyrl_hf.files import claim, numbered_folder
from polyrl_hf.options.recipes import Recipe
from polyrl_hf.options.studies import ReportOptions
from polyrl_hf.reporting.comparison import write_comparison
from polyrl_hf.reporting.run_report import write_run_report
from polyrl_hf.runs.folder import REPORT, Run


def report(runs: Any = None, config: Recipe = None, **overrides: Any) -> Path:
    """Build one run's report, or compare several, and return the page. See `ReportOptions`."""
    options = ReportOptions.resolve(config, overrides if runs is None else {**overrides, "runs": runs})
    opened = {name: Run.open(name) for name in options.runs}
    run, *others = opened.values()
    folder = options.output_dir or (numbered_folder("report") if others else run.path)
    if others:
        with claim(folder):
            write_comparison(folder, "Runs compared", {name: [run] for name, run in opened.items()}, [])
    elif folder.resolve() == run.path.resolve():  # the run may still be going, and hold its folder
        write_run_report(run, folder)
    else:
        with claim(folder):
            write_run_report(run, folder)
    say(f"Open {folder / REPORT}")
    return folder / REPORT
