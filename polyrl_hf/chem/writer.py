"""Write a unit's graph as SMILES that runs from head to tail.

RDKit leaves the rest of the chain inside a branch of each ring, so that rings stay open across the whole string.
Closing each ring first lets blocks be joined as text, and is far easier for a chemist or a small model to follow.
"""

from collections.abc import Sequence
from itertools import count

from polyrl_hf.errors import InvalidPolymerError

Bond = tuple[int, int, str]


def distances(neighbours: Sequence[Sequence[int]], start: int) -> dict[int, int]:
    """Bonds from `start` to every atom that it reaches."""
    found, queue = {start: 0}, [start]
    for atom in queue:
        for other in neighbours[atom]:
            if other not in found:
                found[other] = found[atom] + 1
                queue.append(other)
    return found


def write(atoms: Sequence[str], bonds: Sequence[Bond], first: int, last: int) -> tuple[str, list[int]]:
    """SMILES that starts with atom `first` and ends with atom `last`, and the atoms in written order."""
    links: list[dict[int, str]] = [{} for _ in atoms]
    for i, j, symbol in bonds:
        links[i][j] = links[j][i] = symbol
    parent, children = _spanning_tree([list(link) for link in links], first, last)

    text: list[str] = []
    order: list[int] = []
    open_rings: dict[tuple[int, int], int] = {}
    todo: list[int | str] = [first]
    while todo:
        atom = todo.pop()
        if isinstance(atom, str):
            text.append(atom)
            continue
        order.append(atom)
        text.append(links[atom].get(parent[atom], "") + atoms[atom])
        closed = []
        for other, symbol in links[atom].items():
            if other == parent[atom] or parent[other] == atom:
                continue
            if (other, atom) in open_rings:
                closed.append((other, atom))
                text.append(symbol + _ring_label(open_rings[other, atom]))
            else:
                number = next(n for n in count(1) if n not in open_rings.values())
                open_rings[atom, other] = number
                text.append(_ring_label(number))
        for ring in closed:
            del open_rings[ring]
        todo += children[atom][-1:]
        for branch in children[atom][-2::-1]:
            todo += [")", branch, "("]
    return "".join(text), order


def _spanning_tree(neighbours: list[list[int]], first: int, last: int) -> tuple[dict[int, int], list[list[int]]]:
    """A depth-first tree that finishes what lies behind before it moves on. Small branches come first."""
    to_last = distances(neighbours, last)
    if len(to_last) < len(neighbours):
        raise InvalidPolymerError("has strands that are not joined to each other.")
    parent: dict[int, int] = {}
    todo = [(first, -1)]
    while todo:
        atom, source = todo.pop()
        if atom not in parent:
            parent[atom] = source
            todo += [
                (other, atom) for other in sorted(neighbours[atom], key=to_last.__getitem__) if other not in parent
            ]
    weight = [1] * len(neighbours)
    weight[last] = len(neighbours)
    children: list[list[int]] = [[] for _ in neighbours]
    for atom in reversed(parent):
        children[atom].sort(key=weight.__getitem__)
        if atom != first:
            weight[parent[atom]] += weight[atom]
            children[parent[atom]].append(atom)
    return parent, children


def _ring_label(number: int) -> str:
    return str(number) if number < 10 else f"%{number}" if number < 100 else f"%({number})"
