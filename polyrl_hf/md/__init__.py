"""Molecular dynamics with OpenMM. Units are OpenMM's (nm, ps, kJ/mol) unless a name or docstring says otherwise."""
