"""What each figure draws, against the numbers of its run."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import biodivdask as bd

pytestmark = pytest.mark.xdist_group("results")


@pytest.fixture
def best(demo_run):
    return bd.best_fit(demo_run).load()


@pytest.fixture
def posterior(demo_run):
    return demo_run["posterior"].to_dataset().sel(K=5).load()


@pytest.fixture
def tree(demo_run):
    return demo_run["groups"].to_dataset().load()


def line(panel, label):
    [found] = [each for each in panel.lines if each.get_label() == label]
    return found.get_ydata()


def test_choice_of_k(demo_run):
    fits, (score, agreement) = demo_run["communities"], bd.figures.choice_of_k(demo_run).axes
    for panel, curve in (score, fits.heldout_shortfall), (agreement, fits.stability):
        *_, drawn, chosen = panel.lines
        assert_allclose(drawn.get_xydata(), np.c_[fits.K, curve])
        assert chosen.get_xdata()[0] == fits.selected_K
    ends = np.array(score.collections[0].get_segments())[..., 1]
    errors = np.outer(fits.heldout_error, [-1.645, 1.645])
    assert_allclose(ends, fits.heldout_shortfall.values[:, None] + errors)


@pytest.mark.slow
def test_choice_of_k_under_the_papers_model(forest):
    fits = bd.fit_communities(forest, "2:4", 2, model="independent")
    axes = bd.figures.choice_of_k(fits).axes
    curves = (
        fits.aic.min("replicate") - fits.aic.min(),
        fits.heldout.mean("replicate"),
        fits.stability,
    )
    for panel, curve in zip(axes, curves, strict=True):
        *_, drawn, chosen = panel.lines
        assert_allclose(drawn.get_xydata(), np.c_[fits.K, curve])
        assert chosen.get_xdata()[0] == fits.selected_K


def test_splits_join_each_community_to_its_nearest(demo_run, best):
    [panel] = bd.figures.splits(demo_run).axes
    smaller = bd.best_fit(demo_run, 4).phi.values
    nearest = np.abs(best.phi.values[:, None] - smaller).sum(axis=2).argmin(axis=1)
    expected = [[(4, old + 1), (5, new + 1)] for new, old in enumerate(nearest)]
    assert_allclose(panel.collections[2].get_segments(), expected)


def test_profiles(demo_run, posterior):
    for number, panel in enumerate(bd.figures.profiles(demo_run).axes, 1):
        own = posterior.sel(community=number)
        leading = own.sortby(-own.phi).isel(species=slice(7))
        assert panel.get_title("left").startswith(
            f"{number} (simulated {leading.species.values[0]} "
        )
        assert_allclose([bar.get_width() for bar in panel.patches], 100 * leading.phi)
        ends = np.array(panel.collections[0].get_segments())[..., 0]
        assert_allclose(ends, 100 * np.c_[leading.phi_low, leading.phi_high])
        labels = [label.get_text() for label in panel.get_yticklabels()]
        assert labels == [f"simulated {code}" for code in leading.species.values]


def test_shares_fill_each_communitys_mean_share(demo_run, best):
    steps = [patch.get_data() for patch in bd.figures.shares(demo_run).axes[0].patches]
    areas = [np.average(tops - bases, weights=np.diff(edges)) for tops, edges, bases in steps]
    assert_allclose(areas, best.theta.mean("plot"), atol=0.002)
    assert_allclose(steps[-1].values, 1, atol=1e-5)


def test_along(demo_run, posterior):
    by_year = posterior.theta_unshrunk.groupby(demo_run["data"].year.load()).mean()
    for number, panel in enumerate(bd.figures.along(demo_run, "year").axes, 1):
        expected = np.c_[by_year.year, by_year.sel(community=number)]
        assert_allclose(panel.lines[0].get_xydata(), expected, atol=1e-5)


def test_maps(demo_run, best):
    data = demo_run["data"]
    for number, panel in enumerate(bd.figures.maps(demo_run).axes, 1):
        [dots] = panel.collections
        drawn = np.c_[dots.get_offsets(), dots.get_array()]
        expected = np.c_[data.lon, data.lat, best.theta.sel(community=number)]
        assert_allclose(np.unique(drawn, axis=0), np.unique(expected, axis=0))


def test_ternary(demo_run, posterior):
    dots, arrows = bd.figures.ternary(demo_run, corners=[2, 4]).axes[0].collections
    left, right = posterior.theta.sel(community=[2, 4]).values.T
    rest = 1 - left - right
    assert_allclose(dots.get_offsets(), np.c_[right + rest / 2, rest * 3**0.5 / 2], atol=1e-5)
    first = demo_run["change"].to_dataset().isel(pair=0)
    rise = (first.theta_before - first.theta_after).sel(community=[2, 4]).sum()
    assert arrows.V[0] == pytest.approx(rise.item() * 3**0.5 / 2, abs=1e-5)


def test_change_scatter_and_map(demo_run):
    change = demo_run["change"].to_dataset().load()
    scatters, maps = bd.figures.change_scatter(demo_run).axes, bd.figures.change_map(demo_run).axes
    for number, scatter in enumerate(scatters, 1):
        own = change.sel(community=number)
        assert_allclose(
            scatter.collections[0].get_offsets(), np.c_[own.theta_before, own.theta_after]
        )
        [mesh] = maps[number - 1].collections
        corners = mesh.get_coordinates().data
        columns, rows = (
            np.digitize(own.lon, corners[0, :, 0]),
            np.digitize(own.lat, corners[:, 0, 1]),
        )
        at_pairs = mesh.get_array()[rows - 1, columns - 1]
        assert np.corrcoef(at_pairs, own.pair_change)[0, 1] > 0.5
        assert at_pairs.mean() == pytest.approx(100 * own.change.item(), abs=0.3)


def test_scores(demo_run, tree):
    level, so_far, aicc, held_out = bd.figures.scores(demo_run).axes
    whole = tree.sel(replicate=0)
    for panel, label, expected in [
        (level, "R²", whole.r2),
        (level, "Efficiency", whole.efficiency),
        (level, "Predicting ratio", whole.predicting_ratio),
        (so_far, "R²", whole.r2_tree),
        (so_far, "Efficiency", whole.efficiency_tree),
        (held_out, "Tree, held out", tree.heldout_efficiency.mean("replicate")),
        (held_out, "By ridge", tree.heldout_ridge.mean()),
        (held_out, "By richness", tree.heldout_richness.mean()),
    ]:
        assert_allclose(line(panel, label), expected)
    assert_allclose(aicc.lines[0].get_ydata(), whole.aicc_tree - whole.aicc_tree.min())


def test_species_tree(demo_run, tree):
    branches, leaves = bd.figures.species_tree(demo_run, 3).axes
    listed = [re.findall(r"simulated\s(\d+)", text.get_text()) for text in leaves.texts]
    assert sorted(listed, key=lambda codes: (len(codes), codes))[:2] == [["1"], ["18"]]
    group = tree.group.sel(replicate=0, sigma=2).values
    parted = 1 - tree.support.sel(sigma=2).values[np.ix_(group == 1, group == 2)]
    assert branches.texts[-1].get_text() == f"{np.nanmean(parted):.0%}"


def test_modelled_and_motifs(demo_run, tree):
    level = tree.sel(sigma=3, function="biomass")
    bars, dots = bd.figures.modelled(demo_run, 3).axes[0].collections
    assert_allclose(dots.get_offsets(), np.c_[level.observed, level.modelled])
    assert_allclose(np.array(bars.get_segments())[:, 1, 1], level.predicted)

    [panel] = bd.figures.motifs(demo_run, 3).axes
    group = level.group.sel(replicate=0).values
    motif = ["+".join(map(str, np.unique(group[held]))) for held in level.presence.values]
    by_motif = pd.Series(level.observed.values).groupby(motif)
    medians = [each.get_xdata()[0] for each in panel.lines if each.get_linewidth() == 2]
    drawn = dict(zip((label.get_text() for label in panel.get_yticklabels()), medians, strict=True))
    assert drawn == {f"{name} (n = {len(own):,})": own.median() for name, own in by_motif}


def test_cube(demo_run):
    [image] = bd.figures.cube(demo_run, "r2_tree").axes[0].images
    cube = demo_run["cube"]
    expected = cube.r2_tree.mean("replicate").sel(sigma=slice(1, cube.K.values[-1]))
    assert_allclose(image.get_array().filled(np.nan), expected)


def test_many_plots_are_drawn_as_the_means_and_counts_of_cells(demo_run, best, tree, monkeypatch):
    for module in "communities.figures.maps", "groups.figures":
        monkeypatch.setattr(f"biodivdask.analyses.{module}.MOST_POINTS", 10)
    data, [mesh] = demo_run["data"], bd.figures.maps(demo_run).axes[1].collections
    corners = mesh.get_coordinates().data
    cell = np.digitize(data.lat, corners[1:-1, 0, 1]), np.digitize(data.lon, corners[0, 1:-1, 0])
    means = best.theta.sel(community=2).to_series().groupby(list(cell)).transform("mean")
    assert_allclose(mesh.get_array()[cell], means, rtol=1e-5, atol=1e-7)

    [hexagons] = bd.figures.modelled(demo_run, 3).axes[0].collections
    centre = np.average(hexagons.get_offsets(), axis=0, weights=hexagons.get_array())
    assert hexagons.get_array().sum() == tree.sizes["plot"]
    assert_allclose(centre, [tree.observed.mean(), tree.modelled.sel(sigma=3).mean()], rtol=0.01)
