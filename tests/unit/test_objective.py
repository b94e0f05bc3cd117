import math

import pytest
from helpers import PDMS, PIM1, PS, PTMSP

from polyrl_hf import Objective, Polymer, PolyRLError, load_predictor
from polyrl_hf.chem.bounds import UpperBound
from polyrl_hf.rewards import lowest_reward

PREDICTOR = load_predictor()


def evaluate(terms, *texts):
    return Objective(terms, PREDICTOR).evaluate([Polymer(text) for text in texts])


def test_the_bound_term_is_equation_4_less_its_uncertainty():
    prediction = PREDICTOR([PS])
    (co2,), (n2,) = prediction["CO2"].mean, prediction["N2"].mean
    (bold,), (careful,) = (evaluate([{"type": "bound", "caution": caution}], PS) for caution in (0, 2))
    assert bold["reward"] == pytest.approx(co2 - n2 - (2.595 - 0.3464 * co2) + 2)
    assert bold["reward"] - careful["reward"] == pytest.approx(2 * prediction.score(UpperBound.of("CO2/N2")).std[0])


def test_weights_ranges_and_transforms_by_hand():
    terms = [
        {"type": "size", "weight": 2, "transform": "sigmoid", "centre": 6, "scale": 2, "name": "a"},
        {"type": "size", "max": 5, "scale": 3, "weight": 4, "name": "b"},
        lambda completions, **kwargs: [1.5] * len(completions),
    ]
    styrene, siloxane = evaluate(terms, PS, PDMS)
    assert styrene["reward"] == pytest.approx(2 / (1 + math.exp(-1)) - 4 * (0.5 + math.tanh(1)) + 1.5)
    assert siloxane["reward"] == pytest.approx(2 / (1 + math.e) + 1.5)
    assert (styrene["a"], styrene["unmet"], siloxane["unmet"]) == (8, "b", "")


@pytest.mark.parametrize(
    ("term", "passes", "fails"),
    [
        ({"type": "permeability", "gas": "co2", "min": 1000}, PTMSP, PS),
        ({"type": "selectivity", "pair": "CO2/N2", "min": 12}, PIM1, PTMSP),
        ({"type": "property", "target": "log10_O2", "min": 2, "max": 3.5}, PDMS, PS),
        ({"type": "sa", "max": 4}, PS, PIM1),
        ({"type": "elements", "allowed": ["C", "O", "si"]}, PDMS, PIM1),
        ({"type": "substructure", "smarts": "OCCOCCO"}, "*COC*", "*CCCO*"),
        ({"type": "substructure", "smarts": "C1=CC=CC=C1", "forbid": True}, PDMS, PS),
        ({"type": "topology", "only": "ladder"}, PIM1, PS),
        ({"type": "backbone", "psmiles": PS}, "*CC(*)(C)c1ccc(F)cc1", "*CCC(*)c1ccccc1"),
        ({"type": "backbone", "psmiles": "*CC*"}, PS, "*CCO*"),
        ({"type": "backbone", "psmiles": PIM1}, PIM1.replace("CC2(C)C", "CC2(C)CCF"), PS),
        ({"type": "similarity", "lead": PS, "min": 0.3}, "*CC(*)c1ccc(C)cc1", PDMS),
        ({"type": "route"}, PS, "*CS[Ge](*)(C)C"),
        ({"type": "stable"}, PS, "*CCOO*"),
    ],
)
def test_constraints(term, passes, fails):
    good, bad = evaluate([term], passes, fails)
    assert (good["reward"], good["unmet"]) == (0, "")
    assert bad["reward"] <= -0.5
    assert bad["unmet"]


def test_diversity_lowers_near_copies_and_measured_polymers():
    first, copy = (PIM1.replace("CC2(C)C", f"CC2(C){tail}") for tail in ("CCCCC", "CCCCCC"))
    terms = [{"type": "permeability", "gas": "CO2", "min": 1e-3}, {"type": "diversity", "weight": 0.2}]
    assert [row["reward"] for row in evaluate(terms, PIM1, first, copy, "*CCCCCCCS*")] == pytest.approx(
        [-1.2, 0, -0.8, 0]
    )


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ([{"type": "substructure", "smarts": "C(("}], "not valid SMARTS"),
        ([{"type": "permeability", "gas": "He"}], "predictor has no He"),
        ([{"type": "bound", "pair": "O2/N2", "year": 2019}], "no 2019 upper bound"),
        ([{"type": "size", "min": 9, "max": 3}], "above max"),
        ([{"type": "size", "min": 9}, {"type": "size", "max": 3}], "contradict"),
        ([{"type": "substructure", "smarts": "[Si]C"}, {"type": "elements", "allowed": ["C"]}], "contradict"),
        (
            [{"type": "substructure", "smarts": "C(F)(F)F"}, {"type": "substructure", "smarts": "F", "forbid": True}],
            "contradict",
        ),
        ([{"type": "backbone", "psmiles": PS}, {"type": "topology", "only": "ladder"}], "contradict"),
        ([{"type": "size", "maxx": 3}], "Unknown option"),
    ],
)
def test_mistakes_are_refused_before_any_work(terms, cause):
    with pytest.raises(PolyRLError, match=cause):
        Objective(terms, PREDICTOR)


def test_raw_strings_that_are_not_polymers_get_the_lowest_reward():
    *invalid, worst, best = Objective()(["CC", "*C[Si](C)C*", "", "*CCOO*", PIM1], prompts=None)
    assert max(invalid) < worst < best
    assert (lowest_reward([0.5, 2]), lowest_reward([-10, -5])) == (0, -10.5)


def test_admission_follows_the_firm_constraints_and_changes_no_score():
    terms = [{"type": "route"}, {"type": "size", "max": 9}, {"type": "sa", "max": 1, "firm": False}]
    polymers = list(map(Polymer, [PS, PIM1, "*C[Ge](C)(C)S*", "*CCO*"]))
    objective = Objective(terms)
    assert objective.admitted(polymers) == [polymers[0], polymers[3]]
    assert objective.evaluate(polymers) == Objective(terms).evaluate(polymers)
