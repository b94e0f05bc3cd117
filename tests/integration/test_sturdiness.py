"""Kills, full disks, rivals and oversized input, against real processes."""

import gzip
import os
import resource
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from helpers import COMMAND, PDMS, PS, run

from polyrl_hf.files import claim

SIMULATE = ["simulate", PDMS, PS, "--protocol", "smoke", "--cutoff", "0.6", "--atoms", "1", "--time_scale", "0.1"]
SIMULATE += ["--no-tg", "--no-diffusion", "--gases", "N2", "--output_dir", "out"]


def start(*arguments, limits=()):
    def restrict():
        for kind, most in limits:
            resource.setrlimit(kind, (most, most))

    options = {"stderr": subprocess.PIPE, "stdout": subprocess.DEVNULL, "text": True, "start_new_session": True}
    return subprocess.Popen([*COMMAND, *map(str, arguments)], preexec_fn=restrict, **options)


def failure(process):
    message = process.communicate(timeout=300)[1]
    assert process.returncode == 1, message[-2000:]
    assert "Traceback" not in message, message[-2000:]
    return message


def wait_for(pattern, process):
    while not any(Path().glob(pattern)):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)


def visible_files(folder="."):
    return {p.as_posix() for p in Path(folder).rglob("*") if p.is_file() and not any(s[0] == "." for s in p.parts)}


@pytest.mark.parametrize("command", [("predict", "builtin"), ("corpus", "--count", 10**6)], ids=lambda c: c[0])
def test_a_killed_table_never_appears(command):
    process = start(*command, "--output", "out.csv")
    wait_for(".partial-*", process)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert visible_files() == set()


def test_of_two_commands_with_one_output_the_later_gives_way():
    process = start("predict", "builtin", "--output", "out.csv")
    wait_for(".partial-*", process)
    Path("out.csv").write_text("the other's")
    assert "already exists" in failure(process)
    assert Path("out.csv").read_text() == "the other's"


def test_a_killed_simulation_keeps_out_rivals_and_goes_on(cli, refused):
    process = start(*SIMULATE)
    wait_for("out/cells/*/cell-1/checkpoints/compress-03.*", process)
    assert "Another polyrl process" in refused(*SIMULATE)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert pd.read_csv("out/results.csv").status.tolist() == ["unfinished"] * 2
    kept = {path: path.stat().st_mtime_ns for path in Path().glob("out/cells/*/*/checkpoints/[bc]*")}
    cli(*SIMULATE)
    assert set(pd.read_csv("out/results.csv").status) <= {"ok", "partial"}
    assert kept == {path: path.stat().st_mtime_ns for path in kept}


@pytest.mark.parametrize("command", ["design", "loop", "benchmark", "fit builtin", f"explain {PS}", "pretrain builtin"])
def test_a_folder_has_one_writer(refused, command):
    with claim(Path("out")):
        assert "Another polyrl process" in refused(*command.split(), "--output_dir", "out")
    assert visible_files() == set()


@pytest.mark.parametrize(
    ("command", "whole"),
    [
        ("predict builtin --output out.csv", set()),
        ("fit builtin --model svr --folds 2 --output_dir out", set()),
        ("pretrain builtin --max_steps 1 --eval_samples 2 --output_dir out", {"out/run.yaml"}),
        ("design --algorithm reinvent --max_calls 30 --output_dir out", {"out/run.yaml", "out/candidates.csv"}),
    ],
    ids=lambda value: value.split()[0] if isinstance(value, str) else "",
)
def test_a_full_disk_is_an_error_and_leaves_no_false_result(command, whole):
    assert "File too large" in failure(start(*command.split(), limits=[(resource.RLIMIT_FSIZE, 200_000)]))
    assert whole <= visible_files()
    assert not {"out.csv", "out/model", "out/report.html"} & {path.as_posix() for path in Path().rglob("*")}
    assert not list(Path().rglob("complete.json"))


def test_oversized_input_is_refused_within_small_limits():
    with gzip.open("line.csv.gz", "wt", compresslevel=1) as file:
        file.writelines(["*" + "C" * 2**20] * 64)
    with zipfile.ZipFile("book.xlsx", "w") as archive:
        archive.writestr("xl/sharedStrings.xml", "")
        archive.filelist[0].file_size = 2**31 - 2
    laughs = [f"a{k}: &a{k} [{', '.join([f'*a{k - 1}' if k else '0'] * 9)}]" for k in range(12)]
    Path("laughs.yaml").write_text("\n".join(laughs))
    Path("deep.yaml").write_text("pair: " + "[" * 2000)
    Path("large.yaml").write_text("# x\n" * 300_000)
    cases = {
        ("predict", "line.csv.gz"): "100,000 characters",
        ("predict", "book.xlsx"): "limit of 1 GB",
        ("predict", "*" + "C" * 6000 + "*"): "5000 characters",
        ("predict", "*" + "C(" * 600 + "C" + ")" * 600 + "*"): "500 atoms",
        ("design", "--config", "laughs.yaml"): "30 aliases",
        ("design", "--config", "deep.yaml"): "not valid YAML",
        ("design", "--config", "large.yaml"): "limit of 1 MB",
        ("design", "--max_calls", 10**9): "max_calls",
    }
    for arguments, expected in cases.items():
        assert expected in failure(start(*arguments, limits=[(resource.RLIMIT_CPU, 20), (resource.RLIMIT_DATA, 2**30)]))


def test_a_crowded_ladder_is_drawn_within_small_limits():
    crowded = "*Oc1c(O*)c(S(=O)(=O)c1ccccc1)c2Oc3c(Oc2c1C(F)(F)F)cc1c(c3)"
    crowded += "C2(C)c3cc(C(C)C)c(C(C)C)cc3C1(C)c1c2cc(*)c(c1)*"
    limit = "import resource; resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))"
    svg = run(
        sys.executable, "-c", f"{limit}; from polyrl_hf.chem.drawing import draw; print(draw({crowded!r}))"
    ).stdout
    assert svg.startswith("<svg")
    assert "nan" not in svg


def test_the_python_api_prints_nothing_of_the_libraries():
    script = "import polyrl_hf; polyrl_hf.design(algorithm='reinvent', max_samples=200, save_steps=1, output_dir='out')"
    assert run(sys.executable, "-c", script, env={"HF_HUB_DISABLE_PROGRESS_BARS": "0"}).stderr == ""
