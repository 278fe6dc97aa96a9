"""Synonyms, and the filters for rare species and small plots."""

from pathlib import Path

import biodivdask as bd

from .tables import assert_counts


def test_synonyms_and_filters_are_reported_by_inspect_and_stored(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text("plot,soil,a,b,old,rare\nx,wet,5,1,2,0\ny,,0,4,3,0\nz,dry,1,0,0,9\n")
    Path("names.csv").write_text("Accepted;Synonym\nb;old\nc;unused\n")
    flags = ["t.csv", "--metadata=soil", "--synonyms=names.csv", "--min-plots=2", "--min-total=2"]
    status, report, _ = cli("inspect", *flags)
    assert status == 0
    for words in (
        "('old as b')",
        "2 plots and 2 species, with a total of 15",
        "b 10, a 5.",
        "soil: text, 'wet'; missing on 1 plots",
        "Rare species: 'rare'",
        "Small plots: 'z'",
        "suits both",
    ):
        assert words in report
    summary = cli("communities", *flags, "--store=s", "--k=1", "--intervals=none", "--workers=1")[1]
    assert "Species in fewer than 2 plots left out: 1 ('rare')" in summary
    assert report.startswith(bd.open_run("s")["data"].attrs["report"])


def test_fia_takes_synonyms_and_filters(shared):
    whole = bd.read_fia(shared / "fia" / "RI_CSV.zip").counts.to_pandas()
    data = bd.read_fia(shared / "fia" / "RI_CSV.zip", synonyms={837: 833}, min_plots=5)
    whole["833"] += whole.pop("837")
    assert_counts(data, whole.loc[:, (whole > 0).sum() >= 5])
