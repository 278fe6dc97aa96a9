"""From the plots' covariates to the columns of a regression, and its reported contrasts."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from itertools import batched, combinations, product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ...data.variables import as_labels, as_variable, in_years, plot_column, same_name
from ...errors import InputError, some
from .formula import Formula, alias

MOST_LEVELS, MOST_COLUMNS, SPARE_PLOTS = 100, 300, 3
MOST_AVERAGED = 10_000  # plots, over which an effect is averaged where it differs between them
POINTS = 21  # of a curve
CELLS_AT_ONCE = 10**7  # of the design

type Weighted = list[tuple[dict[str, Any], int]]  # values to set, and the weight of the result


class Term(NamedTuple):
    label: str
    covariate: str
    versus: str = ""  # the category that it is compared with
    step: float = np.nan  # the standard deviation of a number


class Point(NamedTuple):
    covariate: str
    value: float
    label: str  # of a category


class Design:
    """`table` has a column for each covariate of the formula, and nothing is missing."""

    def __init__(self, formula: Formula, table: pd.DataFrame, reference: Mapping[str, str]) -> None:
        self.formula, self.levels = formula, {}
        self._periods = {each.name: each.period for each in formula.covariates if each.period}
        self.dated = {name for name, column in table.items() if column.dtype.kind == "M"}
        for covariate in formula.covariates:
            name, column = covariate.name, table[covariate.name]
            if column.nunique() < 2:
                raise InputError(f"{name!r} is the same in every plot, so it can have no effect.")
            if not covariate.period and (covariate.is_category or column.dtype.kind not in "fM"):
                self.levels[name] = _levels(name, column, reference)
        if unused := [n for n in reference if not any(same_name(n, own) for own in self.levels)]:
            raise InputError(
                f"--reference names {some(unused)}, which is no category of the model."
            )
        self.table = self.coded(table)
        some_plots = np.random.default_rng(0).permutation(len(table))[:MOST_AVERAGED]
        self._usual = self.table.iloc[np.sort(some_plots)]
        self._spec, raw = self._first_matrix()
        self._centre, self._scale = raw.mean(axis=0), raw.std(axis=0)
        self._centre[0], self._scale[self._scale == 0] = 0, 1
        self.matrix = (raw - self._centre) / self._scale
        self._of_columns = [
            {formula.names[int(v[1:])] for v in self._spec.term_variables[term] if v[0] == "v"}
            for term, columns in self._spec.term_indices.items()
            for _ in columns
        ]
        self._require_estimable()

    def coded(self, table: pd.DataFrame) -> pd.DataFrame:
        """Dates become years, and labels categories. A label that no plot has becomes NaN."""
        coded = {}
        for name in self.formula.names:
            column = table[name]
            if levels := self.levels.get(name):
                known = pd.Index(levels).str.casefold()
                codes = known.get_indexer(as_labels(column).astype(str).str.casefold())
                coded[name] = pd.Categorical.from_codes(codes, levels)
            elif column.dtype.kind in "fM":
                values = (in_years(column) if column.dtype.kind == "M" else column).array
                coded[name] = values % self._periods[name] if name in self._periods else values
            else:
                raise InputError(f"{name!r} must hold numbers or dates.")
        return pd.DataFrame(coded, range(len(table)))

    def covers(self, coded: pd.DataFrame) -> np.ndarray:
        """By row: whether each of its values is among those of the plots, or between them."""
        within = coded.notna()
        for name in coded.columns.difference(list(self.levels)):
            within[name] = coded[name].between(self.table[name].min(), self.table[name].max())
        return within.all(axis=1).to_numpy()

    def rows(self, coded: pd.DataFrame) -> np.ndarray:
        return (np.asarray(self._evaluated(self._spec, coded), float) - self._centre) / self._scale

    def _evaluated(self, spec: Any, coded: pd.DataFrame) -> Any:
        frame = coded.set_axis(list(map(alias, range(coded.shape[1]))), axis=1)
        with warnings.catch_warnings(action="ignore"):  # what is not finite is refused by name
            options = {"na_action": "ignore", "output": "numpy"}
            return spec.get_model_matrix(
                frame, context={"cycle": _cycle, "sqrt": np.sqrt}, **options
            )

    def _first_matrix(self) -> tuple[Any, np.ndarray]:
        import formulaic  # slow to import

        try:
            spec = formulaic.Formula(self.formula.text)
            few = self._evaluated(spec, self._usual[:1000])
            most = min(MOST_COLUMNS, len(self.table) - SPARE_PLOTS)
            matrix = few if few.shape[1] > most else self._evaluated(spec, self.table)
        except formulaic.errors.FormulaicError as error:
            reason = self.formula.in_names(str(error).splitlines()[0])
            raise InputError(f"The formula cannot be used: {reason}") from None
        if matrix.shape[1] > most:
            raise InputError(
                f"The model has {matrix.shape[1]:,} coefficients, and {len(self.table):,} plots "
                f"allow at most {max(most, 0):,}. Use fewer covariates or categories."
            )
        names = matrix.model_spec.column_names
        if names[:1] != ("Intercept",):
            raise InputError("The formula must keep its constant, so leave out any 0 or -1.")
        if len(wrong := np.flatnonzero(~np.isfinite(matrix).all(axis=0))):
            raise InputError(
                f"{self.formula.in_names(names[wrong[0]])} is no number in some plots."
            )
        return matrix.model_spec, np.asarray(matrix, float)

    def _require_estimable(self) -> None:
        if unused := set(self.formula.names).difference(*self._of_columns):
            raise InputError(f"The formula leaves nothing of {some(sorted(unused))}.")
        sizes, directions = np.linalg.eigh(self.matrix.T @ self.matrix / len(self.matrix))
        if sizes[0] < 1e-9:
            tied = (self._of_columns[c] for c in np.flatnonzero(np.abs(directions[:, 0]) > 0.01))
            raise InputError(
                f"The plots cannot tell apart the effects of {some(sorted(set().union(*tied)), 20)}"
                ": one follows from the others, or has too few values, or a combination of them "
                "never occurs. Leave out a covariate, an interaction or a curve."
            )

    def tested(self) -> dict[str, np.ndarray]:
        """For each covariate, and each interaction of two: a mask of the columns that hold it."""
        return {
            ":".join(names): np.array([set(names) <= own for own in self._of_columns])
            for names in self._covariates()
        }

    def alone(self) -> np.ndarray:
        """Likewise, of the columns that a model of it alone would have."""
        return np.array(
            [[own <= set(names) for own in self._of_columns] for names in self._covariates()]
        )

    def _covariates(self) -> Iterator[tuple[str, ...]]:
        yield from ((name,) for name in self.formula.names)
        for pair in combinations(self.formula.names, 2):
            if any(set(pair) <= own for own in self._of_columns):
                yield pair

    def terms(self) -> Iterator[tuple[Term, np.ndarray]]:
        """With their contrasts. An interaction's is the change in one effect with the other."""
        for names in self._covariates():
            for moves in product(*map(self._moves, names)):
                (term, weighted), *others = moves
                for other, own in others:
                    term = Term(f"{term.label}:{other.label}", ":".join(names))
                    weighted = [(a | b, x * y) for (a, x), (b, y) in product(weighted, own)]
                yield term, self._mean_row(weighted)

    def _moves(self, name: str) -> list[tuple[Term, Weighted]]:
        if name in self.levels:
            first, *others = self.levels[name]
            return [
                (Term(f"{name}={level}", name, first), [({name: level}, 1), ({name: first}, -1)])
                for level in others
            ]
        if period := self._periods.get(name):
            start, *later = self._sampled_cycle(name, 4)
            is_year = name in self.dated and period == 1
            first, *others = [_day(at) if is_year else f"{at:.3g}" for at in (start, *later)]
            return [
                (Term(f"{name}={label}", name, first), [({name: value}, 1), ({name: start}, -1)])
                for label, value in zip(others, later, strict=True)
            ]
        # About the mean, but among the plots: a slope would be ruled by the extremes of a curve.
        values, step = self.table[name], self.table[name].std()
        low = min(max(values.mean() - step / 2, values.quantile(0.05)), values.max() - step)
        high = min(low + step, values.max())
        return [(Term(name, name, step=step), [({name: high}, 1), ({name: low}, -1)])]

    def _sampled_cycle(self, name: str, count: int) -> np.ndarray:
        """Evenly around it; or from the first point to the last, if a long part has no plots."""
        seen, period = np.unique(self.table[name]), self._periods[name]
        gaps = np.diff(seen, append=seen[0] + period)
        if gaps.max() <= period / 3:
            return np.arange(count) * period / count
        start = np.roll(seen, -1)[gaps.argmax()]
        return np.linspace(start, start + period - gaps.max(), count) % period

    def points(self) -> Iterator[tuple[Point, np.ndarray]]:
        """With the contrast of all plots at that value, against the plots as they are."""
        at_once = CELLS_AT_ONCE // (len(self._usual) * self.matrix.shape[1])
        as_they_are = self.rows(self._usual).mean(axis=0)
        for name in self.formula.names:
            if name in self.levels:
                points = [Point(name, np.nan, level) for level in self.levels[name]]
            else:
                values = np.linspace(self.table[name].min(), self.table[name].max(), POINTS)
                if name in self._periods:
                    values = np.sort(self._sampled_cycle(name, POINTS))
                points = [Point(name, value, "") for value in values]
            for some_points in batched(points, at_once, strict=False):
                rows = self._rows_with([{name: own.label or own.value} for own in some_points])
                yield from zip(some_points, rows.mean(axis=1) - as_they_are, strict=True)

    def _mean_row(self, weighted: Weighted) -> np.ndarray:
        changes, weights = zip(*weighted, strict=True)
        return np.array(weights) @ self._rows_with(changes).mean(axis=1)

    def _rows_with(self, changes: Sequence[dict[str, Any]]) -> np.ndarray:
        """By change, plot and column."""
        table = pd.concat([self._usual.assign(**values) for values in changes], ignore_index=True)
        rows = self.rows(table.astype(self.table.dtypes))
        return rows.reshape(len(changes), len(self._usual), -1)


