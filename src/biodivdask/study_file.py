"""A study from a TOML file. Paths in it count from its folder."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .analyses.simulation.settings import Simulation
from .errors import InputError
from .locations import Location, is_remote, locate
from .readers.fia.states import is_download, states_named
from .readers.files.delimited import decoded, reading
from .settings import Settings
from .study import Study

_ADDRESSES = {"inputs", "store", "join"}  # text, since they may be on S3


def read_study(path: Path, seed: int | str | None = None, store: Location | None = None) -> Study:
    """`seed` and `store` replace the file's own."""
    settings = _settings(path)
    if "design" in settings:
        raise InputError(f"{path} is a simulation. Run it with `biodivdask simulate`.")
    change, fia = settings.get("change"), settings.get("fia")
    years_may_move = isinstance(change, dict) and isinstance(fia, dict) and "years" in fia
    if years_may_move and "years" not in settings["change"]:
        settings["change"]["years"] = settings["fia"].pop("years")
    study = _located(Study.checked(**settings), path.parent)
    study.require_analysis(path)
    if seed is not None:
        study = study.with_seed(seed)
    if named := [given for given in study.inputs if is_download(given)]:
        states_named(named)
    return study if store is None else study.model_copy(update={"store": str(store)})


def read_simulation(source: Location, given: Mapping[str, Any]) -> Simulation:
    """From a design's name, or a file. Whichever settings are given replace the file's own."""
    overrides = {
        name: value
        for name, value in given.items()
        if name in Simulation.model_fields and name != "design" and value is not None
    }
    if not (path := Path(source).expanduser()).suffix:
        return Simulation.checked(design=str(source), **overrides)
    study = _located(Simulation.checked(**_settings(path)), path.parent)
    return Simulation.checked(**dict(study) | overrides)


def _settings(path: Path) -> dict[str, Any]:
    try:
        with reading(path):
            content = decoded(path.read_bytes()).unicode_markup or ""
        return {"name": path.stem} | tomllib.loads(content)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


def _located[S: Settings](settings: S, folder: Path) -> S:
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
