"""The default groups: on planted ones, on noise, on place and blocks, and as a predictor."""

import argparse
import tempfile
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from distributed import Client

import biodivdask as bd
from tests.planted import (
    MATRICES,
    in_blocks,
    is_exact,
    is_found,
    keystones,
    of_place,
    planted,
    real_plots,
)
from tests.support import DATA, LOOPBACK, SOUTH

from .surveys import minnesota

SELECTING = {"replicates": 0, "progress": False}
SEED = 1700


def log_uniform(low, high, rng):
    return round(np.exp(rng.uniform(np.log(low), np.log(high))))


def planted_groups(fewest_plots_a_species=10):
    trials = []
    for number in range(200):
        rng = np.random.default_rng([SEED, number])
        sigma, species = rng.integers(2, 7), log_uniform(16, 219, rng)
        plots = log_uniform(max(300, fewest_plots_a_species * species), 10_000, rng)
        data, group = planted(plots, species, sigma, rng)
        tree = bd.fit_groups(data, "mass", **SELECTING)
        paper = tree.group.sel(replicate=0, sigma=tree.paper_sigma)
        trials.append(
            {
                "default: right sigma": tree.selected_sigma.item() == sigma,
                "default: right groups": is_exact(tree.selected_group, group),
                "paper: right sigma": tree.paper_sigma.item() == sigma,
                "paper: right groups": is_exact(paper, group),
            }
        )
    print(f"Of 200, with {fewest_plots_a_species} or more plots for each species:")
    print(pd.DataFrame(trials).sum().to_string(), flush=True)


def sparsely_sampled():
    planted_groups(fewest_plots_a_species=1)


def cedar():
    return bd.read_table(DATA / "community/cedar_creek_biomass.csv", metadata="y2004,y2005,y2006")


def noise():
    data, rng = cedar(), np.random.default_rng(SEED)
    data = data.isel(plot=data.counts.values.sum(axis=1) > 1)
    shuffles = (data.assign(y2004=("plot", rng.permutation(data.y2004))) for _ in range(500))
    trees = [bd.fit_groups(shuffled, "y2004", **SELECTING) for shuffled in shuffles]
    paper, ours = (sum(t[n].item() > 1 for t in trees) for n in ("paper_sigma", "selected_sigma"))
    print(f"Groups in 500 shuffles of Cedar Creek: {paper} by the paper's rule, {ours} by default")


def _with_and_without_groups(name, draw, trials, **options):
    """`max_groups` spares the paper's tree its deeper levels, and leaves room for one too many."""
    none = found = 0
    for number in range(trials):
        rng = np.random.default_rng([SEED, number])
        data = draw(rng)
        tree = bd.fit_groups(data, "mass", max_groups=4, **SELECTING, **options)
        none += tree.selected_sigma.item() == 1
        if number % 4 == 0:
            group, effect = keystones(data, rng)
            data["mass"] = data.mass + effect
            found += is_found(
                bd.fit_groups(data, "mass", max_groups=4, **SELECTING, **options), group
            )
    print(
        f"{name}: one group in {none} of {trials}; planted ones in {found} of {trials // 4}",
        flush=True,
    )


def place():
    """On each of the three matrices in turn."""
    matrices = [real_plots(name) for name in MATRICES]
    for shape in "step", "gradient", "patches":
        turns = cycle(matrices)

        def draw(rng, turns=turns, shape=shape):
            plots = next(turns)
            error = rng.choice([0.1, 0.3, 0.5]) * rng.normal(size=plots.sizes["plot"])
            return plots.assign(mass=("plot", of_place(plots, shape, rng) + error))

        _with_and_without_groups(f"Place, {shape}", draw, 100, repeats="keep")


def blocks():
    _with_and_without_groups("Blocks", in_blocks, 100, adjust="country")
    _with_and_without_groups("Blocks, ignored", in_blocks, 100, adjust="none")


def effects():
    """Two species with a skewed error, on real plots, on top of patches."""
    plots, covered, chances = real_plots("east_counts_1223x42"), [], []
    for number in range(100):
        rng = np.random.default_rng([SEED, number])
        group, effect = keystones(plots, rng)
        mass = of_place(plots, "patches", rng) + effect + 0.3 * rng.lognormal(0, 0.8, len(effect))
        tree = bd.fit_groups(plots.assign(mass=("plot", mass)), "mass", **SELECTING)
        if is_found(tree, group):
            for planted_group, truth in (1, 1.0), (2, -0.7):
                species = np.flatnonzero(group == planted_group)[0]
                own = tree.sel(group_number=tree.selected_group.sel(species=str(species)).item())
                covered.append(own.effect_low.item() <= truth <= own.effect_high.item())
        data, group = planted(400, 60, 3, rng)
        tree = bd.fit_groups(data, "mass", progress=False)
        if tree.selected_sigma == 3:
            table = bd.group_table(tree).query("group > 0")
            truth = pd.Series(group[table.index.astype(int)], table.index)
            commonest = truth.groupby(table["group"]).transform(lambda own: own.mode()[0])
            chances.append(table.assign(right=truth == commonest))
    print(f"95% intervals of {len(covered)} effects cover {np.mean(covered):.1%}")
    species = pd.concat(chances)
    classes = pd.cut(species["support"], [0, 0.5, 0.7, 0.9, 1], include_lowest=True)
    print(species.groupby(classes)["right"].agg(["size", "mean"]), flush=True)


def _real_functions():
    yield "Minnesota", minnesota(), "basal_area", {}
    south = bd.read_table(SOUTH, plot="PLT_CN", metadata="YEAR,LON,LAT,pltID")
    yield "South", south, "total", {"location": "pltID", "repeats": "keep"}
    with tempfile.TemporaryDirectory() as folder:
        demo = bd.write_demo(Path(folder))
        yield "Demo", bd.read_fia(demo.inventory, years=(2008, 2012)), "biomass", {}
    experiments = DATA / "community"
    yield "Langenheder", experiments / "langenheder_xylose_48h.csv", "oxidation", {}
    for year in "y2004", "y2005", "y2006":
        yield f"Cedar Creek, {year}", cedar(), year, {}
    for name in "clark_butyrate", "kuebbing_biomass", "ghedini_phytoplankton":
        yield name, experiments / f"{name}.csv", "function", {}
    years = [f"biomass_{year}" for year in (2003, *range(2005, 2025))]
    jena = bd.read_table(
        experiments / "jena_biomass.csv", metadata=["block", "sown_richness", *years]
    )
    yield "Jena, all years", jena, years, {"average": True}
    for year in years:
        yield f"Jena, {year}", jena, year, {}


def predictor():
    rows = {}
    for name, data, function, options in _real_functions():
        tree = bd.fit_groups(data, function, progress=False, **options)
        heldout = tree.mean("replicate")
        rows[name] = {
            "sigma": tree.selected_sigma.item(),
            "paper's sigma": tree.paper_sigma.item(),
            "tree": heldout.heldout_efficiency.sel(sigma=tree.paper_sigma).item(),
            **{
                n: heldout[f"heldout_{n}"].item()
                for n in ("ridge", "groups", "predictor", "coverage")
            },
        }
    print(pd.DataFrame(rows).T.round(3).to_string(), flush=True)


if __name__ == "__main__":
    parts = planted_groups, sparsely_sampled, noise, place, blocks, effects, predictor
    studies = {study.__name__: study for study in parts}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", nargs="+", default=list(studies))
    with Client(n_workers=1, threads_per_worker=2, processes=False, **LOOPBACK):
        for name in parser.parse_args().studies:
            studies[name]()
