"""A reward that has nothing to do with membranes, and that nothing was tuned on: `--reward conductivity.py:score`.

It is a random forest for the thermal conductivity that RadonPy's authors simulated for PI1070, in units of 0.2 W/(m K).
"""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from rdkit import Chem
from rdkit.Chem import rdFingerprintGenerator
from sklearn.ensemble import RandomForestRegressor

from polyrl_hf.data.named import fetch

MORGAN = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=1024)


def features(texts: list[str]) -> np.ndarray:
    return np.array([MORGAN.GetCountFingerprintAsNumPy(Chem.MolFromSmiles(text)) for text in texts])


@cache
def forest() -> RandomForestRegressor:
    table = pd.read_csv(fetch("pi1070")).dropna(subset="thermal_conductivity")
    model = RandomForestRegressor(100, max_features="sqrt", random_state=0)
    return model.fit(features(table.smiles.tolist()), table.thermal_conductivity / 0.2)


def score(completions: list[str], **kwargs: Any) -> list[float]:
    return forest().predict(features(completions)).tolist()
