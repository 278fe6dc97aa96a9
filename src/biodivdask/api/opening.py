"""Opening results for a user, who may be in a notebook."""

import html
from contextlib import suppress

import xarray as xr

from ..analyses.simulation.queries import open_trials
from ..locations import Location
from ..store.runs import open_stored


class Published(xr.DataTree):
    """A DataTree that also shows its summary in a notebook."""

    __slots__ = ()

    @classmethod
    def of(cls, tree: xr.DataTree) -> Published:
        return cls.from_dict(tree.to_dict())

    def _repr_html_(self) -> str:
        from ..report.summary import summarise  # every analysis, which is slow to import

        summary = ""
        if self.is_root and "id" in self.attrs:
            # A selection from it may lack what the summary needs.
            with suppress(KeyError, ValueError, IndexError, TypeError):
                summary = summarise(self)
        return f"<pre>{html.escape(summary)}</pre>{super()._repr_html_()}"


def open_run(store: Location, run: str | None = None, *, study: str | None = None) -> xr.DataTree:
    """Open a run lazily.

    Args:
        store: A folder or s3:// address; or the path of one run.
        run: Its id. By default, the latest.
        study: Take the latest run of the study of this name.
    """
    return Published.of(open_stored(store, run, study))


def open_simulation(store: Location, name: str | None = None) -> xr.DataTree:
    """Open a simulation lazily.

    Args:
        store: A folder or s3:// address; or the path of one simulation.
        name: Its file's or design's name. By default, the latest of any.
    """
    return Published.of(open_trials(store, name))
