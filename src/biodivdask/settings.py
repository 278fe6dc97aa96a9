"""Checking settings: the ways that a value may be written, and plain messages for faults."""

import csv
import inspect
import os
import re
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from functools import wraps
from itertools import islice
from numbers import Integral, Real
from pathlib import Path
from typing import (
    Annotated,
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    Self,
    get_args,
)

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from .errors import InputError, in_one_word

# As Python functions take them; the types below check them.
type GivenIntegers = int | str | Iterable[int]
type GivenNumbers = float | str | Iterable[float]
type GivenNames = str | int | Iterable[str | int]
type GivenConditions = str | Iterable[str] | Mapping[str, Any]
type GivenYears = int | str | tuple[int, int]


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
    values = as_list(value)
    if isinstance(values, Mapping) or not isinstance(values, Iterable):
        return values
    return [str(each) if isinstance(each, Real) else each for each in values]


def _paths(value: Any) -> Any:
    """As text, since a Path would lose a slash of s3://."""
    values = [value] if isinstance(value, str | os.PathLike) else value
    if not isinstance(values, Iterable):
        return values
    return [os.fspath(each) if isinstance(each, os.PathLike) else each for each in values]


def _years(value: Any) -> Any:
    return "latest" if str(value).strip().lower() == "latest" else _window(value)


def _evaluations(value: Any) -> Any:
    return "latest" if str(value).strip().lower() == "latest" else _integers(value)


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


def as_list(value: Any) -> Any:
    """From "0.1,0.2", or one number. A name that holds a comma stands in quotes."""
    if isinstance(value, str):
        return next(csv.reader([value])) if '"' in value else value.split(",")
    return [value] if isinstance(value, Real) else value


def split_condition(written: str) -> tuple[str, str, str]:
    if not (found := re.fullmatch(r"\s*(.+?)\s*(<=|>=|!=|==|=|<|>)\s*(.*?)\s*", written)):
        raise ValueError("write a column, one of = != < <= > >=, and a value, as in status=A")
    return found[1], found[2].replace("==", "="), found[3]


def _conditions(value: Any) -> list[str]:
    """From "a=1", several such, or {"a": [1, 2]}."""
    if isinstance(value, Mapping):
        listed = {name: [v] if isinstance(v, str | Real) else v for name, v in value.items()}
        value = [f"{name}={in_one_word(values)}" for name, values in listed.items()]
    written = [value] if isinstance(value, str | Real) else value
    return list(dict.fromkeys("".join(split_condition(str(each))) for each in written))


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
Evaluations = Annotated[tuple[int, ...] | Literal["latest"], BeforeValidator(_evaluations)]
Names = Annotated[tuple[str, ...], BeforeValidator(_names)]
Conditions = Annotated[tuple[str, ...], BeforeValidator(_conditions)]
Weights = Annotated[tuple[Annotated[float, Field(gt=0)], ...], BeforeValidator(as_list)]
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
            key = cls._named_by(path)
            if fault["type"] == "extra_forbidden":
                raise InputError(_no_such(".".join(path), cls.names())) from None
            if fault["type"] == "missing" and key == ".".join(path):
                raise InputError(f"The setting {key} is required.") from None
            reason = fault["msg"].removeprefix("Value error, ")
            is_secret = key in cls.model_fields and not cls.model_fields[key].repr
            hidden = is_secret or hasattr(fault["input"], "items")
            shown = "" if hidden else f" = {fault['input']!r}"
            raise InputError(f"{key}{shown}: {reason}" if key else reason) from None

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> Self:
        """From those of the values that are this model's own, such as a function's arguments."""
        return cls.checked(**{name: values[name] for name in cls.model_fields if name in values})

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
    def _named_by(cls, path: list[str]) -> str:
        """The setting that a fault's path leads to, which may go on into its value."""
        for name in ".".join(path[:2]), ".".join(path[:1]):
            if name in cls.names():
                return name
        return ""


class Windows(NamedTuple):
    """Two surveys to read out of one input."""

    baseline: tuple[int, int]
    years: tuple[int, int] | Literal["latest"]
    time: str  # a table's column


class Section(Settings):
    """The settings of one analysis, and what they ask of the data."""

    stands_alone: ClassVar[bool] = True  # or else it only joins other analyses

    def columns(self) -> tuple[str, ...]:
        """Those of a table that it names, and that are therefore no species."""
        return ()

    def windows(self) -> Windows | None:
        return None

    def evaluated(self) -> Evaluations | None:
        """The evaluations of FIA whose whole forest it needs."""
        return None


def windows_of(sections: Iterable[Section]) -> Windows | None:
    return next(filter(None, (section.windows() for section in sections)), None)


def with_checked_keywords[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """A misspelt keyword is bad input, and gets the hint that it would in a study's file."""
    known = list(inspect.signature(function).parameters)

    @wraps(function)
    def checked(*arguments: P.args, **keywords: P.kwargs) -> T:
        for keyword in keywords:
            if keyword not in known:
                raise InputError(_no_such(keyword, known))
        return function(*arguments, **keywords)

    return checked


def _no_such(key: str, names: list[str]) -> str:
    """Keys and names may have their section before them, as in groups.function."""
    section, _, word = key.lower().replace("-", "_").rpartition(".")
    words = {name: name.rpartition(".")[2] for name in names}
    in_section = [name for name in names if name.rpartition(".")[0] == section]
    if close := get_close_matches(word, set(words.values()), n=1):
        alike = [name for name in names if words[name] == close[0]]
        meant = [name for name in alike if name in in_section] or alike
        return f"There is no setting {key!r}. Did you mean {' or '.join(meant)}?"
    listed = [words[name] for name in in_section] or [name for name in names if "." not in name]
    return f"There is no setting {key!r}. There are {', '.join(listed)}."
