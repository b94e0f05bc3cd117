"""Files as rows of text cells, before anyone knows which row is the header."""

import csv
import gzip
import io
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

from polyrl_hf.errors import PolyRLError
from polyrl_hf.files import encoding_of

MAX_LINE_CHARACTERS = 100_000
MAX_WORKBOOK_BYTES = 1 << 30  # unpacked. Its text is held in memory, unlike that of other tables.
_ENCODING_SAMPLE_BYTES = 16 << 20
_MAX_LINES_IN_A_CELL = 20
_SEPARATORS = (",", "\t", ";", "|", " ")
_READ_ERRORS = (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error)

Line = tuple[int, list[str]]  # the row number that an editor or a spreadsheet shows, and the cells


@dataclass(frozen=True)
class Sheet:
    """One way to read a source: with one separator, or one worksheet. `has_header` if its first line is known to be."""

    lines: Callable[[], Iterator[Line]]
    separator: str = ""
    title: str = ""
    has_header: bool = False


def sheets(path: Path) -> list[Sheet]:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        return [Sheet(partial(_parquet_lines, path), has_header=True)]
    if suffix in (".xlsx", ".xlsm"):
        with _workbook(path) as book:
            return [Sheet(partial(_xlsx_lines, path, page.title), title=page.title) for page in book.worksheets]
    if suffix in (".xls", ".ods", ".numbers"):
        raise PolyRLError(f"{path}: {suffix} files cannot be read. Save it as .xlsx or CSV.")
    with _open(path) as file:
        encoding = encoding_of(file.read(_ENCODING_SAMPLE_BYTES), path)
    return [Sheet(partial(_text_lines, path, encoding, separator), separator) for separator in _SEPARATORS]


def record_lines(columns: Iterable[str], batches: Iterable[dict[str, list[Any]]]) -> Iterator[Line]:
    """Lines from batches of columns. The header is row 0."""
    yield 0, list(columns)
    rows = (row for batch in batches for row in zip(*batch.values(), strict=True))
    yield from enumerate(([_cell(value) for value in row] for row in rows), start=1)


def _cell(value: object) -> str:
    return "" if value is None or value != value else str(value).strip()


@contextmanager
def _open(path: Path) -> Iterator[IO[bytes] | gzip.GzipFile]:
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                names = [name for name in archive.namelist() if not name.startswith("__MACOSX") and name[-1] != "/"]
                if len(names) != 1:
                    raise PolyRLError(f"{path} holds {len(names)} files. Unpack it and name one.")
                with archive.open(names[0]) as member:
                    yield member
        else:
            with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
                yield file
    except _READ_ERRORS as error:
        raise PolyRLError(f"{path} is damaged: {error}") from None
    except UnicodeDecodeError:
        raise PolyRLError(f"{path} mixes text encodings. Save it as CSV UTF-8.") from None


def _text_lines(path: Path, encoding: str, separator: str) -> Iterator[Line]:
    with _open(path) as file:
        text = io.TextIOWrapper(file, encoding)
        source = enumerate(iter(partial(text.readline, MAX_LINE_CHARACTERS), ""), start=1)
        ahead: deque[tuple[int, str]] = deque()
        while entry := ahead.popleft() if ahead else next(source, None):
            number, line = entry
            if len(line) == MAX_LINE_CHARACTERS:
                raise PolyRLError(f"{path}, row {number}: longer than the limit of {MAX_LINE_CHARACTERS:,} characters.")
            line = line.lstrip("\N{BYTE ORDER MARK}")
            if '"' not in line:
                cells = _split(line, separator)
            else:
                ahead.extend(islice(source, _MAX_LINES_IN_A_CELL - len(ahead)))
                cells = _split_quoted(line, ahead, separator)
            yield number, [cell.strip() for cell in cells]


def _split(line: str, separator: str) -> list[str]:
    return line.split(None if separator == " " else separator)


def _split_quoted(line: str, ahead: deque[tuple[int, str]], separator: str) -> list[str]:
    """A quoted cell may run over several lines, but a stray quote must not swallow the rows below it."""
    reader = csv.reader([line, *(text for _, text in ahead)], delimiter=separator, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return [cell.strip().strip('"') for cell in _split(line, separator)]
    for _ in range(reader.line_num - 1):
        ahead.popleft()
    return cells


def _parquet_lines(path: Path) -> Iterator[Line]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            yield from record_lines(file.schema_arrow.names, (batch.to_pydict() for batch in file.iter_batches(4096)))
    except pa.ArrowException as error:
        raise PolyRLError(f"{path} is damaged: {error}") from None


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    import openpyxl

    try:
        with path.open("rb") as file:
            if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > MAX_WORKBOOK_BYTES:
                raise PolyRLError(f"{path} unpacks to more than a workbook's limit of 1 GB. Save it as CSV.")
            yield openpyxl.load_workbook(file, read_only=True, data_only=True)
    except (*_READ_ERRORS, KeyError, SyntaxError) as error:
        raise PolyRLError(f"{path} is damaged, or is not an Excel workbook: {error}") from None


def _xlsx_lines(path: Path, title: str) -> Iterator[Line]:
    with _workbook(path) as book:
        book[title].reset_dimensions()
        for number, row in enumerate(book[title].iter_rows(values_only=True), start=1):
            yield number, [_cell(value) for value in row]
