"""Command-line flags, made from a command's options."""

import argparse
from typing import Any, NoReturn, get_origin

import yaml

from polyrl_hf.errors import PolyRLError
from polyrl_hf.options.recipes import Settings


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise PolyRLError(f"{message}. See {self.prog} --help.")


def parse_flags(
    program: str, summary: str, settings: type[Settings], positional: str, many: bool, arguments: list[str]
) -> dict[str, Any]:
    """Only the options that were given, so that they can override a recipe."""
    open_ended = settings.model_config.get("extra") == "allow"
    parser = _Parser(
        prog=program,
        description=summary,
        epilog="Any option of the trainer's configuration works too, such as --learning_rate." if open_ended else None,
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    parser.add_argument("--config", metavar="NAME|FILE.yaml", help="A recipe. Flags override it.")
    for name, field in settings.model_fields.items():
        shown = field.default not in (None, False, [], {}) and not field.is_required()
        text = (field.description or "").replace("%", "%%") + (f" Default: {field.default}." if shown else "")
        if name == positional:
            parser.add_argument(name, nargs="*" if many else "?", help=text)
        elif field.annotation is bool:
            parser.add_argument(f"--{name}", action=argparse.BooleanOptionalAction, help=text)
        elif get_origin(field.annotation) is list:
            parser.add_argument(f"--{name}", nargs="+", action="extend", metavar="X", help=text)
        else:
            parser.add_argument(f"--{name}", metavar="X", help=text)

    arguments = [_underscored(argument) for argument in arguments]
    given = {argument[2:].partition("=")[0] for argument in arguments if argument.startswith("--")}
    for name in given - {"config", "help", "", *settings.model_fields}:
        if not name.startswith("no-"):
            parser.add_argument(f"--{name}", nargs="?", const=True, type=_scalar)
    return vars(parser.parse_args(arguments))


def _underscored(argument: str) -> str:
    """Accept --max-calls for --max_calls, and --no_library for --no-library."""
    if not argument.startswith("--"):
        return argument
    name, equals, value = argument[2:].partition("=")
    name = name.replace("-", "_")
    return "--" + ("no-" + name[3:] if name.startswith("no_") else name) + equals + value


def _scalar(text: str) -> Any:
    """Trainer options are checked against their types later, from text. Only lists and mappings need reading here."""
    try:
        return yaml.safe_load(text) if text.startswith(("[", "{")) else text
    except yaml.YAMLError:
        return text
