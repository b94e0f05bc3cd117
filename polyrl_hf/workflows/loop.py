"""`polyrl loop`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from polyrl_hf.chem import Polymer
from polyrl_hf.chem.bounds import UpperBound
from polyrl_hf.console import say
from polyrl_hf.data.output import write_table
from polyrl_hf.errors import PolyRLError
from polyrl_hf.files import atomic, numbered_folder
from polyrl_hf.options import objectives
from polyrl_hf.options.design import DesignOptions
from polyrl_hf.options.recipes import Recipe
from polyrl_hf.options.simulation import LoopOptions
from polyrl_hf.predictors import Predictor, load_predictor
from polyrl_hf.predictors.corrected import Result, corrected
from polyrl_hf.reporting.shortlist import shortlist
from polyrl_hf.rewards import default_terms
from polyrl_hf.runs.folder import RECIPE, RESULTS, Run, is_finished, read_csv
from polyrl_hf.workflows import resuming
from polyrl_hf.workflows.evaluators import SHEET, VALUE, Evaluator, evaluator_of

_FREE_TO_CHANGE = {"rounds"}
_BATCH, _PREDICTOR = "batch.csv", "predictor"
_CARRIED_OVER = 50


def loop(config: Recipe = None, **overrides: Any) -> pd.DataFrame:
    """Run rounds until all are done or one awaits the laboratory. Returns results.csv. See `LoopOptions`."""
    options = resuming.resolve(LoopOptions, config, overrides, _FREE_TO_CHANGE)
    evaluator, base = evaluator_of(options), load_predictor(options.predictor, options.endpoint)
    bound = base.bound(options.pair, options.year)
    _design_options(options)
    with resuming.continuing(options.output_dir or numbered_folder("loop"), options, _FREE_TO_CHANGE) as folder:
        if (folder / f"round-{options.rounds + 1}").exists():
            raise PolyRLError(f"{folder} has more than {options.rounds} rounds already. rounds can only be raised.")
        options.save(folder / RECIPE)
        results: list[Result] = []
        batches: list[pd.DataFrame] = []
        for number in range(1, options.rounds + 1):
            place = folder / f"round-{number}"
            if not (place / _BATCH).exists():
                say(f"Round {number} of {options.rounds}")
                run = _search(place, number, options, base, results)
                batch = _pick(run, options.batch_size, {key for b in batches for key in b.key}, evaluator)
                write_table(place / _BATCH, list(batch), batch.itertuples(index=False))
            batches.append(read_csv(place / _BATCH).assign(round=number))
            new = evaluator.evaluate(batches[-1], place)
            results += new or []
            if new is None:
                break
            say(f"Round {number} gave results for {len({r.polymer for r in new})} of {len(batches[-1])} polymers.")

        table = _ranked(pd.concat(batches), results, bound, evaluator.source)
        write_table(folder / RESULTS, list(table), table.itertuples(index=False))
        if results:
            _save(corrected(base, results), folder / _PREDICTOR)
            say(f"Results, best first: {folder / RESULTS}\nThe refitted predictor: {folder / _PREDICTOR}")
        if new is None:
            say(
                f"Fill in {place / SHEET}. Leave empty what you did not measure. The candidates are drawn in "
                f"{place / 'design' / 'report.html'}.\nThen go on with: polyrl loop --resume --output_dir {folder}"
            )
    return table


def _design_options(options: LoopOptions) -> DesignOptions:
    own = {"max_calls": options.max_calls, "year": options.year, **options.design}
    shared = {name: value for name in ("pair", "endpoint") if (value := getattr(options, name))}
    if taken := {"predictor", "output_dir", "resume", "seed", "stages"} & set(own):
        raise PolyRLError(f"design: {min(taken)} is the loop's own to set.")
    return DesignOptions.resolve(own.pop("config", None), {**own, **shared, "predictor": options.predictor})


def _search(place: Path, number: int, options: LoopOptions, base: Predictor, results: Sequence[Result]) -> Run:
    """A design run on what is known so far, which starts from the best of the round before."""
    from polyrl_hf.workflows.design import design

    if is_finished(folder := place / "design"):
        return Run.open(folder)
    settings = _design_options(options)
    given = {name: value for name, value in settings if name in settings.model_fields_set}
    given |= {
        "seed": (1000 * options.seed + number) % 2**31,
        "output_dir": folder,
        "resume": (folder / RECIPE).exists(),
    }
    if given["resume"]:  # only what run.yaml cannot hold
        kept = {"output_dir", "resume", "reward"}
        return design(**{name: value for name, value in given.items() if name in kept})
    if number > 1:
        _save(predictor := corrected(base, results), place / _PREDICTOR)
        before = Run.open(place.with_name(f"round-{number - 1}") / "design").candidates
        tried = [r.polymer.psmiles for r in sorted(results, key=lambda r: -r.value) if r.target == VALUE]
        count = min(_CARRIED_OVER, options.max_calls // 5) // 2
        seeds = dict.fromkeys(
            [*(settings.seeds or []), *tried[:count], *shortlist(before, 2 * count - len(tried[:count])).psmiles]
        )
        given |= {"predictor": str(place / _PREDICTOR), "seeds": list(seeds)}
        if VALUE in predictor.targets:
            given |= _for_value(settings, [r.value for r in results if r.target == VALUE])
    return design(**given)


def _for_value(settings: DesignOptions, values: Sequence[float]) -> dict[str, Any]:
    """The function's value takes the place of the membrane score, on the scale that the other terms expect."""
    goal = objectives.Property(
        target=VALUE, transform="sigmoid", centre=max(values), scale=2 * float(np.std(values)), weight=3
    )
    usual = default_terms() if settings.default_terms is not False else []
    kept = [term for term in usual if type(term) not in (objectives.Bound, *map(type, settings.terms))]
    return {"terms": [goal, *kept, *settings.terms], "default_terms": False}


