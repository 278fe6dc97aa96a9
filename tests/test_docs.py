"""The commands and Python examples of the README and docs/, run as written on stand-in data."""

import re
import shlex
import shutil
import signal
import subprocess
import sys
import textwrap
import tomllib
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import biodivdask as bd
from biodivdask.analyses.simulation.inventory import places_of, write_inventory
from biodivdask.methods.simulation.data import draw_counts, simulate_forest, simulate_function
from biodivdask.readers.fia import datamart as downloading
from biodivdask.readers.settings import DATAMART
from biodivdask.study import Study

from .datamart import StandIn
from .inventories import strata
from .support import PROJECT, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("results")]
# These set up or test other programs. The Prefect and deploy files have tests of their own.
NOT_OURS = ("pip ", "docker ", "kubectl ", "prefect ", "cd ", "deploy/", "bash .ci/run")
NOT_OURS += ("python3 bootstrap.py test", "python3 bootstrap.py uv")


def blocks(page):
    found = re.findall(r"^( *)```(\w+)\n(.*?)^\1```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [(language, textwrap.dedent(code)) for _, language, code in found]


def has_examples(page):
    return bool(re.search(r"^ *(```python|biodivdask )", page.read_text(), re.MULTILINE))


PAGES = list(filter(has_examples, [PROJECT / "README.md", *sorted(PROJECT.glob("docs/**/*.md"))]))


def study_of(page):
    return next(code for language, code in blocks(PROJECT / "docs" / page) if language == "toml")


def write_state(folder, state, code):
    """Two visits to each plot, with saplings beside the trees."""
    rng, (counts, theta, phi) = np.random.default_rng(code), simulate_forest(60, 32, 3, seed=1)
    earlier = draw_counts(theta, phi, counts.sum(axis=1), rng)
    biomass = simulate_function(counts, np.arange(32) == np.argsort(counts.sum(axis=0))[-6])
    write_inventory(counts, folder / state, biomass, places_of(theta), earlier)
    tables = {n: pd.read_csv(folder / state / f"XX_{n}.csv") for n in ("PLOT", "COND", "TREE")}
    tables["PLOT"]["STATECD"] = code
    saplings = tables["TREE"].assign(DIA=2.0, TPA_UNADJ=74.965282)
    tables["TREE"] = pd.concat([tables["TREE"], saplings])
    for name, table in tables.items():
        table["CN" if name == "PLOT" else "PLT_CN"] += code * 10**6
        table["CONDID"] = 1
    tables["COND"]["OWNGRPCD"] = rng.choice([30, 40], 120)
    tables |= strata(code, tables["PLOT"]["CN"][:60], np.arange(60) % 3, 2008, 2012)
    with zipfile.ZipFile(folder / f"{state}_CSV.zip", "w") as archive:
        for name, table in tables.items():
            archive.writestr(f"{state}_{name}.csv", table.to_csv(index=False))


def write_tables(folder, page):
    """Pages that use one file name for different tables each get their own."""
    rng, counts = np.random.default_rng(0), simulate_forest(40, 10, 3).counts.toarray()
    species = pd.DataFrame(counts, [f"p{n}" for n in range(40)], list("abcdefghij"))
    species = species.rename_axis("plot")
    mass = 100 + 50 * (species["c"] > 0) + rng.random(40)
    visits = pd.concat([species.assign(year=year) for year in (2001, 2011)])
    species.to_csv(folder / "counts.csv")
    species.assign(soil="sand").to_excel(folder / "counts.xlsx")
    soil = {"soil": ["sand", "clay"] * 20, "biomass": mass}
    wetness = {"moisture": rng.random(40)} if page.name == "effects.md" else {}
    species.assign(**soil, **wetness).to_excel(folder / "plots.xlsx")
    dates = pd.date_range("2001-01-01", periods=40, freq="MS")
    species.assign(date=dates).to_csv(folder / "censuses.csv")
    visits.assign(soil="sand").rename_axis("site").to_csv(folder / "survey.csv")
    species.to_csv(folder / "sown.csv")
    mass.to_frame("biomass").to_csv(folder / "harvest.csv")
    with pd.ExcelWriter(folder / "book.xlsx") as book:
        species.to_excel(book, sheet_name="Sown")
        mass.to_frame("biomass").to_excel(book, sheet_name="Harvest")
    harvests = species.assign(y2004=mass, y2005=mass + 1, y2006=mass + 2)
    plots = visits.assign(valley="north") if page.name == "change.md" else harvests
    plots.to_csv(folder / "plots.csv")


@pytest.fixture(scope="module")
def prepared(tmp_path_factory, demo):
    """Three states, and a store that holds the study `east`. The demo need not be fitted again."""
    folder = tmp_path_factory.mktemp("docs")
    for state, code in ("MN", 27), ("WI", 55), ("IN", 18):
        write_state(folder, state, code)
    (folder / "study.toml").write_text(study_of("studies.md"))
    (folder / "east.toml").write_text(study_of("studies.md"))
    bd.run_study(folder / "east.toml")
    shutil.copytree(demo[0] / "shards", folder / demo[0].name / "shards")
    return folder


@pytest.fixture
def folder(page, prepared, shared, tmp_path, monkeypatch):
    folder = shutil.copytree(prepared, tmp_path / "work")
    shutil.copytree(PROJECT / "flows", folder / "flows")
    write_tables(folder, page)
    monkeypatch.chdir(folder)
    for name in "XDG_CACHE_HOME", "XDG_DATA_HOME", "PREFECT_HOME":
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    with StandIn() as server:
        for path in folder.glob("*_CSV.zip"):
            server.release(path)
        download = downloading._download

        def from_stand_in(url, *arguments):
            download(url.replace(DATAMART, server.url), *arguments)

        monkeypatch.setattr(downloading, "_download", from_stand_in)
        # A schedule runs in other processes, which know only what its study says.
        study = f'datamart = "{server.url}"\n{study_of("scheduling.md")}'
        (folder / "minnesota.toml").write_text(study)
        yield folder
    # Many pages ask for the same fits.
    if (shards := Path("results", "shards")).exists():
        shutil.copytree(folder / shards, prepared / shards, dirs_exist_ok=True)


def run_command(line, cli):
    program, *arguments = shlex.split(line.replace("python3 bootstrap.py", "biodivdask"), True)
    assert program == "biodivdask", line
    if arguments[0] != "schedule":
        status, out, errors = cli(*arguments)
        assert status == 0, f"{line}\n{errors}"
        return out
    with subprocess.Popen([sys.executable, "-m", program, *arguments]) as schedule:
        try:
            wait_for(lambda: schedule.poll() is not None or any(Path().glob("*/reports/*")), 0.5)
            assert schedule.poll() is None
        finally:
            schedule.send_signal(signal.SIGTERM)
    return ""


def require_shown(lines, out):
    """Last digits differ between processors, so numbers need only be near."""
    printed = [line.split() for line in out.splitlines()]
    for line in lines.splitlines():
        assert any(is_like(line.split(), other) for other in printed), f"{line}\n{out}"


def is_like(words, others):
    number = r"[-+]?\d[\d,]*\.?\d*"
    one, other = " ".join(words), " ".join(others)
    if re.sub(number, "", one) != re.sub(number, "", other):
        return False
    values = ([float(n.replace(",", "")) for n in re.findall(number, own)] for own in (one, other))
    return np.allclose(*values, rtol=0.15, atol=1.1)


def run_python(code, names, folder):
    if "PREFECT_API_URL" not in code:
        exec(code, names)
        return
    from biodivdask.flows.server import prefect_server

    with prefect_server(folder / "server", None, may_join=False):
        exec(code, names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page_run(page, folder, cli):
    later, earlier = (bd.read_fia("MN_CSV.zip", years=y) for y in ("2008:2012", "2003:2007"))
    names = {"bd": bd, "data": later, "later": later, "earlier": earlier, "new_plots": earlier}
    names["run"], out = bd.open_run("results"), ""
    for language, code in blocks(page):
        if language == "python":
            run_python(code, names, folder)
        elif language == "sh":
            for line in code.splitlines():
                if line and not line.startswith(NOT_OURS):
                    out += run_command(line, cli)
        elif language == "toml":
            Study.checked(**{"inputs": "any"} | tomllib.loads(code))
        elif language == "text":
            require_shown(code, out)
        else:
            assert language in ("csv", "ini")
    assert 2 * len(blocks(page)) == page.read_text().count("```")
