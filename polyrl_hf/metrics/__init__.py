"""Metrics of a list of polymers, from any tool. They are plain functions; `module_path` finds their `evaluate` form."""

from importlib.resources import files

from polyrl_hf.metrics.fronts import front_metrics, hypervolume, pareto_ranks
from polyrl_hf.metrics.search import first_spellings, generation_metrics, optimisation_metrics

__all__ = [
    "first_spellings",
    "front_metrics",
    "generation_metrics",
    "hypervolume",
    "module_path",
    "optimisation_metrics",
    "pareto_ranks",
]


def module_path(name: str) -> str:
    """What `evaluate.load` needs for polymer_generation, polymer_optimisation or membrane_front."""
    return str(files("polyrl_hf.eval") / name)
