"""Explicit vectors for numba: a lane for each community, chain or candidate.

LLVM does not vectorise loops this short by itself. These types map to its
generic vectors, which it lowers to AVX-512, AVX2 or NEON alike. Sums run in a
fixed order, so a result does not depend on the width of the hardware's vectors.
"""

import operator
from collections.abc import Callable
from functools import partial, reduce
from itertools import accumulate, batched
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

NARROWEST = 8
DOUBLES = 16  # lanes of a float64 vector
WIDE = 32  # lanes that keep the processor busy on a long formula
_INT32, _INT64, _BYTES = ir.IntType(32), ir.IntType(64), ir.VectorType(ir.IntType(8), 16)
f32 = np.float32
intrinsic: Callable[..., Any] = extending.intrinsic  # its hints keep the typing argument


class Lanes(types.Type):
    """Held as one vector or three, since LLVM is slow at lengths that are no power of two."""

    def __init__(self, width: int, scalar: Any) -> None:
        self.width, self.scalar = width, scalar
        super().__init__(name=f"Lanes({width}, {scalar})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        length = lanes.width & -lanes.width  # the largest power of two that divides it
        part = ir.VectorType(manager.lookup(lanes.scalar).get_value_type(), length)
        super().__init__(manager, lanes, ir.ArrayType(part, lanes.width // length))


def _lanes_of(rows: Any) -> Lanes:
    if rows.dtype == types.float64:
        return Lanes(DOUBLES, types.float64)
    return Lanes(rows.dtype.size // 4, types.float32)


def _pointer(context: Any, builder: Any, signature: Any, args: Any, vector: Any = None) -> Any:
    rows = context.make_array(signature.args[0])(context, builder, args[0])
    if vector is None:
        vector = context.get_value_type(_lanes_of(signature.args[0]))
    row = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(rows.data, vector.as_pointer()), [row])


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(_INT32, len(order)), order)
    return builder.shuffle_vector(vector, vector, mask)


def lanewise(instruction: Callable[..., Any]) -> Callable[..., Any]:
    """Build `instruction(builder, *vectors)`, with each scalar argument repeated in every lane."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = signature.return_type
        whole = context.get_value_type(lanes)

        def parts(value: Any, kind: Any) -> Any:
            if kind == lanes:
                return cgutils.unpack_tuple(builder, value)
            scalar = context.cast(builder, value, kind, lanes.scalar)
            first = builder.insert_element(whole.element(None), scalar, _INT32(0))
            return [_shuffle(builder, first, [0] * whole.element.count)] * whole.count

        operands = [
            parts(value, kind)
            for value, kind in zip(args, signature.args, strict=True)
            if not isinstance(kind, types.StringLiteral)
        ]
        results = [instruction(builder, *vectors) for vectors in zip(*operands, strict=True)]
        return cgutils.pack_array(builder, results)

    return build


@intrinsic
def load(typing: Any, rows: Any, row: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, args), align=4)

    return _lanes_of(rows)(rows, row), build


@intrinsic
def store(typing: Any, rows: Any, row: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, signature, args), align=4)

    return types.void(rows, row, vector), build


@intrinsic
def load_bytes(typing: Any, rows: Any, row: Any) -> Any:
    """A row of 16 uint8, as float32."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        row = builder.load(_pointer(context, builder, signature, args, _BYTES), align=1)
        floats = context.get_value_type(signature.return_type).element
        return cgutils.pack_array(builder, [builder.uitofp(row, floats)])

    return Lanes(_BYTES.count, types.float32)(rows, row), build


@intrinsic
def store_bytes(typing: Any, rows: Any, row: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        row = builder.fptoui(builder.extract_value(args[2], 0), _BYTES)
        builder.store(row, _pointer(context, builder, signature, args, _BYTES), align=1)

    return types.void(rows, row, vector), build


def _reducing(instruction: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        joined = partial(instruction, builder)
        values = reduce(joined, cgutils.unpack_tuple(builder, args[0]))
        while half := values.type.count // 2:
            low = _shuffle(builder, values, list(range(half)))
            high = _shuffle(builder, values, list(range(half, 2 * half)))
            values = joined(low, high)
        return builder.extract_element(values, _INT32(0))

    return build


def _greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    return vector.scalar(vector), _reducing(ir.IRBuilder.fadd)


@intrinsic
def highest(typing: Any, vector: Any) -> Any:
    return vector.scalar(vector), _reducing(_greater)


def _flat_pointer(context: Any, builder: Any, floats: Any, args: Any, lanes: Lanes) -> Any:
    data = context.make_array(floats)(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), context.get_value_type(lanes).as_pointer())


@intrinsic
def load_like(typing: Any, vector: Any, floats: Any, first: Any) -> Any:
    """As many values as `vector` has, from any place in a flat array."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_flat_pointer(context, builder, floats, args[1:], vector), align=4)

    return vector(vector, floats, first), build


@intrinsic
def load_wide(typing: Any, floats: Any, first: Any) -> Any:
    wide = Lanes(WIDE, types.float32)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_flat_pointer(context, builder, floats, args, wide), align=4)

    return wide(floats, first), build


@intrinsic
def store_wide(typing: Any, floats: Any, first: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _flat_pointer(context, builder, floats, args, vector), align=4)

    return types.void(floats, first, vector), build


@intrinsic
def width(typing: Any, vector: Any) -> Any:
    return types.intp(vector), lambda context, *_: context.get_constant(types.intp, vector.width)


def _running_total(builder: Any, sums: Any) -> Any:
    """Of eight lanes. Shuffles within each half are the quick ones, and masks stand for zeros."""
    for order, mask in (
        ([0, 0, 1, 2, 4, 4, 5, 6], [0, 1, 1, 1, 0, 1, 1, 1]),
        ([0, 1, 0, 1, 4, 5, 4, 5], [0, 0, 1, 1, 0, 0, 1, 1]),
        ([3] * 8, [0, 0, 0, 0, 1, 1, 1, 1]),
    ):
        kept = sums.type(list(map(float, mask)))
        sums = _call(builder, "fmuladd", _shuffle(builder, sums, order), kept, sums)
    return sums


def _count(builder: Any, mask: Any) -> Any:
    ones = builder.ctpop(builder.bitcast(mask, ir.IntType(mask.type.count)))
    return (builder.zext if mask.type.count <= 64 else builder.trunc)(ones, _INT64)


def _joined(builder: Any, vectors: list[Any]) -> Any:
    while len(vectors) > 1:
        both = list(range(2 * vectors[0].type.count))
        mask = ir.Constant(ir.VectorType(_INT32, len(both)), both)
        vectors = [builder.shuffle_vector(*pair, mask) for pair in batched(vectors, 2, strict=True)]
    return vectors[0]


@intrinsic
def total_down_columns(typing: Any, vector: Any) -> Any:
    """The running total, with the lanes laid in rows of eight. One total of eight then serves."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parts = cgutils.unpack_tuple(builder, args[0])
        rows = [
            _shuffle(builder, part, list(range(first, first + NARROWEST)))
            for part in parts
            for first in range(0, part.type.count, NARROWEST)
        ]
        *from_below, columns = accumulate(reversed(rows), builder.fadd)
        ends = _running_total(builder, columns)
        totals = [*(builder.fsub(ends, later) for later in reversed(from_below)), ends]
        by_part = batched(totals, len(rows) // len(parts), strict=True)
        return cgutils.pack_array(builder, [_joined(builder, list(own)) for own in by_part])

    return vector(vector), build


@intrinsic
def count_below(typing: Any, vector: Any, limit: Any) -> Any:
    """The number of lanes that are below the limit, which is a number or a vector."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        below = lanewise(lambda builder, a, b: builder.fcmp_ordered("<", a, b))
        masks = below(context, builder, vector(vector, limit), args)
        counts = (_count(builder, mask) for mask in cgutils.unpack_tuple(builder, masks))
        return reduce(builder.add, counts)

    return types.int64(vector, limit), build


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    """One of LLVM's own functions on vectors."""
    kind = vectors[0].type
    function = cgutils.get_or_insert_function(
        builder.module,
        ir.FunctionType(kind, [kind] * len(vectors)),
        f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}",
    )
    return builder.call(function, vectors)


def calling(name: str) -> Callable[..., Any]:
    return lanewise(lambda builder, *vectors: _call(builder, name, *vectors))


@intrinsic
def multiply_add(typing: Any, vector: Any, factor: Any, addend: Any) -> Any:
    return vector(vector, factor, addend), calling("fmuladd")


@intrinsic
def _exp(typing: Any, vector: Any) -> Any:
    return vector(vector), calling("exp")


@overload(np.exp)
def _choose_exp(vector):  # type: ignore[no-untyped-def]  # numba compares the signatures
    return (lambda vector: _exp(vector)) if isinstance(vector, Lanes) else None


@intrinsic
def square_root(typing: Any, vector: Any) -> Any:
    return vector(vector), calling("sqrt")


def _define(function: Any, instruction: Callable[[Any, Any, Any], Any]) -> None:
    """Make `function(vector, vector or scalar)` work lane by lane."""

    @extending.type_callable(function)
    def typing(context: Any) -> Any:
        return lambda left, right: left if isinstance(left, Lanes) else None

    extending.lower_builtin(function, Lanes, types.Any)(lanewise(instruction))


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(np.maximum, _greater)
_define(np.minimum, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


@intrinsic
def indicator(typing: Any, left: Any, comparison: Any, right: Any, value: Any) -> Any:
    """`value` in the lanes where the comparison, such as "<", holds, and 0 in the rest."""
    if not isinstance(comparison, types.StringLiteral):
        return None

    def select(builder: Any, a: Any, b: Any, chosen: Any) -> Any:
        holds = builder.fcmp_ordered(comparison.literal_value, a, b)
        return builder.select(holds, chosen, chosen.type(None))

    return left(left, comparison, right, value), lanewise(select)
