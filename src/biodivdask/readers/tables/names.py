"""Names of plots and species: repeats, other spellings and synonyms."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...data.species import plain_spelling
from ...errors import Doubt, InputError, some
from ..settings import TableLayout
from .formats import read_pairs

EVERY = "all"
_ACCEPTED = r"accepted.*|(valid|correct(ed)?|new|preferred).?(names?|species|taxon|code|spcd)?"
Synonyms = Mapping[str, str] | Path | None


def respellings(labels: Iterable[str]) -> list[str]:
    """The first labels that differ only in case or spacing, which would be counted apart."""
    given = pd.Series(list(labels), dtype=str)
    plain = plain_spelling(given)
    return list(given[plain.isin(plain[plain.duplicated()].iloc[:1])])


def settled(
    labels: pd.Series,
    what: str,
    layout: TableLayout,
    accepted: Mapping[str, str],
    advice: str = "",
    **on_repeats: Any,
) -> tuple[np.ndarray, pd.Series, str]:
    """Each label's place among the names that remain, those names, and a note of any merges."""
    given, names = labels, labels.map(accepted).fillna(labels) if accepted else labels
    plain = plain_spelling(names)
    if plain.is_unique:
        renamed = given != names
        return np.arange(len(names)), names, _merges(given[renamed], names[renamed], what)
    kept = names.isin(layout.keep)
    merged = (plain.isin(plain_spelling(layout.merge)) | (EVERY in layout.merge)) & ~kept
    names = names.mask(merged, names.groupby(plain).transform("first"))
    if len(repeated := given[given.duplicated() & ~merged & ~kept]):
        question = (
            f"Among the {what}, {some(repeated.unique())} is repeated. Add them up with --merge, "
            f"or keep them apart with --keep. {advice}"
        )
        raise Doubt(question, **on_repeats or {"merge": list(repeated.unique())})
    if alike := respellings(names[~kept].unique()):
        raise Doubt(
            f"The {what} {some(alike)} differ only in case, spacing or the like. Name one with "
            f"--merge if they are the same, or with --keep if they are different {what}.",
            merge=list(names[~kept & plain.duplicated() & ~merged].unique()),
        )
    nth = given.groupby(given).cumcount() + 1
    names = names.mask(kept & (nth > 1), names + " (" + nth.astype(str) + ")")
    places, distinct = pd.factorize(names)
    changed = ((given != names) & ~kept) | (names.duplicated() & given.duplicated())
    return places, pd.Series(distinct), _merges(given[changed], names[changed], what)


def _merges(given: pd.Series, names: pd.Series, what: str) -> str:
    pairs = [f"{old} as {new}" for old, new in zip(given, names, strict=True)]
    if not pairs:
        return ""
    return f"Counted under another's name, of the {what}: {len(pairs):,} ({some(pairs)})."


def accepted_names(synonyms: Synonyms, labels: pd.Series) -> dict[str, str]:
    """The accepted name of each of these labels that has one, at the end of any chain."""
    if synonyms is None:
        return {}
    pairs = set(synonyms.items()) if isinstance(synonyms, Mapping) else _read_synonyms(synonyms)
    pairs = {(name, new) for name, new in pairs if name and new and name != new}
    accepted = dict(pairs)
    if twice := sorted(name for name, new in pairs if accepted[name] != new):
        raise InputError(f"The synonyms give {some(twice)} more than one accepted name.")
    others = labels[~labels.isin([*accepted, *accepted.values()])]
    if len(near := others[plain_spelling(others).isin(plain_spelling(accepted)).to_numpy()]):
        raise InputError(
            f"The synonyms spell {some(near)} in another case or spacing than the data."
        )
    found = {}
    for label in labels[labels.isin(accepted)]:
        chain = [label]
        while chain[-1] in accepted:
            if (name := accepted[chain[-1]]) in chain:
                raise InputError(f"The synonyms go round in a circle: {some(chain)}.")
            chain.append(name)
        found[label] = chain[-1]
    return found


def _read_synonyms(path: Path) -> set[tuple[str, str]]:
    rows = read_pairs(path.expanduser())
    backwards = re.fullmatch(_ACCEPTED, rows[0][0], re.IGNORECASE)
    return {(second, first) if backwards else (first, second) for first, second in rows}
