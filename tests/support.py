"""Real data and plain reference code, shared by the tests and the benchmarks."""

import os
import socket
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import xarray as xr
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

PROJECT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("BIODIVDASK_DATA", PROJECT.parent / "shared" / "data"))
LOOPBACK = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
HOSTILE = ["=1+1", "<b>bold</b>", "<img src=x onerror=alert(1)>", r"$\frac$", '@é,"x"']
SOUTH = DATA / "fia" / "matrices" / "south_biomass_46711x20.csv.gz"


def write_minnesota(folder):
    """Minnesota has only a tree list, so every visit in it stands as a fully forested plot."""
    trees = pd.read_csv(DATA / "fia" / "MN_trees_80_counties.csv.gz").query("SUBP <= 4")
    visit = ["STATECD", "UNITCD", "COUNTYCD", "PLOT", "INVYR"]
    trees["PLT_CN"] = trees.groupby(visit).ngroup()
    plots = trees.drop_duplicates("PLT_CN")[["PLT_CN", *visit]]
    tables = {
        "TREE": trees.assign(TPA_UNADJ=np.where(trees["DIA"] >= 5, 6.018046, 74.965282)),
        "COND": plots.assign(COND_STATUS_CD=1),
        "PLOT": plots.rename(columns={"PLT_CN": "CN"}).assign(PLOT_STATUS_CD=1, DESIGNCD=1),
    }
    for name, table in tables.items():
        table.to_csv(folder / f"MN_{name}.csv", index=False)
    return folder


def dataset(forest):
    return xr.Dataset({"counts": (("plot", "species"), forest.counts.toarray())})


def in_clumps_by_species(forest, seed):
    """The same expected trees, in clumps of 1 to about 15 by species. Empty plots are left out."""
    rng, totals = np.random.default_rng([seed, 1]), forest.counts.sum(axis=1)
    q = rng.lognormal(np.log(1.3), 0.45, forest.phi.shape[1]).clip(max=4)
    expected = totals[:, None] * (forest.theta @ forest.phi)
    counts = rng.negative_binomial(expected / np.expm1(q), np.exp(-q))
    kept = counts.sum(axis=1) > 0
    return forest._replace(counts=sparse.csr_array(counts[kept]), theta=forest.theta[kept])


def as_presence(forest):
    return forest._replace(counts=forest.counts.sign())


def as_biomass(forest, seed):
    """Each tree has a lognormal mass, about its species' own. Shares become those of the mass."""
    rng, counts = np.random.default_rng([seed, 2]), forest.counts
    typical = rng.lognormal(np.log(200), 0.7, counts.shape[1])
    cell = np.repeat(np.arange(counts.nnz), counts.data)
    mass = np.bincount(cell, rng.lognormal(0, 0.8, len(cell))) * typical[counts.indices]
    phi = forest.phi * typical
    theta = forest.theta * phi.sum(axis=1)
    return forest._replace(
        counts=sparse.csr_array((mass, counts.indices, counts.indptr), counts.shape),
        theta=theta / theta.sum(axis=1, keepdims=True),
        phi=phi / phi.sum(axis=1, keepdims=True),
    )


def worst_recovery(true_phi, fit):
    """The cosine of the true community that its fitted partner matches worst."""
    phi = fit.phi.dropna("community").to_numpy()
    cosine = 1 - cdist(true_phi[:, fit.species.to_numpy().astype(int)], phi, "cosine")
    return cosine[linear_sum_assignment(cosine, maximize=True)].min()


def log_likelihood(counts, theta, phi):
    seen = counts > 0
    return np.sum(counts[seen] * np.log((theta @ phi)[seen]))


def plain_em(counts, theta, phi, steps):
    for _ in range(steps):
        ratio = counts / np.maximum(theta @ phi, 1e-300)
        theta, phi = theta * (ratio @ phi.T), phi * (theta.T @ ratio)
        theta, phi = theta / theta.sum(1, keepdims=True), phi / phi.sum(1, keepdims=True)
    return theta, phi


def members(tree, sigma):
    group = tree.group.sel(replicate=0, sigma=sigma).to_series()
    return sorted(" ".join(sorted(species.index)) for _, species in group.groupby(group))


def table_of(counts, **variables):
    """A Dataset from a plot-by-species array and per-plot variables."""
    along_plots = {name: ("plot", np.asarray(values)) for name, values in variables.items()}
    return xr.Dataset({"counts": (("plot", "species"), np.asarray(counts) * 1), **along_plots})


def halved(counts, seed=0):
    """Half the species, chosen anew each time, not surveyed in half the plots."""
    rng = np.random.default_rng(seed)
    missing = rng.permuted(np.tile(np.arange(counts.shape[1]) % 2 == 0, (len(counts), 1)), axis=1)
    missing[::2] = False
    return np.where(missing, np.nan, counts)


def wait_for(condition, pause=0.002):
    deadline = time.monotonic() + 600  # only against a hang; some machines are slow
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(pause)


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def listening(processes):
    return {
        connection.laddr.ip
        for process in processes
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    }


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
