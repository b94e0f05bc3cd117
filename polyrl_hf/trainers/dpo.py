"""Online direct preference optimisation."""

from dataclasses import dataclass

from torch import Tensor, nn

from polyrl_hf.trainers.config import OnlineConfig
from polyrl_hf.trainers.losses import dpo_loss
from polyrl_hf.trainers.online import OnlineTrainer
from polyrl_hf.trainers.rollout import Batch, Episode, best


@dataclass
class DPOConfig(OnlineConfig):
    """
    Attributes:
        beta: Larger values keep the agent nearer to the prior.
    """

    beta: float = 0.02

    def __post_init__(self) -> None:
        self.require(beta=self.beta > 0, per_device_train_batch_size=self.per_device_train_batch_size > 1)
        super().__post_init__()


class DPOTrainer(OnlineTrainer):
    """Rafailov et al. 2023. In a rollout of 2n, rank i is preferred to rank i + n, unless they tie."""

    config_class = DPOConfig

    def plan(self, episodes: list[Episode]) -> list[Batch]:
        ranked, half = best(episodes, len(episodes)), len(episodes) // 2
        pairs = [
            (a.tokens, b.tokens) for a, b in zip(ranked[:half], ranked[-half:], strict=False) if a.reward > b.reward
        ]
        return [Batch([a for a, _ in pairs], rejected=[b for _, b in pairs])] if pairs else []

    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        rows = batch.rows + batch.rejected
        chosen, rejected = (self.agent(model, rows).logp - self.prior(rows)).sum(1).chunk(2)
        return dpo_loss(chosen, rejected, self.args.beta)
