"""A run as one HTML page that needs nothing else."""

import base64
import json
from collections.abc import Iterator
from pathlib import Path

import jinja2
import xarray as xr

from ..analyses.listed import analyses_in, exhibits_of
from ..data.dataset import size_of, sparse_counts
from ..display.account import describe_data
from ..display.exhibits import Exhibit, View
from ..errors import InputError
from ..locations import Location, locate, reaching
from ..store.folder import Store, write_whole
from ..store.runs import input_names, open_stored
from ..store.schema import DATA
from .inputs import require_no_input, without_folders
from .summary import summarise

_FILTERS = {
    "synonyms": "Synonyms were counted under their accepted names.",
    "min_plots": "Species in fewer than {} plots were left out.",
    "min_total": "Plots with a total below {:g} were left out.",
}
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("biodivdask.report", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


def write_report(
    store: Location, out: Location | None = None, run: str | None = None, *, overwrite: bool = False
) -> Path:
    """Write a run as one HTML page, and give its path.

    Args:
        store: A folder or s3:// address; or the path of one run.
        out: The page's file. By default, in the store's `reports`.
        run: Its id. By default, the latest.
        overwrite: Whether to replace the file `out`.
    """
    opened, folder = open_stored(store, run), Store.of_result(store)
    path = folder.report(opened.attrs["id"]) if out is None else _target(out, opened, overwrite)
    content = _page(without_folders(opened)).encode()
    if out is None:
        with folder.drafting(path) as draft:
            draft.write_bytes(content)
    else:
        write_whole(path, content)
    return path


def _target(out: Location, run: xr.DataTree, overwrite: bool) -> Path:
    if (path := locate(out)).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is an HTML page, so its name must end in .html: {out}")
    with reaching(path, "write to"):
        if path.exists():
            require_no_input(path, run)
            if not overwrite:
                raise InputError(f"{path} exists already. Choose another name, or --overwrite.")
    return path


def _page(run: xr.DataTree) -> str:
    data, analyses = DATA.of(run), analyses_in(run)
    methods = [*_data_methods(run), *(line for each in analyses for line in each.methods(run))]
    record = {name: json.loads(run.attrs[name]) for name in ("study", "input_hashes", "versions")}
    return _TEMPLATES.get_template("page.html").render(
        title=run.attrs.get("name") or input_names(run.attrs) or "Analysis",
        run=run.attrs,
        findings=[line for each in analyses for line in each.findings(run)],
        trust=[line for each in analyses for line in each.trust(run)],
        tables=[table for each in analyses for table in each.page_tables(run)],
        figures=[(exhibit, _as_png(exhibit)) for exhibit in exhibits_of(run, View())],
        account=data.attrs.get("report") or describe_data(data, sparse_counts(data)),
        methods=" ".join(methods),
        references=[reference for each in analyses for reference in each.references],
        summary=summarise(run),
        settings=json.dumps(record, indent=1, ensure_ascii=False),
    )


def _as_png(exhibit: Exhibit) -> str:
    return base64.b64encode(exhibit.draw()._repr_png_()).decode()


def _data_methods(run: xr.DataTree) -> Iterator[str]:
    study, version = json.loads(run.attrs["study"]), json.loads(run.attrs["versions"])["biodivdask"]
    yield f"We analysed {size_of(DATA.of(run))} with biodivdask {version}."
    if fia := study.get("fia"):
        years = "{} to {}".format(*fia["years"]) if fia["years"] else "all years"
        below = f" and under {fia['max_diameter']:g}" if fia.get("max_diameter") else ""
        yield (
            f"From the USDA Forest Service's Forest Inventory and Analysis database ({years}), we "
            f"took the latest visit of each plot that was at least {fia['min_forested']:.0%} "
            f"forested and had {fia['min_trees']} or more live trees with a diameter of "
            f"at least {fia['min_diameter']:g}{below} inches."
        )
        if "columns" in fia:  # earlier releases left out macroplots
            yield "Trees on macroplots were thinned, or weighted, to the area of the subplots."
        if (abundance := fia.get("abundance", "stems")) != "stems":
            yield (
                f"A species' abundance was its {abundance.replace('_', ' ')} per hectare, and "
                "plots where that was unknown for any tree were left out."
            )
    for name, sentence in _FILTERS.items():
        if study.get(name):
            yield sentence.format(study[name])
