"""Reading a large TREE table of real width, made of renumbered copies of Rhode Island."""

import argparse
import tempfile
import zipfile
from pathlib import Path

import pandas as pd

from tests.support import DATA

from .measure import measure

OURS = "import sys, biodivdask as bd; bd.read_fia(sys.argv[1], years=(2008, 2012))"
PANDAS = """import sys, pandas as pd
pd.read_csv(sys.argv[1], usecols=['CN', 'PLT_CN', 'STATUSCD', 'SPCD', 'DIA', 'TPA_UNADJ', 'DRYBIO_AG'],
            dtype={'CN': str, 'PLT_CN': str})"""  # noqa: E501


def write_copies(folder, copies):
    with zipfile.ZipFile(DATA / "fia" / "RI_CSV.zip") as archive:
        for name in "PLOT", "COND", "TREE":
            table = pd.read_csv(archive.open(f"RI_{name}.csv"), dtype=str)
            for key in {"CN", "PLT_CN", "PREV_PLT_CN", "COUNTYCD"} & set(table):
                table[key] = "@@" + table[key]
            header, rows = table.to_csv(index=False).split("\n", 1)
            with (folder / f"RI_{name}.csv").open("w") as file:
                file.write(header + "\n")
                for copy in range(copies):
                    file.write(rows.replace("@@", str(10_000 + copy)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=880, help="of 5.7 MB each")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "tables")
        folder.mkdir()
        write_copies(folder, parser.parse_args().copies)
        with zipfile.ZipFile(f"{folder}.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
            for table in folder.iterdir():
                packed.write(table, table.name)
        print(f"TREE holds {(folder / 'RI_TREE.csv').stat().st_size / 1e9:.1f} GB")
        usage = {
            "read_fia, folder": measure("-c", OURS, folder),
            "read_fia, zip": measure("-c", OURS, f"{folder}.zip"),
            "pandas, TREE's columns alone": measure("-c", PANDAS, folder / "RI_TREE.csv"),
        }
    table = pd.DataFrame(usage.values(), index=list(usage)).drop(columns="all_gb")
    print(table.assign(times_faster=table["seconds"].iloc[-1] / table["seconds"]).round(2))
