"""Terms that need nothing but a polymer's structure, and so can be checked without spending a call."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from itertools import cycle, product
from typing import Any

from rdkit import Chem, rdBase

from polyrl_hf.chem import Polymer, blocks
from polyrl_hf.chem.accessibility import holds, sa_score, unstable_groups
from polyrl_hf.chem.routes import find_route, route_columns
from polyrl_hf.chem.similarity import fingerprints, similarities
from polyrl_hf.errors import PolyRLError
from polyrl_hf.options import objectives as spec

Measure = Callable[[Polymer], float]
_TABLE = Chem.GetPeriodicTable()
_ELEMENTS = {_TABLE.GetElementSymbol(number).casefold(): number for number in range(1, 119)}


class Inspector:
    """Measures a polymer for each of these terms, by column name. It can be sent to another process."""

    def __init__(self, terms: Mapping[str, spec.Term]) -> None:
        self.terms = terms
        self.measures = {name: _measure(term) for name, term in terms.items()}

    def __reduce__(self) -> tuple[Any, ...]:
        return Inspector, (self.terms,)

    def __call__(self, polymer: Polymer) -> dict[str, Any]:
        """The values, and the route if a term asks for one."""
        return self._complete(polymer, {})

    def if_admitted(self, polymer: Polymer) -> dict[str, Any] | None:
        """None as soon as it misses a firm constraint."""
        values = {}
        for name, term in self.terms.items():
            if term.is_firm:
                values[name] = self.measures[name](polymer)
                if not term.range[0] <= values[name] <= term.range[1]:
                    return None
        return self._complete(polymer, values)

    def _complete(self, polymer: Polymer, values: dict[str, Any]) -> dict[str, Any]:
        values |= {name: measure(polymer) for name, measure in self.measures.items() if name not in values}
        wants_route = any(isinstance(term, spec.Route) for term in self.terms.values())
        return values | route_columns(polymer) if wants_route else values


def _measure(term: spec.Term) -> Measure:
    match term:
        case spec.Accessibility():
            return sa_score
        case spec.Size():
            return lambda polymer: polymer.heavy_atoms
        case spec.Route():
            return lambda polymer: find_route(polymer) is not None
        case spec.Symmetric():
            return lambda polymer: (route := find_route(polymer)) is not None and route.is_symmetric
        case spec.Stable():
            return lambda polymer: not unstable_groups(polymer)
        case spec.Topology(only=only):
            return lambda polymer: polymer.is_ladder == (only == "ladder")
        case spec.Backbone(psmiles=psmiles):
            return partial(_decorates, Polymer(psmiles))
        case spec.Similarity(lead=lead):
            leads = fingerprints([Polymer(lead)])
            return lambda polymer: similarities(fingerprints([polymer])[0], leads)[0]
        case spec.Elements():
            allowed = _allowed(term)
            return lambda polymer: all(_elements(part) <= allowed for part in polymer.blocks)
        case spec.Substructure(forbid=forbid):
            query = _query(term)
            return lambda polymer: holds(polymer.chain(context=query.GetNumAtoms() + 2), query) != forbid
    raise TypeError(f"{term} needs more than a structure.")


def check_consistency(terms: Sequence[spec.Term]) -> None:
    """Refuse constraints that no polymer could meet together."""
    patterns = [term for term in terms if isinstance(term, spec.Substructure)]
    required = [term for term in patterns if not term.forbid]
    for needed, other in product(required, terms):
        query = _query(needed)
        if isinstance(other, spec.Elements) and not all(_can_be(atom, _allowed(other)) for atom in query.GetAtoms()):
            raise PolyRLError(
                f"The constraints contradict each other: {needed.smarts} needs an element that is not allowed."
            )
        if isinstance(other, spec.Substructure) and other.forbid and _contains(needed.smarts, other):
            raise PolyRLError(
                f"The constraints contradict each other: {needed.smarts} is required and {other.smarts} is forbidden."
            )
    if len({term.only for term in terms if isinstance(term, spec.Topology)}) > 1:
        raise PolyRLError("The constraints contradict each other: a polymer cannot be both linear and a ladder.")
    for backbone in (Polymer(term.psmiles) for term in terms if isinstance(term, spec.Backbone)):
        for term in terms:
            # Side groups can only add to a backbone, so they cannot mend these.
            lasting = isinstance(term, spec.Elements | spec.Topology) or (
                isinstance(term, spec.Substructure) and term.forbid and "H" not in term.smarts
            )
            if (lasting and not _measure(term)(backbone)) or (
                isinstance(term, spec.Size) and backbone.heavy_atoms > term.range[1]
            ):
                raise PolyRLError(
                    f"The constraints contradict each other: the backbone fails the {type(term).__name__.lower()} term."
                )


def _query(term: spec.Substructure) -> Chem.Mol:
    with rdBase.BlockLogs():
        query = Chem.MolFromSmarts(term.smarts)
    if query is None or not query.GetNumAtoms() or len(term.smarts.split()) != 1:
        raise PolyRLError(f'"{term.smarts}" is not valid SMARTS.')
    # A ring typed with alternating bonds would never match an aromatic one.
    with rdBase.BlockLogs():
        molecule = None if any(mark in term.smarts for mark in "[*") else Chem.MolFromSmiles(term.smarts)
    return Chem.MolFromSmarts(Chem.MolToSmiles(molecule)) if molecule and "=" in term.smarts else query


def _contains(smarts: str, other: spec.Substructure) -> bool:
    return smarts == other.smarts or Chem.MolFromSmarts(smarts).HasSubstructMatch(
        _query(other), useQueryQueryMatches=True
    )


def _can_be(atom: Chem.Atom, allowed: set[int]) -> bool:
    return atom.GetAtomicNum() in allowed or any(mark in atom.GetSmarts() for mark in ",!")


def _allowed(term: spec.Elements) -> set[int]:
    symbols = [symbol for entry in term.allowed for symbol in entry.replace(",", " ").split()]
    if unknown := [symbol for symbol in symbols if symbol.casefold() not in _ELEMENTS]:
        raise PolyRLError(f'"{unknown[0]}" is not an element. List symbols, as in [C, N, O, Si].')
    return {0, 1, *(_ELEMENTS[symbol.casefold()] for symbol in symbols)}


@lru_cache(blocks.CACHE_SIZE)
def _elements(part: str) -> frozenset[int]:
    return frozenset(atom.GetAtomicNum() for atom in blocks.molecule(part).GetAtoms())


def _decorates(backbone: Polymer, polymer: Polymer) -> bool:
    """Whether the polymer's blocks, one by one, contain the backbone's."""
    bases = blocks.rotations(backbone.blocks) + blocks.rotations(blocks.reverse_all(backbone.blocks))
    own = polymer.blocks * len(backbone.blocks)
    return any(all(map(_block_contains, own, cycle(base))) for base in bases)


@lru_cache(blocks.CACHE_SIZE)
def _block_contains(part: str, base: str) -> bool:
    return part.count("*") == base.count("*") and blocks.molecule(part).HasSubstructMatch(blocks.molecule(base))
