"""The options of `townhall bandit`, and how their text is read."""

from itertools import chain, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import InputError
from .explorer_option import EXPLORER_METAVAR, parse_explorer
from .options import goal_numbers, items, literal

if TYPE_CHECKING:
    from ..bandits.bandit import Bandit


def names_option(help: str) -> Any:
    return typer.Option(metavar="NAME,...", help=help)


StoreFile = Annotated[Path, typer.Argument(metavar="STORE", help="The bandit's SQLite file.")]
ExplorerText = Annotated[
    str | None, typer.Option(metavar=EXPLORER_METAVAR, help="Such as thompson, ucb1 or epsilon-greedy:0.1.")
]
Goals = Annotated[list[str] | None, names_option("The rewards' names, if there are several.")]
Minimize = Annotated[list[str] | None, names_option("The goals that are costs.")]
MinShare = Annotated[list[str] | None, typer.Option(metavar="SHARE|ARM=SHARE,...", help="The least that an arm gets.")]
StepSize = Annotated[str | None, typer.Option(help="sample-average, or a constant up to 1 to follow drift.")]
Window = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="After this long, a choice without a reward counts as 0.")
]
Missing = Annotated[
    list[str] | None,
    typer.Option(metavar="GOAL=NUMBER|none,...", help="What it counts as instead; none leaves the goal unmeasured."),
]
Features = Annotated[
    list[str] | None, typer.Option(metavar="COUNT|NAME,...", help="How many numbers a context has, or their names.")
]
Context = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NUMBER,...|NAME=VALUE,...", help='The features. Words, and "quoted" numbers, are categories.'
    ),
]
LogFile = Annotated[Path, typer.Argument(metavar="LOG", help="A table of past decisions.")]
ProbabilityColumn = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The log's column with each choice's probability.")
]
ArmColumn = Annotated[str, typer.Option(metavar="COLUMN", help="The log's column of arms.")]
RewardColumn = Annotated[str, typer.Option(metavar="COLUMN", help="The log's column of rewards, without --goals.")]
Decimal = Annotated[str | None, typer.Option(help="The log's decimal mark, where its numbers leave that open.")]
Sheet = Annotated[str | None, typer.Option(help="The log's sheet, in a workbook.")]


def read_arms(opened: "Bandit", texts: list[str]) -> list[Any]:
    """A store made from Python may have numbers for arms."""
    by_text = {str(arm): arm for arm in opened.arms}
    return [by_text.get(text, text) for text in texts]


def read_numbers(option: str, given: list[str] | None) -> Any:
    """One number, or several by name."""
    found = goal_numbers(option, given)
    if isinstance(found, dict) and len(found) < len(items(given)):
        raise InputError(f"--{option} gives one name twice.")
    return found[0] if isinstance(found, list) and len(found) == 1 else found


def read_settings(
    explorer: str | None,
    priorities: list[str] | None,
    tolerances: list[str] | None,
    floors: list[str] | None,
    min_share: list[str] | None,
    step_size: str | None,
    window: float | None = None,
    missing: list[str] | None = None,
) -> dict[str, Any]:
    """Those that were given."""
    settings = {
        "explorer": None if explorer is None else parse_explorer(explorer),
        "priorities": goal_numbers("priorities", priorities),
        "tolerances": goal_numbers("tolerances", tolerances),
        "floors": goal_numbers("floors", floors),
        "min_share": read_numbers("min-share", min_share),
        "step_size": None if step_size is None else literal(step_size),
        "window": window,
        "missing": {
            goal: None if text.lower() == "none" else literal(text) for goal, text in _pairs("missing", missing)
        }
        or None,
    }
    return {name: value for name, value in settings.items() if value is not None}


def read_features(given: list[str] | None) -> int | list[str] | None:
    listed = items(given)
    return int(listed[0]) if len(listed) == 1 and listed[0].isdecimal() else listed or None


def read_context(opened: "Bandit", given: list[str] | None) -> Any:
    """A feature that has been a category stays one, however its value is spelled."""
    if given is None:
        return None
    kinds, listed = opened.features, items(given)

    def value(text: str, kind: str | None) -> float | str:
        if len(text) > 1 and text[0] == text[-1] == '"':
            return text[1:-1]
        try:
            return text if kind == "category" else float(text)
        except ValueError:
            return text

    if any("=" in entry for entry in listed):
        return {name: value(text, kinds.get(name)) for name, text in _pairs("context", given)}
    return [value(text, kind) for text, kind in zip(listed, chain(kinds.values(), repeat(None)), strict=False)]


def _pairs(option: str, given: list[str] | None) -> list[tuple[str, str]]:
    parts = [entry.partition("=") for entry in items(given)]
    if not all(sign for _, sign, _ in parts) or len({name.strip() for name, *_ in parts}) < len(parts):
        raise InputError(f"--{option} takes NAME=VALUE,... with each name once, not {','.join(items(given))!r}.")
    return [(name.strip(), text.strip()) for name, _, text in parts]
