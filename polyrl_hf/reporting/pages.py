"""Self-contained HTML pages, and figures for them and for papers."""

import base64
import io
import math
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.figure import Figure

from polyrl_hf.chem.drawing import draw
from polyrl_hf.files import atomic, write_text
from polyrl_hf.runs.folder import REPORT


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def rounded(value: Any, digits: int = 3) -> str:
    """To this many significant digits, without an exponent."""
    if not is_number(value):
        return "\N{EN DASH}"
    if isinstance(value, int) or not value:
        return f"{value:,}"
    places = digits - 1 - math.floor(math.log10(abs(value)))
    return f"{round(value, places):,.{min(max(places, 0), 6)}f}"


_PAGES = Environment(
    loader=PackageLoader("polyrl_hf.reporting", "files"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
_PAGES.filters |= {"rounded": rounded, "drawn": lambda *args, **kwargs: Markup(draw(*args, **kwargs))}


def write_page(folder: Path, template: str, **content: Any) -> None:
    write_text(folder / REPORT, _PAGES.get_template(template).render(content))


def save_figure(figure: Figure, folder: Path, name: str) -> str:
    """Write figures/NAME.svg and .png, and return the PNG as an address that a page can embed."""
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=150)
    with atomic(folder / "figures" / f"{name}.png") as scratch:
        scratch.write_bytes(png.getvalue())
    with atomic(folder / "figures" / f"{name}.svg") as scratch, rc_context({"svg.fonttype": "none"}):
        figure.savefig(scratch, dpi=200)
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
