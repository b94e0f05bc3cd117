import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from helpers import PS, launch
from transformers import AutoModelForCausalLM, AutoTokenizer

from polyrl_hf import Polymer, design, predict
from polyrl_hf.chem.accessibility import unstable_groups
from polyrl_hf.files import claim
from polyrl_hf.options.design import ALGORITHMS
from polyrl_hf.runs.folder import Run

QUICK = ["--algorithm", "reinvent", "--per_device_train_batch_size", "16"]


@pytest.fixture(autouse=True)
def _few_pictures(monkeypatch):
    monkeypatch.setattr("polyrl_hf.reporting.run_report._DRAWN_MEASURED", 0)
    monkeypatch.setattr("polyrl_hf.workflows.design._EXPLAINED", 1)


def reward_file(body="return [-len(text) for text in completions]"):
    Path("reward.py").write_text(f"calls = []\ndef score(completions, **kwargs):\n    calls.append(1)\n    {body}\n")
    return ["--reward", "reward.py:score"]


def test_the_default_run_folder(finished_run):
    candidates, metrics = finished_run.candidates, finished_run.metrics
    assert list(candidates.columns[:5]) == ["psmiles", "key", "call", "reward", "novel"]
    assert sorted(candidates.call) == list(range(1, 151))
    assert candidates.reward.is_monotonic_decreasing
    assert [Polymer(text).key for text in candidates.psmiles] == candidates.key.tolist()
    assert candidates.key.is_unique
    assert not candidates[candidates.source == "seed"].novel.any()
    best = candidates.head(20)
    assert all(best.monomers)
    assert not any(unstable_groups(Polymer(text)) for text in best.psmiles)
    assert best.score.tolist() == pytest.approx(predict(best.psmiles.tolist()).score.tolist(), abs=1e-6)
    assert (metrics["unique_molecules"], metrics["novel_molecules"]) == (150, candidates.novel.sum())
    assert metrics["top100_mean"] == pytest.approx(candidates.reward.head(100).mean())
    model = finished_run.path / "model"
    tokens = AutoModelForCausalLM.from_pretrained(model).generate(max_new_tokens=5)
    assert AutoTokenizer.from_pretrained(model).decode(tokens[0], skip_special_tokens=True).startswith("*")


def test_a_users_reward_is_the_whole_reward_and_the_recipe_reruns_it(cli):
    assert (
        "predictions, not measurements"
        in cli("design", *QUICK, *reward_file(), "--max_samples", 100, "--max_completion_length", 40).out
    )
    run = Run.open("runs/design-1")
    assert run.candidates.reward.tolist() == [-len(text) for text in run.candidates.psmiles]
    assert run.samples.reward[run.samples.error != ""].max() < run.candidates.reward.min()
    cli("design", "--config=runs/design-1/run.yaml")
    assert Run.open("runs/design-2").samples.equals(run.samples)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("1 / 0", "raised ZeroDivisionError"),
        ("[1.0]", "wrong length"),
        ("[float('nan')] * len(completions)", "returned NaN"),
        ("None", "must return a list"),
    ],
)
def test_a_failing_reward_is_named_and_what_was_scored_is_kept(refused, fault, cause):
    reward = reward_file(f"return [1.0] * len(completions) if len(calls) < 3 else {fault}")
    assert cause in refused("design", *QUICK, *reward, "--output_dir", "run")
    run = Run.open("run")
    assert (len(run.samples), run.metrics["status"]) == (32, "failed")
    assert len(run.candidates) > 20


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--max_sample", "5"], "Did you mean max_samples"),
        (["--max_samples", "0"], "greater than 0"),
        (["--learning_rate", "-1"], "learning_rate is out of range"),
        (["--learning_rate", "fast"], "valid number"),
        (["--algorithm", "best"], "not one of"),
        (["--algorithm", "ppo", "--sigma", "3"], "Unknown option sigma"),
        (["--config", "missing.yaml"], "no such file"),
        (["--reward", "missing.py:f"], "no such file"),
        (["--prior", "gpt3"], "no such generator"),
        (["--pair", "He/N2"], "predictor has no He"),
        (["--seeds", "C=Cc1ccccc1"], "seed cannot be used"),
        (["--terms", "{type: substructure, smarts: 'C(('}"], "not valid SMARTS"),
        (["--resume"], "needs the output_dir"),
    ],
)
def test_bad_options_leave_nothing_behind(refused, arguments, cause):
    assert cause in refused("design", *arguments)
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sigmaa: 3", "Unknown option"),
        ("seed: 1\nseed: 2", "twice"),
        ("backbone: *CC*", "Quote"),
        ("- a", "option: value"),
    ],
)
def test_bad_recipes(refused, text, cause):
    Path("recipe.yaml").write_text(text)
    assert cause in refused("design", "--config", "recipe.yaml")


