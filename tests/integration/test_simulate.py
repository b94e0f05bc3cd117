import shutil
import struct
import sys

import openmm
import pandas as pd
import pytest
from helpers import PDMS, PS
from openmm import app

from polyrl_hf import simulate
from polyrl_hf.md import outcomes
from polyrl_hf.md.dynamics import Engine

TINY = ("--protocol", "smoke", "--cutoff", 0.6, "--atoms", 100, "--gases", "co2", "n2")
SHORT = (*TINY, "--time_scale", 0.02, "--no-tg", "--no-diffusion")


def test_every_stage_runs_and_resumes(cli, tmp_path):
    command = ("simulate", PDMS, "*C[Ge](C)(C)*", *TINY, "--time_scale", 0.5, "--output_dir", "out")
    printed = cli(*command)
    assert printed.err.index("has Ge") < printed.err.index("Expect about") < printed.err.index("100%, cooling")
    row, refused = pd.read_csv("out/results.csv").to_dict("records")
    assert (refused["status"], row["status"]) == ("refused", "partial")
    (cell,) = tmp_path.glob("out/cells/*/cell-1")
    structure = app.PDBFile(str(cell / "cell.pdb"))
    system = openmm.XmlSerializer.deserialize((cell / "system.xml").read_text())
    assert structure.topology.getNumAtoms() == system.getNumParticles()
    grams = sum(atom.element.mass._value for atom in structure.topology.atoms()) / 602.214
    assert grams / structure.topology.getUnitCellDimensions().x ** 3 == pytest.approx(0.98, rel=0.2)
    assert struct.unpack("<i4si", (cell / "trajectories/diffuse-01.dcd").read_bytes()[:12]) == (84, b"CORD", 1000)
    # 50 ps are far too few for diffusion. What is missing has its reason, and what is there has its error.
    assert pd.isna([row["diffusivity_CO2"], row["log10_CO2"], row["score"]]).all()
    for name in ("density", "ffv", "tg", "solubility_N2", "diffusivity_CO2"):
        assert name in row["notes"] if pd.isna(row[name]) else row[f"std_{name}"] > 0
    assert "simulations, not measurements" in (tmp_path / "out/report.html").read_text()

    before = {path: path.stat().st_mtime_ns for path in cell.glob("checkpoints/*")}
    for name in ("figures.json", "checkpoints/cool-09.safetensors"):
        (cell / name).unlink()
    cli("simulate", "--resume", "--output_dir", "out")
    assert [path.stem for path, time in before.items() if path.stat().st_mtime_ns != time] == ["cool-09"]
    assert pd.read_csv("out/results.csv").ffv.equals(pd.Series([row["ffv"], None]))


def test_a_runs_best_appear_in_its_report(cli, refused, finished_run, scheduler, tmp_path):
    shutil.copytree(finished_run.path, "run")
    cli("simulate", "run", "--top", 2, *SHORT, "--scheduler", scheduler)
    results = pd.read_csv("run/simulation-smoke/results.csv").merge(finished_run.candidates, on="psmiles")
    assert results.pred_score.tolist() == pytest.approx(results.score_y.tolist())
    assert (tmp_path / "run/report.html").read_text().count("smoke protocol") == len(results) == 2
    assert "this list lacks" in refused("simulate", "run", "--top", 1, *SHORT)
    assert "seed differs" in refused("simulate", "run", "--top", 2, "--seed", 1, *SHORT)


def test_a_cell_that_blows_up_is_rebuilt_and_then_given_up(cli, monkeypatch, tmp_path):
    run = Engine.run

    def explode(engine, leg, on_frame):
        if any(27 < engine.system.getParticleMass(k)._value < 29 for k in range(10)):
            engine.context.setVelocitiesToTemperature(1e12)
            engine.moving = True
        return run(engine, leg, on_frame)

    monkeypatch.setattr(Engine, "run", explode)
    cli("simulate", PDMS, PS, *SHORT, "--num_proc", 1, "--output_dir", "out")
    results = pd.read_csv("out/results.csv")
    assert results.status[0] == "failed" != results.status[1]
    assert "blew up" in results.notes[0]
    assert len(list(tmp_path.glob("out/cells/*/cell-1-failed-*"))) == outcomes.ATTEMPTS


def test_refusals_come_before_any_work(refused, tmp_path):
    assert "S bonded to C F F F F F" in refused("simulate", "*CC(*)S(F)(F)(F)(F)F", "--output_dir", "out")
    assert "no chain ends" in refused("simulate", "C=Cc1ccccc1", "--output_dir", "out")
    assert "both of its gases" in refused("simulate", PS, "--pair", "H2/N2", "--output_dir", "out")
    assert not list(tmp_path.iterdir())


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "openmm", None)
    with pytest.raises(ValueError, match=r'pip install "polyrl-hf\[md\]"'):
        simulate(PS)
