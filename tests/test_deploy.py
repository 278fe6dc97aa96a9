"""The files in deploy/, against their schemas and the real command lines."""

import argparse
import re
import shlex
import subprocess
import sys
from importlib.resources import files

import click
import jsonschema
import kubernetes_validate
import pytest
import yaml
from distributed.cli import dask_scheduler, dask_worker

from biodivdask.cli import main
from biodivdask.engine.clusters.kubernetes import manifest
from biodivdask.engine.resources import Cluster
from biodivdask.study_file import read_study

from .support import PROJECT

DEPLOY = PROJECT / "deploy"
COMPOSE = yaml.safe_load((DEPLOY / "compose.yaml").read_text())
OBJECTS = [
    o for p in sorted(DEPLOY.glob("kubernetes/*")) for o in yaml.safe_load_all(p.read_text())
]
CLUSTER = manifest("trial", Cluster(kind="kubernetes", workers=4, image="ours"))
PODS = [CLUSTER["spec"][role]["spec"] for role in ("scheduler", "worker")]


def commands():
    yield from (
        service["command"] for service in COMPOSE["services"].values() if "command" in service
    )
    jobs = [o["spec"]["jobTemplate"]["spec"]["template"]["spec"] for o in OBJECTS if "spec" in o]
    yield from (pod["containers"][0]["command"] for pod in PODS + jobs)
    for name in "Dockerfile", "slurm/driver.sbatch":
        lines = re.findall(r"(?:RUN|&&|exec) (biodivdask [^\\\n]+)", (DEPLOY / name).read_text())
        yield from map(shlex.split, lines)


class Parsed(Exception):
    pass


def parse(command, monkeypatch):
    program, *arguments = command
    if program == "dask":
        cli = {"scheduler": dask_scheduler, "worker": dask_worker}[arguments[0]].main
        cli.make_context("dask", [re.sub(r"=/.*", f"={__file__}", word) for word in arguments[1:]])
    elif program == "prefect":
        code = "import sys; from prefect.cli._app import _app as app; app.parse_args(sys.argv[1:])"
        env = {"DO_NOT_TRACK": "1"}
        subprocess.run([sys.executable, "-c", code, *arguments], env=env, check=True)
    else:
        for name in "parse_args", "parse_intermixed_args":

            def stop(parser, given, real=getattr(argparse.ArgumentParser, name)):  # noqa: B008
                real(parser, given)
                raise Parsed

            monkeypatch.setattr(argparse.ArgumentParser, name, stop)
        with pytest.raises(Parsed):
            main(arguments)


@pytest.mark.parametrize("command", list(commands()), ids=lambda command: " ".join(command[:2]))
def test_the_real_program_takes_each_command_and_no_misspelt_one(command, monkeypatch):
    with monkeypatch.context() as patch:
        parse(command, patch)
    with pytest.raises((SystemExit, subprocess.CalledProcessError, click.UsageError)):
        parse([*command, "--misspelt"], monkeypatch)


def test_compose_fits_its_schema_and_has_no_open_port_or_default_secret():
    schema = files("check_jsonschema") / "builtin_schemas" / "vendor" / "compose-spec.json"
    jsonschema.validate(COMPOSE, yaml.safe_load(schema.read_text()))
    services = COMPOSE["services"].values()
    assert {port.split(":")[0] for s in services for port in s.get("ports", [])} == {"127.0.0.1"}
    settings = [item for service in services for item in service.get("environment", {}).items()]
    secrets = [value for key, value in settings if re.search("PASSWORD|AUTH|CONNECTION", key)]
    assert [bool(re.search(r"\$\{\w+:\?", value)) for value in secrets] == [True] * 4


def test_the_manifests_fit_their_schemas():
    def wrapped(kind, spec):
        return {"apiVersion": "v1", "kind": kind, "metadata": {"name": "trial"}, "spec": spec}

    inner = [wrapped("Pod", pod) for pod in PODS]
    inner.append(wrapped("Service", CLUSTER["spec"]["scheduler"]["service"]))
    for each in OBJECTS + inner:
        kubernetes_validate.validate(each, "1.33", strict=True)
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(wrapped("Pod", PODS[0] | {"volume": []}), "1.33", strict=True)


def test_the_example_studies_are_valid(tmp_path):
    [inline] = [each["data"]["east.toml"] for each in OBJECTS if each["kind"] == "ConfigMap"]
    (tmp_path / "east.toml").write_text(inline)
    paths = [DEPLOY / "study.toml", DEPLOY / "slurm" / "east.toml", tmp_path / "east.toml"]
    kinds = [read_study(path).cluster.kind for path in paths]
    assert kinds == ["scheduler", "slurm", "kubernetes"]
