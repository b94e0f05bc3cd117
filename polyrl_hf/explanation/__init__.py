"""SHAP values for a predictor, and the atoms behind them."""

from polyrl_hf.explanation.attribution import Explanation, explain_polymers, important_fragments

__all__ = ["Explanation", "explain_polymers", "important_fragments"]
