"""Flows and schedules, against a real Prefect server."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import filelock
import psutil
import pytest
import requests
import xarray as xr
from botocore.exceptions import EndpointConnectionError

import biodivdask as bd
from biodivdask.study_file import read_simulation, read_study

from .support import PROJECT, alive, free_port, listening, wait_for

pytestmark = pytest.mark.xdist_group("flows")
STUDY = """
inputs = "fia:RI"
store = "store"
datamart = "{url}"
downloads = "downloads"
attempts = 1
[fia]
years = "2008:2012"
[communities]
k = "2:3"
replicates = 2
intervals = "none"
[groups]
function = "biomass"
permutations = 0
replicates = 2
"""


@pytest.fixture(scope="module", autouse=True)
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefect")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("PREFECT_")]:
            patch.delenv(name)
        patch.setenv("PREFECT_HOME", str(folder / "client"))
        patch.setenv("PREFECT_RUNNER_POLL_FREQUENCY", "1")
        yield folder / "server"


@pytest.fixture
def study(datamart, tmp_path):
    (path := tmp_path / "ri.toml").write_text(STUDY.format(url=datamart.url))
    return path


def ask(home, path, **body):
    url, password = ((home / name).read_text() for name in ("address", "password"))
    auth = tuple(password.split(":"))
    method = "POST" if path.endswith("filter") else "GET"
    response = requests.request(method, f"{url}/api/{path}", json=body, auth=auth, timeout=30)
    response.raise_for_status()
    return response.json()


def ended(home):
    over = {"state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}}
    return ask(home, "flow_runs/filter", flow_runs=over, sort="START_TIME_ASC")


@pytest.mark.slow
def test_a_schedule_publishes_skips_and_publishes_again(shared, datamart, study, home, tmp_path):
    command = [sys.executable, "-m", "biodivdask", "schedule", study, "--cron", "* * * * * */3"]
    command += ["--timezone", "America/New_York", "--server-folder", home, "--workers=1"]
    log, store = tmp_path / "log", tmp_path / "store"
    with log.open("w") as output, psutil.Popen(command, stderr=output, stdout=output) as schedule:

        def states():
            assert schedule.poll() is None, log.read_text()
            return [run["state_name"] for run in ended(home)] if (home / "address").exists() else []

        try:
            wait_for(lambda: len(states()) >= 1, pause=0.2)
            url, [server] = (home / "address").read_text(), schedule.children()[:1]
            assert f"Prefect UI: {url}" in log.read_text()
            assert listening([schedule, server]) == {"127.0.0.1"}
            assert requests.post(f"{url}/api/flow_runs/filter", timeout=9).status_code == 401
            assert requests.get(url, timeout=9).ok
            assert (home / "password").stat().st_mode & 0o077 == 0
            assert ask(home, "admin/settings")["server"]["analytics_enabled"] is False
            [deployment] = ask(home, "deployments/filter")
            assert deployment["schedules"][0]["schedule"]["timezone"] == "America/New_York"

            wait_for(lambda: len(states()) >= 2, pause=0.1)
            assert states() == ["Completed", "Unchanged"]
            assert len(bd.runs(store)) == 1
            datamart.release(shared / "fia" / "RI_CSV.zip")
            wait_for(lambda: states().count("Completed") == 2, pause=0.2)
            summaries = ask(home, "artifacts/filter", artifacts={"type": {"any_": ["markdown"]}})
            processes = schedule.children(recursive=True)
        finally:
            schedule.send_signal(signal.SIGTERM)
    wait_for(lambda: not any(map(alive, processes)))
    assert (home / "password").read_text() not in log.read_text()

    first, second = (bd.open_run(store, run) for run in bd.runs(store).index)
    biomass = bd.stack_runs(store, "data/biomass").mean("plot")
    assert biomass.values == pytest.approx([152.773, 161.070], abs=1e-3)
    xr.testing.assert_equal(first["communities"].phi, second["communities"].phi)
    xr.testing.assert_equal(first["revision"]["name"], second["revision"]["name"])
    assert len(list(store.glob("reports/*.html"))) == 2
    assert any("biomass was revised on 68 plots" in summary["data"] for summary in summaries)


@pytest.mark.slow
class TestWithARunningServer:
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def server(cls, home):
        from biodivdask.flows.server import prefect_server

        with prefect_server(home, None, may_join=False):
            yield {
                "PREFECT_API_URL": f"{(home / 'address').read_text()}/api",
                "PREFECT_API_AUTH_STRING": (home / "password").read_text(),
            }

    def test_a_flow_gives_the_cube_of_the_command_line(self, study, home, tmp_path, cli):
        plain = cli("run", study, "--workers=1")
        flow = cli("run", study, "--workers=1", "--prefect", "--store", tmp_path / "flow")
        assert (flow[0], flow[1].splitlines()[:-1]) == (0, plain[1].splitlines()[:-1])
        runs = [bd.open_run(tmp_path / name) for name in ("store", "flow")]
        assert set(runs[0]) == set(runs[1]) >= {"cube"}
        for group in runs[0]:
            xr.testing.assert_identical(*(run[group].to_dataset() for run in runs))
        own = {"id": {"any_": [ended(home)[-1]["id"]]}}

        def tasks():
            return {task["name"] for task in ask(home, "task_runs/filter", flow_runs=own)}

        wait_for(lambda: tasks() == {"fetch", "read", "fit", "publish", "report"}, pause=0.1)

    def test_a_simulation_is_the_same_as_a_flow(self, tmp_path, cli):
        flags = ["simulate", "microbial", "--replicates=5", "--workers=1", "--store"]
        assert (
            cli(*flags, tmp_path / "plain")[0]
            == cli(*flags, tmp_path / "flow", "--prefect")[0]
            == 0
        )
        plain, flow = (
            bd.open_simulation(tmp_path / n)["groups"].dataset for n in ("plain", "flow")
        )
        xr.testing.assert_identical(plain, flow)

    def test_only_outages_are_retried_and_a_failure_leaves_the_latest_run(
        self, datamart, study, home, tmp_path
    ):
        from biodivdask.flows import analyse

        quick = {"retries": 2, "retry_minutes": 0.001, "resources": {"workers": 1}}
        datamart.faults["RI_PLOT.zip"] = [503, 503]
        path = analyse(study, **quick)
        for fault, error, requests_made in [(404, bd.RunError, 3), (403, bd.InputError, 1)]:
            datamart.faults["RI_PLOT.zip"], datamart.requests = [fault] * 9, []
            with pytest.raises(error):
                analyse(study, **quick)
            assert len(datamart.requests) == requests_made
            assert ended(home)[-1]["state_name"] == "Failed"
            assert f"DataMart answered {fault}" in ended(home)[-1]["state"]["message"]
        datamart.faults.clear()
        bd.fit_communities(bd.open_run(path)["data"], 1, 1, store=tmp_path / "store")
        as_in_the_ui = read_study(study).model_dump(mode="json")
        assert analyse(as_in_the_ui, **quick) == path
        assert len(bd.runs(tmp_path / "store")) == 2

    def test_an_outage_of_s3_is_outlasted_wherever_it_comes(
        self, s3, bucket, tmp_path, monkeypatch
    ):
        from biodivdask.flows import analyse

        s3.pipe(f"{bucket}/t.csv", b"plot,oak,ash\nx,5,1\ny,2,7\n")
        (study := tmp_path / "s3.toml").write_text(
            f"inputs = '{bucket}/t.csv'\nstore = '{bucket}'\n[communities]\nk = 1\n"
            "replicates = 1\nmodel = 'independent'\nintervals = 'none'"
        )
        outages, call = ["live/trial", ".claim", "t.csv", "runs/2"], type(s3)._call_s3

        async def unreliable(self, method, *arguments, **options):
            if outages and outages[0] in options.get("Key", ""):
                raise EndpointConnectionError(endpoint_url=outages.pop(0))
            return await call(self, method, *arguments, **options)

        monkeypatch.setattr(type(s3), "_call_s3", unreliable)
        path = analyse(study, {"workers": 1}, report=False, retries=4, retry_minutes=0.0001)
        assert (outages, bd.open_run(path)["data"].counts.sum()) == ([], 15)

    def test_runs_that_were_missed_after_a_crash_are_not_made_up(self, study, cli, monkeypatch):
        from prefect import get_client
        from prefect.states import Scheduled

        served = []
        monkeypatch.setattr("biodivdask.flows.serve.serve", lambda one, **_: served.append(one))
        command = "schedule", study, "--cron", "0 3 1 1 *"
        assert cli(*command)[0] == 0
        with get_client(sync_client=True) as client:
            deployment, now = served[0].apply(), datetime.now(UTC)
            missed, due = (
                client.create_flow_run_from_deployment(
                    deployment, state=Scheduled(scheduled_time=now + timedelta(days))
                ).id
                for days in (-7, 7)
            )
            assert cli(*command)[0] == 0
            assert {missed, due} & {run.id for run in client.read_flow_runs()} == {due}

    def test_the_ready_studies_deploy_with_typed_parameters(self, server, home, tmp_path):
        folder = shutil.copytree(PROJECT / "flows", tmp_path / "flows")
        studies = {path.stem: read_study(path) for path in folder.glob("*.toml")}
        env = os.environ | server | {"PWD": str(folder)}
        studies |= {p.stem: read_simulation(p, {}) for p in folder.glob("simulations/*.toml")}
        for command in "work-pool create biodivdask --type process", "deploy --all":
            arguments = [sys.executable, "-m", "prefect", "--no-prompt", *command.split()]
            subprocess.run(arguments, cwd=folder, env=env, check=True, capture_output=True)
        deployed = {each["name"]: each for each in ask(home, "deployments/filter")}
        for name in studies:
            assert (folder / deployed[name]["parameters"]["study"]).samefile(
                next(folder.rglob(f"{name}.toml"))
            )
            assert deployed[name]["job_variables"]["working_dir"] == str(folder)
        sweep = deployed["recurring"]["parameter_openapi_schema"]["definitions"]["Sweep"]
        assert sweep["properties"]["replicates"]["type"] == "integer"
        assert deployed["recurring"]["schedules"][0]["schedule"]["cron"] == "0 3 * * 1"

    def test_bad_input_gets_one_message(self, server, study, tmp_path):
        study.write_text(study.read_text().replace("2008:2012", "1908:1912"))
        cases = {
            "No plot was visited": (["run", study, "--prefect"], {}),
            "Set its password": (["run", study, "--prefect"], {"PREFECT_API_AUTH_STRING": "a:b"}),
        }

        def outcome(arguments, env):
            command = [sys.executable, "-m", "biodivdask", *arguments]
            env = os.environ | server | env
            return subprocess.run(command, env=env, capture_output=True, text=True)

        with ThreadPoolExecutor() as threads:
            results = threads.map(outcome, *zip(*cases.values(), strict=True))
        for message, result in zip(cases, results, strict=True):
            assert result.returncode == 2
            assert result.stderr.count(message) == 1
            assert "Traceback" not in result.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--cron", "weekly"], "not a cron line"),
        (["--cron", "0 3 31 2 *"], "never comes"),
        (["--cron", "0 3 * * 1", "--timezone", "Central"], "no time zone"),
    ],
)
def test_a_bad_schedule_is_refused_before_a_server_starts(study, tmp_path, cli, flags, message):
    status, _, errors = cli("schedule", study, "--server-folder", tmp_path / "server", *flags)
    assert status == 2
    assert message in errors
    assert not (tmp_path / "server").exists()


def test_the_command_line_does_without_prefect():
    code = "import sys, biodivdask.cli.studies, biodivdask.api.running\n"
    code += "sys.exit('prefect' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", code]) == 0


@pytest.mark.parametrize(
    ("given", "lower", "upper"),
    [
        ({"NO_PROXY": ".example.org"}, ".example.org,127.0.0.1", ".example.org,127.0.0.1"),
        ({"no_proxy": "a", "NO_PROXY": "b"}, "a,127.0.0.1", "b,127.0.0.1"),
        ({"NO_PROXY": "*"}, "*", "*"),
        ({}, "127.0.0.1", "127.0.0.1"),
    ],
)
def test_our_server_bypasses_a_proxy_and_the_users_exceptions_stay(
    tmp_path, monkeypatch, given, lower, upper
):
    from biodivdask.flows.server import prefect_server

    def exceptions():
        return {name: os.environ[name] for name in ("no_proxy", "NO_PROXY") if name in os.environ}

    for name in exceptions():
        monkeypatch.delenv(name)
    for name, hosts in given.items():
        monkeypatch.setenv(name, hosts)
    (tmp_path / "address").write_text(f"http://127.0.0.1:{free_port()}")
    # While its lock is held, the server is joined and not started.
    with filelock.FileLock(tmp_path / "lock"), prefect_server(tmp_path, None, may_join=True):
        assert exceptions() == {"no_proxy": lower, "NO_PROXY": upper}
    assert exceptions() == given


@pytest.mark.slow
def test_a_server_whose_port_is_taken_as_it_starts_moves_to_another(tmp_path, monkeypatch):
    from biodivdask.flows import server

    monkeypatch.setattr(server, "USUAL_PORT", free_port())

    def address(name):
        with server._on_a_free_port(tmp_path / name, None, f"admin:{name}") as url:
            answer = requests.get(f"{url}/api/admin/version", auth=("admin", name))
            both_up.wait(120)
            return url, answer.status_code

    both_up = threading.Barrier(2)
    for name in "ab":
        (tmp_path / name).mkdir()
    with ThreadPoolExecutor(2) as threads:
        urls, statuses = zip(*threads.map(address, "ab"), strict=True)
    assert (len(set(urls)), statuses) == (2, (200, 200))
