"""Metric modules for `evaluate.load`."""
