"""From a file's bytes to rows of cells, for delimited text and workbooks."""

import csv
import io
from collections.abc import Iterator
from typing import Any

from ...errors import InputError, unknown

Row = list[Any]
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
DELIMITERS = [",", ";", "\t", "|"]


def is_workbook(content: bytes) -> bool:
    return content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def workbook_rows(content: bytes, source: str, sheet: str | None) -> Iterator[Row]:
    """Numbers come as floats, and every other cell as text."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet is not None and sheet not in book.sheet_names:
            raise unknown(f"sheet in {source}:", sheet, book.sheet_names)
        pages = [
            book.get_sheet_by_name(name, load_merged_cells=False)
            for name in (book.sheet_names if sheet is None else [sheet])
        ]
    except CalamineError as error:
        raise InputError(f"{source} cannot be read as a workbook: {error}.") from None
    pages = [page for page in pages if page.height]
    if len(pages) > 1:
        raise InputError(
            f"{source} has several sheets: {', '.join(page.name for page in pages)}. Name one with --sheet."
        )
    rows = pages[0].to_python(skip_empty_area=False) if pages else []
    return map(_floats_and_texts, rows)


def _floats_and_texts(row: Row) -> Row:
    return (
        row if {float, str}.issuperset(map(type, row)) else [cell if type(cell) is float else str(cell) for cell in row]
    )


def text_rows(content: bytes, source: str) -> tuple[Iterator[Row], str]:
    """The rows, and the delimiter between their cells."""
    import charset_normalizer
    import clevercsv

    # Tables look like noise to a judge of prose, so the first encoding that fits wins, however its text scores.
    matches = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=1000)
    match = min(matches, key=lambda each: ENCODINGS.index(each.encoding), default=None)
    text = str(match).lstrip("\ufeff")
    if match is None or "\0" in text:
        raise InputError(f"{source} is neither a workbook nor text in UTF-8, UTF-16 or Windows-1252.")
    dialect = clevercsv.Sniffer().sniff(text[:20_000], delimiters=DELIMITERS)
    delimiter = (dialect and dialect.delimiter) or ","
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")  # StringIO takes four bytes a letter
    return _parsed(lines, delimiter, source), delimiter


def _parsed(lines: io.TextIOWrapper, delimiter: str, source: str) -> Iterator[Row]:
    done = 0
    try:
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
            yield row
            done += 1
    except csv.Error as error:
        raise InputError(f"{source}, row {done + 1}: {error}. Is a quotation mark left open?") from None
