"""Cells from a Darwin Core archive, as GBIF and its publishers make them."""

import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from ...errors import InputError
from ..files.archives import DARWIN_CORE, open_archive
from .cells import Cells, gather


def from_darwin_core(path: Path) -> Cells:
    """Its occurrences, each with its event if the archive keeps those apart."""
    with ExitStack() as opened:
        archive, _ = open_archive(path, opened)
        try:
            sections = list(ElementTree.fromstring(archive.read(DARWIN_CORE)))
            [core] = [_File(archive, each) for each in sections if each.tag.endswith("core")]
            extensions = [each for each in sections if each.tag.endswith("extension")]
            found = [each for each in extensions if each.get("rowType", "").endswith("/Occurrence")]
            main = _File(archive, found[0]) if found else core
        except (ElementTree.ParseError, LookupError, ValueError) as error:
            raise InputError(f"Cannot read {path} as a Darwin Core archive: {error}") from None
        names, blocks = _with_events(main, core) if found else (main.names, main.blocks())
        cells = gather(names, blocks, main.skipped + 1)
    return replace(cells, typed=True).noting("A Darwin Core archive.")


class _File:
    """Its columns are named by their terms, or else by its own header."""

    def __init__(self, archive: zipfile.ZipFile, section: ElementTree.Element) -> None:
        self._archive, self._section = archive, section
        self.skipped, self.key = int(section.get("ignoreHeaderLines", 0)), 0
        width = len(self._opened(0, 0).schema)
        header = [column[0].as_py() for column in self._opened(0, width).read_next_batch().columns]
        self._in_file = header if self.skipped else [f"column {n + 1}" for n in range(width)]
        self._defaults = {}
        for field in section:
            term, index = field.get("term", "").rpartition("/")[2], field.get("index")
            if term and index:
                self._in_file[int(index)] = term
            elif term:
                self._defaults[term] = field.get("default", "")
            elif index:
                self.key = int(index)
        self.names = [*self._in_file, *self._defaults]

    def blocks(self) -> Iterator[list[pa.Array]]:
        for batch in self._opened(self.skipped, len(self._in_file)):
            yield [*batch.columns, *(pa.repeat(v, len(batch)) for v in self._defaults.values())]

    def _opened(self, skipped: int, width: int) -> arrow_csv.CSVStreamingReader:
        section, quote = self._section, self._section.get("fieldsEnclosedBy") or False
        return arrow_csv.open_csv(
            self._archive.open(section.findtext("{*}files/{*}location", "").strip()),
            arrow_csv.ReadOptions(
                autogenerate_column_names=True,
                skip_rows=skipped,
                encoding=section.get("encoding", "utf-8"),
                block_size=1 << 24,
            ),
            arrow_csv.ParseOptions(
                delimiter=section.get("fieldsTerminatedBy", ",").replace("\\t", "\t"),
                quote_char=quote,
                newlines_in_values=bool(quote),
            ),
            arrow_csv.ConvertOptions(column_types={f"f{n}": pa.string() for n in range(width)}),
        )


def _with_events(main: _File, core: _File) -> tuple[list[str], Iterator[list[pa.Array]]]:
    """Of a term that both have, an occurrence's own value stands where it is filled."""
    events = [pa.concat_arrays(parts) for parts in zip(*core.blocks(), strict=True)]
    if not events:
        raise InputError("The archive has no events.")
    names = list(dict.fromkeys([*main.names, *core.names]))

    def blocks() -> Iterator[list[pa.Array]]:
        barren = np.ones(len(events[0]), bool)
        for block in main.blocks():
            event = pc.index_in(block[main.key], events[core.key])
            barren[np.asarray(event.drop_null())] = False
            columns = {n: each.take(event) for n, each in zip(core.names, events, strict=True)}
            for name, own in zip(main.names, block, strict=True):
                columns[name] = pc.if_else(pc.equal(own, ""), columns.get(name, own), own)
            yield [columns[name] for name in names]
        columns = {n: each.filter(barren) for n, each in zip(core.names, events, strict=True)}
        yield [columns.get(name, pa.repeat("", barren.sum())) for name in names]

    return names, blocks()
