"""A study from a TOML file. Paths in it count from its folder."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

from ..errors import InputError
from ..locations import Location, is_remote, locate
from ..settings import Settings
from ..simulation_study import Simulation
from ..study import Study
from .delimited import decoded, reading
from .fia.states import is_download, states_named

S = TypeVar("S", bound=Settings)
_ADDRESSES = {"inputs", "store", "join"}  # text, since they may be on S3


def read_study(path: Path, seed: int | str | None, store: Location | None) -> Study:
    """`seed` and `store` replace the file's own."""
    settings = _settings(path)
    if "design" in settings:
        raise InputError(f"{path} is a simulation. Run it with `biodivdask simulate`.")
    if isinstance(change := settings.get("change"), dict):
        settings.setdefault("communities", {})  # for the seed
        fia = settings.get("fia")
        if isinstance(fia, dict) and "years" in fia and "years" not in change:
            change["years"] = fia.pop("years")
    for section in map(settings.get, ("communities", "groups")):
        if isinstance(section, dict) and seed is not None:
            section["seed"] = seed
    study = _located(Study.checked(**settings), path.parent)
    if not (study.communities or study.groups):
        raise InputError(f"{path} asks for nothing. Add [communities], [groups] or [change].")
    if named := [given for given in study.inputs if is_download(given)]:
        states_named(named)
    return study if store is None else study.model_copy(update={"store": str(store)})


def read_simulation(source: Location, overrides: dict[str, Any]) -> Simulation:
    """From a design's name, or a file."""
    if not (path := Path(source).expanduser()).suffix:
        return Simulation.checked(design=str(source), **overrides)
    study = _located(Simulation.checked(**_settings(path)), path.parent)
    return Simulation.checked(**dict(study) | overrides)


def _settings(path: Path) -> dict[str, Any]:
    try:
        with reading(path):
            return {"name": path.stem} | tomllib.loads(
                decoded(path.read_bytes()).unicode_markup or ""
            )
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


def _located(settings: S, folder: Path) -> S:
    def address(given: str) -> str:
        place = locate(given)  # one with credentials must not reach a flow's parameters
        return given if is_download(given) or is_remote(given) else str(folder / place)

    changes: dict[str, Any] = {}
    for key, value in settings:
        if isinstance(value, Settings):
            changes[key] = _located(value, folder)
        elif isinstance(value, Path):
            changes[key] = folder / locate(value)
        elif key in _ADDRESSES and value:
            changes[key] = address(value) if isinstance(value, str) else tuple(map(address, value))
    return settings.model_copy(update=changes)
