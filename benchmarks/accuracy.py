"""The default predictor on dataset A, beside the paper's forest: `python benchmarks/accuracy.py`."""

import numpy as np
from sklearn.model_selection import RepeatedKFold

from polyrl_hf import load_predictor
from polyrl_hf.chem.bounds import UpperBound
from polyrl_hf.data.labels import read_labels
from polyrl_hf.parallel import ordered_map
from polyrl_hf.workflows.predictor_study import TARGETS, paper_labels, train

MODELS = {"paper's forest": {"model": "rf", "paper_features": True}, "ensemble": {"model": "ensemble"}}


def cross_validate() -> None:
    labels = paper_labels()

    def errors(fold: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        training, test = (labels.iloc[places] for places in fold)
        return np.array(
            [
                train(settings, training, labels.index)(list(test.index)) - test.to_numpy()
                for settings in MODELS.values()
            ]
        )

    folds = RepeatedKFold(n_splits=5, n_repeats=5, random_state=0).split(labels)
    found = np.concatenate([result for _, result in ordered_map(errors, folds)], axis=1)
    mae, rmse = np.abs(found).mean(1), np.sqrt((found**2).mean(1))
    for k, name in enumerate(MODELS):
        print(
            f"{name}, {TARGETS}: MAE {mae[k].round(3)}, RMSE {rmse[k].round(3)}, MAE ratio {(mae[k] / mae[0]).round(3)}"
        )


def coverage() -> None:
    """On measured values alone, each polymer's median, for the polymers that the built-in table lacks."""
    predictor, labels = load_predictor(), read_labels(["dataset_a"], ["CO2", "N2", "O2", "CH4", "H2"])
    labels = labels.take(np.flatnonzero([polymer.key not in predictor.known["key"] for polymer in labels.polymers]))
    prediction, bound = predictor(labels.polymers), UpperBound.of("CO2/N2")
    measured = dict(zip(labels.targets, labels.values.T, strict=True))
    measured["score"] = sum(weight * measured[name] for name, weight in bound.weights.items()) + bound.offset
    for name, values in measured.items():
        known = np.isfinite(values)
        mean, _, low, high = (
            part[known] for part in (prediction.score(bound) if name == "score" else prediction[name])
        )
        covered = np.mean((low <= values[known]) & (values[known] <= high))
        print(f"{name}: {known.sum()} polymers, MAE {np.abs(mean - values[known]).mean():.3f}, {covered:.1%} covered")


if __name__ == "__main__":
    coverage()
    cross_validate()
