"""Raising all of a table's doubts at once.

A check that is in doubt says which flags would probably settle it. The table is read again with
those, until nothing is left to ask. So the flags that the user is offered are known to work.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import xarray as xr

from ...data.provenance import with_notes
from ...errors import Doubt, InputError
from ..settings import TableLayout

MOST_ATTEMPTS = 30


class Evident(Exception):
    """Flags that the table itself makes plain, so that nobody need be asked."""

    def __init__(self, note: str, **answer: Any) -> None:
        self.note, self.answer = note, answer


class Request(NamedTuple):
    layout: TableLayout
    where: tuple[str, ...] = ()

    @property
    def flags(self) -> dict[str, Any]:
        return dict(self.layout) | {"where": self.where}

    def with_answer(self, answer: dict[str, Any]) -> Request:
        """Lists grow, and other flags are replaced."""
        flags = self.flags
        for name, value in answer.items():
            grows = isinstance(flags[name], tuple) and name not in ("plot", "species")
            flags[name] = tuple(dict.fromkeys([*flags[name], *value])) if grows else value
        where = flags.pop("where")
        return Request(TableLayout.checked(**flags), where)


def without_doubt(read: Callable[[Request], xr.Dataset], given: Request) -> xr.Dataset:
    request, notes, doubts, asked = given, [], list[str](), set[str]()
    for _ in range(MOST_ATTEMPTS):
        before = request
        try:
            data = read(request)
        except Evident as evident:
            request = request.with_answer(evident.answer)
            notes.append(evident.note)
        except Doubt as doubt:
            request = request.with_answer(doubt.answer)
            doubts += doubt.questions
            asked |= set(doubt.answer)
        except InputError as error:
            if not doubts:
                raise
            raise InputError(Doubt.listed([*doubts, f"And if so: {error}"])) from None
        else:
            if doubts:
                raise Doubt(*doubts, **{n: v for n, v in request.flags.items() if n in asked})
            return with_notes(data, *notes)
        if request == before:
            break
    raise InputError(Doubt.listed(list(dict.fromkeys(doubts))))
