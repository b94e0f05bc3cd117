import json
import shutil
from pathlib import Path
from random import Random

import numpy as np
import pytest
import torch
from helpers import PDMS, PIM1, PS, PTMSP
from safetensors.numpy import load_file, save_file
from scipy.spatial.distance import cdist
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.svm import SVR

from polyrl_hf import Polymer, PolyRLError, load_predictor
from polyrl_hf.chem.bounds import UpperBound
from polyrl_hf.data.labels import Labels, read_labels
from polyrl_hf.data.splits import cluster_folds
from polyrl_hf.explanation import explain_polymers
from polyrl_hf.explanation.shapley import shapley
from polyrl_hf.options.predictors import FitOptions
from polyrl_hf.predictors.base import Inputs
from polyrl_hf.predictors.gaps import groups
from polyrl_hf.predictors.gaussian import fit_process
from polyrl_hf.predictors.kernels import Kernels
from polyrl_hf.predictors.network import Networks
from polyrl_hf.predictors.predictor import SHIPPED
from polyrl_hf.predictors.prompts import parse_answer
from polyrl_hf.predictors.training import fit_predictor
from polyrl_hf.predictors.trees import Trees

BOUND = UpperBound.of("CO2/N2")


@pytest.fixture(scope="module")
def labels(measurements):
    return read_labels([measurements])


def fitted(labels, model, **options):
    return fit_predictor(labels, FitOptions(tables="-", model=model, num_proc=1, **options)).predictor


@pytest.fixture(scope="module", params=["ensemble", "rf", "svr"])
def predictor(request, labels):
    return fitted(labels, request.param, folds=3)


def test_every_spelling_gets_the_same_prediction(predictor):
    rng = Random(0)
    for polymer in map(Polymer, (PS, PDMS, PIM1)):
        columns = predictor([polymer.respell(rng, repeats=n) for n in (1, 1, 2, 3)] + [PTMSP]).columns(BOUND)
        for name, (alone,) in predictor([polymer]).columns(BOUND).items():
            assert columns[name][:4] == pytest.approx([alone] * 4, abs=1e-6)


def test_it_beats_guessing_the_mean_and_survives_saving(predictor, labels):
    assert predictor.validation["identity"]["log10_CO2"]["rmse"] < 0.9 * labels.values[:, 0].std()
    predictor.save(Path("saved"))
    assert load_predictor("saved")([PS, PIM1]).columns(BOUND) == predictor([PS, PIM1]).columns(BOUND)
    assert {path.suffix for path in Path("saved").iterdir()} == {".json", ".csv", ".safetensors"}


def test_shap_values_add_up_over_features_and_over_atoms(predictor):
    for explanation in explain_polymers(predictor, [Polymer("*C*"), Polymer(PIM1)], BOUND):
        prediction = predictor([explanation.polymer])
        (co2,), (n2,) = prediction["CO2"].mean, prediction["N2"].mean
        expected = pytest.approx([prediction.score(BOUND).mean[0], co2, co2 - n2], abs=1e-5)
        assert explanation.prediction == expected
        assert explanation.baseline + explanation.atoms.sum(0) + explanation.absent == expected


def test_shap_values_match_the_shap_librarys(labels):
    import shap

    from polyrl_hf.predictors.classical import paper_forest

    model = fitted(labels, "rf", folds=2).model
    (group,) = groups(labels)
    forest = paper_forest(0).fit(Inputs(labels.polymers).features.fragments.matrix(model.vocabulary), group.values)
    own, reference = (Inputs([Polymer(text)]).features for text in (PIM1, PDMS))
    x, background = (features.fragments.matrix(model.vocabulary) for features in (own, reference))
    exact = (
        shap.TreeExplainer(forest, background, feature_perturbation="interventional").shap_values(x)[0] * group.scale
    )
    ours = shapley(model, own, [reference], permutations=30).fragments
    estimate = np.array([ours.get(number, [0, 0]) for number in model.vocabulary.tolist()])
    assert np.abs(estimate - exact).sum() < 0.1 * np.abs(exact).sum()


def test_a_fragment_is_marked_on_its_own_atoms(predictor):
    from rdkit import Chem

    (explanation,) = explain_polymers(predictor, [Polymer(PTMSP)], BOUND)
    mol = Chem.MolFromSmiles(explanation.smiles)
    marked = {
        c.name: sorted(mol.GetAtomWithIdx(i).GetSymbol() for i in c.atoms) for c in explanation.contributions if c.atoms
    }
    assert marked["[Si]"] == ["Si"]
    assert marked["[CH3][Si]"] == ["C", "Si"]


def test_intervals_cover_polymers_that_were_held_out():
    labels = read_labels(["builtin"], ["CO2", "N2"])
    order = np.random.default_rng(0).permutation(np.flatnonzero(np.isfinite(labels.values).all(1)))
    test = labels.take(order[200:])
    prediction = fitted(labels.take(order[:200]), "ensemble")(test.polymers)
    co2, n2 = test.values.T
    for estimate, truth in ((prediction["CO2"], co2), (prediction.score(BOUND), 1.3464 * co2 - n2 - 0.595)):
        assert 0.85 <= np.mean((estimate.low <= truth) & (truth <= estimate.high)) <= 0.99
    assert (prediction.score(BOUND).std < prediction["CO2"].std).all()


