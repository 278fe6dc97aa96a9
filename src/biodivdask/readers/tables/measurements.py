"""Columns and rows whose values are not those of a species in plots."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from ...data.dataset import without_nan
from ...data.headings import CAMEL_CASE, are_named
from ...errors import Doubt, some
from .lookalikes import TELLING

ENOUGH_PLOTS = 10  # for being in all of them to mean anything
_TOTAL = r"(.*[- ._:])?((sub|grand)?totals?|sum(me|a)?|somme|gesamt)([- ._:].*)?|mean|average"
_CODES = r"(species|taxon)?.?(spcd|codes?)|units?"


def refuse_measurements(
    names: Sequence[str], counts: sparse.csc_array, keep: Collection[str]
) -> None:
    """Refuse columns whose values are of another kind than those of the species.

    A second function, such as another year's biomass, would pass for a species in every plot.
    """
    seen, plots = without_nan(counts), counts.shape[0]
    table = _described(seen)
    if len(table) > 4 ** min(max(plots, 5), 20):  # among so many, any pattern comes by chance
        return
    doubts = _years_and_row_numbers(table, plots)
    if plots >= 5 and len(table):
        doubts = _unlike_the_rest(table, seen) | _like_richness(seen) | doubts
    if doubtful := {
        names[place]: kind for place, kind in doubts.items() if names[place] not in keep
    }:
        kind = next(iter(doubtful.values()))
        alike = [name for name in doubtful if doubtful[name] == kind]
        raise Doubt(
            f"These columns {kind}: {some(alike, 30)}. Name them with --metadata, or with --keep "
            "if they are species.",
            metadata=alike,
        )


def _described(seen: sparse.csc_array) -> pd.DataFrame:
    """The columns that hold anything, by their places."""
    cells = np.diff(seen.indptr)
    starts, values = seen.indptr[:-1][cells > 0], seen.data
    steps = np.diff(values, prepend=0) == 1
    steps[starts] = False
    columns = {
        "cells": cells[cells > 0],
        "least": np.minimum.reduceat(values, starts),
        "most": np.maximum.reduceat(values, starts),
        "fractions": np.add.reduceat(values % 1 > 0, starts, dtype=int),
        "steps": np.add.reduceat(steps, starts, dtype=int),  # of one, from the value before
    }
    return pd.DataFrame(columns, np.flatnonzero(cells))


def _years_and_row_numbers(table: pd.DataFrame, rows: int) -> dict[int, str]:
    full = (table["cells"] >= max(2, 0.9 * rows - 1)) & (table["fractions"] == 0)
    years = full & (table["least"] >= 1850) & (table["most"] <= 2100)
    counting = full & (table["cells"] >= max(rows - 1, 4)) & (table["steps"] == table["cells"] - 1)
    numbers = dict.fromkeys(table.index[counting & (rows >= 5)], "look like row numbers")
    return numbers | dict.fromkeys(table.index[years], "look like years")


def _like_richness(seen: sparse.csc_array) -> dict[int, str]:
    """Whatever other columns, such as a total, are filled in every plot too."""
    richness, doubts = np.bincount(seen.indices), {}
    for place in np.flatnonzero(np.diff(seen.indptr) >= max(8, 0.9 * np.count_nonzero(richness))):
        held = slice(*seen.indptr[place : place + 2])
        others = richness[seen.indices[held]] - seen.data[held]
        if np.ptp(seen.data[held]) > 1 and others.min() == others.max() > 0:
            doubts[int(place)] = "look like the number of species"
    return doubts


def _unlike_the_rest(table: pd.DataFrame, seen: sparse.csc_array) -> dict[int, str]:
    plots, (cells, least, most) = seen.shape[0], (table[n] for n in ("cells", "least", "most"))
    ones, everywhere = (least == 1) & (most == 1), cells == plots
    fractional = table["fractions"] > cells / 2
    is_patchy = everywhere.mean() < 0.5
    others = seen[:, table.index[~everywhere]].data
    # A species that is everywhere may be so only as a trace.
    everywhere &= (most > others.min(initial=np.inf)) | (most >= 1) | ~is_patchy
    if ones.mean() >= 0.5 and cells[ones].sum() > cells[~everywhere].sum() / 2:
        odd, kind = ~ones, "hold only 0 and 1"
    elif fractional.mean() < 0.5 and table["fractions"][~fractional].sum() == 0:
        odd, kind = fractional & (cells > 0.9 * plots), "hold whole numbers"
    else:
        # Beside species that are nearly everywhere, one that varies as abundances do is no odder.
        like_them = (cells[~everywhere] >= 0.75 * plots).any() & (most > 10 * least)
        odd = everywhere & ~like_them & is_patchy & (plots >= ENOUGH_PLOTS)
        kind = "are 0 in some plots"
    doubts = dict.fromkeys(table.index[odd], f"do not look like the species, which {kind}")
    if is_patchy and len(others):
        usual = np.quantile(others, 0.95)
        # The commonest species is large too, but it varies more.
        large = (least > max(20, usual)) & ((most < 4 * least) | (least > 10 * usual))
        steady = (least == most) & ~ones
        reason = "are large or the same in every plot, as an elevation or an effort is"
        doubts |= dict.fromkeys(table.index[everywhere & ~odd & (large | steady)], reason)
        coded = (least == 1) & most.between(2, 6) & (table["fractions"] == 0) & (usual > 2 * most)
        coded &= everywhere & (plots >= 2 * ENOUGH_PLOTS)
        doubts |= dict.fromkeys(table.index[coded], "look like the codes of a category")
    return doubts


def refuse_descriptions(
    plots: pd.Series, counts: sparse.csr_array, keep: Collection[str], in_columns: bool
) -> None:
    """What describes the species, such as their codes, would pass for a plot."""
    doubtful = are_named(_CODES, plots)
    if in_columns:
        doubtful |= (plots.str.len() > 1) & are_named(f"id|row|index|no|rank|{TELLING}", plots)
        table = _described(sparse.csc_array(without_nan(counts).T))
        doubtful.iloc[list(_years_and_row_numbers(table, counts.shape[1]))] = True
    if min(counts.shape) > 4:
        first, rest = counts[[0]].toarray().ravel(), without_nan(counts[1:]).max(axis=0).toarray()
        is_distinct = first.all() and len(np.unique(first)) == len(first) and not (first % 1).any()
        doubtful.iloc[0] |= bool(is_distinct and np.mean(first > 5 * rest.ravel()) >= 0.8)
    if found := list(plots[doubtful & ~plots.isin(keep)]):
        raise Doubt(
            f"The {'column' if in_columns else 'row'} {found[0]!r} does not look like a plot. "
            "Leave it out with --drop, or name it with --keep if it is one.",
            drop=found[:1],
        )


def refuse_totals(
    counts: sparse.csr_array, plots: pd.Series, species: pd.Series, keep: Collection[str]
) -> None:
    """Refuse a plot or species that is named like a total, or equals the sum of the others."""
    seen = without_nan(counts) if np.isnan(counts.data).any() else counts
    for axis, (name, labels) in enumerate([("plot", plots), ("species", species)]):
        words = labels.str.replace(*CAMEL_CASE, regex=True)
        doubtful = [
            *labels[words.str.fullmatch(_TOTAL, case=False)],
            *labels.iloc[_sums(seen, axis)],
        ]
        if found := [label for label in dict.fromkeys(doubtful) if label not in keep]:
            raise Doubt(
                f"The {name} {found[0]!r} looks like a total. Leave it out with --drop, or name it "
                f"with --keep if it is a real {name}.",
                drop=found,
            )


def _sums(seen: sparse.csr_array, axis: int) -> list[int]:
    """The row, or column, that adds up the others, if need be with a few slips."""
    # In a small table, or one of 0 and 1, that may be so by chance or design.
    if min(seen.shape) <= 2 or max(seen.shape) <= 3 or seen.data.max(initial=0) <= 1:
        return []
    totals = seen.sum(axis=1 - axis)
    largest = int(totals.argmax())
    if totals[largest] <= 9 or not np.isclose(2 * totals[largest], totals.sum(), rtol=0.1):
        return []
    line = (seen[:, [largest]] if axis else seen[[largest]]).toarray().ravel()
    whole, rounding = seen.sum(axis=axis), 0.01 if np.any(line % 1 > 0) else 0
    adds_up = np.isclose(2 * line, whole, rtol=rounding, atol=0)[whole > 0]
    return [largest] if adds_up.mean() >= 0.8 else []


def cover_like(counts: sparse.csr_array) -> str:
    """Why whole numbers seem to be estimates of cover, if they do."""
    values = np.nan_to_num(counts.data[:100_000])
    if values.max(initial=0) > 100:
        return ""
    above_traces, large = values[values > 3], values[values > 10]  # traces are written as 1, 2 or 3
    if len(above_traces) >= 20 and np.mean(above_traces % 5 == 0) > 0.9:
        return "its values go up to 100 in fives, as estimates of cover do"
    steps = np.diff(np.unique(large))
    if len(steps) >= 2 and len(large) >= 2 * (len(steps) + 1) and steps.min() >= 5:
        return "its larger values are a few that lie far apart, as the middles of classes do"
    is_sparse = len(values) >= 150 and counts.nnz < 0.4 * counts.shape[0] * counts.shape[1]
    if is_sparse and not len(large) and np.sum(values == 2) > 4 * np.sum(values == 1) > 0:
        return "its values end by 10 and are seldom 1, as classes of cover do and counts do not"
    return ""
