"""`polyrl explain`."""

from itertools import islice
from pathlib import Path
from typing import Any

from polyrl_hf.console import say
from polyrl_hf.data.output import write_table
from polyrl_hf.data.tables import read_table
from polyrl_hf.errors import PolyRLError
from polyrl_hf.explanation import explain_polymers, important_fragments
from polyrl_hf.files import claim, numbered_folder
from polyrl_hf.options.predictors import ExplainOptions
from polyrl_hf.options.recipes import Recipe
from polyrl_hf.predictors import load_predictor
from polyrl_hf.reporting.explanation_report import write_explanation_report

_FRAGMENTS = 20


def explain(polymers: Any = None, config: Recipe = None, **overrides: Any) -> Path:
    """Write SHAP values and pictures, and return their folder. See `ExplainOptions`."""
    options = ExplainOptions.resolve(config, overrides if polymers is None else {**overrides, "polymers": polymers})
    table = read_table(options.polymers, options.column)
    rows = list(islice(table, options.top + 1))
    parsed = [(row, *row.parse()) for row in rows[: options.top]]
    valid = {row.number: polymer for row, polymer, _ in parsed if polymer}
    problems = [f'{table.place(row)}: "{row.text}" {reason}' for row, _, reason in parsed if reason]
    if not valid:
        raise PolyRLError(problems[0])
    predictor = load_predictor(options.predictor, options.endpoint)
    bound = predictor.bound(options.pair, options.year)

    with claim(options.output_dir or numbered_folder("explain")) as folder:
        explained = dict(
            zip(valid, explain_polymers(predictor, list(valid.values()), bound, options.permutations), strict=True)
        )
        quantities = next(iter(explained.values())).quantities
        lines = []
        for row, _, reason in parsed:
            if e := explained.get(row.number):
                parts = [("baseline", "", e.baseline), *(c[:3] for c in e.contributions if c.values.any())]
                lines += [[row.number, row.text, kind, name, *values.tolist()] for kind, name, values in parts]
            else:
                lines.append([row.number, row.text, "error", reason, *[None] * len(quantities)])
        write_table(folder / "shap.csv", ["row", "psmiles", "kind", "feature", *quantities], lines)
        fragments = important_fragments(list(explained.values()), _FRAGMENTS)
        write_table(folder / "fragments.csv", list(fragments[0]), (list(row.values()) for row in fragments))
        write_explanation_report(folder, explained, fragments, problems)
    for problem in problems:
        say(problem)
    more = " The table has more rows: raise --top to explain them too." * (len(rows) > options.top)
    say(f"Explained {len(valid)} polymers. Open {folder / 'report.html'}.{more}")
    return folder
