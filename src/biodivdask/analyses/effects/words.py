"""The effects in the terminal, the report and the exports."""

import json
from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from ...data.provenance import notes_of
from ...display.exhibits import Finding, PageTable, View
from ...display.text import frame_as_text, in_points, printable
from ...display.tidy import NamedTables, tidy, tidy_along
from ...store.schema import DATA
from ..communities.names import community_labels
from .variables import EFFECTS

SIGNIFICANT = 0.05
TELLING = 0.1  # of the variation, which a covariate explains alone
LARGEST = 4  # changes of each term, in the terminal
ONE_COMMUNITY = "With one community there are no shares for anything to change."
IN_POINTS = "in percentage points, with 95% intervals"


def summary(run: xr.DataTree) -> Iterator[str]:
    effects = EFFECTS.of(run)
    if effects["K"] == 1:
        yield f"{ONE_COMMUNITY} To look further, give --k 2."
        return
    heading = f"Effects at K = {int(effects['K'])}, on {int(effects['regressed_plots']):,} plots."
    yield "\n".join(filter(None, [heading, _alike(effects), notes_of(effects)]))
    if "effect" in effects:
        yield f"{frame_as_text(_tests(effects))}\n{_explained(effects)}"
        changes = _changes(run, LARGEST)
        yield f"The largest changes in share, {IN_POINTS}:\n{frame_as_text(changes)}"
    yield from _map(effects)


def page_tables(run: xr.DataTree, view: View) -> Iterator[PageTable]:
    effects = EFFECTS.of(run)
    if "effect" in effects and effects["K"] > 1:
        yield PageTable.of("What the shares depend on", _tests(effects))
        yield PageTable.of(f"Changes in share, {IN_POINTS}", _changes(run, None), "community")


def _alike(effects: xr.Dataset) -> str:
    if alike := effects.attrs["alike"]:
        return f"Plots that {printable(alike)} may be alike, and the intervals allow for that."
    return "The plots are taken to be independent."


def _tests(effects: xr.Dataset) -> pd.DataFrame:
    columns = {
        "covariate": map(printable, effects["covariate"].values),
        "p": map(_p_value, effects["covariate_p_value"].values),
        "explains alone": map(_percent, effects["explained_alone"].values),
        "beyond the others": map(_percent, effects["explained"].values),
    }
    return pd.DataFrame({name: list(cells) for name, cells in columns.items()})


def _explained(effects: xr.Dataset) -> str:
    whole = _percent(float(effects["explained_by_all"]))
    return f"In all, the covariates explain {whole} of the variation in shares on held-out plots."


def _p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def _percent(share: float) -> str:
    """What predicts worse than the mean explains nothing."""
    return f"{max(share, 0):.0%}"


def term_in_words(term: xr.Dataset) -> str:
    label, versus, step = (term[name].values.item() for name in ("term", "versus", "step"))
    if versus:
        return printable(f"{term['term_words'].values.item()}: {_level(term)}, against {versus}")
    words = term["term_words"].values.item()
    return printable(label if np.isnan(step) else f"{words} + {step:.3g}")


def _level(term: xr.Dataset) -> str:
    label, covariate = (term[name].values.item() for name in ("term", "term_covariate"))
    return str(label.removeprefix(f"{covariate}="))


def _interval(effect: xr.Dataset) -> str:
    return " to ".join(in_points(float(effect[end])) for end in ("effect_low", "effect_high"))


def _changes(run: xr.DataTree, most: int | None) -> pd.DataFrame:
    effects = EFFECTS.of(run).drop_dims(["cell", "point"], errors="ignore").load()
    names, rows = community_labels(run, int(effects["K"])), []
    for term in (effects.isel(term=n) for n in range(effects.sizes["term"])):
        for at in np.sort(np.argsort(-np.abs(term["effect"].values), kind="stable")[:most]):
            own = term.isel(community=at)
            change, alone = (in_points(float(own[name])) for name in ("effect", "effect_alone"))
            rows.append((term_in_words(term), names[at], change, _interval(own), alone))
    return pd.DataFrame(rows, columns=["term", "community", "change", "interval", "unadjusted"])


def _map(effects: xr.Dataset) -> Iterator[str]:
    if "predicted" not in effects:
        return
    covered = effects["predicted"].isel(community=0).notnull()
    places, against = f"{int(covered.sum()):,} places", ""
    if blank := int((~covered).sum()):
        places += f", and left blank at {blank:,} that are too far from the plots or unlike them"
    if "inverse_distance_score" in effects:
        other = _percent(float(effects["inverse_distance_score"]))
        against = f", where inverse-distance weighting predicts {other}"
    held = "regions" if "axes" in effects.attrs else "plots"
    yield (
        f"Shares are predicted from {effects.attrs['predicted_from']} at {places}. On held-out "
        f"{held} this predicts {_percent(float(effects['map_score']))} of the variation in "
        f"shares{against}."
    )


