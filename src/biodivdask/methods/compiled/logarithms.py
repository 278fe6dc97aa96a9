"""Quick logarithms and exponentials of float32 lanes."""

from typing import Any

import numpy as np
from llvmlite import ir

from .kernels import inlined
from .lanes import calling, intrinsic, lanewise, multiply_add


def _split_exponent(builder: Any, x: Any) -> tuple[Any, Any]:
    """Write each positive float32 x as m * 2**e, with m between sqrt(1/2) and sqrt(2)."""
    integers = ir.VectorType(ir.IntType(32), x.type.count)
    sqrt_half, mantissa_bits = (integers([n] * integers.count) for n in (0x3F3504F3, 23))
    bits = builder.bitcast(x, integers)
    exponent = builder.ashr(builder.sub(bits, sqrt_half), mantissa_bits)
    mantissa = builder.sub(bits, builder.shl(exponent, mantissa_bits))
    return builder.bitcast(mantissa, x.type), builder.sitofp(exponent, x.type)


@intrinsic
def _mantissa(typing: Any, vector: Any) -> Any:
    return vector(vector), lanewise(lambda builder, x: _split_exponent(builder, x)[0])


@intrinsic
def _exponent(typing: Any, vector: Any) -> Any:
    return vector(vector), lanewise(lambda builder, x: _split_exponent(builder, x)[1])


@inlined
def quick_log(x: Any) -> Any:
    """To about six digits, from the series for artanh. Finite at 0."""
    mantissa, exponent = _mantissa(x), _exponent(x)
    z = (mantissa - 1) / (mantissa + 1)
    square = z * z
    series = multiply_add(multiply_add(square, 2 / 5, 2 / 3), square, 2)
    return multiply_add(exponent, np.log(2), z * series)


@inlined
def x_log_x(x: Any) -> Any:
    return x * quick_log(x)


@intrinsic
def _rounded(typing: Any, vector: Any) -> Any:
    return vector(vector), calling("rint")


@intrinsic
def _power_of_two(typing: Any, whole: Any) -> Any:
    def as_exponent(builder: Any, x: Any) -> Any:
        integers = ir.VectorType(ir.IntType(32), x.type.count)
        bias, mantissa_bits = (integers([n] * integers.count) for n in (127, 23))
        biased = builder.add(builder.fptosi(x, integers), bias)
        return builder.bitcast(builder.shl(biased, mantissa_bits), x.type)

    return whole(whole), lanewise(as_exponent)


@inlined
def quick_exp(x: Any) -> Any:
    """To about six digits, for float32 between -87 and 87."""
    twos = _rounded(x * (1 / np.log(2)))
    rest = multiply_add(twos, -np.log(2), x)
    series = multiply_add(multiply_add(rest, 1 / 720, 1 / 120), rest, 1 / 24)
    series = multiply_add(multiply_add(series, rest, 1 / 6), rest, 1 / 2)
    return multiply_add(multiply_add(series, rest, 1), rest, 1) * _power_of_two(twos)
