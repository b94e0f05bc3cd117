"""The one reader of users' tables. It finds the header and the P-SMILES column, and streams the rows."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from rdkit import Chem, rdBase

from polyrl_hf.chem import Polymer, try_polymer
from polyrl_hf.data.named import NAMED_SETS, fetch
from polyrl_hf.data.sheets import Line, Sheet, record_lines, sheets
from polyrl_hf.errors import PolyRLError

_HEAD_LINES = 200
_STRUCTURE_NAME = re.compile(r"(p|big|canonical|polymer)?[ _-]?smiles?( string)?|repeat(ing)?[ _]unit|structure", re.I)
_END_MARKS = re.compile(r"(\*|\[(?:[edgt]|R\d?|Ce|Th|Cu|Au|3H|[$<>]\d*)\]|\N{ASTERISK OPERATOR})")
_FILE_NAME = re.compile(r".*\.[A-Za-z]{2,7}(#.+)?|[\w-]+/[\w/-]+")
_UNITS = re.compile(r"[(\[]?(barrers?|gpu|°C|K|.*(cm|mol|g|Pa)\d?\S*[/-].*)[)\]]?", re.I)
_NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?")


class Row(NamedTuple):
    """`cells` has one entry per column. `overflow` marks a row that had more, which are joined into the last."""

    number: int
    text: str
    cells: list[str]
    overflow: bool = False

    def parse(self) -> tuple[Polymer | None, str]:
        return try_polymer(self.text)


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    structure: int
    sheet: Sheet
    start: int

    def __iter__(self) -> Iterator[Row]:
        """Every row below the header that is not empty."""
        width = len(self.columns)
        for number, cells in self.sheet.lines():
            if number >= self.start and any(cells) and cells[:width] != self.columns:
                overflow = any(cells[width:])
                if overflow:
                    cells[width - 1] = (self.sheet.separator or " ").join(cells[width - 1 :])
                cells = cells[:width] + [""] * (width - len(cells))
                yield Row(number, cells[self.structure], cells, overflow)

    def place(self, row: Row) -> str:
        return f"{self.name}, row {row.number}"


def read_table(source: Any, column: str | None = None, *, monomers: bool = False) -> Table:
    """Open a file, a named set, a `datasets.Dataset`, a data frame, or P-SMILES strings.

    Args:
        source: For one sheet of a workbook, write `book.xlsx#Sheet`.
        column: The P-SMILES column, where the table has several.
        monomers: Look for small molecules instead of repeat units.
    """
    if isinstance(source, Table):
        return source
    if isinstance(source, list | tuple) and len(source) == 1:
        source = source[0]
    if isinstance(source, str | Path) and (found := _find_file(source)):
        return _from_file(*found, column, monomers)
    if hasattr(source, "column_names"):
        if isinstance(source, dict):
            raise PolyRLError(f"The data set has the splits {', '.join(source)}. Pass one of them.")
        plain = source.with_format(None)
        sheet = Sheet(lambda: record_lines(plain.column_names, plain.iter(4096)), has_header=True)
        return _locate("the data set", [sheet], column, monomers)
    if hasattr(source, "columns"):
        sheet = Sheet(lambda: record_lines(map(str, source.columns), [source.to_dict("list")]), has_header=True)
        return _locate("the data frame", [sheet], column, monomers)
    texts = [str(text) for text in ([source] if isinstance(source, str | Polymer) else source)]
    if named := [text for text in texts if _find_file(text)]:
        raise PolyRLError(f"{named[0]} is a table. Give one table, or P-SMILES alone.")
    lines = [(number, [text or " "]) for number, text in enumerate(texts, start=1)]
    return Table("the list", ["psmiles"], 0, Sheet(lambda: iter(lines)), 1)


def _find_file(source: str | Path) -> tuple[Path, str] | None:
    """The file and worksheet that this names, or None if it is meant as a polymer."""
    text = str(source)
    if len(text) > 1000 or (isinstance(source, str) and _END_MARKS.search(text) and not _FILE_NAME.fullmatch(text)):
        return None
    name, worksheet = re.fullmatch(r"(.*?)(?:(?<=\.xls[xm])#(.+))?", text, re.I | re.S).groups("")  # type: ignore[union-attr]
    path = Path(name).expanduser()
    if path.is_file():
        return path, worksheet
    if text in NAMED_SETS:
        return fetch(text), ""
    if text and path.exists():
        raise PolyRLError(f"{path} is not a file. Name a table.")
    if isinstance(source, Path) or _FILE_NAME.fullmatch(text):
        raise PolyRLError(f"{path}: no such file.")
    return None


def _from_file(path: Path, worksheet: str, column: str | None, monomers: bool) -> Table:
    options = sheets(path)
    if worksheet:
        titles = ", ".join(sheet.title for sheet in options)
        if not (options := [sheet for sheet in options if sheet.title == worksheet]):
            raise PolyRLError(f'{path} has no sheet "{worksheet}". It has: {titles}.')
    return _locate(str(path), options, column, monomers)


def _locate(name: str, options: Sequence[Sheet], column: str | None, monomers: bool) -> Table:
    looks_right = _is_molecule if monomers else _looks_like_polymer
    heads = [list(islice((line for line in sheet.lines() if any(line[1])), _HEAD_LINES)) for sheet in options]
    if not any(heads):
        raise PolyRLError(f"{name} is empty.")
    hits = [Counter(i for _, cells in head for i, cell in enumerate(cells) if looks_right(cell)) for head in heads]
    if len(titles := [sheet.title for sheet, found in zip(options, hits, strict=True) if sheet.title and found]) > 1:
        raise PolyRLError(f"{name} has structures on the sheets {', '.join(titles)}. Name one: {name}#{titles[0]}")

    def fit(index: int) -> tuple[int, bool]:
        named = any(_STRUCTURE_NAME.fullmatch(cell) for _, cells in heads[index] for cell in cells)
        return max(hits[index].values(), default=0), named

    best = max(range(len(options)), key=fit)
    sheet, head, found = options[best], heads[best], hits[best]
    first = next((k for k, (_, cells) in enumerate(head) if any(map(looks_right, cells))), len(head))
    header = 0 if sheet.has_header else _find_header(head, first, found, column)
    names = [] if header is None else list(head[header][1])
    body = head[0 if header is None else header + 1 :]
    if names and body and not any(map(looks_right, body[0][1])) and any(map(_UNITS.fullmatch, body[0][1])):
        units = body.pop(0)[1] + [""] * len(names)
        names = [
            f"{title} ({unit.strip('()[]')})" if unit else title for title, unit in zip(names, units, strict=False)
        ]
    if not body:
        raise PolyRLError(f"{name} has a header but no rows.")

    width = _filled(names) or max(_filled(cells) for _, cells in body)
    width = max(width, max(found, default=0) + 1)
    names = (names + [""] * width)[:width]
    structure = _choose_column(name, names, found, column)
    names[structure] = names[structure] or "psmiles"
    return Table(name, [title or f"column_{i + 1}" for i, title in enumerate(names)], structure, sheet, body[0][0])


def _find_header(head: list[Line], first: int, found: Counter[int], column: str | None) -> int | None:
    """The header's place among the lines above the first structure. Lines above the header are a title."""
    above = [cells for _, cells in head[:first]]
    for k in reversed(range(len(above))):
        wanted = (i for i, cell in enumerate(above[k]) if _STRUCTURE_NAME.fullmatch(cell) or _same(cell, column))
        if any(i in found or not found for i in wanted):
            return k
    place = max(found, key=found.__getitem__, default=0)
    width = _filled(head[first][1]) if found else 2
    for k, cells in enumerate(above):
        title = cells[place] if place < len(cells) else ""
        if not title or _is_molecule(title) or _END_MARKS.search(title) or any(map(_NUMBER.fullmatch, cells)):
            continue
        # A lone word may be a header or a bad row, and a bad row must not vanish.
        if sum(map(bool, cells)) >= max(2, width - 1) or re.search("smiles|^polym(er)?s?$|^monomers?$", title, re.I):
            return k
    return None


