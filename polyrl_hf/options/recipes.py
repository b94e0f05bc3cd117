"""Merge a recipe with explicit options, and check the result."""

import dataclasses
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any, Self, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from polyrl_hf.errors import PolyRLError
from polyrl_hf.files import FORMAT_VERSION, check_version, encoding_of, write_text

T = TypeVar("T")
Recipe = str | Path | None

MAX_RECIPE_BYTES, MAX_ALIASES = 1 << 20, 30
_MAY_NAME_FILES = {"corpus", "prior", "predictor", "reward", "seeds", "tables", "terms", "function", "stages"}
_MAY_NAME_FILES |= {"polymers", "evaluator", "design", "simulate"}
_SHIPPED = {"gpt2", "llama2", "gru", "lstm", "builtin", "ensemble", "rf", "svr", "lab", "simulation"}
_LIBRARIES = ("polyrl-hf", "torch", "transformers", "rdkit", "scikit-learn", "numpy")


class Settings(BaseModel):
    """Checked settings. Each attribute's docstring is its help text."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True)

    @classmethod
    def resolve(cls, config: Recipe, overrides: Mapping[str, Any]) -> Self:
        values = {**(read_recipe(config) if config else {}), **overrides}
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise PolyRLError(_explain(error, cls.model_fields)) from None

    def recorded(self) -> dict[str, Any]:
        """The options as plain values. Files get their full paths, so that the record works from any folder."""
        values = self.model_dump(
            mode="json", exclude={"output_dir", "resume", "push_to_hub"}, exclude_none=True, fallback=_name
        )
        return {name: _full_paths(value) if name in _MAY_NAME_FILES else value for name, value in values.items()}

    def save(self, path: Path, **resolved: Any) -> None:
        """Write a recipe that runs the job again."""
        record = {"format_version": FORMAT_VERSION, "versions": {name: version(name) for name in _LIBRARIES}}
        write_text(path, yaml.safe_dump({**self.recorded(), **resolved, **record}, sort_keys=False))


def recipe_names() -> list[str]:
    return sorted(entry.name[:-5] for entry in files("polyrl_hf.recipes").iterdir() if entry.name.endswith(".yaml"))


def read_recipe(config: str | Path) -> dict[str, Any]:
    path = Path(config)
    if not path.is_file():
        if str(config) not in recipe_names():
            raise PolyRLError(f"{config}: no such file or recipe. The recipes are: {', '.join(recipe_names())}.")
        path = Path(str(files("polyrl_hf.recipes") / f"{config}.yaml"))
    if path.stat().st_size > MAX_RECIPE_BYTES:
        raise PolyRLError(f"{config} is larger than a recipe's limit of 1 MB.")
    content = path.read_bytes()
    text = content.decode(encoding_of(content, path)).replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a page
    try:
        values = yaml.load(text, _RecipeLoader) or {}
    except (yaml.YAMLError, RecursionError) as error:
        raise PolyRLError(f"{config} is not valid YAML. Quote any P-SMILES, and indent with spaces.\n{error}") from None
    if not isinstance(values, dict):
        raise PolyRLError(f"{config} must hold lines of the form `option: value`.")
    check_version(values.pop("format_version", FORMAT_VERSION), path)
    values.pop("versions", None)
    return values


def fill_dataclass(cls: type[T], values: Mapping[str, Any], also_known: Iterable[str] = ()) -> T:
    """A Hugging Face style configuration, with names and types checked, which its own constructor leaves undone."""
    types: dict[str, Any] = {field.name: field.type for field in dataclasses.fields(cls) if field.init}  # type: ignore[arg-type]
    checked = {}
    for name, value in values.items():
        if name not in types:
            raise PolyRLError(_unknown(name, [*types, *also_known]))
        try:
            checked[name] = TypeAdapter(types[name]).validate_python(value)
        except ValidationError as error:
            raise PolyRLError(f"{name}: {error.errors()[0]['msg']}, not {value!r}.") from None
    try:
        return cls(**checked)
    except ValueError as error:
        raise PolyRLError(str(error)) from None


class _RecipeLoader(yaml.SafeLoader):
    """YAML lets the later of two equal keys win in silence, and a few lines of aliases stand for billions."""

    aliases = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.aliases += self.check_event(yaml.AliasEvent)
        if self.aliases > MAX_ALIASES:
            raise PolyRLError(f"The recipe has more than the limit of {MAX_ALIASES} aliases.")
        return super().compose_node(parent, index)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = Counter(str(key.value) for key, _ in node.value)
        if twice := [name for name, count in names.items() if count > 1]:
            raise PolyRLError(f"The recipe sets {twice[0]} twice. Keep one.")
        return super().construct_mapping(node, deep)


def _full_paths(value: Any) -> Any:
    if isinstance(value, list):
        return [_full_paths(item) for item in value]
    if isinstance(value, dict):
        return {name: _full_paths(item) if name in _MAY_NAME_FILES else item for name, item in value.items()}
    if (
        isinstance(value, str)
        and value not in _SHIPPED
        and os.path.exists(value.partition(".py:")[0] + ".py" * (".py:" in value))
    ):
        return os.path.abspath(value)
    return value


def _name(value: Any) -> str:
    return f"<{getattr(value, '__name__', type(value).__name__)}, given in Python>"


def _explain(error: ValidationError, known: Iterable[str]) -> str:
    lines = []
    for problem in error.errors()[:10]:
        place = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            lines.append(_unknown(place, known))
        elif problem["type"] == "missing":
            lines.append(f"{place} is required.")
        elif problem["type"] == "value_error":
            lines.append(f"{place}: {problem['ctx']['error']}".removeprefix(": "))
        else:
            lines.append(f"{place}: {problem['msg']}, not {problem['input']!r}.")
    return "\n".join(lines)


def _unknown(name: str, known: Iterable[str]) -> str:
    close = get_close_matches(name.lower(), list(known), 1)
    return f"Unknown option {name}." + (f" Did you mean {close[0]}?" if close else "")
