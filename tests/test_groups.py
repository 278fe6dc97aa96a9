"""The tree and its statistics, against the paper, functClust and plain NumPy."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import sparse

import biodivdask as bd
from biodivdask.methods.simulation.data import simulate_function

from .plain_groups import Plain, same_partition
from .support import members, table_of

UNVALIDATED = {"replicates": 0, "permutations": 0, "progress": False}
AS_GIVEN = {"min_species": 1, "repeats": "keep", **UNVALIDATED}
LIFE_FORMS = "F C3 L C4 F C3 C3 L F L F C4 L C3 C4 C4"


def at_the_papers(tree, *names):
    level = tree.sel(replicate=0, sigma=tree.paper_sigma)
    return [round(level[name].item(), 4) for name in names]


def test_langenheder_gives_the_papers_tree(shared):
    tree = bd.fit_groups(shared / "community" / "langenheder_xylose_48h.csv", "oxidation")
    assert (tree.sizes["plot"], tree.validated_sigma, tree.paper_sigma) == (57, 4, 4)
    assert members(tree, 3) == ["SL104", "SL106 SL197 SLWC2", "SL187 SL68"]
    assert members(tree, 4) == ["SL104", "SL106 SL197 SLWC2", "SL187", "SL68"]
    assert at_the_papers(tree, "r2_tree", "efficiency_tree", "motifs") == [0.8960, 0.8394, 12]
    assert tree.sizes["sigma"] == 5


def test_cedar_creek_gives_the_papers_tree(cedar):
    tree = bd.fit_groups(cedar, "y2004")
    assert (len(set(tree.row.values)), tree.validated_sigma, tree.paper_sigma) == (53, 6, 4)
    assert members(tree, 4) == [
        "Achmi Agrsm Andge Elyca Koecr Poapr Schsc",
        "Amocan Asctu Monfi Panvi Petpu Sornu",
        "Lesca Liaas",
        "Luppe",
    ]
    assert at_the_papers(tree, "r2_tree", "efficiency_tree", "motifs") == [0.9646, 0.8190, 11]
    assert tree.split_p_value.sel(sigma=2) == 1 / 200
    apart = bd.group_table(tree).query("group > 1")["group"].to_dict()
    assert apart == {"Amocan": 2, "Lesca": 2, "Liaas": 2, "Luppe": 3}


def test_functclusts_partitions_give_its_statistics(shared, cedar):
    published = pd.read_csv(shared / "community" / "cedar_creek_functclust.csv")
    single_years = published[~published["case"].str.contains("+", regex=False)]
    assert len(single_years) == 24
    for row in single_years.itertuples():
        year, model, mean = row.case.replace("-means", "").split()
        partition = dict(zip(cedar.species.values, row.groups.split(), strict=True))
        tree = bd.fit_groups(
            cedar, year, model=model, mean=mean, partition=partition, **UNVALIDATED
        )
        level = tree.sel(replicate=0, sigma=row.sigma)
        for name in "r2", "efficiency", "predicting_ratio":
            assert level[name].item() == pytest.approx(getattr(row, name), abs=1e-6)


def test_the_search_does_not_give_up_where_functclusts_does(cedar):
    tree = bd.fit_groups(cedar, "y2005", **UNVALIDATED)
    assert tree.r2.sel(replicate=0, sigma=4).item() == pytest.approx(0.9028, abs=5e-5)


@st.composite
def problems(draw, most_species=9):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    plots, species = draw(st.integers(6, 40)), draw(st.integers(2, most_species))
    presence = rng.random((plots, species)) < draw(st.sampled_from([0.15, 0.4, 0.8]))
    presence[np.arange(plots), rng.integers(species, size=plots)] = True
    twins = draw(st.lists(st.integers(0, species - 1), max_size=2))  # always occur together
    presence = np.column_stack([presence, presence[:, twins]])
    presence = presence[:, presence.any(axis=0)]
    shape = draw(st.integers(1, 2)), plots
    tied = draw(st.booleans())
    functions = rng.integers(1, 4, shape) * 1.0 if tied else rng.lognormal(size=shape)
    assume(presence.shape[1] > 1 and np.ptp(functions, axis=1).all())
    model = draw(st.sampled_from(["species", "motif"]))
    mean = draw(st.sampled_from(["arithmetic", "geometric"]))
    return Plain(presence, functions, rng.uniform(0.2, 2, shape[0]), model, mean)


def fitted(plain, **options):
    functions = {f"f{number}": values for number, values in enumerate(plain.functions)}
    return bd.fit_groups(
        table_of(plain.presence, **functions),
        list(functions),
        weights=plain.weights,
        model=plain.model,
        mean=plain.mean,
        **AS_GIVEN | options,
    )


def assert_is_the_plain_tree(tree, plain, start):
    levels = plain.tree(start, tree.sizes["sigma"])
    for sigma, (group, scores) in enumerate(zip(levels, plain.scores(levels), strict=True), 1):
        level = tree.sel(replicate=0, sigma=sigma)
        assert same_partition(level.group.values, group)
        assert set(level.group.values) == set(range(1, sigma + 1))
        for name, value in scores.items():
            np.testing.assert_allclose(level[name], value, rtol=1e-8, atol=1e-9, err_msg=name)


@settings(max_examples=150)
@given(problems(most_species=20))
def test_the_divisive_tree_is_the_plain_one(plain):
    species = plain.presence.shape[1]
    tree = fitted(plain, max_groups=1000)
    assert tree.sizes["sigma"] == species
    assert_is_the_plain_tree(tree, plain, np.zeros(species, int))


@given(problems())
def test_the_agglomerative_tree_is_the_plain_one(plain):
    tree = fitted(plain, method="agglomerative", max_groups=1000)
    assert_is_the_plain_tree(tree, plain, np.arange(plain.presence.shape[1]))


@pytest.mark.slow
@pytest.mark.parametrize("model", ["species", "motif"])
def test_more_than_64_groups(model):
    rng = np.random.default_rng(3)
    presence = np.eye(70, dtype=bool) | (rng.random((70, 70)) < 0.02)
    # Plots that differ only in the last species, so that the last groups still decide motifs.
    presence = np.vstack(
        [presence, presence[:20] | (rng.random((20, 70)) < np.arange(70) // 64 / 3)]
    )
    plain = Plain(presence, rng.normal(size=(1, 90)), np.ones(1), model)
    assert_is_the_plain_tree(fitted(plain, max_groups=70), plain, np.zeros(70, int))


@given(problems(), st.integers(0, 2**32))
def test_new_plots_get_the_plain_prediction_and_fall_back_up_the_tree(plain, seed):
    tree = fitted(plain, max_groups=4)
    levels = tree.group.sel(replicate=0).values - 1
    new = np.random.default_rng(seed).random((20, plain.presence.shape[1])) < 0.4
    new[0] = True
    predicted = bd.predict_function(tree, table_of(new), sigma=len(levels))
    np.testing.assert_allclose(predicted.predicted, plain.predict(levels, new), rtol=1e-9)
    seen = sum(~np.isnan(plain.estimate(group, new, True)[0]) for group in levels)
    assert predicted.sigma_used.values.tolist() == seen.tolist()


def test_new_plots_are_matched_by_species_name(cedar, tmp_path):
    bd.fit_groups(cedar, "y2004", store=tmp_path, **UNVALIDATED)
    run = bd.open_run(tmp_path)
    shuffled = bd.predict_function(run, cedar.isel(species=slice(None, None, -1)))
    fit = run["groups"].modelled.sel(sigma=2)
    np.testing.assert_allclose(
        bd.predict_function(run, cedar, 2).predicted.sel(plot=fit["plot"]), fit
    )
    np.testing.assert_allclose(shuffled.predicted, bd.predict_function(run, cedar).predicted)
    new = pd.DataFrame({"site": ["a", "b"], "Luppe": [1, 0], "Poapr": [3, 0], "Oak": [1, 1]})
    predicted = bd.predict_function(run["groups"], new)
    assert predicted.unknown_species.values.tolist() == [1, 1]
    assert predicted.predicted.isnull().values.tolist() == [[False, True]]
    with pytest.raises(bd.InputError, match="none of these species"):
        bd.predict_function(run, new[["site", "Oak"]])
    with pytest.raises(bd.InputError, match="levels 1 to 7"):
        bd.predict_function(run, new, sigma=8)


def test_a_given_partition_is_scored_and_grown_both_ways(cedar):
    forms = pd.Series(LIFE_FORMS.split(), cedar.species.values)
    tree = bd.fit_groups(cedar, "y2004", partition=forms, max_groups=6, **UNVALIDATED)
    rows = tree.isel(plot=np.unique(tree.row, return_index=True)[1])
    plain = Plain(rows.presence.values, rows.observed.values, np.ones(1))
    assert_is_the_plain_tree(rows, plain, pd.factorize(forms)[0])
    assert tree.given_group.values.tolist() == LIFE_FORMS.split()


def test_the_table_of_motifs(cedar):
    tree = bd.fit_groups(cedar, "y2004", repeats="keep", **UNVALIDATED)
    motifs = bd.motif_table(tree, sigma=2).loc["y2004"]
    mixed = cedar.sel(plot=tree["plot"])
    lupin = mixed.y2004.values[mixed.counts.sel(species="Luppe") > 0]
    assert motifs.index.tolist() == ["1+2", "1"]
    assert motifs["plots"].tolist() == [len(lupin), 56 - len(lupin)]
    assert motifs.loc["1+2", "mean"] == pytest.approx(lupin.mean())


def test_units_and_offsets_of_the_functions_do_not_matter(cedar):
    both = bd.fit_groups(cedar, ["y2004", "y2005"], **UNVALIDATED)
    changed = cedar.assign(y2004=cedar.y2004 * 1e-12, y2005=cedar.y2005 + 1e7)
    again = bd.fit_groups(changed, "Y2004,y2005", weights="3,3", **UNVALIDATED)
    np.testing.assert_array_equal(again.group, both.group)
    np.testing.assert_allclose(again.efficiency_tree, both.efficiency_tree, atol=1e-9)


def test_planted_groups_are_found_exactly():
    rng = np.random.default_rng(0)
    presence, planted = rng.random((2048, 16)) < 0.25, np.repeat(range(4), [1, 2, 6, 7])
    function = simulate_function(sparse.csr_array(presence), planted)
    tree = bd.fit_groups(table_of(presence, biomass=function), "biomass")
    assert same_partition(tree.group.sel(replicate=0, sigma=4).values, planted)
    np.testing.assert_array_equal(tree.support.sel(sigma=4), planted[:, None] == planted)
    assert tree.heldout_efficiency.mean("replicate").idxmax() == 4
    assert same_partition(tree.selected_group.values, planted)
    assert tree.split_shuffles.sel(sigma=4) == 20
    assert tree.p_value == 1 / 21


def test_importance_is_the_tree_without_each_species(cedar):
    tree = bd.fit_groups(cedar, "y2004", importance=True, max_groups=4, **UNVALIDATED)
    assert tree.efficiency_without.sel(sigma=4).idxmin() == "Luppe"
    rows = tree.isel(plot=np.unique(tree.row, return_index=True)[1]).drop_sel(species="Lesca")
    plain = Plain(rows.presence.values, rows.observed.values, np.ones(1))
    levels = plain.tree(np.zeros(15, int), 4)
    without = tree.sel(species="Lesca")
    expected = [scores["efficiency_tree"] for scores in plain.scores(levels)]
    np.testing.assert_allclose(without.efficiency_without, expected)
    pairs = [np.triu(g[:, None] == g, 1) for g in (levels[3], rows.group.values[0, 3])]
    jaccard = (pairs[0] & pairs[1]).sum() / (pairs[0] | pairs[1]).sum()
    assert without.importance.sel(sigma=4).item() == pytest.approx(1 - jaccard)
