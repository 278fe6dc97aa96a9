"""Component communities (Valle et al. 2014). This package knows arrays only."""
