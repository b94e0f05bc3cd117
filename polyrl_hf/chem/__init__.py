"""Polymer chemistry: identity, features, reactions and drawing."""

from polyrl_hf.chem.polymer import Polymer, try_polymer

__all__ = ["Polymer", "try_polymer"]
