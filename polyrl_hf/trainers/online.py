"""What every algorithm shares: sampling, scoring, the budget, replay, logging, distribution and resuming."""

import copy
from collections.abc import Sequence
from pathlib import Path
from random import Random
from statistics import fmean, pstdev
from typing import Any, ClassVar

import torch
from accelerate.utils import broadcast_object_list, gather_object
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import TrainerCallback, set_seed

from polyrl_hf.chem import Polymer
from polyrl_hf.errors import PolyRLError
from polyrl_hf.files import read_json, write_json
from polyrl_hf.models.codec import Codec, Tokens
from polyrl_hf.models.likelihood import Likelihood, likelihood
from polyrl_hf.models.presets import disable_dropout
from polyrl_hf.models.priors import load_prior
from polyrl_hf.models.sampling import sample_tokens
from polyrl_hf.parallel import helpers
from polyrl_hf.rewards import Objective
from polyrl_hf.runs.ledger import Ledger, Sample
from polyrl_hf.trainers.base import BaseTrainer
from polyrl_hf.trainers.config import OnlineConfig
from polyrl_hf.trainers.rollout import Batch, Episode, best
from polyrl_hf.trainers.scoring import Scorer

_ENDLESS = 10_000_000


class OnlineTrainer(BaseTrainer):
    """An algorithm overrides `loss`, and `plan` if it does more than one update on the fresh samples.

    Every process samples and computes gradients. The first alone scores and plans, so that the budget, the memory and
    the deduplication are global. Each step seeds its own random numbers, so a resumed run repeats an unbroken one.

    Args:
        model: A causal language model, or a prior's name, folder or Hub id.
        reward_funcs: An `Objective`, a reward function with TRL's signature, or a list of functions and terms to sum.
            By default, the default objective.
        args: This algorithm's configuration.
        processing_class: The tokenizer. It is loaded with a model that is given by name.
        peft_config: Train these adapters instead of all weights.
        seeds: Polymers to score first, and to remember for replay.
    """

    config_class: ClassVar[type[OnlineConfig]] = OnlineConfig

    def __init__(
        self,
        model: Any = "gpt2",
        reward_funcs: Any = None,
        args: OnlineConfig | None = None,
        processing_class: Any = None,
        peft_config: Any = None,
        *,
        seeds: Sequence[Polymer | str] | None = None,
        callbacks: list[TrainerCallback] | None = None,
    ) -> None:
        args = copy.copy(args or self.config_class())
        args.max_steps = args.max_steps if args.max_steps > 0 else _ENDLESS
        if isinstance(model, str | Path):
            prior = load_prior(model)
            model, processing_class = prior.model, processing_class or prior.tokenizer
        if processing_class is None:
            processing_class = load_prior(model.config.name_or_path or "gpt2").tokenizer
        set_seed(args.seed)
        disable_dropout(model)
        self.ref_model = copy.deepcopy(model).requires_grad_(False).to(args.device)
        self.codec = Codec(processing_class, model, args.max_completion_length)
        if peft_config is not None:
            from peft import get_peft_model

            disable_dropout(model := get_peft_model(model, peft_config))
        self.extend(model)
        if not isinstance(reward_funcs, Objective):
            reward_funcs = Objective([reward_funcs] if callable(reward_funcs) else reward_funcs)
        self.scorer = Scorer(reward_funcs, args.max_samples, args.max_calls)
        self.seeds = None if seeds is None else [s if isinstance(s, Polymer) else Polymer(s) for s in seeds]
        self.memory: list[Episode] = []
        self.rng = Random(args.seed)
        self.stop_reason = ""
        self.step_metrics: dict[str, float] = {}
        super().__init__(model, args, train_dataset=range(1), processing_class=processing_class, callbacks=callbacks)

    # What an algorithm defines.

    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        """Use `self.agent(model, rows)` and `self.prior(rows)` for log-probabilities."""
        raise NotImplementedError

    def plan(self, episodes: list[Episode]) -> list[Batch]:
        """The step's updates, in order. Random choices come from `self.rng`."""
        return [Batch.of(episodes)]

    def extend(self, model: nn.Module) -> None:
        """Attach any further trainable part, as `model.value_head`."""

    def explore(self) -> list[Episode]:
        """Score further polymers in this step, with `self.submit`, for the replay memory."""
        return []

    def starting_polymers(self) -> list[Polymer]:
        """What to score before the first samples."""
        return self.seeds or []

    # What an algorithm can use.

    @property
    def ledger(self) -> Ledger:
        return self.scorer.ledger

    def agent(self, model: nn.Module, rows: Sequence[Tokens], **wanted: Any) -> Likelihood:
        return likelihood(model, rows, self.codec, **wanted)

    @torch.no_grad()
    def prior(self, rows: Sequence[Tokens]) -> Tensor:
        """The prior's log-probability of each token."""
        with self.accelerator.autocast():
            return likelihood(self.ref_model, rows, self.codec).logp

    def replay(self) -> list[Episode]:
        return self.rng.sample(self.memory, min(self.args.replay_samples, len(self.memory)))

    def submit(self, polymers: Sequence[Polymer], source: str) -> list[Episode]:
        """Score polymers that the policy did not write. Those that it could write come back as episodes."""
        texts = [polymer.psmiles for polymer in polymers]
        samples = self.scorer.score(texts, [(polymer, "") for polymer in polymers], self._step, source)
        rows = self.codec.encode([polymer.canonical for polymer in polymers])
        return [self._episode(row, s) for row, s in zip(rows, samples, strict=False) if row]

    # The step.

    @property
    def _step(self) -> int:
        return self.state.global_step + 1

    def train(self, *args: Any, **kwargs: Any) -> Any:
        with helpers(torch.get_num_threads()):
            return super().train(*args, **kwargs)

    def get_train_dataloader(self) -> Any:
        # One empty item is one epoch and one step. The real batch is sampled in `training_step`.
        return torch.utils.data.DataLoader([{}], collate_fn=lambda _: {})  # type: ignore[arg-type]

    def training_step(self, model: nn.Module, inputs: Any, num_items_in_batch: Any = None) -> Tensor:
        rank, size = self.args.process_index, self.args.world_size
        generator = torch.Generator(self.args.device).manual_seed(
            Random(f"{self.args.seed} {self._step} {rank}").getrandbits(62)
        )
        with self.accelerator.autocast():
            rows = sample_tokens(
                self._bare_model().eval(), self.args.per_device_train_batch_size, self.codec, generator
            )
        rows = gather_object(rows)
        outcome: Any = None
        if rank == 0:
            try:
                outcome = self._learn_from(rows), self._finished()
            except PolyRLError as error:
                if size == 1:
                    raise
                outcome = str(error)
        (outcome,) = broadcast_object_list([outcome])
        if isinstance(outcome, str):
            raise PolyRLError(outcome)
        batches, self.stop_reason = outcome
        if self.stop_reason:
            self.control.should_training_stop = True

        loss = torch.zeros((), device=self.args.device)
        for number, batch in enumerate(batches):
            if number:  # the Trainer itself applies the last update
                self._update(model)
            share = range(rank % len(batch.rows), len(batch.rows), size)
            loss = super().training_step(model, {"batch": batch.take(share, self.args.device)})
            if not loss.isfinite():
                raise PolyRLError(
                    "The loss is no longer finite. Lower the learning rate, or scale the reward to about 0 to 2."
                )
        return loss

    def compute_loss(self, model: nn.Module, inputs: dict[str, Batch], *args: Any, **kwargs: Any) -> Tensor:
        return self.loss(model, inputs["batch"])

    def _bare_model(self) -> nn.Module:
        return self.model.get_base_model() if hasattr(self.model, "peft_config") else self.model

    def _update(self, model: nn.Module) -> None:
        if self.args.max_grad_norm > 0:
            self.accelerator.clip_grad_norm_(model.parameters(), self.args.max_grad_norm)
        self.optimizer.step()
        model.zero_grad()

    def _learn_from(self, rows: list[Tokens]) -> list[Batch]:
        self.rng.seed(f"{self.args.seed} {self._step}")
        found = self.submit(self.starting_polymers(), "seed") if not self.ledger.samples else []
        texts, parsed = self.codec.read(rows)
        known = len(self.ledger.candidates)
        samples = self.scorer.score(texts, parsed, self._step, "policy")
        episodes = [self._episode(row, s) for row, s in zip(rows, samples, strict=False)]
        self._remember(found + [e for e, s in zip(episodes, samples, strict=True) if not s.error])
        self._remember(self.explore() if self.scorer.spent < 1 else [])
        self._measure(samples, episodes)
        if all(sample.error for sample in samples):
            return []  # nothing here tells one string from another
        return self.plan(self._discourage_repeats(episodes, known))

    def _episode(self, row: Tokens, sample: Sample) -> Episode:
        return Episode(row, self.scorer.reward(sample, with_diversity=self.args.learn_diversity), sample.call)

    def _remember(self, episodes: list[Episode]) -> None:
        self.memory = best({e.call: e for e in [*episodes, *self.memory]}.values(), self.args.replay_size)

    def _discourage_repeats(self, episodes: list[Episode], known: int) -> list[Episode]:
        penalty = self.args.repeat_penalty * pstdev([episode.reward for episode in episodes] or [0])
        shaped, seen = [], set()
        for episode in episodes:
            repeated = episode.call and (episode.call <= known or episode.call in seen)
            shaped.append(episode._replace(reward=episode.reward - penalty) if repeated else episode)
            seen.add(episode.call)
        return shaped

    def _finished(self) -> str:
        if self.scorer.spent >= 1:
            return "The budget is spent."
        if self.scorer.samples_since_discovery < self.args.patience:
            return ""
        found = "stopped finding new polymers" if self.ledger.candidates else "wrote no valid polymer"
        return f"The policy {found} in {self.args.patience:,} samples, so the run ended early."

    def _measure(self, samples: list[Sample], episodes: list[Episode]) -> None:
        self.step_metrics = {"samples": len(self.ledger.samples), "calls": len(self.ledger.candidates)}
        if self.ledger.extremes:
            self.step_metrics["best_reward"] = self.ledger.extremes[1]
        if samples:
            self.step_metrics["reward"] = fmean(self.scorer.reward(s, with_diversity=False) for s in samples)
            self.step_metrics["validity"] = fmean(sample.call > 0 for sample in samples)
            self.step_metrics["length"] = fmean(len(episode.tokens) for episode in episodes)

    def log(self, logs: dict[str, float], *args: Any, **kwargs: Any) -> None:
        super().log({**logs, **self.step_metrics}, *args, **kwargs)

    # Checkpoints.

    def _save_optimizer_and_scheduler(self, output_dir: str) -> None:
        super()._save_optimizer_and_scheduler(output_dir)
        if self.args.should_save:
            self.ledger.save(Path(output_dir, "ledger.json"))
            write_json(Path(output_dir, "memory.json"), {"episodes": self.memory}, compact=True)
            if hasattr(self.model, "value_head"):  # an adapter checkpoint would leave it out
                save_file(self.model.value_head.state_dict(), Path(output_dir, "value_head.safetensors"))

    def _load_optimizer_and_scheduler(self, checkpoint: str | None) -> None:
        super()._load_optimizer_and_scheduler(checkpoint)
        if checkpoint is None:
            return
        if hasattr(self.model, "value_head"):
            self.model.value_head.load_state_dict(load_file(Path(checkpoint, "value_head.safetensors")))
        ledger = Ledger.load(Path(checkpoint, "ledger.json"))
        self.scorer = Scorer(self.scorer.objective, self.args.max_samples, self.args.max_calls, ledger)
        episodes = read_json(Path(checkpoint, "memory.json"))["episodes"]
        self.memory = [Episode(tuple(tokens), reward, call) for tokens, reward, call in episodes]
