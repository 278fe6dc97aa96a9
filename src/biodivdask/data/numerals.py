"""Numbers as people write them."""

import re
from collections.abc import Collection
from string import ascii_uppercase

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import InputError

MISSING = {"", "na", "n/a", "#n/a", "nan", "<na>"}
_PLAIN = r"[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[iI]nf)"


def _in_thousands(mark: str) -> str:
    return rf"[-+]?[1-9]\d{{0,2}}({mark}\d{{3}})+"


def as_numbers(words: pd.Series, decimal: str | None = None) -> pd.Series:
    """NaN for what is not a number, or could be two: "1,050" among words that show no decimals."""
    plain = words.str.fullmatch(_PLAIN)
    if decimal == "," or not plain[words != ""].all():
        words = words.str.replace("\u2212", "-")
        spaced = words.str.fullmatch(_in_thousands("[ '\u2019\u00a0\u202f]") + r"([.,]\d+)?")
        words = words.mask(spaced, words.str.replace(r"[^-\d.,]", "", regex=True))
        told = bool(decimal)
        if decimal := decimal or _decimal_mark(words):
            other = "." if decimal == "," else ","
            pattern = _in_thousands(re.escape(other)) + rf"({re.escape(decimal)}\d*)?"
            grouped = words.str.fullmatch(pattern)
            if told or (words[grouped].str.count("[.,]") > 1).any():  # else it may be a slip
                words = words.mask(grouped, words.str.replace(other, ""))
            words = words.mask(words.str.contains(other, regex=False), "").str.replace(",", ".")
        plain = words.str.fullmatch(_PLAIN)
    values = pa.array(words.where(plain)).cast(pa.float64())
    return pd.Series(np.asarray(values, float), words.index, name=words.name)


def _decimal_mark(words: pd.Series) -> str | None:
    def shown(mark: str, other: str) -> bool:
        decimals = rf"([-+]?\d*|{_in_thousands(other)}){mark}\d+([eE][-+]?\d+)?"
        marked = words.str.fullmatch(decimals) & ~words.str.fullmatch(_in_thousands(mark))
        return bool(
            marked.any() or words.str.fullmatch(_in_thousands(other) + other + r"\d{3}").any()
        )

    point, comma = shown(r"\.", ","), shown(",", r"\.")
    if point == comma:
        return None
    return "," if comma else "."


def as_dates(words: pd.Series, column: str) -> pd.Series:
    """With the year first; or last, if the days show which of the others is the month."""
    given = words.mask(words.str.lower().isin(MISSING)).str.replace(
        r"^(\d+)[./](\d+)[./]", r"\1-\2-", regex=True
    )
    given = given.str.replace(r"^(\d{4}-.*)/.*", r"\1", regex=True)  # a span counts by its start
    # The day is that of the place where it was written down.
    given = given.str.replace(r"(:\d\d(\.\d+)?)(Z|[-+]\d\d:?\d\d)$", r"\1", regex=True)
    spellings = "ISO8601", "%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y", "%d %b %Y"
    readings = [pd.to_datetime(given, format=each, errors="coerce") for each in spellings]
    whole = [dates for dates in readings if dates.count() == given.count()]
    if not whole:
        best = max(readings, key=lambda dates: dates.count())
        fault = (
            f"holds {words[best.isna() & given.notna()].iloc[0]!r}, which is no date like the rest"
        )
    elif all(dates.equals(whole[0]) for dates in whole):
        return whole[0]
    else:
        fault = "does not show which number is the day"
    raise InputError(f"Column {column!r} {fault}. Write its dates as 2020-06-30.")


def may_be_thousands(words: pd.Series) -> pd.Series:
    """Among 3 and 12, and no other decimals, "1.000" may be one or a thousand."""
    pointed = words.str.fullmatch(_in_thousands(r"\."))
    whole = words.str.fullmatch(r"[1-9]\d*").any()
    return pointed & bool(pointed.any() and whole and not _decimal_mark(words))


def stray_codes(values: np.ndarray) -> list[str]:
    """Such as 999 or 9999, where they lie far above all other values."""
    is_code = np.isin(values, [10**digits - 1 for digits in range(3, 10)])
    others = values[~is_code & (values > 0)]
    far = values[is_code & (values > 3 * others.max(initial=0))] if len(others) else []
    return [f"{code:.0f}" for code in np.unique(far)]


def is_declared(words: pd.Series, codes: Collection[str], decimal: str | None) -> pd.Series:
    """Whether each is one of the user's codes for a missing value; -9999.0 is -9999."""
    if not codes:
        return pd.Series(False, words.index)
    given = pd.Series(list(codes), dtype=str).str.strip()
    same_number = as_numbers(words, decimal).isin(as_numbers(given).dropna())
    return words.str.lower().isin(given.str.lower()) | same_number


def number_of_letters(letters: str) -> int:
    """A is 1, Z is 26 and AA is 27."""
    number = 0
    for letter in letters:
        number = 26 * number + ascii_uppercase.index(letter) + 1
    return number
