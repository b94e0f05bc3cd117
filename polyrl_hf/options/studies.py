"""Options of `benchmark` and `report`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt

from polyrl_hf.options.generators import Name, Names, Seed
from polyrl_hf.options.recipes import Settings


class ReportOptions(Settings):
    runs: Annotated[Names, Field(min_length=1)]
    """Folders of design runs."""
    output_dir: Path | None = None
    """A new or empty folder. By default, a single run's own."""


class BenchmarkOptions(Settings):
    title: str = "Benchmark"
    """The report's heading."""
    study: Literal["search", "predictors"] = "search"
    """Compare design runs, or compare predictors as in the paper's Table 2."""
    variants: dict[str, dict[str, Any]] = {}
    """In a recipe: each variant's name and its options, which may include a config, and a pretrain block."""
    common: dict[str, Any] = {}
    """In a recipe: the options that all variants share."""
    only: Names = []
    """Run only these variants."""
    seeds: Annotated[list[Seed], Field(min_length=1)] = [0, 1, 2]
    """Each variant runs once with each."""
    max_samples: PositiveInt | None = None
    """Every run's limit, in place of the recipe's."""
    max_calls: PositiveInt | None = None
    """Every run's limit, in place of the recipe's."""
    reward: Name | None = None
    """FILE.py:FUNCTION, in place of the recipe's objective."""
    output_dir: Path | None = None
    """The study's folder. Running the same study there again goes on where it stopped."""
    num_proc: PositiveInt | None = None
    """Runs at a time. By default, one per core."""
    scheduler: str | None = None
    """The address of a Dask cluster that shares this file system, to use instead."""
