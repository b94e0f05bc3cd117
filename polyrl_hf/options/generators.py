"""Options of the commands that build and use generators."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, PositiveInt

from polyrl_hf.options.recipes import Settings

Seed = Annotated[int, Field(ge=0, lt=2**31)]
Name = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, Path) else value)]
Names = Annotated[list[Name], BeforeValidator(lambda value: [value] if isinstance(value, str | Path) else value)]


class Publishing(Settings):
    push_to_hub: bool = False
    """Upload the model, and nothing else, to the Hugging Face Hub."""
    hub_model_id: str | None = None
    """The repository to upload to. By default it is named after the output folder."""
    hub_private_repo: bool = True
    """Create the repository as private."""


class Training(Publishing):
    """Any other option goes to the trainer's configuration."""

    model_config = ConfigDict(extra="allow")

    output_dir: Path | None = None
    """A new or empty folder for the results. By default, a numbered one under runs/."""
    resume: bool = False
    """Go on from the last checkpoint in output_dir, with the options saved there."""
    seed: Seed = 0
    """The same seed gives the same result."""
    use_peft: bool = False
    """Train LoRA adapters instead of all weights. They are merged into the saved model."""
    lora_r: PositiveInt = 16
    """The adapters' rank."""
    lora_alpha: PositiveInt = 32
    """The adapters' scale."""


class CorpusOptions(Settings):
    count: Annotated[int, Field(gt=0, le=10_000_000)] = 100_000
    """How many distinct polymers to write, mixed-in ones included."""
    output: Path = Path("corpus.parquet")
    """A new .parquet, .csv, .tsv or .csv.gz file."""
    mix: Names = []
    """Tables or named sets to mix in. NAME:5000 takes a sample of that size."""
    monomers: Names = []
    """Tables of your own monomers, as SMILES."""
    library: bool = True
    """Use the built-in monomers."""
    families: Names = []
    """Make only these families."""
    seed: Seed = 0
    """The same seed gives the same corpus."""
    num_proc: PositiveInt | None = None
    """Processes to use. By default, one per core."""


class PretrainOptions(Training):
    corpus: Any
    """A table of P-SMILES, or a named set."""
    column: str | None = None
    """The P-SMILES column, if the table has several."""
    architecture: Literal["gpt2", "llama2", "gru", "lstm"] = "gpt2"
    """The network to train from scratch."""
    size: Literal["small", "paper"] = "small"
    """The size of the shipped priors, or the paper's."""
    prior: Name | None = None
    """Fine-tune this generator instead: a name, a folder or a Hub id."""
    max_polymers: PositiveInt | None = None
    """Train on a random subset of this size."""
    save_dtype: Literal["float32", "float16"] = "float32"
    """The precision of the saved weights."""


class SampleOptions(Settings):
    prior: Name = "gpt2"
    """gpt2, llama2, gru, lstm, a folder or a Hub id."""
    count: Annotated[int, Field(gt=0, le=10_000_000)] = 100
    """How many strings to draw."""
    temperature: Annotated[float, Field(gt=0)] = 1.0
    """Above 1 gives more variety and fewer valid polymers."""
    seed: Seed = 0
    """The same seed gives the same strings."""
    output: Path | None = None
    """A new table to write. By default, CSV on standard output."""
