"""Reinforcement learning guided by crossover and mutation."""

from dataclasses import dataclass
from functools import cached_property

from torch import Tensor, nn

from polyrl_hf.chem import Polymer
from polyrl_hf.trainers.breeding import Breeder, varied_known_polymers
from polyrl_hf.trainers.config import OnlineConfig
from polyrl_hf.trainers.losses import hill_climb_loss
from polyrl_hf.trainers.online import OnlineTrainer
from polyrl_hf.trainers.rollout import Batch, Episode, best


@dataclass
class GeneticConfig(OnlineConfig):
    """
    Attributes:
        offspring: Children that are scored in each step, beside the policy's samples.
        proposals: Edits that the surrogate chooses them from. They cost time, but no calls.
        exploration: The share of children that must start a new family.
        niche_similarity: The Tanimoto similarity from which two polymers are one family.
        optimism: Standard deviations that the surrogate adds to a proposal's mean.
        max_characters: The longest P-SMILES to propose.
        known_seeds: Without seeds, start from this many known polymers, or a tenth of the budget if that is less.
    """

    offspring: int = 32
    proposals: int = 256
    exploration: float = 0.5
    niche_similarity: float = 0.58
    optimism: float = 0.5
    max_characters: int = 300
    known_seeds: int = 64
    per_device_train_batch_size: int = 24
    learning_rate: float = 2e-4
    replay_size: int = 300
    replay_samples: int = 16
    max_grad_norm: float = 1.0

    def __post_init__(self) -> None:
        self.require(
            offspring=self.offspring > 0, proposals=self.proposals >= self.offspring, known_seeds=self.known_seeds >= 0
        )
        self.require(exploration=0 <= self.exploration <= 1, niche_similarity=0 < self.niche_similarity <= 1)
        super().__post_init__()


class GeneticTrainer(OnlineTrainer):
    """Each step scores a few of the policy's samples and a brood of edits. The policy learns to write the best."""

    config_class = GeneticConfig

    @cached_property
    def breeder(self) -> Breeder:
        return Breeder(self.args, self.scorer.objective.admits)

    def starting_polymers(self) -> list[Polymer]:
        if self.seeds is not None:
            return self.seeds
        count = int(min(self.args.known_seeds, self.scorer.max_calls / 10, self.scorer.max_samples / 10))
        return varied_known_polymers(count, self.scorer.objective.admits, self.rng)

    def explore(self) -> list[Episode]:
        return self.submit(self.breeder.children(self.ledger, self.rng), "edit")

    def plan(self, episodes: list[Episode]) -> list[Batch]:
        valid = [episode for episode in episodes if episode.call]
        return [Batch.of(best(valid, len(valid) // 4 + 1) + self.replay())]

    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        return hill_climb_loss(self.agent(model, batch.rows).logp.sum(1))