def _pick(run: Run, count: int, tried: set[str], evaluator: Evaluator) -> pd.DataFrame:
    """Unlike polymers, in turn: the most promising, and of the good ones that whose interval reaches highest."""
    pool = run.candidates.drop(columns="source")
    pool = pool[~pool.key.isin(tried | set(run.known.key)) & pool.reward.notna()]
    promising = pool.assign(why="promising")
    hope = next((name for name in (f"high_{VALUE}", "high_score") if name in pool), "reward")
    informative = pool[: max(count, len(pool) // 4)].sort_values(hope, ascending=False).assign(why="informative")
    in_turn = pd.concat([part.reset_index(drop=True) for part in (promising, informative)]).sort_index(kind="stable")
    distinct = in_turn.drop_duplicates("key")
    batch = shortlist(distinct.loc[[evaluator.accepts(text) for text in distinct.psmiles]], count)
    if batch.empty:
        raise PolyRLError(f"{run.path} has no new candidate to evaluate. Raise max_calls.")
    predicted = [name for name in batch if name.startswith(("pred_", "low_", "high_")) or name == "score"]
    return batch.reindex(columns=["psmiles", "key", "why", "monomers", *predicted])


def _ranked(batches: pd.DataFrame, results: Sequence[Result], bound: UpperBound | None, source: str) -> pd.DataFrame:
    """Each polymer's results, beside what was predicted for it when it was picked."""
    found: dict[Polymer, dict[str, float]] = {}
    for result in results:
        found.setdefault(result.polymer, {})[result.target] = result.value
    values = pd.DataFrame(
        [{"key": polymer.key, "written": polymer.psmiles, "source": source, **own} for polymer, own in found.items()],
        columns=list(dict.fromkeys(["key", "written", "source", *(result.target for result in results)])),
    )
    if bound and set(bound.weights) <= set(values):
        values["score"] = bound.offset + sum(weight * values[target] for target, weight in bound.weights.items())
    predicted = batches.rename(columns={"score": "pred_score"}).filter(regex="^(psmiles|key|round|why|pred_.*)$")
    table = predicted.merge(values, on="key", how="outer", sort=False, suffixes=("", "_found"))
    table["psmiles"] = table.psmiles.fillna(table.pop("written"))  # the laboratory may have added polymers
    table = table.sort_values([*(name for name in (VALUE, "score") if name in table), "round"], ascending=False)
    return table[sorted(table, key=lambda name: name.startswith("pred_"))].reset_index(drop=True)


def _save(predictor: Predictor, folder: Path) -> None:
    with atomic(folder) as scratch:
        predictor.save(scratch)
