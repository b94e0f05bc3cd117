"""REINVENT, and its variants augmented hill-climb and augmented memory."""

import math
from dataclasses import dataclass

from torch import Tensor, nn

from polyrl_hf.trainers.config import OnlineConfig
from polyrl_hf.trainers.losses import certainty_penalty, reinvent_loss
from polyrl_hf.trainers.online import OnlineTrainer
from polyrl_hf.trainers.rollout import Batch, Episode, best


@dataclass
class ReinventConfig(OnlineConfig):
    """
    Attributes:
        sigma: How many nats of likelihood one unit of reward is worth.
        certainty_coef: The weight of `certainty_penalty`.
        centre_rewards: Subtract the batch's mean error, so that only differences in reward move the agent. Without
            it, rewards far above zero make every sample more likely, whatever its rank.
    """

    sigma: float = 500.0
    certainty_coef: float = 0.0
    centre_rewards: bool = True
    learning_rate: float = 4e-4
    replay_samples: int = 32

    def __post_init__(self) -> None:
        self.require(sigma=self.sigma > 0, certainty_coef=self.certainty_coef >= 0)
        super().__post_init__()


class ReinventTrainer(OnlineTrainer):
    """Olivecrona et al. 2017: move the agent's likelihood towards the prior's, raised by the reward."""

    config_class = ReinventConfig

    def plan(self, episodes: list[Episode]) -> list[Batch]:
        return [Batch.of(episodes + self.replay())]

    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        agent, prior = self.agent(model, batch.rows).logp.sum(1), self.prior(batch.rows).sum(1)
        reward = batch["reward"]
        if self.args.centre_rewards:
            reward = reward - (reward + (prior - agent.detach()) / self.args.sigma).mean()
        return reinvent_loss(agent, prior, reward, self.args.sigma) + self.args.certainty_coef * certainty_penalty(
            agent
        )


@dataclass
class AHCConfig(ReinventConfig):
    """
    Attributes:
        top_fraction: The share of each rollout, from the best down, to learn from.
    """

    top_fraction: float = 0.25
    sigma: float = 200.0
    replay_samples: int = 10
    centre_rewards: bool = False

    def __post_init__(self) -> None:
        self.require(top_fraction=0 < self.top_fraction <= 1)
        super().__post_init__()


class AHCTrainer(ReinventTrainer):
    """Thomas et al. 2022: REINVENT on the better part of each rollout."""

    config_class = AHCConfig

    def plan(self, episodes: list[Episode]) -> list[Batch]:
        return super().plan(best(episodes, math.ceil(self.args.top_fraction * len(episodes))))


@dataclass
class AugmentedMemoryConfig(ReinventConfig):
    """
    Attributes:
        augmentation_rounds: Further updates on the respelled rollout and memory.
        shuffle_atoms: Respell in a random atom order, as the paper does, and not just from a random cut.
    """

    augmentation_rounds: int = 2
    shuffle_atoms: bool = False
    replay_size: int = 32
    learning_rate: float = 2e-4

    def __post_init__(self) -> None:
        self.require(augmentation_rounds=self.augmentation_rounds >= 0)
        super().__post_init__()


class AugmentedMemoryTrainer(ReinventTrainer):
    """Guo and Schwaller 2024: REINVENT, then more updates on new spellings of the rollout and the whole memory."""

    config_class = AugmentedMemoryConfig

    def plan(self, episodes: list[Episode]) -> list[Batch]:
        rounds = range(self.args.augmentation_rounds)
        return [Batch.of(episodes), *(Batch.of(map(self._respell, episodes + self.memory)) for _ in rounds)]

    def _respell(self, episode: Episode) -> Episode:
        if not episode.call:
            return episode
        text = self.ledger.candidates[episode.call - 1].polymer.respell(self.rng, shuffle=self.args.shuffle_atoms)
        return episode._replace(tokens=self.codec.encode([text])[0] or episode.tokens)
