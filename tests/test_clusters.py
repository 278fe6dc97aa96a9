"""Clusters beyond this process, and object storage."""

import asyncio
import logging
import os
import re
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import dask.config
import pytest
import requests
import xarray as xr
from distributed import Client, LocalCluster

import biodivdask as bd
from biodivdask.engine.resources import Cluster, Resources
from biodivdask.engine.runner import Runner
from biodivdask.engine.shards import Cost, Shard
from biodivdask.progress import Progress
from biodivdask.store.shards import ResultsInMemory

from .clusters import DASK, assert_same_cubes, running, write_study
from .support import LOOPBACK, PROJECT, free_port, wait_for


@pytest.mark.slow
def test_dask_processes_over_tls_with_everything_on_s3(forest, unbroken, s3, bucket, tmp_path, cli):
    subprocess.run([PROJECT / "deploy" / "make-secrets.sh"], cwd=tmp_path, check=True)
    cert, key, port = tmp_path / "tls" / "cert.pem", tmp_path / "tls" / "key.pem", free_port()
    flags = [f"--tls-ca-file={cert}", f"--tls-cert={cert}", f"--tls-key={key}", "--host=127.0.0.1"]
    flags += ["--protocol=tls", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    address, store = f"tls://127.0.0.1:{port}", f"{bucket}/store"
    s3.put(str(forest), f"{bucket}/inputs", recursive=True)
    keys = 'tls_ca = "tls/cert.pem"\ntls_cert = "tls/cert.pem"\ntls_key = "tls/key.pem"'
    study = write_study(tmp_path, f"{bucket}/inputs", f'scheduler = "{address}"\n{keys}')
    worker = [DASK, "worker", address, "--no-nanny", "--nthreads=1", *flags]
    with (
        running(DASK, "scheduler", f"--port={port}", *flags, cwd=tmp_path / "scheduler"),
        running(*worker, cwd=tmp_path / "one"),
        running(*worker, cwd=tmp_path / "other"),
    ):
        wait_for(lambda: (tmp_path / "scheduler" / "log").read_text().count("Register worker") == 2)
        status, summary, progress = cli("run", study, "--store", store)
    assert status == 0, progress
    assert_same_cubes(run := bd.open_run(store), unbroken)
    assert f"Run: {store}/runs/{run.attrs['id']}.zarr" in summary
    assert xr.open_datatree(summary.split()[-1], engine="zarr").attrs == run.attrs
    assert f"{bucket}/inputs/XX_TREE.csv" in run.attrs["input_hashes"]
    kept = b"".join(s3.cat(s3.find(store)).values()).decode("latin-1")
    assert "for-the-tests" not in kept + summary + progress
    assert "Nothing has changed" in cli("run", study, "--store", store)[2]


@pytest.mark.slow
def test_an_upload_that_breaks_is_no_run_and_can_be_pruned(forest, s3, bucket, monkeypatch, cli):
    def fit(k):
        return bd.fit_communities(forest, k, 1, intervals="none", store=bucket, workers=1)

    first, put_file = fit(2).load(), type(s3)._put_file

    async def breaking(self, source, target, **options):
        if "/theta/c/" in target:
            await asyncio.sleep(0.5)  # so that other parts arrive
            raise ConnectionResetError("the line went down")
        return await put_file(self, source, target, **options)

    with monkeypatch.context() as patch:
        patch.setattr(type(s3), "_put_file", breaking)
        with pytest.raises(bd.RunError, match="the line went down"):
            fit([2, 3])
    assert len(s3.ls(f"{bucket}/runs")) == 2
    xr.testing.assert_identical(bd.open_run(bucket)["communities"].to_dataset(), first)
    s3.pipe(s3.glob(f"{bucket}/shards/K3-*")[0], b"damaged")
    latest = fit([2, 3]).load()
    s3.rm(s3.glob(f"{bucket}/runs/*/communities/phi/c/0/0/0/0")[-1])
    with pytest.raises(bd.InputError, match="damaged"):
        bd.open_run(bucket).load()
    fit([2, 3])
    assert len(s3.glob(f"{bucket}/damaged/*/zarr.json")) == 1
    assert "unfinished writes: 1" in cli("prune", "--store", bucket, "--keep=1", "--yes")[1]
    assert len(s3.ls(f"{bucket}/runs")) == len(bd.runs(bucket)) == 2
    assert not s3.find(f"{bucket}/shards")
    xr.testing.assert_identical(bd.open_run(bucket)["communities"].to_dataset(), latest)


def test_tables_and_zips_are_read_from_s3(shared, s3, bucket, cli):
    for name in "RI_CSV.zip", "matrices/east_counts_1617x98.csv.gz":
        s3.put(str(shared / "fia" / name), f"{bucket}/{name}")
    assert bd.read_fia(f"{bucket}/RI_CSV.zip", years="2008:2012").counts.sum() == 2056
    assert bd.read_table(f"{bucket}/{name}").counts.sum() == 157_859
    for given, store, message in [
        (f"{bucket}/none.csv", bucket, "There is no file"),
        (f"{bucket}/{name}", "s3://no-such-bucket/store", "Cannot write to the store"),
    ]:
        status, _, errors = cli("communities", given, "--store", store)
        assert (status, errors.count("\n")) == (2, 1)
        assert message in errors


@pytest.mark.slow
def test_the_pods_commands_make_a_cluster_that_grows(forest, unbroken, tmp_path, cli, monkeypatch):
    """With processes in the place of the operator's pods."""
    from biodivdask.engine.clusters import kubernetes

    port, sizes = free_port(), []

    @contextmanager
    def created(spec, keys, namespace, progress):
        for name, content in keys.items():
            (tmp_path / name).write_text(content)

        def start(role, pod):
            line = " ".join(spec["spec"][role]["spec"]["containers"][0]["command"][1:])
            for old, new in {
                "/tls/": f"{tmp_path}/",
                f"{spec['metadata']['name']}-scheduler": "127.0.0.1",
                "8786": str(port),
                "0.0.0.0:8787": "127.0.0.1:0",
                "$(DASK_WORKER_NAME)": f"{pod} --no-nanny",
            }.items():
                line = line.replace(old, new)
            pods.enter_context(running(DASK, *line.split(), "--host=127.0.0.1", cwd=tmp_path / pod))

        def scale(count):
            while len(sizes) < count:
                sizes.append(count)
                start("worker", f"pod{len(sizes)}")

        with ExitStack() as pods:
            start("scheduler", "scheduler")
            scale(spec["spec"]["worker"]["replicas"])
            yield f"tls://127.0.0.1:{port}", scale

    monkeypatch.setenv("DASK_DISTRIBUTED__ADAPTIVE__TARGET_DURATION", "0.1s")
    monkeypatch.setattr(kubernetes, "_created", created)
    monkeypatch.setattr(kubernetes, "SECONDS_BETWEEN_SCALINGS", 0.05)
    study = write_study(tmp_path, forest, 'kind = "kubernetes"\nimage = "ours"\nworkers = 2')
    assert cli("run", study, "--store", tmp_path)[0] == 0
    assert_same_cubes(bd.open_run(tmp_path), unbroken)
    assert sizes == [1, 2]


@pytest.mark.slow
def test_the_operator_can_retire_pods(tmp_path, monkeypatch):
    """127.0.0.2 stands for the pod's own address, which its 127.0.0.1 does not answer for."""
    from dask_kubernetes.operator.controller import controller

    from biodivdask.engine.clusters.kubernetes import manifest

    spec = manifest("trial", Cluster(kind="kubernetes", workers=2, image="ours"))["spec"]
    [container] = spec["scheduler"]["spec"]["containers"]
    served = {port["name"]: port["port"] for port in spec["scheduler"]["service"]["ports"]}
    here = {port: free_port() for port in served.values()}
    line = " ".join(container["command"][1:]).replace("0.0.0.0", "127.0.0.2")
    for port, own in here.items():
        line = line.replace(str(port), str(own))
    subprocess.run([PROJECT / "deploy" / "make-secrets.sh"], cwd=tmp_path, check=True)

    async def address(*_, port_name="tcp-comm", **__):
        return f"{port_name.partition('-')[0]}://127.0.0.2:{here[served[port_name]]}"

    async def deployments(*_, **__):
        for name in "abc":
            yield SimpleNamespace(name=name)

    monkeypatch.setattr(controller, "get_scheduler_address", address)
    monkeypatch.setattr(controller.kr8s.asyncio, "get", deployments)
    env = os.environ | {each["name"]: each["value"] for each in container["env"]}
    command = line.replace("/tls/", f"{tmp_path}/tls/").split()
    with (
        running(DASK, *command, cwd=tmp_path / "pod", env=env),
        dask.config.set({"distributed.comm.timeouts.connect": "1s"}),
    ):
        wait_for(lambda: "Scheduler at" in (tmp_path / "pod" / "log").read_text())
        retiring = controller.retire_workers(2, "trial", "trial", "ours", logging.getLogger())
        assert asyncio.run(retiring) == ["b", "c"]
        with requests.Session() as session:
            session.trust_env = False
            for page in "json/identity.json", "metrics", "info/main/workers.html":
                assert session.get(f"http://127.0.0.2:{here[8787]}/{page}").status_code == 404


@pytest.mark.slow
def test_a_shard_that_kills_its_worker_fails_alone():
    def work(_, deadly):
        return os._exit(1) if deadly else {"done": 1}

    shards = [Shard(n, work, {"deadly": n == "a"}, Cost(2 if n == "a" else 1), n) for n in "ab"]
    results, impatient = ResultsInMemory(), {"scheduler_kwargs": {"allowed_failures": 0}}
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, **impatient, **LOOPBACK) as one,
        Runner(results, Resources(scheduler=one.scheduler_address), Progress(False)) as runner,
        pytest.raises(bd.RunError, match=r"1 of 2 fits failed.*\n  a: 1 workers died"),
    ):
        runner.compute(0, shards, "fits")
    assert results.has("b")


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ('kind = "slurm"', "needs workers"),
        ('kind = "kubernetes"\nworkers = 4', "needs image"),
        ('queue = "short"', "queue does not apply to a cluster of the kind 'local'"),
        ('kind = "slurm"\nworkers = 4\nmemory = "4"', "cluster.memory"),
        ('kind = "slurm"\nworkers = 4\nwaltime = "1"', "Did you mean cluster.walltime"),
        ('kind = "slurm"\nworkers = 4', 'pip install ".[slurm]"'),
        ('scheduler = "tcp://127.0.0.1:1"\ntls_ca = "a"\ntls_cert = "a"', "starts with tls://"),
        ('scheduler = "tls://127.0.0.1:1"\ntls_ca = "a"\ntls_cert = "a"', "Cannot use tls_ca"),
    ],
)
def test_a_bad_cluster_is_refused_before_reading(tmp_path, cli, monkeypatch, section, message):
    monkeypatch.setitem(sys.modules, "dask_jobqueue", None)
    status, _, errors = cli("run", write_study(tmp_path, "absent", section), "--store", tmp_path)
    assert status == 2
    assert message in errors


