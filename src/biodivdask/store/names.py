"""Each variable is a folder, so its stored name must suit the disks of Windows and macOS too."""

import ntpath
import re
import unicodedata

import xarray as xr

from .folder import CHECKSUMS, RECORD

OWN_NAME = "own_name"  # the attribute of a variable that is stored under another
LONGEST = 60  # letters, of up to four bytes each
_ILLEGAL = r'[<>:"\\|?*\x00-\x1f]|[. ]$'


def with_portable_names(part: xr.Dataset) -> xr.Dataset:
    """Of names that differ only in case, a dimension's stays, or else one in lower case."""
    names = sorted(map(str, part.variables), key=lambda n: (n not in part.dims, not n.islower()))
    taken, own, stored = {_as_on_disk(RECORD), _as_on_disk(CHECKSUMS)}, set(names), {}
    for name in names:
        portable = re.sub(_ILLEGAL, "_", name[:LONGEST])
        if ntpath.isreserved(portable) or portable[:2] in ("", "_", "__"):  # zarr reserves __
            portable = f"x{portable}"
        while _as_on_disk(portable) in taken or portable in own - {name}:
            portable += "_"
        taken.add(_as_on_disk(portable))
        if portable != name:
            stored[name] = portable
    renamed = part.rename(stored)
    for name, portable in stored.items():
        renamed[portable].attrs = part[name].attrs | {OWN_NAME: name}
    return renamed


def with_own_names(part: xr.Dataset) -> xr.Dataset:
    own = {name: v.attrs.pop(OWN_NAME) for name, v in part.variables.items() if OWN_NAME in v.attrs}
    return part.rename(own) if own else part


def _as_on_disk(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()
