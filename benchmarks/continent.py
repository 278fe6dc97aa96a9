"""Estimates on simulated states: their coverage, and flows/continent.toml on fifty of them."""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np

import biodivdask as bd
from biodivdask.methods.mixture.align import match
from biodivdask.methods.simulation.data import simulate_forest
from biodivdask.readers.fia.states import STATES, states_named
from tests.datamart import StandIn
from tests.inventories import AREAS, FORESTED, simulate_state
from tests.support import PROJECT

from .measure import measure

SEEDS = range(100, 160)


def areas_in_order(store, phi):
    """With the fitted communities in the order of the true ones."""
    species = [str(code + 1) for code in range(phi.shape[1])]
    order, _ = match(phi, bd.best_fit(store).phi.reindex(species=species).fillna(0).values)
    estimates = bd.open_run(store)["estimates"].to_dataset()
    return estimates.sel(measure="area").isel(community=order).load()


def coverage(options):
    """Every other state has four times the plots in the stratum of the third community."""
    errors, standard_errors = [], []
    for seed in SEEDS:
        phi = simulate_forest(10, 80, 5, seed).phi
        state = simulate_state(phi, 1200, seed, intensity=(1, 1, 4 if seed % 2 else 1))
        with tempfile.TemporaryDirectory() as store:
            brief = {"k": 5, "replicates": 2, "starts": 1, "sweeps": 512, "progress": False}
            bd.estimate(state.write(Path(store, "state")), store=store, workers=1, **brief)
            area = areas_in_order(store, phi).sel(domain="all")
        errors.append(area.community_total.values / state.community_area - 1)
        standard_errors.append(area.community_total_se.values / state.community_area)
    errors, covered = np.array(errors), abs(np.array(errors)) < 1.96 * np.array(standard_errors)
    print(f"95% intervals cover {covered.mean():.1%} of {covered.size} areas")
    for name, own in ("even", errors[::2]), ("with extra plots", errors[1::2]):
        bias, error = own.mean(axis=0), own.std(axis=0, ddof=1) / np.sqrt(len(own))
        print(f"{name}: bias {bias.round(3)}, give or take {error.round(3)}")


def write_states(folder, forest_plots, phi):
    """Twenty communities, each with its own part of the map. The west has macroplots."""
    rng = np.random.default_rng(0)
    homes, codes = rng.uniform([-124, 28], [-70, 48], (20, 2)), {n: c for c, n in STATES.items()}
    for number, name in enumerate(states_named(["all"])):
        place, is_west = (
            np.array([-120 + 5 * (number % 10), 30 + 4 * (number // 10)]),
            number % 10 < 2,
        )
        state = simulate_state(
            phi,
            round(forest_plots / 50 / (AREAS @ FORESTED)),
            0,
            code=codes[name],
            abundance=np.exp(-np.square(homes - place).sum(axis=1) / 200),
            cycle=10 if is_west else rng.choice([5, 7]),
            last=rng.integers(2017, 2025),
            design=501 if is_west else rng.choice([1, 1, 115, 311]),
            macroplots=is_west,
            place=place,
        )
        path = shutil.make_archive(folder / f"{name}_CSV", "zip", state.write(folder / name, name))
        yield name, Path(path), state.community_area
        shutil.rmtree(folder / name)


def whole_country(options):
    with tempfile.TemporaryDirectory() as scratch, StandIn() as datamart:
        folder, phi, truth = Path(scratch), simulate_forest(10, 300, 20).phi, {}
        for name, path, areas in write_states(folder, options.plots, phi):
            datamart.release(path)
            truth[name] = areas
        own = f'datamart = "{datamart.url}"\ndownloads = "downloads"\n'
        study = folder / "continent.toml"
        study.write_text(own + (PROJECT / "flows" / study.name).read_text())
        store = folder / "results" / "continent"
        print("run:", measure("-m", "biodivdask", "run", study), flush=True)
        print("report:", measure("-m", "biodivdask", "report", "--store", store))
        run = bd.open_run(store)
        data, estimates = run["data"], run["estimates"]
        print(f"{estimates.plots.values[0]:,} forest plots, {data.sizes['plot']:,} fitted")
        print(f"K = {estimates.K.values} of {run['communities'].K.values}")
        print(f"{len(set(data.state.values))} states fitted, {len(estimates.domain) - 1} estimated")
        area, true = areas_in_order(store, phi).sel(domain=list(truth)), np.array([*truth.values()])
        covered = abs(area.community_total.values - true) < 1.96 * area.community_total_se.values
        by_share = np.digitize(true / true.sum(axis=1, keepdims=True), [0.01, 0.1])
        for number, share in enumerate(["under 1%", "1% to 10%", "over 10%"]):
            own = covered[by_share == number]
            print(f"{len(own)} areas of {share} of a state: intervals cover {own.mean():.1%}")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (coverage, whole_country)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", nargs="+", default=list(studies))
    parser.add_argument("--plots", type=int, default=150_000, help="with forest, in the country")
    options = parser.parse_args()
    for name in options.studies:
        studies[name](options)
