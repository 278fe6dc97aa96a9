"""The report as its reader meets it: its words, its numbers and its controls."""

import io
import json
import re
import shutil
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from bs4 import BeautifulSoup
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.image import imread
from matplotlib.text import Text
from numpy.testing import assert_allclose
from playwright.sync_api import expect, sync_playwright

import biodivdask as bd
from biodivdask.analyses.listed import exhibits_of
from biodivdask.display.exhibits import View
from biodivdask.display.outlines import Frame, outlines
from biodivdask.display.text import plain_names

from .drivers import BRIEF, series, smooth, surveyed
from .support import HOSTILE

pytestmark = pytest.mark.xdist_group("results")


def read(path):
    return BeautifulSoup(path.read_text(), "html.parser")


@pytest.fixture(scope="module")
def page(demo):
    return read(next(demo[0].glob("reports/*")))


def rows_of(section):
    return [[cell.text for cell in row("td")] for row in section.select_one("tbody")("tr")]


def test_it_asks_and_answers_without_the_commands_words(page):
    assert page.h1.text == "Communities and functional groups of the trees of state 99"
    assert "surveyed from 2008 to 2012" in page.h1.find_next("p").text
    assert [each.text for each in page("h2")] == [
        "What communities are the plots made of?",
        "How have the communities changed since 2003\N{EN DASH}2007?",
        "Which species govern biomass (Mg/ha)?",
        "Which communities govern biomass (Mg/ha)?",
        "Methods",
    ]
    findings = " ".join(each.text for each in page.select(".findings li"))
    assert not re.search(r"--\w|\bK =|sigma|theta|[Cc]ommunity \d+(?![\d ]+\()", findings)
    assert len(page.select(".doubt")) <= 2


def test_its_numbers_are_the_stores(page, demo_run):
    posterior = demo_run["posterior"].to_dataset().sel(K=5).load()
    change, tree = demo_run["change"].to_dataset().squeeze("region").load(), demo_run["groups"]
    communities, changes, groups, _ = page("section")
    largest = posterior.isel(community=posterior.share.argmax("community"))
    first = largest.isel(species=largest.phi.argmax("species"))
    assert f"holds {largest.share:.0%} of" in communities.text
    assert (
        f"({first.phi:.0%}, 95% interval {100 * first.phi_low:.0f} to {first.phi_high:.0%})"
        in communities.text
    )
    assert [row[1] for row in rows_of(communities)] == [f"{s:.1%}" for s in posterior.share.values]

    ends = 100 * np.array([change.change, change.change_low, change.change_high]).T
    cells = ["{:+.1f} ({:+.1f} to {:+.1f})".format(*own) for own in ends]
    assert [row[1] for row in rows_of(changes)] == cells
    fell = -ends[ends[:, 0].argmin()]
    assert (
        "fell by {0:.1f} percentage points (95% interval {2:.1f} to {1:.1f})".format(*fell)
        in changes.text
    )

    adds = [
        float(row[2].split()[0].replace(",", ""))
        for row in rows_of(groups)
        if row[2][:1] in ("+", "-")
    ]
    assert_allclose(adds, tree.effect.to_series().dropna(), rtol=0.01, atol=0.5)
    assert f"p = {tree.p_value.item():.2g}" in groups.text

    explorer = json.loads(communities.script.string)
    plots = demo_run["data"].indexes["plot"].get_indexer(explorer["places"]["labels"])
    assert_allclose(explorer["places"]["y"], demo_run["data"].lat.values[plots], atol=1e-4)
    assert [own["label"] for own in explorer["settings"]] == list("2345678")
    for setting in explorer["settings"]:
        best = bd.best_fit(demo_run, int(setting["label"]))
        for own, phi, theta in zip(
            setting["categories"], best.phi.values, best.theta.values.T, strict=True
        ):
            assert_allclose(own["values"], 100 * phi[own["members"]], atol=0.0051)
            assert_allclose(own["percent"], 100 * theta[plots], atol=0.51)
    selected, *levels = json.loads(groups.script.string)["settings"]
    for setting, group in (selected, tree.selected_group), (levels[1], tree.group[0, 1]):
        for own in setting["categories"]:
            assert len(set(group.values[own["members"]])) == 1


