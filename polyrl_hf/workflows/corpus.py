"""`polyrl corpus`."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any

from rdkit import Chem

from polyrl_hf.chem.templates import FAMILIES
from polyrl_hf.chem.validity import read_unit
from polyrl_hf.console import progress_bar, say
from polyrl_hf.data import monomers
from polyrl_hf.data.corpus import Entry, Rejects, distinct, shuffled_rows, table_entries, virtual_entries
from polyrl_hf.data.named import NAMED_SETS
from polyrl_hf.data.output import write_table
from polyrl_hf.data.tables import read_table
from polyrl_hf.errors import InvalidPolymerError, PolyRLError
from polyrl_hf.files import require_new
from polyrl_hf.options.generators import CorpusOptions
from polyrl_hf.options.recipes import Recipe


def corpus(config: Recipe = None, **overrides: Any) -> Path:
    """Write a table of distinct valid polymers, and return its path. See `CorpusOptions` for the options."""
    options = CorpusOptions.resolve(config, overrides)
    rejected = options.output.with_name(options.output.name.partition(".")[0] + ".rejected.csv")
    require_new(rejected)
    rejects = Rejects()
    counts: Counter[str] = Counter()

    def counted() -> Iterator[Entry]:
        with progress_bar() as bar:
            task = bar.add_task("Polymerising", total=options.count, note="")
            for number, entry in enumerate(islice(distinct(_entries(options, rejects)), options.count)):
                counts[entry.family or entry.source] += 1
                if number % 1000 == 0:
                    bar.update(task, completed=number, refresh=True)
                yield entry
        rejects.report(rejected)
        if not counts:
            raise PolyRLError("The corpus would be empty: no polymer could be made or read.")

    write_table(options.output, Entry._fields, counted(), kind="corpus", new=True)
    say("\n".join(f"{number:>10,}  {name}" for name, number in counts.most_common()))
    short = f" That is all that these inputs give, of {options.count:,} asked for." * (counts.total() < options.count)
    say(f"Wrote {counts.total():,} polymers to {options.output}.{short}")
    return options.output


def _entries(options: CorpusOptions, rejects: Rejects) -> Iterator[Entry]:
    rng = Random(options.seed)
    by_name = {name.casefold(): name for name in FAMILIES}
    if unknown := [name for name in options.families if name.casefold() not in by_name]:
        raise PolyRLError(f'Unknown family "{unknown[0]}". The families are: {"; ".join(FAMILIES)}.')
    own = [smiles for source in options.monomers for smiles in _read_monomers(source, rejects)]
    mixes = [re.split(r":(?=\d+$)", entry) for entry in options.mix]
    tables = [read_table(source) for source, *_ in mixes]

    for table, (source, *limit) in zip(tables, mixes, strict=True):
        classes = NAMED_SETS[source].classes if source in NAMED_SETS else ""
        rows = shuffled_rows(table, classes, rng) if limit else iter(table)
        entries = table_entries(rows, Path(source).name, rejects, options.num_proc)
        yield from islice(distinct(entries), int(limit[0])) if limit else entries
    pools = monomers.pools([*own, *(monomers.library().values() if options.library else ())])
    families = [by_name[name.casefold()] for name in options.families] or FAMILIES
    yield from virtual_entries(pools, families, rng, options.num_proc, first=set(own))


def _read_monomers(source: str, rejects: Rejects) -> Iterator[str]:
    for row in read_table(source, monomers=True):
        try:
            if re.search(r"[\s*]", row.text) or not row.text:
                raise InvalidPolymerError("is not a monomer's SMILES. Write the molecule, without * ends.")
            smiles = Chem.MolToSmiles(read_unit(row.text))
            if not monomers.roles_of(smiles):
                raise InvalidPolymerError("has no groups that a template can polymerise.")
            yield smiles
        except InvalidPolymerError as error:
            rejects.rows.append((source, row.number, row.text, error.reason))
