"""Messages and progress bars. They go to standard error, and only from the first process of a launch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn


def is_main_process() -> bool:
    return os.environ.get("RANK", "0") == "0"


def console(*, stderr: bool = True) -> Console:
    # SMILES are full of square brackets, which must not be read as markup.
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, quiet=not is_main_process())


def say(message: str) -> None:
    console().print(message, soft_wrap=True)


@contextmanager
def without_weight_bars() -> Iterator[None]:
    """transformers draws a bar whenever it loads or saves weights, however few. The caller's own setting is kept."""
    from transformers.utils.logging import set_tqdm_hook

    before = set_tqdm_hook(lambda bar, args, settings: bar(*args, **{**settings, "disable": True}))
    try:
        yield
    finally:
        set_tqdm_hook(before)


def progress_bar() -> Progress:
    """A bar whose tasks take a `note` field. In a log file it is left out."""
    target = console()
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=20),
        TextColumn("{task.completed:,.0f}"),
        TimeRemainingColumn(),
        TextColumn("{task.fields[note]}", markup=False),
        console=target,
        transient=True,
        redirect_stdout=False,
        # A refresh thread could hold a lock at the moment that a worker is forked.
        auto_refresh=False,
        disable=not target.is_terminal,
    )
