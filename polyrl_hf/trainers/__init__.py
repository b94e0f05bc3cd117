"""Trainers, as TRL-style pairs of a configuration and a trainer."""

from polyrl_hf.trainers.actor_critic import A2CConfig, A2CTrainer, PPOConfig, PPOTrainer
from polyrl_hf.trainers.config import OnlineConfig
from polyrl_hf.trainers.dpo import DPOConfig, DPOTrainer
from polyrl_hf.trainers.genetic import GeneticConfig, GeneticTrainer
from polyrl_hf.trainers.online import OnlineTrainer
from polyrl_hf.trainers.policy_gradient import (
    GRPOConfig,
    GRPOTrainer,
    HillClimbConfig,
    HillClimbTrainer,
    ReinforceConfig,
    ReinforceTrainer,
    SamplingTrainer,
)
from polyrl_hf.trainers.reinvent import (
    AHCConfig,
    AHCTrainer,
    AugmentedMemoryConfig,
    AugmentedMemoryTrainer,
    ReinventConfig,
    ReinventTrainer,
)

__all__ = [
    "A2CConfig",
    "A2CTrainer",
    "AHCConfig",
    "AHCTrainer",
    "AugmentedMemoryConfig",
    "AugmentedMemoryTrainer",
    "DPOConfig",
    "DPOTrainer",
    "GRPOConfig",
    "GRPOTrainer",
    "GeneticConfig",
    "GeneticTrainer",
    "HillClimbConfig",
    "HillClimbTrainer",
    "OnlineConfig",
    "OnlineTrainer",
    "PPOConfig",
    "PPOTrainer",
    "ReinforceConfig",
    "ReinforceTrainer",
    "ReinventConfig",
    "ReinventTrainer",
    "SamplingTrainer",
]
