"""Which of a table's first rows is its header."""

from collections.abc import Sequence

import pandas as pd

from ...data.headings import names_counts, names_plots, names_species
from ...data.numerals import as_numbers
from ...errors import InputError

ROWS_SEEN, NOTE_ROWS = 100, 15
_PC_ORD_TYPES = {"", "Q", "C", "M", "q", "c", "m"}  # between its two sizes and its header


def find_header(rows: Sequence[Sequence[str]], name: str, given: int | None = None) -> int:
    """The first row that names every column below it, though R leaves the first unnamed."""
    filled = [{place for place, cell in enumerate(row) if cell} for row in rows]
    if not any(filled):
        raise InputError(f"{name} is empty.")
    if given:
        if given > len(rows) or not filled[given - 1]:
            raise InputError(f"Row {given} of {name} is empty, so it cannot be the header.")
        return given - 1
    counts_both = len(rows) > 3 and all(row and row[0].isdecimal() for row in rows[:2])
    if counts_both and filled[2] and set(rows[2]) <= _PC_ORD_TYPES:
        return 3
    full = [
        number for number in range(len(rows)) if _names_all(filled[number], filled[number + 1 :])
    ]
    number = min(full, default=len(rows))
    words = [[*filter(None, row)] for row in rows[:NOTE_ROWS]]
    for below in (n for n in full if n < NOTE_ROWS and is_known(words[n][0])):
        if all(len(row) <= 2 for row in words[:below]) and (
            below == number or _follows_notes(words[below - 1], words[below])
        ):
            return below
    # A header with a gap in it would pass for notes, and the first row of data for the header.
    notes = [above for above in range(number) if len(filled[above]) > 1]
    if notes and (
        number >= len(rows) - 1
        or 2 * len(filled[notes[-1]]) > len(filled[number]) + 2
        or as_numbers(pd.Series(rows[number], dtype=str)).notna().any()
    ):
        gap = min(set[int]().union(*filled) - filled[notes[-1]] - {0}, default=0)
        raise InputError(
            f"Row {notes[-1] + 1} of {name} leaves column {gap + 1} unnamed. If it is the header, "
            "name every column; if it is a title or a note, give the header's row with --header."
        )
    if number == len(rows):
        raise InputError(
            f"{name} needs a header, with commas, semicolons or tabs between its names, but it "
            f"starts {''.join(next(row for row in rows if any(row)))[:60]!r}."
        )
    return number


def _follows_notes(above: list[str], row: list[str]) -> bool:
    """Notes such as "By:", "me" fill a narrow table's width, but so does a plot named "Core"."""
    if len(row) > 2 or all(is_known(name) or names_counts(name) for name in row):
        return True
    set_apart = len(above) < 2 or above[0].endswith(":")
    return set_apart and bool(as_numbers(pd.Series(row, dtype=str)).isna().all())


def _names_all(cells: set[int], rows_below: list[set[int]]) -> bool:
    below = set[int]().union(*rows_below)
    return bool(cells) and cells >= below - {min(below, default=0)} and len(cells | below) > 1


def is_known(name: str) -> bool:
    return names_plots(name) or names_species(name)


def skipped_note(rows: Sequence[Sequence[str]], header: int) -> str:
    above = [" ".join(filter(None, row))[:60] for row in rows[:header] if any(row)]
    if not above:
        return ""
    return f"Left out above the header in row {header + 1}: {' / '.join(above)!r}."