@pytest.mark.slow
def test_a_worker_with_other_code_is_refused_by_name(forest, cluster, tmp_path, cli):
    def become_old(dask_worker):
        import biodivdask.engine.workers

        biodivdask.engine.workers.BUILD |= {"Python": "3.9", "numba": "0.1"}

    with Client(cluster) as client:
        client.run(become_old, workers=[cluster.workers[1].worker_address])
    command = ["run", write_study(tmp_path, forest), "--store", tmp_path]
    status, _, errors = cli(*command, "--scheduler", cluster.scheduler_address)
    assert (status, list(tmp_path.glob("shards/K*"))) == (2, [])
    assert f"1 has Python 3.9, not 3.{sys.version_info.minor} and numba 0.1, not " in errors
    with Runner(ResultsInMemory(), Resources(), Progress()) as runner:
        runner.client = Client(cluster)  # as if it had joined after the check
        late = runner.submit(abs, 1, workers=[1])
        with runner.client, pytest.raises(bd.InputError, match=r"but 1 has Python 3\.9"):
            late.result()
    with Client(cluster) as client:
        client.run(lambda: delattr(sys.modules["biodivdask.engine.workers"], "build_here"))
    errors = cli(*command, "--scheduler", cluster.scheduler_address)[2]
    assert "0 has another biodivdask or none" in errors


