"""The long chains that give the intervals, and folding plots into their draws."""

import numpy as np

from ..align import match
from ..posterior.diagnostics import rhat, tail_ess
from ..posterior.folding import summarised
from ..posterior.pooling import COMMON, KEPT
from ..posterior.unshrinking import COPIES, without_prior
from .chain import Chain, Plots
from .model import Parameters, Survey
from .simulate import draw_survey

CHAINS, DRAWS = 2, 128
FEWEST_SWEEPS, MOST_SWEEPS = 1024, 65_536
EFFORT = 600_000_000  # cells x sweeps, beyond which the sweeps no longer double
MOST_RHAT, LEAST_ESS, STRAGGLERS = 1.04, 60, 0.03  # the last, of the common shares
SETTLING, DRAWS_EACH, SPACING = 4, 4, 3  # sweeps and draws of theta, for each draw of phi


def most_sweeps(cells: int) -> float:
    return min(EFFORT / cells, MOST_SWEEPS)


def run_chains(
    survey: Survey, start: Parameters, prior: str, sweeps: int | None, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Draws by chain and time, evenly spaced over the second half of the sweeps.

    By default the sweeps double until the chains have mixed, as far as the effort allows.
    """
    plots, done, total = Plots(survey), 0, sweeps or FEWEST_SWEEPS
    chains = [Chain(plots, start, None, rng, prior) for _ in range(CHAINS)]
    while True:
        count, by_chain = min(DRAWS, total // 2), []
        spacing = total // (2 * count)
        for chain in chains:
            chain.advance(total - done - spacing * count)
            by_chain.append(Parameters.stacked(chain.draws(count, spacing)))
        draws = Parameters.stacked(by_chain).arrays()
        may_double = sweeps is None and 2 * total <= most_sweeps(survey.tally.counts.nnz)
        if not may_double or _has_mixed(start.composition(), draws["phi"]):
            return draws | {"sweeps": np.array(total)}
        done, total = total, 2 * total


def _has_mixed(reference: np.ndarray, phi: np.ndarray) -> bool:
    matched = np.array([[draw[match(reference, draw)[0]] for draw in chain] for chain in phi])
    common = matched[:, :, matched.mean(axis=(0, 1)) > COMMON]
    unmixed = (rhat(common) > MOST_RHAT) | (tail_ess(common) < LEAST_ESS)
    return bool(unmixed.sum() <= STRAGGLERS * unmixed.size)


def fold_in(survey: Survey, draws: Parameters, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Means and intervals of theta; medians and intervals of the unsurveyed cells, row by row."""
    tally = survey.tally
    chain = Chain(Plots(survey), draws.at(0), None, rng)
    chain.advance(10 * SETTLING, learning=False)
    plot, species = tally.unsurveyed[tally.gap].tocoo().coords
    theta, imputed, copies, [own_rng] = [], [], [], rng.spawn(1)
    for number, draw in enumerate(map(draws.at, range(len(draws.phi)))):
        chain.set_parameters(draw)
        chain.advance(SETTLING, learning=False)
        for _ in range(DRAWS_EACH):
            chain.advance(SPACING, learning=False)
            theta.append(draw.shares(chain.intensity))
            expected = np.einsum("ck,kc->c", chain.intensity[plot], draw.phi[:, species])
            imputed.append(survey.way.values(draw, species, rng.poisson(expected), rng))
        if number % (KEPT // COPIES) == 0:
            copies.append((theta[-1], draw_survey(survey.way, draw, chain.intensity, own_rng)))
    folded = summarised(np.stack(theta, axis=-1), np.stack(imputed, axis=-1, dtype=np.float32))
    return folded | without_prior(tally, draws.composition().mean(axis=0), copies)
