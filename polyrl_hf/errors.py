"""Errors that are the user's to fix. The command line prints them without a traceback."""

from importlib.util import find_spec


class PolyRLError(ValueError):
    """A problem with the input, worded as the place, the cause and the way out."""


class InvalidPolymerError(PolyRLError):
    """Text that is not a repeat unit. `reason` is the cause alone, so that equal causes can be counted."""

    def __init__(self, reason: str, text: str = "") -> None:
        shown = text if len(text) <= 80 else text[:77] + "..."
        super().__init__(f'"{shown}" {reason}' if text else reason)
        self.reason = reason


def first_line(error: BaseException) -> str:
    """Of a library's error, which may go on for a page."""
    return str(error).strip().partition("\n")[0]


def require_extra(module: str, extra: str, purpose: str) -> None:
    if find_spec(module) is None:
        raise PolyRLError(f'{purpose} needs {module}. Install it with: pip install "polyrl-hf[{extra}]"')
