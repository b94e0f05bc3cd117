"""A few small neural networks, trained side by side on the absolute error. They predict without PyTorch."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from polyrl_hf.chem.periodic import Array

_NETWORKS, _WIDTH, _STEPS, _BATCH, _DROPOUT = 4, 64, 250, 512, 0.15


@dataclass(frozen=True)
class Networks:
    hidden: Array  # (inputs, networks * width)
    bias: Array
    output: Array  # (networks, width, outputs)

    @classmethod
    def fit(cls, x: Array, y: Array, seed: int) -> Self:
        import torch
        from torch.nn.functional import dropout, smooth_l1_loss

        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            inputs, targets = (torch.tensor(array, dtype=torch.float32) for array in (x, y))
            shapes = ((x.shape[1], _NETWORKS * _WIDTH), (_NETWORKS * _WIDTH,), (_NETWORKS, _WIDTH, y.shape[1]))
            hidden, bias, output = weights = [(0.05 * torch.randn(shape)).requires_grad_() for shape in shapes]
            optimiser = torch.optim.AdamW(weights, 6e-3, weight_decay=1.0)
            schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, _STEPS)
            for _ in range(_STEPS):
                rows = torch.randperm(len(x))[:_BATCH]
                active = dropout((dropout(inputs[rows], _DROPOUT) @ hidden + bias).relu(), _DROPOUT)
                answers = active.unflatten(1, (_NETWORKS, _WIDTH)).transpose(0, 1) @ output
                optimiser.zero_grad()
                smooth_l1_loss(answers, targets[rows].expand_as(answers), beta=0.1).backward()
                optimiser.step()
                schedule.step()
        return cls(*(weight.detach().numpy() for weight in weights))

    def predict(self, x: Array) -> Array:
        return (x @ self.hidden + self.bias).clip(min=0) @ np.concatenate(self.output) / len(self.output)
