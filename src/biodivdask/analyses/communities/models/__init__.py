"""How each model is fitted: the paper's by its maximum, and the others by chains of clumps."""
