"""Settings that every reinforcement-learning algorithm has."""

from dataclasses import dataclass

from polyrl_hf.errors import PolyRLError
from polyrl_hf.trainers.base import BaseConfig


@dataclass
class OnlineConfig(BaseConfig):
    """Settings of `OnlineTrainer`, beside those of `TrainingArguments`. A step is one rollout and its updates.

    Attributes:
        max_samples: Stop after this many strings, over all processes. With no limit given, it is 20,000.
        max_calls: Stop after scoring this many distinct polymers.
        patience: Stop after this many strings in a row without a new polymer.
        max_completion_length: The most tokens in a string. By default, as many as the model takes.
        repeat_penalty: A polymer that was found before teaches a reward that is lower by this many standard
            deviations of the step's rewards. The recorded reward is not changed.
        learn_diversity: Learn from the reward with the objective's diversity term, if it has one.
        replay_size: How many of the best polymers to remember.
        replay_samples: How many of them join each update, in the algorithms that replay.
    """

    max_samples: int | None = None
    max_calls: int | None = None
    patience: int = 2000
    max_completion_length: int | None = None
    repeat_penalty: float = 1.0
    learn_diversity: bool = True
    replay_size: int = 100
    replay_samples: int = 10

    per_device_train_batch_size: int = 64
    learning_rate: float = 3e-4
    lr_scheduler_type: str = "constant"
    max_grad_norm: float = 0.0
    logging_steps: float = 1
    save_steps: float = 25

    def __post_init__(self) -> None:
        for name in ("max_samples", "max_calls", "patience", "max_completion_length", "replay_size"):
            self.require(**{name: getattr(self, name) is None or getattr(self, name) > 0})
        self.require(replay_samples=self.replay_samples >= 0, repeat_penalty=self.repeat_penalty >= 0)
        if self.gradient_accumulation_steps != 1:
            raise PolyRLError("A step is one rollout, so gradients do not accumulate. Raise the batch size instead.")
        if self.push_to_hub:
            raise PolyRLError(
                "The trainer's checkpoints hold your candidates. Push the model alone, with design(push_to_hub=True)."
            )
        if not (self.max_samples or self.max_calls or self.max_steps > 0):
            self.max_samples = 20_000
        super().__post_init__()
