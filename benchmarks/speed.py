"""The headline times: beside tomotopy at the paper's size, on small tables, and beside Rlda."""

import argparse
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from dask.system import CPU_COUNT

import biodivdask as bd
from biodivdask.analyses.communities.observing import observe
from biodivdask.analyses.simulation.inventory import write_inventory
from biodivdask.data.checks import prepare_counts
from biodivdask.methods.mixture.clumps.search import first_chain
from biodivdask.methods.simulation.data import simulate_forest
from tests.support import DATA, write_minnesota

from .measure import measure
from .peers import SWEEPS, tomotopy_model

TIMED_SWEEPS, REPLICATES, KS = 100, 10, range(3, 27)
ANALYSES = {
    "default": [],
    "default, K = 3 to 26": ["--k=3:26"],
    "independent": ["--model=independent"],
    "a sweep on one worker": ["--k=10:13", "--intervals=none", "--workers=1"],
    "a sweep on two": ["--k=10:13", "--intervals=none", "--workers=2"],
}
# Rlda's seconds for a sweep, which were measured in R on another EPYC.
RLDA = {
    "community/utah_trees_presence.csv": (10, 0.004),
    "kinds/australia_birds_presence.csv.gz": (6, 0.35),
}


def command(name, *arguments):
    return measure("-m", "biodivdask", name, *arguments)


def tomotopy_seconds(counts, k):
    model = tomotopy_model(counts, k)
    model.train(TIMED_SWEEPS // 5, workers=1)  # its first sweeps are slower than the rest
    start = time.perf_counter()
    model.train(TIMED_SWEEPS, workers=1)
    return (time.perf_counter() - start) * SWEEPS / TIMED_SWEEPS


def forest(folder, options):
    """From FIA files to a published run with intervals."""
    counts = simulate_forest(seed=options.seed, clumping=4).counts
    write_inventory(counts, folder / "fia")
    for model in "clumped", "independent":
        brief = f"--model={model}", "--k=3,11,20,26", "--replicates=1", "--sweeps=128"
        compiling = DATA / "fia" / "RI_CSV.zip", "--intervals=all", "--store", folder / "compiling"
        command("communities", *compiling, *brief)
    # One single-threaded fit on each core, which spares tomotopy any cost of synchronising.
    with ProcessPoolExecutor(CPU_COUNT) as pool:
        peer = sum(pool.map(partial(tomotopy_seconds, counts), KS)) * REPLICATES / CPU_COUNT
    print(f"tomotopy: {peer:,.0f} s, extrapolated", flush=True)
    for name in options.analyses:
        usage = command("communities", folder / "fia", *ANALYSES[name], "--store", folder / name)
        fits = bd.open_run(folder / name)["communities"]
        chosen = f"K = {int(fits.selected_K)} of {fits.sizes['K']}"
        print(f"{name}: {usage}, {peer / usage.seconds:.1f} times faster; {chosen}", flush=True)


def small(folder, options):
    """Each is run once to compile, and then timed in a fresh store."""
    community, kinds = DATA / "community", DATA / "kinds"
    (folder / "mn").mkdir()
    cedar = community / "cedar_creek_biomass.csv", "--metadata=y2004,y2005,y2006"
    spiders = kinds / "spiders_counts.csv", "--join", kinds / "spiders_sites.csv"
    for name, reading, analysis in [
        ("mites", [community / "mite_counts.csv"], ["communities"]),
        ("Cedar Creek", cedar, ["groups", "--function=y2004"]),
        ("spiders", spiders, ["effects", "--covariates=soil.dry,reflection"]),
    ]:
        command(*analysis, *reading, "--store", folder / "compiling")
        inspecting = command("inspect", *reading).seconds
        taken = command(*analysis, *reading, "--store", folder / name).seconds
        print(f"{name}: {taken:.1f} s, {taken / inspecting:.1f} times inspect's", flush=True)
    minnesota = write_minnesota(folder / "mn"), "--years=2008:2012"
    command("communities", *minnesota, "--k=9", "--replicates=1", "--sweeps=128", "--store", folder)
    print(f"Minnesota: {command('communities', *minnesota, '--store', folder / 'timed')}")
    os.environ["NUMBA_CACHE_DIR"] = str(folder / "kernels")
    for run in "first", "second":
        print(f"The demo's {run} run: {command('demo', '--store', folder / run)}", flush=True)
    del os.environ["NUMBA_CACHE_DIR"]


def presence(folder, options):
    for file, (k, theirs) in RLDA.items():
        survey = observe(prepare_counts(bd.read_table(DATA / file))[1], "presence")
        chain = first_chain(survey, k, "learned", np.random.default_rng(0))
        chain.advance(300)
        start = time.perf_counter()
        chain.advance(200)
        ours = (time.perf_counter() - start) / 200
        clumps = f"{chain.clumps.mean():.1f} clumps a presence"
        print(f"{file}: {1000 * ours:.2f} ms, {theirs / ours:.0f} times faster; {clumps}")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (forest, small, presence)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", nargs="+", default=list(studies))
    parser.add_argument("--analyses", nargs="*", default=list(ANALYSES), help="of the forest")
    parser.add_argument("--seed", type=int, default=401, help="of the forest")
    options = parser.parse_args()
    for name in options.studies:
        with tempfile.TemporaryDirectory() as scratch:
            studies[name](Path(scratch), options)
