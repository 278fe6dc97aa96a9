import os

import pytest
from distributed import LocalCluster
from hypothesis import settings

import biodivdask as bd
from biodivdask.cli import main

from .datamart import StandIn
from .support import DATA, write_minnesota

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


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
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    ) as cluster:
        yield cluster
