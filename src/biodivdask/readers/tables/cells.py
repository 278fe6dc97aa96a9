"""A table's cells as text, whatever it was saved as.

Each distinct word is held, trimmed and parsed once, and the commonest zero or blank is not held at
all, so a large table is quick to read and a sparse one never becomes dense.
"""

import fnmatch
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from ...data.numerals import MISSING, as_numbers
from ...errors import Doubt, InputError, some
from ...limits import require_within

THREADS, MOST_ROWS_NAMED = 2, 20
type Block = Sequence[pa.Array] | np.ndarray  # its columns; or text, by column and row
_NO_NAME = re.compile(r"Unnamed: \d+(\.\d+)?|\.\.\.\d+|__index_level_\d+__")  # by pandas and readr


class Column(NamedTuple):
    name: str
    index: np.ndarray  # type: ignore[assignment]  # of each row's word
    words: pd.Series  # in the order in which they first occur

    def values(self) -> np.ndarray:
        return self.words.to_numpy(object)[self.index]

    @classmethod
    def joined(cls, columns: Sequence[Column], mark: str) -> Column:
        first, *others = columns
        index, words = first.index, first.words
        for other in others:
            index, pairs = pd.factorize(index * len(other.words) + other.index)
            earlier, own = np.divmod(pairs, len(other.words))
            words = pd.Series(words.array[earlier] + mark + other.words.array[own])
        return cls(first.name, index, words)

    @property
    def is_numeric(self) -> bool:
        given = self.words[~self.words.str.lower().isin(MISSING)]
        return len(given) > 0 and not as_numbers(given).hasnans

    def rows_with(self, words: pd.Series) -> np.ndarray:
        """From a mask of its words."""
        return np.flatnonzero(words.to_numpy()[self.index])


