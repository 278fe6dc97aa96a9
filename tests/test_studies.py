"""Study files, and the cube that joins the two methods."""

import json
from itertools import combinations

import numpy as np
import pytest
import xarray as xr

import biodivdask as bd
from biodivdask.analyses.simulation.inventory import write_inventory
from biodivdask.methods.simulation.data import simulate_forest

from .plain_groups import Plain, same_partition

STUDY = """\
inputs = "inventory"
store = "results"

[communities]
k = "1:4"
replicates = 2

[groups]
function = "biomass"
max_groups = 3

[cube]
min_share = 0.2
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Biomass is high wherever one of three communities is present."""
    folder = tmp_path_factory.mktemp("study")
    forest = simulate_forest(plots=300, species=40, k=3, seed=2)
    noise = np.random.default_rng(0).normal(0, 10, 300)
    write_inventory(
        forest.counts, folder / "inventory", 100 + 100 * (forest.theta[:, 1] > 0.2) + noise
    )
    (folder / "study.toml").write_text(STUDY)
    return folder


@pytest.fixture(scope="module")
def run(folder):
    return bd.run_study(folder / "study.toml")


def test_the_cube_is_the_tree_of_each_fits_communities(run):
    cube, fits, groups = (run[name].to_dataset() for name in ("cube", "communities", "groups"))
    best = fits.best_replicate.sel(K=3).item()
    for replicate, k in (best, 3), (1 - best, 3), (1, 4):
        at = cube.sel(replicate=replicate, K=k, sigma=slice(1, k), community=slice(1, k))
        theta = fits.theta.sel(replicate=replicate, K=k, community=slice(1, k), plot=groups["plot"])
        if (replicate, k) == (best, 3):
            theta = run["posterior"].theta.sel(K=3, plot=groups["plot"])
        presence, observed = theta.values > 0.2, groups.observed.values
        seen = presence.any(axis=0)  # a spare community may be in no plot, and so in no group
        assert not at.group.values[:, ~seen].any()
        plain, depth = Plain(presence[:, seen], observed, np.ones(1)), seen.sum()
        levels, found = plain.tree(np.zeros(depth, int), depth), at.group.values[:depth, seen]
        for group, level, scores in zip(found, levels, plain.scores(levels), strict=True):
            assert same_partition(group, level)
            for name in "r2_tree", "efficiency_tree", "aicc_tree":
                assert at[name].sel(sigma=group.max()).item() == pytest.approx(scores[name])
        out = groups.held_out.sel(replicate=replicate + 1).values
        plain = Plain(presence[~out], observed[:, ~out], np.ones(1))
        error = plain.predict(plain.tree(np.zeros(k, int), 2), presence[out]) - observed[:, out]
        expected = 1 - np.sum(error**2) / np.sum((observed[:, out] - observed[:, ~out].mean()) ** 2)
        assert at.heldout_efficiency.sel(sigma=2).item() == pytest.approx(expected)
    present = (fits.theta > 0.2).any("plot").sum("community")  # a spare one may be nowhere
    assert (cube.r2_tree.notnull() == (cube.sigma <= present)).all()
    assert cube.heldout_efficiency.sel(K=3, sigma=2).mean() > 0.7
    assert cube.selected_sigma > 1


def test_agreement_is_the_adjusted_rand_index(run):
    fit = run["communities"].to_dataset().sel(replicate=1, K=4, species=run["groups"].species)
    leading = (fit.share * fit.phi).argmax("community").values
    group = run["groups"].group.sel(replicate=0, sigma=3).values
    pairs = combinations(range(len(group)), 2)
    first, second = np.array([(group[i] == group[j], leading[i] == leading[j]) for i, j in pairs]).T
    chance = first.mean() * second.mean() + (~first).mean() * (~second).mean()
    expected = (np.mean(first == second) - chance) / (1 - chance)
    assert run["cube"].agreement.sel(replicate=1, K=4, sigma=3).item() == pytest.approx(expected)
    assert run["cube"].agreement.sel(sigma=4).isnull().all()


@pytest.mark.slow
def test_a_study_gives_what_the_methods_give_alone(run, folder, cli, tmp_path):
    tree = bd.fit_groups(folder / "inventory", "biomass", max_groups=3)
    xr.testing.assert_identical(run["groups"].to_dataset().load(), tree.load())
    assert json.loads(run.attrs["study"])["groups"]["repeats"] == "keep"
    listed = bd.runs(folder / "results").iloc[0]
    assert (listed["selected_K"], listed["function"]) == (3, "biomass")

    (folder / "narrow.toml").write_text(STUDY.replace("1:4", "3"))
    assert cli("run", folder / "narrow.toml", "--store", tmp_path, "--workers", 1)[0] == 0
    narrow = bd.open_run(tmp_path)["cube"]
    xr.testing.assert_equal(
        narrow.heldout_efficiency, run["cube"].heldout_efficiency.sel(K=[3])[:, :3]
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("function", "fuction", "no setting 'groups.fuction'. Did you mean groups.function?"),
        ("max_groups", "Max-Groups", "Did you mean groups.max_groups?"),
        ("[groups]", "[group]", "Did you mean groups?"),
        ("[communities]", "seed = 1\n[communities]", "communities.seed or groups.seed?"),
        ("inputs", "input", "Did you mean inputs?"),
        ("replicates = 2", 'years = "2008:2012"', "Did you mean fia.years or"),
        ("replicates = 2", "zzz = 1", "There are model, k, replicates, intervals"),
        ('function = "biomass"', "", "groups.function is required"),
        ('"1:4"', '"4:1"', "communities.k = '4:1': the range ends before it starts"),
        ('"1:4"', "1:4", "not valid TOML"),
        ('"biomass"', '"volume"', "no 'volume'. They have"),
        ('"biomass"', '"growth"', "no value of 'growth'"),
        ('store = "results"', "", "Name a folder"),
        ('"inventory"', '"elsewhere"', "no file or folder"),
        ('[communities]\nk = "1:4"\nreplicates = 2', "", "needs both"),
        (STUDY[STUDY.index("[comm") :], "", "asks for nothing"),
    ],
)
def test_a_faulty_study_exits_2_and_names_the_fault(folder, cli, old, new, message):
    (folder / "faulty.toml").write_text(STUDY.replace(old, new))
    status, out, errors = cli("run", folder / "faulty.toml")
    assert (status, out, errors.count("\n")) == (2, "", 1)
    assert message in errors


@pytest.mark.slow
def test_minnesotas_basal_area(minnesota, tmp_path, cli):
    (tmp_path / "study.toml").write_text(
        f"inputs = ['{minnesota}']\nstore = 'results'\n[fia]\nyears = [2008, 2012]\n"
        "[communities]\nk = 11\nreplicates = 5\nintervals = 'none'\n"
        "[groups]\nfunction = 'basal_area'\n"
    )
    status, out, _ = cli("run", tmp_path / "study.toml")
    run = bd.open_run(tmp_path / "results")
    assert status == 0
    assert f"the predictor {run['groups'].heldout_predictor.mean().item():.3f}" in out
    heldout = run["cube"].heldout_efficiency.sel(K=11).mean("replicate")
    assert heldout.sel(sigma=slice(1, 11)).notnull().all()
    assert 0.05 < heldout.max() < run["groups"].heldout_ridge.mean()
