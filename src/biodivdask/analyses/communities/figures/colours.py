"""Each community's colour."""

from itertools import count

from matplotlib.patches import Patch

from ....data.numerals import number_of_letters
from ....display.palette import palette
from ....display.style import Figure, legend_below
from ....store.schema import Run
from ..names import community_labels
from ..queries import lasting_names


def colours(run: Run, k: int) -> list[str]:
    """Of communities 1 to k. They go by lasting names where there are any, and else by number."""
    places = [number_of_letters(name) - 1 for name in lasting_names(run)]
    unused = (place for place in count() if place not in places)
    while len(places) < k:
        places.append(next(unused))
    return [palette()[place % len(palette())] for place in places[:k]]


def add_legend(figure: Figure, run: Run, k: int) -> None:
    patches = [Patch(color=colour) for colour in colours(run, k)]
    legend_below(figure, patches, community_labels(run, k))
