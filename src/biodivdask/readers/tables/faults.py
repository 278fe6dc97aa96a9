"""Cells that hold no abundance: where the first is, and what would probably settle them."""

from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd

from ...errors import Doubt, InputError
from .cells import Cells

TWO_WAYS = "whose mark may be for thousands or decimals. Give the decimal mark with --decimal."
_NO_VALUE = r"[-?.*/\u2013]+|n\.?[ad]\.?|null|none|missing|unknown|#.*"


class Faults(NamedTuple):
    """Each method takes a mask of the words that are `used` in these columns."""

    cells: Cells
    used: np.ndarray
    plot_of: Callable[[int], str]
    is_long: bool

    def refuse_two_ways(self, wrong: pd.Series) -> None:
        if wrong.any():
            self._refuse(wrong, f"holds {{!r}}, {TWO_WAYS}", {})

    def refuse_words(self, wrong: pd.Series, scale: str | None) -> None:
        fault = "holds {!r}, which is not " + ("in the scale." if scale else "a number.")
        is_code = self.cells.words[self.used].str.fullmatch(_NO_VALUE, case=False)
        if (words := wrong & ~is_code).any():
            self._refuse(words, fault + self._advice, self._describing(words))
        if wrong.any():
            fault += " If it stands for not surveyed, name it with --missing."
            self._refuse(wrong, fault + self._advice, {"missing": list(self._words(wrong))})

    def refuse_lone_columns(self, codes: pd.Series) -> None:
        """Codes that fill a few columns, and stand in no other, are not the table's scale."""
        held = self.cells.codes.tocoo()
        columns = np.unique(held.col[self._of_all_words(codes)[held.data]])
        filled = self._describing(codes).get("metadata", ())
        if 0 < len(filled) == len(columns) < len(self.cells.names) / 2:
            self.refuse_words(codes, None)

    def refuse_negative(self, wrong: pd.Series) -> None:
        if wrong.any():
            fault = "holds {!r}, which is negative. If it stands for not surveyed, name it with "
            words = self._words(wrong)
            answer = {"missing": list(words)} if len(words) == 1 else self._describing(wrong)
            self._refuse(wrong, f"{fault}--missing.{self._advice}", answer)

    def refuse_blank(self, wrong: pd.Series) -> None:
        if wrong.any():
            fault = (
                "is empty or NA. Was the species absent (--blank zero), not surveyed (--blank "
                "missing), or there but not counted (--blank present)?"
            )
            # Whoever writes absences as 0 means something else by a blank.
            has_zeros = self.cells.words[self.used].str.fullmatch(r"0([.,]0*)?").any()
            likely = "missing" if has_zeros else "zero"
            self._refuse(
                wrong, fault + self._advice, {"blank": "present" if self.is_long else likely}
            )

    @property
    def _advice(self) -> str:
        if self.is_long:
            return ""
        if self.cells.flipped:
            return " If it describes the species, leave it out with --drop."
        return " If it is not a species, name it with --metadata; if it lists them, with --members."

    def _words(self, wrong: pd.Series) -> pd.Series:
        return self.cells.words[self.used][wrong]

    def _of_all_words(self, wrong: pd.Series) -> np.ndarray:
        mask = np.zeros(len(self.used), bool)
        mask[self.used] = wrong
        return mask

    def _describing(self, wrong: pd.Series) -> dict[str, Any]:
        """Rows that are wrong throughout, or else columns that mostly are."""
        if self.is_long:
            return {}
        codes = self.cells.codes.tocoo()
        is_wrong, (rows, columns) = self._of_all_words(wrong)[codes.data], codes.shape
        by_row = np.bincount(codes.row[is_wrong], minlength=rows)
        if min(rows, columns) > 1 and (whole := np.flatnonzero(by_row == columns)).size:
            return (
                {"drop": [self.plot_of(row) for row in whole.tolist()]} if len(whole) < rows else {}
            )
        held = np.bincount(codes.col, minlength=columns)
        mostly = np.flatnonzero(2 * np.bincount(codes.col[is_wrong], minlength=columns) > held)
        return {"metadata": [self.cells.names[place] for place in mostly]} if len(mostly) else {}

    def _refuse(self, wrong: pd.Series, fault: str, answer: dict[str, Any]) -> NoReturn:
        cells, is_wrong = self.cells, self._of_all_words(wrong)
        columns = enumerate(map(cells.codes_of, range(len(cells.names))))
        place, codes = next((place, codes) for place, codes in columns if is_wrong[codes].any())
        row = int(is_wrong[codes].argmax())
        question = (
            f"{cells.row(row, place)}: column {cells.names[place]!r} of plot "
            f"{self.plot_of(row)!r} {fault.format(cells.words[codes[row]])}"
        )
        raise Doubt(question, **answer) if answer else InputError(question)
