"""Blocks: the pieces of a chain between neighbouring places where it can be cut.

A block is canonical SMILES with `[1*]` at its head and `[2*]` at its tail, twice each in a ladder. A few thousand
blocks make up millions of polymers, so all that is known about one is worked out once.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from rdkit import Chem

from polyrl_hf.chem.validity import joining_cost, settle_four_rings
from polyrl_hf.chem.writer import Bond, write
from polyrl_hf.errors import InvalidPolymerError

CACHE_SIZE = 20_000
Blocks = tuple[str, ...]

_MULTIPLE_HEAD = re.compile(r"\[1\*\][=#]|[=#]\[1\*\]")
_SYMBOLS = {Chem.BondType.SINGLE: "", Chem.BondType.DOUBLE: "=", Chem.BondType.TRIPLE: "#", Chem.BondType.AROMATIC: ""}


class End(NamedTuple):
    atom: int
    symbol: str
    element: int


@dataclass(frozen=True)
class Graph:
    """A block's atoms as SMILES tokens and its bonds, without the stars."""

    atoms: tuple[str, ...]
    bonds: tuple[Bond, ...]
    heads: tuple[End, ...]
    tails: tuple[End, ...]


@lru_cache(CACHE_SIZE)
def normalise(piece: str) -> str:
    """The block that this labelled SMILES spells."""
    mol = Chem.MolFromSmiles(piece)
    if mol is None:
        raise InvalidPolymerError("has ends that do not join into a valid chain.")
    return Chem.MolToSmiles(settle_four_rings(mol))


@lru_cache(CACHE_SIZE)
def reverse(block: str) -> str:
    return normalise(block.replace("[1*]", "[3*]").replace("[2*]", "[1*]").replace("[3*]", "[2*]"))


def reverse_all(blocks: Blocks) -> Blocks:
    return tuple(map(reverse, reversed(blocks)))


def rotations(blocks: Blocks) -> list[Blocks]:
    return [blocks[start:] + blocks[:start] for start in range(len(blocks))]


def least_repeat(blocks: Blocks) -> Blocks:
    """The one sequence that stands for every rotation, direction and multiple of this one."""
    size = len(blocks)
    period = next(p for p in range(1, size + 1) if size % p == 0 and blocks[p:] + blocks[:p] == blocks)
    return min(rotations(blocks[:period]) + rotations(reverse_all(blocks[:period])), key=_cut_preference)


def _cut_preference(blocks: Blocks) -> tuple[tuple[bool, bool], Blocks]:
    """Chemists cut at a single bond, and before an oxygen or nitrogen, where they can."""
    return _head_preference(blocks[0]), blocks


@lru_cache(CACHE_SIZE)
def _head_preference(block: str) -> tuple[bool, bool]:
    return _MULTIPLE_HEAD.search(block) is not None, not block.startswith(("[1*]O", "[1*]N"))


def is_double_stranded(block: str) -> bool:
    return block.count("*") == 4


@lru_cache(64)
def molecule(block: str) -> Chem.Mol:
    """The block's shared RDKit molecule. Copy it before changing it."""
    return Chem.MolFromSmiles(block)


@lru_cache(CACHE_SIZE)
def graph(block: str) -> Graph:
    mol = molecule(block)
    tokens = [mol.GetAtomWithIdx(index).GetSmarts() for index in range(mol.GetNumAtoms())]
    place = {index: new for new, index in enumerate(i for i, token in enumerate(tokens) if "*" not in token)}
    bonds: list[Bond] = []
    ends: dict[str, list[End]] = {"[1*]": [], "[2*]": []}
    for bond in map(mol.GetBondWithIdx, range(mol.GetNumBonds())):
        i, j, order = bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), bond.GetBondType()
        if order not in _SYMBOLS:
            raise InvalidPolymerError("has a dative or quadruple bond, which is not supported.")
        if i in place and j in place:
            single = order == Chem.BondType.SINGLE
            bonds.append((place[i], place[j], _single(tokens[i], tokens[j]) if single else _SYMBOLS[order]))
        else:
            star, atom = (j, i) if i in place else (i, j)
            ends[tokens[star]].append(End(place[atom], _SYMBOLS[order], mol.GetAtomWithIdx(atom).GetAtomicNum()))
    return Graph(tuple(tokens[index] for index in place), tuple(bonds), tuple(ends["[1*]"]), tuple(ends["[2*]"]))


def facing(tails: tuple[End, ...], heads: tuple[End, ...]) -> tuple[End, ...]:
    """The heads in the order in which they join these tails."""
    if len(heads) == 1:
        return heads
    return min(
        (heads, heads[::-1]),
        key=lambda side: (
            [end.symbol for end in side] != [end.symbol for end in tails],
            joining_cost([end.element for end in tails], [end.element for end in side]),
        ),
    )


def spell_graph(blocks: Sequence[str]) -> tuple[str, list[int]]:
    """The blocks in a row with labelled ends, and for each written atom its index among the blocks' atoms.

    The stars are numbered after all other atoms.
    """
    graphs = [graph(block) for block in blocks]
    starts = [0, *accumulate(len(part.atoms) for part in graphs)]
    atoms = [token for part in graphs for token in part.atoms]
    bonds = [(i + at, j + at, symbol) for part, at in zip(graphs, starts, strict=False) for i, j, symbol in part.bonds]
    for k in range(1, len(graphs)):
        tails = graphs[k - 1].tails
        for tail, head in zip(tails, facing(tails, graphs[k].heads), strict=True):
            i, j = tail.atom + starts[k - 1], head.atom + starts[k]
            bonds.append((i, j, tail.symbol or _single(atoms[i], atoms[j])))
    for label, ends, at in (("[1*]", graphs[0].heads, 0), ("[2*]", graphs[-1].tails, starts[-2])):
        for end in ends:
            bonds.append((end.atom + at, len(atoms), end.symbol))
            atoms.append(label)
    return write(atoms, bonds, starts[-1], len(atoms) - 1)


def spell(blocks: Sequence[str]) -> str:
    """The blocks in a row, with `[1*]` and `[2*]` at the ends."""
    if is_double_stranded(blocks[0]):
        return spell_graph(blocks)[0]
    return "[1*]" + "".join(map(_text, blocks)) + graph(blocks[-1]).tails[0].symbol + "[2*]"


def unlabel(text: str) -> str:
    return text.replace("[1*]", "*").replace("[2*]", "*")


@lru_cache(CACHE_SIZE)
def _text(block: str) -> str:
    return spell_graph([block])[0].removeprefix("[1*]").removesuffix("[2*]").rstrip("=#")


def _single(left: str, right: str) -> str:
    """A single bond must be written out between two aromatic atoms."""
    return "-" if left.lstrip("[0123456789")[0].islower() and right.lstrip("[0123456789")[0].islower() else ""
