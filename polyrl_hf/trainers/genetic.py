"""Reinforcement learning guided by crossover and mutation."""

from dataclasses import dataclass
from functools import cached_property

from polyrl_hf.chem import Polymer
from polyrl_hf.trainers.breeding import Breeder, varied_known_polymers
from polyrl_hf.trainers.reinvent import AHCConfig, AHCTrainer
from polyrl_hf.trainers.rollout import Batch, Episode


@dataclass
class GeneticConfig(AHCConfig):
    """
    Attributes:
        offspring: Children that are scored in each step, beside the policy's samples.
        proposals: Edits that the surrogate chooses them from. They cost time, but no calls.
        exploration: The share of children that must start a new family.
        niche_similarity: The Tanimoto similarity from which two polymers are one family.
        optimism: Standard deviations that the surrogate adds to a proposal's mean.
        max_characters: The longest P-SMILES to propose.
        num_updates: Updates in each step, each with a new draw from the replay memory.
        known_seeds: Without seeds, start from this many known polymers, or a tenth of the budget if that is less.
    """

    offspring: int = 32
    proposals: int = 256
    exploration: float = 0.5
    niche_similarity: float = 0.58
    optimism: float = 0.5
    max_characters: int = 300
    num_updates: int = 6
    top_fraction: float = 0.1
    known_seeds: int = 64
    per_device_train_batch_size: int = 32
    learning_rate: float = 4e-4
    replay_size: int = 64
    replay_samples: int = 24
    learn_diversity: bool = False  # choosing the children sees to that
    max_grad_norm: float = 1.0

    def __post_init__(self) -> None:
        self.require(
            offspring=self.offspring > 0, proposals=self.proposals >= self.offspring, known_seeds=self.known_seeds >= 0
        )
        self.require(exploration=0 <= self.exploration <= 1, niche_similarity=0 < self.niche_similarity <= 1)
        self.require(num_updates=self.num_updates > 0)
        super().__post_init__()


class GeneticTrainer(AHCTrainer):
    """Each step scores a few of the policy's samples and a brood of edits. The policy learns as in AHC.

    The best children reach it through replay. The rest are strange to it, and would only blur it.
    """

    config_class = GeneticConfig

    @cached_property
    def breeder(self) -> Breeder:
        return Breeder(self.args, self.scorer.objective.admitted)

    def starting_polymers(self) -> list[Polymer]:
        if self.seeds is not None:
            return self.seeds
        count = int(min(self.args.known_seeds, self.scorer.max_calls / 10, self.scorer.max_samples / 10))
        return varied_known_polymers(count, self.scorer.objective.admitted, self.rng)

    def plan(self, episodes: list[Episode]) -> list[Batch]:
        return [AHCTrainer.plan(self, episodes)[0] for _ in range(self.args.num_updates)]

    def explore(self) -> list[Episode]:
        return self.submit(self.breeder.children(self.ledger, self.rng), "edit")
