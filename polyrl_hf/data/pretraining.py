"""A corpus as memory-mapped training and validation sets."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from datasets import Dataset

from polyrl_hf.data.corpus import Entry, Rejects, distinct, table_entries
from polyrl_hf.data.index import TrainingIndex, prefixes
from polyrl_hf.data.output import write_table
from polyrl_hf.data.tables import read_table
from polyrl_hf.errors import PolyRLError
from polyrl_hf.files import atomic, check_version, read_json, write_json

_VALIDATION_SHARE = 0.05
_MAX_VALIDATION = 1000


def prepare(source: Any, column: str | None, codec: Any, most: int | None, folder: Path) -> None:
    """Check the corpus, and write its splits and its index into a new `folder`. Unusable rows go beside it."""
    rejects = Rejects()
    with atomic(folder) as scratch:
        scratch.mkdir()
        corpus = Path(source) if _is_built_corpus(source) else scratch / "checked.parquet"
        if not corpus.exists():
            table = read_table(source, column)
            write_table(corpus, Entry._fields, distinct(table_entries(table, Path(table.name).name, rejects)))
        sources = _split(corpus, codec, most, scratch, rejects)
        rejects.report(folder.parent / "rejected.csv")
        if not sources:
            raise PolyRLError("The corpus is empty: none of its rows is a usable repeat unit.")
        (scratch / "checked.parquet").unlink(missing_ok=True)
        write_json(scratch / "sources.json", dict(sources.most_common()))


def load(folder: Path) -> tuple[Dataset, Dataset, TrainingIndex, dict[str, int]]:
    """The training set, the validation set, the training set's index, and its size by source."""
    train, validation = (Dataset.from_file(str(folder / f"{name}.arrow")) for name in ("train", "validation"))
    return train, validation, TrainingIndex.load(folder), read_json(folder / "sources.json")


def _is_built_corpus(source: Any) -> bool:
    """Whether `polyrl corpus` wrote this file, and so has checked its rows."""
    try:
        metadata = pq.read_schema(source).metadata or {} if str(source).endswith(".parquet") else {}
    except (OSError, pa.ArrowException):
        return False  # the table reader names the cause
    if metadata.get(b"polyrl_hf") != b"corpus":
        return False
    check_version(metadata[b"format_version"].decode(), source)
    return True


def _split(corpus: Path, codec: Any, most: int | None, folder: Path, rejects: Rejects) -> Counter[str]:
    """A polymer's key alone decides its side, so that no spelling of it can be on both."""
    schema = pa.schema([("psmiles", pa.string())])
    sources: Counter[str] = Counter()
    polymers, scaffolds = [prefixes([])], [prefixes([])]
    too_long = f"is longer than the model's {codec.max_length} tokens, or cannot be spelled in its vocabulary."
    with (
        pq.ParquetFile(corpus) as file,
        pa.ipc.new_stream(folder / "train.arrow", schema) as train,
        pa.ipc.new_stream(folder / "validation.arrow", schema) as validation,
    ):
        total = max(file.metadata.num_rows, 1)
        held_out = min(_VALIDATION_SHARE, _MAX_VALIDATION / total)
        last = held_out + (most or total) / total
        for number, batch in enumerate(file.iter_batches(4096, columns=["psmiles", "key", "scaffold_key", "source"])):
            texts, keys, scaffold_keys, origins = (np.array(column.to_pylist(), object) for column in batch.columns)
            fits = np.array([row is not None for row in codec.encode(texts)])
            rejects.rows += [
                (origins[k], number * 4096 + k + 1, texts[k], too_long) for k in np.flatnonzero(~fits).tolist()
            ]
            place = prefixes(keys) / 2**32
            trained = fits & (held_out <= place) & (place < last)
            train.write_table(pa.table([texts[trained]], schema=schema))
            validation.write_table(pa.table([texts[fits & (place < held_out)]], schema=schema))
            sources.update(origins[trained])
            polymers.append(prefixes(keys[trained]))
            scaffolds.append(prefixes(scaffold_keys[trained]))
    TrainingIndex(np.unique(np.concatenate(polymers)), np.unique(np.concatenate(scaffolds))).save(folder)
    return sources
