"""Stopping where a column of the plots may be what the species would be credited with."""

import re
import shlex

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import fdtrc

from ...data.dataset import NO_COLUMN
from ...data.headings import names_function
from ...data.provenance import provenance_of
from ...data.roles import roles_of
from ...data.variables import plot_variables, variables_of_column
from ...errors import InputError
from ...methods.labels import indicators
from ...methods.selection.covariates import parameters_of
from ...methods.selection.data import GroupData
from ...methods.selection.regression import Regression
from .covariates import NamedCovariates, as_covariate
from .settings import Grouping

MUCH_OF_FUNCTION, MUCH_OF_COMPOSITION, MUCH_OF_A_SPECIES, ALL = 0.1, 0.05, 0.2, 0.99
CHANCE = 0.001
SPECIES_POOLED, SPECIES_CHECKED = 20, 100  # those that vary most
FIA_TREES_OR_PLACE = r"forest_type.*|unit|county|ecoregion"


def refuse_confounders(
    data: xr.Dataset, fitted: GroupData, settings: Grouping, adjusted: NamedCovariates
) -> None:
    found = {}
    for name, column in _candidates(data, settings).items():
        if name not in adjusted.columns and (words := _explained(fitted, column)):
            found[name] = f"{name!r} explains {words}"
    if found:
        with_it = shlex.quote(",".join([*settings.adjust, *found]))
        without = shlex.quote(",".join([NO_COLUMN, *adjusted.in_words]))
        raise InputError(
            f"{'; '.join(found.values())}. The species could be credited with that. To allow for "
            f"it, use --adjust {with_it}. If it is the species' doing, use --adjust {without}."
        )


def _candidates(data: xr.Dataset, settings: Grouping) -> dict[str, pd.Series]:
    """Not the functions, their repeats in other years, or anything else that species produce."""
    functions = {re.sub(r"\d+", "", name).casefold() for name in settings.function}
    candidates, roles = {}, roles_of(data)
    coordinates = (*roles.latitude, *roles.longitude) if roles.latitude and roles.longitude else ()
    spoken_for = *settings.columns(), *coordinates
    named = {name for column in spoken_for for name in variables_of_column(data, column)}
    for label, column in plot_variables(data).items():
        name = str(label)
        is_named = name in named
        is_repeat = re.sub(r"\d+", "", name).casefold() in functions
        is_no_cause = provenance_of(data).is_fia and re.fullmatch(FIA_TREES_OR_PLACE, name)
        if not (is_named or is_repeat or is_no_cause or names_function(name)):
            try:
                candidates[name] = as_covariate(column)
            except InputError:  # nobody asked for this column, so its faults stop nothing
                continue
    return candidates


def _explained(fitted: GroupData, column: pd.Series) -> str | None:
    """How much of the function and the composition, beyond what is allowed for; if much of both."""
    given = column.notna().to_numpy()
    if column.nunique() < 2:
        return None
    fitted, table = fitted if given.all() else fitted.of_plots(given), column[given].to_frame()
    plots = len(table)
    before = [indicators(np.zeros(plots, int)), *fitted.other_causes]
    after = before + NamedCovariates.of(table, table[[]]).arrays().to_remove()
    freedom = plots - 1 - np.array([parameters_of(before), parameters_of(after)])
    if not plots / 4 < freedom[1] < freedom[0]:  # it names the plots, or says nothing
        return None
    regressions = [Regression(terms, np.ones(plots)) for terms in (before, after)]

    def rss(values: np.ndarray) -> np.ndarray:
        """Before and after, for each row of values."""
        left = [np.square(each.residuals(values)).sum(axis=1) for each in regressions]
        return left + 1e-9 * np.square(values).sum(axis=1) + 1e-300

    function = _share(rss(fitted.values).sum(axis=1), freedom, CHANCE)
    if function < MUCH_OF_FUNCTION:
        return None
    varied = np.argsort(abs(fitted.presence.mean(axis=0) - 0.5), kind="stable")[:SPECIES_CHECKED]
    by_species = rss(fitted.presence[:, varied].toarray().T * 1.0)
    composition = _share(by_species[:, :SPECIES_POOLED].sum(axis=1), freedom, CHANCE)
    one_species = max(_share(own, freedom, CHANCE / len(varied)) for own in by_species.T)
    if composition > ALL:  # it names the mixtures
        return None
    if composition >= MUCH_OF_COMPOSITION:
        return f"{function:.0%} of the function and {composition:.0%} of the composition"
    if one_species >= MUCH_OF_A_SPECIES:
        return f"{function:.0%} of the function and {one_species:.0%} of one species' presence"
    return None


def _share(rss: np.ndarray, freedom: np.ndarray, chance: float) -> float:
    """Of the variance, from before to after; or 0, if an F test gives more than that chance."""
    variance, added = rss / freedom, freedom[0] - freedom[1]
    ratio = max(rss[0] - rss[1], 0) / added / variance[1]
    return 1 - variance[1] / variance[0] if fdtrc(added, freedom[1], ratio) <= chance else 0
