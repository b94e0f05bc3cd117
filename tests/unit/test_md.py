import math

import numpy as np
import openmm
import pytest
from helpers import PIM1
from hypothesis import given, settings
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem import rdDistGeom, rdForceFieldHelpers, rdMolTransforms
from scipy.integrate import quad

from polyrl_hf import InvalidPolymerError, Polymer
from polyrl_hf.md import analysis
from polyrl_hf.md.analysis import Figure
from polyrl_hf.md.chain import Unit
from polyrl_hf.md.contents import Contents
from polyrl_hf.md.dynamics import State
from polyrl_hf.md.forcefield import bonded_forces, gas_particles, make_system
from polyrl_hf.md.insertion import Host, occupied_share
from polyrl_hf.md.packing import packings, speared_rings
from polyrl_hf.md.protocols import PROTOCOLS
from polyrl_hf.md.sites import GASES, Sites, polymer_sites, require_typable

MOLECULES = ["CC(=O)Nc1ccc(S(=O)(=O)c2ccccc2F)cc1", "CC(C)=C(C)[Si](C)(C)CC#N", "COC(=O)Oc1ccccc1C(F)(F)F"]
TERMS = ("Bond", "Angle", "StretchBend", "Oop", "Torsion", "VdW", "Ele")


def shaken(smiles, by=0.02):
    mol = Chem.AddHs(Chem.MolFromSmiles(smiles))
    rdDistGeom.EmbedMolecule(mol, randomSeed=1)
    rdForceFieldHelpers.MMFFOptimizeMolecule(mol, "MMFF94s")
    positions = mol.GetConformer().GetPositions()
    mol.GetConformer().SetPositions(positions + np.random.default_rng(0).normal(0, by, positions.shape))
    return mol


def rdkit_energy(mol, *wanted):
    types = rdForceFieldHelpers.MMFFGetMoleculeProperties(copy := Chem.Mol(mol), "MMFF94s")
    for term in TERMS:
        getattr(types, f"SetMMFF{term}Term")(term in wanted)
    return 4.184 * rdForceFieldHelpers.MMFFGetMoleculeForceField(copy, types).CalcEnergy()


def openmm_energy(system, positions):
    context = openmm.Context(system, openmm.VerletIntegrator(0.001), openmm.Platform.getPlatformByName("Reference"))
    context.setPositions(positions)
    context.computeVirtualSites()
    return context.getState(energy=True).getPotentialEnergy()._value


def energy_of(force, mol):
    system = openmm.System()
    for _ in range(mol.GetNumAtoms()):
        system.addParticle(1)
    system.addForce(force)
    return openmm_energy(system, mol.GetConformer().GetPositions() / 10)


def grown(text, count=8):
    contents = Contents(Unit.read(text).repeated(2), count, 1, 0)
    mol = Chem.AddHs(contents.molecule())
    conformer = Chem.Conformer(mol.GetNumAtoms())
    conformer.SetPositions(next(packings(contents, 40, np.random.default_rng(0))))
    mol.AddConformer(conformer)
    return mol


def dihedrals(mol, smarts):
    matches = mol.GetSubstructMatches(Chem.MolFromSmarts(smarts))
    return np.abs([rdMolTransforms.GetDihedralDeg(mol.GetConformer(), *atoms) for atoms in matches])


@pytest.mark.parametrize("smiles", MOLECULES)
def test_bonded_terms_agree_with_rdkit(smiles):
    bonds, angles, torsions = bonded_forces(mol := shaken(smiles))
    # MMFF's cubic term, which we leave out, is 2% for each pm that a bond is stretched.
    assert energy_of(bonds, mol) == pytest.approx(rdkit_energy(mol, "Bond"), rel=0.15)
    assert energy_of(angles, mol) == pytest.approx(rdkit_energy(mol, "Angle"), rel=0.1)
    # Only the out-of-plane part is approximate.
    bends = rdkit_energy(mol, "Oop")
    assert energy_of(torsions, mol) == pytest.approx(rdkit_energy(mol, "Torsion") + bends, abs=0.2 * bends)


def test_torsions_are_exactly_rdkits():
    mol = shaken("CC(F)COCC[Si](C)(C)CSC1CC1", by=0.1)
    assert energy_of(bonded_forces(mol)[2], mol) == pytest.approx(rdkit_energy(mol, "Torsion"), rel=1e-9)


def test_sites_of_benzonitrile():
    charge, sigma, epsilon = polymer_sites(Chem.AddHs(Chem.MolFromSmiles("N#Cc1ccccc1")))
    assert sigma == pytest.approx([0.32, 0.33, *[0.355] * 6, *[0.242] * 5])
    assert epsilon[[0, 2]] == pytest.approx([0.170 * 4.184, 0.070 * 4.184])
    assert (charge.sum(), charge[-1]) == pytest.approx((0, 0.15))


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("*C[Ge](C)(C)*", "has Ge"),
        ("*CC(*)c1ccc(S(F)(F)(F)(F)F)cc1", "S bonded to C F F F F F"),
        ("*CC(*)C[N+](C)(C)C", "net charge on N"),
        ("*=C/C=C/CC=*", "Cut it at a single bond"),
    ],
)
def test_what_cannot_be_simulated_is_named(text, named):
    with pytest.raises(InvalidPolymerError, match=named):
        require_typable(Unit.read(text))


