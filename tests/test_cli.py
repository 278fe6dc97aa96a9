import subprocess
import sys

import pytest

import biodivdask as bd
from biodivdask.analyses.simulation.inventory import write_inventory
from biodivdask.methods.simulation.data import simulate_forest

GOOD = "plot,a,b,c\nx,9,1,0\ny,0,4,7\nz,5,5,1\n"
COVER, PRESENCE = GOOD.replace("4", "4.5"), "plot,a,b\nx,1,0\ny,1,1\n"


@pytest.mark.parametrize(
    ("k", "words"), [("1:2", "upper edge"), ("5,7", "lower edge"), ("3", "Only K = 3")]
)
@pytest.mark.parametrize("model", ["clumped", "independent"])
@pytest.mark.slow
def test_a_choice_at_the_edge_is_said_plainly(tmp_path, cli, k, words, model):
    write_inventory(simulate_forest(plots=200, species=60, k=3).counts, tmp_path)
    options = ["--model", model, "--k", k, "--replicates", 1, "--workers", 1]
    assert words in cli("communities", tmp_path, "--store", tmp_path / "store", *options)[1]


@pytest.mark.parametrize(
    ("table", "options", "model"),
    [
        (GOOD, [], "clumped"),
        (COVER, [], "amounts"),
        (PRESENCE, [], "presence"),
        (PRESENCE + "z,,1\n", ["--blank=missing"], "presence"),
        (GOOD, ["--model=presence"], "presence"),
        (GOOD, ["--model=amounts"], "amounts"),
        (GOOD, ["--model=independent"], "independent"),
    ],
)
def test_the_model_follows_the_data_unless_it_is_named(tmp_path, cli, table, options, model):
    (path := tmp_path / "t.csv").write_text(table)
    quick = ["--k=2", "--replicates=1", "--intervals=none", "--workers=1"]
    status, out, _ = cli("communities", path, "--store", tmp_path, *quick, *options)
    assert (status, bd.open_run(tmp_path)["communities"].attrs["model"]) == (0, model)
    assert f"The model is {model!r}" in out


def test_empty_plots_are_reported_and_labels_cannot_drive_the_terminal(tmp_path, cli):
    (tmp_path / "t.csv").write_text(GOOD.replace("a", "\x1b[2Ja") + "bare,0,0,0\n")
    status, out, _ = cli("communities", tmp_path / "t.csv", "--store", tmp_path, "--workers", 1)
    assert status == 0
    assert "Empty plots left out: 1 ('bare')" in out
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (None, [], "no file"),
        (GOOD.replace("4", "-4"), [], "negative"),
        (COVER, ["--model", "clumped"], "'b' in plot 'y' (4.5) is not a whole number"),
        (COVER, ["--model", "independent"], "need --model amounts"),
        (PRESENCE, ["--model", "clumped"], "needs --model presence"),
        (PRESENCE, ["--model", "amounts"], "needs --model presence"),
        (PRESENCE, ["--model", "independent"], "needs --model presence"),
        (GOOD.replace("4", "4e9"), ["--model", "clumped"], "above the limit"),
        ("plot,a,b\nx,3,0\ny,0,2\nz,5,0\n", [], "No plot holds more than one species"),
        (GOOD, ["--model", "poisson"], "'clumped'"),
        ("plot,a,b\nx,0,0\n", [], "Every count is zero"),
        (GOOD, ["--k", "2:4"], "K = 4 is too large"),
        (GOOD, ["--k", "3:2"], "ends before it starts"),
        (GOOD, ["--k", "0"], "greater than or equal to 1"),
        (GOOD, ["--k", "2-3"], "FIRST:LAST"),
        (GOOD, ["--k", "1:99999999999"], "1,000 values"),
        (GOOD, ["--replicates", "0"], "replicates"),
        (GOOD, ["--years", "2008:2012"], "--years applies to FIA data"),
        (GOOD, ["--store", "t.csv/store"], "Cannot write to the store"),
        (GOOD, ["--store", "ftp://host/store"], "not a ftp:// address"),
        (GOOD, ["--store", "s3://key:secret@bucket"], "no credentials"),
        (GOOD, ["--workers", "2", "--scheduler", "127.0.0.1:1"], "not both"),
    ],
)
def test_bad_input_exits_2_with_one_message(tmp_path, monkeypatch, cli, table, options, message):
    monkeypatch.chdir(tmp_path)
    if table:
        (tmp_path / "t.csv").write_text(table)
    status, out, errors = cli("communities", "t.csv", "--store", "store", *options)
    assert (status, out, errors.count("biodivdask: ")) == (2, "", 1)
    assert message in errors
    assert not (tmp_path / "store").exists()


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "biodivdask", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "communities" in result.stdout
    assert not any(name in result.stderr for name in ("numpy", "pydantic", "distributed"))
