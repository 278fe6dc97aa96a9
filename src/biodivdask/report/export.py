"""A run as files for R, spreadsheets, GIS and journals."""

import csv
import json
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd
import xarray as xr

from ..analyses.listed import ANALYSES, analyses_in, checked_view, exhibits_of
from ..data.dataset import sparse_counts
from ..data.roles import map_points
from ..data.variables import plot_variables
from ..display.exhibits import View
from ..display.tidy import NamedTables, beside_plots
from ..errors import InputError, some
from ..locations import Location, is_remote, locate, reaching, writing
from ..settings import as_list
from ..store.folder import is_result
from ..store.runs import open_published, open_stored
from ..store.schema import DATA
from .delivery import deliver
from .inputs import without_folders

FORMATS = ("csv", "parquet", "netcdf", "geojson", "svg", "pdf", "png")
# What a spreadsheet would take for a formula. A plain number is none.
_FORMULA = r"(?![-+]?\d+(\.\d+)?$)\s*[=+\-@]|[\t\r]"


def export(
    run: xr.DataTree | Location,
    out: Location,
    formats: str | Iterable[str] = "csv",
    *,
    k: int | None = None,
    sigma: int | None = None,
    columns: int = 2,
    overwrite: bool = False,
) -> list[Path]:
    """Write a result as files into the folder `out`, and give the files.

    Args:
        run: An opened result, its path, or a store for its latest run.
        out: A folder on this machine.
        formats: Any of csv, parquet, netcdf, geojson, svg, pdf and png. NetCDF has the whole run.
        k: The K that the others show. By default, the selected one.
        sigma: Likewise.
        columns: The width of the figures: 1 for 85 mm, or 2 for 180 mm.
        overwrite: Whether to replace an earlier export. Other files are never replaced.
    """
    formats = [each.strip().lower() for each in as_list(formats)]
    if unknown := set(formats) - set(FORMATS):
        raise InputError(f"There is no format {some(unknown)}. There are {', '.join(FORMATS)}.")
    if not isinstance(run, xr.DataTree):
        run = _open(run)
    view = checked_view(run, k, sigma)
    if "geojson" in formats:
        map_points(DATA.of(run))  # to fail now
    if is_remote(out):
        raise InputError("Export to a folder on this machine.")
    with reaching(folder := locate(out), "write to"):
        folder.mkdir(parents=True, exist_ok=True)
    with writing(folder), tempfile.TemporaryDirectory(dir=folder, prefix=".exporting-") as scratch:
        _write(without_folders(run), Path(scratch), formats, view, columns)
        return deliver(sorted(Path(scratch).iterdir()), folder, run, overwrite)


def _open(location: Location) -> xr.DataTree:
    path = locate(location)
    if any(is_result(path, analysis.folder) for analysis in ANALYSES):
        return open_published(path)
    return open_stored(location)


def _write(run: xr.DataTree, folder: Path, formats: list[str], view: View, columns: int) -> None:
    if "csv" in formats or "parquet" in formats:
        for name, table in tables_of(run, view):
            if "csv" in formats:
                write_csv(table, folder / f"{name}.csv")
            if "parquet" in formats:
                table.to_parquet(folder / f"{name}.parquet", index=False)
    if "netcdf" in formats:
        _write_netcdf(run, folder / "run.nc")
    if "geojson" in formats:
        _write_geojson(run, view, folder / "plots.geojson")
    if kinds := {"svg", "pdf", "png"} & set(formats):
        from ..display.style import journal  # matplotlib is slow to import

        for exhibit in exhibits_of(run, view):
            with journal(columns):
                figure = exhibit.draw()
            for kind in kinds:
                figure.savefig(folder / f"{exhibit.name}.{kind}")


def tables_of(run: xr.DataTree, view: View) -> NamedTables:
    if (data := DATA.find(run)) is not None:
        yield "plots", _plots(run, view)
        yield "counts", _counts(data)
    for analysis in analyses_in(run):
        yield from analysis.tables(run, view)


def _plots(run: xr.DataTree, view: View) -> pd.DataFrame:
    table = plot_variables(DATA.of(run))
    for analysis in analyses_in(run):
        for columns in analysis.by_plot(run, view):
            table = beside_plots(table, columns)
    return table.reset_index()


def _counts(data: xr.Dataset) -> pd.DataFrame:
    cells = sparse_counts(data).tocoo()
    columns = {
        "plot": pd.Categorical.from_codes(cells.row, data["plot"].values),
        "species": pd.Categorical.from_codes(cells.col, data["species"].values),
        "count": cells.data,
    }
    return pd.DataFrame(columns)


def write_csv(table: pd.DataFrame, path: Path | TextIO) -> None:
    def as_text(labels: pd.Index) -> pd.Index:
        return labels.where(~labels.astype(object).str.match(_FORMULA, na=False), "'" + labels)

    table = table.set_axis(as_text(table.columns.astype(str)), axis=1)
    ascii_only = "".join(table.columns).isascii()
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
    for name, child in run.children.items():
        part = child.to_dataset().copy()
        for key, variable in list(part.variables.items()):
            chunks = variable.encoding.get("preferred_chunks", {})
            variable.encoding = {}
            if variable.dtype.kind == "T":
                part[key] = variable.astype(object)
            elif variable.ndim > 1 and variable.size:
                part[key] = variable.chunk(chunks)
                sizes = tuple(min(chunks.get(d, n), n) for d, n in variable.sizes.items())
                part[key].encoding = {"zlib": True, "complevel": 1, "chunksizes": sizes}
        writes = part.to_netcdf(path, "a", group=name, engine="h5netcdf", compute=False)
        writes.compute(scheduler="synchronous")


def _write_geojson(run: xr.DataTree, view: View, path: Path) -> None:
    table = _plots(run, view)
    rows = json.loads(table.to_json(orient="records", date_format="iso", double_precision=15))
    features = []
    for row, at in zip(rows, map_points(DATA.of(run)), strict=True):
        point = {"type": "Point", "coordinates": at.tolist()} if np.isfinite(at).all() else None
        features.append({"type": "Feature", "geometry": point, "properties": row})
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
