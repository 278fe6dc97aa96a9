"""Functions with a known cause, for the tests and benchmarks of the groups."""

import numpy as np
import pandas as pd
from scipy import sparse

from biodivdask.methods.simulation.data import simulate_function

from .support import DATA, table_of

MATRICES = {  # each with its first column of species
    "east_counts_1223x42": 4,
    "east_density_9149x263": 5,
    "south_biomass_46711x20": 5,
}


def planted(plots, species, sigma, rng):
    """Five species a plot on average, in groups at random; a mean for each motif, and 17% error."""
    group = rng.permutation(np.append(np.arange(sigma), rng.integers(sigma, size=species - sigma)))
    richness = 2 + rng.poisson(3, (plots, 1))
    presence = rng.random((plots, species)).argsort(axis=1).argsort(axis=1) < richness
    function = simulate_function(sparse.csr_array(presence), group, seed=rng)
    return table_of(presence, mass=function), group


def real_plots(name):
    """The mixed plots of one of FIA's matrices, with their `lon` and `lat`."""
    table = pd.read_csv(DATA / "fia" / "matrices" / f"{name}.csv.gz").rename(columns=str.lower)
    presence = table.iloc[:, MATRICES[name] :].to_numpy() > 0
    mixed = presence.sum(axis=1) > 1
    return table_of(presence[mixed], lon=table["lon"][mixed], lat=table["lat"][mixed])


def of_place(data, shape, rng):
    """A step, a gradient or smooth patches, with a standard deviation of 1."""
    points = np.column_stack([data.lon, data.lat])
    points = (points - points.mean(axis=0)) / points.std()
    along = points @ rng.normal(size=2)
    waves = np.cos(points @ rng.normal(0, 12, (2, 30)) + rng.uniform(0, 2 * np.pi, 30))
    values = {
        "step": along > np.quantile(along, rng.uniform(0.25, 0.75)),
        "gradient": along,
        "patches": waves.sum(axis=1),
    }[shape]
    return values / values.std()


def keystones(data, rng):
    """Two species of a tenth to a half of the plots, each a group; and what they add."""
    presence = data.counts.values > 0
    frequency = presence.mean(axis=0)
    first, second = rng.choice(np.flatnonzero(abs(frequency - 0.3) < 0.2), 2, replace=False)
    group = np.zeros(len(frequency), int)
    group[[first, second]] = 1, 2
    return group, 1.0 * presence[:, first] - 0.7 * presence[:, second]


def in_blocks(rng, blocks=6, plots=360, species=20):
    """Each block has its own pool of species, and its own level of `mass`."""
    block = np.arange(plots) % blocks
    presence = rng.random((plots, species)) < rng.beta(0.8, 1.8, (blocks, species))[block]
    mass = 10 + rng.normal(size=blocks)[block] + rng.normal(0, 0.4, plots)
    return table_of(presence, mass=mass, country=[f"country {number}" for number in block])


def is_exact(found, group):
    """Whether a result's groups are just these, with no species unplaced."""
    pairs = set(zip(group[found.species.values.astype(int)], found.values, strict=True))
    return found.min().item() > 0 and len(pairs) == len(set(group)) == found.max().item()


def is_found(tree, group):
    """The same for the species that are common enough to place."""
    return is_exact(tree.selected_group[tree.selected_group > 0], group)
