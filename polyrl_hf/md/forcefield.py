"""An OpenMM system: MMFF94s bonded terms and charges, OPLS-AA Lennard-Jones terms, and TraPPE gases."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import Any

import openmm
from rdkit import Chem

from polyrl_hf.md.sites import KCAL, Gas, Sites, mmff, polymer_sites

# So high a constant makes the reaction field a force that goes smoothly to zero at the cut-off.
DIELECTRIC = 78.3
_MDYNE_ANGSTROM = 143.9325 * KCAL
_HYDROGEN_MASS = 3.0
# An angle that is wider than this, such as Si-O-Si, passes through 180 degrees, where a torsion has no value.
_NEARLY_LINEAR = 135.0


def make_system(mol: Chem.Mol, cutoff: float, gases: Sequence[Gas] = ()) -> openmm.System:
    """The molecule's atoms come first. Then, for each gas, its one or two masses and its sites."""
    system, pairs = openmm.System(), openmm.NonbondedForce()
    pairs.setNonbondedMethod(openmm.NonbondedForce.CutoffPeriodic)
    pairs.setCutoffDistance(cutoff)
    pairs.setReactionFieldDielectric(DIELECTRIC)
    for atom in mol.GetAtoms():
        # Hydrogens borrow mass from their atom, which allows steps of 4 fs.
        lent = (_HYDROGEN_MASS - 1.008) * atom.GetTotalNumHs(includeNeighbors=True)
        system.addParticle(_HYDROGEN_MASS if atom.GetAtomicNum() == 1 else atom.GetMass() - lent)
    _add_sites(pairs, polymer_sites(mol))
    # MMFF's torsions were fitted with its own 1-4 charge scaling, and OPLS's sizes with theirs.
    pairs.createExceptionsFromBonds([(b.GetBeginAtomIdx(), b.GetEndAtomIdx()) for b in mol.GetBonds()], 0.75, 0.5)
    for force in (*bonded_forces(mol), pairs):
        system.addForce(force)
    for gas in gases:
        _add_gas(system, pairs, gas)
    return system


def constrain_fast_bonds(system: openmm.System, mol: Chem.Mol) -> None:
    """Hold bonds to hydrogen and triple bonds at their length. A step of 4 fs is too long for them."""
    springs = system.getForce(0)
    for bond in mol.GetBonds():
        ends = bond.GetBeginAtom().GetAtomicNum(), bond.GetEndAtom().GetAtomicNum()
        if 1 in ends or bond.GetBondType() == Chem.BondType.TRIPLE:
            system.addConstraint(*springs.getBondParameters(bond.GetIdx())[:3])


def bonded_forces(mol: Chem.Mol) -> tuple[Any, Any, Any]:
    """Bonds, angles, and torsions with out-of-plane bends. MMFF's cubic and stretch-bend terms are left out."""
    types: Any = mmff(mol)
    neighbours = [[other.GetIdx() for other in atom.GetNeighbors()] for atom in mol.GetAtoms()]
    bonds, angles, torsions = openmm.HarmonicBondForce(), openmm.HarmonicAngleForce(), openmm.RBTorsionForce()
    ends = [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in mol.GetBonds()]
    for i, j in ends:
        _, stiffness, length = types.GetMMFFBondStretchParams(mol, i, j)
        bonds.addBond(i, j, length / 10, 100 * _MDYNE_ANGSTROM * stiffness)
    wide = set()
    for j, around in enumerate(neighbours):
        for i, k in combinations(around, 2):
            _, stiffness, degrees = types.GetMMFFAngleBendParams(mol, i, j, k)
            angles.addAngle(i, j, k, math.radians(degrees), _MDYNE_ANGSTROM * stiffness)
            if degrees > _NEARLY_LINEAR and len(around) == 2:
                wide.add(j)
    for j, k in (bond for bond in ends if wide.isdisjoint(bond)):
        for i, m in product(neighbours[j], neighbours[k]):
            if len({i, j, k, m}) == 4 and (found := types.GetMMFFTorsionParams(mol, i, j, k, m)) and any(found[1:]):
                v1, v2, v3 = (KCAL * value for value in found[1:])
                torsions.addTorsion(i, j, k, m, v2 + (v1 + v3) / 2, (3 * v3 - v1) / 2, -v2, -2 * v3, 0, 0)
    for atoms, height in _out_of_plane(mol, types, neighbours):
        torsions.addTorsion(*atoms, height, 0, -height, 0, 0, 0)
    return bonds, angles, torsions


def _out_of_plane(mol: Chem.Mol, types: Any, neighbours: list[list[int]]) -> Iterator[tuple[tuple[int, ...], float]]:
    """One improper torsion, height * sin^2, with the stiffness of MMFF's three Wilson angles at 120 degrees."""
    for centre, around in enumerate(neighbours):
        if len(around) == 3 and (stiffness := types.GetMMFFOopBendParams(mol, around[0], centre, *around[1:])):
            yield (around[0], around[1], centre, around[2]), 1.5 * 0.75 * _MDYNE_ANGSTROM * stiffness


def _add_sites(pairs: openmm.NonbondedForce, sites: Sites) -> None:
    for values in zip(*sites, strict=True):
        pairs.addParticle(*values)


def _add_gas(system: openmm.System, pairs: openmm.NonbondedForce, gas: Gas) -> None:
    """A linear rigid body cannot be made of three constrained masses, so two masses carry massless sites."""
    first = system.getNumParticles()
    if not gas.gyration:
        system.addParticle(gas.mass)
    else:
        for _ in range(2):
            system.addParticle(gas.mass / 2)
            pairs.addParticle(0, 0.1, 0)
        system.addConstraint(first, first + 1, 2 * gas.gyration)
        for share in (1 + gas.offsets / gas.gyration) / 2:
            system.setVirtualSite(
                system.addParticle(0), openmm.TwoParticleAverageSite(first, first + 1, 1 - share, share)
            )
    _add_sites(pairs, gas.sites)
    for i, j in combinations(range(first, system.getNumParticles()), 2):
        pairs.addException(i, j, 0, 0.1, 0)


def gas_particles(gas: Gas) -> list[float]:
    """The place of each of a gas's particles along its axis, in the order of `make_system`."""
    return [-gas.gyration, gas.gyration, *gas.offsets] if gas.gyration else [0.0]
