"""The communities in the report and the exports."""

import json
from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from ...data.dataset import size_of
from ...display.exhibits import Finding, PageCell, PageTable, Reference, View
from ...display.text import counted, plain_names
from ...display.tidy import NamedTables, tidy
from ...errors import first_few
from ...methods.mixture.clumps.replicate import FOLDS
from .names import community_labels, community_names
from .queries import (
    best_fit,
    community_species,
    has_intervals,
    model_of,
    posterior_at,
    share_columns,
)
from .settings import PAPER
from .summary import (
    LEAST_NAMED,
    check_of_fit,
    found_by,
    leading_species,
    unmixed_shares,
)
from .variables import CHECKED, COMMUNITIES, POSTERIOR
from .words import words_of

SCORES = ("log_likelihood", "aic", "heldout", "converged", "heldout_shortfall", "heldout_error")
UNMIXED = 0.1  # of the shares; a few are usual
VALLE = Reference(
    "Valle et al. (2014). Decomposing biodiversity data using the Latent Dirichlet Allocation "
    "model, a probabilistic multivariate statistical method.",
    "Ecology Letters",
    "17: 1591\N{EN DASH}1601",
)


def findings(run: xr.DataTree, view: View) -> Iterator[Finding]:
    best, fits = best_fit(run, view.k), COMMUNITIES.of(run)
    k, selected = best.sizes["community"], int(fits["selected_K"])
    is_chosen = fits.sizes["K"] > 1 and k == selected
    how = "are best described by" if is_chosen else "were fitted with"
    noun = "community" if k == 1 else "communities"
    mixing = ", and each plot is a mixture of them" if k > 1 else ""
    yield Finding(f"The {size_of(best)} {how} {k} {noun}{mixing}.", _doubt_of_k(fits, k))
    labels, shares = community_labels(run, k), best["share"].values
    largest = int(shares.argmax())
    yield Finding(
        f"The largest is community {labels[largest]}, which holds {shares[largest]:.0%} of the "
        f"{words_of(best).whole}. Its leading species are {_with_intervals(best, largest)}.",
        _doubt_of_intervals(run, best),
    )
    if k > 1 and (replicates := fits.sizes["replicate"]) > 1:
        is_rare = best["found"].values <= replicates / 2
        doubt = ""
        if rare := [label for label, own in zip(labels, is_rare, strict=True) if own]:
            doubt = f"Other fits divide these differently: {first_few(rare, 3)}."
        some = f"{k - len(rare)} of the {k} communities are" if rare else "Each community is"
        yield Finding(f"{some} found by most of {replicates} independent fits.", doubt)


def _with_intervals(best: xr.Dataset, row: int) -> str:
    names, phi = plain_names(best), best["phi"].values[row]
    listed: list[str] = []
    for s in np.argsort(-phi, kind="stable")[:3]:
        ends = ""
        if has_intervals(best):
            low, high = (best[end].values[row, s] for end in ("phi_low", "phi_high"))
            ends = f"{', ' if listed else ', 95% interval '}{100 * low:.0f} to {high:.0%}"
        if not listed or phi[s] > LEAST_NAMED:
            listed.append(f"{names[s]} ({phi[s]:.0%}{ends})")
    return ", ".join(listed)


def _doubt_of_k(fits: xr.Dataset, k: int) -> str:
    tried, selected = fits["K"].values, int(fits["selected_K"])
    if len(tried) == 1:
        return "That number was given, and no other was tried."
    if k != selected:
        return f"The data favour {selected} communities."
    if k == tried[-1] < min(fits.sizes["plot"], fits.sizes["species"]):
        return "No larger number was tried, so there may be more."
    return "No smaller number was tried, so there may be fewer." if 1 < k == tried[0] else ""


def _doubt_of_intervals(run: xr.DataTree, best: xr.Dataset) -> str:
    if (posterior := posterior_at(run, best.sizes["community"])) is None:
        return ""
    if model_of(best) == PAPER:
        return "Where individuals clump within plots, this model's intervals are too narrow."
    if posterior["pooled_chains"] < posterior["chains"]:
        return "Another set of communities fits about as well, and the intervals do not cover it."
    unmixed, common = unmixed_shares(posterior)
    if unmixed > UNMIXED * common:
        return (
            f"The sampler had not settled for {unmixed / common:.0%} of the species' shares, so "
            "intervals may be too narrow."
        )
    return ""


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
        f"by {how} at K = {tried} with {counted(sweep['replicates'], 'restart')} (seed "
        f"{sweep['seed']}){chosen}. {words_of(fits).method}"
    )
    if POSTERIOR.find(run) is not None:
        yield (
            f"95% intervals came from Gibbs sampling with {sweep['prior']} Dirichlet priors, and "
            "the shares given at a sampled K are posterior means."
        )
        if (posterior := posterior_at(run, int(fits["selected_K"]))) is not None:
            chains, sweeps = int(posterior["pooled_chains"]), int(posterior["sweeps"])
            pooled = counted(chains, "chain")
            yield f"At the selected K, they rest on {pooled} of up to {sweeps:,} sweeps."
            yield from check_of_fit(posterior)


def page_tables(run: xr.DataTree, view: View) -> Iterator[PageTable]:
    from .figures.colours import colours  # matplotlib is slow to import

    best = best_fit(run, view.k)
    names, phi = plain_names(best), best["phi"].values
    named = dict(zip(best["species"].values, names, strict=True))
    distinctive = community_species(run, view.k, top=3, by="distinctive").reset_index()
    distinctive = distinctive[distinctive["phi"] > LEAST_NAMED]
    rows, found = [], found_by(best, COMMUNITIES.of(run).sizes["replicate"])
    labels = community_labels(run, len(phi))
    for row, colour in enumerate(colours(run, len(phi))):
        own = distinctive["species"][distinctive["community"] == row + 1]
        rows.append(
            [
                PageCell(labels[row], swatch=colour),
                PageCell(f"{best['share'].values[row]:.1%}", brief=True),
                PageCell(found[row], brief=True),
                PageCell(leading_species(names, phi[row])),
                PageCell(", ".join(own.map(named))),
            ]
        )
    header = [
        "Community",
        f"Share of {words_of(best).whole}",
        "Fits that find it",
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
    yield "communities", tidy(best[["share", "found"]]).assign(name=community_names(run, view.k))
    for name in "theta", "phi":
        columns = [name, f"{name}_low", f"{name}_high"] if has_intervals(best) else [name]
        yield name, tidy(best[columns])
    if "clump_size" in best:
        yield "clumps", tidy(best[["clump_size"]])
    posterior = posterior_at(run, best.sizes["community"])
    if posterior is not None and "observed" in posterior:
        yield "check", tidy(posterior[list(CHECKED)])
