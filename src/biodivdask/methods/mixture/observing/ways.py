"""The clump model's ways of observing, by the names that users give them."""

from ..clumps.model import Observing
from .amounts import Amounts
from .clumped import Clumped
from .presence import Presence

WAYS: dict[str, type[Observing]] = {"clumped": Clumped, "presence": Presence, "amounts": Amounts}
