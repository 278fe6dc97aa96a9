"""The test of a split, the subsamples and their baselines."""

import numpy as np
import pandas as pd
import pytest
from distributed import Client

import biodivdask as bd

from .plain_groups import Plain, same_partition
from .support import table_of


@pytest.fixture
def client(cluster):
    with Client(cluster):
        yield


@pytest.mark.slow
def test_shuffled_cedar_creek_has_one_group(cedar, client):
    mixtures = cedar.isel(plot=cedar.counts.values.sum(axis=1) > 1)
    rng = np.random.default_rng(0)
    shuffles = (
        mixtures.assign(y2004=("plot", rng.permutation(mixtures.y2004))) for _ in range(100)
    )
    trees = [bd.fit_groups(shuffled, "y2004", replicates=1) for shuffled in shuffles]
    assert sum(tree.paper_sigma.item() > 1 for tree in trees) >= 80
    assert sum(tree.selected_sigma.item() == 1 for tree in trees) >= 93
    assert np.median([tree.split_shuffles.sel(sigma=2) for tree in trees]) < 40
    assert np.mean([tree.heldout_efficiency.sel(sigma=2).mean() for tree in trees]) < 0


def visits(seed, counts=(4,) * 25, effect=0, time="year"):
    """Sites that change little between visits. Only `effect` ties their function to a species."""
    rng = np.random.default_rng(seed)
    site = np.repeat(np.arange(len(counts)), counts)
    presence = (rng.random((len(counts), 10)) < 0.4)[site] ^ (rng.random((len(site), 10)) < 0.05)
    function = rng.normal(size=len(counts))[site] + rng.normal(0, 0.05, len(site))
    table = pd.DataFrame(presence * 1, columns=list("abcdefghij"))
    table = table.assign(plot=site, mass=function + effect * presence[:, 0])
    table[time] = 2000 + table.groupby("plot").cumcount()
    return bd.read_table(table, plot=["plot", time], metadata="mass")


@pytest.mark.slow
@pytest.mark.parametrize("counts", [(4,) * 25, range(1, 17)])
@pytest.mark.parametrize("repeats", ["mean", "keep"])
def test_repeat_visits_are_not_taken_for_evidence(repeats, counts, client):
    def passes(effect, **location):
        options = {"repeats": repeats, "replicates": 0, "permutations": 19, **location}
        trees = (bd.fit_groups(visits(n, counts, effect), "mass", **options) for n in range(20))
        return sum(tree.p_value.item() <= 0.05 for tree in trees)

    assert passes(0) <= 3
    assert passes(0, location="none", adjust="none") >= 7
    assert passes(20) >= 12


def test_places_are_known_however_they_are_named_and_after_storing(tmp_path):
    expected = bd.fit_groups(visits(0), "mass", store=tmp_path).held_out
    for data, location in [
        (bd.open_run(tmp_path)["data"], ()),
        (visits(0, time="SampleYear"), ()),
        (visits(0, time="harvest"), "Plot"),
    ]:
        assert bd.fit_groups(data, "mass", location=location).held_out.equals(expected)
    with pytest.raises(bd.InputError, match="If they include repeat visits"):
        bd.fit_groups(visits(0, time="harvest"), "mass")
    with pytest.raises(bd.InputError, match="Too few places to shuffle"):
        bd.fit_groups(visits(0, (30, 30, 30)), "mass")


def test_an_easy_subsample_does_not_flatter_the_mean(shared):
    mites = shared / "community" / "mite_counts.csv"
    tree = bd.fit_groups(mites, "total", model="motif", replicates=3, permutations=0)
    np.testing.assert_allclose(tree.heldout_efficiency.sel(sigma=1)[1:], 0, atol=1e-12)


@pytest.mark.parametrize("repeats", ["mean", "keep"])
def test_repeats_stay_on_one_side_and_each_plot_is_held_out_in_turn(repeats):
    tree = bd.fit_groups(visits(0), "mass", repeats=repeats, permutations=0)
    held_out = tree.held_out.to_pandas().T
    sites = [label.split("-")[0] for label in held_out.index]
    for linked in sites, [plot.tobytes() for plot in tree.presence.values]:
        assert (held_out.groupby(linked).nunique() == 1).all(axis=None)
    assert not held_out[0].any()
    assert (held_out.sum(axis=1) == 2).all()


def test_a_replicate_searches_its_subsample_and_predicts_the_rest(cedar):
    counts = cedar.counts.values.copy()
    counts[:, 0] = np.arange(len(counts)) == 1  # a species that some subsamples lack
    data = table_of(counts, mass=cedar.y2004)
    tree = bd.fit_groups(data, "mass", max_groups=4, replicates=5, permutations=0)
    rows = tree.isel(plot=np.unique(tree.row, return_index=True)[1])
    presence, observed = rows.presence.values, rows.observed.values
    for replicate in range(1, 6):
        result = rows.sel(replicate=replicate)
        out = result.held_out.values
        seen = presence[~out].any(axis=0)
        plain = Plain(presence[~out][:, seen], observed[:, ~out], np.ones(1))
        levels = plain.tree(np.zeros(seen.sum(), int), 4)
        error = plain.predict(levels, presence[out][:, seen]) - observed[:, out]
        assert same_partition(result.group.values[3, seen], levels[3])
        assert not result.group.values[:, ~seen].any()
        expected = 1 - np.sum(error**2) / np.sum((observed[:, out] - observed[:, ~out].mean()) ** 2)
        assert result.heldout_efficiency.sel(sigma=4).item() == pytest.approx(expected)
    first, second = tree.group.sel(sigma=3).values[1:, :2].T
    assert (first == 0).sum() == 1
    assert tree.support.sel(sigma=3)[0, 1] == pytest.approx(np.mean((first == second)[first > 0]))


def test_each_baseline_wins_on_its_own_kind_of_data():
    rng = np.random.default_rng(1)
    presence, noise = rng.random((900, 30)) < 0.2, rng.normal(size=900)
    presence[:, :2] |= presence.sum(axis=1, keepdims=True) < 2
    effects = {
        "ridge": presence @ rng.normal(size=30),
        "richness": 8 * np.log(presence.sum(axis=1)),
    }
    for name, effect in effects.items():
        tree = bd.fit_groups(table_of(presence, mass=effect + noise), "mass", permutations=0)
        scores = {n: tree[f"heldout_{n}"].mean().item() for n in effects}
        assert max(scores, key=scores.get) == name
        assert scores[name] == pytest.approx(1 - noise.var() / (effect + noise).var(), abs=0.02)


def test_a_p_value_rests_on_as_many_shuffles_as_can_change_it(cedar):
    tree = bd.fit_groups(cedar, "y2006", permutations=45, replicates=0)
    assert (tree.split_p_value.sel(sigma=2), tree.split_shuffles.sel(sigma=2)) == (1 / 46, 45)
    failed = tree.sel(sigma=tree.selected_sigma + 1)
    assert failed.split_p_value == 2 / failed.split_shuffles > 0.05
    assert tree.split_p_value.count() == tree.selected_sigma


def test_with_no_test_the_groups_are_the_papers(cedar):
    tree = bd.fit_groups(cedar, "y2004", permutations=0, replicates=2)
    assert tree.selected_sigma == tree.paper_sigma == 4
    np.testing.assert_array_equal(tree.selected_group, tree.group.sel(replicate=0, sigma=4))
    assert tree.split_p_value.isnull().all()
