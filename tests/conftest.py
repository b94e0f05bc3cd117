import os

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ.pop("POLYRL_DATA_DIR", None)

import csv
import random

import pytest
from hypothesis import settings

from polyrl_hf import Polymer, read_table
from polyrl_hf.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _few_pictures(monkeypatch):
    """Every run would otherwise draw the same 700 measured polymers. `finished_run` still does."""
    monkeypatch.setattr("polyrl_hf.reporting.run_report._DRAWN_MEASURED", 20)


@pytest.fixture
def cli(capsys):
    """Run a command here, and return what it printed."""

    def run(*arguments):
        main([str(argument) for argument in arguments])
        return capsys.readouterr()

    return run


@pytest.fixture
def refused(cli):
    """Run a command that must fail, and return its message."""

    def run(*arguments):
        with pytest.raises(SystemExit) as caught:
            cli(*arguments)
        assert isinstance(caught.value.code, str)
        return caught.value.code

    return run


@pytest.fixture
def scheduler():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(scope="session")
def measurements(tmp_path_factory):
    """Sixty distinct polymers of the built-in table, with CO2 and N2."""
    rows = {Polymer(row.text): row.cells[:3] for row in read_table("builtin") if all(row.cells[:3])}
    path = tmp_path_factory.mktemp("tables") / "measurements.csv"
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([["psmiles", "CO2", "N2"], *random.Random(0).sample(list(rows.values()), 60)])
    return path


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory):
    from polyrl_hf import design

    return design(max_calls=150, output_dir=tmp_path_factory.mktemp("runs") / "default")
