"""Non-bonded parameters of polymer atoms and of gases, and which chemistry has any."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import rdForceFieldHelpers, rdMolDescriptors

from polyrl_hf.chem.periodic import Array
from polyrl_hf.errors import InvalidPolymerError
from polyrl_hf.md.chain import Unit

KCAL = 4.184
BOLTZMANN = 0.0083144626  # kJ/(mol K)

# OPLS-AA (Jorgensen, Maxwell and Tirado-Rives 1996): sigma in angstrom, epsilon in kcal/mol. A later match wins.
_LENNARD_JONES = {
    "[#1]": (2.50, 0.030),
    "[#1][c,CX3,CX2]": (2.42, 0.030),
    "[#1][#7,#8,#16]": (1.00, 0.0),
    "[#6]": (3.50, 0.066),
    "c": (3.55, 0.070),
    "[CX3]": (3.55, 0.076),
    "[#6X3]=O": (3.75, 0.105),
    "[CX2]": (3.30, 0.210),
    "C#N": (3.30, 0.066),
    "[#7]": (3.25, 0.170),
    "[NX3;!$(N[#6,#16]=O);!$(Nc)]": (3.30, 0.170),
    "[NX1]": (3.20, 0.170),
    "[N+](=O)[O-]": (3.25, 0.120),
    "[#8]": (2.90, 0.140),
    "[OX2][#6]=O": (3.00, 0.170),
    "[OX2H]": (3.12, 0.170),
    "[OX1]": (2.96, 0.170),
    "O=[#6]": (2.96, 0.210),
    "F": (2.95, 0.053),
    "Fc": (2.85, 0.061),
    "[#14]": (4.00, 0.100),
    "[#15]": (3.74, 0.200),
    "[#16]": (3.55, 0.250),
    "Cl": (3.40, 0.300),
    "Br": (3.47, 0.470),
    "I": (3.75, 0.600),
}
# Bondi 1964, in nm.
RADII = {"H": 0.120, "C": 0.170, "N": 0.155, "O": 0.152, "F": 0.147, "Si": 0.210, "P": 0.180, "S": 0.180}
RADII |= {"Cl": 0.175, "Br": 0.185, "I": 0.198}


class Sites(NamedTuple):
    """One value for each atom or gas site."""

    charge: Array
    sigma: Array
    epsilon: Array


@dataclass(frozen=True)
class Gas:
    """A rigid, linear molecule. Each site is its place on the axis, its charge, sigma, epsilon in K, and its mass."""

    table: tuple[tuple[float, float, float, float, float], ...]

    @property
    def offsets(self) -> Array:
        return np.array(self.table)[:, 0]

    @property
    def sites(self) -> Sites:
        _, charge, sigma, kelvin, _ = np.array(self.table).T
        return Sites(charge, sigma, kelvin * BOLTZMANN)

    @property
    def mass(self) -> float:
        return sum(site[4] for site in self.table)

    @property
    def gyration(self) -> float:
        """Two half masses this far from the centre have the molecule's moment of inertia."""
        return math.sqrt(sum(site[4] * site[0] ** 2 for site in self.table) / self.mass)


def _symmetric(end: tuple[float, float, float, float, float], centre: tuple[float, float, float]) -> Gas:
    return Gas(((-end[0], *end[1:]), (0.0, -2 * end[1], *centre), end))


# TraPPE: Potoff and Siepmann 2001; Zhang and Siepmann 2006; Martin and Siepmann 1998.
GASES = {
    "CO2": _symmetric((0.116, -0.35, 0.305, 79.0, 15.999), (0.280, 27.0, 12.011)),
    "N2": _symmetric((0.055, -0.482, 0.331, 36.0, 14.007), (0.1, 0.0, 0.0)),
    "O2": _symmetric((0.0605, -0.113, 0.302, 49.0, 15.999), (0.1, 0.0, 0.0)),
    "CH4": Gas(((0.0, 0.0, 0.373, 148.0, 16.043),)),
}


def mmff(mol: Chem.Mol) -> "rdForceFieldHelpers.MMFFMolProperties | None":
    with rdBase.BlockLogs():
        return rdForceFieldHelpers.MMFFGetMoleculeProperties(Chem.Mol(mol), "MMFF94s")


def polymer_sites(mol: Chem.Mol) -> Sites:
    """MMFF94s charges and OPLS-AA Lennard-Jones terms of a molecule with all its hydrogens."""
    types = mmff(mol)
    assert types is not None
    sizes = np.zeros((mol.GetNumAtoms(), 2))
    for smarts, values in _LENNARD_JONES.items():
        matches = mol.GetSubstructMatches(Chem.MolFromSmarts(f"[$({smarts})]"), maxMatches=mol.GetNumAtoms())
        sizes[[index for (index,) in matches]] = values
    charges = np.array([types.GetMMFFPartialCharge(index) for index in range(mol.GetNumAtoms())])
    return Sites(charges, sizes[:, 0] / 10, sizes[:, 1] * KCAL)


def van_der_waals_volume(mol: Chem.Mol) -> float:
    """In nm^3, from the graph of a molecule with all its hydrogens (Zhao, Abraham and Zissimos 2003)."""
    spheres = sum(4 / 3 * math.pi * RADII[atom.GetSymbol()] ** 3 for atom in mol.GetAtoms())
    aromatic = rdMolDescriptors.CalcNumAromaticRings(mol)
    overlaps = 5.92 * mol.GetNumBonds() + 14.7 * aromatic + 3.8 * (mol.GetRingInfo().NumRings() - aromatic)
    return spheres - overlaps / 1000


def require_typable(unit: Unit) -> None:
    """Refuse a polymer that the force field has no parameters for, and name the atom."""
    mol = Chem.AddHs(unit.repeated(3).capped())
    atoms = [mol.GetAtomWithIdx(index) for index in range(unit.size, 2 * unit.size)]
    if odd := [atom for atom in atoms if atom.GetSymbol() not in RADII]:
        raise InvalidPolymerError(f"has {odd[0].GetSymbol()}, and the force field has only {', '.join(RADII)}.")
    if charge := sum(atom.GetFormalCharge() for atom in atoms):
        ion = next(atom for atom in atoms if atom.GetFormalCharge() * charge > 0)
        raise InvalidPolymerError(f"has a net charge on {ion.GetSymbol()}, and a cell has no counter-ions.")
    if mmff(mol) is None:
        # RDKit does not say which atom failed. It is the one that also fails with only its neighbours around it.
        atom = max(atoms, key=lambda atom: (not _types_alone(atom), atom.GetAtomicNum() != 6, atom.GetDegree()))
        around = " ".join(sorted(other.GetSymbol() for other in atom.GetNeighbors()))
        raise InvalidPolymerError(
            f"has an atom that the force field cannot type: {atom.GetSymbol()} bonded to {around}."
        )


def _types_alone(atom: Chem.Atom) -> bool:
    piece = Chem.PathToSubmol(atom.GetOwningMol(), [bond.GetIdx() for bond in atom.GetBonds()])
    for other in piece.GetAtoms():
        other.SetNoImplicit(False)
    with rdBase.BlockLogs():
        return bool(Chem.SanitizeMol(piece, catchErrors=True)) or mmff(Chem.AddHs(piece)) is not None
