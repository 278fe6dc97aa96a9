"""Which runs succeed each other, and what tells the others apart."""

import json
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from ..errors import first_few
from ..locations import is_remote


def series_of(attrs: Mapping[Any, Any]) -> str:
    """The same study of the same files with the same settings: only data or software is newer."""
    # A Dataset may be any part of its files. Some stored runs have paths from an unknown folder.
    facts, is_of_files = _facts(attrs), "from_files" in attrs or "name" in attrs
    if is_of_files and all(map(_is_in_full, facts["inputs"])):
        return json.dumps(facts, sort_keys=True)
    return attrs["id"]


def differences[K](
    records: Mapping[K, Mapping[Any, Any]], always: Collection[str] = ()
) -> dict[K, str]:
    """For each run, its files and settings where other runs have others."""
    facts = {run: _facts(attrs) for run, attrs in records.items()}
    names = {name for own in facts.values() for name in own} - {"name"}
    shown = {name for name in names if _varies(name, facts.values())} | set(always)
    short = _shortened({path for own in facts.values() for path in own["inputs"]})

    def words(name: str, value: Any) -> str:
        if name == "inputs":
            return first_few([short[path] for path in value], 3)
        return f"{name}={value if isinstance(value, str) else json.dumps(value)}"

    return {
        run: "  ".join(words(n, v) for n, v in own.items() if n in shown).strip()
        for run, own in facts.items()
    }


def _facts(attrs: Mapping[Any, Any]) -> dict[str, Any]:
    """By names such as `fia.years`."""
    study = json.loads(attrs["study"])
    facts = {"name": attrs["name"]} if "name" in attrs else {}
    facts["inputs"] = sorted(study.pop("inputs", []))
    facts["sections"] = ",".join(name for name in study if isinstance(study[name], dict))
    for section, settings in study.items():
        if isinstance(settings, dict):
            facts |= {f"{section}.{name}": value for name, value in settings.items()}
        else:
            facts[section] = settings
    if facts.pop("fia.latest", False):  # that window moves with the data
        facts["fia.years"] = "latest"
    return facts


def _varies(name: str, runs: Iterable[dict[str, Any]]) -> bool:
    """A run that lacks a whole section differs in that, and not in each of its settings."""
    return len({repr(own.get(name)) for own in runs if name in own or "." not in name}) > 1


def _shortened(paths: set[str]) -> dict[str, str]:
    """With as few of their folders as tell them apart."""
    parts = {path: Path(path).parts for path in paths}
    depth = 1
    while len({each[-depth:] for each in parts.values()}) < len(set(parts.values())):
        depth += 1
    return {path: "/".join(each[-depth:]) for path, each in parts.items()}


def _is_in_full(path: str) -> bool:
    return is_remote(path) or any(k(path).is_absolute() for k in (PurePosixPath, PureWindowsPath))
