"""A2C and PPO, with a linear value head on the policy's last hidden state."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from polyrl_hf.parallel import batched
from polyrl_hf.trainers import losses
from polyrl_hf.trainers.config import OnlineConfig
from polyrl_hf.trainers.online import OnlineTrainer
from polyrl_hf.trainers.rollout import Batch, Episode


@dataclass
class A2CConfig(OnlineConfig):
    """
    Attributes:
        mini_batch_size: Sequences in each update, over all processes.
        num_epochs: Passes over each rollout.
        gamma: The discount.
        lam: GAE's lambda.
        vf_coef: The weight of the value loss.
        entropy_coef: The weight of the entropy bonus.
        kl_coef: The weight of the divergence from the prior.
        centre_rewards: Standardise each rollout's rewards, which a new critic would otherwise take long to learn.
    """

    mini_batch_size: int = 32
    num_epochs: int = 1
    gamma: float = 1.0
    lam: float = 1.0
    vf_coef: float = 0.1
    entropy_coef: float = 0.01
    kl_coef: float = 0.01
    centre_rewards: bool = True
    learning_rate: float = 2e-4
    max_grad_norm: float = 0.5

    def __post_init__(self) -> None:
        self.require(mini_batch_size=self.mini_batch_size > 0, num_epochs=self.num_epochs > 0)
        self.require(gamma=0 < self.gamma <= 1, lam=0 <= self.lam <= 1)
        self.require(vf_coef=self.vf_coef >= 0, entropy_coef=self.entropy_coef >= 0, kl_coef=self.kl_coef >= 0)
        super().__post_init__()


class A2CTrainer(OnlineTrainer):
    """Mnih et al. 2016, synchronous."""

    config_class = A2CConfig

    def extend(self, model: nn.Module) -> None:
        model.value_head = nn.Linear(model.config.hidden_size, 1)  # type: ignore[union-attr, arg-type]
        for parameter in model.value_head.parameters():
            nn.init.zeros_(parameter)

    @torch.no_grad()
    def plan(self, episodes: list[Episode]) -> list[Batch]:
        args, whole = self.args, Batch.of(episodes)
        old = self.agent(self.model, whole.rows, value_head=self.model.value_head)
        assert old.values is not None
        mask, values = old.mask.cpu(), old.values.cpu()
        reward = losses.standardise(whole["reward"]) if args.centre_rewards else whole["reward"]
        advantage = losses.generalised_advantages(values, reward, mask, args.gamma, args.lam)
        prior = self.prior(whole.rows).cpu()
        whole.tensors |= {
            "advantage": advantage,
            "returns": advantage + values,
            "old_logp": old.logp.cpu(),
            "prior_logp": prior,
        }
        orders = (self.rng.sample(range(len(episodes)), len(episodes)) for _ in range(args.num_epochs))
        return [whole.take(places) for order in orders for places in batched(order, args.mini_batch_size)]

    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        logp, mask, entropy, values = self.agent(model, batch.rows, entropy=True, value_head=self.model.value_head)
        assert entropy is not None
        assert values is not None
        return (
            self.policy_loss(logp, batch, mask)
            + self.args.vf_coef * losses.value_loss(values, batch["returns"], mask)
            - self.args.entropy_coef * losses.token_mean(entropy, mask)
            + self.args.kl_coef * losses.kl_penalty(logp, batch["prior_logp"], mask)
        )

    def policy_loss(self, logp: Tensor, batch: Batch, mask: Tensor) -> Tensor:
        return losses.policy_gradient_loss(logp, batch["advantage"], mask)


@dataclass
class PPOConfig(A2CConfig):
    """
    Attributes:
        cliprange: How far a token's probability ratio may move within one rollout's updates.
    """

    cliprange: float = 0.2
    num_epochs: int = 2

    def __post_init__(self) -> None:
        self.require(cliprange=self.cliprange > 0)
        super().__post_init__()


class PPOTrainer(A2CTrainer):
    """Schulman et al. 2017."""

    config_class = PPOConfig

    def policy_loss(self, logp: Tensor, batch: Batch, mask: Tensor) -> Tensor:
        return losses.clipped_policy_loss(logp, batch["old_logp"], batch["advantage"], mask, self.args.cliprange)
