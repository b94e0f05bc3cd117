"""The options of each command. Recipes, flags and keyword arguments all use the same names."""
