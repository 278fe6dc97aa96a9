"""The errors that users are meant to see, and the wording of lists in messages."""

import csv
import io
import shlex
from collections.abc import Iterable, Sequence
from typing import Any


class InputError(ValueError):
    """The data, a setting or the store cannot be used. The message says why."""


class Doubt(InputError):
    """A table could be read in several ways. `answer` has the keywords for the likeliest."""

    def __init__(self, *questions: str, **answer: Any) -> None:
        super().__init__(*questions)
        self.questions, self.answer = questions, answer

    def __str__(self) -> str:
        return self.ending_in("add", [])

    def ending_in(self, verb: str, command: Sequence[str]) -> str:
        flags = []
        for name, value in self.answer.items():
            flag = f"--{name.replace('_', '-')}"
            for each in value if name == "where" else [value]:
                words = in_one_word(each) if isinstance(each, tuple | list) else str(each)
                if each is True:
                    flags.append(flag)
                else:
                    flags += [f"{flag}={words}"] if words.startswith("-") else [flag, words]
        line = shlex.join([*command, *flags])
        return (
            f"{self.listed(self.questions)}\nIf the likeliest reading is right, {verb}:\n  {line}"
        )

    @staticmethod
    def listed(questions: Sequence[str]) -> str:
        return questions[0] if len(questions) == 1 else "".join(f"\n- {q}" for q in questions)


class DamagedError(InputError):
    """A published result is not as it was written. The message names the file."""


class RunError(RuntimeError):
    """The input is sound, but the work could not be finished. The message says why."""


class TransientError(RunError):
    """The same work may succeed later."""


def some(labels: Iterable[object], most: int = 5) -> str:
    """Quote the first few labels."""
    return first_few([repr(str(label)) for label in labels], most)


def in_one_word(names: Iterable[object]) -> str:
    """As a flag takes a list: with commas, and quotes around a name that holds one."""
    csv.writer(line := io.StringIO(), lineterminator="").writerow(names)
    return line.getvalue()


def first_few(words: Sequence[str], most: int) -> str:
    rest = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest
