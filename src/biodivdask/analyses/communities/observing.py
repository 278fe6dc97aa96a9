"""Which way of observing a table of counts is taken for."""

from scipy import sparse

from ...methods.mixture.model import Observed
from ...methods.mixture.observing.independent import Independent


def observe(counts: sparse.csr_array) -> Observed:
    return Independent.of(counts)
