"""A model's formula, in the plots' own names.

The formula library runs what it is given as Python. So it sees only aliases of the columns, a few
functions, numbers and operators.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

FUNCTIONS = ("bs", "poly", "log", "sqrt", "I")
_KEYWORDS = ("df", "degree")
_NAME, _NUMBER = r"`[^`]+`|[^\W\d][\w.]*", r"\d{1,4}(?:\.\d+)?(?![\w.])"
_TOKEN = re.compile(
    rf"""\s*(?:
        C\s*\(\s*(?P<category>{_NAME})\s*\)
        | cycle\s*\(\s*(?P<cycle>{_NAME})\s*(?:,\s*(?:period\s*=\s*)?(?P<period>{_NUMBER})\s*)?\)
        | (?P<function>[^\W\d][\w.]*)\s*\(
        | (?P<keyword>\w+)\s*=
        | (?P<name>{_NAME})
        | (?P<plain>
            {_NUMBER}
            | (\*\*|\^)\s*\d(?![\w.]|\s*(\*\*|\^))  # a small power
            | \*(?!\*) | [-+:/(),]
        )
    )""",
    re.VERBOSE,
)


class Covariate(NamedTuple):
    column: str
    is_category: bool = False  # though it may hold numbers
    period: float | None = None  # then it is the point in a cycle

    @property
    def name(self) -> str:
        if self.period is None:
            return self.column
        return f"cycle({self.column}{'' if self.period == 1 else f', {self.period:g}'})"


class Formula(NamedTuple):
    text: str  # in aliases
    covariates: tuple[Covariate, ...]  # that they stand for

    @classmethod
    def adding(cls, names: Sequence[str]) -> Formula:
        covariates = tuple(Covariate(name.strip()) for name in names)
        return cls(" + ".join(map(alias, range(len(names)))) or "1", covariates)

    @classmethod
    def parsed(cls, written: str) -> Formula:
        written, text, at = written.strip().removeprefix("~"), "", 0
        found: list[Covariate] = []
        while at < len(written):
            if not (token := _TOKEN.match(written, at)):
                raise ValueError(
                    f"{written[at:].strip()!r} is not understood. Write only what follows the ~, "
                    "with backticks around a name such as `soil pH`"
                )
            at = token.end()
            if name := token["name"] or token["category"] or token["cycle"]:
                period = float(token["period"] or 1) if token["cycle"] else None
                own = Covariate(name.strip("`"), bool(token["category"]), period)
                known = [each.name.casefold() for each in found]
                number = [*known, own.name.casefold()].index(own.name.casefold())
                found += [own] if number == len(found) else []
                if period == 0:
                    raise ValueError("a cycle's period must be above 0")
                if found[number].is_category != own.is_category:
                    raise ValueError(f"write C({own.column}) everywhere, or nowhere")
                text += f" cycle({alias(number)}, {period})" if period else f" {alias(number)}"
            elif token["plain"] or token["function"] in FUNCTIONS or token["keyword"] in _KEYWORDS:
                text += token[0]
            else:
                raise ValueError(
                    f"{token[0].strip()} is not understood. There are {', '.join(FUNCTIONS)}, "
                    "C(column) and cycle(column, period)"
                )
        if not found:
            raise ValueError("it names no column")
        return cls(text, tuple(found))

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.covariates]

    @property
    def columns(self) -> list[str]:
        return [each.column for each in self.covariates]

    def in_names(self, text: str) -> str:
        return re.sub(r"\bv(\d+)\b", lambda found: self.columns[int(found[1])], text)


def alias(number: int) -> str:
    return f"v{number}"
