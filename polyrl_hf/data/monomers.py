"""The monomer library and its variations."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from itertools import product

from rdkit import Chem

from polyrl_hf.chem.reactions import residue
from polyrl_hf.chem.substituents import ALKYL, ON_RINGS, PENDANT
from polyrl_hf.chem.templates import FAMILIES, Role

_SLOTS = {"alkyl": ALKYL, "X": ON_RINGS, "R": PENDANT, "S": PENDANT}
_RING_HYDROGEN = Chem.MolFromSmarts("[cH]")
ROLES = tuple(dict.fromkeys(role for roles in FAMILIES.values() for role in roles))


@dataclass
class Pool:
    """The monomers for one role: those that were listed, and variations on them."""

    listed: list[str] = field(default_factory=list)
    varied: list[str] = field(default_factory=list)


@cache
def library() -> dict[str, str]:
    """SMILES by name. A series has slots such as `{R}`, which `series` fills."""
    with (files("polyrl_hf.data") / "files/monomers.tsv").open(encoding="utf-8") as file:
        return {row["name"]: row["smiles"] for row in csv.DictReader(file, delimiter="\t")}


def series(smiles: str) -> list[str]:
    """Every way to fill the slots. A slot that occurs twice takes the same group."""
    names = [name for name in _SLOTS if f"{{{name}}}" in smiles]
    fillings = product(*(_SLOTS[name] for name in names))
    return [smiles.format(**dict(zip(names, groups, strict=True))) for groups in fillings]


def roles_of(smiles: str) -> list[Role]:
    return [role for role in ROLES if residue(role, smiles)]


def pools(entries: Iterable[str]) -> dict[Role, Pool]:
    """Sort monomers into roles. A variation takes its parent's roles, and is checked when it is used."""
    found = {role: Pool() for role in ROLES}
    for entry in entries:
        first, *others = series(entry)
        varied = [*others, *ring_variants(first)]
        for role in roles_of(first):
            found[role].listed.append(first)
            found[role].varied += varied
    return found


def ring_variants(smiles: str) -> Iterator[str]:
    """The monomer with one group on a set of equivalent ring positions, so that it keeps its symmetry."""
    mol = Chem.MolFromSmiles(smiles)
    ranks = Chem.CanonicalRankAtoms(mol, breakTies=False)
    positions: dict[int, list[int]] = {}
    for (index,) in mol.GetSubstructMatches(_RING_HYDROGEN):
        positions.setdefault(ranks[index], []).append(index)
    for atoms, group in product(positions.values(), ON_RINGS):
        part = Chem.MolFromSmiles(group)
        crowded = len(atoms) > 2 or any(_is_hindered(mol.GetAtomWithIdx(index)) for index in atoms)
        if len(atoms) > 4 or (crowded and part.GetNumAtoms() > 2):
            continue
        variant = Chem.RWMol(mol)
        for index in atoms:
            start = variant.GetNumAtoms()
            variant.InsertMol(part)
            variant.AddBond(index, start, Chem.BondType.SINGLE)
        Chem.SanitizeMol(variant)
        yield Chem.MolToSmiles(variant)


def _is_hindered(atom: Chem.Atom) -> bool:
    return all(neighbour.GetDegree() > 2 for neighbour in atom.GetNeighbors())