@dataclass(frozen=True)
class Cells:
    names: list[str]
    words: pd.Series  # an empty cell is ""
    codes: sparse.csc_array  # each cell's place in `words`
    lines: np.ndarray  # the row of the file, for each row; if flipped, for each column
    notes: tuple[str, ...] = ()
    typed: bool = False  # whether its numbers were saved as numbers
    header_guessed: bool = False
    dates: frozenset[str] = frozenset()
    flipped: bool = False

    def __len__(self) -> int:
        return self.codes.shape[0]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __getitem__(self, name: str) -> Column:
        return self.column(self.place(name))

    def place(self, name: str) -> int:
        if self.names.count(name) > 1:
            raise InputError(f"Each column name must occur once, but {name!r} is repeated.")
        return self.names.index(name)

    def places(self, names: Iterable[str]) -> list[int]:
        wanted = set(names)
        return [place for place, name in enumerate(self.names) if name in wanted]

    def column(self, place: int) -> Column:
        index, used = pd.factorize(self.codes_of(place))
        return Column(self.names[place], index, self.words.iloc[used].reset_index(drop=True))

    def codes_of(self, place: int) -> np.ndarray:
        held = slice(*self.codes.indptr[place : place + 2])
        if held.stop - held.start == len(self):
            return self.codes.data[held]
        codes = np.zeros(len(self), np.int32)
        codes[self.codes.indices[held]] = self.codes.data[held]
        return codes

    def uses(self) -> np.ndarray:
        """How many cells hold each of the `words`."""
        uses = np.bincount(self.codes.data, minlength=len(self.words))
        uses[0] = len(self) * len(self.names) - self.codes.nnz  # the word that is not held
        return uses

    def find(self, names: Iterable[str]) -> list[str]:
        """The columns with these names, ranges or patterns."""
        found = []
        for name in map(str.strip, names):
            if len(self.like(name)) > 1 or not (matching := self.matching(name)):
                raise InputError(f"There is no column {name!r}. The table has {some(self, 12)}.")
            found += matching
        return list(dict.fromkeys(found))

    def find_one(self, name: str) -> str:
        if len(found := self.find([name])) > 1:
            raise InputError(f"{name!r} must name one column, and not {some(found)}.")
        return found[0]

    def matching(self, name: str) -> list[str]:
        """A column of that name; or else those from FIRST:LAST, or that fit a pattern with *."""
        if alike := self.like(name):
            return alike
        ends = [self.like(end) for end in name.split(":")]
        if len(ends) == 2 and all(len(end) == 1 and end[0] for end in ends):
            first, last = sorted(self.place(end[0]) for end in ends)
            return self.names[first : last + 1]
        if "*" not in name:
            return []
        fits = re.compile(fnmatch.translate(name.replace("[", "[[]")), re.IGNORECASE).match
        return [column for column in self if column and fits(column)]

    def like(self, name: str) -> list[str]:
        """Exactly, or else in another letter case."""
        alike = self._by_lower_case.get(name.strip().casefold(), ())
        return [name] if name in alike else list(dict.fromkeys(alike))

    @cached_property
    def _by_lower_case(self) -> dict[str, tuple[str, ...]]:
        found: dict[str, tuple[str, ...]] = {}
        for name in self.names:
            found[name.casefold()] = *found.get(name.casefold(), ()), name
        return found

    def labels(self, column: Column, what: str) -> Column:
        """The column, if each of its cells names something."""
        if len(blank := column.rows_with(column.words == "")):
            rows = [self.row(row).lower().replace(",", "") for row in blank[: MOST_ROWS_NAMED + 1]]
            question = (
                f"{self.row(blank[0])} has no {what} in column {column.name!r}. Fill it in; or, "
                f'if it is a note or a total, leave it out with --drop "{rows[0]}".'
            )
            # Names that are written only once, each above its rows, must be filled down.
            are_last = blank[0] == len(self) - len(blank)
            if len(column.words) - 1 == len(self) - len(blank) and not (
                are_last and len(blank) < 4
            ):
                raise InputError(question)
            if len(rows) > MOST_ROWS_NAMED and column.name:
                raise Doubt(
                    f"{question} So do {len(blank) - 1:,} more.", where=[f"{column.name}!="]
                )
            raise Doubt(question, drop=rows)
        return self.unrounded(column)

    def unrounded(self, column: Column) -> Column:
        # R's "1e+05" is exact.
        if (rounded := column.words.str.fullmatch(r"\d(([.,]\d+)?E|[.,]\d+e)\+\d\d")).any():
            raise InputError(
                f"{self.row(column.rows_with(rounded)[0])}: the key "
                f"{column.words[rounded].iloc[0]!r} in column {column.name!r} may have been "
                "rounded, as spreadsheets do. Save it as text."
            )
        return column

    def row(self, row: int, place: int = 0) -> str:
        return f"Row {self.lines[place if self.flipped else row]:,}"

    def with_rows(self, kept: np.ndarray) -> Cells:
        if kept.all():
            return self
        lines = self.lines if self.flipped else self.lines[kept]
        return replace(self, codes=self.codes[kept].sorted_indices(), lines=lines)

    def with_columns(self, kept: Sequence[int]) -> Cells:
        if len(kept) == len(self.names):
            return self
        lines = self.lines[list(kept)] if self.flipped else self.lines
        names = [self.names[place] for place in kept]
        return replace(self, names=names, codes=self.codes[:, list(kept)], lines=lines)

    def noting(self, *notes: str) -> Cells:
        return replace(self, notes=(*self.notes, *notes))

    def transposed(self) -> Cells:
        """The first column becomes the header, and the header an unnamed first column."""
        header = len(self.words) + np.arange(len(self.names) - 1, dtype=np.int32)
        return replace(
            self,
            names=["", *self.column(0).values()],
            words=pd.concat([self.words, pd.Series(self.names[1:], dtype=str)], ignore_index=True),
            codes=sparse.hstack([header[:, None], self.codes[:, 1:].T], "csc").sorted_indices(),
            lines=np.append(self.lines[0] - 1, self.lines),
            flipped=True,
        )

    def tidied(self) -> Cells:
        """Without empty rows, and without empty columns that have no name."""
        held, blank = self.codes, np.flatnonzero(self.words == "")
        if not len(blank) or (blank[0] == 0 and held.nnz == len(self) * len(self.names)):
            return self
        marks = held if blank[0] == 0 else held == blank[0]
        by_row, by_column = marks.count_nonzero(axis=1), marks.count_nonzero(axis=0)
        if blank[0] != 0:
            by_row, by_column = len(self.names) - by_row, len(self) - by_column
        named = [place for place, name in enumerate(self.names) if name or by_column[place]]
        return self.with_rows(by_row > 0).with_columns(named)

    def without_repeated_headers(self) -> Cells:
        """Files that were appended to each other repeat theirs."""
        named = [place for place, name in enumerate(self.names) if name]
        repeats = np.full(len(self), len(named) > 1)
        for place in named:
            if not repeats.any() or not (alike := self.words == self.names[place]).any():
                return self
            repeats &= alike.to_numpy()[self.codes_of(place)]
        note = f"Rows left out that repeat the header: {repeats.sum():,}."
        return self.with_rows(~repeats).noting(note) if repeats.any() else self


