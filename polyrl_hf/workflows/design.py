"""`polyrl design`."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from transformers import TrainerCallback

from polyrl_hf import trainers
from polyrl_hf.chem import Polymer
from polyrl_hf.console import progress_bar, say
from polyrl_hf.data.index import TrainingIndex
from polyrl_hf.data.output import write_table
from polyrl_hf.data.tables import read_table
from polyrl_hf.errors import PolyRLError
from polyrl_hf.explanation import explain_polymers, important_fragments
from polyrl_hf.files import atomic
from polyrl_hf.models.cards import generator_card
from polyrl_hf.models.presets import lora_config
from polyrl_hf.models.priors import Prior, load_prior
from polyrl_hf.options import objectives
from polyrl_hf.options.design import ALGORITHMS, DesignOptions
from polyrl_hf.options.recipes import Recipe
from polyrl_hf.parallel import helpers
from polyrl_hf.predictors import Predictor, load_predictor
from polyrl_hf.predictors.base import FeatureRegressor
from polyrl_hf.reporting.run_report import write_run_report
from polyrl_hf.reporting.shortlist import print_shortlist, shortlist
from polyrl_hf.rewards import Objective, default_terms
from polyrl_hf.runs import folder as files
from polyrl_hf.runs.folder import Run
from polyrl_hf.trainers import OnlineTrainer
from polyrl_hf.workflows import launch
from polyrl_hf.workflows.publishing import publish
from polyrl_hf.workflows.results import Results

_EXPLAINED = 6
_CARRIED_OVER = 50


def design(config: Recipe = None, **overrides: Any) -> Run:
    """Search for polymers, write the run's folder, and return its contents. See `DesignOptions`."""
    options = launch.resolve(DesignOptions, config, overrides)
    if options.resume:
        _check_resumable(Run.open(options.output_dir or ""), options)
    own = {name: value for name, value in options if name in options.model_fields_set and name != "stages"}
    earlier = [_Job(DesignOptions.resolve(None, {**own, **_budget_reset(stage), **stage})) for stage in options.stages]
    last, prior = _Job(options), load_prior(options.prior)  # every stage is checked before any starts

    with launch.output_folder(options, "design") as folder:
        if last.args.process_index == 0:
            options.save(folder / files.RECIPE)
        carried: list[Polymer] = []
        for number, job in enumerate(earlier, start=1):
            say(f"Stage {number} of {len(earlier) + 1}")
            place = folder / f"stage-{number}"
            if not files.is_finished(place):
                if last.args.process_index == 0:
                    job.options.save(place / files.RECIPE)
                job.run(place, prior, carried)
            prior = load_prior(place)
            carried = [Polymer(text) for text in Run.open(place).candidates.psmiles[:_CARRIED_OVER]]
        run = last.run(folder, prior, carried)
        if last.args.process_index == 0:
            print_shortlist(run)
            publish(folder / files.MODEL, options, folder.resolve().name)
    return run


def _check_resumable(run: Run, options: DesignOptions) -> None:
    """Resuming writes the tables again, so it must lead to at least the results that they hold."""
    saved = DesignOptions.resolve(None, run.recipe).limits
    if any(options.limits.get(name, math.inf) < saved.get(name, math.inf) for name in options.limits):
        raise PolyRLError("A resumed run's limits can only be raised.")
    if files.is_finished(run.path) and options.limits == saved:
        raise PolyRLError(f"{run.path} has finished. To go on, raise max_calls or max_samples.")


def _budget_reset(stage: dict[str, Any]) -> dict[str, None]:
    return dict.fromkeys(("max_calls", "max_samples")) if {"max_calls", "max_samples"} & set(stage) else {}


