"""A small table, and how to compare what was read."""

import re

import numpy as np

import biodivdask as bd

WIDE = "plot,NA,T,007\n01,3,0,1\nNA,0,2,5\n"


def assert_counts(data, expected):
    assert data.counts.shape == expected.shape
    found = data.counts.sel(plot=list(expected.index), species=list(expected.columns))
    np.testing.assert_array_equal(found, expected)


def as_advised(source, **flags):
    """Read a table as a user who follows the message would. Gives its questions too."""
    try:
        return bd.read_table(source, **flags), ""
    except bd.Doubt as doubt:
        return bd.read_table(source, **flags | doubt.answer), str(doubt)


def size_and_total(data):
    """Of what would be analysed."""
    counts = np.nan_to_num(data.counts.values)
    return counts.any(axis=1).sum(), counts.any(axis=0).sum(), round(float(counts.sum()), 6)


def reported(data):
    """The individuals that the notes say were left out."""
    totals = re.findall(r"with a total of ([\d,]+(?:\.\d+)?)", data.attrs["notes"])
    return sum(float(total.replace(",", "")) for total in totals)
