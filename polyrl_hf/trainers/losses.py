"""Each algorithm's loss, as a pure function. Sequence inputs have shape (batch,), and token inputs (batch, tokens)."""

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid


def reinvent_loss(agent_logp: Tensor, prior_logp: Tensor, reward: Tensor, sigma: float) -> Tensor:
    """Squared distance to the reward-augmented prior likelihood."""
    return (prior_logp + sigma * reward - agent_logp).square().mean()


def certainty_penalty(agent_logp: Tensor) -> Tensor:
    """mean(-1 / l), which grows as the agent collapses onto few sequences."""
    return (-1 / agent_logp.clamp(max=-1e-3)).mean()


def reinforce_loss(agent_logp: Tensor, advantage: Tensor) -> Tensor:
    return -(advantage * agent_logp).mean()


def hill_climb_loss(agent_logp: Tensor) -> Tensor:
    return -agent_logp.mean()


def dpo_loss(chosen_logratio: Tensor, rejected_logratio: Tensor, beta: float) -> Tensor:
    """A log-ratio is the agent's sequence log-likelihood less the prior's."""
    return -logsigmoid(beta * (chosen_logratio - rejected_logratio)).mean()


def token_mean(values: Tensor, mask: Tensor) -> Tensor:
    return values.where(mask, 0).sum() / mask.sum()


def policy_gradient_loss(logp: Tensor, advantage: Tensor, mask: Tensor) -> Tensor:
    return -token_mean(logp * advantage, mask)


def clipped_policy_loss(logp: Tensor, old_logp: Tensor, advantage: Tensor, mask: Tensor, clip: float) -> Tensor:
    ratio = (logp - old_logp).where(mask, 0).exp()
    return -token_mean(torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage), mask)


def value_loss(values: Tensor, returns: Tensor, mask: Tensor) -> Tensor:
    return token_mean((values - returns).square(), mask)


def kl_penalty(logp: Tensor, prior_logp: Tensor, mask: Tensor) -> Tensor:
    """Schulman's estimator of the divergence from the prior, r - 1 - log r, which is never negative."""
    log_ratio = (prior_logp - logp).where(mask, 0).clamp(max=10)
    return token_mean(log_ratio.exp() - 1 - log_ratio, mask)


def generalised_advantages(values: Tensor, reward: Tensor, mask: Tensor, gamma: float, lam: float) -> Tensor:
    """GAE for a reward that comes with each sequence's last token."""
    values = values.where(mask, 0)
    last = torch.arange(mask.shape[1], device=mask.device) == mask.sum(1, keepdim=True) - 1
    following = torch.nn.functional.pad(values[:, 1:], (0, 1))
    advantages = last * reward[:, None] + gamma * following - values
    for t in reversed(range(mask.shape[1] - 1)):
        advantages[:, t] += gamma * lam * advantages[:, t + 1]
    return advantages


def standardise(values: Tensor) -> Tensor:
    """All zero if the values are all equal."""
    return (values - values.mean()) / (values.std(correction=0) + 1e-6)
