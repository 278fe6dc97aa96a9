"""How often effects and shifts are right, on simulated surveys, from their counts on."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import pandas as pd

from tests.drivers import DESIGNS, SERIES, effects_trial, shifts_trial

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
    _table(effects_trial, [(design, "clumped") for design in DESIGNS], trials)
    ways = "by species", "presence", "amounts", "independent"
    _table(effects_trial, [("sizes", way) for way in ways], trials // 2)


def shifts(trials=100):
    _table(shifts_trial, [(kind,) for kind in SERIES], trials)


if __name__ == "__main__":
    studies = {study.__name__: study for study in (effects, shifts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", nargs="+", default=list(studies))
    for name in parser.parse_args().studies:
        studies[name]()
