"""Recipes that `--config NAME` can name."""
