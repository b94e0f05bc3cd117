"""What a regression model must do, and the features that ours share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar, get_args, get_origin, get_type_hints

import numpy as np
from safetensors.numpy import load_file, save

from polyrl_hf.chem import Polymer
from polyrl_hf.chem.descriptors import descriptors
from polyrl_hf.chem.fragments import Fragments, fragments
from polyrl_hf.chem.periodic import Array, chains
from polyrl_hf.data.labels import Labels
from polyrl_hf.options.predictors import FitOptions

T = TypeVar("T")


@dataclass(frozen=True)
class Features:
    descriptors: Array  # (polymers, descriptors)
    fragments: Fragments


class Inputs:
    """Polymers, with their features worked out once and on demand."""

    def __init__(self, polymers: Sequence[Polymer]) -> None:
        self.polymers = polymers

    @cached_property
    def features(self) -> Features:
        graph = chains(self.polymers)
        return Features(np.stack(list(descriptors(graph).values()), axis=1), fragments(graph))


class Regressor(ABC):
    """A regression model. `Predictor` adds the intervals and the domain.

    A dataclass of arrays, of such dataclasses and of lists of them is saved and loaded without further code.
    """

    slow_to_fit: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def fit(cls, labels: Labels, options: FitOptions) -> Self:
        """`labels.values` holds the targets in their own units, and NaN for gaps."""

    @abstractmethod
    def predict(self, inputs: Inputs) -> tuple[Array, Array | None]:
        """Means with shape (polymers, targets), NaN where there is no answer, and their relative spread if known.

        Targets that are learned together share one spread, so that their errors combine with their correlation intact.
        """

    def save(self, folder: Path) -> None:
        save_arrays(self, folder / "model.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return load_arrays(cls, folder / "model.safetensors")


class FeatureRegressor(Regressor):
    """A model that sees nothing but `Features`, and so can be explained."""

    @abstractmethod
    def from_features(self, features: Features) -> tuple[Array, Array | None]: ...

    def predict(self, inputs: Inputs) -> tuple[Array, Array | None]:
        return self.from_features(inputs.features)


def common_fragments(found: Fragments, more_than: float, radius: int = 3) -> Array:
    """The sorted numbers of the fragments that more than this many polymers hold."""
    numbers, counts = np.unique(found.number[found.radius <= radius], return_counts=True)
    return numbers[counts > min(more_than, counts.max() - 1)]


def save_arrays(value: Any, path: Path) -> None:
    def flatten(part: Any, name: str) -> dict[str, Array]:
        if is_dataclass(part):
            children = {field.name: getattr(part, field.name) for field in fields(part)}
        elif isinstance(part, list):
            children = {str(place): item for place, item in enumerate(part)}
        else:
            return {name[1:]: np.array(part, order="C")}
        return {
            key: array for child, item in children.items() for key, array in flatten(item, f"{name}.{child}").items()
        }

    path.write_bytes(save(flatten(value, "")))


def load_arrays(cls: type[T], path: Path) -> T:
    arrays = load_file(path)

    def build(kind: Any, prefix: str) -> Any:
        if get_origin(kind) is list:
            places = {int(name.removeprefix(prefix).partition(".")[0]) for name in arrays if name.startswith(prefix)}
            return [build(get_args(kind)[0], f"{prefix}{place}.") for place in range(len(places))]
        if isinstance(kind, type) and is_dataclass(kind):
            hints = get_type_hints(kind)
            return kind(**{field.name: build(hints[field.name], f"{prefix}{field.name}.") for field in fields(kind)})
        return arrays[prefix[:-1]]

    return build(cls, "")
