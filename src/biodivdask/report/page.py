"""A run as one HTML page that needs nothing else."""

import base64
import json
from pathlib import Path

import jinja2
import xarray as xr

from ..errors import InputError
from ..figures.style import colours
from ..inputs.dataset import sparse_counts
from ..locations import Location, locate, writing
from ..queries.parts import parts
from ..store.folder import Store
from ..store.runs import input_names, open_run
from ..summary.data import describe_data
from ..summary.run import summarise
from . import findings
from .gallery import gallery

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("biodivdask.report", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


def write_report(store: Location, out: Location | None = None, run: str | None = None) -> Path:
    """Write a run's page, to `out` or else into the store's `reports`, and give its path."""
    opened, folder = open_run(store, run), Store.of_run(store)
    if out is not None and locate(out).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is an HTML page, so its name must end in .html: {out}")
    content = page(opened).encode()
    if out is None:
        with folder.drafting(path := folder.report(opened.attrs["id"])) as draft:
            draft.write_bytes(content)
    else:
        with writing(path := locate(out)):
            path.write_bytes(content)
    return path


def page(run: xr.DataTree) -> str:
    found, data = parts(run), parts(run)["data"]
    communities = findings.community_rows(run) if "communities" in found else []
    return _TEMPLATES.get_template("page.html").render(
        title=run.attrs.get("name") or input_names(run.attrs) or "Analysis",
        run=run.attrs,
        findings=findings.findings(run),
        trust=findings.trust(run),
        communities=list(zip(communities, colours(run, len(communities)), strict=True)),
        groups=findings.group_rows(run) if "groups" in found else {},
        figures=[(e, base64.b64encode(e.draw()._repr_png_()).decode()) for e in gallery(run)],
        account=data.attrs.get("report") or describe_data(data, sparse_counts(data)),
        summary=summarise(run),
        methods=findings.methods(run),
        settings=json.dumps(
            {n: json.loads(run.attrs[n]) for n in ("study", "input_hashes", "versions")},
            indent=1,
            ensure_ascii=False,
        ),
    )
