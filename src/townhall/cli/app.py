"""The command's entry point: its list of subcommands, and how bad input ends it."""

import sys

import typer

from ..errors import TownhallError
from .bandit import bandit
from .decide import decide
from .testbed import testbed

app = typer.Typer(
    help="Choose actions when goals conflict, without guessing weights.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(decide)
app.command()(testbed)
app.add_typer(bandit, name="bandit")


@app.callback()
def _group() -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="townhall")
    except (TownhallError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