def test_the_built_in_predictor_knows_its_domain():
    prediction = load_predictor()(
        [PTMSP, PIM1.replace("CC2(C)C", "CC2(C)CC"), "*[Se]C#C[Te]*", PIM1.replace("C#N", "[SeH]", 1)]
    )
    assert prediction.in_domain.tolist() == [True, True, False, False]
    assert Polymer(prediction.nearest[0]) == Polymer(PTMSP)
    assert prediction["CO2"].mean[0] == pytest.approx(np.log10(28550), abs=0.3)
    assert load_predictor()([PIM1])["CO2"].std[0] < prediction["CO2"].std[1] < prediction["CO2"].std[2]


def test_trees_match_scikit_learn():
    rng = np.random.default_rng(0)
    x, y, new = rng.random((80, 5)), rng.random((80, 2)), rng.random((40, 5))
    forest = ExtraTreesRegressor(10, random_state=0).fit(x, y)
    assert Trees.of(forest).predict(new)[0] == pytest.approx(forest.predict(new), abs=1e-6)


def test_svr_matches_scikit_learn(labels):
    predictor, y = fitted(labels, "svr", folds=2), labels.values[:, 0]
    x, new = (Inputs(p).features.fragments.matrix(predictor.model.vocabulary) for p in (labels.polymers, [Polymer(PS)]))
    expected = SVR(C=10, epsilon=0.005).fit(x, (y - y.mean()) / y.std()).predict(new) * y.std() + y.mean()
    assert predictor([PS])["CO2"].mean == pytest.approx(expected, abs=2e-3)


def test_the_minmax_kernel_matches_scipy(labels):
    found = Inputs(labels.polymers).features
    shares = found.fragments.matrix(np.unique(found.fragments.number))[:10]
    distance = cdist(shares, shares, "braycurtis")
    kernels, _ = Kernels(Inputs(labels.polymers[:4]).features)(Inputs(labels.polymers[:10]).features)
    assert kernels[1] == pytest.approx(((1 - distance) / (1 + distance))[:, :4], abs=1e-5)


def test_the_networks_gradients_match_autograd():
    rng = np.random.default_rng(0)
    shapes = (5, 6), (6,), (2, 3, 4), (7, 5), (7, 4), (7, 6)
    arrays = [0.4 * rng.standard_normal(shape) for shape in shapes]
    hidden, bias, output, x, y, kept = (torch.tensor(array, requires_grad=True) for array in arrays)
    answers = torch.einsum("rnw,nwo->nro", ((x @ hidden + bias).relu() * kept).view(7, 2, 3), output)
    loss = torch.nn.functional.smooth_l1_loss(answers, y.expand_as(answers), beta=0.1)
    expected = torch.autograd.grad(loss, [hidden, bias, output])
    for ours, theirs in zip(Networks(*arrays[:3]).gradients(*arrays[3:]), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-12)


def test_the_networks_learn_a_kink():
    x = np.random.default_rng(0).standard_normal((400, 3))
    y = np.abs(x[:, :1])
    networks = Networks.fit(x[:300], y[:300], 0)
    assert np.abs(networks.predict(x[300:]) - y[300:]).mean() < 0.4 * np.abs(y - np.median(y)).mean()


def test_the_process_shrugs_off_an_outlier():
    x = np.linspace(0, 6, 40)
    y = np.sin(x) + 3 * (np.arange(40) == 20)
    kernel = np.exp(-((x[:, None] - x) ** 2) / 2)
    process = fit_process(kernel[None], y, np.zeros(40))
    assert process.weights[0] * kernel @ process.dual == pytest.approx(np.sin(x), abs=0.1)


def test_gaps_are_filled_from_the_other_gas():
    x = np.random.default_rng(0).normal(size=50)
    values = np.stack([x, np.where(np.arange(50) < 10, np.nan, 2 * x - 1), x**2], axis=1)
    gases, other = groups(Labels([], ["log10_CO2", "log10_N2", "Tg"], values))
    assert (gases.values * gases.scale + gases.mean)[:, 1] == pytest.approx(2 * x - 1, abs=0.01)
    assert other.columns.tolist() == [2]


def test_cluster_folds_keep_relatives_together(labels):
    relatives = [Polymer(f"*CC(*)C(=O)O{'C' * n}S") for n in range(6, 10)]
    assert len(set(cluster_folds([*relatives, *labels.polymers], 5, 0)[:4])) == 1


@pytest.mark.parametrize(
    "text", ["about 1.5, 2", "1.5", "1, 2, 3", "", "nan, 1", "1,5, 2", "1.5, 2 Barrer", "1e999, 1"]
)
def test_an_answer_that_does_not_parse_is_no_number(text):
    assert np.isnan(parse_answer(text, 2)).all()
    assert parse_answer(" -1.50, 2\n", 2) == [-1.5, 2]


def test_damaged_predictors_are_named():
    shutil.copytree(SHIPPED["builtin"], "copy")
    arrays = load_file("copy/model.safetensors")
    arrays["members.0.trees.right"][0] = 0
    save_file(arrays, "copy/model.safetensors")
    with pytest.raises(PolyRLError, match="damaged: its trees"):
        load_predictor("copy")
    Path("copy/predictor.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(PolyRLError, match="Upgrade"):
        load_predictor("copy")
