"""`polyrl sample`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import TYPE_CHECKING, Any

import torch

from polyrl_hf.console import say
from polyrl_hf.data.output import write_csv, write_table
from polyrl_hf.hardware import has_bfloat16, reusing_memory
from polyrl_hf.models.codec import Codec
from polyrl_hf.models.priors import Prior, load_prior
from polyrl_hf.models.sampling import sample_tokens
from polyrl_hf.options.generators import SampleOptions
from polyrl_hf.options.recipes import Recipe
from polyrl_hf.parallel import helpers

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("psmiles", "error")
_BATCH = 512


def sample(config: Recipe = None, **overrides: Any) -> "pd.DataFrame | None":
    """Unfiltered strings and their errors. With `output`, they go to that file. See `SampleOptions`."""
    options = SampleOptions.resolve(config, overrides)
    if options.output:
        stream(options)
        return None
    import pandas as pd

    with _samples(options) as rows:
        return pd.DataFrame(list(rows), columns=COLUMNS)


def stream(options: SampleOptions) -> None:
    with _samples(options) as rows:
        if options.output:
            write_table(options.output, COLUMNS, rows, new=True)
            say(f"Wrote {options.count:,} samples to {options.output}.")
        else:
            write_csv(sys.stdout, chain([COLUMNS], rows))


@contextmanager
def _samples(options: SampleOptions) -> Iterator[Iterator[tuple[str, str]]]:
    with helpers(torch.get_num_threads()), reusing_memory():
        yield _draw(load_prior(options.prior), options)


def _draw(prior: Prior, options: SampleOptions) -> Iterator[tuple[str, str]]:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model, codec = prior.model.to(device), Codec(prior.tokenizer, prior.model)
    generator = torch.Generator(device).manual_seed(options.seed)
    for done in range(0, options.count, _BATCH):
        with torch.autocast(device, torch.bfloat16, enabled=has_bfloat16(device)):
            rows = sample_tokens(model, min(_BATCH, options.count - done), codec, generator, options.temperature)
        texts, parsed = codec.read(rows)
        yield from ((text, error) for text, (_, error) in zip(texts, parsed, strict=True))
