"""Moving species between groups, one at a time, while that lowers the partition's cost.

    cost = n log(RSS) - 2n log(1 - motifs / n) - 2 sum over the groups of log((size - 1)!)

RSS is about the motifs' means. The first two terms are the error to expect on new plots, by
generalised cross-validation. The last pays for having picked the partition out of so many, so a
species leaves a large group only on evidence.

A motif is a number, with a bit for each group. A move changes the totals of the motifs that hold
the species, so one pass over its plots prices it in every group.
"""

import math
from typing import NamedTuple

import numpy as np

from ..compiled.kernels import apart, borrowing, helper, kernel
from ..tree.model import TIE
from ..tree.motifs import INDEX, Lists, span

MOST_GROUPS = 16
UNPLACED = -1
LEAST_FALL = 1e-4  # of the cost; less may be rounding
MOST_SWEEPS = 100


class ByComposition(NamedTuple):
    of_species: Lists  # the compositions that hold each
    totals: np.ndarray  # of each composition: its plots, and then each function
    squares: float  # of the functions' values; 1 before anything was taken from them
    freedom: float  # the plots, less what the covariates take


class _Placement(NamedTuple):
    group: np.ndarray
    size: np.ndarray
    held: np.ndarray  # by group and composition, the number of species
    motif: np.ndarray  # of each composition
    totals: np.ndarray  # by motif
    fit: np.ndarray  # the squares that the motifs explain, and how many motifs occur
    # The totals of one species' plots, by kind: twice the motif, plus 1 if it alone holds its group
    own: np.ndarray
    kinds: np.ndarray
    prices: np.ndarray  # of that species in each group


@kernel
def refined(data: ByComposition, group: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, float]:
    """The partition and its cost, once no move lowers that.

    The first sweeps add `noise`, by sweep, species and group, so that they can leave a poor start.
    """
    at = _placement(data, group, group.max() + 1)
    _settle(data, at, np.flatnonzero(group >= 0), np.arange(group.max() + 1), noise)
    return at.group, _cost(data, at)


@kernel
def cost_of(data: ByComposition, group: np.ndarray) -> float:
    return _cost(data, _placement(data, group, group.max() + 1))


