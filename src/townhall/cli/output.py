"""What the commands print: JSON, tables and progress. Users' text is never read as markup."""

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..io.storing import is_stream, json_text
from ..io.tables.text import printable, table_text


def prepare_standard_output() -> None:
    """A file or a pipe gets UTF-8, and line ends as they were written: Windows would double those of CSV."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        if not sys.stdout.isatty():
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        sys.stdout.reconfigure(errors="backslashreplace")  # names that a terminal cannot show stay apart


def print_json(document: dict[str, Any]) -> None:
    print(json_text(document))


def say(text: str = "") -> None:
    print(printable(text))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, left: int = 1) -> None:
    print(table_text(header, rows, left=left))


def check_writable(path: Path | None, *, replace: bool = True) -> None:
    """Called before the work, so that a long run is not lost to a mistyped path."""
    if path is None or is_stream(path):
        return
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if path.is_dir() or not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"Cannot write a file at {path}.")
    if path.exists() and not replace:
        raise InputError(f"{path} exists already. Choose another name, or add --overwrite.")


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None] | None]:
    """A function to call with the share done, or None where standard error is no terminal.

    Meanwhile, whatever a user's environment prints goes to standard error, which keeps `--json` clean.
    """
    if not sys.stderr.isatty():
        with redirect_stdout(sys.stderr):
            yield None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with redirect_stdout(sys.stderr), Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(escape(label), total=1)
        yield lambda share: bar.update(task, completed=share)
