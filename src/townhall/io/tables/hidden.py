"""Which rows and columns of a workbook are hidden or filtered out, which calamine does not tell."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree


class Hidden(NamedTuple):
    """Rows and columns by their numbers, counted from 1."""

    rows: frozenset[int]
    columns: frozenset[int]


NOTHING_HIDDEN = Hidden(frozenset(), frozenset())


def hidden_in(content: bytes, sheet: str, height: int, width: int) -> Hidden:
    """For a sheet of an xlsx or ods file, as far as its cells reach."""
    if not content.startswith(b"PK"):
        return NOTHING_HIDDEN
    found: dict[str, set[int]] = {"row": set(), "col": set()}
    with zipfile.ZipFile(io.BytesIO(content)) as book:
        parts = book.namelist()
        reader = _xlsx_spans if "xl/workbook.xml" in parts else _ods_spans if "content.xml" in parts else None
        for kind, first, last in reader(book, sheet) if reader else ():
            found[kind].update(range(first, min(last, height if kind == "row" else width) + 1))
    return Hidden(frozenset(found["row"]), frozenset(found["col"]))


def _xlsx_spans(book: zipfile.ZipFile, sheet: str) -> Iterator[tuple[str, int, int]]:
    link = next(each["id"] for _, each in _elements(book.read("xl/workbook.xml"), "sheet") if each["name"] == sheet)
    links = _elements(book.read("xl/_rels/workbook.xml.rels"), "Relationship")
    target = next(each["Target"] for _, each in links if each["Id"] == link)
    xml = book.read(f"xl/{target.lstrip('/').removeprefix('xl/')}")
    if re.search(rb"hidden=.(1|true)", xml):  # parsing takes longer than reading the cells did
        row = 0
        for kind, each in _elements(xml, "row", "col"):
            row = int(each.get("r", row + 1)) if kind == "row" else row
            if each.get("hidden") in ("1", "true"):
                yield kind, int(each.get("min", row)), int(each.get("max", row))


def _ods_spans(book: zipfile.ZipFile, sheet: str) -> Iterator[tuple[str, int, int]]:
    xml, current, done = book.read("content.xml"), "", {"row": 0, "col": 0}
    if re.search(rb"visibility=.(collapse|filter)", xml):
        for tag, each in _elements(xml, "table", "table-row", "table-column"):
            if tag == "table":
                current = each.get("name", "")
            elif current == sheet:
                kind, count = (
                    ("row", "number-rows-repeated") if tag == "table-row" else ("col", "number-columns-repeated")
                )
                first, done[kind] = done[kind] + 1, done[kind] + int(each.get(count, 1))
                if each.get("visibility", "visible") != "visible":
                    yield kind, first, done[kind]


def _elements(xml: bytes, *tags: str) -> Iterator[tuple[str, dict[str, str]]]:
    """The tag and attributes of each such element, without namespaces."""
    for event, element in ElementTree.iterparse(io.BytesIO(xml), ("start", "end")):
        if event == "end":
            element.clear()
        elif (tag := element.tag.rpartition("}")[2]) in tags:
            yield tag, {name.rpartition("}")[2]: value for name, value in element.items()}
