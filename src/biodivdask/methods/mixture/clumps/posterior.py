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
WARM_UP = 256  # sweeps; chains start from a fit, which is the mean of a chain
FEWEST_SWEEPS, MOST_SWEEPS = 512, 32_768  # after that
EFFORT = 300_000_000  # cells x sweeps, beyond which the sweeps no longer double
MOST_RHAT, LEAST_ESS, STRAGGLERS = 1.04, 60, 0.03  # the last, of the common shares
SETTLING, DRAWS_EACH, SPACING = 4, 4, 2  # sweeps and draws of theta, for each draw of phi


def most_sweeps(cells: int) -> float:
    return min(EFFORT / cells, MOST_SWEEPS)


def _may_double(span: int, cells: int) -> bool:
    return 2 * span <= most_sweeps(cells)


def chains_together(cells: int) -> int:
    """Chains that can never run longer need not be compared as they go, so each can have a core."""
    return CHAINS if _may_double(FEWEST_SWEEPS, cells) else 1


def run_chains(
    survey: Survey, start: Parameters, prior: str, sweeps: int | None, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Draws by chain and time, evenly spaced.

    They span the second half of any given `sweeps`. By default their span doubles until the chains
    have mixed, as far as the effort allows.
    """
    plots, span = Plots(survey), sweeps // 2 if sweeps else FEWEST_SWEEPS
    count = min(DRAWS, span // 2 * 2)  # even, since a lone chain is compared half against half
    warm_up = sweeps - span // count * count if sweeps else WARM_UP
    cells = survey.tally.counts.nnz
    chains = [Chain(plots, start, None, rng, prior) for _ in range(chains_together(cells))]
    by_chain: list[list[Parameters]] = [[] for _ in chains]
    for chain in chains:
        chain.advance(warm_up)
    while True:
        for chain, kept in zip(chains, by_chain, strict=True):
            del kept[::2]
            kept += chain.draws(count - len(kept), span // count)
        draws = Parameters.stacked(map(Parameters.stacked, by_chain)).arrays()
        may_double = sweeps is None and _may_double(span, cells)
        if not may_double or _has_mixed(start.composition(), draws["phi"]):
            return draws | {"sweeps": np.array(sweeps or warm_up + span)}
        span *= 2


def _has_mixed(reference: np.ndarray, phi: np.ndarray) -> bool:
    matched = np.array([[draw[match(reference, draw)[0]] for draw in chain] for chain in phi])
    common = matched[:, :, matched.mean(axis=(0, 1)) > COMMON]
    unmixed = (rhat(common) > MOST_RHAT) | (tail_ess(common) < LEAST_ESS)
    return bool(unmixed.sum() <= STRAGGLERS * unmixed.size)


def _imputed(chain: Chain, draw: Parameters, plot: np.ndarray, species: np.ndarray) -> np.ndarray:
    expected = np.einsum("ck,kc->c", chain.intensity[plot], draw.phi[:, species])
    return chain.plots.survey.way.values(draw, species, chain.rng.poisson(expected), chain.rng)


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
            imputed.append(_imputed(chain, draw, plot, species) if len(plot) else plot)
        if number % (KEPT // COPIES) == 0:
            copies.append((theta[-1], draw_survey(survey.way, draw, chain.intensity, own_rng)))
    folded = summarised(np.stack(theta, axis=-1), np.stack(imputed, axis=-1, dtype=np.float32))
    return folded | without_prior(tally, draws.composition().mean(axis=0), copies)