def question(run: xr.DataTree) -> str:
    if "effect" in EFFECTS.of(run):
        return "What do the communities' shares depend on?"
    return "Where do the communities lie?"


def findings(run: xr.DataTree, view: View) -> Iterator[Finding]:
    effects = EFFECTS.of(run)
    if effects["K"] == 1:
        yield Finding(ONE_COMMUNITY)
        return
    if "effect" in effects:
        yield from _of_covariates(effects, community_labels(run, int(effects["K"])))
        plots, left = int(effects["regressed_plots"]), DATA.of(run).sizes["plot"]
        doubt = f"This is on the {plots:,} plots, of {left:,}, that have every covariate."
        yield Finding(_explained(effects), doubt if plots < left else "")
    yield from map(Finding, _map(effects))


def _of_covariates(effects: xr.Dataset, names: list[str]) -> Iterator[Finding]:
    unclear = []
    for covariate, p in effects["covariate_p_value"].to_series().items():
        terms = effects.isel(term=(effects["term_covariate"] == covariate).values)
        alone = float(effects["explained_alone"].sel(covariate=covariate))
        is_interaction = (terms["step"].isnull() & (terms["versus"] == "")).all()
        test = f"(p {'' if p < 0.001 else '= '}{_p_value(p)})"
        if p < SIGNIFICANT:
            yield Finding(f"The shares depend on {covariate} {test}. {_clearest(terms, names)}")
        elif alone > TELLING and not is_interaction:
            own = _where_greatest(terms, abs(terms["effect_alone"]))
            yield Finding(
                f"The shares go with {covariate}, which alone explains {_percent(alone)} of their "
                f"variation. {_change(own, 'effect_alone', names)}.",
                f"That cannot be told from whatever else differs between the same plots {test}.",
            )
        else:
            unclear.append(printable(str(covariate)))
    if unclear:
        yield Finding(f"There is no clear effect of {', '.join(unclear)}.")


def _clearest(terms: xr.Dataset, names: list[str]) -> str:
    own = _where_greatest(terms, abs(terms["effect"]) * (terms["community_p_value"] < SIGNIFICANT))
    if own["community_p_value"] >= SIGNIFICANT:
        return "No one community clearly rises or falls with it."
    return f"{_change(own, 'effect', names)} (95% interval {_interval(own)})."


def _where_greatest(terms: xr.Dataset, values: xr.DataArray) -> xr.Dataset:
    term, community = np.unravel_index(values.values.argmax(), values.shape)
    return terms.isel(term=term, community=community)


def _change(own: xr.Dataset, variable: str, names: list[str]) -> str:
    label, versus, step = (own[name].values.item() for name in ("term", "versus", "step"))
    if versus:
        cause = f"Where {own['term_words'].values.item()} is {_level(own)} and not {versus}"
    elif np.isnan(step):
        cause = f"For {label}, beyond what each does alone"
    else:
        cause = (
            f"When {own['term_words'].values.item()} rises by {step:.3g} (one standard deviation)"
        )
    community, change = names[int(own["community"]) - 1], in_points(float(own[variable]))
    return f"{cause}, community {community} changes by {change} percentage points"


def methods(run: xr.DataTree) -> Iterator[str]:
    effects, settings = EFFECTS.of(run), json.loads(run.attrs["study"])[EFFECTS.name]
    model = settings["formula"] or " + ".join(settings["covariates"]) or "a constant"
    alike, plots = effects.attrs["alike"], int(effects["regressed_plots"])
    shared = f", in which plots could be alike if they {alike}" if alike else ""
    yield (
        "Each plot's shares were estimated without the prior, with their bias removed by "
        f"simulation, and regressed on {model} in a linear mixed model of {plots:,} "
        f"plots{shared}."
    )
    if "effect" in effects:
        yield (
            "Intervals are the wider of the model's and a sandwich estimator's, with the "
            "variance over posterior draws of the communities added. Each covariate's F tests in "
            "the communities were joined by Simes's rule."
        )
    if "axes" in effects.attrs:
        yield "Likeness in space was a Gaussian process with a Matérn covariance."


def tables(run: xr.DataTree, view: View) -> NamedTables:
    effects = EFFECTS.of(run)
    if "effect" in effects:
        yield "effects", tidy_along(effects, "term", "community")
        yield "covariates", tidy_along(effects, "covariate")
        yield "curves", tidy_along(effects, "point", "community").drop(columns="point")
    if "predicted" in effects:
        names = [name for name in effects if "cell" in effects[name].dims]
        yield "predicted_shares", tidy(effects[names]).dropna(subset="predicted")
