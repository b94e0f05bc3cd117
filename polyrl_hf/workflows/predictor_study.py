"""The paper's Table 2 and Figure 3. Only this study uses the paper's features, which depend on the spelling."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rdkit import Chem
from rdkit.Chem import rdFingerprintGenerator
from sklearn.model_selection import train_test_split
from sklearn.multioutput import MultiOutputRegressor

from polyrl_hf.chem import Polymer
from polyrl_hf.chem.periodic import Array
from polyrl_hf.console import say
from polyrl_hf.data.labels import Labels
from polyrl_hf.data.named import fetch
from polyrl_hf.errors import PolyRLError
from polyrl_hf.files import read_json, write_json
from polyrl_hf.options.predictors import FitOptions
from polyrl_hf.predictors.classical import COMMON_SHARE, paper_forest, paper_svr
from polyrl_hf.predictors.training import uncalibrated
from polyrl_hf.reporting.comparison import write_predictor_comparison

TARGETS = ["log10_N2", "log10_CO2"]
Predict = Callable[[Sequence[str]], Array]

_MORGAN = rdFingerprintGenerator.GetMorganGenerator(radius=3)


def paper_labels() -> pd.DataFrame:
    """The mean of dataset A's imputed values for each of its 353 P-SMILES."""
    columns = {f"{target}_Bayesian": target for target in TARGETS}
    return pd.read_csv(fetch("dataset_a")).groupby("Smiles")[list(columns)].mean().rename(columns=columns)


def train(settings: dict[str, Any], labels: pd.DataFrame, everything: Sequence[str]) -> Predict:
    """`settings` are those of `fit`, and `paper_features`. The paper picks its fragments from all of its polymers."""
    settings = dict(settings)
    spelled = settings.pop("paper_features", False)
    options = FitOptions.resolve(None, {"tables": "dataset_a", **settings})
    if not spelled:
        predictor = uncalibrated(Labels([Polymer(text) for text in labels.index], TARGETS, labels.to_numpy()), options)
        return lambda texts: predictor(texts).mean
    present = _counts(everything).notna().sum()
    kept = sorted(present.index[present > round(COMMON_SHARE * len(everything))])

    def features(texts: Sequence[str]) -> Array:
        return _counts(texts).reindex(columns=kept).fillna(0).to_numpy()

    mean, scale = labels.mean().to_numpy(), labels.std().to_numpy()
    model = paper_forest(options.seed) if options.model == "rf" else MultiOutputRegressor(paper_svr())
    model.fit(features(labels.index), (labels.to_numpy() - mean) / scale)
    return lambda texts: model.predict(features(texts)) * scale + mean


def compare_predictors(folder: Path, title: str, variants: dict[str, dict[str, Any]]) -> list[tuple[str, str]]:
    """Returns the variants that failed, and why."""
    labels = paper_labels()
    training, test = train_test_split(labels, test_size=0.2, random_state=42)
    results, failures = {}, []
    for name, settings in variants.items():
        if not (path := folder / f"{name}.json").is_file():
            try:
                predict = train(settings, training, labels.index)
            except PolyRLError as error:
                failures.append((name, str(error)))
                continue
            start = time.perf_counter()
            predicted = predict(list(test.index))
            seconds = time.perf_counter() - start
            write_json(path, {"seconds": seconds, "predicted": np.where(np.isnan(predicted), None, predicted).tolist()})  # type: ignore[call-overload]
            say(f"{name}: done")
        record = read_json(path)
        results[name] = np.array(record["predicted"], float), record["seconds"]
    write_predictor_comparison(folder, title, test, results, failures)
    return failures


def _counts(texts: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(
        [_MORGAN.GetSparseCountFingerprint(Chem.MolFromSmiles(text)).GetNonzeroElements() for text in texts]
    )
