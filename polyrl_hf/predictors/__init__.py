"""Property predictors."""

from polyrl_hf.predictors.predictor import Estimate, Prediction, Predictor, load_predictor

__all__ = ["Estimate", "Prediction", "Predictor", "load_predictor"]
