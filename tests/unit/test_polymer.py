import csv
from itertools import combinations
from random import Random

import pytest
from helpers import DATA, PDMS, PIM1, PS, PTMSP
from hypothesis import given, settings
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem.rdMolDescriptors import CalcMolFormula

from polyrl_hf import InvalidPolymerError, Polymer, read_table
from polyrl_hf.chem import try_polymer
from polyrl_hf.chem.accessibility import sa_score, unstable_groups
from polyrl_hf.chem.cuts import split
from polyrl_hf.chem.joints import split_text
from polyrl_hf.chem.validity import closures, read_unit

with (DATA / "spellings.csv").open() as file:
    CASES = list(csv.DictReader(file))
FOUR_RING = "*c1cc2c(cc1*)C1(C(C)C)c3ccccc3C2(C(C)C)c2cc3c(cc21)Oc1cc2nc(*)c(*)nc2cc1O3"
REAL = [row.text for row in read_table("builtin")]
LADDERS = [
    *(text for text in REAL if text.count("*") == 4),
    "*CN1CN(*)Cc2cc3c(cc21)C1(C)CCC3(C)c2cc(*)c(*)cc21",
    "*c1cc2c(cc1C(*)(C)C)-c1cc(*)c(C(*)(CC)CC)cc1C2(F)F",
    "*Oc1cc(*)c(*)cc1O*",
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["psmiles"])
def test_spelling_cases(case):
    polymer, reason = try_polymer(case["psmiles"])
    assert bool(polymer) == bool(case["polymer"]) != bool(reason)
    for other in CASES:
        if polymer and other["polymer"]:
            twin = Polymer(other["psmiles"])
            same = case["polymer"] == other["polymer"]
            assert (polymer.key == twin.key) == (polymer.canonical == twin.canonical) == (polymer == twin) == same


@given(st.sampled_from(REAL) | st.sampled_from(LADDERS), st.randoms(use_true_random=True), st.integers(1, 3))
def test_any_respelling_is_the_same_polymer(text, rng, repeats):
    polymer = Polymer(text)
    again = Polymer(polymer.respell(rng, repeats=repeats))
    assert (again.key, again.canonical, again.scaffold_key) == (polymer.key, polymer.canonical, polymer.scaffold_key)
    assert Polymer(polymer.canonical).canonical == Polymer(polymer.conventional).canonical == polymer.canonical


@given(st.sampled_from([text for text in REAL if text.count("*") == 2]))
def test_a_dimer_that_rdkit_joins_is_the_same_polymer(text):
    plain = Chem.MolToSmiles(Chem.MolFromSmiles(text), isomericSmiles=False)
    left, right = "[*:1]".join(plain.rsplit("*", 1)), plain.replace("*", "[*:1]", 1)
    dimer = Chem.MolToSmiles(Chem.molzip(Chem.MolFromSmiles(left), Chem.MolFromSmiles(right)))
    assert Polymer(dimer) == Polymer(text)


@given(st.sampled_from(REAL) | st.sampled_from(LADDERS))
def test_the_canonical_unit_keeps_the_composition(text):
    def shares(smiles):
        atoms = [a.GetSymbol() for a in Chem.AddHs(Chem.MolFromSmiles(smiles)).GetAtoms() if a.GetAtomicNum()]
        return {symbol: atoms.count(symbol) / len(atoms) for symbol in atoms}

    assert shares(Polymer(text).canonical) == pytest.approx(shares(text))


@pytest.mark.parametrize(
    "texts",
    [
        [FOUR_RING],
        ["*Oc1ccc2c(c1)-c1cc(*)ccc1-2", "*OC1=CC2=C3C=C(*)C=CC3=C2C=C1", "*Oc1ccc2c(c1)c1cc(*)ccc12"],
        ["*Cc1ccc2c(c1)-c1nc3cc(*)ccc3nc1-2", "*CC1=CC2=C3N=C4C=C(*)C=CC4=NC3=C2C=C1"],
    ],
)
def test_a_four_ring_between_arenes_has_one_key(texts):
    polymer = Polymer(texts[0])
    respelled = [polymer.respell(Random(seed), repeats=2) for seed in range(20)]
    assert set(map(Polymer, [*texts, *respelled, polymer.canonical])) == {polymer}


def test_a_ladder_may_be_cut_diagonally_through_its_ring():
    assert Polymer("*Oc1cc2c(cc1*)C1(CC2(C)C)CC(C)(C)c2cc3c(cc21)Oc1c(C#N)c(O*)c(*)c(C#N)c1O3") == Polymer(PIM1)


def test_a_linear_chain_may_be_cut_through_a_ring():
    through_ring = Polymer("*Oc1ccc(cc1O*)C(C)(C)c1ccc2Oc3cc(*)c(*)cc3Oc2c1")
    assert not through_ring.is_ladder
    assert through_ring.canonical.count("*") == 2


def test_isomers_differ():
    isomers = [
        "*C(=O)NCCNC(=O)CC*",
        "*C(=O)NCC*",
        "*CC(C)CC(C)C*",
        "*CC(C)C(C)CC*",
        PIM1.replace("cc2c(cc1O*)", "c(C)c2c(cc1O*)"),
        PIM1.replace("cc2c(cc1O*)", "cc2c(c(C)c1O*)"),
    ]
    assert all(Polymer(a) != Polymer(b) for a, b in combinations(isomers, 2))


