"""Writing tables that a spreadsheet opens without running any of their text."""

import csv
import io
from collections.abc import Iterable, Sequence
from os import PathLike

from ..storing import write_atomically


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([_inert(cell) for cell in row] for row in (header, *rows))
    return text.getvalue()


def write_csv(path: str | PathLike[str], header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    write_atomically(path, csv_text(header, rows).encode())


def _inert(cell: object) -> object:
    """An apostrophe keeps text that starts like a formula from being read as one."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
