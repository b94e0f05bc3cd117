"""The commands of docs/guides.md, with options added that make them small."""

import json
import re
import shlex
import threading
from pathlib import Path

import pandas as pd
from helpers import PDMS, PS, ROOT, launch
from hub_stand_in import Hub
from rdkit import Chem

from polyrl_hf import Polymer

SMALLER = {
    "fit": ["--model", "svr", "--folds", 2],
    "design": ["--max_calls", 110],
    "corpus": ["--count", 200],
    "pretrain": ["--prior", "llama2", "--max_steps", 2, "--eval_samples", 2],
}


def follow(cli, heading):
    section = (ROOT / "docs/guides.md").read_text().partition(f"## {heading}")[2]
    for line in re.search(r"```bash\n(.*?)```", section, re.S)[1].splitlines():
        start, arguments = re.fullmatch(r"(polyrl|accelerate launch .*? -m polyrl_hf) (.*)", line).groups()
        command, *words = shlex.split(arguments)
        (cli if start == "polyrl" else launch)(command, *words, *SMALLER.get(command, []))


def test_own_spreadsheet(cli, measurements):
    table = pd.read_csv(measurements).rename(columns={"N2": "CH4"})
    table.assign(Tg=250 + 12 * table.psmiles.str.count("c")).to_excel("membranes.xlsx", index=False)
    follow(cli, "Fit on your spreadsheet")
    candidates = pd.read_csv("sweetening/candidates.csv").fillna({"unmet": ""})
    assert candidates.unmet.str.contains("Tg").equals(candidates.pred_Tg < 450)
    assert "CO2/CH4 membrane candidates" in Path("sweetening/report.html").read_text()


def test_own_backbone(cli):
    follow(cli, "Decorate")
    candidates = pd.read_csv("decorated/candidates.csv").fillna({"unmet": ""})
    kept = [Polymer(text).oligomer(2) for text in candidates.psmiles[~candidates.unmet.str.contains("backbone")]]
    assert len(kept) > 10
    assert all(mol.HasSubstructMatch(Chem.MolFromSmarts("cOC(=O)Oc1ccc(C([#6])([#6])c)cc1")) for mol in kept)


def test_own_list(cli):
    Path("ideas.csv").write_text(f"name,structure\nPS,{PS}\nstyrene,C=Cc1ccccc1\nPDMS,{PDMS}\n")
    follow(cli, "Screen")
    screened = pd.read_csv("screened.csv", index_col="name")
    assert screened.pred_log10_CO2["PDMS"] > screened.pred_log10_CO2["PS"] + 1
    assert "no chain ends" in screened.error["styrene"]
    assert set(pd.read_csv("why/shap.csv").psmiles) == set(screened.structure)


def test_pretrain_tune_and_push(cli, monkeypatch):
    with Hub() as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        for name, value in hub.environment.items():
            monkeypatch.setenv(name, value)
        follow(cli, "Pre-train")
        hub.shutdown()
    assert hub.private == {"user/tuned": True}
    assert hub.files["user/tuned"]["model.safetensors"] != Path("my-prior/model/model.safetensors").read_bytes()


def test_the_notebook_runs_and_a_polymer_draws_itself():
    names = {}
    for cell in json.loads((ROOT / "docs/tour.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]).replace("max_calls=500", "max_calls=40"), names)
    assert names["best"]._repr_svg_().startswith("<svg")
    assert len(names["run"].candidates) == 40
