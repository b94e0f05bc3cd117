"""Options of the commands that fit and use predictors."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt

from polyrl_hf.options.generators import Name, Names, Publishing, Seed
from polyrl_hf.options.recipes import Settings

Sources = Annotated[
    list[Any], BeforeValidator(lambda v: list(v) if isinstance(v, list | tuple) else [v]), Field(min_length=1)
]


class Predicting(Settings):
    predictor: Any = "builtin"
    """builtin, rf, svr, a folder from `polyrl fit`, or a Hub id."""
    pair: str | None = None
    """The gases to score. Default: CO2/N2."""
    year: int = 2008
    """The upper bound that a score of 2 lies on: 1991, 2008 or 2019."""
    endpoint: str | None = None
    """The server of a hosted predictor. Polymers are sent to it."""


class PredictOptions(Predicting):
    polymers: Any
    """A table, a named set, or P-SMILES."""
    column: str | None = None
    """The P-SMILES column, if the table has several."""
    output: Path | None = None
    """A new .csv, .tsv, .csv.gz or .parquet file. By default, CSV on standard output."""
    num_proc: PositiveInt | None = None
    """Processes to use. By default, one per core."""
    scheduler: str | None = None
    """The address of a Dask cluster to use instead."""


class ExplainOptions(Predicting):
    polymers: Any
    """A table, a named set, or P-SMILES."""
    column: str | None = None
    """The P-SMILES column, if the table has several."""
    top: Annotated[int, Field(gt=0, le=1000)] = 20
    """Explain this many rows, from the top."""
    permutations: Annotated[int, Field(gt=0, le=100)] = 1
    """Random orders of the features for each reference polymer. More take longer and are more exact."""
    output_dir: Path | None = None
    """A new or empty folder for the results. By default, a numbered one under runs/."""


class FitOptions(Publishing):
    tables: Sources
    """Tables of measurements, or named sets such as builtin."""
    model: Literal["ensemble", "rf", "svr", "encoder", "llm", "endpoint"] = "ensemble"
    """ensemble, rf, svr, encoder, llm, or endpoint to calibrate a hosted model."""
    targets: Names = []
    """The columns to fit, as COLUMN or NAME=COLUMN. By default, the gases and the other numeric columns."""
    column: str | None = None
    """The P-SMILES column, if a table has several."""
    output_dir: Path | None = None
    """A new or empty folder for the predictor. By default, a numbered one under runs/."""
    folds: Annotated[int, Field(ge=2, le=20)] = 5
    """Folds of each cross-validation."""
    base_model: Name | None = None
    """The network that encoder or llm starts from, or the hosted model's name."""
    num_train_epochs: PositiveFloat | None = None
    """For encoder and llm."""
    learning_rate: PositiveFloat | None = None
    """For encoder and llm."""
    endpoint: str | None = None
    """The OpenAI-compatible server of the hosted model."""
    export_chat: Path | None = None
    """Only write the llm prompts to this new JSONL file, for a hosted fine-tune."""
    seed: Seed = 0
    """The same seed gives the same predictor."""
    num_proc: PositiveInt | None = None
    """Processes to use. By default, one per core."""
