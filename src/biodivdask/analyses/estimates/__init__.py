"""How much of the forest each community is, from FIA's strata."""
