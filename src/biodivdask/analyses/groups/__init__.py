"""Functional groups (Jaillard et al. 2018): the tree of species, and its validation."""
