"""What a run stores of the cube."""

from ...store.schema import Declared, Part
from ..groups.variables import SCORES, TEST

_FIT, _CUBE = ("replicate", "K"), ("replicate", "sigma", "K")
CUBE = Part(
    "cube",
    {
        "group": Declared(
            (*_CUBE, "community"), "functional group of a community; 0 if it has none"
        ),
        **{name: Declared(_CUBE, meaning) for name, meaning in SCORES.items()},
        "agreement": Declared(
            _CUBE, "adjusted Rand index of species' groups and leading communities"
        ),
        "paper_sigma": Declared(
            _FIT, "least aicc_tree up to the first local maximum of efficiency"
        ),
        **TEST,
        "selected_group": Declared(("community",), "at the selected K, from 1; 0 if it has none"),
    },
)
