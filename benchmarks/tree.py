"""The tree search on one core, beside a numba baseline that recomputes everything."""

import sys
import time
from functools import partial

import numba
import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

import biodivdask as bd
from biodivdask.data.dataset import from_matrix
from biodivdask.methods.simulation.data import simulate_forest, simulate_function
from biodivdask.methods.tree.assemblages import Assemblages
from biodivdask.methods.tree.model import MotifModel
from biodivdask.methods.tree.splits import after_best, best_split, divisible_groups
from biodivdask.methods.tree.tree import grow
from tests.support import SOUTH


def forest(plots=34_174, species=219, richness=7, seed=11):
    """Presence thinned to a mean richness, and a function of six planted groups."""
    rng = np.random.default_rng(seed)
    presence = simulate_forest(plots, species, seed=seed).counts > 0
    kept = rng.random(presence.nnz) < (richness - 2) / (presence.nnz / plots - 2)
    for end in presence.indptr[:-1], presence.indptr[1:] - 1:  # two species in every plot
        kept[end] = True
    presence.data &= kept
    presence.eliminate_zeros()
    return presence, simulate_function(presence, rng.integers(6, size=species), seed=seed)


def south():
    biomass = pd.read_csv(SOUTH).iloc[:, 5:].to_numpy()
    biomass = biomass[(biomass > 0).sum(axis=1) >= 2]
    return sparse.csr_array(biomass > 0), biomass.sum(axis=1)


@numba.njit(nogil=True, error_model="numpy")
def recomputed_rss(start, species, function, group, sigma):
    sums, counts = np.zeros((2**sigma, len(group))), np.zeros((2**sigma, len(group)))
    motifs = np.empty(len(function), np.uint32)
    for p in range(len(function)):
        motif = 0
        for e in range(start[p], start[p + 1]):
            motif |= 1 << group[species[e]]
        motifs[p] = motif
        for e in range(start[p], start[p + 1]):
            sums[motifs[p], species[e]] += function[p]
            counts[motifs[p], species[e]] += 1
    means, rss = sums / counts, 0.0
    for p in range(len(function)):
        total = 0.0
        for e in range(start[p], start[p + 1]):
            total += means[motifs[p], species[e]]
        rss += (function[p] - total / (start[p + 1] - start[p])) ** 2
    return rss


def divide_by_baseline(level, tally):
    function = level.model.observed[0]
    total = np.square(function - function.mean()).sum()
    rss = partial(recomputed_rss, *level.model.assemblages.species_of_plot, function)

    def evaluate(staying, moved):
        group, changes = level.group.copy(), []
        group[moved] = level.sigma
        present = rss(group, level.sigma + 1)
        for candidate in staying:
            group[candidate] = level.sigma
            changes.append(rss(group, level.sigma + 1) - present)
            group[candidate] = level.group[candidate]
        tally.append(len(staying))
        return np.array(changes) / total

    return after_best(level, [best_split(members, evaluate) for members in divisible_groups(level)])


def search(presence, function, groups, **how):
    began = time.perf_counter()
    model = MotifModel(Assemblages(presence), function[None], np.ones(1))
    tree = grow(model, np.zeros(presence.shape[1], int), groups, groups, **how)
    return np.array(tree.groups), time.perf_counter() - began


def two_workers():
    presence, function = forest(plots=400_000, species=600, richness=20, seed=22)
    data = from_matrix(presence * 1, *map(range, presence.shape))
    data["biomass"] = "plot", function
    options = {"max_groups": 2, "repeats": "keep", "replicates": 0, "permutations": 0}
    trees, seconds = [], []
    for workers in 1, 2:
        began = time.perf_counter()
        trees.append(bd.fit_groups(data, "biomass", workers=workers, **options))
        seconds.append(time.perf_counter() - began)
    xr.testing.assert_identical(*(tree.drop_vars("presence") for tree in trees))
    print(
        f"{presence.shape}, two groups: {seconds[0]:.1f} s on one worker, {seconds[1]:.1f} s on "
        f"two: {seconds[0] / seconds[1]:.2f}x"
    )


def validation():
    presence, function = forest(seed=207)
    data = from_matrix(presence * 1, *map(range, presence.shape)).assign(mass=("plot", function))
    seconds = []
    for options in {"replicates": 0, "permutations": 0}, {}:
        began = time.perf_counter()
        tree = bd.fit_groups(data, "mass", repeats="keep", progress=False, **options)
        seconds.append(time.perf_counter() - began)
    alone, added = search(presence, function, tree.sizes["sigma"])[1], seconds[1] - seconds[0]
    print(f"Validation adds {added:.1f} s to a search of {alone:.2f} s: {added / alone:.1f} times")


def searches():
    cases = {
        "7 species a plot": (forest(), 6),
        "20 species a plot": (forest(richness=20), 6),
        "7 species a plot, deep": (forest(seed=12), 12),
        "southern plots": (south(), 6),
    }
    for how in {}, {"divide": partial(divide_by_baseline, tally=[])}:  # compile
        search(*forest(200, 20, 4), 3, **how)
    for name, (data, groups) in cases.items():
        tally = []
        expected, slow = search(*data, groups, divide=partial(divide_by_baseline, tally=tally))
        found, fast = search(*data, groups)
        assert np.array_equal(found, expected)
        print(
            f"{name}: {data[0].shape}, {groups} groups, {sum(tally):,} candidates. Baseline "
            f"{slow:.2f} s, ours {fast:.3f} s ({fast / sum(tally) * 1e3:.4f} ms a candidate): "
            f"{slow / fast:.1f}x",
            flush=True,
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (searches, validation, two_workers)}
    for name in sys.argv[1:] or parts:
        parts[name]()
