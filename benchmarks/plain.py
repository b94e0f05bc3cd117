"""What one would write without this package: `python benchmarks/plain.py NAME ARGUMENTS...`.

Each imports only what it needs. None checks its input, knows a polymer's identity, or gives an interval.
"""

import csv
import pickle
import sys
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

PRIOR = Path(__file__).parent.parent / "polyrl_hf/models/files/gpt2"


def rows(table: str) -> list[dict[str, str]]:
    with open(table, newline="") as file:
        return list(csv.DictReader(file))


def morgan(table: str) -> Any:
    import numpy as np
    from rdkit import Chem
    from rdkit.Chem import rdFingerprintGenerator

    generator = rdFingerprintGenerator.GetMorganGenerator(radius=3)
    return np.array([generator.GetCountFingerprintAsNumPy(Chem.MolFromSmiles(row["psmiles"])) for row in rows(table)])


def fit(table: str, output: str) -> None:
    """The paper's kind of forest, with one five-fold validation."""
    import numpy as np
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.model_selection import cross_val_predict

    x, y = morgan(table), np.log10([[float(row["CO2"]), float(row["N2"])] for row in rows(table)])
    forest = RandomForestRegressor(n_jobs=-1)
    cross_val_predict(forest, x, y)
    Path(output).write_bytes(pickle.dumps(forest.fit(x, y)))


def predict(table: str, forest: str) -> None:
    pickle.loads(Path(forest).read_bytes()).predict(morgan(table))


def explain(table: str, forest: str) -> None:
    import shap

    shap.TreeExplainer(pickle.loads(Path(forest).read_bytes())).shap_values(morgan(table), check_additivity=False)


def corpus(table: str) -> None:
    """React each row's monomers by our templates, and write the product and its scaffold. The joints are left open."""
    from functools import cache

    from rdkit import Chem, RDLogger
    from rdkit.Chem import rdChemReactions
    from rdkit.Chem.Scaffolds import MurckoScaffold

    from polyrl_hf.chem.templates import FAMILIES

    RDLogger.DisableLog("rdApp.*")
    reaction = cache(rdChemReactions.ReactionFromSmarts)
    for row in rows(table):
        unit = Chem.RWMol()
        for role, monomer in zip(FAMILIES[row["family"]], row["monomers"].split("."), strict=True):
            mol = Chem.MolFromSmiles(monomer)
            for _ in range(role.sites):
                for (mol,) in reaction(f"({role.group})>>({role.link})").RunReactants((mol,), maxProducts=1):  # noqa: B020
                    Chem.SanitizeMol(mol, catchErrors=True)
            unit.InsertMol(mol)
        if not Chem.SanitizeMol(unit, catchErrors=True):
            print(Chem.MolToSmiles(unit), MurckoScaffold.MurckoScaffoldSmiles(mol=unit))


def report(table: str) -> None:
    """Only pictures, of up to 1,500 polymers."""
    from rdkit import Chem
    from rdkit.Chem import Draw

    print(Draw.MolsToGridImage([Chem.MolFromSmiles(row["psmiles"]) for row in rows(table)[:1500]], useSVG=True))


def sample(count: str) -> None:
    from rdkit import Chem, RDLogger
    from transformers import AutoModelForCausalLM, AutoTokenizer

    RDLogger.DisableLog("rdApp.*")
    model, tokenizer = AutoModelForCausalLM.from_pretrained(PRIOR), AutoTokenizer.from_pretrained(PRIOR)
    for done in range(0, int(count), 512):
        tokens = model.generate(num_return_sequences=min(512, int(count) - done))
        for text in tokenizer.batch_decode(tokens, skip_special_tokens=True):
            print(text, Chem.MolFromSmiles(text) is not None)


def pretrain(table: str) -> None:
    import transformers as hf

    tokenizer = hf.AutoTokenizer.from_pretrained(PRIOR, padding_side="right")
    encoded = [tokenizer(row["psmiles"] + tokenizer.eos_token) for row in rows(table)]
    args = hf.TrainingArguments(mkdtemp(dir="."), per_device_train_batch_size=64, num_train_epochs=1, use_cpu=True)
    model = hf.AutoModelForCausalLM.from_config(hf.AutoConfig.from_pretrained(PRIOR))
    hf.Trainer(model, args, hf.DataCollatorForLanguageModeling(tokenizer, mlm=False), encoded).train()


def design(count: str) -> None:
    """TRL's GRPOTrainer, for as many samples."""
    import trl
    from conductivity import score
    from datasets import Dataset
    from rdkit import Chem, RDLogger

    def reward(completions: list[str], **kwargs: Any) -> list[float]:
        return [score([text])[0] if text and Chem.MolFromSmiles(text) else 0.0 for text in completions]

    RDLogger.DisableLog("rdApp.*")
    settings = {"per_device_train_batch_size": 64, "max_steps": int(count) // 64, "max_completion_length": 255}
    args = trl.GRPOConfig(mkdtemp(dir="."), use_cpu=True, **settings)
    trl.GRPOTrainer(str(PRIOR), reward, args, Dataset.from_dict({"prompt": [""] * int(count)})).train()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
