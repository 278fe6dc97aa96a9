"""Every feature through the CLI, the Python API and a flow, at three sizes, by default.

The features share a store, so each time is that of its own shards, reading and publishing.
"""

import argparse
import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from biodivdask.analyses.simulation.inventory import places_of, write_inventory
from biodivdask.methods.simulation.data import draw_counts, simulate_forest, simulate_function
from tests.support import DATA

from .measure import measure

PLOTS = {"paper": 34_174, "tenfold": 341_740}
WINDOW = '[fia]\nyears = "2008:2012"\n'
SWEEP, GROUPS = "[communities]\n", '[groups]\nfunction = "biomass"\nadjust = "place,none"\n'
FITS = f'{SWEEP}intervals = "none"\n'
STUDIES = {
    "sweep": WINDOW + FITS,
    "publishing": 'name = "again"\n' + WINDOW + FITS,
    "posterior": WINDOW + SWEEP,
    "effects": f'{WINDOW}[effects]\ncovariates = "basal_area"\n',
    "shifts": '[shifts]\ntime = "year"\n',
    "estimate": "[estimate]\n",
    "presence": f'{WINDOW}{SWEEP}model = "presence"\n',
    "amounts": f'{WINDOW}abundance = "basal_area"\n{SWEEP}',
    "independent": f'{WINDOW}{SWEEP}model = "independent"\n',
    "missing data": 'unsurveyed.year.2008 = ["{species}"]\n' + WINDOW + SWEEP,
    "groups": WINDOW + GROUPS,
    "cube": WINDOW + FITS + GROUPS,
    "change": f'{SWEEP}{GROUPS}[change]\nbaseline = "2003:2007"\nyears = "2008:2012"\n',
}
QUERIES = (
    "bd.community_species(s), bd.communities_by(s, 'year'), bd.worst_plots(s), bd.group_table(s)"
)


def inventory(size, folder):
    if size == "small":
        return DATA / "fia" / "RI_CSV.zip"
    rng, (counts, theta, phi) = (
        np.random.default_rng(201),
        simulate_forest(PLOTS[size], k=5, seed=201, clumping=4),
    )
    biomass = simulate_function(counts, rng.integers(6, size=counts.shape[1]), seed=rng)
    earlier = draw_counts(theta, phi, counts.sum(axis=1), rng, clumping=4)
    write_inventory(counts, folder, biomass, places_of(theta), earlier)
    return folder


def features(path, size, folder):
    """Each feature's command, and its Python. Those that a flow can run come with --prefect."""
    store, years = folder / "store", "years='2008:2012'"
    yield "reading", ["inspect", path, "--years=2008:2012"], f"bd.read_fia({str(path)!r}, {years})"
    for name, study in STUDIES.items():
        if name == "estimate" and size != "small":  # the simulated forests have no strata
            continue
        study = study.format(species=316 if size == "small" else 1)
        if size == "small":  # Rhode Island's earliest plots have another design code
            study = study.replace(
                '"2003:2007"\nyears = "2008:2012"', '"2008:2012"\nyears = "2013:2017"'
            )
        (file := folder / "study.toml").write_text(f"inputs = '{path}'\nstore = 'store'\n{study}")
        yield name, ["run", file], f"bd.run_study({str(file)!r})"
    yield "nothing to do", ["run", file], f"bd.run_study({str(file)!r})"
    script = f"bd.predict(s, bd.read_fia({str(path)!r}, {years}), seed=1)"
    yield "predict", ["predict", path, "--years=2008:2012", "--seed=1", "--store", store], script
    yield "queries", None, QUERIES
    yield "report", ["report", "--store", store], "bd.write_report(s)"
    out, formats = folder / "out", "csv,parquet,netcdf"
    command = ["export", "--store", store, "--out", out, "--format", formats]
    yield "export", command, f"bd.export(s, {str(out)!r}, {formats!r})"
    plots = {"small": 68, **PLOTS}[size]
    command = ["simulate", "power", "--store", store, f"--plots={plots}", "--replicates=2"]
    yield "simulation", command, f"bd.simulate('power', store=s, plots={plots}, replicates=2)"


def timed(way, command, script, folder):
    if way == "python" or (way == "cli" and command is None):
        return measure("-c", f"import biodivdask as bd; s = {str(folder / 'store')!r}; {script}")
    if way == "cli" or (command and command[0] in ("run", "simulate")):
        return measure("-m", "biodivdask", *command, *(["--prefect"] if way == "flow" else []))
    return None


def compile_kernels(store):
    command = "-m", "biodivdask", "communities", inventory("small", None), "--store", store
    brief = "--intervals=all", "--replicates=1", "--sweeps=128"
    for model in "clumped", "presence", "amounts":
        measure(*command, f"--model={model}", "--k=4", *brief)
    measure(*command, "--model=independent", "--k=4,11,20,26", *brief)
    measure(*command[:2], "groups", *command[3:], "--function=biomass", "--adjust=place,none")


def main(stack):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", default=["small", *PLOTS])
    parser.add_argument(
        "--ways", nargs="+", help="cli, python or flow (default: all, but for tenfold)"
    )
    parser.add_argument("--only", nargs="+", help="these features (default: all)")
    options, scratch = parser.parse_args(), Path(stack.enter_context(tempfile.TemporaryDirectory()))
    compile_kernels(scratch / "warm")
    for size in options.sizes:
        path = inventory(size, scratch / size)
        for way in options.ways or (["cli"] if size == "tenfold" else ["cli", "python", "flow"]):
            (folder := scratch / f"{size}-{way}").mkdir()
            with ExitStack() as serving:
                if way == "flow":
                    serve(serving, scratch / "server")
                for name, command, script in features(path, size, folder):
                    if options.only and name not in options.only:
                        continue
                    if usage := timed(way, command, script, folder):
                        figures = f"{usage.seconds:7.1f} s{usage.driver_gb:6.2f} GB"
                        print(f"{size:8}{way:7}{name:14}{figures}", flush=True)


def serve(stack, folder):
    from biodivdask.flows.server import prefect_server

    stack.enter_context(prefect_server(folder, None, may_join=False))
    for name, value in {
        "PREFECT_API_URL": f"{(folder / 'address').read_text()}/api",
        "PREFECT_API_AUTH_STRING": (folder / "password").read_text(),
    }.items():
        os.environ[name] = value
        stack.callback(os.environ.pop, name)


if __name__ == "__main__":
    with ExitStack() as everything:
        main(everything)
