"""The errors that users are meant to see, and the wording of lists in messages."""

from collections.abc import Iterable


class InputError(ValueError):
    """The data, a setting or the store cannot be used. The message says why."""


class RunError(RuntimeError):
    """The input is sound, but the work could not be finished. The message says why."""


class TransientError(RunError):
    """The same work may succeed later."""


def some(labels: Iterable[object], most: int = 5) -> str:
    """Quote the first few labels."""
    quoted = [repr(str(label)) for label in labels]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest
