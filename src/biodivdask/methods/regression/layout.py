"""From where and when the plots were taken, to what they may share and what is held out."""

from typing import NamedTuple

import numpy as np

from ..space import regions
from .fields import Blocks, Smooth
from .mixed import Unseen

KNOTS_IN_SPACE, KNOTS_IN_TIME = 800, 150
MANY = 300  # levels, beyond which columns for them would be slow
FEWEST_CLUSTERS = 5
HALVINGS, FOLDS = 4, 10  # 16 regions
STRETCHES = 4  # of a lone series, as its clusters: it shows few of its own slow swings
FINEST = 128  # plots are weighted up to this many, so that a small survey has its regions too


class Layout(NamedTuple):
    """Each has a row for each plot."""

    place: np.ndarray  # from 0; shared by repeat visits and paired plots
    blocks: np.ndarray  # likewise, a column for each kind
    points: np.ndarray  # on straight axes, or no columns; NaN where unknown
    times: np.ndarray  # one column, or none

    def rows(self, kept: np.ndarray) -> Layout:
        blocks = np.array([_renumbered(own) for own in self.blocks[kept].T], int)
        blocks = blocks.reshape(-1, kept.sum()).T
        return Layout(_renumbered(self.place[kept]), blocks, self.points[kept], self.times[kept])

    @property
    def located(self) -> np.ndarray:
        return np.isfinite(self.points).all(axis=1) & (self.points.size > 0)

    def large_groupings(self) -> list[np.ndarray]:
        """The coarsest first. It stands for the others, which must lie within it."""
        shared = [own for own in (self.place, *self.blocks.T) if own.max() + 1 < len(own)]
        return sorted((own for own in shared if own.max() >= MANY), key=np.max)

    def unseen(self) -> tuple[Unseen, np.ndarray]:
        """With the clusters of the sandwich. A field in space is the last of the others."""
        group = cluster = next(iter(self.large_groupings()), self.place)
        plots = np.arange(len(group))
        small = [own for own in self.blocks.T if own.max() < MANY]
        if group is not self.place and self.place.max() < MANY:
            small.append(self.place)
        others: list[Blocks | Smooth] = list(map(Blocks, small))
        if self.times.size:
            others.append(Smooth(self.times, KNOTS_IN_TIME))
        is_alone = group.max() + 1 == len(plots)
        if is_alone or cluster.max() + 1 < FEWEST_CLUSTERS:
            is_series = self.times.size and not self.points.size
            cluster = self._stretches(STRETCHES) if is_series else plots
        if self.points.size:
            others.append(Smooth(self.points, KNOTS_IN_SPACE))
            site = self._apart(np.unique(self.points[self.located], axis=0, return_inverse=True)[1])
            if site[self.located].max() >= KNOTS_IN_SPACE:  # the knots miss what is finer
                levels = self._regions()
                cluster = levels[min(HALVINGS, len(levels) - 1)]
                group = levels[-1] if is_alone else group
            elif is_alone:
                group = cluster = site
        return Unseen(group, others), cluster

    def folds(self, rng: np.random.Generator) -> np.ndarray:
        """Regions; or else whole places or blocks; or else stretches of time; or else plots."""
        if self.points.size:
            return self._regions()[: HALVINGS + 1][-1]
        plots = len(self.place)
        shared = [own for own in (self.place, *self.blocks.T) if own.max() + 1 < plots]
        enough = [own for own in shared if own.max() + 1 >= FEWEST_CLUSTERS]
        if self.times.size and not enough:
            return self._stretches(FOLDS)
        unit = min(enough, key=np.max, default=np.arange(plots))
        return rng.permutation(unit.max() + 1)[unit] % FOLDS

    def _stretches(self, count: int) -> np.ndarray:
        rank = _renumbered(self.times[:, 0])
        return rank * count // (rank.max() + 1)

    def _regions(self) -> list[np.ndarray]:
        """At each level. The plots without a point are one more."""
        points, levels = self.points[self.located], []
        for region in regions(points, np.full(len(points), max(FINEST / len(points), 1))):
            levels.append(np.full(len(self.place), region.max() + 1))
            levels[-1][self.located] = region
        return levels

    def _apart(self, site: np.ndarray) -> np.ndarray:
        """For all plots. Each without a point is alone."""
        labels = site.max() + np.cumsum(~self.located)
        labels[self.located] = site
        return labels


def lies_within(fine: np.ndarray, coarse: np.ndarray) -> bool:
    return len(np.unique(np.column_stack([fine, coarse]), axis=0)) == fine.max() + 1


def _renumbered(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]