@pytest.mark.slow
def test_shards_run_at_once_only_as_far_as_memory_allows(monkeypatch):
    def span(_):
        start = time.monotonic()
        time.sleep(0.5)
        return {"span": [start, time.monotonic()]}

    def most_at_once(memory, **resources):
        results = ResultsInMemory()
        with Runner(results, Resources(**resources), Progress(False)) as runner:
            shards = [Shard(f"{n}-{memory}", span, {}, Cost(1, memory), n) for n in "abcd"]
            runner.compute(0, shards, "")
        spans = [results.load(f"{n}-{memory}", "span") for n in "abcd"]
        return max(sum(first <= start < last for first, last in spans) for start, _ in spans)

    with LocalCluster(
        n_workers=1, threads_per_worker=4, processes=False, memory_limit="20GB", **LOOPBACK
    ) as big:
        assert most_at_once(6e9, scheduler=big.scheduler_address) == 2
        assert most_at_once(1e9, scheduler=big.scheduler_address) == 4
        with pytest.raises(bd.RunError, match=r"needs a worker of 21\.9 GB, and 0 has 20\.0 GB"):
            most_at_once(15e9, scheduler=big.scheduler_address)
    monkeypatch.setattr("biodivdask.engine.runner.MEMORY_LIMIT", 4e9)
    assert most_at_once(2e9, workers=4) == 1
    assert most_at_once(1e9, workers=4) == 2


