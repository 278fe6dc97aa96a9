"""Functional groups end to end, with default validation, and one search on one worker and two."""

import tempfile
import time
from pathlib import Path

import numpy as np
import xarray as xr

import biodivdask as bd
from biodivdask.inputs.dataset import from_cells
from biodivdask.simulation.inventory import write_inventory
from tests.support import DATA, SOUTH, write_minnesota

from .measure import measure
from .tree import forest


def end_to_end(name, scratch, path, reader, reading, **settings):
    """The same analysis through the CLI and through Python, each into a store of its own."""
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in (reading | settings).items()]
    command = ["-m", "biodivdask", "groups", path, *flags, "--store", scratch / name]
    data = f"bd.{reader}({str(path)!r}, **{reading!r})"
    options = settings | {"store": f"{scratch / name}.api"}
    script = f"import biodivdask as bd; bd.fit_groups({data}, **{options!r})"
    cli, api, again = measure(*command), measure("-c", script), measure(*command)
    tree = bd.open_run(scratch / name)["groups"]
    print(
        f"{name}: {tree.sizes['plot']:,} x {tree.sizes['species']}, {tree.sizes['sigma']} levels, "
        f"{tree.sizes['shuffle']} shuffles. CLI {cli.seconds:.1f} s, {cli.driver_gb:.2f} GB "
        f"({cli.all_gb:.2f} with workers); Python {api.seconds:.1f} s; again {again.seconds:.1f} s",
        flush=True,
    )


def inventory(folder, plots):
    presence, function = forest(plots, seed=21)
    write_inventory(presence * 5, folder, function)
    return folder


def two_workers():
    presence, function = forest(plots=400_000, species=600, richness=20, seed=22)
    data = from_cells(*presence.tocoo().coords, np.ones(presence.nnz), *map(range, presence.shape))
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


def noise(cedar):
    data = bd.read_table(cedar, metadata="y2004,y2005,y2006")
    data, rng = data.isel(plot=data.counts.values.sum(axis=1) > 1), np.random.default_rng(1)
    shuffles = (data.assign(y2004=("plot", rng.permutation(data.y2004))) for _ in range(500))
    trees = [bd.fit_groups(shuffled, "y2004", replicates=0) for shuffled in shuffles]
    paper, ours = (sum(t[n].item() > 1 for t in trees) for n in ("paper_sigma", "selected_sigma"))
    print(f"Groups in 500 shuffles of Cedar Creek: {paper} by the paper's rule, {ours} by default")


def study(name, scratch, path, function):
    """What the groups and the cube add to a sweep whose fits are already in the store."""
    store, file = scratch / f"{name}-study", scratch / f"{name}.toml"
    file.write_text(
        f"inputs = '{path}'\n[fia]\nyears = '2008:2012'\n"
        f"[communities]\nintervals = 'none'\n[groups]\nfunction = '{function}'"
    )
    flags = "--years=2008:2012", "--intervals=none"
    sweep = measure("-m", "biodivdask", "communities", path, *flags, "--store", store)
    rest = measure("-m", "biodivdask", "run", file, "--store", store)
    print(f"{name}: sweep {sweep.seconds:.0f} s, groups and cube {rest.seconds:.0f} s", flush=True)


def main():
    cedar = DATA / "community" / "cedar_creek_biomass.csv"
    noise(cedar)  # and compile
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        years = {"metadata": "y2004,y2005,y2006"}
        end_to_end("cedar", scratch, cedar, "read_table", years, function="y2004")
        (scratch / "mn").mkdir()
        minnesota, window = write_minnesota(scratch / "mn"), {"years": "2008:2012"}
        end_to_end("minnesota", scratch, minnesota, "read_fia", window, function="basal_area")
        layout = {"plot": "PLT_CN", "metadata": "pltID,YEAR,LON,LAT"}
        end_to_end("south", scratch, SOUTH, "read_table", layout, function="total", repeats="keep")
        for name, plots in ("forest", 34_174), ("tenfold", 341_740):
            path = inventory(scratch / f"{name}-tables", plots)
            end_to_end(name, scratch, path, "read_fia", {}, function="biomass")
        study("minnesota", scratch, minnesota, "basal_area")
        study("forest", scratch, scratch / "forest-tables", "biomass")
    two_workers()


if __name__ == "__main__":
    main()