@kernel
def wandering(data: ByComposition, group: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The partition after each noisy sweep."""
    at, visited = _placement(data, group, group.max() + 1), np.empty(noise.shape[:2], np.int64)
    species, groups = np.flatnonzero(group >= 0), np.arange(group.max() + 1)
    for sweep in range(len(noise)):
        _sweep(data, at, species, groups, noise, sweep)
        for s in range(len(group)):
            visited[sweep, s] = at.group[s]
    return visited


@kernel
def splits(
    data: ByComposition, group: np.ndarray, halves: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The best split that is found of each group, and the fall in cost that it brings.

    One search starts from the best single species, and one from each row of `halves`.
    """
    new = group.max() + 1
    at = _placement(data, group, new + 1)
    before, found, falls = _cost(data, at), np.zeros((new, len(group)), np.int64), np.empty(new)
    for parent in range(new):
        members, sides = np.flatnonzero(group == parent), np.array([parent, new])
        falls[parent] = -np.inf
        for start in range(len(halves) + 1 if len(members) > 1 else 0):
            if start == 0:
                _move(data, at, _best_alone(data, at, members, sides), new)
                _settle(data, at, members, sides, noise[:0])
            elif len(members) > 3:  # every split of fewer has a single species on one side
                for s in members:
                    if halves[start - 1, s] and at.size[parent] > 1:
                        _move(data, at, s, new)
                _settle(data, at, members, sides, noise[start - 1 :: len(halves)].copy())
            if at.size[new] and before - _cost(data, at) > falls[parent] + LEAST_FALL:
                falls[parent] = before - _cost(data, at)
                for each in range(len(group)):
                    found[parent, each] = at.group[each]
            for s in members:
                if at.group[s] == new:
                    _move(data, at, s, parent)
    return found, falls


@helper
def _placement(data: ByComposition, group: np.ndarray, groups: int) -> _Placement:
    (compositions, width), motifs = data.totals.shape, 1 << groups
    at = _Placement(
        group.copy(),
        np.zeros(groups, np.int64),
        np.zeros((groups, compositions), np.uint16),
        np.zeros(compositions, INDEX),
        np.zeros((motifs, width)),
        np.zeros(2),
        np.zeros((2 * motifs, width)),
        np.zeros(2 * motifs + 1, INDEX),
        np.zeros(groups),
    )
    for s in range(len(group)):
        if group[s] != UNPLACED:
            at.size[group[s]] += 1
            for entry in span(data.of_species, s):
                at.held[group[s], data.of_species.item[entry]] += 1
                at.motif[data.of_species.item[entry]] |= 1 << group[s]
    for composition in range(compositions):
        for column in range(width):
            at.totals[at.motif[composition], column] += data.totals[composition, column]
    for motif in range(motifs):
        _count(at, motif, 1)
    return at


@apart
def _cost(data: ByComposition, at: _Placement) -> float:
    n, (explained, motifs) = data.freedom, (at.fit[0], at.fit[1])
    rss = max(data.squares - explained, TIE)
    cost = n * (math.log(rss) - 2 * math.log(max(1 - motifs / n, TIE)))
    for size in at.size:
        cost -= 2 * math.lgamma(max(size, 1))
    return cost


@apart
def _settle(
    data: ByComposition, at: _Placement, species: np.ndarray, groups: np.ndarray, noise: np.ndarray
) -> None:
    for sweep in range(len(noise) + MOST_SWEEPS):
        if not _sweep(data, at, species, groups, noise, sweep) and sweep >= len(noise):
            break


@apart
def _sweep(
    data: ByComposition,
    at: _Placement,
    species: np.ndarray,
    groups: np.ndarray,
    noise: np.ndarray,
    sweep: int,
) -> bool:
    """Each species goes to the cheapest of the groups, but leaves none empty."""
    any_moved = False
    for s in species:
        best = home = at.group[s]
        if at.size[home] == 1:
            continue
        _price(data, at, s, groups)
        if sweep < len(noise):
            for side in range(len(groups)):
                at.prices[groups[side]] -= noise[sweep, s, side]
        for g in groups:
            if at.prices[g] < at.prices[best] - LEAST_FALL:
                best = g
        if best != home:
            _move(data, at, s, best)
            any_moved = True
    return any_moved


@apart
def _best_alone(data: ByComposition, at: _Placement, members: np.ndarray, sides: np.ndarray) -> int:
    best, lowest = members[0], np.inf
    for s in members:
        _price(data, at, s, sides)
        if at.prices[sides[1]] < lowest - LEAST_FALL:
            best, lowest = s, at.prices[sides[1]]
    return best


@apart
def _price(data: ByComposition, at: _Placement, species: int, groups: np.ndarray) -> None:
    home, kinds = at.group[species], _gather(data, at, species)
    explained, motifs = at.fit[0], at.fit[1]
    for g in groups:
        _shift(at, kinds, home, g, 1)
        at.prices[g] = _cost(data, at)
        _shift(at, kinds, home, g, -1)
        at.fit[0], at.fit[1] = explained, motifs
    _clear(at, kinds)


@apart
def _move(data: ByComposition, at: _Placement, species: int, to: int) -> None:
    home, kinds = at.group[species], _gather(data, at, species)
    _shift(at, kinds, home, to, 1)
    _clear(at, kinds)
    at.group[species] = to
    for entry in span(data.of_species, species):
        composition = data.of_species.item[entry]
        at.held[home, composition] -= 1
        at.held[to, composition] += 1
        left = np.int64(at.held[home, composition] == 0) << home
        at.motif[composition] = (at.motif[composition] ^ left) | (1 << to)


@apart
def _gather(data: ByComposition, at: _Placement, species: int) -> int:
    """Fills `own`, and gives the number of `kinds`."""
    home, kinds = np.uint64(at.group[species]), np.uint64(0)
    for entry in span(data.of_species, species):
        composition = data.of_species.item[entry]
        kind = np.uint64(2 * np.int64(at.motif[composition]) + (at.held[home, composition] == 1))
        at.kinds[kinds] = kind
        kinds += np.uint64(at.own[kind, 0] == 0)
        at.own[kind, 0] += data.totals[composition, 0]
        at.own[kind, 1] += data.totals[composition, 1]
        for column in range(2, at.own.shape[1]):  # one function, the usual case, skips the loop
            at.own[kind, column] += data.totals[composition, column]
    return int(kinds)


@apart
def _shift(at: _Placement, kinds: int, home: int, to: int, sign: int) -> None:
    """Take the gathered plots to their new motifs. A sign of -1 undoes that, but for the `fit`."""
    if to == home:
        return
    at.size[home] -= sign
    at.size[to] += sign
    for number in range(kinds):
        kind = np.int64(at.kinds[number])
        old = np.uint64(kind >> 1)
        new = np.uint64(((kind >> 1) ^ ((kind & 1) << home)) | (1 << to))
        if old == new:
            continue
        if sign > 0:
            _count(at, old, -1)
            _count(at, new, -1)
        for column in range(at.own.shape[1]):
            at.totals[old, column] -= sign * at.own[np.uint64(kind), column]
            at.totals[new, column] += sign * at.own[np.uint64(kind), column]
        if sign > 0:
            _count(at, old, 1)
            _count(at, new, 1)


@borrowing
def _count(at: _Placement, motif: int, sign: int) -> None:
    plots = at.totals[motif, 0]
    if plots > 0:
        squares = at.totals[motif, 1] ** 2
        for column in range(2, at.totals.shape[1]):
            squares += at.totals[motif, column] ** 2
        at.fit[0] += sign * squares / plots
        at.fit[1] += sign


@borrowing
def _clear(at: _Placement, kinds: int) -> None:
    for number in range(kinds):
        for column in range(at.own.shape[1]):
            at.own[at.kinds[number], column] = 0
