"""Telling the user how the work is going."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm


class Progress:
    """Lines and bars on standard error. A flow has its own, which also tells Prefect."""

    def __init__(self, shown: bool = True) -> None:
        self.shown = shown

    def phase[T](self, name: str, work: Callable[[], T]) -> T:
        """Fetching, reading, fitting or publishing."""
        return work()

    def say(self, line: str) -> None:
        if self.shown:
            print(line, file=sys.stderr)

    def bar(self, description: str, **options: Any) -> tqdm:
        interval = 0.2 if sys.stderr.isatty() else 10
        return tqdm(desc=description, mininterval=interval, disable=not self.shown, **options)

    @contextmanager
    def counting(self, noun: str, count: int, cost: float) -> Iterator[Callable[[float], None]]:
        """Gives a function to call with the cost of each of `count` things as it ends."""
        style = "{desc} |{bar:30}| {elapsed} gone, {remaining} left"
        with self.bar(f"0/{count} {noun}", total=cost, bar_format=style, smoothing=0.05) as bar:
            numbers = iter(range(1, count + 1))

            def advance(spent: float) -> None:
                bar.set_description_str(f"{next(numbers)}/{count} {noun}", False)
                bar.update(min(spent, 0.999999 * (cost - bar.n)))  # rounding must not pass the end

            yield advance
