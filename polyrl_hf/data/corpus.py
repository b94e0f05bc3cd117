"""Pre-training corpora: virtual polymers from the templates, mixed with polymers from tables."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import count, islice, zip_longest
from pathlib import Path
from random import Random
from typing import NamedTuple, TypeVar

from polyrl_hf.chem import Polymer
from polyrl_hf.chem.reactions import polymerise
from polyrl_hf.chem.templates import FAMILIES, Role
from polyrl_hf.console import say
from polyrl_hf.data.monomers import Pool, ring_variants
from polyrl_hf.data.output import write_table
from polyrl_hf.data.tables import Row, Table
from polyrl_hf.parallel import batched, ordered_map

T = TypeVar("T")
Recipe = tuple[str, tuple[str, ...]]  # a family and its monomers

# A family with fewer combinations than this gets a second round of ring substitution.
_SMALL_FAMILY = 8000
_BATCH = 250


class Entry(NamedTuple):
    """A row of a corpus. `monomers` are joined by dots, and `source` is "virtual" or a table's name."""

    psmiles: str
    key: str
    scaffold_key: str
    family: str
    monomers: str
    source: str

    @classmethod
    def of(cls, polymer: Polymer, source: str, family: str = "", monomers: Sequence[str] = ()) -> "Entry":
        return cls(polymer.canonical, polymer.key, polymer.scaffold_key, family, ".".join(monomers), source)


class Rejects:
    """Rows that could not be used, with where they were and why."""

    def __init__(self) -> None:
        self.rows: list[tuple[str, int, str, str]] = []

    def report(self, path: Path) -> None:
        """Count them by reason on the console, and list them in a file."""
        if self.rows:
            write_table(path, ("source", "row", "text", "reason"), self.rows)
            say(f"Left out {len(self.rows):,} rows, listed in {path}:")
            for reason, number in Counter(row[-1] for row in self.rows).most_common():
                say(f"{number:>10,}  {reason}")


def distinct(entries: Iterable[Entry]) -> Iterator[Entry]:
    seen: set[int] = set()
    for entry in entries:
        if (identity := int(entry.key[1:], 16)) not in seen:
            seen.add(identity)
            yield entry


def table_entries(rows: Iterable[Row], source: str, rejects: Rejects, workers: int | None = None) -> Iterator[Entry]:
    def read(batch: list[Row]) -> list[Entry | str]:
        return [Entry.of(polymer, source) if polymer else reason for polymer, reason in map(Row.parse, batch)]

    for batch, results in ordered_map(read, batched(rows, _BATCH), workers):
        for row, result in zip(batch, results, strict=True):
            if isinstance(result, Entry):
                yield result
            else:
                rejects.rows.append((source, row.number, row.text, result))


def shuffled_rows(table: Table, classes: str, rng: Random) -> Iterator[Row]:
    """The rows in random order, taking turns between the values of the column `classes` if one is named."""
    groups: dict[str, list[Row]] = {}
    place = table.columns.index(classes) if classes else None
    for row in table:
        groups.setdefault("" if place is None else row.cells[place], []).append(Row(row.number, row.text, []))
    return _in_turn([rng.sample(rows, len(rows)) for rows in groups.values()])


def virtual_entries(
    pools: dict[Role, Pool], families: Iterable[str], rng: Random, workers: int | None, first: Set[str] = frozenset()
) -> Iterator[Entry]:
    """Families take turns until each runs out, so they are as even as the library allows."""
    recipes = _in_turn(
        [_recipes(family, [pools[role] for role in FAMILIES[family]], first, rng) for family in families]
    )
    for _, entries in ordered_map(_polymerise_all, batched(recipes, _BATCH), workers):
        yield from entries


def _polymerise_all(recipes: list[Recipe]) -> list[Entry]:
    return [Entry.of(polymer, "virtual", *recipe) for recipe in recipes if (polymer := polymerise(*recipe))]


def _recipes(family: str, pools: list[Pool], first: Set[str], rng: Random) -> Iterator[Recipe]:
    """Combinations with a monomer of `first`, then of listed monomers, then of their variations."""
    listed = [pool.listed for pool in pools]
    choices = [pool.listed + pool.varied for pool in pools]
    favoured = [[*listed[:k], [m for m in own if m in first], *listed[k + 1 :]] for k, own in enumerate(listed)]
    for lists in (*favoured, listed, choices):
        yield from ((family, monomers) for monomers in _combinations(lists, rng))
    total = math.prod(map(len, choices))
    if 0 < total < _SMALL_FAMILY:
        parents = rng.sample(pools[0].varied, len(pools[0].varied))
        twice = (variant for parent in parents for variant in _some(list(ring_variants(parent)), 8, rng))
        yield from (
            (family, (variant, *map(rng.choice, choices[1:]))) for variant in islice(twice, _SMALL_FAMILY - total)
        )


def _some(items: list[T], most: int, rng: Random) -> list[T]:
    return rng.sample(items, min(most, len(items)))


def _combinations(lists: list[list[str]], rng: Random) -> Iterator[tuple[str, ...]]:
    """Each combination of one or two lists once, well spread and never stored: steps of about the golden section."""
    size = math.prod(map(len, lists))
    step = next(step for step in count(int(size * rng.uniform(0.61, 0.63)) + 1) if math.gcd(step, size or 1) == 1)
    for k in range(size):
        left, right = divmod(k * step % size, size // len(lists[0]))
        yield lists[0][left], *(other[right] for other in lists[1:])


def _in_turn(sources: Sequence[Iterable[T]]) -> Iterator[T]:
    return (item for group in zip_longest(*sources) for item in group if item is not None)
