import io
import json
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import pandas as pd
import pytest
from helpers import PDMS, PIM1, PS, free_port, public_model, run

from polyrl_hf import Polymer, PolyRLError, fit, load_predictor, predict
from polyrl_hf.predictors.llm import LanguageModel
from polyrl_hf.predictors.predictor import NO_ANSWER


def test_predict_keeps_every_row_and_column(cli):
    Path("in.csv").write_text(f"id;SMILES;score\n007;{PS};a\n008;C=C;=1+1\n009;;c\n010;[*]C(c1ccccc1)C[*];d\n")
    printed = cli("predict", "in.csv")
    table = pd.read_csv(io.StringIO(printed.out), dtype={"id": str})
    assert list(table.columns[:7]) == ["id", "SMILES", "input_score", "canonical", "key", "error", "score"]
    assert (table.id.tolist(), table.input_score[1]) == (["007", "008", "009", "010"], "'=1+1")
    assert table.error.isna().tolist() == table.score.notna().tolist() == [True, False, False, True]
    assert table.score[0] == table.score[3]
    assert table.low_log10_CO2[0] < table.pred_log10_CO2[0] < table.high_log10_CO2[0]
    assert "in.csv, row 3" in printed.err


def test_streaming_on_two_processes_equals_one(cli, refused):
    cli("predict", "builtin", "--output", "out.parquet", "--num_proc", 2)
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), predict("builtin", num_proc=1))
    assert "already exists" in refused("predict", PS, "--output", "out.parquet")
    assert "no such file" in refused("predict", "missing.csv")
    assert "no chain ends" in refused("predict", "C=Cc1ccccc1")


def test_predict_and_help_stay_light():
    script = "import sys; from polyrl_hf.cli import main; print('numpy' in sys.modules); "
    script += "main(['predict', '*CC*']); print({'torch', 'sklearn', 'pandas'} & set(sys.modules))"
    lines = run(sys.executable, "-c", script).stdout.splitlines()
    assert (lines[0], lines[-1]) == ("False", "set()")


def test_fit_reads_a_spreadsheets_file_like_a_clean_one(measurements):
    rows = measurements.read_text().replace(",", ";").replace(".", ",").replace("psmiles;CO2;N2", "PSMILES;co2;n2")
    Path("sheet.csv").write_bytes(("Messwerte für 2020;;\n;;\n" + rows.replace("\n", "\r\n;;\r\n")).encode("cp1252"))
    clean, messy = (fit(table, model="rf", folds=2) for table in (measurements, "sheet.csv"))
    assert (clean / "model/model.safetensors").read_bytes() == (messy / "model/model.safetensors").read_bytes()
    assert "MAE / RMSE by cluster" in (clean / "model/README.md").read_text()
    assert (clean / "model/parity.png").read_bytes().startswith(b"\x89PNG")


def test_fit_any_property_from_several_tables(cli, measurements):
    others = pd.DataFrame(
        {"smiles": [f"*CC(*){'C' * n}" for n in range(1, 26)], "Tg (K)": [400 - 5.0 * n for n in range(1, 26)]}
    )
    others.loc[25] = ["*CC*", None]
    others.to_excel("tg.xlsx")
    cli("fit", measurements, "tg.xlsx", "--folds", 2, "--output_dir", "mine")
    table = predict([f"*CC(*){'C' * 12}"], predictor="mine")
    assert table["pred_Tg (K)"][0] == pytest.approx(340, abs=5)
    assert np.isfinite(table.score[0])


def test_explain_writes_values_that_add_up_and_pictures(cli):
    cli("explain", PDMS, "CC", "--output_dir", "why")
    values = pd.read_csv("why/shap.csv")
    assert values[values.row == 1].score.sum() == pytest.approx(predict(PDMS).score[0], abs=1e-5)
    assert values[values.row == 2].kind.tolist() == ["error"]
    assert "ellipse" in Path("why/figures/row-1-1.svg").read_text()


