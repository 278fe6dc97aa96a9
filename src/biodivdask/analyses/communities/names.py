"""What the communities are called."""

import numpy as np

from ...display.text import printable
from ...store.schema import Run
from .queries import best_fit
from .variables import COMMUNITIES

SECOND = 0.2  # of the leading species' share, for another to be named beside it


def community_names(run: Run, k: int) -> list[str]:
    """Their numbers and leading species. The result of another analysis alone has only numbers."""
    if COMMUNITIES.find(run) is None:
        return [str(number) for number in range(1, k + 1)]
    best = best_fit(run, k)
    species = best["species"].values.tolist()
    if "common_name" in best.coords:
        species = [a or b for a, b in zip(best["common_name"].values, species, strict=True)]
    names = []
    for number, phi in enumerate(best["phi"].values, 1):
        leading = np.argsort(-phi, kind="stable")[:2]
        named = (printable(species[s]) for s in leading if phi[s] >= SECOND * phi.max())
        names.append(f"{number} ({' - '.join(named)})")
    return names