@pytest.mark.slow
def test_a_title_another_k_and_another_sigma(hostile, tmp_path, cli):
    flags = "--title", "Ours & <theirs>", "--k=3", "--sigma=2", "--out", tmp_path / "r.html"
    assert cli("report", "--store", hostile, *flags)[0] == 0
    page = read(tmp_path / "r.html")
    assert page.h1.text == "Ours & <theirs>"
    shares = bd.best_fit(hostile, 3).share.values
    assert [row[1] for row in rows_of(page.section)] == [f"{share:.1%}" for share in shares]
    assert "the 2 selected communities" in page("section")[-1].text
    assert "Level 2 of the paper's tree" in page.text
    assert "was not fitted" in cli("report", "--store", hostile, "--k=9")[2]


@pytest.mark.slow
def test_every_control_works_offline_and_hostile_labels_stay_text(hostile, cli):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium on PATH")
    path, requests, faults = bd.write_report(hostile), [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(offline=True)
        page.on("request", lambda request: requests.append(request.url))
        for event in "console", "pageerror", "dialog":
            page.on(event, lambda fault: faults.append(fault))
        page.goto(path.as_uri())
        page.locator("nav a").last.click()
        drawn = ""
        for box in page.locator(".explorer").all():
            expect(box.locator(".members .bars")).to_be_attached(timeout=60_000)
            for setting in range(box.locator(".setting option").count()):
                box.locator(".setting").select_option(index=setting)
                for category in range(box.locator(".category option").count()):
                    box.locator(".category").select_option(index=category)
                    drawn += "\n".join(box.locator(".members text").all_text_contents())
            box.locator(".species").fill(HOSTILE[2])
            expect(box.locator(".answer")).to_contain_text(HOSTILE[2])
            box.locator(".species").fill("dodo")
            expect(box.locator(".answer")).to_have_text("No species has that name.")
        assert all(label in drawn for label in (HOSTILE[0], HOSTILE[1], HOSTILE[4]))

        bars = page.locator(".members").first.evaluate("chart => chart.data[0].x")
        phi = bd.best_fit(hostile, 3).phi.sel(community=3).values
        assert_allclose(bars[:3], 100 * np.sort(phi)[:-4:-1], atol=0.0051)
        page.locator(".map .point").first.hover(force=True)
        expect(page.locator(".map .hovertext")).to_contain_text("Plot +p")

        for heading in page.locator("th button").all():
            heading.click()
        table = page.locator("table").first
        for order in 1, -1:
            table.get_by_text("Share of").click()
            shares = table.locator("td:nth-child(2)").all_inner_texts()
            assert shares == sorted(shares, key=lambda text: order * float(text[:-1]))
        for summary in page.locator("summary").all():
            summary.click()
        text = page.inner_text("body")
        assert page.locator("td b, li b, .findings i, h2 i, .explorer img").count() == 0

        page.set_viewport_size({"width": 380, "height": 800})
        page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
        page.emulate_media(media="print")
        expect(page.locator(".explorer").first).to_be_hidden()

        still = browser.new_page(offline=True, java_script_enabled=False)
        still.goto(path.as_uri())
        widths = [image.bounding_box()["width"] for image in still.locator("img").all()]
        expect(still.locator(".explorer").first).to_be_hidden()
    assert {url.partition("#")[0] for url in requests if url[:5] != "data:"} == {path.as_uri()}
    assert faults == []
    assert len(widths) == len(exhibits_of(bd.open_run(hostile), View())) >= 10 and min(widths) > 300
    assert all(label in text for label in [*HOSTILE, "<script>alert(1)</script>", "-<i>mass"])
    assert "at K = 2, 3 with 2 restarts" in text


@pytest.fixture(scope="module")
def meadow(tmp_path_factory):
    """Effects and shifts, on long names across the date line; then again without ten plots."""
    folder, (plots, theta, totals, _) = tmp_path_factory.mktemp("meadow"), series("shifting", 0, 70)
    rng = np.random.default_rng(0)
    points = rng.random((70, 2))
    plots = plots.assign(lon=(358 + 4 * points[:, 0]) % 360 - 180, lat=-19 + 3 * points[:, 1])
    plots = plots.assign(
        rain=smooth(points, 1, 1, rng)[:, 0], use=rng.choice(["grazed", "mown"], 70)
    )
    counts = surveyed(plots, theta, totals, 0)[0].counts.to_pandas()
    counts.columns = [
        f"Pseudorhynchostegium longi{a}{b}folium (L.) Sm." for a in "abcdefgh" for b in "aeiou"
    ]
    settings = "\n".join(f"{name} = {value}" for name, value in BRIEF.items())
    (folder / "s.toml").write_text(
        f'inputs = "t.csv"\nstore = "."\n[table]\nmetadata = "lat,lon"\n[communities]\n{settings}\n'
        '[effects]\ncovariates = "rain,use"\n[shifts]\ntime = "date"'
    )
    for rows in slice(None), slice(10, None):
        counts.join(plots)[rows].to_csv(folder / "t.csv")
        bd.run_study(folder / "s.toml", workers=1)
    return folder


def labels_of(figure):
    canvas = FigureCanvasAgg(figure)
    drawn, draw_text = [], canvas.get_renderer().draw_text

    def record(context, *arguments, mtext=None, **options):
        drawn.append(mtext)
        draw_text(context, *arguments, mtext=mtext, **options)

    figure.draw_without_rendering()
    texts = figure.findobj(lambda each: isinstance(each, Text) and "\n" in each.get_text())
    canvas.get_renderer().draw_text = record
    canvas.draw()
    shown = [text for text in dict.fromkeys([*drawn, *texts]) if text and text.get_visible()]
    return [(text.get_text(), text.get_window_extent()) for text in shown]


@pytest.mark.slow
@pytest.mark.parametrize(("columns", "millimetres"), [(2, 180), (1, 85)])
def test_no_label_overlaps_or_is_cut(demo_run, meadow, columns, millimetres):
    exhibits = [*exhibits_of(demo_run, View()), *exhibits_of(bd.open_run(meadow), View())]
    assert set(bd.figures.__all__) - {each.name for each in exhibits} == {
        "colours",
        "journal",
        "simulation",
    }
    faults = []
    for exhibit in exhibits:
        with bd.figures.journal(columns):
            figure = exhibit.draw()
        assert figure.get_figwidth() * 25.4 == pytest.approx(millimetres)
        labels, frame = labels_of(figure), figure.bbox.padded(1)
        assert labels, exhibit.name
        for text, box in labels:
            if "…" in text or not (frame.contains(*box.min) and frame.contains(*box.max)):
                faults.append((exhibit.name, text))
        for (first, one), (second, other) in combinations(labels, 2):
            if one.padded(-1).overlaps(other):
                faults.append((exhibit.name, first, second))
    assert faults == []


@pytest.mark.slow
def test_a_name_lasts_across_runs_and_is_shown_everywhere(meadow, tmp_path, cli):
    store = shutil.copytree(meadow, tmp_path / "store")
    first, latest = bd.runs(store).index
    leading = bd.best_fit(store).phi.sel(community=2).idxmax("species").item()
    assert bd.community_names(store)[1].startswith(leading.removesuffix(" (L.) Sm."))
    assert "2  <b>Fen" in cli("name", 2, "<b>Fen", "--store", store, "--run", first)[1]
    page = read(bd.write_report(store, run=latest))
    assert page.h2.text.startswith("What is new since") and "10 were removed" in page.section.text
    assert all("2 (<b>Fen)" in section.text for section in page("section")[:3])
    assert bd.figures.maps(store).axes[1].get_title("left") == "2 (<b>Fen)"
    assert '"<b>Fen"' in cli("query", "communities", "--store", store)[1]
    assert "is the name of community 2" in cli("name", 1, "<b>Fen", "--store", store)[2]
    bd.name_community(store, 2, "")
    assert bd.community_names(store) == bd.community_names(meadow)
    assert "communities 1 to 3" in cli("name", 4, "Bog", "--store", store)[2]
    (store / "names.json").write_text("{")
    assert "names.json is damaged" in cli("name", "--store", store)[2]


@pytest.mark.slow
def test_any_category_as_colour_or_panel_and_png_files(meadow, tmp_path, cli):
    table = bd.plot_table(meadow)
    panels = bd.figures.shares(meadow, by="use").axes
    assert {p.get_title("left"): p.get_xlim()[1] for p in panels} == dict(
        table["use"].value_counts()
    )
    assert len(bd.plot_table(meadow, use="MOWN")) == (table["use"] == "mown").sum()
    mown = bd.figures.along(meadow, "rain", by="use").axes[0].lines[1].get_xydata()
    assert_allclose(mown, table.query("use == 'mown'")[["rain", "community_1"]])
    dots = bd.figures.ternary(meadow, by="use").axes[0].collections[0].get_facecolor()
    assert pd.factorize(dots[:, 0])[0].tolist() == pd.factorize(table["use"])[0].tolist()
    assert re.search(r"at .* 17\d\.\d°E to 17\d\.\d°W", read(bd.write_report(meadow)).text)
    assert np.ptp(bd.figures.maps(meadow).axes[0].get_xlim()) < 5
    assert (
        cli("export", "--store", meadow, "--out", tmp_path, "--format=png", "--columns=1")[0] == 0
    )
    assert imread(tmp_path / "effects.png").shape[1] == int(85 / 25.4 * 300)


def test_every_query_is_a_command(demo, demo_run, cli):
    def query(*arguments):
        status, out, errors = cli("query", *arguments, "--store", demo[0])
        assert status == 0, errors
        return pd.read_csv(io.StringIO(out))

    for arguments, expected in [
        (
            ["species", "--k=4", "--top=2", "--by=distinctive"],
            bd.community_species(demo_run, 4, 2, "distinctive"),
        ),
        (
            ["plots", "--where=year>=2011", "--where=year!=2008", "--where=state=99"],
            bd.plot_table(demo_run, year=slice(2011, None)),
        ),
        (["means", "--by=year,state"], bd.communities_by(demo_run, ["year", "state"])),
        (["worst-plots", "--top=3"], bd.worst_plots(demo_run, top=3)),
        (["groups", "--sigma=2"], bd.group_table(demo_run, 2)),
        (["motifs"], bd.motif_table(demo_run)),
        (["group-effects"], bd.group_effects(demo_run)),
        (["group-interactions"], bd.group_interactions(demo_run)),
    ]:
        expected = expected.select_dtypes("number")
        assert_allclose(query(*arguments)[list(expected)], expected, rtol=1e-6)
    assert_allclose(query("change")["change"], demo_run["change"].change[0])
    assert_allclose(query("communities/share")["share"], bd.best_fit(demo_run).share, rtol=1e-6)
    assert "--top does not apply" in cli("query", "groups", "--top=1", "--store", demo[0])[2]
    assert "There is no 'trees'" in cli("query", "trees", "--store", demo[0])[2]


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("Quercus alba L.", "Quercus alba"),
        ("Picea mariana (Mill.) Britton, Sterns & Poggenb.", "Picea mariana"),
        (
            "Pinus contorta Douglas ex Loudon var. latifolia Engelm.",
            "Pinus contorta var. latifolia",
        ),
        ("Parus major Linnaeus, 1758", "Parus major"),
        ("Fagus sylvatica L. f. purpurea", "Fagus sylvatica f. purpurea"),
        ("Betula pendula (dead)", "Betula pendula (dead)"),
        ("Acer rubrum L. seedlings", "Acer rubrum L. seedlings"),
        ("Northern red Oak (QURU)", "Northern red Oak (QURU)"),
        ("Unknown grass A.", "Unknown grass A."),
        ("Eastern white Pine", "Eastern white Pine"),
        ("Carex sp. A", "Carex sp. A"),
        ("316", "species 316"),
    ],
)
def test_species_lose_only_their_authorities(written, plain):
    assert plain_names(xr.Dataset(coords={"species": [written]})) == [plain]


def test_species_that_would_look_alike_stay_whole():
    names = ["Poa annua L.", "Poa annua Sm."]
    assert plain_names(xr.Dataset(coords={"species": names})) == names


@pytest.mark.parametrize(
    ("lon", "lat"),
    [(18.47, -34.35), (-109.05, 37.0), (7.59, 47.59), (180.1, -16.85), (-69.3, -15.8)],
    ids=["Cape Point", "Four Corners", "Basel", "Taveuni", "Titicaca"],
)
def test_coasts_and_borders_are_where_they_belong(lon, lat):
    x, y = outlines(Frame(lon - 2, lon + 2, lat - 2, lat + 2))
    assert np.nanmin(np.hypot(x - lon, y - lat)) < 0.2
    assert np.isfinite(outlines(Frame(-30, -26, -30, -26))).sum() == 0
