"""A quick model of the reward, refitted at every step, that decides which proposals are worth a call."""

from collections.abc import Sequence

import numpy as np
import torch
from rdkit import Chem, rdBase
from rdkit.Chem import rdFingerprintGenerator
from torch import Tensor

_MORGAN = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)


def counts(text: str) -> np.ndarray | None:
    """Morgan counts of the text as written, because that is what a user's reward function sees."""
    with rdBase.BlockLogs():
        mol = Chem.MolFromSmiles(text)
    return None if mol is None else _MORGAN.GetCountFingerprintAsNumPy(mol).astype(np.uint8)


def matrix(rows: Sequence[np.ndarray]) -> Tensor:
    return torch.from_numpy(np.stack(rows)).float()


def tanimoto(left: Tensor, right: Tensor) -> Tensor:
    shared = left @ right.T
    return shared / (left.square().sum(1)[:, None] + right.square().sum(1) - shared)


def predict(known: Tensor, rewards: Tensor, proposals: Tensor) -> tuple[Tensor, Tensor]:
    """A Gaussian process's mean and standard deviation for each proposal, in the rewards' units.

    Only the upper end matters, so the poorest rewards are raised, or they would set the scale.
    """
    y = rewards.double().clamp(min=float(rewards.quantile(0.15)))
    mean, scale = y.mean(), y.std(correction=0) + 1e-9
    used = known.any(0) | proposals.any(0)
    known, proposals = known[:, used].sqrt(), proposals[:, used].sqrt()
    factor = torch.linalg.cholesky(tanimoto(known, known).double() + 0.02 * torch.eye(len(known)))
    whitened = torch.linalg.solve_triangular(
        factor, torch.cat([tanimoto(known, proposals).double(), (y - mean)[:, None]], 1), upper=False
    )
    cross, target = whitened[:, :-1], whitened[:, -1]
    return (mean + target @ cross).float(), (scale * (1 - cross.square().sum(0)).clamp(min=0).sqrt()).float()
