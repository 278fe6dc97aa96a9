"""A small table, and how to compare what was read."""

import numpy as np

WIDE = "plot,NA,T,007\n01,3,0,1\nNA,0,2,5\n"


def assert_counts(data, expected):
    assert data.counts.shape == expected.shape
    found = data.counts.sel(plot=list(expected.index), species=list(expected.columns))
    np.testing.assert_array_equal(found, expected)
