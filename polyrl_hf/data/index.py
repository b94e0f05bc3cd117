"""A compact record of which polymers and scaffolds a model has seen, for judging novelty."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from polyrl_hf.chem import Polymer
from polyrl_hf.errors import PolyRLError
from polyrl_hf.files import FORMAT_VERSION, check_version

INDEX_FILE = "training_index.safetensors"
Prefixes = NDArray[np.uint32]


def prefixes(keys: Iterable[str]) -> Prefixes:
    """The first 32 bits of each key. Against a million entries, one new polymer in 4,000 passes for a known one."""
    return np.fromiter((int(key[1:9], 16) for key in keys), np.uint32)


@dataclass(frozen=True)
class TrainingIndex:
    polymers: Prefixes = field(default_factory=lambda: prefixes([]))
    scaffolds: Prefixes = field(default_factory=lambda: prefixes([]))

    @classmethod
    def of(cls, polymers: Iterable[Polymer]) -> "TrainingIndex":
        listed = list(polymers)
        return cls() | cls(prefixes(p.key for p in listed), prefixes(p.scaffold_key for p in listed))

    @classmethod
    def load(cls, folder: Path) -> "TrainingIndex":
        """The index in a model's folder, or an empty one for a model that came without."""
        if not (path := folder / INDEX_FILE).is_file():
            return cls()
        try:
            with safe_open(path, "numpy") as file:
                check_version((file.metadata() or {}).get("format_version"), path)
                return cls(file.get_tensor("polymers"), file.get_tensor("scaffolds"))
        except SafetensorError as error:
            raise PolyRLError(f"{path} is damaged: {error}") from None

    def save(self, folder: Path) -> None:
        arrays = {"polymers": self.polymers, "scaffolds": self.scaffolds}
        save_file(arrays, folder / INDEX_FILE, {"format_version": str(FORMAT_VERSION)})

    def __or__(self, other: "TrainingIndex") -> "TrainingIndex":
        return TrainingIndex(np.union1d(self.polymers, other.polymers), np.union1d(self.scaffolds, other.scaffolds))

    def has_polymer(self, key: str) -> bool:
        return _holds(self.polymers, key)

    def has_scaffold(self, key: str) -> bool:
        return _holds(self.scaffolds, key)


def _holds(known: Prefixes, key: str) -> bool:
    (wanted,) = prefixes([key])
    place = int(known.searchsorted(wanted))
    return place < len(known) and bool(known[place] == wanted)
