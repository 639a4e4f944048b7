"""The command's entry point: its list of subcommands, and how bad input ends it."""

import os
import signal
import sys
import threading

import typer

from ..errors import TownhallError
from ..io.tables.text import printable
from .bandit import bandit
from .decide import decide
from .explain import explain
from .export import export
from .front import front
from .learn import compare, evaluate, train
from .output import prepare_standard_output
from .testbed import testbed
from .tune import tune

_INTERRUPTED = 130

app = typer.Typer(
    help="Choose actions when goals conflict, without guessing weights.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(compare)
app.command()(train)
app.command()(evaluate)
app.command()(front)
app.command()(tune)
app.command()(explain)
app.command()(export)
app.command()(decide)
app.command()(testbed)
app.add_typer(bandit, name="bandit")


@app.callback()
def _group() -> None:
    pass


def _interrupt(*_: object) -> None:
    """The exception can get lost inside a library's C code, so the command ends soon in any case."""
    backstop = threading.Timer(0.4, os._exit, [_INTERRUPTED])
    backstop.daemon = True
    backstop.start()
    raise KeyboardInterrupt


def main(arguments: list[str] | None = None) -> None:
    prepare_standard_output()
    if arguments is None and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    try:
        app(arguments, prog_name="townhall")
    except SystemExit as end:
        if end.code == _INTERRUPTED and arguments is None:
            os._exit(_INTERRUPTED)  # without waiting for a thread that is compiling
        raise
    except (TownhallError, OSError) as error:
        print(printable(f"Error: {error}"), file=sys.stderr)
        sys.exit(2)
