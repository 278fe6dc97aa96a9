"""Files here, and objects on S3-compatible storage, behind one interface."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast
from urllib.parse import urlsplit

from .errors import InputError, RunError, TransientError

Location = str | os.PathLike[str]
_ANSWER = "botocore.exceptions.ClientError"
_NO_ANSWER = {"botocore.exceptions.ConnectionError", "botocore.exceptions.HTTPClientError"}


def locate(location: Location) -> Path:
    """For s3://, an object with the methods of a Path. Credentials are found by botocore."""
    if not is_remote(location):
        if str(location).lower().startswith("s3:"):
            raise InputError("Write an S3 address as s3://BUCKET/PREFIX, and as text, not a Path.")
        return Path(location).expanduser()
    url = urlsplit(str(location))
    if "@" in url.netloc or (":" in url.netloc and "@" in url.path) or url.query:
        raise InputError(
            "An address is stored and printed, so it must hold no credentials. Give them as "
            "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or in ~/.aws."
        )
    if url.scheme != "s3" or not url.netloc:
        raise InputError(f"Give a path or s3://BUCKET/PREFIX, not a {url.scheme}:// address.")
    from upath import UPath

    # Other processes write here too, so no listing may be remembered.
    return cast(Path, UPath(str(location), use_listings_cache=False))


def in_full(location: Location) -> str:
    """The same from any working folder."""
    if is_remote(location):
        return str(location)
    path = locate(location).absolute()
    return str(path.parent.resolve() / path.name if ".." in path.parts else path)


def without_login(url: str) -> str:
    return re.sub(r"(?<=//).*@", "", url)


def is_remote(location: object) -> bool:
    return "://" in str(location)


def is_storage_fault(error: BaseException) -> bool:
    """botocore's errors are no OSErrors, and it is imported only where S3 is used."""
    return isinstance(error, OSError) or type(error).__module__.startswith("botocore.")


def is_outage(error: BaseException | None) -> bool:
    """Whether waiting may help. An error that was put into our own words keeps its context."""
    if error is None:
        return False
    kinds = {f"{kind.__module__}.{kind.__name__}" for kind in type(error).__mro__}
    answer = getattr(error, "response", None) if _ANSWER in kinds else {}
    status = (answer or {}).get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
    return (
        isinstance(error, TransientError)
        or bool(kinds & _NO_ANSWER)
        or status >= 500
        or is_outage(error.__cause__ or error.__context__)
    )


def reason_of(error: BaseException) -> str:
    return (getattr(error, "strerror", None) or str(error) or type(error).__name__).rstrip(".")


@contextmanager
def reaching(place: object, action: str = "read") -> Iterator[None]:
    """Before the work starts, a place that cannot be used is bad input."""
    try:
        yield
    except Exception as error:
        if not is_storage_fault(error):
            raise
        raise InputError(f"Cannot {action} {place}: {reason_of(error)}.") from None


@contextmanager
def writing(place: object) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not is_storage_fault(error):
            raise
        full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        kind = TransientError if is_remote(place) and not full else RunError
        when = " once there is room" if full else ""
        raise kind(
            f"Cannot write to {place}: {reason_of(error)}. What was there is unharmed, and the "
            f"same command continues from it{when}."
        ) from None
