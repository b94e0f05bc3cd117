"""Which columns of a table are measurements, and in what unit."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from polyrl_hf.chem.bounds import GASES, gas_name
from polyrl_hf.data.numbers import readings
from polyrl_hf.data.tables import Row, Table
from polyrl_hf.errors import PolyRLError

_MAX_UNASKED = 6
_GAS = "|".join(gas.lower() for gas in GASES)
_PERMEABILITY = re.compile(
    rf"(log ?10 ?)?(?:(?:p|perm|permeability)(?: of)? ?)?({_GAS})(?: perm| permeability)?(?: in)?(?: barrers?)?"
)
_MENTION = re.compile(rf"(?<![a-z])(?:p|log|ln)?({_GAS})(?![a-z0-9])")
_BOOKKEEPING = re.compile(
    r"(.* )?(id|index|no|nr|number|row|year|ref|reference|doi|batch|sample|notes?|date|pressure|thickness)( .*)?"
    r"|(t|temp|temperature)( [ck])?|(column|unnamed) \d+|"
)


@dataclass(frozen=True)
class Target:
    """`name` is `log10_CO2` for a gas, and otherwise the column's own name."""

    name: str
    column: int
    in_barrer: bool = False


def is_gas(target: str) -> bool:
    return target.removeprefix("log10_") in GASES and target.startswith("log10_")


def find_targets(table: Table, rows: Sequence[Row], wanted: Sequence[str]) -> list[Target]:
    """The columns asked for, as COLUMN or NAME=COLUMN. By default, the gases and the other numeric columns."""
    columns = {i: title for i, title in enumerate(table.columns) if i != table.structure}
    if wanted:
        found = []
        for entry in wanted:
            name, _, title = entry.rpartition("=")
            matches = [i for i in columns if _words(columns[i]) == _words(title)] or [
                i for i in columns if (gas := _gas(title, i)) and (has := _gas(columns[i], i)) and has.name == gas.name
            ]
            for i in matches[:1]:
                found.append(_gas(name or columns[i], i) or Target(name or columns[i], i))
        return found

    gases: dict[str, Target] = {}
    for target in filter(None, (_gas(title, i) for i, title in columns.items())):
        if (twin := gases.get(target.name)) and twin.in_barrer == target.in_barrer:
            raise PolyRLError(
                f'{table.name} has two columns for one gas: "{columns[twin.column]}" and '
                f'"{columns[target.column]}". Keep one.'
            )
        if not twin or target.in_barrer:
            gases[target.name] = target
    others = []
    for i, title in columns.items():
        filled = [row.cells[i] for row in rows if row.cells[i]]
        numeric = 2 * sum(bool(readings(cell)) for cell in filled) > len(filled)
        mentioned = _MENTION.findall(_words(title))
        if len(mentioned) == 1 and numeric and f"log10_{gas_name(mentioned[0])}" not in gases:
            formula = gas_name(mentioned[0])
            raise PolyRLError(
                f'{table.name}: the unit of "{title}" is unclear. Name it {formula} for permeability in Barrer, or '
                f"log10_{formula} for its logarithm. To take it as it is, name it with --targets."
            )
        if numeric and not mentioned and not _BOOKKEEPING.fullmatch(_words(title)):
            others.append(Target(title, i))
    if len(others) > _MAX_UNASKED or not (gases or others):
        raise PolyRLError(
            f"{table.name}: say which columns to fit with --targets. They need a header, such as CO2 or Tg. "
            f"The columns are: {', '.join(table.columns)}."
        )
    return [*gases.values(), *others]


def _gas(title: str, column: int) -> Target | None:
    parts = _PERMEABILITY.fullmatch(_words(title))
    return Target(f"log10_{gas_name(parts[2])}", column, in_barrer=not parts[1]) if parts else None


def _words(title: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", title).casefold()))