def covariates_of(plots: xr.Dataset, formula: Formula) -> pd.DataFrame:
    columns = [plot_column(plots, each.column) for each in formula.covariates]
    kinds = [
        (column.name, each.period) for column, each in zip(columns, formula.covariates, strict=True)
    ]
    if len(set(kinds)) < len(kinds):
        raise InputError(f"The model names a column twice in {some(formula.names)}.")
    named = zip(formula.names, map(as_variable, columns), strict=True)
    return pd.DataFrame(dict(named), plots["plot"].values)


def _day(of_year: float) -> str:
    day = pd.Timestamp("2001-01-01") + pd.Timedelta(days=int(365 * of_year))
    return day.month_name() if of_year % 0.25 == 0 else f"{day.day} {day.month_name()}"


def _cycle(values: pd.Series, period: float) -> dict[str, pd.Series]:
    angles = 2 * np.pi * values / period
    return {"sin": np.sin(angles).round(12), "cos": np.cos(angles).round(12)}


def _levels(name: str, column: pd.Series, reference: Mapping[str, str]) -> list[str]:
    """The reference first, and the others in order: 2 before 10."""
    levels = as_labels(column).drop_duplicates().sort_values(key=lambda own: own.str.casefold())
    if (as_numbers := pd.to_numeric(levels, errors="coerce")).notna().all():
        levels = levels.iloc[as_numbers.argsort()]
    if len(levels) > MOST_LEVELS:
        raise InputError(
            f"{name!r} has {len(levels):,} categories, such as {some(levels, 3)}, and the limit is "
            f"{MOST_LEVELS}. To allow for it without comparing them, give it as --location."
        )
    wanted = next((own for key, own in reference.items() if same_name(key, name)), levels.iloc[0])
    if not any(same_name(level, wanted) for level in levels):
        raise InputError(f"{name!r} has no category {wanted!r}. It has {some(levels, 20)}.")
    return sorted(levels, key=lambda level: not same_name(level, wanted))
