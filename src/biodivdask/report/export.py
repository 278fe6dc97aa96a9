"""A run as files for R, spreadsheets, GIS and journals."""

import csv
import json
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from ..errors import InputError, some
from ..locations import Location, is_remote, locate, reaching, writing
from ..queries.communities import best_fit, coordinates, plot_table
from ..queries.groups import level_of
from ..queries.parts import part, parts
from ..store.runs import open_run, open_simulation
from .gallery import gallery
from .tables import tables

FORMATS = ("csv", "parquet", "netcdf", "geojson", "svg", "pdf")
# What a spreadsheet would take for a formula. A plain number is none.
_FORMULA = r"(?![-+]?\d+(\.\d+)?$)\s*[=+\-@]|[\t\r]"


def export(
    run: xr.DataTree | Location,
    out: Location,
    formats: str | Iterable[str] = "csv",
    *,
    k: int | None = None,
    sigma: int | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Write a run or a simulation into the folder `out`, and give the files.

    The formats are csv, parquet, netcdf, geojson, svg and pdf. NetCDF has the whole run; the
    others have the best fit at `k` and the groups at `sigma`, by default the selected ones.
    """
    formats = [
        each.strip().lower()
        for each in (formats.split(",") if isinstance(formats, str) else formats)
    ]
    if unknown := set(formats) - set(FORMATS):
        raise InputError(f"There is no format {some(unknown)}. There are {', '.join(FORMATS)}.")
    if not isinstance(run, xr.DataTree):
        run = open_simulation(run) if locate(run).parent.name == "simulations" else open_run(run)
    if k is not None:
        best_fit(run, k)
    if sigma is not None:
        level_of(part(run, "groups"), sigma)
    if "geojson" in formats and coordinates(part(run, "data")) is None:
        raise InputError(
            "GeoJSON needs the plots' `lat` and `lon` in degrees. Read them as metadata."
        )
    if is_remote(out):
        raise InputError("Export to a folder on this machine.")
    with reaching(folder := locate(out), "write to"):
        folder.mkdir(parents=True, exist_ok=True)
    with writing(folder), tempfile.TemporaryDirectory(dir=folder, prefix=".exporting-") as scratch:
        _write(run, Path(scratch), formats, k, sigma)
        names = sorted(path.name for path in Path(scratch).iterdir())
        if not overwrite and (taken := [name for name in names if (folder / name).exists()]):
            raise InputError(
                f"{folder} has {some(taken)} already. Choose another folder, or --overwrite."
            )
        return [Path(shutil.move(Path(scratch, name), folder / name)) for name in names]


def _write(
    run: xr.DataTree, folder: Path, formats: list[str], k: int | None, sigma: int | None
) -> None:
    for name, table in tables(run, k, sigma) if {"csv", "parquet"} & set(formats) else ():
        if "csv" in formats:
            _write_csv(table, folder / f"{name}.csv")
        if "parquet" in formats:
            table.to_parquet(folder / f"{name}.parquet", index=False)
    if "netcdf" in formats:
        _write_netcdf(run, folder / "run.nc")
    if "geojson" in formats:
        _write_geojson(run, k, folder / "plots.geojson")
    for entry in gallery(run, k, sigma) if (kinds := {"svg", "pdf"} & set(formats)) else ():
        figure = entry.draw()
        for kind in kinds:
            figure.savefig(folder / f"{entry.name}.{kind}")


def _write_csv(table: pd.DataFrame, path: Path) -> None:
    def as_text(labels: pd.Index) -> pd.Index:
        return labels.where(~labels.astype(object).str.match(_FORMULA, na=False), "'" + labels)

    table = table.set_axis(names := as_text(table.columns.astype(str)), axis=1)
    ascii_only = "".join(names).isascii()
    for name in table.select_dtypes(["str", "object", "category"]):
        codes, labels = pd.factorize(table[name].astype(str), use_na_sentinel=False)
        table[name] = as_text(labels)[codes]
        ascii_only &= "".join(labels.dropna()).isascii()
    # Excel needs the mark to read UTF-8, but R keeps it in the first name; so only where needed.
    encoding = "utf-8" if ascii_only else "utf-8-sig"
    singles = table.select_dtypes("float32")  # as doubles, they would print 17 digits
    table[singles.columns] = singles.astype(str).astype(float)
    table.to_csv(path, index=False, encoding=encoding, quoting=csv.QUOTE_NONNUMERIC)


def _write_netcdf(run: xr.DataTree, path: Path) -> None:
    xr.Dataset(attrs=run.attrs).to_netcdf(path, engine="h5netcdf")
    for name, group in parts(run).items():
        group = group.copy()
        for key, variable in list(group.variables.items()):
            chunks = variable.encoding.get("preferred_chunks", {})
            variable.encoding = {}
            if variable.dtype.kind == "T":
                group[key] = variable.astype(object)
            elif variable.ndim > 1 and variable.size:
                group[key] = variable.chunk(chunks)
                sizes = tuple(min(chunks.get(d, n), n) for d, n in variable.sizes.items())
                group[key].encoding = {"zlib": True, "complevel": 1, "chunksizes": sizes}
        writes = group.to_netcdf(path, "a", group=name, engine="h5netcdf", compute=False)
        writes.compute(scheduler="synchronous")


def _write_geojson(run: xr.DataTree, k: int | None, path: Path) -> None:
    table = plot_table(run, k).reset_index()
    rows = json.loads(table.to_json(orient="records", date_format="iso", double_precision=15))
    places = np.transpose(coordinates(part(run, "data")))  # type: ignore[arg-type]
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": at.tolist()}
            if np.isfinite(at).all()
            else None,
            "properties": row,
        }
        for row, at in zip(rows, places, strict=True)
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
