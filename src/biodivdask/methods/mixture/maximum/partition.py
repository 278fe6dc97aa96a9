"""Starting points from simulated annealing over partitions of the species.

If each species belongs to one community, the maximum has a closed form. With
m[p, k] the individuals of community k in plot p, and M[k] their sum over plots,
the log-likelihood is sum(m log m) - sum(M log M) plus a constant. So a species
can be tried in every community at the cost of its own cells. Those are the moves
that EM cannot make, and EM then lets the communities overlap.
"""

from typing import Any

import numpy as np

from ...compiled.kernels import inlined, kernel
from ...compiled.lanes import load, store
from ...compiled.logarithms import x_log_x
from ...compiled.rows import padded
from ..model import Mixture
from ..tally import PackedTally

COLDEST = 0.01  # temperatures are in log-likelihood units for each individual moved
PLOT_BLUR, SPECIES_BLUR = 0.05, 0.5  # weight spread evenly over communities for EM's start


def anneal(
    cells: PackedTally,
    home: np.ndarray,
    k: int,
    rng: np.random.Generator,
    hottest: float,
    sweeps: int,
) -> Mixture:
    """Cool the partition that puts species s in community `home[s]`, and blur it into shares."""
    temperatures = np.append(np.geomspace(hottest, COLDEST, sweeps), 1e-6)
    draws = rng.random((len(temperatures), len(home)))
    home, identity = home.copy(), np.eye(k)
    members = padded(np.zeros((len(cells.plot_totals), k), np.float32))
    scores = padded(np.zeros((1, k)))
    abundance = _anneal(
        cells.by_species, home, members, padded(identity), scores, temperatures, draws
    )
    return Mixture.from_weights(
        members["lanes"][:, :k] + cells.plot_totals[:, None] * (PLOT_BLUR / k),
        (abundance[:, None] + 0.01) * (identity[home] + SPECIES_BLUR / k),
    )


@kernel
def _anneal(
    cells: Any,
    home: np.ndarray,
    members: np.ndarray,
    identity: np.ndarray,
    scores: np.ndarray,
    temperatures: np.ndarray,
    draws: np.ndarray,
) -> np.ndarray:
    starts, plots, counts = cells
    abundance, sizes, gain = np.zeros(len(home)), np.zeros(len(identity)), np.zeros(len(identity))
    for s in range(len(home)):
        _add(cells, s, load(identity, home[s]), members)
        for cell in range(starts[s], starts[s + 1]):
            abundance[s] += counts[cell]
        sizes[home[s]] += abundance[s]

    for sweep in range(len(temperatures)):
        for s in range(len(home)):
            if abundance[s] == 0:
                continue
            own = load(identity, home[s])
            together = own * 0
            for cell in range(starts[s], starts[s + 1]):
                others = np.maximum(load(members, plots[cell]) - own * counts[cell], 0)
                together = together + (x_log_x(others + counts[cell]) - x_log_x(others))
            store(scores, 0, together)
            sizes[home[s]] -= abundance[s]
            for k in range(len(sizes)):
                gain[k] = scores[0].lanes[k] - _crowding(sizes[k], abundance[s])
            chosen = _draw(gain, temperatures[sweep] * abundance[s], draws[sweep, s])
            if chosen != home[s]:
                _add(cells, s, load(identity, chosen) - own, members)
            home[s] = chosen
            sizes[chosen] += abundance[s]
    return abundance


@inlined
def _add(cells: Any, species: int, weights: Any, members: Any) -> None:
    starts, plots, counts = cells
    for cell in range(starts[species], starts[species + 1]):
        store(members, plots[cell], load(members, plots[cell]) + weights * counts[cell])


@inlined
def _crowding(size: float, added: float) -> float:
    return (size + added) * np.log(size + added) - size * np.log(max(size, 1.0))


@inlined
def _draw(gain: np.ndarray, temperature: float, uniform: float) -> int:
    """Choose in proportion to exp(gain / temperature). Overwrites `gain`."""
    best, cumulative = -np.inf, 0.0
    for k in range(len(gain)):
        best = max(best, gain[k])
    for k in range(len(gain)):
        exponent = (gain[k] - best) / temperature
        cumulative += np.exp(exponent) if exponent > -10 else 0.0
        gain[k] = cumulative
    chosen = 0
    while gain[chosen] < uniform * cumulative:
        chosen += 1
    return chosen
