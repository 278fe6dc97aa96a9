"""A run as one HTML page that needs nothing else."""

import base64
import io
import json
from collections.abc import Iterator
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
import xarray as xr

from ..analyses.analysis import Analysis
from ..analyses.listed import analyses_in, checked_view
from ..data.dataset import size_of, sparse_counts
from ..display.account import describe_data
from ..display.exhibits import Exhibit, Finding, PageTable, View
from ..errors import InputError
from ..locations import Location, locate, reaching
from ..store.folder import Store, write_whole
from ..store.runs import open_stored
from ..store.schema import DATA
from .heading import default_title, setting
from .inputs import require_no_input, without_folders

_FILTERS = {
    "where": "Only records that met these conditions were used: {}.",
    "bin": "Plots were added up into bins by {}.",
    "rank": "Species were added up by {}.",
    "synonyms": "Synonyms were counted under their accepted names.",
    "min_plots": "Species in fewer than {} plots were left out.",
    "min_total": "Plots with a total below {:g} were left out.",
}
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("biodivdask.report", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


class Chapter(NamedTuple):
    """One analysis's question and its answer."""

    name: str
    question: str
    note: str
    findings: list[Finding]
    tables: list[PageTable]
    figures: list[tuple[Exhibit, str]]
    explorers: list[object]


def write_report(
    store: Location,
    out: Location | None = None,
    run: str | None = None,
    *,
    title: str | None = None,
    k: int | None = None,
    sigma: int | None = None,
    overwrite: bool = False,
) -> Path:
    """Write a run as one HTML page, and give its path.

    Args:
        store: A folder or s3:// address; or the path of one run.
        out: The page's file. By default, in the store's `reports`.
        run: Its id. By default, the latest.
        title: Of the page. By default, what was studied and where.
        k: The K to describe. By default, the selected one.
        sigma: Likewise, a level of the paper's tree.
        overwrite: Whether to replace the file `out`.
    """
    opened, folder = open_stored(store, run), Store.of_result(store)
    path = folder.report(opened.attrs["id"]) if out is None else _target(out, opened, overwrite)
    view = checked_view(opened, k, sigma)
    content = _page(without_folders(opened), title, view).encode()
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


def _page(run: xr.DataTree, title: str | None, view: View) -> str:
    data, analyses = DATA.of(run), analyses_in(run)
    methods = [_data_methods(run), *(each.methods(run) for each in analyses)]
    record = {name: json.loads(run.attrs[name]) for name in ("study", "input_hashes", "versions")}
    subjects = [each.subject for each in analyses if each.subject]
    in_order = sorted(analyses, key=lambda each: not each.leads)
    chapters = [_chapter(each, run, view) for each in in_order]
    return _TEMPLATES.get_template("page.html").render(
        title=title or default_title(data, subjects, record["study"].get("inputs", [])),
        setting=setting(data),
        run=run.attrs,
        sections=[chapter for chapter in chapters if chapter.findings],
        account=data.attrs.get("report") or describe_data(data, sparse_counts(data)),
        methods=[" ".join(filter(None, lines)) for lines in methods],
        references=[reference for each in analyses for reference in each.references],
        settings=json.dumps(record, indent=1, ensure_ascii=False),
        scripts=_scripts(),
    )


def _chapter(analysis: Analysis, run: xr.DataTree, view: View) -> Chapter:
    return Chapter(
        name=analysis.name,
        question=analysis.question(run),
        note=analysis.note(run, view),
        findings=list(analysis.findings(run, view)),
        tables=list(analysis.page_tables(run, view)),
        figures=[(exhibit, _as_image(exhibit)) for exhibit in analysis.gallery(run, view)],
        explorers=list(map(_for_json, analysis.explorers(run, view))),
    )


def _for_json(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return np.where(np.isfinite(value), value, None).tolist()  # type: ignore[call-overload]
    if hasattr(value, "_asdict"):
        return {name: _for_json(own) for name, own in value._asdict().items()}
    return list(map(_for_json, value)) if isinstance(value, list) else value


def _scripts() -> dict[str, str]:
    """By their hashes, so that the browser runs these and no others."""
    paths = files("plotly") / "package_data" / "plotly.min.js", files(__package__) / "page.js"
    scripts = [path.read_text("utf-8") for path in paths]
    return {base64.b64encode(sha256(each.encode()).digest()).decode(): each for each in scripts}


def _as_image(exhibit: Exhibit) -> str:
    exhibit.draw().savefig(file := io.BytesIO(), format="webp", dpi=150, pil_kwargs={"quality": 88})
    return base64.b64encode(file.getvalue()).decode()


def _data_methods(run: xr.DataTree) -> Iterator[str]:
    study, version = json.loads(run.attrs["study"]), json.loads(run.attrs["versions"])["biodivdask"]
    yield f"We analysed {size_of(DATA.of(run))} with biodivdask {version}."
    if fia := study.get("fia"):
        years = "{} to {}".format(*fia["years"]) if fia["years"] else "all years"
        years = "the plots of its evaluations" if fia.get("evaluation") else years
        forested = "wholly" if fia["min_forested"] == 1 else f"at least {fia['min_forested']:.0%}"
        below = f" and under {fia['max_diameter']:g}" if fia.get("max_diameter") else ""
        yield (
            f"From the USDA Forest Service's Forest Inventory and Analysis database ({years}), we "
            f"took the latest visit of each plot that was {forested} "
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
            value = study[name]
            yield sentence.format(", ".join(value) if isinstance(value, list) else value)
    if scale := study.get("table", {}).get("scale"):
        yield f"Classes of cover were read as percentages, on the scale {scale}."
