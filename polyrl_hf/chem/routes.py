"""Propose monomers for a polymer by running the templates backwards."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product

from rdkit import Chem

from polyrl_hf.chem.blocks import normalise, reverse
from polyrl_hf.chem.cuts import Cut, between, link
from polyrl_hf.chem.polymer import Polymer
from polyrl_hf.chem.reactions import links, pattern, polymerise, react, residue
from polyrl_hf.chem.templates import FAMILIES, Role
from polyrl_hf.chem.validity import closures, read_unit
from polyrl_hf.errors import InvalidPolymerError

NO_ROUTE = "no route known"

_STAR = re.compile(r"\[(\d)\*\]")
# Up to this size, one pair of monomers may make two of the shortest repeats, as in poly(ether sulfone).
_HALF_REPEAT_ATOMS = 30


@dataclass(frozen=True)
class Route:
    """Monomers that give the polymer on paper. Nothing says that they can be bought or that the reaction works."""

    family: str
    monomers: tuple[str, ...]

    @property
    def is_symmetric(self) -> bool:
        """Whether each monomer with two reactive sites is the same from both. The others are far harder to make."""
        pairs = zip(FAMILIES[self.family], self.monomers, strict=True)
        residues = [_one_label_per_side(residue(role, monomer)) for role, monomer in pairs if role.sites == 2]
        return all(normalise(part) == reverse(part) for part in residues)


@lru_cache(4096)
def find_route(polymer: Polymer) -> Route | None:
    """The first route whose monomers, run forwards, give this very polymer."""
    unit = read_unit(polymer.canonical)
    size = unit.GetNumAtoms()
    multiples = (1, 2) if polymer.heavy_atoms <= _HALF_REPEAT_ATOMS else (1,)
    chain = link([(unit, closures(unit)[0])] * (2 * multiples[-1] + 2))
    sites = _Sites(chain, size)
    for family, roles in FAMILIES.items():
        for multiple in multiples:
            for cuts in sites.repeats(roles, multiple):
                try:
                    pieces = between(chain, cuts)
                except InvalidPolymerError:
                    continue
                for monomers in product(*map(_monomers, roles, pieces)):
                    if polymerise(family, monomers) == polymer:
                        return Route(family, monomers)
    return None


def route_columns(polymer: Polymer) -> dict[str, str]:
    """The route as table cells, with the monomers joined by dots."""
    route = find_route(polymer)
    return {"family": route.family if route else NO_ROUTE, "monomers": ".".join(route.monomers) if route else ""}


class _Sites:
    """The places in an oligomer where each role's residue could begin or finish."""

    def __init__(self, chain: Chem.Mol, size: int) -> None:
        self.chain, self.size = chain, size
        self.found: dict[Role, set[Cut]] = {}

    def outward(self, role: Role) -> set[Cut]:
        """Cuts as (atom of the residue, atom beyond it)."""
        if role not in self.found:
            query, ends = _link_query(role)
            matches = self.chain.GetSubstructMatches(query, uniquify=False)
            self.found[role] = {tuple(sorted((m[i], m[j]) for i, j in end)) for m in matches for end in ends}
        return self.found[role]

    def joints(self, left: Role, right: Role) -> list[Cut]:
        if not (cuts := self.outward(left)):
            return []
        return sorted(cuts & {tuple(sorted((j, i) for i, j in cut)) for cut in self.outward(right)})

    def repeats(self, roles: tuple[Role, ...], multiple: int) -> Iterator[list[Cut]]:
        """Cuts that split `multiple` repeats into one piece per role."""
        for first in self.joints(roles[-1], roles[0]):
            if first[0][1] // self.size != multiple:
                continue
            last = tuple((i + multiple * self.size, j + multiple * self.size) for i, j in first)
            path = Chem.GetShortestPath(self.chain, first[0][1], last[0][1])
            if first[0][0] in path or last[0][0] not in path:  # the joint faces backwards, or is in a side group
                continue
            if len(roles) == 1:
                yield [first, last]
                continue
            used = set(map(frozenset, first + last))
            for middle in self.joints(*roles):
                on_path = any(i in path and j in path and path.index(i) < path.index(j) for i, j in middle)
                if on_path and not used & set(map(frozenset, middle)):
                    yield [first, middle, last]


@cache
def _link_query(role: Role) -> tuple[Chem.Mol, list[list[tuple[int, int]]]]:
    """The link with any atom in place of each star, and each end's bonds as pairs of query atoms."""
    query = pattern(_STAR.sub(r"[*:9\1]", role.link))
    ends: dict[int, list[tuple[int, int]]] = {}
    for atom in query.GetAtoms():
        if atom.GetAtomMapNum() > 90:
            ends.setdefault(atom.GetAtomMapNum() % 2, []).append((atom.GetNeighbors()[0].GetIdx(), atom.GetIdx()))
    return query, list(ends.values())


def _one_label_per_side(text: str) -> str:
    return text.replace("[3*]", "[1*]").replace("[4*]", "[2*]")


@lru_cache(4096)
def _monomers(role: Role, piece: str) -> list[str]:
    outcomes = set() if not piece else {piece} if role.sites == 2 else {piece, reverse(piece)}
    for end in links(role):
        either_strand = _one_label_per_side(end)
        outcomes = {monomer for text in outcomes for monomer in react(either_strand, role.usual or role.group, text)}
    return sorted(text for text in outcomes if "*" not in text and "." not in text)
