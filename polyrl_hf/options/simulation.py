"""Options of `simulate` and `loop`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveInt

from polyrl_hf.options.design import Budget
from polyrl_hf.options.generators import Seed
from polyrl_hf.options.predictors import Predicting

ProtocolName = Literal["smoke", "screen", "production"]
Gas = Annotated[Literal["CO2", "N2", "O2", "CH4"], BeforeValidator(lambda name: str(name).upper())]
Kelvin = Annotated[float, Field(ge=50, le=1000)]


class SimulateOptions(Predicting):
    polymers: Any
    """P-SMILES, a table, or the folder of a design run."""
    column: str | None = None
    """The P-SMILES column, if the table has several."""
    top: PositiveInt | None = None
    """Simulate this many: a run's best distinct candidates (5 unless given), or a table's first rows."""
    protocol: ProtocolName = "screen"
    """smoke only shows that it works. screen runs one small cell, and production several large ones."""
    gases: Annotated[list[Gas], Field(min_length=1)] = ["CO2", "N2", "O2", "CH4"]
    """The gases to insert and follow."""
    diffusion: bool = True
    """Follow the gases, for diffusivity and permeability."""
    tg: bool = True
    """Cool from the melt, for the glass transition."""
    temperature: Kelvin = 300.0
    """In kelvin."""
    tg_range: list[Kelvin] = Field([100.0, 800.0], min_length=2, max_length=2)
    """The coldest and hottest temperature of the cooling, in kelvin."""
    cells: Annotated[int, Field(gt=0, le=100)] | None = None
    """Independent cells of each polymer, in place of the protocol's."""
    atoms: Annotated[int, Field(gt=0, le=50_000)] | None = None
    """The least atoms in a cell, in place of the protocol's."""
    cutoff: Annotated[float, Field(ge=0.6, le=2)] | None = None
    """In nm, in place of the protocol's."""
    time_scale: Annotated[float, Field(ge=0.01, le=1000)] = 1.0
    """Multiplies all of the protocol's times."""
    platform: Literal["auto", "CPU", "CUDA", "HIP", "OpenCL"] = "auto"
    """OpenMM's platform. auto takes CUDA if it is there."""
    seed: Seed = 0
    """Seeds the cells. Dynamics on several threads still differ from run to run."""
    output_dir: Path | None = None
    """The folder for the results. By default, one inside the run, or a numbered one under runs/."""
    resume: bool = False
    """Go on in output_dir, with the options saved there. So does repeating the command."""
    num_proc: PositiveInt | None = None
    """Cells at a time. By default, one per core."""
    scheduler: str | None = None
    """The address of a Dask cluster that shares this file system, to use instead."""


class LoopOptions(Predicting):
    evaluator: Any = "lab"
    """lab, simulation, or your own FILE.py:FUNCTION."""
    rounds: Annotated[int, Field(gt=0, le=100)] = 3
    """Rounds of design, evaluation and refitting."""
    batch_size: Annotated[int, Field(gt=0, le=50)] = 8
    """Polymers to evaluate in each round."""
    max_calls: Budget = 1000
    """Polymers that each round's search predicts."""
    protocol: ProtocolName = "screen"
    """For the simulation."""
    design: dict[str, Any] = {}
    """In a recipe: further options of each round's `design`."""
    simulate: dict[str, Any] = {}
    """In a recipe: further options of `simulate`."""
    seed: Seed = 0
    """The same seed and results give the same batches."""
    output_dir: Path | None = None
    """The folder for the results. By default, a numbered one under runs/."""
    resume: bool = False
    """Go on in output_dir, with the options saved there. So does repeating the command."""
