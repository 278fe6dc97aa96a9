"""Tables of plots and species, as ecologists keep them."""