@pytest.fixture
def counts(tmp_path, cli):
    """By a dry run's steps: their shards, and how many of them are done."""

    def dry_run(study):
        before = set(tmp_path.rglob("*"))
        status, plan, _ = cli("run", study, "--store", tmp_path / "store", "--dry-run")
        assert (status, set(tmp_path.rglob("*"))) == (0, before)
        assert all(f"{estimate}: about" in plan for estimate in ("Time", "Memory", "Store"))
        rows = (re.match(r" *([a-z ]+?) +(\d+) +(\d+) ", line) for line in plan.splitlines())
        return {row[1]: (int(row[2]), int(row[3])) for row in rows if row}

    return dry_run


@pytest.mark.slow
def test_a_dry_run_follows_the_automatic_range_of_k(forest, tmp_path, counts):
    study = write_study(tmp_path, forest)
    study.write_text(study.read_text().replace('k = "2:3"', ""))
    guessed = counts(study)
    assert guessed["fits"][0] > 2 * 3
    assert guessed["trees of communities"] == guessed["fits"]
    assert not any(done for _, done in guessed.values())
    run = bd.run_study(study, store=tmp_path / "store", workers=1)
    fits = run["communities"].log_likelihood.size
    assert (run["communities"].selected_K, run["communities"].K[0]) == (3, 1)
    study.write_text(study.read_text().replace("permutations = 19", "permutations = 39"))
    known = counts(study)
    assert known["fits"] == known["trees of communities"] == (fits, fits)
    assert known["sets of chains"] == (2, 2)


@pytest.mark.parametrize("model", ["clumped", "independent"])
@pytest.mark.slow
def test_a_dry_run_counts_the_shards_and_changes_nothing(forest, tmp_path, cli, counts, model):
    study = write_study(tmp_path, forest, model=model)
    planned = counts(study)
    bd.run_study(study, store=tmp_path / "store", workers=1)
    made = Counter(re.match("[A-Za-z]+", p.name)[0] for p in tmp_path.glob("store/shards/*"))
    kinds = {"fits": "K", "sets of chains": "chains", "blocks of plots": "theta"}
    kinds |= {
        "levels of the tree": "level",
        "trees of communities": "cube",
    }
    assert {noun: planned[noun] for noun in kinds} == {n: (made[k], 0) for n, k in kinds.items()}
    assert planned["searches of subsamples"] == (made["subsample"] + made["heldout"], 0)
    assert "Nothing has changed" in cli("run", study, "--store", tmp_path / "store", "--dry-run")[1]
    study.write_text(study.read_text().replace("2:3", "2:5"))
    later = counts(study)
    assert (later["fits"], later["searches of subsamples"], later["levels of the tree"]) == (
        (8, 4),
        (4, 4),
        (2, 2),
    )
    narrowed = study.read_text().replace("2:5", "2:3")
    study.write_text(narrowed.replace("permutations = 19", "permutations = 39"))
    last = counts(study)
    assert {noun: last[noun] for noun in kinds} == {n: (made[k], made[k]) for n, k in kinds.items()}
    assert last["sets of shuffles of species"][1] < last["sets of shuffles of species"][0]


@pytest.mark.slow
def test_two_runs_on_one_store_at_once_both_come_out_right(forest, unbroken, tmp_path):
    first = write_study(tmp_path, forest)
    (second := tmp_path / "second.toml").write_text(first.read_text())
    with ThreadPoolExecutor() as threads:
        runs = [threads.submit(bd.run_study, s, store=tmp_path, workers=1) for s in (first, second)]
    for run in runs:
        assert_same_cubes(run.result(), unbroken)
    assert set(bd.runs(tmp_path)["study"]) == {"study", "second"}


def test_a_scheduler_that_never_gets_a_worker_ends_the_run(forest, monkeypatch):
    monkeypatch.setattr("biodivdask.engine.runner.SECONDS_BETWEEN_CHECKS", 0.05)
    monkeypatch.setattr("biodivdask.engine.runner.LONGEST_WITHOUT_WORKERS", 0.1)
    with (
        LocalCluster(n_workers=0, **LOOPBACK) as empty,
        pytest.raises(bd.RunError, match="no workers"),
    ):
        bd.fit_communities(forest, 2, 1, scheduler=empty.scheduler_address)
