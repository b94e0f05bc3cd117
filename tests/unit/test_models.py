import copy
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from helpers import PIM1, ROOT
from hypothesis import given
from hypothesis import strategies as st
from peft import get_peft_model
from rdkit import Chem
from transformers import AutoTokenizer, pipeline

from polyrl_hf import PolyRLError, load_prior, read_table
from polyrl_hf.models import packing, sampling
from polyrl_hf.models.codec import CUT_OFF, Codec
from polyrl_hf.models.likelihood import likelihood
from polyrl_hf.models.packing import length_groups
from polyrl_hf.models.presets import lora_config, new_model
from polyrl_hf.models.priors import SHIPPED
from polyrl_hf.models.replay import Replayed
from polyrl_hf.models.tokenization import build_tokenizer

TOKENIZER = AutoTokenizer.from_pretrained(ROOT / "tokenizer")


@pytest.fixture(scope="module", params=list(SHIPPED))
def prior(request):
    return load_prior(request.param)


def round_trip(text):
    return TOKENIZER.decode(TOKENIZER(text)["input_ids"], skip_special_tokens=True)


def plain_log_probs(model, row, codec):
    logits = model(input_ids=torch.tensor([[codec.start, *row[:-1]]])).logits[0]
    return logits.index_fill(1, torch.tensor(codec.banned), -torch.inf).log_softmax(1)


def plain_logp(model, row, codec):
    return plain_log_probs(model, row, codec)[range(len(row)), row]


def test_the_saved_tokenizer_is_the_built_one():
    assert TOKENIZER.backend_tokenizer.to_str() == build_tokenizer().backend_tokenizer.to_str()
    assert list(TOKENIZER("*CC*")) == ["input_ids", "attention_mask"]


def test_real_polymers_round_trip():
    assert all(round_trip(row.text) == row.text for row in read_table("builtin"))


@given(st.integers(1, 118), st.integers(1, 300), st.integers(-4, 4), st.integers(10, 999))
def test_any_atom_round_trips(element, isotope, charge, ring):
    symbol = Chem.GetPeriodicTable().GetElementSymbol(element)
    text = f"*/C%({ring})[{isotope}{symbol}@@H{charge:+}]C%({ring})(C)(C)Cl"
    assert round_trip(text) == text


def test_there_is_no_silent_unknown_token():
    with pytest.raises(Exception, match="UNK"):
        TOKENIZER("*C?C*")


def assert_drawn_from(model, rows, codec, tolerance):
    """Each token holds its uniform number, in the distribution of a plain pass over the whole row."""
    uniform = 1 - torch.rand(codec.max_length, len(rows), generator=torch.Generator().manual_seed(0))
    for row, numbers in zip(rows, uniform.T, strict=True):
        above = plain_log_probs(model, row, codec).exp().cumsum(1)[range(len(row)), row]
        below = above - plain_logp(model, row, codec).exp()
        assert ((below - tolerance < numbers[: len(row)]) & (numbers[: len(row)] < above + tolerance)).all()


@pytest.mark.parametrize(("check_steps", "mixed"), [(1, False), (16, False), (1, True), (16, True)])
def test_samples_are_those_of_a_plain_forward_pass(prior, check_steps, mixed, monkeypatch):
    monkeypatch.setitem(sampling.CHECK_STEPS, "cpu", check_steps)
    monkeypatch.setattr(sampling, "_WORTH_MIXED_PRECISION", 0)
    codec = Codec(prior.tokenizer, prior.model)
    with torch.autocast("cpu", enabled=mixed):
        rows = sampling.sample_tokens(prior.model, 21, codec, torch.Generator().manual_seed(0))
    assert len(set(map(len, rows))) > 4
    assert all(row.index(codec.end) == len(row) - 1 for row in rows)
    assert_drawn_from(prior.model, rows, codec, 0.03 if mixed else 1e-4)


def test_samples_follow_adapters(prior):
    torch.manual_seed(0)
    config = replace(lora_config(prior.model, alpha=2), init_lora_weights=False)
    model = get_peft_model(copy.deepcopy(prior.model), config).get_base_model().eval()
    codec = Codec(prior.tokenizer, prior.model, max_length=30)
    rows, plain = (sampling.sample_tokens(m, 12, codec, torch.Generator().manual_seed(0)) for m in (model, prior.model))
    assert rows != plain
    assert_drawn_from(model, rows, codec, 1e-4)


@pytest.mark.parametrize("check_steps", [1, 16])
@pytest.mark.parametrize("model_type", ["llama", "qwen2"])
def test_rows_that_branch_late_keep_their_own_past(model_type, check_steps, monkeypatch):
    """With grouped keys, and for a model that has only the library's cache, as every model has on an accelerator."""
    monkeypatch.setitem(sampling.CHECK_STEPS, "cpu", check_steps)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_key_value_heads": 2, "num_hidden_layers": 2}
    model = new_model("llama2", "small", TOKENIZER, model_type=model_type, initializer_range=1.0, **sizes).eval()
    codec = Codec(TOKENIZER, model, max_length=70)
    rows = sampling.sample_tokens(model, 10, codec, torch.Generator().manual_seed(0))
    assert len({row[:2] for row in rows}) < len(set(rows))
    assert sum(map(len, set(rows))) > 520  # more than the first store holds
    assert_drawn_from(model, rows, codec, 0.005)
    for row, logp in zip(rows, likelihood(model, rows, codec).logp, strict=True):
        torch.testing.assert_close(logp[: len(row)], plain_logp(model, row, codec), atol=0.02, rtol=0)


