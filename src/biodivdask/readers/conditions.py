"""Conditions such as `status=A` or `year>=2010`, on the words of any column."""

import fnmatch
import operator
import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..data.numerals import MISSING, as_dates, as_numbers
from ..errors import InputError, some
from ..settings import as_list, split_condition

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_SPAN = r"(-?[\d.]+):(-?[\d.]+)"


class Condition(NamedTuple):
    column: str
    relation: str
    value: str

    @classmethod
    def of(cls, written: str) -> Condition:
        return cls(*split_condition(written))

    def __str__(self) -> str:
        return "".join(self)

    def holds(self, words: pd.Series, decimal: str | None = None) -> np.ndarray:
        """For each of a column's distinct words. A value that matches none is a mistake."""
        if self.relation in _ORDERS:
            passing = self._compared(words, decimal)
        else:
            values = as_list(self.value)
            found = {value: _equal(words, value.strip(), decimal) for value in values}
            if unknown := [
                value
                for value, equal in found.items()
                if not (equal.any() or self._may_miss(value))
            ]:
                raise InputError(
                    f"--where names {some(unknown)}, but {self.column!r} holds {some(words, 12)}."
                )
            passing = np.any(list(found.values()), axis=0) == (self.relation == "=")
        if not passing.any():
            raise InputError(f"Nothing has {self}. {self.column!r} holds {some(words, 12)}.")
        return passing

    def _may_miss(self, value: str) -> bool:
        """To leave out blanks, or a pattern, there need be none."""
        return self.relation == "!=" and (not value or "*" in value)

    def _compared(self, words: pd.Series, decimal: str | None) -> np.ndarray:
        limit: Any = as_numbers(pd.Series([self.value], dtype=str)).iloc[0]
        if np.isnan(limit):
            if pd.isna(limit := pd.to_datetime(self.value, format="ISO8601", errors="coerce")):
                raise InputError(f"--where {self} needs a number, or a date such as 2020-06-30.")
            limit, values = limit.tz_localize(None), as_dates(words, self.column)
            values = values.dt.normalize() if limit == limit.normalize() else values
        else:
            values = as_numbers(words, decimal)
            if len(other := words[values.isna() & ~words.str.lower().isin(MISSING)]):
                raise InputError(f"--where {self} needs numbers, but one is {other.iloc[0]!r}.")
        return _ORDERS[self.relation](values, limit).to_numpy()


def _equal(words: pd.Series, value: str, decimal: str | None) -> np.ndarray:
    """In any letter case, as a number, as a range of them, or as a pattern."""
    if not value:
        return words.str.lower().isin(MISSING).to_numpy()
    numbers = as_numbers(words, decimal)
    span = re.fullmatch(_SPAN, value)
    ends = as_numbers(pd.Series(span.groups() if span else [value, value], dtype=str))
    like = re.compile(fnmatch.translate(re.sub(r"([\[?])", r"[\1]", value)), re.IGNORECASE).match
    return numbers.between(*ends).to_numpy() | np.array([bool(like(w)) for w in words], bool)
