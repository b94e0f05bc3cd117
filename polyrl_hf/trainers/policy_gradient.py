"""REINFORCE, GRPO and hill-climb, which need no critic, and plain sampling as a baseline."""

import math
from dataclasses import dataclass

from torch import Tensor, nn

from polyrl_hf.trainers import losses
from polyrl_hf.trainers.config import OnlineConfig
from polyrl_hf.trainers.online import OnlineTrainer
from polyrl_hf.trainers.rollout import Batch, Episode, best


@dataclass
class ReinforceConfig(OnlineConfig):
    """
    Attributes:
        centre_rewards: Subtract the batch's mean reward as a baseline.
    """

    centre_rewards: bool = True
    replay_samples: int = 32


class ReinforceTrainer(OnlineTrainer):
    """Williams 1992, with replay."""

    config_class = ReinforceConfig

    def plan(self, episodes: list[Episode]) -> list[Batch]:
        batch = Batch.of(episodes + self.replay())
        batch.tensors["advantage"] = batch["reward"] - self.args.centre_rewards * batch["reward"].mean()
        return [batch]

    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        return losses.reinforce_loss(self.agent(model, batch.rows).logp.sum(1), batch["advantage"])


@dataclass
class GRPOConfig(OnlineConfig):
    """
    Attributes:
        beta: The weight of the divergence from the prior.
    """

    beta: float = 0.01
    max_grad_norm: float = 1.0

    def __post_init__(self) -> None:
        self.require(beta=self.beta >= 0)
        super().__post_init__()


class GRPOTrainer(OnlineTrainer):
    """Shao et al. 2024. There is no prompt, so the rollout is one group. With one update on it, nothing is clipped."""

    config_class = GRPOConfig

    def plan(self, episodes: list[Episode]) -> list[Batch]:
        batch = Batch.of(episodes)
        batch.tensors["advantage"] = losses.standardise(batch["reward"])
        return [batch]

    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        logp, mask, *_ = self.agent(model, batch.rows)
        loss = losses.policy_gradient_loss(logp, batch["advantage"][:, None], mask)
        return loss + self.args.beta * losses.kl_penalty(logp, self.prior(batch.rows), mask) if self.args.beta else loss


@dataclass
class HillClimbConfig(OnlineConfig):
    """
    Attributes:
        top_fraction: The share of each rollout, from the best down, to learn from.
        num_minibatches: The updates that it is split into.
    """

    top_fraction: float = 0.25
    num_minibatches: int = 2

    def __post_init__(self) -> None:
        self.require(top_fraction=0 < self.top_fraction <= 1, num_minibatches=self.num_minibatches > 0)
        super().__post_init__()


class HillClimbTrainer(OnlineTrainer):
    """Neil et al. 2018: maximum likelihood on the better part of each rollout."""

    config_class = HillClimbConfig

    def plan(self, episodes: list[Episode]) -> list[Batch]:
        kept = [e for e in best(episodes, math.ceil(self.args.top_fraction * len(episodes))) if e.call]
        count = self.args.num_minibatches
        return [Batch.of(kept[start::count]) for start in range(min(count, len(kept)))]

    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        return losses.hill_climb_loss(self.agent(model, batch.rows).logp.sum(1))


class SamplingTrainer(OnlineTrainer):
    """Scores the prior's samples and learns nothing."""

    def plan(self, episodes: list[Episode]) -> list[Batch]:
        return []
