"""How often effects and shifts are right, from simulated counts; a real map; and their times."""

import argparse
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd

import biodivdask as bd
from biodivdask.analyses.simulation.inventory import places_of
from biodivdask.methods.simulation.data import simulate_forest
from tests.drivers import DESIGNS, QUICK, SERIES, effects_trial, shifts_trial
from tests.support import DATA, table_of

FIRST_SEED = 1000


def _table(trial, cases, trials):
    seeds = range(FIRST_SEED, FIRST_SEED + trials)
    with ProcessPoolExecutor() as pool:
        for case in cases:
            means = pd.DataFrame(pool.map(partial(trial, *case), seeds)).mean().dropna()
            print(
                *case,
                *(f"{name} {value:.1%}" for name, value in means.items()),
                sep="; ",
                flush=True,
            )


def effects(trials=100):
    _table(effects_trial, [(DESIGNS[0], "clumped")], 3 * trials)
    _table(effects_trial, [(design, "clumped") for design in DESIGNS[1:]], trials)
    ways = "by species", "presence", "amounts", "independent"
    _table(effects_trial, [("sizes", way) for way in ways], trials // 2)


def shifts(trials=100):
    _table(shifts_trial, [(kind,) for kind in SERIES], trials)


def eastern():
    path = DATA / "fia" / "matrices" / "east_counts_1223x42.csv.gz"
    found = bd.fit_effects(bd.read_table(path, metadata="lon,lat,basal_area"), progress=False)
    print(f"map {found.map_score:.0%}, inverse distance {found.inverse_distance_score:.0%}")


def _timed(name, function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    print(f"{name}: {time.perf_counter() - start:.1f} s", flush=True)
    return result


def speed():
    """On one core: Portal's published shares, and then a forest of the paper's size."""
    shares = pd.read_csv(DATA / "community" / "portal_published_theta.csv", index_col="period")
    dates = pd.read_csv(DATA / "community" / "portal_samples.csv", index_col="period")["date"]
    _timed("LDATS's search", bd.find_shifts, shares, dates, method="ldats")
    (counts, theta, _), rng = simulate_forest(seed=211, clumping=4), np.random.default_rng(0)
    (lon, lat), plots = places_of(theta).T, len(theta)
    covariates = {f"x{n}": rng.normal(size=plots) + theta[:, n] for n in range(4)}
    covariates["owner"] = rng.choice(list("abcd"), plots)
    data = table_of(counts.toarray(), lon=lon, lat=lat, **covariates)
    with tempfile.TemporaryDirectory() as store:
        brief = QUICK | {"k": "3:26", "model": "independent", "sweeps": 128, "store": store}
        _timed("fit", bd.fit_communities, data, **brief)
        _timed("effects", bd.fit_effects, data, list(covariates), **brief)
        print(f"{_timed('report', bd.write_report, store).stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (effects, shifts, eastern, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", nargs="+", default=list(studies))
    for name in parser.parse_args().studies:
        studies[name]()
