"""Checking settings: the ways that a value may be written, and plain messages for faults."""

import os
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from itertools import islice
from numbers import Integral, Real
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from .errors import InputError


def _integers(value: Any) -> list[int]:
    """From 4, "4,8,12", "3:26" (both ends included) or any iterable."""
    if hasattr(value, "__array__"):
        value = value.__array__().tolist()
    if isinstance(value, str):
        parts = [_integers(_span(part)) for part in value.split(",")]
        value = [number for part in parts for number in part]
    numbers = list(islice(value, 1001)) if isinstance(value, Iterable) else [value]
    if not 0 < len(numbers) <= 1000:
        raise ValueError("give between 1 and 1,000 values")
    return sorted(set(numbers))


def _span(text: str) -> range:
    ends = text.split(":")
    if len(ends) > 2 or not all(end.strip().isdecimal() for end in ends):
        raise ValueError("write a whole number, or a range as FIRST:LAST")
    if int(ends[0]) > int(ends[-1]):
        raise ValueError("the range ends before it starts")
    return range(int(ends[0]), int(ends[-1]) + 1)


def _window(value: Any) -> Any:
    if isinstance(value, str | Integral):
        value = _span(str(value))
    if isinstance(value, range) and value:
        value = value[0], value[-1]
    return value


def _names(value: Any) -> Any:
    """Codes may be given as numbers."""
    values = value.split(",") if isinstance(value, str) else value
    values = [values] if isinstance(values, int | float) else values
    return (
        [str(v) if isinstance(v, Real) else v for v in values]
        if isinstance(values, Iterable) and not isinstance(values, Mapping)
        else values
    )


def _paths(value: Any) -> Any:
    """As text, since a Path would lose a slash of s3://."""
    values = [value] if isinstance(value, str | os.PathLike) else value
    if not isinstance(values, Iterable):
        return values
    return [os.fspath(each) if isinstance(each, os.PathLike) else each for each in values]


def _years(value: Any) -> Any:
    return "latest" if str(value).strip().lower() == "latest" else _window(value)


def _coverage(value: Any) -> Any:
    """Species codes and a column's values may be numbers."""
    if isinstance(value, str) and value.lower().endswith((".csv", ".tsv", ".txt")):
        return Path(value)
    if hasattr(value, "items"):
        return {str(key): _coverage(inner) for key, inner in value.items()}
    if isinstance(value, str | Path):
        return value
    return tuple(map(str, value)) if isinstance(value, Iterable) else str(value)


def _intervals(value: Any) -> Any:
    return value if isinstance(value, str) and value.isalpha() else _integers(value)


def as_numbers(value: Any) -> Any:
    return (
        value.split(",")
        if isinstance(value, str)
        else [value]
        if isinstance(value, Real)
        else value
    )


def _labelled(value: Any) -> Any:
    """From a mapping, a Series or a DataFrame, whose species codes and groups may be numbers."""
    if hasattr(value, "columns"):
        value = value.set_index(value.columns[0]) if len(value.columns) == 2 else value
        if len(value.columns) != 1:
            raise ValueError("give two columns, with the species in the first")
        value = value.iloc[:, 0]
    if not hasattr(value, "items"):
        return value
    labelled = {str(key): "" if group is None else str(group) for key, group in value.items()}
    if len(labelled) < len(value):
        raise ValueError("a species is listed twice")
    return labelled


Integers = Annotated[tuple[Annotated[int, Field(ge=1)], ...], BeforeValidator(_integers)]
Window = Annotated[tuple[int, int], BeforeValidator(_window)]
Years = Annotated[tuple[int, int] | Literal["latest"], BeforeValidator(_years)]
Names = Annotated[tuple[str, ...], BeforeValidator(_names)]
Weights = Annotated[tuple[Annotated[float, Field(gt=0)], ...], BeforeValidator(as_numbers)]
Partition = Annotated[dict[str, str] | Path | None, BeforeValidator(_labelled)]
Address = Annotated[
    str, BeforeValidator(lambda v: os.fspath(v) if isinstance(v, os.PathLike) else v)
]
Paths = Annotated[tuple[str, ...], BeforeValidator(_paths), Field(min_length=1)]
Unsurveyed = Annotated[Names | Path | dict[str, dict[str, Names]], BeforeValidator(_coverage)]
Intervals = Annotated[
    Literal["selected", "all", "none"] | tuple[int, ...], BeforeValidator(_intervals)
]
Seed = Annotated[int, Field(ge=0, lt=2**32, description="seed of every random choice")]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def checked(cls, /, **values: Any) -> Self:
        """Validate, with one plain message for the first fault."""
        try:
            return cls(**values)
        except ValidationError as error:
            # A misspelt key also makes the right one missing, so it comes first.
            fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
            path = [str(part) for part in fault["loc"]]
            key = next((k for k in (".".join(path[:2]), *path[:1]) if k in cls.names()), "")
            if fault["type"] == "extra_forbidden":
                raise InputError(cls._no_such(".".join(path))) from None
            if fault["type"] == "missing" and key == ".".join(path):
                raise InputError(f"The setting {key} is required.") from None
            reason = fault["msg"].removeprefix("Value error, ")
            hidden = hasattr(fault["input"], "items") or key == "datamart"  # it may hold a password
            shown = "" if hidden else f" = {fault['input']!r}"
            raise InputError(f"{key}{shown}: {reason}" if key else reason) from None

    @classmethod
    def take(cls, values: dict[str, Any]) -> Self:
        """From the values that are this model's own, which are removed."""
        return cls.checked(
            **{name: values.pop(name) for name in cls.model_fields if name in values}
        )

    @classmethod
    def names(cls) -> list[str]:
        """Every setting, and those of a section as section.setting."""
        names = list(cls.model_fields)
        for name, field in cls.model_fields.items():
            for kind in field.annotation, *get_args(field.annotation):
                if isinstance(kind, type) and issubclass(kind, Settings):
                    names += [f"{name}.{inner}" for inner in kind.names()]
        return names

    @classmethod
    def _no_such(cls, key: str) -> str:
        section, _, word = key.lower().replace("-", "_").rpartition(".")
        parts = {name: name.rpartition(".") for name in cls.names()}
        here = [last for first, _, last in parts.values() if first == section]
        if close := get_close_matches(word, {last for *_, last in parts.values()}, n=1):
            named = [name for name, (*_, last) in parts.items() if last == close[0]]
            meant = [name for name in named if parts[name][0] == section] or named
            return f"There is no setting {key!r}. Did you mean {' or '.join(meant)}?"
        return f"There is no setting {key!r}. There are {', '.join(here or cls.model_fields)}."
