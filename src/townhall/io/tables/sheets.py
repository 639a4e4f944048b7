"""From a file's bytes to rows of cells, for delimited text and workbooks."""

import csv
import gzip
import io
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...errors import InputError, unknown
from .hidden import NOTHING_HIDDEN, Hidden, hidden_in

Row = list[Any]
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
DELIMITERS = [",", ";", "\t", "|"]
# What a spreadsheet shows, and exports, for a formula that failed.
ERRORS = {
    *("#BLOCKED!", "#BUSY!", "#CALC!", "#CONNECT!", "#DIV/0!", "#ERROR!", "#FIELD!", "#GETTING_DATA", "#N/A", "#NAME?"),
    *("#NULL!", "#NUM!", "#PYTHON!", "#REF!", "#SPILL!", "#UNKNOWN!", "#VALUE!"),
}


class Sheet(NamedTuple):
    rows: Iterator[Row]
    delimiter: str = ""  # between the cells of a text
    hidden: Hidden = NOTHING_HIDDEN


def read_sheet(content: bytes, source: str, sheet: str | None) -> Sheet:
    """The rows of a workbook, a text, or either of them compressed with gzip."""
    if content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.decompress(content)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{source} cannot be decompressed: {error}.") from None
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _from_workbook(content, source, sheet)
    return _from_text(content, source)


def _from_workbook(content: bytes, source: str, sheet: str | None) -> Sheet:
    """Numbers come as floats, and every other cell as text. A hidden sheet is read only if it is named."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet is not None and sheet not in book.sheet_names:
            raise unknown(f"sheet in {source}:", sheet, book.sheet_names)
        visible = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        pages = [book.get_sheet_by_name(name, load_merged_cells=False) for name in ([sheet] if sheet else visible)]
    except CalamineError as error:
        raise InputError(f"{source} cannot be read as a workbook: {error}.") from None
    pages = [page for page in pages if page.height]
    if len(pages) > 1:
        raise InputError(
            f"{source} has several sheets: {', '.join(page.name for page in pages)}. Name one with --sheet."
        )
    if not pages:
        return Sheet(iter(()))
    rows = pages[0].to_python(skip_empty_area=False, preserve_errors=True)
    return Sheet(map(_floats_and_texts, rows), hidden=hidden_in(content, pages[0].name, len(rows), len(rows[0])))


def _floats_and_texts(row: Row) -> Row:
    if {float, str}.issuperset(map(type, row)):
        return row
    return [cell if type(cell) is float else str(getattr(cell, "value", cell)) for cell in row]  # an error has a value


def _from_text(content: bytes, source: str) -> Sheet:
    import charset_normalizer
    import clevercsv

    marked, _ = charset_normalizer.utils.identify_sig_or_bom(content)
    allowed = [marked] if marked else ENCODINGS
    # Tables look like noise to a judge of prose, so the first encoding that fits wins, however its text scores.
    matches = charset_normalizer.from_bytes(content, cp_isolation=allowed, threshold=1000, preemptive_behaviour=False)
    match = min(matches, key=lambda each: allowed.index(each.encoding), default=None)
    text = str(match).lstrip("\ufeff")
    if match is None or "\0" in text:
        wanted = f"{marked}, which its byte-order mark promises" if marked else "UTF-8, UTF-16 or Windows-1252"
        raise InputError(f"{source} is neither a workbook nor text in {wanted}.")
    dialect = clevercsv.Sniffer().sniff(text[:20_000], delimiters=DELIMITERS)
    delimiter = (dialect and dialect.delimiter) or ","
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")  # StringIO takes four bytes a letter
    return Sheet(_parsed(lines, delimiter, source), delimiter)


def _parsed(lines: io.TextIOWrapper, delimiter: str, source: str) -> Iterator[Row]:
    done = 0
    try:
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
            yield row
            done += 1
    except csv.Error as error:
        raise InputError(f"{source}, row {done + 1}: {error}. Is a quotation mark left open?") from None
