"""Numbers as people type them, with either decimal mark."""

import math
import re
import unicodedata
from collections.abc import Iterable

from polyrl_hf.errors import PolyRLError

_NUMBER = re.compile(r"([-+]?)([\d.,]*\d[.,]?)(?:(?:e|[x*\N{MULTIPLICATION SIGN}]10\^)([-+]?\d+))?", re.I)
_GROUPING_SPACE = re.compile(r"(?<=\d)[ '\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}(?!\d))")
_SUPERSCRIPT = re.compile("(?=[\N{SUPERSCRIPT ONE}\N{SUPERSCRIPT TWO}\N{SUPERSCRIPT THREE}\u2070-\u207b])(?<=10)")
_WITH_MARK = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?"),
}


def readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark that fits it. Empty if it is not a number."""
    text = unicodedata.normalize("NFKC", _SUPERSCRIPT.sub("^", cell)).replace("\N{MINUS SIGN}", "-").removeprefix("'")
    text = re.sub(r" ?([x*\N{MULTIPLICATION SIGN}]) ?", r"\1", _GROUPING_SPACE.sub("", text))
    if not (parts := _NUMBER.fullmatch(text)):
        return {}
    sign, digits, exponent = parts.groups()
    values = {}
    for mark, grouping in (".,", ",."):
        if _WITH_MARK[mark].fullmatch(digits) and not (exponent and grouping in digits):
            values[mark] = float(f"{sign}{digits.replace(grouping, '').replace(mark, '.')}e{exponent or 0}")
    return {mark: value for mark, value in values.items() if math.isfinite(value)}


class NumberReader:
    """Reads 1,234 and 1.234 by the decimal mark that the table's other cells show."""

    def __init__(self, cells: Iterable[str], separator: str) -> None:
        shown = {next(iter(found)) for found in map(readings, cells) if len(found) == 1}
        self.mark = shown.pop() if len(shown) == 1 else ""
        # With no evidence, a point is a decimal point, except in the files that decimal-comma countries save.
        self.point_is_decimal = not shown and separator != ";"

    def read(self, cell: str, place: str) -> float | None:
        """None if the cell is not a number."""
        found = readings(cell)
        if len(set(found.values())) < 2:
            return next(iter(found.values()), None)
        if self.mark or (self.point_is_decimal and "." in cell):
            return found[self.mark or "."]
        low, high = sorted(found.values(), key=abs)
        raise PolyRLError(
            f'{place}: "{cell}" could be {low:g} or {high:g}. Use one decimal mark, and no thousands marks.'
        )
