"""The `polyrl` command. It imports a workflow only once the options have been read."""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NamedTuple

from polyrl_hf import __version__
from polyrl_hf.errors import PolyRLError


class Command(NamedTuple):
    options: str  # module:class under polyrl_hf.options
    summary: str
    positional: str = ""
    many: bool = False


COMMANDS = {
    "design": Command("design:DesignOptions", "Search for membrane polymers, and rank them in a report."),
    "predict": Command("predictors:PredictOptions", "Predict properties, with intervals.", "polymers", many=True),
    "fit": Command("predictors:FitOptions", "Train and validate a predictor on measurements.", "tables", many=True),
    "explain": Command("predictors:ExplainOptions", "Show which atoms drive a prediction.", "polymers", many=True),
    "simulate": Command("simulation:SimulateOptions", "Check polymers by molecular dynamics.", "polymers", many=True),
    "loop": Command("simulation:LoopOptions", "Design, evaluate and refit, round after round."),
    "corpus": Command("generators:CorpusOptions", "Build a pre-training corpus by virtual polymerisation."),
    "pretrain": Command("generators:PretrainOptions", "Train or fine-tune a generator.", "corpus"),
    "sample": Command("generators:SampleOptions", "Draw unfiltered strings from a generator."),
    "benchmark": Command("studies:BenchmarkOptions", "Run one of the paper's studies over several seeds."),
    "report": Command("studies:ReportOptions", "Build the HTML report of a run, or compare runs.", "runs", many=True),
}


def main(argv: Sequence[str] | None = None) -> None:
    arguments = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="polyrl", description="Design gas-separation polymers.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in COMMANDS.items():
        commands.add_parser(name, help=command.summary)
    name = parser.parse_args(arguments[:1] or ["--help"]).command

    for variable in ("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_PROGRESS_BARS", "HF_DATASETS_DISABLE_PROGRESS_BARS"):
        os.environ.setdefault(variable, "1")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    # The libraries make a million lasting objects. Searching those for garbage costs a second, at start and at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        _run(name, arguments[1:])
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (PolyRLError, OSError) as error:
        sys.exit(f"polyrl {name}: {error}")
    except KeyboardInterrupt:
        print(f"polyrl {name}: interrupted.", file=sys.stderr)
        sys.exit(130)


def _run(name: str, arguments: list[str]) -> None:
    from polyrl_hf.cli.flags import parse_flags

    command = COMMANDS[name]
    module, _, class_name = command.options.partition(":")
    settings = getattr(import_module(f"polyrl_hf.options.{module}"), class_name)
    flags = parse_flags(f"polyrl {name}", command.summary, settings, command.positional, command.many, arguments)
    config = flags.pop("config", None)
    # A mistake is reported before the slow imports. A resumed run has its options in its folder.
    options = None if flags.get("resume") else settings.resolve(config, flags)
    workflow = import_module(f"polyrl_hf.workflows.{name}")
    if hasattr(workflow, "stream"):
        workflow.stream(options)
    else:
        getattr(workflow, name)(config=config, **flags)
