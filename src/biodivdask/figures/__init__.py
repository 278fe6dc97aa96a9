"""Figures of a run. Each function takes a run or a store, and gives a matplotlib Figure."""

from .change import change_map, change_scatter, ternary
from .communities import choice_of_k, profiles, splits
from .groups import cube, modelled, motifs, scores, species_tree
from .maps import maps
from .plots import along, shares
from .simulations import simulation
from .style import colours

__all__ = [
    "along",
    "change_map",
    "change_scatter",
    "choice_of_k",
    "colours",
    "cube",
    "maps",
    "modelled",
    "motifs",
    "profiles",
    "scores",
    "shares",
    "simulation",
    "species_tree",
    "splits",
    "ternary",
]
