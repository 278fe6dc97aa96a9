"""Plots as mixtures of component communities (Valle et al. 2014)."""
