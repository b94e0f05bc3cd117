from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import PDMS, PIM1, PS

from polyrl_hf import Polymer, load_predictor, loop
from polyrl_hf.data.labels import read_labels
from polyrl_hf.predictors.corrected import Result, corrected

SMALL = ("--batch_size", 3, "--max_calls", 60)
NEW = Polymer(PIM1.replace("C#N", "C(F)(F)Cl", 1))
NEIGHBOUR = Polymer(PIM1.replace("C#N", "C(F)(F)Cl"))


@pytest.fixture(scope="module")
def base():
    return load_predictor()


def test_a_measurement_corrects_its_neighbours_and_the_other_gases(base, tmp_path):
    before = base([NEW, NEIGHBOUR, PDMS])
    refitted = corrected(base, [Result(NEW, "log10_CO2", before["CO2"].mean[0] + 1)])
    refitted.save(tmp_path / "saved")
    after = load_predictor(tmp_path / "saved")([NEW, NEIGHBOUR, PDMS])
    assert after.mean == pytest.approx(refitted([NEW, NEIGHBOUR, PDMS]).mean)
    own, near, far = after["CO2"].mean - before["CO2"].mean
    assert 1 > own > 0.85
    assert near > 0.5 > far
    assert after["N2"].mean[0] - before["N2"].mean[0] > 0.7
    assert after["CO2"].std[0] < before["CO2"].std[0] / 2
    assert after.nearest[0] == NEW.canonical


def test_a_simulation_counts_for_less_and_its_bias_is_learned(base):
    polymers = [NEW, *map(Polymer, (PDMS, PS, "*CC*", "*CC(*)C#N", "*OCC*"))]
    before = base(polymers)["CO2"].mean

    def shift(offsets):
        refitted = corrected(
            base, [Result(p, "log10_CO2", v, 0.1) for p, v in zip(polymers, before + offsets, strict=True)]
        )
        assert refitted.known["key"] == base.known["key"]
        return refitted(polymers)["CO2"].mean - before

    assert np.abs(shift(1)).max() < 0.15
    assert 0.1 < shift(np.eye(6)[0])[0] < 0.6


def test_the_laboratory_loop_waits_for_its_sheet(cli, refused):
    command = ("loop", *SMALL, "--rounds", 2, "--output_dir", "out")
    assert "Fill in out/round-1/sheet.csv" in cli(*command).err
    sheet = Path("out/round-1/sheet.csv")
    blank, written = pd.read_csv(sheet), sheet.stat().st_mtime_ns
    assert "Fill in out/round-1/sheet.csv" in cli(*command).err
    assert sheet.stat().st_mtime_ns == written

    blank.assign(**{"CO2 (Barrer)": ["1000,0", "12..5", "cracked"]}).to_csv(sheet, sep=";", index=False)
    assert 'row 3: CO2 (Barrer) "12..5" is not a number' in refused(*command)
    filled = blank.assign(**{"CO2 (Barrer)": [1000, 12.5, "cracked"], "N2 (Barrer)": [10, 0.5, None]})
    blank.to_csv(sheet, index=False)
    filled.to_excel(sheet.with_suffix(".xlsx"), index=False)
    assert "Fill in out/round-2/sheet.csv" in cli("loop", "--resume", "--output_dir", "out").err

    results = pd.read_csv("out/results.csv")
    assert results.key.nunique() == 6
    assert results.source.count() == 2
    # The paper's equation 4 for 1,000 Barrer and a selectivity of 100.
    assert results.score[0] == pytest.approx(2 + 2 - (2.595 - 0.3464 * 3))
    assert results.key[0] in set(pd.read_csv("out/round-2/design/known.csv").key)
    labels = read_labels(["builtin", "out/round-1/sheet.xlsx", "out/round-2/sheet.csv"])
    assert labels.values[labels.polymers.index(Polymer(blank.psmiles[0])), labels.targets.index("log10_CO2")] == 3


def test_a_function_is_asked_once_for_each_polymer():
    asked = []

    def fluorine(completions):
        asked.extend(completions)
        return [text.count("F") + len(text) / 1000 for text in completions]

    for rounds in (1, 2):
        results = loop(evaluator=fluorine, rounds=rounds, batch_size=4, max_calls=60, output_dir="out")
    assert len(asked) == len(set(map(Polymer, asked))) == 8
    assert results.value.tolist() == pytest.approx(sorted(fluorine(list(asked)), reverse=True))
    assert np.corrcoef(load_predictor("out/predictor")(list(results.psmiles))["value"].mean, results.value)[0, 1] > 0.9


def test_simulated_rounds_are_marked_as_such(monkeypatch):
    def pretend(polymers, output_dir, **settings):
        return pd.DataFrame({"psmiles": polymers, "log10_CO2": [4.0, np.nan], "std_log10_CO2": 0.1})

    monkeypatch.setattr("polyrl_hf.workflows.evaluators.simulate", pretend)
    results = loop(evaluator="simulation", rounds=1, batch_size=2, max_calls=60, output_dir="out")
    assert results.source.dropna().tolist() == ["simulated"]
    assert not any(Polymer(text).is_ladder for text in results.psmiles)  # screen could not give their permeability
    assert load_predictor("out/predictor").known["key"] == load_predictor().known["key"]


def test_a_real_simulation_that_does_not_converge_teaches_nothing():
    tiny = {"cutoff": 0.6, "atoms": 100, "gases": ["CO2", "N2"], "time_scale": 0.02}
    results = loop(
        evaluator="simulation", protocol="smoke", simulate=tiny, rounds=1, batch_size=1, max_calls=40, output_dir="out"
    )
    assert results.source.isna().tolist() == [True]
    assert "diffusivity_CO2" in pd.read_csv("out/round-1/simulation-smoke/results.csv").notes[0]
    assert not Path("out/predictor").exists()


def test_bad_evaluators_are_refused_before_any_work(refused, tmp_path):
    assert "is not lab, simulation or" in refused("loop", "--evaluator", "simulate")
    assert "no such file" in refused("loop", "--evaluator", "missing.py:score")
    assert not list(tmp_path.iterdir())
