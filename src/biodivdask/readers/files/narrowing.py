"""Cutting a few columns out of wide text, which is far quicker than parsing all of it."""

import io
import os
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
from llvmlite import ir
from numba import types
from pyarrow import csv as arrow_csv

from ...methods.compiled.kernels import borrowing, kernel
from ...methods.compiled.lanes import intrinsic

BLOCK_BYTES = 1 << 22
THREADS = min(os.process_cpu_count() or 1, 4)  # more would only wait for the file
STEP = 64  # bytes, each with a bit in a mask
USUAL_LINE = 1 << 16  # bytes, at most
QUOTE, LINE_END, RETURN = b'"\n\r'
u64 = np.uint64


def narrowed_tables(
    file: io.BufferedIOBase,
    separator: str,
    encoding: str,
    width: int,
    converting: arrow_csv.ConvertOptions,
) -> Generator[pa.Table | None]:
    """Block by block, the columns that `converting` names by position. None, for an unusual one."""
    kept = np.isin(range(width), [*map(int, converting.include_columns), width - 1])
    names = list(map(str, np.flatnonzero(kept)))
    parsing = arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False)

    def parsed(lines: np.ndarray) -> pa.Table | None:
        if (text := _narrowed(lines, separator, kept)) is None:
            return None
        reading = arrow_csv.ReadOptions(
            column_names=names, block_size=len(text) + 1, encoding=encoding, use_threads=False
        )
        with suppress(pa.ArrowException, UnicodeError):
            return arrow_csv.read_csv(pa.py_buffer(text), reading, parsing, converting)
        return None

    coming = deque[Future[pa.Table | None]]()
    with ThreadPoolExecutor(THREADS) as threads:
        for lines in _padded_lines(file, BLOCK_BYTES):
            coming.append(threads.submit(parsed, lines))
            if len(coming) > THREADS:
                yield coming.popleft().result()
        yield from (future.result() for future in coming)


def _padded_lines(file: io.BufferedIOBase, size: int) -> Iterator[np.ndarray]:
    """Blocks of whole lines, each followed by a step of spaces."""
    while read := file.readinto((block := np.empty(size + USUAL_LINE, np.uint8))[:size].data):
        line = b"" if block[read - 1] == LINE_END else file.readline().removesuffix(b"\n") + b"\n"
        rest = np.frombuffer(line + b" " * STEP, np.uint8)
        if read + len(rest) > len(block):
            block = np.resize(block, read + len(rest))
        block[read : read + len(rest)] = rest
        yield block[: read + len(rest)]


def _narrowed(text: np.ndarray, separator: str, kept: np.ndarray) -> np.ndarray | None:
    """Of such a block: the columns that are `kept`, of which the last must be one.

    Nothing, if a row has too few cells or too many, or unusual quotation marks or line ends.
    """
    out = np.empty_like(text)
    next_kept = np.flatnonzero(kept)[kept.cumsum() - kept]
    size = _narrow(text, ord(separator), next_kept, out)
    return out[:size] if size >= 0 else None


@kernel
def _narrow(text: np.ndarray, separator: int, next_kept: np.ndarray, out: np.ndarray) -> int:
    column, start, size, last = 0, 0, u64(0), len(next_kept) - 1
    quoted, marks, returns = u64(0), u64(1) << u64(STEP - 1), u64(0)
    for first in range(0, len(text) - STEP + 1, STEP):
        quotes, breaks = _equal(text, first, QUOTE), _equal(text, first, LINE_END)
        quoted = _between(quotes ^ (quoted >> u64(STEP - 1)))
        ends = _equal(text, first, separator) & ~quoted | breaks
        after_marks, marks = _after(ends | quotes, marks), ends | quotes
        earlier_returns, returns = returns, _equal(text, first, RETURN)
        after_returns = _after(returns, earlier_returns)
        if breaks & quoted or quotes & quoted & ~after_marks or after_returns & ~breaks:
            return -1
        if not breaks and column + _ones(ends) < next_kept[column]:
            column += _ones(ends)
            continue
        while ends:
            end, ends = first + _ones(~ends & (ends - u64(1))), ends & (ends - u64(1))
            ends_row = text[u64(end)] == LINE_END
            is_empty = ends_row and column == 0 and end - start == (text[start] == RETURN)
            if ends_row != (column == last) and not is_empty:
                return -1
            if next_kept[u64(column)] == column or is_empty:
                for at in range(u64(start), u64(end + 1)):
                    out[size] = text[at]
                    size += u64(1)
            column, start = 0 if ends_row else column + 1, end + 1
    return np.int64(size)  # type: ignore[return-value]


@borrowing
def _after(marks: np.uint64, earlier: np.uint64) -> np.uint64:
    """The bits that follow a mark, of this step or the one before."""
    return marks << u64(1) | earlier >> u64(STEP - 1)


@borrowing
def _between(marks: np.uint64) -> np.uint64:
    """The bits that have an odd number of marks at or before them."""
    for shift in 1, 2, 4, 8, 16, 32:
        marks ^= marks << u64(shift)
    return marks


@intrinsic
def _equal(typing: Any, text: Any, first: Any, byte: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.VectorType(ir.IntType(8), STEP)
        data = context.make_array(text)(context, builder, args[0]).data
        found = builder.load(
            builder.bitcast(builder.gep(data, [args[1]]), kind.as_pointer()), align=1
        )
        one = builder.insert_element(
            kind(None), builder.trunc(args[2], kind.element), ir.IntType(32)(0)
        )
        wanted = builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), STEP)(None))
        return builder.bitcast(builder.icmp_unsigned("==", found, wanted), ir.IntType(STEP))

    return types.uint64(text, first, types.int64), build


@intrinsic
def _ones(typing: Any, bits: Any) -> Any:
    return types.int64(bits), lambda context, builder, signature, args: builder.ctpop(args[0])
