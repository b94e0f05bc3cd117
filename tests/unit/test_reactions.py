from random import Random

import pytest
from helpers import PDMS, PIM1, PS, PTMSP
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem

from polyrl_hf import Polymer, find_route
from polyrl_hf.chem import blocks
from polyrl_hf.chem.edits import crossover, mutate
from polyrl_hf.chem.reactions import polymerise
from polyrl_hf.chem.templates import FAMILIES
from polyrl_hf.data.monomers import library, pools, roles_of, series

BPA = "Oc1ccc(cc1)C(C)(C)c1ccc(cc1)O"
TEXTBOOK = [
    ("PIM", ["TTSBI", "tetrafluoroterephthalonitrile"], PIM1),
    (
        "Troger's base",
        ["o-tolidine", "dimethoxymethane"],
        "*c1cc(C)c2N3CN(Cc2c1)c1c(C)cc(*)cc1C3",
    ),
    ("polyimide", ["PMDA", "4,4'-ODA"], "*N1C(=O)c2cc3C(=O)N(C(=O)c3cc2C1=O)c1ccc(cc1)Oc1ccc(*)cc1"),
    ("polybenzoxazole", ["4,6-diaminoresorcinol", "terephthalic acid"], "*c1nc2cc3nc(oc3cc2o1)-c1ccc(*)cc1"),
    ("polyamide", ["hexamethylenediamine", "adipic acid"], "*NCCCCCCNC(=O)CCCCC(*)=O"),
    ("polyester", ["ethylene glycol", "terephthalic acid"], "*OCCOC(=O)c1ccc(cc1)C(*)=O"),
    ("polycarbonate", ["bisphenol A", "phosgene"], f"*{BPA}C(*)=O"),
    ("polysulfone", ["bisphenol A", "4,4'-dichlorodiphenyl sulfone"], f"*{BPA}c1ccc(cc1)S(=O)(=O)c1ccc(*)cc1"),
    ("poly(aryl ether)", ["hydroquinone", "4,4'-difluorobenzophenone"], "*Oc1ccc(cc1)Oc1ccc(cc1)C(=O)c1ccc(*)cc1"),
    ("poly(phenylene oxide)", ["2,6-xylenol"], "*Oc1c(C)cc(*)cc1C"),
    ("polyacetylene", ["1-trimethylsilyl-1-propyne"], PTMSP),
    ("polynorbornene (ROMP)", ["norbornene"], "*C=CC1CCC(*)C1"),
    ("polynorbornene (addition)", ["norbornene"], "*C1C(*)C2CCC1C2"),
    ("polysiloxane", ["dimethyldichlorosilane"], PDMS),
    ("polyether", ["propylene oxide"], "*CC(C)O*"),
    ("polyphosphazene", ["tris(trifluoroethoxy)phosphoranimine"], "*N=P(*)(OCC(F)(F)F)OCC(F)(F)F"),
    ("fluoropolymer", ["tetrafluoroethylene"], "*C(F)(F)C(*)(F)F"),
    ("vinyl", ["styrene"], PS),
    ("vinyl", ["ethylene"], "*CC*"),
]
POOLS = pools(library().values())


@pytest.mark.parametrize(("family", "names", "expected"), TEXTBOOK)
def test_textbook_polymers_forwards_and_backwards(family, names, expected):
    monomers = [library()[name] for name in names]
    assert polymerise(family, monomers) == Polymer(expected)
    route = find_route(Polymer(expected))
    assert (route.family, list(route.monomers)) == (family, [Chem.CanonSmiles(smiles) for smiles in monomers])


def test_every_library_monomer_has_a_role():
    assert len(library()) > 300
    assert [name for name, smiles in library().items() if not roles_of(series(smiles)[0])] == []


@given(st.sampled_from(list(FAMILIES)), st.randoms(use_true_random=True))
def test_whatever_is_made_has_a_route(family, rng):
    monomers = [rng.choice(POOLS[role].listed + POOLS[role].varied) for role in FAMILIES[family]]
    if polymer := polymerise(family, monomers):
        assert Polymer(polymer.canonical) == polymer
        assert find_route(polymer)


def test_what_cannot_be_made():
    assert find_route(Polymer("*c1ccc(cc1)[Ge](C)(C)SC*")) is None
    assert polymerise("polyester", ["OCC(O)CO", library()["adipic acid"]]) is None
    assert polymerise("vinyl", ["C=Cc1ccc(C=C)cc1"]) is None


def test_lopsided_monomers_are_noticed():
    assert find_route(Polymer(PIM1)).is_symmetric
    assert not find_route(Polymer(PIM1.replace("cc2c(cc1O*)", "c(C)c2c(cc1O*)"))).is_symmetric


@pytest.mark.parametrize("text", [PS, PIM1])
def test_edits_give_varied_polymers_of_the_same_kind(text):
    parent, rng = Polymer(text), Random(0)
    children = [mutate(parent.blocks, Polymer(PTMSP).blocks, rng) for _ in range(100)]
    polymers = {Polymer(blocks.unlabel(blocks.spell(child))) for child in children if child}
    assert len(polymers) > 40
    assert {child[0].count("*") for child in children if child} == {parent.blocks[0].count("*")}


def test_crossover_uses_both_parents_and_never_mixes_strands():
    rng, ps, pdms = Random(0), Polymer(PS).blocks, Polymer(PDMS).blocks
    children = list(filter(None, (crossover(ps, pdms, rng) for _ in range(50))))
    assert any(set(child) & set(ps) and set(child) & set(pdms) for child in children)
    mixed = filter(None, (crossover(ps, Polymer(PIM1).blocks, rng) for _ in range(50)))
    assert all(len({part.count("*") for part in child}) == 1 for child in mixed)
