"""Totals from FIA's strata, against published figures and simulated states."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import biodivdask as bd
from biodivdask.methods.mixture.align import match
from biodivdask.methods.simulation.data import simulate_forest
from biodivdask.methods.survey.strata import Domains

from .inventories import HECTARES_PER_ACRE, simulate_state

BRIEF = {"k": 1, "replicates": 1, "starts": 1, "sweeps": 128, "workers": 1, "progress": False}
PHI = simulate_forest(10, 60, 3, seed=2).phi
SQUARE_FOOT, SHORT_TON = 0.3048**2 * (np.pi / 576) / 0.005454, 0.90718474  # FIA rounds pi / 576


@pytest.fixture
def island(shared):
    return shared / "fia" / "RI_CSV.zip"


def with_error(estimates, name, measure, unit):
    at = estimates.sel(domain="all", measure=measure)
    return float(at[name]) / unit, float(100 * at[f"{name}_se"] / at[name])


def per_acre(estimates, measure, unit=1):
    return with_error(estimates, "per_hectare", measure, unit / HECTARES_PER_ACRE)


@pytest.mark.parametrize(
    ("evaluation", "expected"),
    [
        (441301, [(367371.9, 3.5766), (466.7785, 6.6393), (118.7532, 3.0942), (71.5260, 3.9712)]),
        ("latest", [(366958.7, 3.5320), (426.7119, 6.6315), (122.1143, 3.0571), (75.6564, 3.8748)]),
    ],
)
def test_rhode_island_to_five_digits(island, evaluation, expected):
    estimates = bd.estimate(island, evaluation=evaluation, **BRIEF)
    found = [
        with_error(estimates, "total", "area", HECTARES_PER_ACRE),
        per_acre(estimates, "stems"),
        per_acre(estimates, "basal_area", SQUARE_FOOT),
        per_acre(estimates, "biomass", SHORT_TON),
    ]
    np.testing.assert_allclose(found, expected, rtol=2e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("year", "published"),
    [
        (13, (467, 6.64, 119, 3.09, 123)),
        (14, (466, 6.73, 120, 3.09, 123)),
        (15, (444, 6.40, 121, 3.06, 124)),
        (16, (450, 6.46, 123, 2.94, 125)),
        (17, (441, 6.66, 123, 3.01, 125)),
        (18, (427, 6.63, 122, 3.06, 127)),
    ],
)
def test_the_figures_that_rfia_publishes(island, year, published):
    estimates = bd.estimate(island, evaluation=f"44{year}01", **BRIEF)
    found = *per_acre(estimates, "stems"), *per_acre(estimates, "basal_area", SQUARE_FOOT)
    assert (*(float(f"{each:.3g}") for each in found), estimates.plots[0]) == published


@pytest.mark.slow
def test_communities_and_domains_add_up_and_a_condition_gives_a_domain(island):
    estimates = bd.estimate(island, domains="ownership,county", **BRIEF | {"k": 3})
    shared_out = estimates.community_total.sum("community") + estimates.unassigned_total
    np.testing.assert_allclose(shared_out, estimates.total)
    assert 0 < estimates.unassigned_total[0, 0] < 0.01 * estimates.total[0, 0]
    np.testing.assert_allclose(
        estimates.community_total[1:].sum("domain"), estimates.community_total[0]
    )
    own = bd.estimate(island, where=["ownership=private", "county=44007"], **BRIEF)
    for name in "total", "total_se", "per_hectare_se", "plots":
        np.testing.assert_allclose(own[name][0], estimates[name].sel(domain="private, 44007"))


@pytest.mark.slow
def test_a_condition_on_species_gives_their_totals(island):
    rare = bd.estimate(island, where="species=43,316,833", **BRIEF)
    common = bd.estimate(island, where="species=316,833", **BRIEF)
    assert per_acre(rare, "stems")[0] - per_acre(common, "stems")[0] == pytest.approx(
        0.247, abs=5e-4
    )


@pytest.mark.slow
def test_the_command_a_study_and_their_outputs(island, tmp_path, cli):
    flags = [f"--{name}={value}" for name, value in BRIEF.items() if name != "progress"]
    status, out, _ = cli("estimate", island, "--years=2009:2013", "--store", tmp_path, *flags)
    assert (status, "(evaluation 441301)" in out, "148,670 (3.6)" in out) == (0, True, True)
    for evaluation in 441301, 441801:
        (study := tmp_path / "yearly.toml").write_text(
            f"inputs = '{island}'\nstore = '.'\n[estimate]\nevaluation = {evaluation}\n"
            "domains = 'RESERVCD'\n[communities]\nk = 2\nreplicates = 1\nstarts = 1\nsweeps = 128"
        )
        assert "blocks of stands" in cli("run", study, "--dry-run")[1]
        run = bd.run_study(study, workers=1)
    assert run["estimates"].domain.values.tolist() == ["all", "0", "1"]
    areas = bd.stack_runs(tmp_path, "estimates/community_total", selected=True)
    areas = areas.sel(domain="all", measure="area").sum("community")
    np.testing.assert_allclose(areas, [148_670, 148_503], rtol=0.02)
    assert "148,503 ha" in bd.write_report(tmp_path).read_text()
    bd.export(tmp_path, tmp_path / "out")
    table = pd.read_csv(tmp_path / "out" / "community_estimates.csv")
    np.testing.assert_allclose(
        table["community_total"], run["estimates"].community_total.values.ravel()
    )


@pytest.mark.parametrize(
    ("file", "flags", "message"),
    [
        ("older_release/RI_CSV.zip", [], "no evaluation for STATECD '44'.*POP_STRATUM"),
        ("RI_CSV.zip", ["--evaluation=441803"], "no evaluation '441803' of area.*'441801'"),
        ("RI_CSV.zip", ["--evaluation=441301,441801"], "overlap"),
        ("RI_CSV.zip", ["--years=2004:2008"], "that ends by 2008"),
        ("RI_CSV.zip", ["--domains=colour"], "no 'colour'"),
        ("RI_CSV.zip", ["--bin=county"], "no --bin"),
        ("RI_CSV.zip", ["--where=biomass>9"], "by their biomass"),
        ("matrices/east_counts_1617x98.csv.gz", [], "the input is a table"),
    ],
)
def test_what_cannot_be_estimated_is_refused(shared, tmp_path, cli, file, flags, message):
    status, _, errors = cli("estimate", shared / "fia" / file, "--store", tmp_path, *flags)
    assert status == 2
    assert pd.Series(errors).str.contains(message).all(), errors


def test_strata_that_lack_a_visit_are_refused_and_unmeasured_trees_are_not_zero(tmp_path):
    state = simulate_state(PHI, 90, 0)
    state.tables["TREE"].loc[::10, "DRYBIO_AG"] = None
    estimates = bd.estimate(state.write(tmp_path), **BRIEF)
    assert estimates.total[0].isnull().to_series().to_dict() == {
        **dict.fromkeys(["area", "stems", "basal_area", "carbon"], False),
        "biomass": True,
    }
    state.tables["POP_PLOT_STRATUM_ASSGN"].drop(index=3, inplace=True)
    with pytest.raises(bd.InputError, match=r"The strata have 90 visits, but .* 89"):
        bd.estimate(state.write(tmp_path), **BRIEF)


def test_states_add_up_and_a_part_of_one_is_not_taken_for_it(tmp_path):
    """As in Texas, where the east has evaluations of its own."""
    states = [
        simulate_state(PHI, 90, 1, code=code, last=last) for code, last in [(48, 2018), (5, 2021)]
    ]
    tables = states[0].tables
    assigned = tables["POP_PLOT_STRATUM_ASSGN"]
    for kind, east in {
        "POP_EVAL": tables["POP_EVAL"].assign(CN=7, END_INVYR=2021, LOCATION_NM="East"),
        "POP_EVAL_TYP": tables["POP_EVAL_TYP"].assign(EVAL_CN=7),
        "POP_ESTN_UNIT": tables["POP_ESTN_UNIT"].assign(CN=7, AREA_USED=5e5),
        "POP_PLOT_STRATUM_ASSGN": assigned[:20],
    }.items():
        tables[kind] = pd.concat([tables[kind], east.assign(EVALID=482121)])
    for state, name in zip(states, ["TX", "AR"], strict=True):
        state.write(tmp_path, name)
    estimates = bd.estimate(tmp_path, **BRIEF)
    assert estimates.covers.values.tolist() == ["AR 2017-2021", "TX 2014-2018"]
    np.testing.assert_allclose(estimates.total[1:].sum("domain"), estimates.total[0])
    np.testing.assert_allclose(
        (estimates.total_se[1:] ** 2).sum("domain"), estimates.total_se[0] ** 2
    )


@given(st.integers(0, 2**32))
def test_totals_are_those_of_the_plain_formula(seed):
    rng = np.random.default_rng(seed)
    sizes, hectares, spread = rng.integers(2, 9, 3), rng.uniform(1, 9, 3), rng.uniform(1, 9, 3)
    of_visit = np.repeat(range(3), sizes)
    visit, domain, values = rng.integers(len(of_visit), size=20), np.arange(20) % 2, rng.random(20)
    stratum = of_visit[visit]
    domains = Domains(domain, visit, stratum, sizes[stratum], hectares[stratum], spread[stratum])
    for own, (total, variance) in enumerate(np.hstack(domains.totals(values[:, None]))):
        by_visit = pd.Series(np.bincount(visit, values * (domain == own), len(of_visit)))
        assert total == pytest.approx(hectares @ by_visit.groupby(of_visit).mean())
        assert variance == pytest.approx(spread @ by_visit.groupby(of_visit).var())


@pytest.mark.slow
def test_a_community_is_not_claimed_for_a_state_that_lacks_it(tmp_path):
    simulate_state(PHI, 600, 3, code=9).write(tmp_path, "CT")
    simulate_state(PHI, 900, 3, code=44, abundance=np.array([1, 1, 1e-9])).write(tmp_path, "RI")
    area = bd.estimate(tmp_path, **BRIEF | {"k": 3, "sweeps": 512}).sel(measure="area")
    is_claimed = (area.community_total > 2 * area.community_total_se).sum("community")
    assert is_claimed.to_series().to_dict() == {"all": 3, "CT": 3, "RI": 2}
    assert area.community_total.min() >= 0


def fitted_state(folder, seed, **design):
    """Its communities are put in the order of the true ones."""
    state = simulate_state(PHI, 900, seed, **design)
    bd.estimate(state.write(folder / "state"), store=folder, **BRIEF | {"k": 3, "sweeps": 512})
    run = bd.open_run(folder)
    phi = run["posterior"].phi[0].to_pandas().reindex(columns=list(map(str, range(1, 61))))
    order, agreement = match(PHI, phi.fillna(0).to_numpy())
    estimates = run["estimates"].to_dataset().isel(domain=0, community=order).load()
    return state, run["data"].biomass.mean().item(), agreement, estimates


@pytest.mark.slow
def test_macroplots_and_extra_plots_give_the_same_forest(tmp_path):
    state, biomass, _, plain = fitted_state(tmp_path / "plain", 0)
    _, on_macroplots, agreement, other = fitted_state(tmp_path / "macro", 0, macroplots=True)
    assert agreement.min() > 0.9
    assert on_macroplots == pytest.approx(biomass, rel=0.04)
    for name in "total", "community_total":
        assert (abs(other[name].values - plain[name].values) <= plain[f"{name}_se"].values).all()
    *_, extra = fitted_state(tmp_path / "extra", 0, intensity=(1, 1, 5))
    for area in (each.sel(measure="area") for each in (plain, extra)):
        assert (
            abs(area.community_total - state.community_area) < 3 * area.community_total_se
        ).all()