def test_keys_are_those_that_stored_files_hold():
    assert [Polymer(text).key for text in ("*CC*", PIM1)] == ["P638930abb4645703", "Pca5a24c11cf2d647"]


@pytest.mark.parametrize(
    "text",
    [
        "{[][$]CC(c1ccccc1)[$][]}",
        "{[$]CC([$])c1ccccc1}",
        "{[>][<]CC(c1ccccc1)[>][<]}",
        "[Ce]CC([Th])c1ccccc1",
        "[Cu]CC([Au])c1ccccc1",
        "[3H]CC([3H])c1ccccc1",
    ],
)
def test_other_end_marks(text):
    assert Polymer(text) == Polymer(PS)
    assert Polymer(text).psmiles.count("*") == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{[][$]CC[$],[$]CC(C)[$][]}", "BigSMILES with several"),
        ("CC{[>][<]CCO[>][<]}O", "BigSMILES with several"),
        ("{[<]CC[<]}", "descriptors"),
        ("*CC([Cu])C([Au])*", "mixes"),
        ("*CC(*) c1ccccc1", "space"),
        ("*CC*\N{ZERO WIDTH SPACE}C", "character"),
        ("*C[Si](C)C*", "radical on Si"),
        ("*CC(*)COCC(*)C*", "crosslinked"),
        ("*CC(*)C |Sg:n:1,2::hh|", "Sg group"),
        ("*C1CC->1*", "dative"),
        ("*C(:O)C*", "aromatic bond"),
        ("", "empty"),
    ],
)
def test_the_cause_is_named(text, cause):
    with pytest.raises(InvalidPolymerError, match=cause):
        Polymer(text)


@pytest.mark.parametrize(
    "text", ["*" + "C" * 10**6 + "*", "*" + "C" * 600 + "*", "*C" + "(C" * 1500 + ")" * 1500 + "*"], ids=len
)
def test_oversized_input_is_refused(text):
    assert "limit" in try_polymer(text)[1]


def dendron(depth):
    return "C({0})({0}){0}".format(dendron(depth - 1)) if depth else "F"


@pytest.mark.parametrize(
    "text",
    [
        "*CC(*)" + dendron(5),
        "*C" + "(C" * 240 + "*" + ")C" * 240,
        "*C1C" + "C2(C1)CC1(C2)C" * 60 + "C(C1)*",
        "*" + "C12C3C4C1C1C2C3C41" * 30 + "O*",
    ],
    ids=["dendron", "nested", "spiro", "cubanes"],
)
def test_symmetric_and_nested_units_keep_their_identity(text):
    polymer = Polymer(text)
    assert Polymer(polymer.respell(Random(0))) == polymer


def test_a_macrocycle_with_exponentially_many_rings_is_refused():
    assert "300 rings" in try_polymer("*c1c(*)c2ccc1" + "c1ccc(cc1)" * 12 + "2")[1]


@given(st.sampled_from(REAL) | st.sampled_from(LADDERS), st.data())
def test_damaged_text_is_a_polymer_or_an_error(text, data):
    place = data.draw(st.integers(0, len(text) - 1))
    piece = data.draw(
        st.sampled_from(["", "*", "(*)", "=", "N", "O", "n", "1", ".", "[H]", "[2H]", "[Si]", "~", ":", "->"])
    )
    polymer, reason = try_polymer(text[:place] + piece + text[place + data.draw(st.integers(0, 2)) :])
    assert reason or Polymer(polymer.canonical) == polymer


def test_oligomers_have_the_right_formula():
    assert CalcMolFormula(Polymer(PS).oligomer(3, cap="[H]")) == "C24H26"
    assert CalcMolFormula(Polymer(PIM1).oligomer(2, cap="[H]")) == "C58H44N4O8"
    assert CalcMolFormula(Polymer(PDMS).oligomer(2)) == "C6H18O2Si2"


def test_scaffolds_keep_the_backbone_and_the_rings():
    assert Polymer("*CC(*)CCCC").scaffold == Polymer("*CC*").canonical
    assert Polymer("*CC(*)c1ccc(C)cc1").scaffold == Polymer(PS).canonical


def test_sa_score_ranks_and_ignores_spelling():
    assert sa_score(Polymer("*CCCCO*")) < 3 < 5 < sa_score(Polymer(PIM1))
    assert sa_score(Polymer("*COC*")) == sa_score(Polymer("*OCCOCC*"))


def test_unstable_groups_are_found_across_the_cut():
    assert unstable_groups(Polymer("*OCCO*")) == ["peroxide or sulfenate"]
    assert unstable_groups(Polymer("*O[Si](*)(C)Cl")) == ["halogen on a heteroatom"]
    assert not any(unstable_groups(Polymer(text)) for text in (PS, PDMS, PTMSP, PIM1, "*CC(*)Cl", "*N=P(*)(OC)OC"))


_PIECES = ["C", "N", "O", "c1ccc(cc1)", "C(=O)", "=", "#", "-", "(", ")", "1", "Cl", "[Si](C)(C)", "[H]", "[CH]", "n1"]


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(_PIECES + _PIECES[:5] * 3), min_size=1, max_size=7))
def test_splitting_as_text_agrees_with_splitting_the_graph(pieces):
    text = f"*{''.join(pieces)}*"
    if blocks := split_text(text):
        mol = read_unit(text)
        assert [blocks] == split(mol, closures(mol))
