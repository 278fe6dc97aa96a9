"""The published tables, against their shapes and totals."""

import pandas as pd
import pytest

import biodivdask as bd
from biodivdask.data.dataset import sparse_counts, without_nan

from .tables import as_advised


def years(*numbers):
    return {"metadata": ["block", "sown_richness", *(f"biomass_{year}" for year in numbers)]}


FUNCTION, PLACE = {"metadata": "function"}, "lon,lat,basal_area"


@pytest.mark.parametrize(
    ("file", "layout", "shape", "total"),
    [
        ("portal_counts", {"join": "portal_samples"}, (436, 21), 25_963),
        ("portal_counts_adjusted", {}, (436, 21), 26_540),
        ("portal_published_phi", {"transpose": True}, (4, 21), 4),
        ("portal_published_theta", {}, (436, 4), 436),
        ("bci_counts", {"join": "bci_sites"}, (50, 225), 21_457),
        ("mite_counts", {"join": "mite_sites"}, (70, 35), 9_800),
        (
            "costa_rica_trees_long",
            {"plot": "site,year", "join": "costa_rica_sites"},
            (110, 321),
            122_391,
        ),
        ("costa_rica_trees_long", {"plot": "subplot,year"}, (10_993, 321), 122_391),
        ("microbiome_counts_long", {}, (2179, 2699), 347_980_987),
        ("utah_trees_presence", {}, (386, 13), None),
        ("bbs_detections", {"join": "bbs_sites"}, (3080, 383), 710_702),
        ("langenheder_xylose_48h", {"metadata": "oxidation"}, (63, 6), 6 * 32),
        ("cedar_creek_biomass", {"metadata": "y2004,y2005,y2006"}, (91, 16), None),
        ("jena_biomass", years(2003, *range(2005, 2025)), (76, 60), None),
        ("clark_butyrate", FUNCTION, (1562, 25), None),
        ("kuebbing_biomass", FUNCTION, (281, 8), None),
        ("ghedini_phytoplankton", FUNCTION, (51, 5), None),
        ("east_counts_1223x42", {"metadata": PLACE}, (1223, 42), None),
        ("east_counts_1617x98", {}, (1617, 98), 157_859),
        ("east_density_9149x263", {"metadata": f"{PLACE},standAge"}, (9149, 263), None),
        (
            "south_biomass_46711x20",
            {"plot": "PLT_CN", "metadata": "pltID,YEAR,LON,LAT"},
            (46_711, 20),
            None,
        ),
    ],
)
def test_real_tables_read_to_their_shapes_and_totals(shared, file, layout, shape, total):
    def path(name):
        return next(shared.rglob(f"{name}.csv*"))

    data = bd.read_table(
        path(file), **layout | ({"join": path(layout["join"])} if "join" in layout else {})
    )
    total = total or pd.read_csv(path(file))[data.species.values].sum().sum()
    assert (data.counts.shape, data.counts.sum().item()) == (shape, pytest.approx(total, abs=1e-2))
    assert "unjoined_plot" not in data.coords
    if "metadata" in layout:
        advised, question = as_advised(path(file))
        assert "--metadata" in question
        assert (sparse_counts(advised) != sparse_counts(data)).nnz == 0


@pytest.mark.parametrize(
    ("file", "shape", "total", "question"),
    [
        ("kinds/pyrenees_birds_presence.csv", (182, 51), 1639, ""),
        ("kinds/australia_birds_presence.csv.gz", (791, 888), 127_584, ""),
        ("kinds/lichen_pastures_cover.csv", (24, 44), 2417.72, ""),
        ("kinds/kelp_forest_cover.csv", (836, 132), 80_906.25, "--blank missing"),
        ("kinds/bryce_classes.csv", (160, 169), 1539.6, ""),
        ("kinds/dune_classes.csv", (20, 30), 685, ""),
        ("kinds/spiders_counts.csv", (28, 12), 3337, ""),
        ("kinds/finland_birds_counts.csv", (2826, 132), 733_968, ""),
        ("kinds/ldacov_simulated_counts.csv", (1000, 100), 99_923, ""),
        ("kinds/tikus_corals_cover.csv", (60, 75), 22_701, ""),
        ("kinds/cedar_creek_nitrogen_biomass.csv", (40, 56), 21_880.99, ""),
        ("kinds/ph_streams_biomass.csv", (10, 182), 405_867.64, "--merge"),  # of its 185 columns
        ("community/costa_rica_trees_long.csv", (10_993, 321), 122_391, "--plot site,subplot,year"),
        ("community/portal_published_phi.csv", (4, 21), 4, "--transpose"),
    ],
)
def test_a_real_table_needs_at_most_the_flags_that_it_is_offered(
    shared, file, shape, total, question
):
    data, asked = as_advised(shared / file)
    assert question in asked.rpartition("\n")[2] if question else not asked
    found = without_nan(sparse_counts(data)).sum()
    assert (data.counts.shape, found) == (shape, pytest.approx(total, abs=1e-2))
    assert ("not_counts" in data.attrs) == ("dune" in file)


@pytest.mark.parametrize(
    ("file", "reason"),
    [
        ("portal_samples", "do not look like species: 'date'"),
        ("costa_rica_sites", "not a number"),
        ("bci_sites", "do not look like species: 'UTM.EW'"),
        ("mite_sites", "do not look like species: 'x'"),
        ("bbs_sites", "do not look like species: 'latitude'"),
        ("microbiome_taxa", "species column"),
        ("cedar_creek_functclust", "not a number"),
    ],
)
def test_real_tables_that_hold_no_community_are_refused(shared, file, reason):
    with pytest.raises(bd.InputError, match=reason):
        bd.read_table(shared / "community" / f"{file}.csv")
