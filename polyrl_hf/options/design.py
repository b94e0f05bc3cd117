"""Options of `design`."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt

from polyrl_hf.options.generators import Name, Names, Training
from polyrl_hf.options.objectives import AnyTerm
from polyrl_hf.options.predictors import Predicting

ALGORITHMS = {
    "genetic": "Genetic",
    "reinvent": "Reinvent",
    "reinforce": "Reinforce",
    "ahc": "AHC",
    "a2c": "A2C",
    "ppo": "PPO",
    "dpo": "DPO",
    "hill_climb": "HillClimb",
    "augmented_memory": "AugmentedMemory",
    "grpo": "GRPO",
    "sampling": "Sampling",
}
DEFAULT_CALLS = 2000
MAX_BUDGET = 2_000_000


def _algorithm(name: str) -> str:
    if name.lower() not in ALGORITHMS:
        raise ValueError(f'"{name}" is not one of {", ".join(ALGORITHMS)}.')
    return name.lower()


Budget = Annotated[PositiveInt, Field(le=MAX_BUDGET)]


class DesignOptions(Predicting, Training):
    algorithm: Annotated[str, AfterValidator(_algorithm)] = "genetic"
    """genetic, reinvent, reinforce, ahc, a2c, ppo, dpo, hill_climb, augmented_memory, grpo, or sampling alone."""
    prior: Name = "gpt2"
    """gpt2, llama2, gru, lstm, a folder or a Hub id."""
    reward: Any = None
    """FILE.py:FUNCTION. It takes the place of the default objective."""
    max_samples: Budget | None = None
    """Stop after this many strings."""
    max_calls: Budget | None = None
    """Stop after scoring this many distinct polymers. With no limit given, 2,000."""
    per_device_train_batch_size: Annotated[PositiveInt, Field(le=8192)] | None = None
    """Strings that each process draws in a step. The default depends on the algorithm."""
    save_steps: PositiveInt | None = None
    """Steps between checkpoints. Default: 25."""
    seeds: Names | None = None
    """Polymers to start from: P-SMILES or tables. By default, genetic starts from known polymers."""
    backbone: str | None = None
    """Only decorate this P-SMILES with side groups."""
    topology: Literal["linear", "ladder"] | None = None
    """Only linear polymers, or only ladders."""
    terms: Annotated[list[AnyTerm], BeforeValidator(lambda terms: _from_flags(terms))] = []
    """More objectives and constraints, such as "{type: size, max: 40}"."""
    default_terms: bool | None = None
    """Keep the default objective beside your terms. It is on unless a reward is given."""
    stages: list[dict[str, Any]] = []
    """In a recipe: earlier stages of a curriculum, each with the options in which it differs."""

    @property
    def limits(self) -> dict[str, int]:
        given = {name: value for name in ("max_samples", "max_calls") if (value := getattr(self, name))}
        return given or {"max_calls": DEFAULT_CALLS}


def _from_flags(terms: Any) -> Any:
    import yaml

    try:
        return [yaml.safe_load(term) if isinstance(term, str) else term for term in terms]
    except (yaml.YAMLError, TypeError):
        raise ValueError('write each term as "{type: size, max: 40}", with quotes around any SMARTS.') from None
