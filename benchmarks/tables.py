"""Reading a long table beside pandas, and the memory that a wide sparse one takes."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from .measure import measure, seconds_inside

ROWS, PLOTS, SPECIES = 10_000_000, 300_000, 5_000


def write_tables(folder):
    rng = np.random.default_rng(0)
    plot, species = np.sort(rng.integers(PLOTS, size=ROWS)), rng.integers(SPECIES, size=ROWS)
    count = rng.geometric(0.3, ROWS).clip(max=9)
    names = pd.Index([f"Genus species{n}" for n in range(SPECIES)])
    plots = pd.Categorical.from_codes(plot, [f"plot{n}" for n in range(PLOTS)])
    long = pd.DataFrame({"plot": plots, "species": pd.Categorical.from_codes(species, names)})
    long["count"] = count
    long.to_csv(folder / "long.csv", index=False)
    long.sample(frac=1, random_state=0).to_csv(folder / "shuffled.csv", index=False)
    matrix = sparse.csr_array((count, (plot, species))).minimum(9)
    with (folder / "wide.csv").open("wb") as file:
        file.write(",".join(["plot", *names]).encode() + b"\n")
        for first in range(0, PLOTS, 5000):
            text = np.full((5000, 2 * SPECIES), ord(","), np.uint8)
            text[:, 1::2] = matrix[first : first + 5000].astype(np.uint8).toarray() + ord("0")
            file.writelines(b"p%d%b\n" % (first + n, row.tobytes()) for n, row in enumerate(text))


def main():
    with tempfile.TemporaryDirectory() as scratch:
        write_tables(folder := Path(scratch))
        for path in folder / "long.csv", folder / "shuffled.csv":
            ours = seconds_inside("from biodivdask import read_table", f"read_table({str(path)!r})")
            for options in "", "dtype=str, na_filter=False":
                peer = seconds_inside("import pandas", f"pandas.read_csv({str(path)!r}, {options})")
                print(
                    f"{path.name}: {ours:.2f} s; read_csv({options}) {peer:.2f}: {ours / peer:.2f}x"
                )
        for path in folder / "long.csv", folder / "wide.csv":
            usage = measure("-m", "biodivdask", "inspect", path)
            dense = 8 * PLOTS * SPECIES / 1e9
            print(
                f"inspect {path.name}: {usage.seconds:.0f} s, {usage.all_gb:.1f} GB of {dense:.0f}"
            )


if __name__ == "__main__":
    main()
