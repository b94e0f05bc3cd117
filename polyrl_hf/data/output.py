"""Tables that we write. They appear whole or not at all, and a spreadsheet reads no cell of them as a formula."""

import csv
import gzip
import math
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import IO, Any

from polyrl_hf.errors import PolyRLError
from polyrl_hf.files import FORMAT_VERSION, atomic
from polyrl_hf.parallel import batched

SUFFIXES = (".csv", ".tsv", ".csv.gz", ".parquet")
_FORMULA_STARTS = frozenset("=+-@\t\r")
_NUMBER = re.compile(r"[-+]?[\d.,]*(e[-+]?\d+)?", re.I)


def cell(value: Any) -> Any:
    """A value for a CSV file. A gap is empty, and text that a spreadsheet would run gets a leading apostrophe."""
    if isinstance(value, str):
        return "'" + value if value[:1] in _FORMULA_STARTS and not _NUMBER.fullmatch(value) else value
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.10g}"
    return value


def write_csv(file: IO[str], rows: Iterable[Sequence[Any]], separator: str = ",") -> None:
    csv.writer(file, delimiter=separator, lineterminator="\n").writerows(map(cell, row) for row in rows)


def write_table(
    path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]], kind: str = "table", *, new: bool = False
) -> None:
    """Stream rows to a file whose name says the format. Parquet records `kind` and the format version."""
    name = path.name.lower()
    if not name.endswith(SUFFIXES):
        raise PolyRLError(f"{path}: an output table must end in one of {', '.join(SUFFIXES)}.")
    with atomic(path, new=new) as scratch:
        if name.endswith(".parquet"):
            _write_parquet(scratch, columns, rows, kind)
            return
        with (gzip.open if name.endswith(".gz") else open)(scratch, "wt", encoding="utf-8", newline="") as file:
            write_csv(file, chain([columns], rows), "\t" if name.endswith(".tsv") else ",")


def _write_parquet(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]], kind: str) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    batches = batched(rows, 20_000)
    first = next(batches, [])
    examples = first[0] if first else [""] * len(columns)
    fields = [(name, pa.infer_type([value])) for name, value in zip(columns, examples, strict=True)]
    schema = pa.schema(fields, {"polyrl_hf": kind, "format_version": str(FORMAT_VERSION)})
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for batch in chain([first] if first else [], batches):
            writer.write_batch(pa.record_batch(list(map(list, zip(*batch, strict=True))), schema=schema))
