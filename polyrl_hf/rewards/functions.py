"""Users' reward functions, with TRL's signature."""

import importlib.util
import inspect
import math
import sys
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from polyrl_hf.errors import PolyRLError

RewardFunction = Callable[..., Sequence[float]]


def load_function(source: str | RewardFunction) -> RewardFunction:
    """The function that FILE.py:FUNCTION names. The file can import its neighbours, as a script can."""
    if callable(source):
        return source
    file, _, name = str(source).rpartition(":")
    path = Path(file).expanduser()
    if str(source).startswith("<"):
        raise PolyRLError(f"The function was {source}. Pass it again, from Python.")
    if path.suffix != ".py" or not name.isidentifier():
        raise PolyRLError(f'"{source}" does not name a function. Write it as FILE.py:FUNCTION.')
    if not path.is_file():
        raise PolyRLError(f"{path}: no such file.")
    spec: Any = importlib.util.spec_from_file_location(f"polyrl_reward_{path.stem}", path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise PolyRLError(f"{path} could not be loaded: {_describe(error)}") from error
    if not callable(function := getattr(module, name, None)):
        raise PolyRLError(f"{path} has no function {name}.")
    return function


def name_of(function: RewardFunction) -> str:
    return getattr(function, "__name__", type(function).__name__)


def answers(function: RewardFunction, texts: list[str]) -> Sequence[Any]:
    """One answer per text, or an error that names the function and the fault."""
    name = f"The function {name_of(function)}"
    offered = {"prompts": [""] * len(texts), "completions": list(texts)}
    try:
        parameters = inspect.signature(function).parameters
        wanted = {key: value for key, value in offered.items() if key in parameters}
        result = function(**wanted) if "completions" in wanted else function(list(texts))
    except (Exception, SystemExit) as error:
        raise PolyRLError(f"{name} raised {_describe(error)}") from error
    if isinstance(result, str | dict) or not hasattr(result, "__len__") or getattr(result, "ndim", 1) != 1:
        raise PolyRLError(
            f"{name} returned a {type(result).__name__}. It must return a list with one number per polymer."
        )
    if len(result) != len(texts):
        raise PolyRLError(f"{name} returned the wrong length: {len(result)} values for {len(texts)} polymers.")
    return result


def call(function: RewardFunction, texts: list[str]) -> list[float]:
    """One finite number per text."""
    name, result = f"The reward function {name_of(function)}", answers(function, texts)
    for text, value in zip(texts, result, strict=True):
        if isinstance(value, str) or not hasattr(value, "__float__") or not math.isfinite(value):
            shown = "NaN" if value != value else repr(value)
            raise PolyRLError(f"{name} returned {shown} for {text}. Every reward must be a finite number.")
    return [float(value) for value in result]


def _describe(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = "" if isinstance(error, SyntaxError) else f" ({Path(frame.filename).name}, line {frame.lineno})"
    return f"{type(error).__name__}: {error}{place}"
