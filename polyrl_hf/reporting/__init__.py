"""Reports, figures and cards."""
