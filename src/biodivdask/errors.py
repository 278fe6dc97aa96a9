"""The errors that users are meant to see, and the wording of lists in messages."""

from collections.abc import Iterable, Sequence


class InputError(ValueError):
    """The data, a setting or the store cannot be used. The message says why."""


class DamagedError(InputError):
    """A published result is not as it was written. The message names the file."""


class RunError(RuntimeError):
    """The input is sound, but the work could not be finished. The message says why."""


class TransientError(RunError):
    """The same work may succeed later."""


def some(labels: Iterable[object], most: int = 5) -> str:
    """Quote the first few labels."""
    return first_few([repr(str(label)) for label in labels], most)


def first_few(words: Sequence[str], most: int) -> str:
    rest = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest
