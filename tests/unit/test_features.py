import numpy as np
import pytest
from helpers import PDMS, PIM1, PS
from rdkit import Chem
from rdkit.Chem import Descriptors, rdFingerprintGenerator

from polyrl_hf import Polymer
from polyrl_hf.chem.bounds import UpperBound
from polyrl_hf.chem.descriptors import descriptors
from polyrl_hf.chem.fragments import fragments
from polyrl_hf.chem.periodic import chains


@pytest.mark.parametrize("text", ["*CC*", PS, PDMS, "*NCCCCCC(*)=O", "*Oc1ccc(cc1)C(C)(C)c1ccc(cc1)OC(*)=O"])
def test_fragment_counts_are_rdkits_for_one_more_unit_of_a_long_chain(text):
    polymer = Polymer(text)
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=3, includeRedundantEnvironments=True)
    short, long = (morgan.GetSparseCountFingerprint(polymer.oligomer(n)) for n in (10, 11))
    ours = fragments(chains([polymer])).share * polymer.heavy_atoms
    assert sorted(np.round(ours)) == sorted((long - short).GetNonzeroElements().values())


def test_descriptors_by_hand():
    values = descriptors(chains([Polymer(PS), Polymer(PDMS), Polymer(PIM1)]))
    assert values["aromatic atoms"] == pytest.approx([6 / 8, 0, 18 / 35])
    assert values["backbone atoms"] == pytest.approx([2 / 8, 2 / 4, 27 / 35])
    assert values["backbone rotors"] == pytest.approx([2 / 8, 2 / 4, 0])
    assert values["nitrile groups"] == pytest.approx([0, 0, 2 / 35])
    assert values["mass"][0] * 14 * 8 == pytest.approx(Descriptors.MolWt(Chem.MolFromSmiles("C=Cc1ccccc1")))


def test_features_do_not_depend_on_the_batch():
    alone, together = (descriptors(chains([Polymer(text) for text in texts])) for texts in ([PIM1], [PS, PIM1, PDMS]))
    assert all(alone[name][0] == together[name][1] for name in alone)


def test_bounds():
    paper = UpperBound.of("co2/n2")
    assert (paper.intercept, paper.slope) == pytest.approx((2.595, 0.3464))
    oxygen = UpperBound.of("O2/N2", 1991)
    fast = np.log10(389_224 * 5**-5.8)
    assert oxygen.weights["log10_O2"] * fast - (fast - np.log10(5)) + oxygen.offset == pytest.approx(2)
