"""Drawing the community that each individual belongs to: one by one, or a cell at a time."""

from typing import Any, NamedTuple

import numpy as np

from ...compiled.kernels import kernel
from ...compiled.lanes import indicator, load, load_bytes, multiply_add, store, store_bytes
from ...compiled.randoms import Randoms, uniforms

LANES = 16  # chains side by side


class Individuals(NamedTuple):
    starts: np.ndarray  # of each plot's
    species: np.ndarray
    community: np.ndarray  # (individual, lane)


class Vectors(NamedTuple):
    """Rows of lanes. Where there are two indices, the community is the last."""

    in_plot: np.ndarray  # individuals by plot and community
    of_species: np.ndarray  # individuals by species and community, added to
    phi: np.ndarray
    alpha: np.ndarray
    surveyed: np.ndarray  # by gap and community
    slack: np.ndarray  # by plot; see `Chains`
    weight: np.ndarray  # scratch, by community
    cumulative: np.ndarray  # likewise


@kernel
def reassign_individuals(
    individuals: Individuals, v: Vectors, gap: np.ndarray, first: int, end: int, randoms: Randoms
) -> None:
    """A Gibbs step for each individual of these plots, given phi, with theta integrated out."""
    k = len(v.alpha)
    zero = load(v.alpha, 0) * 0
    one = zero + 1
    for plot in range(first, end):
        for c in range(k):
            if gap[plot]:
                store(
                    v.weight,
                    c,
                    one / (load(v.surveyed, gap[plot] * k + c) + load(v.slack, plot)),
                )
            else:
                store(v.weight, c, one)
        for i in range(individuals.starts[plot], individuals.starts[plot + 1]):
            here, species = plot * k, np.int64(individuals.species[i]) * k
            was, total, number = load_bytes(individuals.community, i), zero, zero
            for c in range(k):
                others = load(v.in_plot, here + c) - indicator(was, "==", number, one)
                store(v.in_plot, here + c, others)
                likelihood = load(v.phi, species + c) * load(v.weight, c)
                total = multiply_add(others + load(v.alpha, c), likelihood, total)
                store(v.cumulative, c, total)
                number = number + one
            target, chosen, unplaced = total * uniforms(randoms, total), zero, one
            for c in range(k):
                beyond = indicator(load(v.cumulative, c), "<", target, one)
                placed, unplaced, chosen = unplaced - beyond, beyond, chosen + beyond
                store(v.in_plot, here + c, load(v.in_plot, here + c) + placed)
                store(v.of_species, species + c, load(v.of_species, species + c) + placed)
            store_bytes(individuals.community, i, chosen)


@kernel
def reassign_cells(
    rng: np.random.Generator,
    cells: Any,
    theta: np.ndarray,
    phi: np.ndarray,
    in_plot: np.ndarray,
    of_species: np.ndarray,
) -> None:
    """Share each cell among the communities, given theta and phi, and add up the shares."""
    starts, species, counts = cells
    weight = np.empty(phi.shape[1])
    for plot in range(len(theta)):
        for chain in range(theta.shape[2]):
            for cell in range(starts[plot], starts[plot + 1]):
                s, left = species[cell], counts[cell]
                for c in range(len(weight)):
                    weight[c] = theta[plot, c, chain] * phi[s, c, chain] + 1e-300
                # Heaviest first, which usually leaves nobody for the rest.
                while left:
                    heaviest = weight.argmax()
                    own, weight[heaviest] = weight[heaviest], 0
                    rest = weight.sum()
                    taken = left - rng.binomial(left, rest / (rest + own))
                    in_plot[plot, heaviest, chain] += taken
                    of_species[s, heaviest, chain] += taken
                    left -= taken
