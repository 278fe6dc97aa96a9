"""Points on the Earth, and nested regions of any points."""

import numpy as np
from scipy.spatial import KDTree

NEIGHBOURS = 8  # places in a neighbourhood, at least


def on_sphere(points: np.ndarray) -> np.ndarray:
    lon, lat = np.radians(points.T)
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def regions(points: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    """Each plot's region at each level, as they are halved down to neighbourhoods.

    A plot counts by its weight. Plots at one point stay together, and one of no weight goes with
    the nearest that has some.
    """
    counted = weights > 0
    site = np.empty(len(points), int)
    sites, site[counted] = np.unique(points[counted], axis=0, return_inverse=True)
    if not counted.all():
        site[~counted] = KDTree(sites).query(points[~counted])[1]
    plots = np.bincount(site, weights)
    levels = [np.zeros(len(sites), int)]
    while (finer := _halved(sites, plots, levels[-1])).max() > levels[-1].max():
        levels.append(finer)
    return [region[site] for region in levels]


def _halved(sites: np.ndarray, plots: np.ndarray, region: np.ndarray) -> np.ndarray:
    """Each region across its longest side, unless a half would have too few."""
    count = np.bincount(region)
    middles = np.array([np.bincount(region, axis) / count for axis in sites.T])
    offsets = sites.T - middles[:, region]
    longest = np.argmax([np.bincount(region, axis**2) for axis in offsets], axis=0)
    order = np.lexsort((offsets[longest[region], np.arange(len(sites))], region))
    total = np.bincount(region, plots)
    before = np.empty(len(sites))
    before[order] = plots[order].cumsum() - plots[order] / 2
    second = before - (total.cumsum() - total)[region] > total[region] / 2
    in_second = np.bincount(region, plots * second)
    second &= (np.minimum(in_second, total - in_second) > NEIGHBOURS - 0.5)[region]
    return np.unique(2 * region + second, return_inverse=True)[1]
