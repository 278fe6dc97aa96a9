"""The tree of functional groups (Jaillard et al. 2018)."""
