"""Figures of a run. Each function takes a run or a store, and gives a matplotlib Figure."""

from .analyses.change.figures import change_map, change_scatter
from .analyses.communities.figures.colours import colours
from .analyses.communities.figures.composition import choice_of_k, profiles, splits
from .analyses.communities.figures.maps import maps
from .analyses.communities.figures.plots import along, shares
from .analyses.communities.figures.ternary import ternary
from .analyses.cube.figures import cube
from .analyses.effects.figures import curves, effects, predicted_map
from .analyses.groups.figures import group_effects, modelled, motifs, scores, species_tree
from .analyses.shifts.figures import shifts
from .analyses.simulation.figures import simulation
from .display.style import journal

__all__ = [
    "along",
    "change_map",
    "change_scatter",
    "choice_of_k",
    "colours",
    "cube",
    "curves",
    "effects",
    "group_effects",
    "journal",
    "maps",
    "modelled",
    "motifs",
    "predicted_map",
    "profiles",
    "scores",
    "shares",
    "shifts",
    "simulation",
    "species_tree",
    "splits",
    "ternary",
]