def test_a_ladder_is_joined_by_both_strands():
    unit = Unit.read(PIM1)
    chain = unit.repeated(4)
    assert Polymer(chain.smiles) == Polymer(PIM1)
    # C29H20N2O4 has seven rings for each repeat, and the last junction is open.
    assert chain.mol.GetRingInfo().NumRings() == 4 * 7 - 1
    joints = [b for b in chain.mol.GetBonds() if b.GetBeginAtomIdx() // unit.size != b.GetEndAtomIdx() // unit.size]
    assert sum(bond.IsInRing() for bond in joints) == 2 * 3
    assert not chain.mol.HasSubstructMatch(Chem.MolFromSmarts("OO"))


@pytest.mark.parametrize("text", ["*OC1CC2C(CC1O*)c1cc(*)c(*)cc12", "*C[Si](*)(C)C", "*C#CC*", "*=CCCC=*"])
def test_grown_chains_have_no_stretched_bond(text):
    mol = grown(text, 3)
    positions = mol.GetConformer().GetPositions()
    lengths = [np.linalg.norm(positions[b.GetBeginAtomIdx()] - positions[b.GetEndAtomIdx()]) for b in mol.GetBonds()]
    assert 0.9 < min(lengths) < max(lengths) < 2.1


@pytest.mark.parametrize(("text", "cis"), [("*C/C=C\\C*", {True}), ("*/C=C/CC*", {False}), ("*CC=CC*", {True, False})])
def test_double_bonds_follow_their_marks(text, cis):
    assert set(dihedrals(grown(text), "CC=CC") < 90) == cis


@pytest.mark.parametrize(("text", "hands"), [("*C[C@H](C)O*", 1), ("*O[C@H](*)CC", 1), ("*CC(C)O*", 2)])
def test_a_chain_is_atactic_unless_marked(text, hands):
    mol = grown(text)
    positions = mol.GetConformer().GetPositions()
    centres = [a for a in mol.GetAtoms() if a.GetAtomicNum() == 6 and a.GetTotalNumHs(includeNeighbors=True) == 1]
    signs = set()
    for atom in centres[1:-1]:
        around = sorted(other.GetIdx() for other in atom.GetNeighbors())
        signs.add(np.linalg.det(positions[around[:3]] - positions[atom.GetIdx()]) > 0)
    assert len(signs) == hands


@pytest.mark.parametrize(
    ("shift", "speared"), [((0.2, 0.1, 0), 1), ((20.2, 0.1, -20), 1), ((2, 0, 0), 0), ((0, 0, 1), 0)]
)
def test_a_speared_ring_is_found(shift, speared):
    ring = [(1.4 * math.cos(k * math.pi / 3), 1.4 * math.sin(k * math.pi / 3), 0) for k in range(6)]
    positions = np.vstack([ring, np.add([(0, 0, -0.75), (0, 0, 0.75)], shift)])
    assert len(speared_rings(Chem.MolFromSmiles("c1ccccc1.CC"), positions, 20)) == speared


@pytest.mark.parametrize("gas", GASES)
def test_an_empty_box_holds_an_ideal_gas(gas):
    host = Host(State(np.zeros((1, 3)), 2.0), Sites(np.zeros(1), np.full(1, 0.3), np.zeros(1)), 0.9)
    mean, square = host.widom(GASES[gas], 300, 100, np.random.default_rng(0))
    figure, effective = analysis.solubility(np.full(5, mean), np.full(5, square), np.full(5, 8.0), 100, 300)
    assert (figure.value, effective) == pytest.approx((273.15 / 300, 500))


@pytest.mark.parametrize("name", GASES)
def test_insertion_energies_are_openmms(name):
    mol, gas = shaken(MOLECULES[0]), GASES[name]
    state = State(mol.GetConformer().GetPositions() / 10, 1.9)
    centres, axes, energies = Host(state, polymer_sites(mol), 0.9).trials(gas, 8, np.random.default_rng(0))
    alone, together = (make_system(mol, 0.9, gases) for gases in ([], [gas]))
    for system in (alone, together):
        system.setDefaultPeriodicBoxVectors(*np.eye(3) * state.box)
        system.getForce(3).setUseDispersionCorrection(False)
    placed = [
        np.vstack([state.positions, c + np.outer(gas_particles(gas), a)]) for c, a in zip(centres, axes, strict=True)
    ]
    expected = [openmm_energy(together, positions) - openmm_energy(alone, state.positions) for positions in placed]
    assert np.abs(expected).max() > 0.1
    assert energies == pytest.approx(expected, abs=1e-5)


def test_widom_around_one_atom_is_the_virial_integral():
    sigma, kelvin = 0.373, 600.0  # a well four times as deep as methane's, so that it counts
    host = Host(
        State(np.zeros((1, 3)), 1.3), Sites(np.zeros(1), np.full(1, sigma), np.full(1, 16 * 148 * 0.0083145)), 0.65
    )

    def mayer(r):
        return 4 * math.pi * r * r * math.expm1(-4 * 4 * 148 / kelvin * ((sigma / r) ** 12 - (sigma / r) ** 6))

    expected = 1 + quad(mayer, 1e-3, 20, points=[0.3, 0.4, 1])[0] / 1.3**3
    assert host.widom(GASES["CH4"], kelvin, 200_000, np.random.default_rng(0))[0] == pytest.approx(expected, rel=0.012)


def test_occupied_share_of_one_sphere_on_a_corner():
    share = occupied_share(State(np.zeros((1, 3)), 1.0), np.array([0.4]), np.random.default_rng(0))
    assert share == pytest.approx(4 / 3 * math.pi * 0.4**3, abs=0.01)


@settings(max_examples=15)
@given(st.floats(1e-5, 1e-3), st.integers(0, 1000))
def test_diffusivity_of_a_random_walk(d, seed):
    paths = np.random.default_rng(seed).normal(0, math.sqrt(2 * 100 * d * 2.0), (1000, 24, 3)).cumsum(0)
    value, error, _ = analysis.diffusivity(paths, 2.0)
    assert abs(value - d) < 4 * error < 0.4 * d


def test_motion_that_is_not_diffusion_gives_no_diffusivity():
    rattle = np.random.default_rng(0).normal(size=(1000, 6, 3))
    assert "moved only" in analysis.diffusivity(0.1 * rattle, 1).reason
    assert "slope 0.00" in analysis.diffusivity(rattle, 1).reason.replace("-0", "0")
    assert "slope 2.00" in analysis.diffusivity(np.arange(1000)[:, None, None] * rattle[0], 1).reason


def test_tg_of_a_known_curve():
    kelvins = np.arange(800.0, 99, -50)
    noise = np.random.default_rng(0).normal(0, 0.002, len(kelvins))
    value, error, _ = analysis.glass_transition(kelvins, 1.1 - 2e-4 * kelvins - 4e-4 * (kelvins - 430).clip(0) + noise)
    assert abs(value - 430) < 3 * error < 30
    assert "no clear bend" in analysis.glass_transition(kelvins, 1.1 - 2e-4 * kelvins + noise).reason
    rubber = 1.2 - 9e-4 * kelvins - 2e-6 * (kelvins - 500).clip(0) ** 2 + noise
    assert math.isnan(analysis.glass_transition(kelvins, rubber).value)


def test_barrer():
    # 1e-6 cm2/s times 7.6 cm3/(cm3 atm), which is 0.1 cm3/(cm3 cmHg), is 1e-7, or 1,000 Barrer.
    assert analysis.log10_barrer(Figure(7.6, 0.228), Figure(1e-6, 4e-8))[:2] == pytest.approx((3, 0.05 / math.log(10)))
    assert math.isnan(analysis.log10_barrer(Figure(7.6, 0.1), Figure(reason="stuck")).value)


def test_density_and_its_drift():
    # 18.015 Da in 0.03 nm3 is water.
    assert analysis.density(18.015, np.full(10, 0.03)).value == pytest.approx(0.997, abs=1e-3)
    assert "drifted" in analysis.density(18.015, np.linspace(0.03, 0.027, 10)).reason


def test_cells_combine_only_if_all_converged():
    assert analysis.across_cells([Figure(1.0, 0.01), Figure(3.0, 0.01)])[:2] == pytest.approx((2, 1))
    assert analysis.across_cells([Figure(1.0, 0.01), Figure(reason="stuck")]).reason == "stuck (1 of 2 cells)"


def test_production_is_the_published_21_steps():
    legs = [leg for leg in PROTOCOLS["production"].legs().values() if leg.stage == "compress"]
    assert (len(legs), sum(leg.ps for leg in legs), max(leg.atm or 0 for leg in legs)) == (21, 1560, 50_000)


@pytest.mark.parametrize(("text", "hottest"), [(PIM1, 1200), ("*Oc1ccc(*)cc1", 600)])
def test_only_ladders_are_annealed_hotter_than_published(text, hottest):
    legs = PROTOCOLS["screen"].suited_to(Polymer(text)).legs().values()
    assert max(leg.kelvin for leg in legs if leg.stage == "compress") == hottest


@pytest.mark.parametrize(
    ("text", "name", "followed"), [(PIM1, "screen", False), (PIM1, "production", True), ("*CC*", "screen", True)]
)
def test_gases_are_followed_in_a_ladder_only_for_long_enough(text, name, followed):
    protocol = PROTOCOLS[name].suited_to(Polymer(text))
    assert any(leg.stage == "diffuse" for leg in protocol.legs().values()) == followed
    assert bool(protocol.without_diffusion) != followed
