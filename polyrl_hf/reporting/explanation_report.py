"""Pictures of SHAP values."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib import colormaps

from polyrl_hf.chem.drawing import draw
from polyrl_hf.chem.periodic import Array
from polyrl_hf.files import write_text
from polyrl_hf.reporting.pages import write_page

_MARKED = (1.0, 0.8, 0.35)


def fragment_pictures(fragments: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Each fragment, marked on a polymer that holds it."""
    return [
        {
            "name": row["fragment"],
            "polymers": row["polymers"],
            "effects": {name.removeprefix("mean_"): value for name, value in row.items() if name.startswith("mean_")},
            "svg": Markup(draw(row["example"], (300, 170), dict.fromkeys(map(int, row["atoms"].split()), _MARKED))),
        }
        for row in fragments
    ]


def write_explanation_report(
    folder: Path, explanations: Mapping[int, Any], fragments: Sequence[Mapping[str, Any]], problems: Sequence[str]
) -> None:
    """`explanations` maps a row number to its `Explanation`."""
    pictures = fragment_pictures(fragments)
    for rank, picture in enumerate(pictures, start=1):
        write_text(folder / "figures" / f"fragment-{rank}.svg", picture["svg"])
    polymers = []
    for number, explanation in explanations.items():
        panels = []
        for k, quantity in enumerate(explanation.quantities):
            svg = draw(explanation.smiles, (380, 220), _colours(explanation.atoms[:, k]))
            write_text(folder / "figures" / f"row-{number}-{k + 1}.svg", svg)
            largest = sorted(explanation.contributions, key=lambda contribution: -abs(contribution.values[k]))[:5]
            panels.append(
                {
                    "quantity": quantity,
                    "svg": Markup(svg),
                    "prediction": explanation.prediction[k],
                    "baseline": explanation.baseline[k],
                    "atoms": explanation.atoms[:, k].sum(),
                    "absent": explanation.absent[k],
                    "largest": [(contribution.name, contribution.values[k]) for contribution in largest],
                }
            )
        polymers.append({"row": number, "psmiles": explanation.polymer.psmiles, "panels": panels})
    write_page(
        folder,
        "explanation.html",
        title="What drives the predictions",
        fragments=pictures,
        polymers=polymers,
        problems=problems,
    )


def _colours(values: Array) -> dict[int, tuple[float, float, float]]:
    shades = colormaps["RdBu_r"](0.5 + 0.35 * values / (np.abs(values).max() or 1))
    return {int(atom): tuple(shades[atom, :3].tolist()) for atom in np.flatnonzero(values)}
