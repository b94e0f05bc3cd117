"""What counts as a repeat unit, and which of its ends join."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from rdkit import Chem, rdBase

from polyrl_hf.errors import InvalidPolymerError

MAX_ATOMS, MAX_RINGS = 500, 300
JUNCTION_RING_SIZES = range(4, 9)

STAR = Chem.MolFromSmarts("[#0]")
_FOUR_RING = Chem.MolFromSmarts("[a;x3]1~[a;x3]~[a;x3]~[a;x3]~1")
_END_BONDS = (Chem.BondType.SINGLE, Chem.BondType.DOUBLE, Chem.BondType.TRIPLE)
_DONORS = {7, 8, 16}


@dataclass(frozen=True)
class Ends:
    """Indices of the star atoms. Tail k joins head k of the next unit."""

    heads: tuple[int, ...]
    tails: tuple[int, ...]


def read_unit(psmiles: str) -> Chem.Mol:
    """One radical-free piece without stereo marks. Its ends are checked by `closures`."""
    with rdBase.BlockLogs():
        mol = Chem.MolFromSmiles(psmiles, sanitize=False)
        if mol is None:
            raise InvalidPolymerError("is not valid SMILES. Check its brackets, ring numbers and atom symbols.")
        if mol.GetNumAtoms() > MAX_ATOMS:
            raise InvalidPolymerError(f"has more than the limit of {MAX_ATOMS} atoms.")
        Chem.RemoveStereochemistry(mol)
        try:
            if "[H]" in psmiles:
                mol = Chem.RemoveHs(mol, sanitize=False)
            Chem.SanitizeMol(mol)
        except Chem.AtomValenceException:
            raise InvalidPolymerError("has an atom with too many bonds.") from None
        except (ValueError, RuntimeError):
            raise InvalidPolymerError("has an aromatic ring whose double bonds cannot be placed.") from None
    if mol.GetRingInfo().NumRings() > MAX_RINGS:
        raise InvalidPolymerError(f"has more than the limit of {MAX_RINGS} rings.")
    if any(mark in psmiles for mark in "<>$:") and not all(map(_is_ordinary, mol.GetBonds())):
        raise InvalidPolymerError("has a dative or quadruple bond, or an aromatic bond outside an aromatic ring.")
    if "." in psmiles and len(Chem.GetMolFrags(mol)) > 1:
        raise InvalidPolymerError("has several pieces. Give one repeat unit, without counter-ions or solvent.")
    # Only a bracket atom can be a radical or carry a map number.
    for atom in map(mol.GetAtomWithIdx, range(mol.GetNumAtoms() if "[" in psmiles else 0)):
        if atom.GetNumRadicalElectrons():
            raise InvalidPolymerError(f"has a radical on {atom.GetSymbol()}. Add its missing bonds or hydrogens.")
        atom.SetAtomMapNum(0)
    return settle_four_rings(mol)


def settle_four_rings(mol: Chem.Mol) -> Chem.Mol:
    """With single bonds between the arenes of a biphenylene. RDKit makes them single, double or aromatic by chance."""
    if not (rings := mol.GetSubstructMatches(_FOUR_RING)):
        return mol
    sides = (mol.GetBondBetweenAtoms(*pair).GetIdx() for ring in rings for pair in pairwise((*ring, ring[0])))
    joints = [index for index in sides if mol.GetRingInfo().NumBondRings(index) == 1]
    settled = Chem.Mol(mol)

    def make_single() -> None:
        for bond in map(settled.GetBondWithIdx, joints):
            bond.SetBondType(Chem.BondType.SINGLE)
            bond.SetIsAromatic(False)

    make_single()
    with rdBase.BlockLogs():
        if Chem.SanitizeMol(settled, catchErrors=True):  # these arenes do need a double bond between them
            return mol
    make_single()
    return settled


def closures(mol: Chem.Mol, letters: Sequence[str] = ()) -> list[Ends]:
    """The ways to join the unit to the next: one, or two for a ladder that does not say which strand is which."""
    stars = [index for (index,) in mol.GetSubstructMatches(STAR)]
    if not stars:
        raise InvalidPolymerError("has no chain ends. Mark them with *, as in *CC(*)c1ccccc1.")
    for star in map(mol.GetAtomWithIdx, stars):
        if star.GetDegree() != 1 or star.GetFormalCharge() or star.GetTotalNumHs():
            raise InvalidPolymerError("has a * that is not a chain end. Each * takes exactly one bond.")
        if star.GetNeighbors()[0].GetAtomicNum() == 0:
            raise InvalidPolymerError("has no atoms between its ends.")
    if len(stars) == 2:
        options = [Ends((stars[0],), (stars[1],))]
    elif len(stars) == 4:
        options = _ladder_closures(mol, stars, letters)
    else:
        count = "one end" if len(stars) == 1 else f"{len(stars)} ends"
        raise InvalidPolymerError(f"has {count}. A linear unit has two, and a ladder has four.")
    options = [ends for ends in options if _orders_match(mol, ends)]
    if not options:
        raise InvalidPolymerError("has ends that differ in bond order, so they cannot join.")
    if len(options) == 1:
        return options
    costs = [_closure_cost(mol, ends) for ends in options]
    return [ends for ends, cost in zip(options, costs, strict=True) if cost == min(costs)]


def joining_cost(left: Sequence[int], right: Sequence[int]) -> int:
    """How unlikely it is that these elements bond pairwise. Unlabelled ladder strands avoid O-O, N-O, Si-Si."""
    return sum(2 if {a, b} <= _DONORS else a == b != 6 for a, b in zip(left, right, strict=True))


def anchor(mol: Chem.Mol, star: int) -> Chem.Atom:
    """The atom that carries this end."""
    return mol.GetAtomWithIdx(star).GetNeighbors()[0]


def _is_ordinary(bond: Chem.Bond) -> bool:
    in_arene = bond.IsInRing() and bond.GetBeginAtom().GetIsAromatic() and bond.GetEndAtom().GetIsAromatic()
    return bond.GetBondType() in _END_BONDS or (bond.GetBondType() == Chem.BondType.AROMATIC and in_arene)


def _closure_cost(mol: Chem.Mol, ends: Ends) -> int:
    return joining_cost(*([anchor(mol, star).GetAtomicNum() for star in side] for side in (ends.heads, ends.tails)))


def _orders_match(mol: Chem.Mol, ends: Ends) -> bool:
    heads, tails = (
        [mol.GetAtomWithIdx(star).GetBonds()[0].GetBondType() for star in side] for side in (ends.heads, ends.tails)
    )
    return heads == tails and all(order in _END_BONDS for order in heads)


def _ladder_closures(mol: Chem.Mol, stars: list[int], letters: Sequence[str]) -> list[Ends]:
    """The two stars nearest each other form a side. Joining the sides must fuse a ring at both."""
    w, x, y, z = stars
    splits = [((w, x), (y, z)), ((w, y), (x, z)), ((w, z), (x, y))]
    paths = [[Chem.GetShortestPath(mol, *side) for side in split] for split in splits]
    sizes = [len(head) + len(tail) - 4 for head, tail in paths]
    nearest = sizes.index(min(sizes))
    fused = all(any(mol.GetBondBetweenAtoms(*pair).IsInRing() for pair in pairwise(path)) for path in paths[nearest])
    if not fused or sizes[nearest] not in JUNCTION_RING_SIZES:
        raise InvalidPolymerError("has four ends that do not fuse into a ring: it is crosslinked, not a ladder.")
    if sizes.count(min(sizes)) > 1:
        raise InvalidPolymerError("has four ends that pair up in more than one way. Write two repeats of the ladder.")
    heads, tails = splits[nearest]
    options = [Ends(heads, tails), Ends(heads, tails[::-1])]
    if sorted(letters) == list("degt"):
        star = dict(zip(letters, stars, strict=True))
        strand = {star["e"], star["t"]}
        options = [ends for ends in options if strand in map(set, zip(ends.heads, ends.tails, strict=True))]
        if not options:
            raise InvalidPolymerError(
                "has [e] and [t] on one side. [e] joins [t], and [d] joins [g], of the next unit."
            )
    return options
