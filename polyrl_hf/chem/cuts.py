"""Find where a chain can be cut, and split one repeat into blocks.

A linear chain is cut at every backbone bond outside a ring. A ladder is cut on both sides of every non-aromatic ring
that joins two fused parts. Plain `*` ends cannot say which strand continues which, so blocks do not record it.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from rdkit import Chem, rdBase

from polyrl_hf.chem.blocks import Blocks, normalise
from polyrl_hf.chem.validity import JUNCTION_RING_SIZES, Ends, anchor, joining_cost
from polyrl_hf.errors import InvalidPolymerError

Step = tuple[int, int]  # a bond, as its atom on the head side and its atom on the tail side
Cut = tuple[Step, ...]

_LABEL = re.compile(r"\[(\d+)\*\]")
_RELABEL = ("[2*]", "[1*]")


def split(mol: Chem.Mol, closures: Sequence[Ends]) -> list[Blocks]:
    """Each reading of the unit as blocks from head to tail. Only four-ended units can have several.

    The chain is a ladder only if no single bond holds it together.
    """
    size, readings = mol.GetNumAtoms(), []
    for ends in closures:
        if len(ends.heads) == 1:
            path = Chem.GetShortestPath(mol, ends.heads[0], ends.tails[0])
            return [between(mol, _bridges(mol, list(pairwise(path))))]

        # The middle unit of a trimer has all its rings closed, wherever the author cut it.
        trimer = link([(mol, ends)] * 3)
        steps = list(pairwise(Chem.GetShortestPath(trimer, ends.heads[0], ends.tails[0] + 2 * size)))
        bridges = _bridges(trimer, [step for step in steps if step[1] // size == 1])
        choices = [bridges] if bridges else _junctions(trimer, steps, range(size, 2 * size))
        choices = [[cut for cut in cuts if max(j for _, j in cut) // size == 1] for cuts in choices]
        for cuts in choices:
            repeat = [*cuts, *(tuple((i + size, j + size) for i, j in cut) for cut in cuts[:1])]
            readings.append(between(trimer, repeat) if cuts else (as_block(mol, ends),))
        if not bridges and all(any(all(i < size <= j for i, j in cut) for cut in cuts) for cuts in choices):
            break  # the author cut where we do, so the other closure has the same blocks
    return readings


def as_block(mol: Chem.Mol, ends: Ends) -> str:
    """The whole unit as one block."""
    whole = Chem.Mol(mol)
    for label, stars in enumerate((ends.heads, ends.tails), start=1):
        for star in stars:
            whole.GetAtomWithIdx(star).SetIsotope(label)
    return normalise(Chem.MolToSmiles(whole))


def link(units: Sequence[tuple[Chem.Mol, Ends]]) -> Chem.Mol:
    """The units bonded in a row. Used-up stars stay as loose atoms, so that atom numbers only shift."""
    chain = Chem.RWMol()
    open_tails: list[int] = []
    for mol, ends in units:
        start = chain.GetNumAtoms()
        chain.InsertMol(mol)
        for tail, head in zip(open_tails, (star + start for star in ends.heads), strict=False):
            left, right = anchor(chain, tail).GetIdx(), anchor(chain, head).GetIdx()
            if chain.GetBondBetweenAtoms(left, right):
                raise InvalidPolymerError("has ends that do not join into a valid chain.")
            chain.AddBond(left, right, chain.GetBondBetweenAtoms(tail, left).GetBondType())
            chain.RemoveBond(tail, left)
            chain.RemoveBond(head, right)
        open_tails = [star + start for star in ends.tails]
    with rdBase.BlockLogs():
        if Chem.SanitizeMol(chain, Chem.SANITIZE_ALL ^ Chem.SANITIZE_SETAROMATICITY, catchErrors=True):
            raise InvalidPolymerError("has ends that do not join into a valid chain.")
    # RDKit's own model calls the dioxin rings of PIM-1 aromatic, but only in the longer oligomers.
    Chem.SetAromaticity(chain, Chem.AromaticityModel.AROMATICITY_MDL)
    return chain


def _bridges(mol: Chem.Mol, steps: list[Step]) -> list[Cut]:
    return [(step,) for step in steps if not mol.GetBondBetweenAtoms(*step).IsInRing()]


def _junctions(mol: Chem.Mol, steps: list[Step], near: range) -> list[list[Cut]]:
    """Each choice of two-bond cuts, in path order. Two bonds cut a chain when they lie in exactly the same rings."""
    rings = sorted(mol.GetRingInfo().AtomRings(), key=len)
    rings_of: dict[frozenset[int], list[int]] = {}
    for number, ring in enumerate(rings):
        for bond in pairwise((*ring, ring[0])):
            rings_of.setdefault(frozenset(bond), []).append(number)
    groups: dict[tuple[int, ...], list[Step]] = {}
    for step in steps:
        if numbers := rings_of.get(frozenset(step)):
            groups.setdefault(tuple(numbers), []).append(step)

    early: list[Cut] = []
    late: list[Cut] = []
    for shared, upper in groups.items():
        ring = rings[shared[0]]
        if len(ring) not in JUNCTION_RING_SIZES or not any(atom in near for atom in ring):
            continue
        start = ring.index(upper[0][0])
        cycle = (*ring[start:], *ring[: start + 1])
        around = pairwise(cycle if cycle[1] == upper[0][1] else cycle[::-1])
        lower = [(j, i) for i, j in around if (i, j) not in upper and tuple(rings_of[frozenset((i, j))]) == shared]
        # Strands that meet in one atom form a spiro centre, where no ring is fused.
        if lower and upper[0][0] != lower[-1][0] and upper[-1][1] != lower[0][1]:
            first, last = (upper[0], lower[-1]), (upper[-1], lower[0])
            sides = [cut for cut in (first, last) if _can_be_written(mol, cut)]
            if len(sides) == 2 and set(first) & set(last):
                # A strand of one bond can be cut only once: beside the aromatic ring, if there is just one.
                before, after = (mol.GetAtomWithIdx(atom).GetIsAromatic() for atom in (first[0][0], last[0][1]))
                early.append(last if after > before else first)
                late.append(first if before > after else last)
            else:
                early += sides
                late += sides
    place = {step: index for index, step in enumerate(steps)}
    return [sorted(cuts, key=lambda cut: place[cut[0]]) for cuts in ([early] if early == late else [early, late])]


def _can_be_written(mol: Chem.Mol, cut: Cut) -> bool:
    """Whether plain stars at this cut would be read back as the same bonds."""
    if any(mol.GetBondBetweenAtoms(*step).GetIsAromatic() for step in cut):
        return False
    left, right = ([mol.GetAtomWithIdx(atom).GetAtomicNum() for atom in side] for side in zip(*cut, strict=True))
    return joining_cost(left, right) <= joining_cost(left, right[::-1])


def between(mol: Chem.Mol, cuts: list[Cut]) -> Blocks:
    """The blocks between the first cut and the last. Cut k leaves star 2k + 2 behind and star 2k + 3 ahead."""
    bonds, labels = [], []
    for k, cut in enumerate(cuts):
        for step in cut:
            bond = mol.GetBondBetweenAtoms(*step)
            bonds.append(bond.GetIdx())
            labels.append((2 * k + 3, 2 * k + 2) if bond.GetBeginAtomIdx() == step[0] else (2 * k + 2, 2 * k + 3))
    pieces: list[list[str]] = [[] for _ in cuts[1:]]
    broken = Chem.FragmentOnBonds(mol, bonds, dummyLabels=labels)
    starts = {j for cut in cuts[:-1] for _, j in cut}
    inside = [atom for atoms in Chem.GetMolFrags(broken) if not starts.isdisjoint(atoms) for atom in atoms]
    for piece in Chem.MolFragmentToSmiles(broken, inside, canonical=False).split("."):
        parts = _LABEL.split(piece)
        if len(parts) > 1 and 0 <= (place := (int(parts[1]) - 3) // 2) < len(pieces):
            parts[1::2] = [_RELABEL[int(number) % 2] for number in parts[1::2]]
            pieces[place].append("".join(parts))
    return tuple(normalise(".".join(parts)) for parts in pieces)
