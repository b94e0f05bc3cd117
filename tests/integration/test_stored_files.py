"""Files that an earlier release wrote must keep opening, and keep their meaning."""

import shutil

import pytest
import torch
from helpers import DATA

from polyrl_hf import Polymer, load_predictor, load_prior, report
from polyrl_hf.runs.folder import Run
from polyrl_hf.runs.ledger import Ledger

STORED = DATA / "format-1"


def test_a_predictor():
    estimate = load_predictor(STORED / "predictor")(["*CC(*)CCF"])["CO2"]
    assert [part[0] for part in estimate] == pytest.approx([0.80753, 0.66573, -0.34680, 1.96186], abs=1e-4)


def test_a_prior():
    prior = load_prior(STORED / "prior")
    logits = prior.model(torch.tensor([[1, 49]])).logits[0, -1, :3]
    assert logits.tolist() == pytest.approx([-0.3417, 0.0646, 0.2691], abs=1e-3)
    assert prior.index.has_polymer(Polymer("*C*").key)


def test_a_run():
    run = Run.open(shutil.copytree(STORED / "run", "run"))
    assert [Polymer(text).key for text in run.candidates.psmiles] == run.candidates.key.tolist()
    assert {candidate.key for candidate in Ledger.load(STORED / "ledger.json").candidates} <= set(run.candidates.key)
    assert "20 polymers scored" in report("run").read_text()