def test_a_replay_equals_its_function_without_running_it():
    calls, weight = [], torch.arange(16.0).view(4, 4)

    def function(x, y):
        calls.append(x)
        left, right = (x.float() @ weight.T).view(len(x), -1, 2).split(1, dim=1)
        joined = torch.cat([left, torch.add(right, other=y.reshape(len(y), 1, 1))], dim=2)
        joined *= 2
        joined[:, :, 0] = 7
        return joined, left.square()

    replayed = Replayed(function)
    inputs = [(torch.rand(rows, 4), torch.rand(rows)) for rows in (1, 5, 2)]
    outputs = [replayed(*pair) for pair in inputs]
    assert len(calls) == 1
    torch.testing.assert_close(outputs, [function(*pair) for pair in inputs])


def test_packed_likelihood_and_its_gradient_equal_a_plain_pass(prior, monkeypatch):
    monkeypatch.setitem(packing._GROUP_COST, "stretch", 5)
    codec = Codec(prior.tokenizer, prior.model)
    rows = codec.encode([PIM1, "*CC*", "*CCO*", PIM1, "*CC*C", PIM1 * 2, "*CC(*)C"])
    weights, parameters = torch.arange(1.0, 8), list(prior.model.parameters())
    ours = likelihood(prior.model, rows, codec).logp.sum(1)
    plain = torch.stack([plain_logp(prior.model, row, codec).sum() for row in rows])
    torch.testing.assert_close(ours, plain, atol=1e-3, rtol=1e-4)
    for a, b in zip(*(torch.autograd.grad(weights @ logp, parameters) for logp in (ours, plain)), strict=True):
        assert (a - b).norm() <= 1e-3 * b.norm() + 1e-3


def test_samples_follow_the_models_distribution():
    prior = load_prior("gru")
    codec = Codec(prior.tokenizer, prior.model, max_length=2)
    rows = sampling.sample_tokens(prior.model, 4000, codec, torch.Generator().manual_seed(0))
    commonest = max(set(rows), key=rows.count)
    assert rows.count(commonest) / 4000 == pytest.approx(
        plain_logp(prior.model, commonest, codec).sum().exp().item(), abs=0.025
    )
    assert codec.read([commonest])[1] == [(None, CUT_OFF)]


def test_generate_agrees_for_padded_batches_and_without_a_cache(prior):
    prompts = ["*O", "*c1ccc(cc1)C(C)(C)"]
    greedy = {"do_sample": False, "max_new_tokens": 8, "min_new_tokens": 8}
    together = prior.model.generate(**prior.tokenizer(prompts, padding=True, return_tensors="pt"), **greedy)
    for prompt, tokens in zip(prompts, together, strict=True):
        alone = prior.tokenizer(prompt, return_tensors="pt")["input_ids"]
        for _ in range(8):
            logits = prior.model(input_ids=alone).logits[:, -1].index_fill(1, torch.arange(3), -torch.inf)
            alone = torch.cat([alone, logits.argmax(1, keepdim=True)], 1)
        assert tokens[-8:].tolist() == alone[0, -8:].tolist()


def test_pipeline(prior):
    (output,) = pipeline("text-generation", prior.model, tokenizer=prior.tokenizer)(
        "*O", do_sample=False, max_new_tokens=100
    )
    assert output["generated_text"].count("*") in (2, 4)


@pytest.mark.parametrize(
    ("architecture", "millions"), [("gpt2", 4.81), ("llama2", 6.02), ("gru", 4.43), ("lstm", 5.88)]
)
def test_paper_sizes(architecture, millions):
    assert new_model(architecture, "paper", TOKENIZER).num_parameters() / 1e6 == pytest.approx(millions, abs=0.02)


def test_length_groups():
    assert length_groups([2, 2, 3, 50, 51], 10) == [(0, 3), (3, 5)]
    assert length_groups([2, 2, 3, 50, 51], 1000) == [(0, 5)]


def test_priors_are_small_enough():
    assert sum(path.stat().st_size for folder in SHIPPED.values() for path in folder.iterdir()) < 25e6


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "tokenizer.json", "training_index.safetensors"])
def test_a_damaged_prior_is_named(name):
    shutil.copytree(SHIPPED["gpt2"], "prior")
    Path("prior", name).write_bytes(Path("prior", name).read_bytes()[:200])
    with pytest.raises(PolyRLError, match="damaged"):
        load_prior("prior")


def test_code_in_a_priors_folder_is_never_run():
    shutil.copytree(SHIPPED["gru"], "prior")
    Path("prior/rnn.py").write_text("open('ran', 'w')")
    assert load_prior("prior").model.config.cell == "gru"
    assert not Path("ran").exists()
