"""Cells from the files of R and BIOM, and advice on those that we do not read."""

import io
import json
import warnings
from collections.abc import Iterator, Mapping
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import xarray as xr

from ...data.headings import names_plots, names_species, names_taxonomy
from ...errors import InputError, some

R_FILES = {".rds", ".rda", ".rdata"}
_AS_CSV = "Save its table as CSV"
_AS_FRAME = "In R: saveRDS(as.data.frame.matrix(TABLE), 'table.rds')"
UNREAD = {
    ".cep": ("a Cornell condensed file", "In R: write.csv(vegan::read.cep(FILE), 'table.csv')"),
    ".qza": ("a QIIME 2 artifact", "Unpack its BIOM file with `qiime tools export`"),
    ".sav": ("an SPSS file", _AS_CSV),
    ".dta": ("a Stata or CANOCO file", _AS_CSV),
    ".numbers": ("a Numbers file", "Export it as a workbook"),
    ".json": ("JSON", "If it is BIOM, name it .biom. Otherwise save its table as CSV"),
    **dict.fromkeys([".wk1", ".mjm"], ("a PC-ORD file", "Export its main matrix as CSV")),
    **dict.fromkeys([".mdb", ".accdb"], ("an Access database", _AS_CSV)),
    **dict.fromkeys([".dbf", ".xml"], ("a dBase or XML file, as from Turboveg", _AS_CSV)),
    **dict.fromkeys([".shp", ".gpkg"], ("a GIS layer", _AS_CSV)),
    **dict.fromkeys([".pdf", ".doc", ".docx"], ("a document", _AS_CSV)),
}


def frame_from_r(path: Path, name: str | None) -> tuple[pd.DataFrame, str]:
    """As write.csv would save it, with its row names first; and a note."""
    import rdata

    classes = {**rdata.conversion.DEFAULT_CLASS_MAP, "Date": _dates, "POSIXct": _times}
    with warnings.catch_warnings(action="ignore"):  # of classes that it takes as their contents
        try:
            parsed = rdata.parser.parse_data(path.read_bytes(), extension=path.suffix.lower())
            tables = dict(_tables_in(rdata.conversion.convert(parsed, constructor_dict=classes)))
        except Exception as error:  # a damaged file can raise almost anything
            raise InputError(f"Cannot read {path} as a file of R: {error!r}. {_AS_FRAME}") from None
    chosen = [each for each in tables if not name or each.lower() == name.lower()]
    if len(chosen) != 1:
        raise InputError(
            f"{path} has the tables {some(tables, 20)}. Name one with --sheet."
            if tables
            else f"{path} holds no data frame, and no named matrix of numbers. {_AS_FRAME}"
        )
    table = tables[chosen[0]].rename(columns=str).reset_index(names="", allow_duplicates=True)
    return table, f"{f'The table {chosen[0]!r} of a' if chosen[0] else 'A'} file of R."


def _dates(days: np.ndarray, _: object) -> np.ndarray:
    return pd.to_datetime(np.ma.filled(days.astype(float), np.nan), unit="D").to_numpy()


def _times(seconds: np.ndarray, attributes: Mapping[str, Any]) -> np.ndarray:
    """On the clock that R would show: that of their zone, or else this computer's."""
    name = attributes.get("tzone", [""])[0]
    zone = ZoneInfo(name) if name else None
    clocks = pd.Series(seconds, dtype=float).map(
        lambda second: datetime.fromtimestamp(second, zone).replace(tzinfo=None), "ignore"
    )
    return pd.to_datetime(clocks).to_numpy()


def _tables_in(value: Any, name: str = "") -> Iterator[tuple[str, pd.DataFrame]]:
    if isinstance(value, pd.DataFrame):
        yield name, value
    elif isinstance(value, xr.DataArray) and value.ndim == 2 and value.dims[1] in value.coords:
        rows = value.coords.get(value.dims[0], range(1, len(value) + 1))
        yield name, pd.DataFrame(value.values, np.asarray(rows), value[value.dims[1]].values)
    elif isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _tables_in(inner, f"{name}${key}".removeprefix("$"))


def frame_from_biom(path: Path) -> pd.DataFrame:
    """As a long table."""
    if not find_spec("biom"):
        raise InputError('BIOM needs an extra. In the checkout, run: pip install ".[biom]"')
    import biom
    import h5py

    content = path.read_bytes()
    try:
        if content.startswith(b"\x89HDF"):
            with h5py.File(io.BytesIO(content)) as file:
                table = biom.Table.from_hdf5(file)
        else:
            table = biom.Table.from_json({"date": "", "generated_by": ""} | json.loads(content))
    except Exception as error:  # a damaged file can raise almost anything
        raise InputError(
            f"Cannot read {path} as BIOM ({type(error).__name__}). If it is text, name it .tsv."
        ) from None
    cells = table.matrix_data.tocoo()
    # A sample with no reads gets a row too, with a zero.
    empty = np.setdiff1d(np.arange(cells.shape[1]), cells.col)
    samples, taxa = np.append(cells.col, empty), np.append(cells.row, 0 * empty)
    order = np.argsort(samples, kind="stable")
    samples, taxa = samples[order], taxa[order]
    columns = {
        "sample": table.ids()[samples],
        "taxon": table.ids("observation")[taxa],
        "count": np.append(cells.data, 0 * empty)[order],
    }
    for name, words in _described(table.metadata(axis="observation")).items():
        if names_taxonomy(str(name)):
            columns[str(name)] = words.array.take(taxa)
    for name, words in _described(table.metadata()).items():
        key = str(name)
        has_role = key in columns or names_plots(key) or names_species(key) or names_taxonomy(key)
        columns[f"sample's {key}" if has_role else key] = words.array.take(samples)
    return pd.DataFrame(columns)


def _described(metadata: Any) -> pd.DataFrame:
    table = pd.DataFrame([dict(each or {}) for each in metadata or ()])
    return table.map(lambda v: ";".join(v) if isinstance(v, list) else v).astype(str)