def gather(
    names: Sequence[str], blocks: Iterable[Block], first_line: int, decimal: str = "."
) -> Cells:
    """From blocks of rows."""
    require_within("columns", len(names))
    vocabularies: list[pa.Array] = []
    parts: list[sparse.csc_array] = []
    for words, part in _in_parallel(filter(lambda block: len(block[0]), blocks), decimal):
        vocabularies.append(words)
        parts.append(part)
        require_within("filled cells", sum(part.nnz for part in parts))
        require_within("cells", len(names) * sum(part.shape[0] for part in parts))
    if not parts:
        raise InputError("The table has no rows.")
    distinct = pa.concat_arrays(vocabularies).dictionary_encode()
    starts = np.cumsum([0, *map(len, vocabularies)])
    for part, start in zip(parts, starts, strict=False):
        part.data = np.asarray(distinct.indices)[start:].take(part.data)
    codes = sparse.vstack(parts, format="csc")
    names = ["" if _NO_NAME.fullmatch(name.strip()) else name.strip() for name in names]
    lines = np.arange(first_line, first_line + codes.shape[0])
    return Cells(names, distinct.dictionary.to_pandas(), codes, lines)


def _in_parallel(
    blocks: Iterator[Block], decimal: str
) -> Iterator[tuple[pa.Array, sparse.csc_array]]:
    """Each block is encoded while the next is parsed. All begin their words with the same one."""
    if (first := next(blocks, None)) is None:
        return
    start = first[:, :1000] if isinstance(first, np.ndarray) else [c[:1000] for c in first]
    background = _background(*_encoded(start, decimal))

    def held(columns: Block) -> tuple[pa.Array, sparse.csc_array]:
        words, codes = _encoded(columns, decimal)
        words = pa.concat_arrays([pa.array([background], pa.large_string()), words])
        places = np.arange(1, len(words), dtype=np.int32)
        places[np.asarray(pc.equal(words[1:], background))] = 0
        return words, _sparse(places.take(codes) if not places.all() else codes + 1)

    with ThreadPoolExecutor(THREADS) as threads:
        working = deque([threads.submit(held, first)])
        for block in blocks:
            working.append(threads.submit(held, block))
            if len(working) > THREADS:
                yield working.popleft().result()
        yield from (each.result() for each in working)


def _encoded(columns: Block, decimal: str) -> tuple[pa.Array, np.ndarray]:
    """A block's words, and each cell's place among them, by column and row."""
    if isinstance(columns, np.ndarray):
        distinct, places_of_cells = _encoded([pa.array(columns.ravel(), pa.string())], decimal)
        return distinct, places_of_cells.reshape(columns.shape)
    codes, alike = np.empty((len(columns), len(columns[0])), np.int32), defaultdict(list)
    words: list[pa.Array] = []
    for place, column in enumerate(columns):
        # A few long columns go faster apart, and many short ones together.
        batch = place if len(columns) < 20 else 0
        alike[column.type, batch].append(place)
    for places in alike.values():
        joined = pa.concat_arrays([_decoded(columns[place]) for place in places])
        encoded = joined.dictionary_encode(null_encoding="encode")
        codes[places] = np.asarray(encoded.indices).reshape(len(places), -1) + sum(map(len, words))
        words.append(_as_text(encoded.dictionary, decimal))
    return pa.concat_arrays(words), codes


def _decoded(column: pa.Array) -> pa.Array:
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def _as_text(values: pa.Array, decimal: str) -> pa.Array:
    if pa.types.is_boolean(values.type):
        values = values.cast(pa.int8())
    elif pa.types.is_floating(values.type):
        numbers = np.asarray(values.cast(pa.float64()))
        whole = np.nan_to_num(np.abs(numbers), nan=np.inf) < 2**53
        whole[whole] = numbers[whole] % 1 == 0
        digits = pa.array(np.where(whole, numbers, 0).astype(np.int64)).cast(pa.string())
        values = pc.if_else(whole, digits, pa.array(numbers, from_pandas=True).cast(pa.string()))
        values = pc.replace_substring(values, ".", decimal)
    elif pa.types.is_timestamp(values.type):
        values = pc.replace_substring_regex(values.cast(pa.string()), r" 00:00:00(\.0+)?$", "")
    return pc.utf8_trim_whitespace(values.cast(pa.large_string()).fill_null(""))


def _background(words: pa.Array, codes: np.ndarray) -> str:
    uses = pd.Series(np.bincount(codes.ravel(), minlength=len(words)), words.to_pandas())
    uses = uses[uses.index.str.fullmatch(r"(0([.,]0*)?|NA)?")].groupby(level=0).sum()
    return uses.idxmax() if len(uses) else ""


def _sparse(codes: np.ndarray) -> sparse.csc_array:
    held = codes != 0
    rows = np.broadcast_to(np.arange(codes.shape[1], dtype=np.int32), codes.shape)[held]
    starts = np.append(0, held.sum(axis=1).cumsum()).astype(np.int32)
    return sparse.csc_array((codes[held], rows, starts), codes.shape[::-1])
