"""Moving an export's files into the user's folder, where only an earlier export's may go."""

import json
from pathlib import Path
from typing import NamedTuple

import xarray as xr

from ..analyses.listed import analyses_in
from ..errors import InputError, some
from ..readers.files.hashes import file_hash
from ..store.folder import move_whole, write_whole
from .inputs import require_no_input

LEDGER = ".biodivdask-export.json"


class _Entry(NamedTuple):
    kind: str  # the result's folder in its store
    result: str
    sha256: str


def deliver(drafts: list[Path], folder: Path, run: xr.DataTree, overwrite: bool) -> list[Path]:
    kind, result = "".join({each.folder for each in analyses_in(run)}), run.attrs.get("id", "")
    new = {draft.name: _Entry(kind, result, file_hash(draft)) for draft in drafts}
    taken, earlier = [name for name in new if (folder / name).exists()], _unchanged_in(folder)
    for name in taken:
        require_no_input(folder / name, run)
    if others := [name for name in taken if name not in earlier]:
        raise InputError(
            f"{folder} has {some(others)} already, which no export wrote as they are now. "
            "Move them, or choose another folder."
        )
    if taken and not overwrite:
        raise InputError(
            f"{folder} has {some(taken)} already. Choose another folder, or --overwrite."
        )
    formats, displaced = {draft.suffix for draft in drafts}, {earlier[n].result for n in taken}

    def is_outdated(name: str, entry: _Entry) -> bool:
        if entry.result == result:
            return Path(name).suffix in formats
        return entry.kind == kind or entry.result in displaced

    outdated = [name for name, entry in earlier.items() if overwrite and is_outdated(name, entry)]
    for name in sorted(set(outdated) - set(taken)):
        require_no_input(folder / name, run)
    # In this order, a crash never leaves two runs' tables together, or ours unaccounted for.
    for name in {*outdated, *taken}:
        (folder / name).unlink()
        del earlier[name]
    write_whole(folder / LEDGER, json.dumps(earlier | new, indent=1).encode())
    for draft in drafts:
        move_whole(draft, folder / draft.name)
    return [folder / name for name in new]


def _unchanged_in(folder: Path) -> dict[str, _Entry]:
    """The files of earlier exports that nobody has edited."""
    try:
        listed = {n: _Entry(*e) for n, e in json.loads((folder / LEDGER).read_bytes()).items()}
    except FileNotFoundError, ValueError:
        return {}
    present = (path for path in folder.iterdir() if path.name in listed)
    return {p.name: listed[p.name] for p in present if file_hash(p) == listed[p.name].sha256}
