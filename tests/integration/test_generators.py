import json
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
import torch
from helpers import PIM1, launch, run
from transformers import TrainerCallback

from polyrl_hf import Polymer, corpus, load_prior, pretrain, sample
from polyrl_hf.chem.reactions import polymerise
from polyrl_hf.chem.templates import FAMILIES
from polyrl_hf.models.priors import SHIPPED

QUICK = {"per_device_train_batch_size": 8, "eval_samples": 4}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return corpus(count=630, output=tmp_path_factory.mktemp("corpus") / "corpus.parquet", num_proc=1)


def test_the_corpus_is_distinct_valid_and_balanced(built):
    table = pd.read_parquet(built)
    assert len({Polymer(text).key for text in table.psmiles} & set(table.key)) == 630
    counts = Counter(table.family)
    assert set(counts) == set(FAMILIES)
    assert max(counts.values()) < 2 * min(counts.values())
    assert all(polymerise(row.family, row.monomers.split(".")).key == row.key for row in table.head(60).itertuples())


def test_own_monomers_and_mixed_tables(cli):
    Path("mine.csv").write_text("Name;SMILES\ndiamine;NCC[Ge](C)(C)CCN\nacid;OC(=O)CCC(=O)O\nhexane;CCCCCC\n")
    Path("more.txt").write_text("*CCS*\n*SCCSCC*\nCC\n")
    printed = cli("corpus", "--monomers", "mine.csv", "--no_library", "--mix", "more.txt", "--output", "c.csv").err
    assert set(map(Polymer, pd.read_csv("c.csv").psmiles)) == {
        Polymer("*CCS*"),
        Polymer("*NCC[Ge](C)(C)CCNC(=O)CCC(*)=O"),
    }
    assert "all that these inputs give" in printed
    assert pd.read_csv("c.rejected.csv").text.tolist() == ["CCCCCC", "CC"]


def test_an_empty_corpus_is_an_error(refused):
    assert "empty" in refused("corpus", "--no-library")
    assert not Path("corpus.parquet").exists()
    Path("bad.csv").write_text("smiles\nCC\n*CC\n")
    assert "empty" in refused("pretrain", "bad.csv")


@pytest.mark.parametrize("architecture", list(SHIPPED))
def test_pretraining_learns_and_records_its_polymers(built, architecture):
    folder = pretrain(built, architecture=architecture, max_steps=20, learning_rate=0.03, eval_on_start=True, **QUICK)
    evaluations = [
        entry for entry in json.loads((folder / "metrics.json").read_text())["history"] if "eval_loss" in entry
    ]
    assert evaluations[-1]["eval_loss"] < evaluations[0]["eval_loss"] - 0.7
    assert evaluations[0]["eval_validity"] == 0
    index = load_prior(folder).index
    assert 0.9 < pd.read_parquet(built).key.map(index.has_polymer).mean() < 0.99
    assert not index.has_polymer(Polymer("*CC[Se]*").key)


def test_fine_tuning_with_lora_keeps_the_index_and_reports_long_polymers():
    own = [f"*CC(*){'C' * n}[Se]C" for n in range(1, 20)]
    Path("own.txt").write_text("\n".join([*own, "*" + "C" * 300 + "O*", "CC"]))
    folder = pretrain("own.txt", prior="gru", use_peft=True, max_steps=5, **QUICK)
    assert sorted(reason[:9] for reason in pd.read_csv(folder / "rejected.csv").reason) == ["has no ch", "is longer"]
    tuned, base = load_prior(folder), load_prior("gru")
    assert all(map(tuned.index.has_polymer, [Polymer(PIM1).key, Polymer(own[0]).key]))
    assert torch.equal(tuned.model.lm_head.weight, base.model.lm_head.weight)
    assert not torch.equal(tuned.model.rnn.weight_hh_l0, base.model.rnn.weight_hh_l0)


def test_interrupted_pretraining_resumes_to_the_same_weights(built, monkeypatch, cli):
    settings = {"max_steps": 6, "save_steps": 2, "respell_probability": 0.5, **QUICK}
    unbroken = load_prior(pretrain(built, **settings)).model

    def crash(self, args, state, control, **kwargs):
        if state.global_step == 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(TrainerCallback, "on_step_begin", crash)
        with pytest.raises(KeyboardInterrupt):
            pretrain(built, output_dir="broken", **settings)
    cli("pretrain", "--resume", "--output_dir", "broken")
    resumed = load_prior("broken").model
    assert all(map(torch.equal, resumed.parameters(), unbroken.parameters()))


def test_pretraining_on_two_processes(built):
    launch("pretrain", built, "--per_device_train_batch_size", 16, "--eval_samples", 4, "--output_dir", "out")
    metrics = json.loads(Path("out/metrics.json").read_text())
    assert metrics["history"][-1]["step"] == 19  # about 600 polymers, 32 at a time
    assert metrics["eval_loss"] < 4


@pytest.mark.parametrize("name", list(SHIPPED))
def test_shipped_priors_write_valid_and_varied_polymers(name):
    drawn = sample(prior=name, count=200, seed=1)
    polymers = set(map(Polymer, drawn.psmiles[drawn.error == ""]))
    assert len(polymers) > 175
    assert any(polymer.is_ladder for polymer in polymers)
    assert any("Si" in polymer.psmiles for polymer in polymers)


def test_the_sample_command_is_seeded(cli):
    first, same, other = (cli("sample", "--count", 5, "--seed", seed).out for seed in (1, 1, 2))
    assert first == same != other
    assert first.startswith("psmiles,error\n*")


def test_priors_generate_without_our_package():
    script = """
import sys
sys.modules["polyrl_hf"] = None
from transformers import AutoModelForCausalLM, AutoTokenizer
for folder in sys.argv[1:]:
    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=True)
    model = AutoModelForCausalLM.from_pretrained(folder, trust_remote_code=True)
    tokens = model.generate(**tokenizer("", return_tensors="pt"), do_sample=False)
    print(tokenizer.decode(tokens[0], skip_special_tokens=True))
"""
    printed = run(
        sys.executable, "-c", script, *SHIPPED.values(), env={"HF_MODULES_CACHE": str(Path("modules").resolve())}
    )
    assert len([Polymer(text) for text in printed.stdout.split()]) == 4