class _Job:
    """One search, with everything loaded and checked."""

    def __init__(self, options: DesignOptions) -> None:
        self.options = options
        self.trainer_class: type[OnlineTrainer] = getattr(trainers, f"{ALGORITHMS[options.algorithm]}Trainer")
        passed = ("per_device_train_batch_size", "save_steps")
        fixed = options.limits | {name: value for name in passed if (value := getattr(options, name))}
        self.args = launch.trainer_config(self.trainer_class.config_class, options, **fixed)
        self.predictor = load_predictor(options.predictor, options.endpoint)
        self.bound = self.predictor.bound(options.pair, options.year)
        self.objective = Objective(_terms(options), self.predictor, options.pair or "CO2/N2", options.year)
        self.seeds = _seeds(options)

    def run(self, folder: Path, prior: Prior, carried: list[Polymer]) -> Run:
        options = self.options
        self.args.output_dir = str(folder / files.CHECKPOINTS)
        adapters = lora_config(prior.model, options.lora_r, options.lora_alpha) if options.use_peft else None
        seeds = [*(self.seeds or []), *carried] or self.seeds
        trainer = self.trainer_class(prior.model, self.objective, self.args, prior.tokenizer, adapters, seeds=seeds)
        if self.args.process_index == 0:
            results = Results(folder, self.predictor, self.bound, prior.index | _labelled(self.predictor))
            with helpers(torch.get_num_threads()), _recording(trainer, results):
                trainer.train(resume_from_checkpoint=True)
            self._finish(folder, trainer, prior)
        else:
            trainer.train(resume_from_checkpoint=True)
        trainer.accelerator.wait_for_everyone()
        return Run.open(folder)

    def _finish(self, folder: Path, trainer: OnlineTrainer, prior: Prior) -> None:
        tuned = Prior(
            trainer.accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False), prior.tokenizer, prior.index
        )
        facts = {"Algorithm": self.options.algorithm, "Samples": f"{len(trainer.ledger.samples):,}"}
        with atomic(folder / files.MODEL) as scratch:
            tuned.save(
                scratch, generator_card(tuned.model, "This language model was tuned with `polyrl design`.", facts)
            )
        best = [Polymer(text) for text in shortlist(Run.open(folder).candidates, _EXPLAINED).psmiles]
        if best and isinstance(self.predictor.model, FeatureRegressor):
            fragments = important_fragments(explain_polymers(self.predictor, best, self.bound), 8)
            write_table(folder / files.FRAGMENTS, list(fragments[0]), (list(row.values()) for row in fragments))
        write_run_report(Run.open(folder), folder)
        if not trainer.ledger.candidates:
            raise PolyRLError(f"{trainer.stop_reason} There are no candidates. The samples are in {folder}.")
        if trainer.scorer.spent < 1:
            say(trainer.stop_reason)


def _terms(options: DesignOptions) -> list[Any]:
    own: list[Any] = list(options.terms)
    if options.reward is not None:
        own.insert(0, objectives.Function(function=options.reward))
    if options.backbone:
        own.append(objectives.Backbone(psmiles=options.backbone, weight=1.5))
    if options.topology:
        own.append(objectives.Topology(only=options.topology, weight=1.5))
    if not (options.reward is None if options.default_terms is None else options.default_terms):
        return own
    return [term for term in default_terms() if type(term) not in map(type, own)] + own


def _seeds(options: DesignOptions) -> list[Polymer] | None:
    if options.seeds is None and not options.backbone:
        return None
    seeds = [Polymer(options.backbone)] if options.backbone else []
    for source in options.seeds or []:
        table = read_table(source)
        for row in table:
            polymer, reason = row.parse()
            if polymer is None:
                raise PolyRLError(f'A seed cannot be used. {table.place(row)}: "{row.text}" {reason}')
            seeds.append(polymer)
    return seeds


def _labelled(predictor: Predictor) -> TrainingIndex:
    return TrainingIndex.of(map(Polymer, predictor.known["psmiles"]))


@contextmanager
def _recording(trainer: OnlineTrainer, results: Results) -> Iterator[None]:
    """Show progress, and keep the results on disk however training ends."""
    with progress_bar() as bar:
        trainer.add_callback(_Recorder(trainer, results, bar))
        try:
            yield
        except BaseException as error:
            # Before its first step, a resumed trainer may not hold the earlier results yet.
            if trainer.step_metrics or (trainer.ledger.samples and not trainer.state.global_step):
                interrupted = isinstance(error, KeyboardInterrupt)
                results.write(trainer.scorer, "interrupted" if interrupted else "failed", str(error))
            raise
    results.write(trainer.scorer, "finished", trainer.stop_reason)


class _Recorder(TrainerCallback):
    def __init__(self, trainer: OnlineTrainer, results: Results, bar: Any) -> None:
        self.trainer, self.results, self.bar = trainer, results, bar
        self.task = bar.add_task("Designing, % done", total=100, note="")

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        metrics = self.trainer.step_metrics
        note = f"{metrics['calls']:,} polymers, best reward {metrics.get('best_reward', 0):.3f}"
        self.bar.update(self.task, completed=100 * self.trainer.scorer.spent, note=note, refresh=True)
        if self.bar.disable and state.global_step % 25 == 0:
            say(f"Step {state.global_step}: {note}")

    def on_save(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if not control.should_training_stop:
            self.results.write(self.trainer.scorer, "unfinished")
