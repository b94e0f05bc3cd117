"""Going on with a job in the folder where it was started."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from polyrl_hf.errors import PolyRLError
from polyrl_hf.files import claim
from polyrl_hf.options.recipes import Recipe, Settings, read_recipe
from polyrl_hf.runs.folder import RECIPE

SettingsT = TypeVar("SettingsT", bound=Settings)


def resolve(cls: type[SettingsT], config: Recipe, overrides: Mapping[str, Any], free: Collection[str]) -> SettingsT:
    """The options. With `resume`, they are the saved ones, and only those that are `free` may change."""
    given = {**(read_recipe(config) if config else {}), **overrides}
    if not given.get("resume"):
        return cls.resolve(None, given)
    saved = Path(given.get("output_dir") or "") / RECIPE
    if not given.get("output_dir") or not saved.is_file():
        raise PolyRLError("resume needs the output_dir of a run that was started. It must hold run.yaml.")
    _require_same(options := cls.resolve(saved, given), saved, free)
    return options


@contextmanager
def continuing(folder: Path, options: Settings, free: Collection[str], recipe: str = RECIPE) -> Iterator[Path]:
    """Hold a folder that is new, or that holds this same job."""
    started = (folder / recipe).is_file()
    with claim(folder, resume=started):
        if started:
            _require_same(options, folder / recipe, free)
        yield folder


def _require_same(options: Settings, saved: Path, free: Collection[str]) -> None:
    try:
        before, now = type(options).resolve(saved, {}).recorded(), options.recorded()
    except PolyRLError as error:
        raise PolyRLError(f"{saved} is not the recipe of such a job. Choose another folder. {error}") from None
    if changed := [name for name in {**now, **before} if name not in free and now.get(name) != before.get(name)]:
        raise PolyRLError(f"{changed[0]} differs from {saved}. Keep the job's options, or choose another folder.")
