import gc
import logging
import os
import signal
import subprocess
import sys
import uuid

import numpy as np
import pandas as pd
import pytest
import s3fs
from distributed import LocalCluster
from hypothesis import Phase, settings

import biodivdask as bd
from biodivdask.cli import main
from biodivdask.methods.simulation.data import simulate_forest

from .clusters import write_forest, write_study
from .datamart import StandIn
from .support import DATA, HOSTILE, LOOPBACK, write_minnesota

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    phases=[Phase.explicit, Phase.generate],
)
settings.load_profile("seeded")
# A shell starts background jobs with Ctrl-C ignored, and our commands would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_itemcollected(item):
    if "demo" in item.fixturenames:  # it takes over a minute, with its compiling
        item.add_marker("slow")


def pytest_collection_finish():
    gc.set_threshold(50_000)  # as the CLI does
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"A skip fails CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def shared():
    if not DATA.is_dir():
        pytest.skip(f"no data in {DATA}; set BIODIVDASK_DATA")
    return DATA


@pytest.fixture(scope="session")
def minnesota(shared, tmp_path_factory):
    return write_minnesota(tmp_path_factory.mktemp("minnesota"))


@pytest.fixture
def cli(capsys):
    """Run a command in this process, and give its exit status, output and errors."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def datamart(shared):
    with StandIn() as server:
        server.release(shared / "fia" / "older_release" / "RI_CSV.zip")
        yield server


@pytest.fixture
def cedar(shared):
    path = shared / "community" / "cedar_creek_biomass.csv"
    return bd.read_table(path, metadata="y2004,y2005,y2006")


@pytest.fixture
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def forest(tmp_path_factory):
    return write_forest(tmp_path_factory.mktemp("forest"))


@pytest.fixture(scope="session")
def unbroken_store(forest, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    bd.run_study(write_study(folder, forest), store=folder, workers=1)
    return folder


@pytest.fixture(scope="session")
def unbroken(unbroken_store):
    return bd.open_run(unbroken_store).load()


@pytest.fixture(scope="session")
def s3():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        patch.setenv("AWS_ENDPOINT_URL", "http://{}:{}".format(*server.get_host_and_port()))
        patch.setenv("AWS_ACCESS_KEY_ID", "key-for-the-tests")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "secret-for-the-tests")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield s3fs.S3FileSystem(use_listings_cache=False)
    server.stop()


@pytest.fixture
def bucket(s3):
    s3.mkdir(name := f"forest-{uuid.uuid4().hex[:8]}")
    return f"s3://{name}/study"


@pytest.fixture
def read(tmp_path):
    def read(content, **layout):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return bd.read_table(path, **layout)

    return read


@pytest.fixture
def trees():
    counts = np.random.default_rng(0).poisson(2, (30, 8))
    return pd.DataFrame(
        counts, pd.Index([f"p{n}" for n in range(30)], name="plot"), list("abcdefgh")
    )


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    command = [sys.executable, "-m", "biodivdask", "demo"]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return folder / "biodivdask-demo", result.stdout, result.stderr


@pytest.fixture(scope="session")
def demo_run(demo):
    return bd.open_run(demo[0])


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("hostile"), np.random.default_rng(0)
    counts = simulate_forest(plots=80, species=12, k=3).counts.toarray()
    names = np.array([f"s{n}" for n in range(12)], object)
    names[np.argsort(-counts.sum(axis=0))[:5]] = HOSTILE
    table = pd.DataFrame(counts, pd.Index([f"+p{n}" for n in range(80)], name="plot"), names)
    table["-<i>mass"] = 10 + 9 * (table[HOSTILE[2]] > 0) + rng.random(80)
    table.assign(lat=rng.uniform(40, 45, 80), lon=-90 + rng.random(80)).to_csv(folder / "t.csv")
    study = 'inputs = "t.csv"\nstore = "."\nname = "</title><script>alert(1)</script>"\n'
    study += (
        '[table]\nmetadata = "lat,lon"\n[communities]\nk = "2:3"\nreplicates = 2\nsweeps = 128\n'
    )
    (folder / "s.toml").write_text(f'{study}[groups]\nfunction = "-<i>mass"\npermutations = 19')
    bd.run_study(folder / "s.toml", workers=1)
    return folder