def test_a_run_never_overwrites_another(refused, finished_run):
    assert "not empty" in refused("design", "--output_dir", finished_run.path)
    assert "seed differs" in refused("design", "--output_dir", finished_run.path, "--resume", "--seed", 5)
    assert "has finished" in refused("design", "--output_dir", finished_run.path, "--resume")
    assert "only be raised" in refused("design", "--output_dir", finished_run.path, "--resume", "--max_calls", 9)
    with claim(Path("busy")):
        assert "Another polyrl process" in refused("design", "--output_dir", "busy")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_killed_run_resumes_to_the_same_result(cli, finished_run, number):
    """It has helper processes, unlike the others. A terminal or a batch queue signals those too."""
    helped = [sys.executable, "-c", "from polyrl_hf import cli, parallel\nwith parallel.helpers(2): cli.main()"]
    process = subprocess.Popen(
        [*helped, "design", "--max_calls", "150", "--save_steps", "1", "--output_dir", "run"],
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    while not Path("run/checkpoints/checkpoint-1/complete.json").exists():
        assert process.poll() is None
        time.sleep(0.02)
    (os.kill if number == signal.SIGKILL else os.killpg)(process.pid, number)
    assert b"Traceback" not in process.communicate()[1]
    assert process.returncode != 0
    assert Run.open("run").metrics["status"] == ("unfinished" if number == signal.SIGKILL else "interrupted")
    cli("design", "--resume", "--output_dir", "run")
    for name in ("samples.csv", "candidates.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(f"run/{name}"), pd.read_csv(finished_run.path / name))


@pytest.mark.parametrize(("algorithm", "extra"), [("ppo", ["--use_peft"]), ("genetic", ["--prior", "lstm"])])
def test_two_processes_share_one_budget(algorithm, extra):
    reward = reward_file(
        "print(*completions, sep='\\n', file=open('seen', 'a')); return [len(t) / 50 for t in completions]"
    )
    launch(
        "design",
        "--algorithm",
        algorithm,
        *extra,
        *reward,
        "--per_device_train_batch_size",
        8,
        "--max_calls",
        70,
        "--output_dir",
        "run",
    )
    seen, run = Path("seen").read_text().split(), Run.open("run")
    assert len(seen) == len(set(map(Polymer, seen))) == len(run.candidates) == 70
    first = run.samples[(run.samples.step == 1) & (run.samples.source == "policy")].psmiles
    assert first.nunique() == 16


def test_decorating_a_backbone_through_a_curriculum():
    stages = [{"max_calls": 40, "terms": [{"type": "size", "max": 30}]}]
    run = design(backbone=PS, max_calls=100, stages=stages, per_device_train_batch_size=2, output_dir="run")
    earlier = Run.open("run/stage-1")
    assert len(earlier.candidates) == 40
    assert earlier.candidates.key[0] in set(run.candidates[run.candidates.source == "seed"].key)
    edits = run.candidates[run.candidates.source == "edit"]
    assert len(edits) > 20
    assert (edits.backbone == 1).all()


def test_every_recipe_is_valid():
    from polyrl_hf import trainers
    from polyrl_hf.options.design import DesignOptions
    from polyrl_hf.options.generators import CorpusOptions, PretrainOptions
    from polyrl_hf.options.predictors import FitOptions
    from polyrl_hf.options.recipes import read_recipe, recipe_names
    from polyrl_hf.options.studies import BenchmarkOptions
    from polyrl_hf.trainers.pretraining import PretrainConfig
    from polyrl_hf.workflows.launch import trainer_config

    kinds = {
        "algorithm": DesignOptions,
        "corpus": PretrainOptions,
        "variants": BenchmarkOptions,
        "tables": FitOptions,
        "mix": CorpusOptions,
    }
    for name in recipe_names():
        (kind,) = (kinds[key] for key in read_recipe(name) if key in kinds)
        options = kind.resolve(name, {})
        if kind in (DesignOptions, PretrainOptions):
            config = (
                getattr(trainers, f"{ALGORITHMS[options.algorithm]}Config") if kind is DesignOptions else PretrainConfig
            )
            args = trainer_config(config, options)
            assert all(getattr(args, key) == value for key, value in options.model_extra.items())
