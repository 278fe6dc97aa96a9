"""Classes of cover, as the middles of their ranges in percent."""

import pandas as pd

from ...data.numerals import MISSING
from ...errors import Doubt, InputError
from ...settings import as_list
from .doubts import Evident

BRAUN_BLANQUET, DOMIN = "braun-blanquet", "domin"
SCALES = {
    BRAUN_BLANQUET: {
        "r": 0.1, "+": 0.5, "1": 2.5, "2m": 4, "2a": 10, "2": 15, "2b": 20,
        "3": 37.5, "4": 62.5, "5": 87.5,
    },
    DOMIN: {
        "+": 0.1, "1": 1, "2": 2, "3": 3, "4": 7, "5": 18,
        "6": 29.5, "7": 42, "8": 63, "9": 83, "10": 95.5,
    },
}  # fmt: skip
ABSENT = {"0": 0, ".": 0, "-": 0, "·": 0}


def scale_of(given: str) -> dict[str, float]:
    """By its name, or as the user's own pairs such as `a=5,b=25`."""
    if (name := given.strip().lower()) in SCALES:
        return ABSENT | SCALES[name]
    pairs = pd.Series(dict(pair.rpartition("=")[::2] for pair in as_list(name)))
    amounts = pd.to_numeric(pairs, errors="coerce")
    if "" in pairs or not (amounts >= 0).all():
        raise InputError(
            f"--scale is {' or '.join(SCALES)}, or codes and amounts such as a=5,b=25."
        )
    return ABSENT | amounts.rename(str.strip).to_dict()


def as_classes(words: pd.Series) -> pd.Series:
    """A spreadsheet may have made 3.0 of 3."""
    return words.str.lower().str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)


def recognise_scale(words: pd.Series) -> None:
    classes = set(as_classes(words)) - MISSING - set(ABSENT)
    fitting = [name for name, scale in SCALES.items() if classes <= set(scale)]
    own = classes & set(SCALES[BRAUN_BLANQUET])
    if own - set(SCALES[DOMIN]) and len(own) > max(1, len(classes) / 2):
        note = "The values are Braun-Blanquet's classes, read as the middles of their covers."
        raise Evident(note, scale=BRAUN_BLANQUET)
    if fitting and "+" in classes and len(classes) > 1:
        raise Doubt(
            f"These look like classes of cover. Name them with --scale {' or '.join(fitting)}, "
            "or give your own, as in --scale +=0.5,1=3,2=15.",
            scale=fitting[0],
        )
    if "+" in classes and len(classes - {"x"}) > 1:
        raise Doubt("What amount is '+'? Give it as in --scale +=0.5.", scale="+=0.5")
