"""What `design` and `pretrain` share: the output folder, resuming, the trainer's options and publishing."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from polyrl_hf import hub
from polyrl_hf.console import is_main_process, say
from polyrl_hf.files import claim, numbered_folder
from polyrl_hf.options.generators import Publishing, Training
from polyrl_hf.options.recipes import Recipe, fill_dataclass
from polyrl_hf.workflows import resuming

T = TypeVar("T")
TrainingT = TypeVar("TrainingT", bound=Training)

# These may change when a run is resumed. Any other change would make it a different run.
_ADJUSTABLE = {"max_samples", "max_calls", "save_steps", "report_to", *Publishing.model_fields}


def resolve(cls: type[TrainingT], config: Recipe, overrides: Mapping[str, Any]) -> TrainingT:
    """The options. When resuming, they are the saved ones."""
    options = resuming.resolve(cls, config, overrides, _ADJUSTABLE)
    if options.push_to_hub:
        hub.require_login()
    return options


def trainer_config(cls: type[T], options: Training, **fixed: Any) -> T:
    values = {**(options.model_extra or {}), "seed": options.seed, **fixed}
    return fill_dataclass(cls, values, also_known=type(options).model_fields)


@contextmanager
def output_folder(options: Training, stem: str) -> Iterator[Path]:
    """The first process claims the folder, and tells the others. Call it once the trainer's configuration exists."""
    from accelerate.utils import broadcast_object_list

    with ExitStack() as stack:
        folder = None
        if is_main_process():
            folder = stack.enter_context(claim(options.output_dir or numbered_folder(stem), resume=options.resume))
        (shared,) = broadcast_object_list([folder])
        try:
            yield Path(shared)
        except KeyboardInterrupt:
            say(f"Go on with: polyrl {stem} --resume --output_dir {shared}")
            raise
