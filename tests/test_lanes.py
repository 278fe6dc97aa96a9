"""The explicit vectors that the kernels are written in, against NumPy."""

import numba
import numpy as np
import pytest
from scipy.special import xlogy

from biodivdask.methods.compiled import lanes, logarithms
from biodivdask.methods.compiled.lanes import indicator, load, multiply_add, store
from biodivdask.methods.compiled.rows import CACHE_LINE, double_rows, padded, zero_rows

WIDTHS = {1: 8, 8: 8, 9: 16, 16: 16, 17: 24, 24: 24, 25: 32, 33: 48, 49: 64, 65: 96, 250: 256}


@pytest.mark.parametrize(("columns", "width"), WIDTHS.items())
def test_rows_are_aligned_padded_with_zeros_and_apart(columns, width):
    matrix = np.random.default_rng(0).random((3, columns), np.float32)
    rows = padded(matrix)
    assert rows.ctypes.data % CACHE_LINE == 0
    np.testing.assert_array_equal(rows["lanes"], np.pad(matrix, [(0, 0), (0, width - columns)]))
    several = zero_rows(columns, first=2, second=3)
    several["first"]["lanes"] = 1
    assert (len(several["first"]), len(several["second"])) == (2, 3)
    assert not several["second"]["lanes"].any()


@numba.njit(error_model="numpy")
def operations(rows, out):
    a, b = load(rows, 0), load(rows, 1)
    store(out, 0, a + b)
    store(out, 1, a - b)
    store(out, 2, a * b)
    store(out, 3, a / b)
    store(out, 4, np.maximum(a, b))
    store(out, 5, np.minimum(a, 0.25))
    store(out, 6, a * 3 - 1)
    store(out, 7, indicator(a, "<", b, b))
    store(out, 8, indicator(a, "==", b, 7))
    store(out, 9, multiply_add(a, b, 2))
    store(out, 10, np.exp(a))
    return lanes.total(a)


@pytest.mark.parametrize("width", [8, 16, 24, 32, 48, "doubles"])
def test_each_operation_is_numpys_in_every_lane(width):
    doubles = width == "doubles"
    pair = np.random.default_rng(1).normal(size=(2, lanes.DOUBLES if doubles else width))
    pair[1, ::3] = pair[0, ::3]
    if doubles:
        rows, out = double_rows(2), double_rows(12)
        rows[:] = pair
        assert rows.ctypes.data % CACHE_LINE == 0
    else:
        rows, out = padded(pair), padded(np.zeros((12, width)))
    total = operations(rows, out)
    (a, b), found = (each if doubles else each["lanes"] for each in (rows, out))
    exact = [a + b, a - b, a * b, a / b, np.maximum(a, b), np.minimum(a, 0.25), a * 3 - 1]
    np.testing.assert_array_equal(found[:9], [*exact, b * (a < b), 7 * (a == b)])
    close = 8 * np.finfo(a.dtype).eps
    np.testing.assert_allclose(found[9:11], [a * b + 2, np.exp(a)], rtol=close, atol=close)
    assert not found[11].any()

    # In a fixed order, so that no result depends on the hardware's own width.
    sums = sum(a.reshape(-1, {24: 8, 48: 16}.get(width, len(a))))
    while len(sums) > 1:
        sums = sum(sums.reshape(2, -1))
    assert total == sums[0]


@numba.njit(error_model="numpy")
def apply_x_log_x(rows):
    for row in range(len(rows)):
        store(rows, row, logarithms.x_log_x(load(rows, row)))


def test_x_log_x_has_about_six_digits_and_is_zero_at_zero():
    x = np.concatenate([[0, 1], np.geomspace(1e-12, 3e9, 12_000), np.linspace(0.5, 2, 11_998)])
    rows = padded(x.reshape(-1, 24))
    x = rows["lanes"].ravel().astype(float)
    apply_x_log_x(rows)
    found = rows["lanes"].ravel()
    assert found[:2].tolist() == [0, 0]
    assert (np.abs(found - xlogy(x, x)) <= 2e-6 * np.maximum(x, np.abs(xlogy(x, x)))).all()


@numba.njit
def reverse_bytes(rows):
    for row in range(len(rows) - 1):
        lanes.store_bytes(rows, row, lanes.load_bytes(rows, row) * -1 + 255)


def test_every_byte_passes_through_a_vector():
    rows = (np.arange(17 * 16) % 256).astype(np.uint8).reshape(17, 16)
    reverse_bytes(rows)
    assert rows.ravel().tolist() == [*range(255, -1, -1), *range(16)]


@numba.njit(error_model="numpy")
def for_sampling(rows, flat, out):
    a, b = load(rows, 0), load(rows, 1)
    store(out, 0, lanes.total_down_columns(a))
    store(out, 1, lanes.square_root(a))
    store(out, 2, lanes.load_like(a, flat, 3))
    below = lanes.count_below(a, b), lanes.count_below(a, 20), lanes.count_below(a, 1000)
    return lanes.highest(a * -1), lanes.highest(b), lanes.width(a), below


@pytest.mark.parametrize("width", [8, 16, 24, 48, 128])
def test_the_samplers_operations_are_numpys(width):
    pair = np.random.default_rng(2).integers(1, 50, (2, width)).astype(np.float32)
    pair[1, ::3], pair[0, 1] = pair[0, ::3], 20
    (a, b), flat = pair, np.arange(width + 3, dtype=np.float32)
    out = padded(np.zeros((3, width)))
    found = for_sampling(padded(pair), flat, out)
    down_columns = a.reshape(-1, 8).T.cumsum().reshape(8, -1).T.ravel()
    np.testing.assert_array_equal(out["lanes"], [down_columns, np.sqrt(a), flat[3:]])
    assert found == (-a.min(), b.max(), width, ((a < b).sum(), (a < 20).sum(), width))


@numba.njit(error_model="numpy")
def apply_log_and_exp(logs, powers):
    for row in range(len(logs)):
        store(logs, row, logarithms.quick_log(load(logs, row)))
        store(powers, row, logarithms.quick_exp(load(powers, row)))


def test_the_quick_log_and_exp_have_about_six_digits():
    x = np.concatenate([[0], np.geomspace(1e-37, 1e37, 7999), np.linspace(0.5, 2, 8000)])
    x, y = x.astype(np.float32), np.linspace(-87, 87, 16_000, dtype=np.float32)
    logs, powers = padded(x.reshape(-1, 8)), padded(y.reshape(-1, 8))
    apply_log_and_exp(logs, powers)
    at_zero, *found = logs["lanes"].ravel()
    assert -100 < at_zero < found[0]
    np.testing.assert_allclose(found, np.log(x[1:], dtype=float), rtol=2e-7, atol=2e-6)
    np.testing.assert_allclose(powers["lanes"].ravel(), np.exp(y, dtype=float), rtol=2e-6)
