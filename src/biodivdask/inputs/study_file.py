"""A study from a TOML file."""

import tomllib
from pathlib import Path

from ..errors import InputError
from ..locations import Location, is_remote, locate
from ..study import Study
from .delimited import decoded, reading
from .fia.states import is_download, states_named


def read_study(path: Path, seed: int | str | None, store: Location | None) -> Study:
    """Paths in the file count from its folder. `seed` and `store` replace its own."""
    try:
        with reading(path):
            settings = tomllib.loads(decoded(path.read_bytes()).unicode_markup or "")
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    if isinstance(change := settings.get("change"), dict):
        settings.setdefault("communities", {})  # for the seed
        if (
            isinstance(fia := settings.get("fia"), dict)
            and "years" in fia
            and "years" not in change
        ):
            change["years"] = fia.pop("years")
    for section in map(settings.get, ("communities", "groups")):
        if isinstance(section, dict) and seed is not None:
            section["seed"] = seed
    study = Study.checked(**{"name": path.stem} | settings)
    if not (study.communities or study.groups):
        raise InputError(f"{path} asks for nothing. Add [communities], [groups] or [change].")

    def located(given: Path) -> Path:
        return path.parent / given.expanduser()

    def source(given: str) -> str:
        return given if is_download(given) or is_remote(given) else str(located(locate(given)))

    for address in filter(is_remote, [*study.inputs, study.store]):
        locate(str(address))  # one with credentials must not reach a flow's parameters
    if named := [given for given in study.inputs if is_download(given)]:
        states_named(named)
    changes: dict[str, object] = {"inputs": tuple(map(source, study.inputs))}
    if store is not None or study.store:
        changes["store"] = source(study.store or "") if store is None else str(store)
    paths = {key: located(path) for key, path in study.cluster if isinstance(path, Path)}
    changes["cluster"] = study.cluster.model_copy(update=paths)
    if study.downloads:
        changes["downloads"] = located(study.downloads)
    if study.table.join:
        changes["table"] = study.table.model_copy(update={"join": source(study.table.join)})
    if isinstance(study.synonyms, Path):
        changes["synonyms"] = located(study.synonyms)
    if isinstance(study.unsurveyed, Path):
        changes["unsurveyed"] = located(study.unsurveyed)
    if study.groups and isinstance(study.groups.partition, Path):
        partition = located(study.groups.partition)
        changes["groups"] = study.groups.model_copy(update={"partition": partition})
    return study.model_copy(update=changes)
