"""Reading from Python."""

import os
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import xarray as xr

from ..errors import InputError
from ..locations import Location
from ..progress import Progress
from ..settings import GivenConditions, GivenIntegers, GivenNames, GivenYears, with_checked_keywords
from .fetch import local_files
from .fia.states import states_named
from .fia.surveys import read_release
from .fia.tables import find_tables
from .filters import filtered
from .selecting import arranged
from .settings import DATAMART, Coverage, DataMart, FiaFilter, Filters, TableLayout
from .tables.read import read_layout
from .unsurveyed import with_unsurveyed

type GivenUnsurveyed = GivenNames | Location | Mapping[str, Mapping[Any, GivenNames]]
type GivenSynonyms = Mapping[Any, Any] | pd.Series | pd.DataFrame | Location | None


@with_checked_keywords
def read_table(
    source: Location | pd.DataFrame,
    unsurveyed: GivenUnsurveyed = (),
    *,
    plot: GivenNames = (),
    species: GivenNames | None = (),
    count: str | None = None,
    metadata: GivenNames = (),
    transpose: bool = False,
    members: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    header: int | None = None,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    join: Location | pd.DataFrame | None = None,
    join_sheet: str | None = None,
    join_on: GivenNames = (),
    keep: GivenNames = (),
    drop: GivenNames = (),
    merge: GivenNames = (),
    individuals: bool = False,
    scale: str | None = None,
    missing: GivenNames = (),
    blank: Literal["missing", "zero", "present"] | None = None,
    where: GivenConditions = (),
    bin: GivenNames = (),
    taxonomy: Location | None = None,
    rank: str | None = None,
    synonyms: GivenSynonyms = None,
    min_plots: int = 0,
    min_total: float = 0,
) -> xr.Dataset:
    """Read a table of plots and species as a Dataset with `counts(plot, species)`.

    A wide table has a row for each plot and a column for each species. A long one has a row for
    each species of a plot, or for each individual. Several names are a list, or "a,b".

    Args:
        source: Delimited text (compressed or not), a workbook, Parquet, BIOM, a file of R, a
            Darwin Core archive or a DataFrame.
        unsurveyed: Species that were not looked for; for some plots only, a CSV file or
            `{"survey": {"B": ["oak"]}}`.
        plot: The columns that name a plot. By default, the first.
        species: A long table's columns that name a species.
        count: A long table's column of counts, or "none".
        metadata: The columns that describe the plots.
        transpose: Whether species are in rows, and plots in columns.
        members: The column that lists each plot's species in one cell.
        separator: The mark between those members. By default, the one that is found.
        sheet: The sheet to read, of a workbook; or the table, of a file of R.
        header: The row of the header, from 1. By default, the one below any title.
        encoding: Such as "cp1250". By default UTF-8, UTF-16 or Windows-1252.
        decimal: The decimal mark, where the numbers do not show it.
        join: A second table, of the plots' metadata.
        join_sheet: Its sheet, there or in the source.
        join_on: Its columns that name a plot. By default, those named as in the source.
        keep: Species or plots that only look like metadata, totals or repeats.
        drop: Columns, plots, species or "row 7" to leave out.
        merge: Plots or species whose repeats and spellings are added up; or "all".
        individuals: Whether the values are counts, though they look like cover.
        scale: Of cover classes: "braun-blanquet", "domin", or such as "a=5,b=25".
        missing: Codes for no value, such as "NA,-9999".
        blank: Whether an empty cell was not surveyed, absent, or present but not counted.
        where: Conditions such as "year>=2010" and "soil=sand,loam", or `{"soil": "sand"}`.
        bin: Add plots up into bins, such as "lat=0.5,lon=0.5" or "site,date=month".
        taxonomy: A table of the species' higher ranks.
        rank: Add species up by this, such as "genus".
        synonyms: Names and their accepted names, as a mapping or a table of two columns.
        min_plots: Leave out species that are in fewer plots.
        min_total: Then leave out plots with a smaller total.
    """
    given = dict(locals())
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        raise InputError(
            "Give a path or a DataFrame. The fitting functions take arrays as they are."
        )
    frame = given.pop("join") if isinstance(join, pd.DataFrame) else None
    coverage, filters = Coverage.among(given), Filters.among(given)
    data = read_layout(source, TableLayout.among(given), filters, second=frame)
    return _refined(data, coverage, filters)


