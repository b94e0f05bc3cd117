"""A repeat unit with its stereo marks, and chains of it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from rdkit import Chem, rdBase

from polyrl_hf.chem import Polymer
from polyrl_hf.chem.blocks import least_repeat
from polyrl_hf.chem.cuts import split
from polyrl_hf.chem.notation import plain_ends
from polyrl_hf.chem.validity import anchor, closures
from polyrl_hf.errors import InvalidPolymerError


@dataclass(frozen=True)
class Unit:
    """`mol` has the real atoms first, then the head stars, then the tail stars. Tail k joins the next unit's head k."""

    mol: Chem.Mol
    strands: int

    @classmethod
    def read(cls, text: str) -> Self:
        """Only stereo marks and strand letters make one spelling of a polymer give another unit than the rest."""
        polymer, (psmiles, letters) = Polymer(text), plain_ends(text)
        if not any(letters) and not set(psmiles) & set("@/\\"):
            psmiles, letters = polymer.canonical, []
        mol = Chem.MolFromSmiles(psmiles)
        for atom in mol.GetAtoms():
            atom.SetAtomMapNum(0)
        options = closures(mol, letters)
        ends = max(options, key=lambda ends: polymer.blocks in map(least_repeat, split(mol, [ends])))
        stars = [*ends.heads, *ends.tails]
        if set(psmiles) & set("/\\") and any(
            mol.GetAtomWithIdx(star).GetBonds()[0].GetBondType() == Chem.BondType.DOUBLE for star in stars
        ):
            raise InvalidPolymerError(
                "is cut at a double bond, which loses its E/Z marks. Cut it at a single bond.", text
            )
        real = [index for index in range(mol.GetNumAtoms()) if index not in stars]
        return cls(Chem.RenumberAtoms(mol, real + stars), len(ends.heads))

    @property
    def size(self) -> int:
        """The number of real atoms, without implicit hydrogens."""
        return self.mol.GetNumAtoms() - 2 * self.strands

    @property
    def smiles(self) -> str:
        return Chem.MolToSmiles(self.mol)

    @property
    def head_atoms(self) -> list[int]:
        return [anchor(self.mol, self.size + strand).GetIdx() for strand in range(self.strands)]

    @property
    def tail_atoms(self) -> list[int]:
        return [anchor(self.mol, self.size + self.strands + strand).GetIdx() for strand in range(self.strands)]

    def repeated(self, count: int) -> "Unit":
        """Copy k's atoms are numbered from k times `size`."""
        pieces, width = Chem.RWMol(), self.mol.GetNumAtoms()
        for copy in range(count):
            pieces.InsertMol(self.mol)
            for star in range(2 * self.strands):
                pieces.GetAtomWithIdx(copy * width + self.size + star).SetAtomMapNum(1 + copy * self.strands + star)
        with rdBase.BlockLogs():  # it remarks on the outer stars, which have no partner
            chain = Chem.molzip(pieces)
        Chem.SanitizeMol(chain)
        labels = [atom.GetAtomMapNum() for atom in chain.GetAtoms()]
        for atom in chain.GetAtoms():
            atom.SetAtomMapNum(0)
        return Unit(Chem.RenumberAtoms(chain, np.argsort(labels, kind="stable").tolist()), self.strands)

    def capped(self) -> Chem.Mol:
        """With a carbon in place of each star."""
        mol = Chem.Mol(self.mol)
        for index in range(self.size, mol.GetNumAtoms()):
            make_carbon(mol.GetAtomWithIdx(index))
        Chem.SanitizeMol(mol)
        return mol


def make_carbon(atom: Chem.Atom) -> None:
    """A plain carbon, which hydrogens fill up."""
    atom.SetAtomicNum(6)
    atom.SetFormalCharge(0)
    atom.SetNumExplicitHs(0)
    atom.SetNoImplicit(False)
    atom.SetChiralTag(Chem.ChiralType.CHI_UNSPECIFIED)
