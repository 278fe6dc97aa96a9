"""A run's input files: what is passed on does not say where they lie, and never replaces one."""

import json
from collections import Counter
from pathlib import Path, PureWindowsPath

import xarray as xr

from ..errors import InputError
from ..locations import in_full
from ..readers.files.hashes import file_hash


def require_no_input(target: Path, run: xr.DataTree) -> None:
    """By its path, or by its content, since it may have moved."""
    hashes = _input_hashes(run)
    if in_full(target) in hashes or file_hash(target) in hashes.values():
        raise InputError(f"{target} is an input of this run. Write somewhere else.")


def without_folders(run: xr.DataTree) -> xr.DataTree:
    """Wherever an attribute holds an input's path, as text or within JSON."""
    names, seen = {}, Counter[str]()
    for path in _input_hashes(run):
        seen[name := PureWindowsPath(path).name] += 1  # which splits at either kind of slash
        names[path] = name if seen[name] == 1 else f"{name} ({seen[name]})"
    spellings = [
        (spelt(path), spelt(names[path]))
        for path in sorted(names, key=len, reverse=True)
        for spelt in (json.dumps, repr, str)
    ]

    def shortened(value: object) -> object:
        for path, name in spellings:
            value = value.replace(path, name) if isinstance(value, str) else value
        return value

    copy = run.copy()
    for node in copy.subtree:
        node.attrs = {key: shortened(value) for key, value in node.attrs.items()}
    return copy


def _input_hashes(run: xr.DataTree) -> dict[str, str]:
    """A run has them at its root, and other results in their data."""
    recorded = (json.loads(node.attrs.get("input_hashes", "{}")) for node in run.subtree)
    return {path: content for hashes in recorded for path, content in hashes.items()}
