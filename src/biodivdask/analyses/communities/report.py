"""The communities in the report and the exports."""

import json
from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from ...data.dataset import size_of
from ...display.exhibits import PageCell, PageTable, Reference, View
from ...display.text import species_names
from ...display.tidy import NamedTables, tidy
from ...methods.mixture.clumps.replicate import FOLDS
from .queries import (
    best_fit,
    community_species,
    has_intervals,
    lasting_names,
    model_of,
    posterior_at,
    share_columns,
)
from .settings import PAPER
from .summary import (
    LEAST_NAMED,
    check_of_fit,
    doubts_of_chains,
    doubts_of_k,
    found_by,
    leading_species,
)
from .variables import CHECKED, COMMUNITIES, POSTERIOR
from .words import words_of

SCORES = ("log_likelihood", "aic", "heldout", "converged", "heldout_shortfall", "heldout_error")
STABLE = 0.9  # agreement between restarts
VALLE = Reference(
    "Valle et al. (2014). Decomposing biodiversity data using the Latent Dirichlet Allocation "
    "model, a probabilistic multivariate statistical method.",
    "Ecology Letters",
    "17: 1591\N{EN DASH}1601",
)


def findings(run: xr.DataTree) -> Iterator[str]:
    best = best_fit(run)
    k, largest = best.sizes["community"], int(best["share"].argmax("community"))
    how = "are best described by" if COMMUNITIES.of(run).sizes["K"] > 1 else "were fitted with"
    noun = "community" if k == 1 else "communities"
    yield (
        f"The {size_of(best)} {how} {k} component {noun}. The largest, "
        f"number {largest + 1}, holds {best['share'].values[largest]:.0%} of the "
        f"{words_of(best).whole}: "
        f"{leading_species(species_names(best), best['phi'].values[largest], 3)}."
    )


def trust(run: xr.DataTree) -> Iterator[str]:
    """With the same doubts as the printed summary."""
    best = best_fit(run)
    yield from doubts_of_k(COMMUNITIES.of(run))
    yield _repeatability(float(best["stability"]))
    posterior = posterior_at(run, best.sizes["community"])
    if posterior is None:
        yield "These communities have no intervals."
        return
    yield from doubts_of_chains(posterior)
    yield from check_of_fit(posterior)
    if model_of(best) == PAPER:
        yield "Where individuals clump within plots, this model's intervals are too narrow."


def _repeatability(stability: float) -> str:
    if np.isnan(stability):
        return "There was one restart, so nothing shows whether the fit is repeatable."
    agreement = f"Independent restarts agree to {stability:.2f} out of 1"
    if stability >= STABLE:
        return f"{agreement}, so the communities are repeatable."
    return f"{agreement}, so some communities depend on the start."


def methods(run: xr.DataTree) -> Iterator[str]:
    sweep = json.loads(run.attrs["study"])[COMMUNITIES.name]
    fits = COMMUNITIES.of(run)
    ks = fits["K"].values
    is_range = len(ks) > 2 and len(ks) == ks[-1] - ks[0] + 1
    tried = f"{ks[0]} to {ks[-1]}" if is_range else ", ".join(map(str, ks))
    if model_of(fits) == PAPER:
        how, choice = "maximum likelihood", "by AIC with P(K-1) + K(S-1) parameters"
    else:
        how = "Gibbs sampling with moves that merge and found communities,"
        folds = min(FOLDS, sweep["replicates"])
        choice = (
            f"as the smallest whose log-probability of held-out plots ({folds} of {FOLDS} folds) "
            "was not below the best's in a one-sided test at 5%"
        )
    chosen = f", and K was chosen {choice}" if len(ks) > 1 else ""
    yield (
        "Component communities were fitted by latent Dirichlet allocation (Valle et al. 2014), "
        f"by {how} at K = {tried} with {sweep['replicates']} restarts (seed "
        f"{sweep['seed']}){chosen}. {words_of(fits).method}"
    )
    if POSTERIOR.find(run) is not None:
        yield (
            f"95% intervals came from Gibbs sampling with {sweep['prior']} Dirichlet priors, and "
            "the shares given at a sampled K are posterior means."
        )


def page_tables(run: xr.DataTree) -> Iterator[PageTable]:
    from .figures.colours import colours  # matplotlib is slow to import

    best, lasting = best_fit(run), lasting_names(run)
    names, phi = species_names(best), best["phi"].values
    named = dict(zip(best["species"].values, names, strict=True))
    distinctive = community_species(run, top=3, by="distinctive").reset_index()
    distinctive = distinctive[distinctive["phi"] > LEAST_NAMED]
    rows, found = [], found_by(best, COMMUNITIES.of(run).sizes["replicate"])
    for row, colour in enumerate(colours(run, len(phi))):
        own = distinctive["species"][distinctive["community"] == row + 1]
        label = f"{row + 1} ({lasting[row]})" if lasting else str(row + 1)
        rows.append(
            [
                PageCell(label, brief=True, swatch=colour),
                PageCell(f"{best['share'].values[row]:.1%}", brief=True),
                PageCell(found[row], brief=True),
                PageCell(leading_species(names, phi[row])),
                PageCell(", ".join(own.map(named))),
            ]
        )
    header = [
        "Community",
        words_of(best).column,
        "Found by",
        "Dominant species",
        "Distinctive species",
    ]
    yield PageTable("Communities", header, rows)


def check_view(run: xr.DataTree, view: View) -> None:
    if view.k is not None:
        best_fit(run, view.k)


def by_plot(run: xr.DataTree, view: View) -> Iterator[pd.DataFrame]:
    yield share_columns(run, view.k)


def tables(run: xr.DataTree, view: View) -> NamedTables:
    best = best_fit(run, view.k)
    if has_intervals(best):  # the estimate is then no replicate's
        best = best.drop_vars("replicate")
    fits = COMMUNITIES.of(run)
    yield "fits", tidy(fits[[name for name in SCORES if name in fits]])
    yield "communities", tidy(best[["share", "found"]])
    for name in "theta", "phi":
        columns = [name, f"{name}_low", f"{name}_high"] if has_intervals(best) else [name]
        yield name, tidy(best[columns])
    if "clump_size" in best:
        yield "clumps", tidy(best[["clump_size"]])
    posterior = posterior_at(run, best.sizes["community"])
    if posterior is not None and "observed" in posterior:
        yield "check", tidy(posterior[list(CHECKED)])
