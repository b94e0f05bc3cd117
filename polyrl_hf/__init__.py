"""Design gas-separation polymers by reinforcement learning. Names load on first use, to keep start-up quick."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_ALGORITHMS = (
    "A2C",
    "AHC",
    "AugmentedMemory",
    "DPO",
    "GRPO",
    "Genetic",
    "HillClimb",
    "Online",
    "PPO",
    "Reinforce",
    "Reinvent",
)
_COMMANDS = (
    "benchmark",
    "corpus",
    "design",
    "explain",
    "fit",
    "loop",
    "predict",
    "pretrain",
    "report",
    "sample",
    "simulate",
)
_HOMES = {
    "Polymer": "chem",
    "find_route": "chem.routes",
    "PolyRLError": "errors",
    "InvalidPolymerError": "errors",
    "read_table": "data.tables",
    "load_predictor": "predictors",
    "load_prior": "models.priors",
    "Objective": "rewards",
    **{name + part: "trainers" for name in _ALGORITHMS for part in ("Config", "Trainer")},
    **{name: f"workflows.{name}" for name in _COMMANDS},
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
