"""Time every command at a usual size and at ten times that: `python benchmarks/everything.py [COMMAND...]`.

The command line and the plain baseline are whole processes, imports included. The API's time is that of the call alone.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pandas as pd
from timing import POLYRL, measure

import polyrl_hf
from polyrl_hf.cli import COMMANDS

HERE = Path(__file__).resolve().parent
REWARD = f"{HERE}/conductivity.py:score"
API = """
import time, polyrl_hf
command = polyrl_hf.{name}
start = time.perf_counter()
command(**{options!r})
open("seconds.txt", "w").write(str(time.perf_counter() - start))
"""


class Case(NamedTuple):
    """`options` and `plain`, the arguments of the baseline, are made from the size."""

    unit: str
    usual: int
    options: Callable[[int], dict[str, Any]]
    plain: Callable[[int], list[Any]] | None = None


def polymers(count: int) -> str:
    if not Path(name := f"polymers-{count}.csv").exists():
        measure(*POLYRL, "corpus", "--count", count, "--seed", count, "--output", name)
    return name


def measurements(count: int) -> str:
    table = pd.read_csv(HERE.parent / "polyrl_hf/data/files/permeability.csv")[["psmiles", "CO2", "N2"]].dropna()
    table.sample(count, random_state=0).to_csv(name := f"measured-{count}.csv", index=False)
    return name


def forest() -> str:
    if not Path("forest.pickle").exists():
        measure(sys.executable, HERE / "plain.py", "fit", measurements(500), "forest.pickle")
    return "forest.pickle"


def run(count: int) -> str:
    """A run whose candidates are this many corpus polymers, with their real predictions."""
    if not Path(name := f"run-{count}").exists():
        measure(*POLYRL, "design", "--algorithm", "sampling", "--max_calls", 20, "--output_dir", name)
        table = polyrl_hf.predict(polymers(count)).drop(columns=["source", "input_key"])
        table = table.assign(call=table.index + 1, step=table.index // 64 + 1, reward=table.score, novel=True)
        table.assign(source="policy").to_csv(f"{name}/samples.csv", index=False)
        table.sort_values("reward", ascending=False).to_csv(f"{name}/candidates.csv", index=False)
    return name


CASES = {
    "predict": Case("rows", 2000, lambda n: {"polymers": polymers(n)}, lambda n: [polymers(n), forest()]),
    "fit": Case("rows", 50, lambda n: {"tables": measurements(n)}, lambda n: [measurements(n), "fitted.pickle"]),
    "explain": Case("polymers", 2, lambda n: {"polymers": polymers(n)}, lambda n: [polymers(n), forest()]),
    "corpus": Case("polymers", 2000, lambda n: {"count": n}, lambda n: [polymers(n)]),
    "pretrain": Case("polymers", 2000, lambda n: {"corpus": polymers(n)}, lambda n: [polymers(n)]),
    "sample": Case("strings", 500, lambda n: {"count": n}, lambda n: [n]),
    "design": Case(
        "samples", 640, lambda n: {"algorithm": "reinvent", "reward": REWARD, "max_samples": n}, lambda n: [n]
    ),
    "report": Case("polymers", 2000, lambda n: {"runs": run(n)}, lambda n: [polymers(n)]),
    "simulate": Case(
        "% of smoke", 5, lambda n: {"polymers": "*CC(*)C(=O)OC", "protocol": "smoke", "time_scale": n / 100}
    ),
    "loop": Case("calls", 30, lambda n: {"evaluator": REWARD, "rounds": 1, "batch_size": 4, "max_calls": n}),
    "benchmark": Case("samples", 64, lambda n: {"only": "reinvent", "seeds": [0], "reward": REWARD, "max_samples": n}),
}


def launched(flags: list[Any], size: int) -> str:
    """On two processes, each with half of the batch."""
    launch = [
        sys.executable,
        "-m",
        "accelerate.commands.launch",
        "--config_file",
        HERE.parent / "accelerate_config.yaml",
    ]
    shared = ["--per_device_train_batch_size", 32, "--output_dir", f"{flags[0]}-{size}-launched"]
    return f"{measure(*launch, '-m', 'polyrl_hf', *flags, *shared).seconds:.1f}"


def time_case(name: str, size: int) -> str:
    case, command = CASES[name], COMMANDS[name]
    options = case.options(size)
    output = "output" if name in ("predict", "corpus", "sample") else "output_dir"
    flags = [name]
    for option, value in options.items():
        flags += [f"--{option}"] * (option != command.positional) + (value if isinstance(value, list) else [value])
    cli = measure(*POLYRL, *flags, f"--{output}", f"{name}-{size}-cli.csv")
    api = measure(sys.executable, "-c", API.format(name=name, options=options | {output: f"{name}-{size}-api.csv"}))
    cells = [f"`{name}`, {size:,} {case.unit}", f"{cli.seconds:.1f}", f"{float(Path('seconds.txt').read_text()):.1f}"]
    cells.append(launched(flags, size) if name in ("design", "pretrain") else "")
    cells.append(f"{max(cli.peak_mb, api.peak_mb):,.0f}")
    if case.plain:
        plain = measure(sys.executable, HERE / "plain.py", name, *case.plain(size))
        cells += [f"{plain.seconds:.1f}", f"{plain.peak_mb:,.0f}", f"{plain.seconds / cli.seconds:.1f}"]
    return f"| {' | '.join(cells + [''] * (8 - len(cells)))} |"


def main(names: list[str]) -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    print(f"polyrl --help: {measure(*POLYRL, '--help').seconds:.2f} s\n")
    print("| Work | Command, s | API, s | Launched, s | MB | Plain, s | Plain, MB | Times as fast |")
    print("|---" * 8 + "|", flush=True)
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in names or CASES:
            for size in (CASES[name].usual, 10 * CASES[name].usual):
                print(time_case(name, size), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
