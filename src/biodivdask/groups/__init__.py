"""Functional groups (Jaillard et al. 2018). Arrays in, arrays out."""
