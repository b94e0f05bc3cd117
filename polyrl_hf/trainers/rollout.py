"""What an algorithm sees of a step, and what it hands back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor

from polyrl_hf.models.codec import Tokens


class Episode(NamedTuple):
    """A sequence and the reward to learn from. `call` numbers its polymer's candidate, and is 0 if it is invalid."""

    tokens: Tokens
    reward: float
    call: int


@dataclass
class Batch:
    """The input of one update. Every tensor's first dimension is over `rows`.

    With `rejected`, each row is preferred to the row at the same place there.
    """

    rows: list[Tokens]
    tensors: dict[str, Tensor] = field(default_factory=dict)
    rejected: list[Tokens] = field(default_factory=list)

    @classmethod
    def of(cls, episodes: Iterable[Episode]) -> "Batch":
        listed = list(episodes)
        return cls([e.tokens for e in listed], {"reward": torch.tensor([e.reward for e in listed])})

    def __getitem__(self, name: str) -> Tensor:
        return self.tensors[name]

    def take(self, places: Sequence[int], device: torch.device | None = None) -> "Batch":
        """These rows, with token tensors cut to the longest of them."""
        rows = [self.rows[place] for place in places]
        width = max(map(len, rows))
        tensors = {
            name: (t[:, :width] if t.ndim == 2 else t)[list(places)].to(device) for name, t in self.tensors.items()
        }
        return Batch(rows, tensors, [self.rejected[place] for place in places] if self.rejected else [])


def best(episodes: Iterable[Episode], count: int) -> list[Episode]:
    return sorted(episodes, key=lambda episode: -episode.reward)[:count]
