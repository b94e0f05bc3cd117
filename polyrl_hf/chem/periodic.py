"""Many polymers as one graph, in which each repeat's tail is bonded to its own head.

Every atom there has the surroundings that it has in the endless chain, so nothing depends on the cut or on end groups.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem

from polyrl_hf.chem import blocks
from polyrl_hf.chem.polymer import Polymer

Array = NDArray[Any]
AROMATIC = 4  # as a bond order

_ORDERS = {"": 1, "=": 2, "#": 3}
_BOND_TYPES = {
    Chem.BondType.SINGLE: 1,
    Chem.BondType.DOUBLE: 2,
    Chem.BondType.TRIPLE: 3,
    Chem.BondType.AROMATIC: AROMATIC,
}


@dataclass(frozen=True)
class Chains:
    """Arrays over atoms, in the order of each polymer's blocks, and over bonds, each listed in both directions."""

    sizes: Array  # atoms per polymer
    owner: Array  # the polymer that an atom belongs to
    element: Array
    hydrogens: Array
    charge: Array
    rings: Array  # how many rings hold the atom
    on_path: Array  # 1 on the shortest way along the backbone
    source: Array
    target: Array
    order: Array
    in_ring: Array

    def around(self, bond_values: Array) -> Array:
        """For each atom, the sum over its bonds."""
        return np.bincount(self.source, bond_values, len(self.owner))

    def total(self, atom_values: Array) -> Array:
        """For each polymer, the sum over its atoms."""
        return np.add.reduceat(atom_values, np.cumsum(self.sizes) - self.sizes, axis=0)


def chains(polymers: Sequence[Polymer]) -> Chains:
    atoms, bonds, starts, joins, sizes = [], [], [], [], []
    at = 0
    for polymer in polymers:
        first, parts = at, []
        for block in polymer.blocks:
            block_atoms, block_bonds = _arrays(block)
            atoms.append(block_atoms)
            bonds.append(block_bonds)
            starts.append(at)
            parts.append((blocks.graph(block), at))
            at += len(block_atoms)
        sizes.append(at - first)
        for (left, i), (right, j) in pairwise([*parts, parts[0]]):
            for tail, head in zip(left.tails, blocks.facing(left.tails, right.heads), strict=True):
                joins.append((tail.atom + i, head.atom + j, _ORDERS[tail.symbol], len(left.tails) - 1))
    inner = np.concatenate(bonds)
    inner[:, :2] += np.repeat(starts, list(map(len, bonds)))[:, None]
    edges = np.concatenate([inner, joins])
    edges = np.concatenate([edges, edges[:, [1, 0, 2, 3]]])
    return Chains(
        np.array(sizes), np.repeat(np.arange(len(sizes)), sizes), *np.concatenate(atoms).T.copy(), *edges.T.copy()
    )


@lru_cache(blocks.CACHE_SIZE)
def _arrays(block: str) -> tuple[Array, Array]:
    mol = Chem.RWMol(blocks.molecule(block))
    # RDKit's own model calls some imide and dioxin rings aromatic and others not, which would hide their likeness.
    Chem.Kekulize(mol, clearAromaticFlags=True)
    Chem.SetAromaticity(mol, Chem.AromaticityModel.AROMATICITY_MDL)
    atoms = [mol.GetAtomWithIdx(index) for index in range(mol.GetNumAtoms())]
    rows = [[atom.GetAtomicNum(), atom.GetTotalNumHs(), atom.GetFormalCharge(), 0, 0] for atom in atoms]
    stars = [index for index, row in enumerate(rows) if not row[0]]
    heads, tails = ([star for star in stars if atoms[star].GetIsotope() == label] for label in (1, 2))
    for index in min(filter(None, (Chem.GetShortestPath(mol, i, j) for i in heads for j in tails)), key=len):
        rows[index][4] = 1
    if len(heads) == 2:  # close the rings that the cuts opened
        mol.AddBond(*heads, Chem.BondType.SINGLE)
        mol.AddBond(*tails, Chem.BondType.SINGLE)
        Chem.GetSymmSSSR(mol)
    for ring in mol.GetRingInfo().AtomRings():
        for index in ring:
            rows[index][3] += 1
    place = {index: new for new, index in enumerate(i for i, row in enumerate(rows) if row[0])}
    bonds = [
        (place[i], place[j], _BOND_TYPES[bond.GetBondType()], bond.IsInRing())
        for bond in map(mol.GetBondWithIdx, range(mol.GetNumBonds()))
        if (i := bond.GetBeginAtomIdx()) in place and (j := bond.GetEndAtomIdx()) in place
    ]
    return np.array([rows[index] for index in place]), np.array(bonds, np.int64).reshape(-1, 4)
