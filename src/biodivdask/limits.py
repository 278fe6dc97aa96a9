"""The largest input that is taken. Each is far above ten times the national FIA data."""

from .errors import InputError

LIMITS = {
    "plots": 200_000_000,
    "species": 1_000_000,
    "columns": 1_000_000,
    "cells": 200_000_000_000,
    "filled cells": 2_000_000_000,
    "cells in a sheet": 100_000_000,
    "bytes unpacked": 2_000_000_000_000,
    "bytes unpacked in a workbook": 5_000_000_000,
    "fits": 50_000,
}


def require_within(what: str, count: int, subject: object = "The input") -> None:
    if count > LIMITS[what]:
        raise InputError(f"{subject} has {count:,} {what}, and the limit is {LIMITS[what]:,}.")


def require_shape(plots: int, species: int) -> None:
    for what, count in ("plots", plots), ("species", species), ("cells", plots * species):
        require_within(what, count)
