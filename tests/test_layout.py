"""The shape of the code: one folder for each analysis, and hashes that cover what they should."""

import ast
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from inspect import Parameter, getdoc, signature

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import biodivdask as bd
from biodivdask import source
from biodivdask.analyses.change.settings import Change
from biodivdask.analyses.communities.settings import Sweep
from biodivdask.analyses.effects.settings import Dependence
from biodivdask.analyses.estimates.settings import Estimation
from biodivdask.analyses.groups.settings import Grouping
from biodivdask.analyses.listed import ANALYSES
from biodivdask.analyses.prediction.settings import Folding
from biodivdask.analyses.shifts.settings import Shifting
from biodivdask.analyses.simulation.settings import Simulation
from biodivdask.engine.resources import Resources, Workers
from biodivdask.engine.shards import digest
from biodivdask.readers.settings import Coverage, DataMart, FiaFilter, Filters, TableLayout
from biodivdask.store.schema import Declared, Part

from .clusters import write_study
from .support import PROJECT

PACKAGE = PROJECT / "src" / "biodivdask"


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(
        PACKAGE, tmp_path / "src" / "biodivdask", ignore=shutil.ignore_patterns("__pycache__")
    )


def python_in(copy, *arguments):
    env = os.environ | {"PYTHONPATH": str(copy.parent), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=env, cwd=copy.parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_engine_the_store_and_the_report_name_no_analysis():
    names = "|".join([*(analysis.name for analysis in ANALYSES), "posterior"])
    files = [PACKAGE / "pipeline.py"]
    for folder in "engine", "store", "report":
        files += [path for path in (PACKAGE / folder).rglob("*.*") if path.suffix != ".pyc"]
    naming = {
        str(path.relative_to(PACKAGE)): found
        for path in files
        if (found := re.findall(rf"\b(?:{names})s?\b", path.read_text(), re.IGNORECASE))
    }
    assert len(files) > 20
    assert naming == {}


def test_each_folder_is_listed_and_each_class_has_a_name_of_its_own():
    folders = {path.parent.name for path in PACKAGE.glob("analyses/*/__init__.py")}
    assert sorted(analysis.name for analysis in ANALYSES) == sorted(folders)
    classes = Counter(
        node.name
        for path in PACKAGE.rglob("*.py")
        for node in ast.parse(path.read_text()).body
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in classes.items() if count > 1] == []


RICHNESS = {
    "__init__.py": "",
    "settings.py": """
from ...settings import Section

class Richness(Section):
    least: int = 1
""",
    "analysis.py": """
from ...display.exhibits import Finding
from ...display.tidy import tidy
from ...engine.plan import Stage, Step
from ...engine.shards import Cost, Shard, digest
from ...store.schema import Declared, Part
from ..analysis import Analysis
from .settings import Richness

RICHNESS = Part("richness", {"richness": Declared(("plot",), "species in a plot")})

def count(counts, least):
    return {"richness": (counts >= least).sum(axis=1)}

class RichnessStage(Stage):
    name = RICHNESS.name

    @classmethod
    def planned(cls, plan):
        return cls(plan) if plan.section(Richness) else None

    def __init__(self, plan):
        self.plan, self.settings = plan, plan.section(Richness)
        self.shard = Shard.of("n", count, digest(plan.counts), dict(self.settings), Cost())

    def steps(self, results):
        return [Step.of("tallies", [self.shard], results)]

    def run(self, runner, done, previous):
        runner.compute(self.plan.counts, [self.shard], "tallies")
        values = {"richness": runner.results.load(self.shard.name, "richness")}
        return {self.name: RICHNESS.build(values, {}, self.plan.data)}

def words(run):
    yield f"The richest plot has {int(RICHNESS.of(run).richness.max())} species."

def findings(run, view):
    return map(Finding, words(run))

def tables(run, view):
    yield "richness", tidy(RICHNESS.of(run))

ANALYSIS = Analysis(
    name="richness", stage=RichnessStage, summary=words, findings=findings, tables=tables
)
""",
}


@pytest.mark.slow
def test_an_analysis_is_one_folder_one_line_in_the_list_and_one_field(copy, tmp_path):
    (copy / "analyses" / "richness").mkdir()
    for name, code in RICHNESS.items():
        (copy / "analyses" / "richness" / name).write_text(code)
    entry = "from .richness import analysis as richness\nANALYSES = (richness.ANALYSIS,"
    edit(copy / "analyses" / "listed.py", "ANALYSES = (", entry)
    field = "from .analyses.richness.settings import Richness\nclass Study(Inputs):\n"
    edit(
        copy / "study.py",
        "class Study(Inputs):\n",
        f"{field}    richness: Richness | None = None\n",
    )
    (tmp_path / "t.csv").write_text("plot,a,b,c\nx,9,1,3\ny,0,4,1\n")
    (tmp_path / "s.toml").write_text('inputs = "t.csv"\nstore = "s"\n[richness]\nleast = 2')
    script = """
from biodivdask.cli import main
for command in "run s.toml --dry-run", "run s.toml --workers=1", "report --store=s --out=r.html", "export --store=s --out=x":
    assert main(command.split()) == 0
"""  # noqa: E501
    out = python_in(copy, "-c", script)
    assert re.search(r"tallies +1 +0", out)
    assert "The richest plot has 2 species." in out
    assert "<li>The richest plot has 2 species.</li>" in (tmp_path / "r.html").read_text()
    assert pd.read_csv(tmp_path / "x" / "richness.csv").values.tolist() == [["x", 2], ["y", 1]]


MIXTURES = {"K", "chains", "theta"}
TREES = {"level", "subsample", "partitions", "shuffles", "heldout", "effects", "cube"}
CLUMPS = MIXTURES | {"check"}


@pytest.fixture(scope="module")
def stores(forest, unbroken_store, tmp_path_factory):
    folder = tmp_path_factory.mktemp("independent")
    bd.run_study(write_study(folder, forest, model="independent"), store=folder, workers=1)
    return {"clumped": unbroken_store, "independent": folder}


@pytest.mark.parametrize(
    ("model", "file", "recomputed"),
    [
        ("independent", "analyses/cube/shards.py", {"cube"}),
        ("independent", "methods/mixture/observing/independent.py", MIXTURES),
        ("independent", "methods/mixture/maximum/em.py", MIXTURES),
        ("independent", "methods/mixture/clumps/sweeps.py", set()),
        ("independent", "methods/tree/means.py", TREES),
        ("independent", "methods/compiled/lanes.py", MIXTURES | TREES | {"columns"}),
        ("independent", "readers/files/header.py", {"columns"}),
        ("independent", "analyses/groups/figures.py", set()),
        ("clumped", "analyses/communities/settings.py", set()),
        ("clumped", "methods/mixture/observing/independent.py", set()),
        ("clumped", "methods/mixture/observing/clumped.py", CLUMPS),
        ("clumped", "methods/mixture/clumps/sweeps.py", CLUMPS),
    ],
)
@pytest.mark.slow
def test_an_edit_recomputes_the_shards_that_depend_on_it_and_no_others(
    forest, stores, copy, tmp_path, monkeypatch, request, model, file, recomputed
):
    store = shutil.copytree(stores[model], tmp_path / "store")
    before = set(store.glob("shards/*"))
    (copy / file).write_text((copy / file).read_text() + "# edited\n")
    monkeypatch.setattr(source, "_PACKAGE", copy)
    monkeypatch.setattr("biodivdask.engine.repeats.BUILD", source.package_hash())
    source.code_hash.cache_clear()
    request.addfinalizer(source.code_hash.cache_clear)
    bd.run_study(write_study(tmp_path, forest, model=model), store=store, workers=1)
    new = set(store.glob("shards/*")) - before
    assert {re.match("[A-Za-z]+", path.name)[0] for path in new} == recomputed | {"study"}


def test_a_kernel_is_compiled_again_when_its_callee_in_another_folder_changes(copy):
    header = "from biodivdask.methods.compiled.kernels import inlined, kernel\n"
    callee = copy / "methods" / "mixture" / "observing" / "callee.py"
    callee.write_text(f"{header}@inlined\ndef factor():\n    return 2\n")
    (copy / "methods" / "tree" / "caller.py").write_text(
        f"{header}from ..mixture.observing.callee import factor\n"
        "@kernel\ndef times(x):\n    return x * factor()\n"
    )
    script = "from biodivdask.methods.tree.caller import times; print(times(5))"
    assert python_in(copy, "-c", script) == "10\n"
    edit(callee, "return 2", "return 3")
    assert python_in(copy, "-c", script) == "15\n"


def test_nothing_is_hashed_by_its_printout():
    for inexact in pd.DataFrame({"a": range(99)}), sparse.eye_array(9), np.array([{}]):
        with pytest.raises(TypeError, match="no exact hash"):
            digest(inexact)


def test_a_misspelt_variable_is_never_dropped():
    part = Part("trial", {"theta": Declared(("plot",), "share")})
    assert part.build({"theta": [1.0]}, {}).theta.long_name == "share"
    with pytest.raises(KeyError, match="declares no 'thetta'"):
        part.build({"thetta": [1.0]}, {})


NO_SETTINGS = {"source", "more", "states", "data", "run", "study", "store", "progress"}


@pytest.mark.parametrize(
    ("name", "models", "own_defaults"),
    [
        ("read_table", [TableLayout, Filters, Coverage], []),
        ("read_fia", [FiaFilter, Filters, Coverage, DataMart], ["join", "join_on"]),
        ("fetch_fia", [DataMart], []),
        ("fit_communities", [Sweep, Workers], ["intervals"]),
        ("fit_posterior", [Sweep, Workers], []),
        ("fit_change", [Sweep, Change, Workers], ["years"]),
        ("fit_effects", [Sweep, Dependence, Workers], []),
        ("fit_shifts", [Sweep, Shifting, Workers], []),
        ("estimate", [Sweep, Estimation, Workers], ["where"]),
        ("fit_groups", [Grouping, Resources], []),
        ("predict", [Folding, Workers], []),
        ("run_study", [Resources], ["seed"]),
        ("simulate", [Simulation, Workers], ["clustering", "seed", "cluster"]),
    ],
)
def test_every_setting_is_a_typed_and_documented_keyword(name, models, own_defaults):
    function = getattr(bd, name)
    keywords = signature(function).parameters
    assert all(each.kind != Parameter.VAR_KEYWORD for each in keywords.values())
    assert all(each.annotation is not Parameter.empty for each in keywords.values())
    assert re.findall(r"^    (\w+): ", getdoc(function), re.MULTILINE) == list(keywords)
    for model in models:
        for setting, field in model.model_fields.items():
            default = Parameter.empty if field.is_required() else field.default
            assert keywords[setting].default == default or setting in own_defaults, setting
    settings = {setting for model in models for setting in model.model_fields}
    assert set(keywords) - settings - set(own_defaults) <= NO_SETTINGS
    with pytest.raises(bd.InputError, match="no setting 'zzz'"):
        function(zzz=1)