@with_checked_keywords
def read_fia(
    source: Location | Iterable[Location],
    *more: Location,
    years: GivenYears | None = None,
    evaluation: GivenIntegers | None = None,
    min_diameter: float = 5.0,
    max_diameter: float | None = None,
    min_trees: int = 10,
    min_forested: float = 1.0,
    designs: GivenIntegers | None = None,
    columns: GivenNames = (),
    abundance: Literal["stems", "basal_area", "biomass"] = "stems",
    join: Location | None = None,
    join_on: GivenNames = (),
    unsurveyed: GivenUnsurveyed = (),
    where: GivenConditions = (),
    bin: GivenNames = (),
    taxonomy: Location | None = None,
    rank: str | None = None,
    synonyms: GivenSynonyms = None,
    min_plots: int = 0,
    min_total: float = 0,
    datamart: str = DATAMART,
    downloads: Location | None = None,
    attempts: int = 6,
) -> xr.Dataset:
    """Read FIA's plots as a Dataset: by default, those that are all forest and have ten trees.

    The result's `dropped` counts the plot visits that each rule removed.

    Args:
        source: State zips, table zips, CSV files, folders or SQLite files; or "fia:MN,IN",
            "fia:east" or "fia:all" to download.
        more: Further sources.
        years: The first and last inventory year, or "latest". By default, all.
        evaluation: Instead of years, the plots of these EVALIDs, or "latest".
        min_diameter: The smallest tree that is counted, in inches.
        max_diameter: Count only trees below this, in inches.
        min_trees: The fewest counted trees on a plot.
        min_forested: The least share of a plot that is forest.
        designs: By DESIGNCD. By default, every annual one with the four subplots.
        columns: Further columns of PLOT and COND to keep, under their names in lower case.
        abundance: What `counts` holds: trees, basal area in m2/ha, or biomass in Mg/ha.
        join: A table of further variables, by plot, county or any other variable.
        join_on: Its columns to join by. By default, those such as plot, county or year.
        unsurveyed: As in `read_table`, by code or name.
        where: As in `read_table`.
        bin: As in `read_table`.
        taxonomy: As in `read_table`.
        rank: As in `read_table`.
        synonyms: As in `read_table`, by code.
        min_plots: Leave out species that are in fewer plots.
        min_total: Then leave out plots with a smaller total of that abundance.
        datamart: As in `fetch_fia`.
        downloads: As in `fetch_fia`.
        attempts: As in `fetch_fia`.
    """
    given = dict(locals())
    rules, coverage, filters = FiaFilter.among(given), Coverage.among(given), Filters.among(given)
    sources = [source] if isinstance(source, str | os.PathLike) else list(source)
    paths = local_files(
        [os.fspath(each) for each in (*sources, *more)], DataMart.among(given), Progress()
    )
    with find_tables(paths) as release:
        [data] = read_release(release, rules, filters, TableLayout.among(given))
    return _refined(data, coverage, filters)


@with_checked_keywords
def fetch_fia(
    *states: str,
    datamart: str = DATAMART,
    downloads: Location | None = None,
    attempts: int = 6,
    progress: bool = True,
) -> list[Path]:
    """Download states from FIA's DataMart, and give the files.

    Args:
        states: Such as "MN,IN"; or "east", or "all".
        datamart: Its address, or a mirror's.
        downloads: The folder for the copies. By default, in your user cache.
        attempts: How often to try each file, with growing pauses.
        progress: Whether to show the progress.
    """
    settings = DataMart.among(locals())
    sources = [f"fia:{state}" for state in states_named(states)]
    return local_files(sources, settings, Progress(progress), time.time())


def _refined(data: xr.Dataset, coverage: Coverage, filters: Filters) -> xr.Dataset:
    return filtered([arranged(with_unsurveyed([data], coverage)[0], filters)], filters)[0]
