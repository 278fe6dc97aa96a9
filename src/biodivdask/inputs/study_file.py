"""A study from a TOML file."""

import tomllib
from pathlib import Path

from ..errors import InputError
from ..store.folder import Location
from ..study import Study
from .delimited import reading


def read_study(path: Path, seed: int | str | None, store: Location | None) -> Study:
    """Paths in the file count from its folder. `seed` and `store` replace its own."""
    try:
        with reading(path):
            settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    if isinstance(change := settings.get("change"), dict):
        settings.setdefault("communities", {})
        if (
            isinstance(fia := settings.get("fia"), dict)
            and "years" in fia
            and "years" not in change
        ):
            change["years"] = fia.pop("years")
    for section in map(settings.get, ("communities", "groups")):
        if isinstance(section, dict) and seed is not None:
            section["seed"] = seed
    study = Study.checked(**settings)
    if not (study.communities or study.groups):
        raise InputError(f"{path} asks for nothing. Add [communities], [groups] or [change].")

    def located(given: Path) -> Path:
        return given if str(given).startswith("fia:") else path.parent / given.expanduser()

    changes: dict[str, object] = {"inputs": tuple(map(located, study.inputs))}
    if store is not None:
        changes["store"] = str(store)
    elif study.store and "://" not in study.store:
        changes["store"] = str(located(Path(study.store)))
    if isinstance(study.unsurveyed, Path):
        changes["unsurveyed"] = located(study.unsurveyed)
    if study.groups and isinstance(study.groups.partition, Path):
        partition = located(study.groups.partition)
        changes["groups"] = study.groups.model_copy(update={"partition": partition})
    return study.model_copy(update=changes)
