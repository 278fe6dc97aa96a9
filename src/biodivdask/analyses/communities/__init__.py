"""Component communities (Valle et al. 2014): the sweep across K, and the intervals."""
