"""The cube: trees of communities in place of species, by replicate, sigma and K."""