def test_chat_export(measurements):
    lines = fit(measurements, export_chat="chat.jsonl").read_text().splitlines()
    row = pd.read_csv(measurements).iloc[0]
    chats = {chat[1]["content"]: chat[2]["content"] for chat in (json.loads(line)["messages"] for line in lines)}
    assert (
        chats[f"log10_CO2, log10_N2 of {Polymer(row.psmiles).canonical}"]
        == f"{np.log10(row.CO2):.2f}, {np.log10(row.N2):.2f}"
    )


@pytest.fixture
def short_table(tmp_path):
    rows = [f"*C{'C' * (n % 5)}{end}*,{value + n / 100}" for end, value in (("O", 2), ("S", 1)) for n in range(5)]
    rows += [f"*C({'C' * (n + 1)}){end}*,{value + n / 100}" for end, value in (("O", 2), ("S", 1)) for n in range(6)]
    (path := tmp_path / "short.csv").write_text("\n".join(["smiles,log10_CO2", *rows]))
    return path


def test_an_encoder_learns_and_reloads(short_table):
    base = public_model("sentence-transformers/all-MiniLM-L6-v2")
    predictor = load_predictor(fit(short_table, model="encoder", base_model=base, num_train_epochs=6))
    ether, thioether, twin, too_long = predictor(["*CC(C)CO*", "*CC(C)CS*", "*OCC(C)C*", "*" + "C(C)" * 200 + "O*"])[
        "CO2"
    ].mean
    assert ether == twin > thioether + 0.3
    assert np.isnan(too_long)


def test_a_language_model_here_and_behind_a_real_server(short_table):
    from tokenizers import ByteLevelBPETokenizer
    from transformers import AutoModelForCausalLM, LlamaConfig, PreTrainedTokenizerFast, set_seed

    # A chat model that is small enough to train here.
    core = ByteLevelBPETokenizer()
    core.train_from_iterator(
        ["system user assistant Answer with numbers. log10_CO2 of"] * 2, special_tokens=["<end>"], show_progress=False
    )
    template = "{% for m in messages %}{{ m.role }}\n{{ m.content }}<end>{% endfor %}"
    template += "{% if add_generation_prompt %}assistant\n{% endif %}"
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=core._tokenizer, eos_token="<end>", pad_token="<end>", chat_template=template
    )
    shape = {"num_hidden_layers": 1, "hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 4}
    set_seed(0)
    config = LlamaConfig(vocab_size=len(tokenizer), initializer_range=0.2, eos_token_id=0, bos_token_id=None, **shape)
    AutoModelForCausalLM.from_config(config).save_pretrained("base")
    tokenizer.save_pretrained("base")
    folder = fit(short_table, model="llm", base_model="base", num_train_epochs=40, learning_rate=0.01)
    texts = pd.read_csv(short_table).smiles.tolist()
    local = predict(texts, predictor=folder)
    assert local.pred_log10_CO2.between(0.9, 2.2).mean() > 0.8

    untrained = load_predictor(folder)
    untrained.model = LanguageModel(AutoModelForCausalLM.from_pretrained("base"), untrained.model.tokenizer)
    untrained.model.network.config.targets = ["log10_CO2"]
    babble = predict([PIM1], predictor=untrained)
    assert (babble.error[0], babble.pred_log10_CO2.isna()[0]) == (NO_ANSWER, True)

    port, network = free_port(), str(folder.resolve() / "model/network")
    serve = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        network,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--dtype",
        "float32",
    ]
    with subprocess.Popen(serve) as server:
        try:
            while not _answers(f"http://127.0.0.1:{port}/health"):
                assert server.poll() is None
                time.sleep(0.3)
            address = f"http://127.0.0.1:{port}/v1"
            hosted = fit(short_table, model="endpoint", base_model=network, endpoint=address)
            remote = predict(texts, predictor=hosted, endpoint=address)
        finally:
            server.terminate()
    assert np.isclose(remote.pred_log10_CO2, local.pred_log10_CO2, equal_nan=True).mean() > 0.9
    with pytest.raises(PolyRLError, match="--endpoint"):
        load_predictor(hosted)
    with pytest.raises(PolyRLError, match="did not answer"):
        predict(texts, predictor=hosted, endpoint=address)


def _answers(url):
    try:
        return urlopen(url, timeout=2).status == 200
    except OSError:
        return False
