"""`--report`, and the command line that a report shows."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .output import check_writable, say

if TYPE_CHECKING:
    from ..core.showing import Shown

# Repeating these would replace files, and they may name private folders.
_OUTPUTS = ("report", "save", "overwrite", "csv", "plot", "json")


def _writable(path: Path | None) -> Path | None:
    check_writable(path)
    return path


Report = Annotated[
    Path | None, typer.Option(metavar="FILE", callback=_writable, help="Also write a self-contained HTML page.")
]


def write_report(result: "Shown", path: Path | None, context: typer.Context, seed: int | None = None) -> None:
    """Give the `seed` that was drawn, if the command has none by default."""
    if path:
        result.report(path, command=command_line(context, path, seed))
        if not context.params["json"]:
            say(f"\nReport: {path.resolve()}")


def command_line(context: typer.Context, report: Path, seed: int | None) -> str:
    from ..core.calls import INCIDENTAL

    words, given = ["townhall", str(context.info_name)], context.params | ({} if seed is None else {"seed": seed})
    for parameter in context.command.params:
        name = str(parameter.name)
        value = given.get(name)
        if value is None or name in (*_OUTPUTS, *INCIDENTAL) or (value == parameter.default and name != "seed"):
            continue
        if isinstance(value, bool):
            words.append((parameter.opts if value else parameter.secondary_opts)[0])
            continue
        flag = parameter.opts[:1] if parameter.param_type_name == "option" else []
        words += [
            word for each in (value if isinstance(value, list | tuple) else [value]) for word in (*flag, str(each))
        ]
    return shlex.join([*words, "--report", report.name])