def _choose_column(name: str, names: list[str], found: Counter[int], column: str | None) -> int:
    listed = ", ".join(title or f"column_{i + 1}" for i, title in enumerate(names))
    if column is not None:
        for i, title in enumerate(names):
            if _same(title or f"column_{i + 1}", column):
                return i
        raise PolyRLError(f'{name} has no column "{column}". Its columns are: {listed}.')
    likely = [i for i, count in found.items() if 2 * count >= max(found.values())]
    named = [i for i, title in enumerate(names) if _STRUCTURE_NAME.fullmatch(title) and (i in found or not found)]
    ours = [i for i in named if _same(names[i], "psmiles")]
    for choice in (ours, named, likely, range(len(names))):
        if len(choice) == 1:
            return choice[0]
    if likely:
        choices = ", ".join(names[i] or f"column_{i + 1}" for i in sorted(likely))
        raise PolyRLError(f"{name} has several columns of structures: {choices}. Choose one with --column.")
    raise PolyRLError(f"{name} has no column of P-SMILES, such as *CC(*)c1ccccc1. Its columns are: {listed}.")


def _same(title: str, column: str | None) -> bool:
    return column is not None and title.casefold() == column.casefold()


def _filled(cells: list[str]) -> int:
    return max((i + 1 for i, cell in enumerate(cells) if cell), default=0)


def _looks_like_polymer(cell: str) -> bool:
    """A quick look, which a wrongly split line fails."""
    body = cell.partition(" |")[0]
    plain = "{" in body or not re.search(r"[\s,;|]", body)
    return plain and len(_END_MARKS.findall(body)) >= 2 and body.count("{") == body.count("}") and body.strip("*") != ""


@lru_cache(1024)
def _is_molecule(cell: str) -> bool:
    with rdBase.BlockLogs():
        return (
            1 < len(cell) < 1000 and not re.search(r"\s", cell) and Chem.MolFromSmiles(cell, sanitize=False) is not None
        )
