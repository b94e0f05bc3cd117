"""What pre-training and reinforcement learning share: defaults, launch checks and checkpoints that survive a kill."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from transformers import PrinterCallback, ProgressCallback, Trainer, TrainerCallback, TrainingArguments

from polyrl_hf.console import without_weight_bars
from polyrl_hf.errors import PolyRLError
from polyrl_hf.files import read_json, saving, write_json
from polyrl_hf.hardware import has_bfloat16, reusing_memory

_COMPLETE = "complete.json"


@dataclass
class BaseConfig(TrainingArguments):
    """`TrainingArguments` with quiet, private defaults.

    Attributes:
        bf16: Mixed precision. By default it is on where the processor has bfloat16 instructions.
    """

    bf16: bool | None = None
    report_to: str | list[str] | None = "none"
    remove_unused_columns: bool = False
    save_total_limit: int | None = 2
    ddp_find_unused_parameters: bool | None = False
    ddp_broadcast_buffers: bool | None = False
    disable_tqdm: bool | None = True
    hub_private_repo: bool | None = True

    def __post_init__(self) -> None:
        self.use_cpu: bool = self.use_cpu or not torch.cuda.is_available()
        if self.bf16 is None:
            self.bf16 = not self.fp16 and has_bfloat16("cpu" if self.use_cpu else "cuda")
        self.require(
            learning_rate=self.learning_rate > 0, per_device_train_batch_size=self.per_device_train_batch_size > 0
        )
        self.require(save_steps=self.save_steps > 0, gradient_accumulation_steps=self.gradient_accumulation_steps > 0)
        if self.ignore_data_skip:
            raise PolyRLError("ignore_data_skip would break resuming. Leave it off.")
        super().__post_init__()
        if self.world_size != int(os.environ.get("WORLD_SIZE", "1")):
            raise PolyRLError("The processes did not join up. Launch with the repository's accelerate_config.yaml.")
        # One process drives one device. Several devices need `accelerate launch`.
        self._n_gpu: int = min(self._n_gpu, 1)

    def require(self, **conditions: bool) -> None:
        for name, holds in conditions.items():
            if not holds:
                raise PolyRLError(f"{name} is out of range: {getattr(self, name)}.")


def last_checkpoint(folder: str | Path) -> Path | None:
    """The newest checkpoint that was written to its end."""
    whole = [path.parent for path in Path(folder).glob(f"checkpoint-*/{_COMPLETE}")]
    return max(whole, key=lambda path: int(path.name.rpartition("-")[2]), default=None)


class BaseTrainer(Trainer):
    """A `Trainer` that stops at a checkpoint on Ctrl-C or SIGTERM, and then raises `KeyboardInterrupt`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.loss_is_scaled_for_ga = False
        self.model_accepts_loss_kwargs = False
        self.remove_callback(PrinterCallback)
        if self.args.disable_tqdm:
            self.remove_callback(ProgressCallback)
        self.signalled = self.interrupted = False
        self.add_callback(_StopOnSignal(self))

    def train(self, resume_from_checkpoint: str | Path | bool | None = None, **kwargs: Any) -> Any:
        checkpoint = last_checkpoint(self.args.output_dir) if resume_from_checkpoint is True else resume_from_checkpoint
        if checkpoint:
            _verify(Path(str(checkpoint)))
        self.signalled = self.interrupted = False
        with self._catching_signals(), reusing_memory():
            result = super().train(str(checkpoint) if checkpoint else None, **kwargs)
        if self.interrupted:
            raise KeyboardInterrupt
        return result

    def floating_point_ops(self, inputs: Any) -> int:
        return 0

    def _save_checkpoint(self, model: Any, trial: Any) -> None:
        folder = Path(self.args.output_dir) / f"checkpoint-{self.state.global_step}"
        (folder / _COMPLETE).unlink(missing_ok=True)
        self.accelerator.wait_for_everyone()
        with saving(folder), without_weight_bars():
            super()._save_checkpoint(model, trial)
        self.accelerator.wait_for_everyone()
        if self.args.should_save:
            write_json(folder / _COMPLETE, {"sizes": {path.name: path.stat().st_size for path in folder.iterdir()}})

    @contextmanager
    def _catching_signals(self) -> Iterator[None]:
        def handle(number: int, frame: Any) -> None:
            if self.signalled and number == signal.SIGINT and self.args.world_size == 1:
                raise KeyboardInterrupt
            self.signalled = True

        numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        before = {number: signal.signal(number, handle) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


def _verify(checkpoint: Path) -> None:
    for name, size in read_json(checkpoint / _COMPLETE)["sizes"].items():
        if not (checkpoint / name).exists() or (
            (checkpoint / name).is_file() and (checkpoint / name).stat().st_size != size
        ):
            raise PolyRLError(
                f"The checkpoint {checkpoint} is damaged ({name}). Remove it to resume from the one before."
            )


class _StopOnSignal(TrainerCallback):
    def __init__(self, trainer: BaseTrainer) -> None:
        self.trainer = trainer

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        signalled = torch.tensor(int(self.trainer.signalled))
        if args.world_size > 1:
            signalled = self.trainer.accelerator.reduce(signalled.to(args.device), "sum")
        if signalled:
            self.trainer.interrupted = control.should_training_stop = control.should_save = True
