"""Options that several commands share, and how their text is read."""

import ast
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError

Device = Annotated[str, typer.Option(help="cpu, or cuda for an NVIDIA GPU.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Csv = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the figures as CSV.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Let --save replace what is there.")]
Seed = Annotated[int | None, typer.Option(help="The same seed gives the same result.")]


def by_goal(help: str) -> Any:
    """An option for a number per goal; read it with `goal_numbers`."""
    return typer.Option(metavar="GOAL=NUMBER,...", help=help)


Priorities = Annotated[list[str] | None, by_goal("How much each goal's unhappiness counts; 1 by default.")]
Tolerances = Annotated[list[str] | None, by_goal("The difference that is a trifle to a goal, in its own units.")]
Floors = Annotated[list[str] | None, by_goal("The least that a goal must get, in its own units.")]


def items(given: list[str] | None) -> list[str]:
    """The entries of an option that may be repeated, or separated by commas."""
    return [item.strip() for text in given or () for item in text.split(",") if item.strip()]


def goal_numbers(option: str, given: list[str] | None) -> dict[str, float] | list[float] | None:
    """`a=1,b=2` as a dict, or `1,2` as a list."""
    entries = items(given)
    try:
        if any("=" in entry for entry in entries):
            return {name.strip(): float(value) for name, value in (entry.rsplit("=", 1) for entry in entries)}
        return [float(entry) for entry in entries] or None
    except ValueError:
        raise InputError(f"--{option} takes GOAL=NUMBER,... or a number per goal, not {','.join(entries)!r}.") from None


def literal(text: str) -> Any:
    """A number, truth value, list or the like where `text` spells one, and otherwise the text."""
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError):
        return text
