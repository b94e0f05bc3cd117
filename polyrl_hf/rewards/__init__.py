"""Objectives: what a design run is rewarded for."""

from polyrl_hf.rewards.objective import Objective, default_terms, lowest_reward

__all__ = ["Objective", "default_terms", "lowest_reward"]
