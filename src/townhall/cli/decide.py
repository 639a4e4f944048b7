"""`townhall decide`: the pick from a spreadsheet, and who gave up what."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import InputError
from .options import Json, Seed, by_goal, goal_numbers, items
from .output import print_json, print_table, say

if TYPE_CHECKING:
    from ..decisions.results import Decision
    from ..decisions.verdict import Verdict
    from ..io.tables.reading import Table

_READINGS = {
    "same": "the numbers as they are",
    "different": "each goal's losses over their mean among the undominated options",
}
_TIES_SHOWN = 100


def decide(
    file: Annotated[str, typer.Argument(help="CSV, TSV or a workbook; - for standard input.")] = "-",
    method: Annotated[str, typer.Option(help="The one-step method that decides.")] = "worst-unhappiness",
    units: Annotated[
        str | None,
        typer.Option(metavar="same|different", help="Whether the goals share one scale. By default both are tried."),
    ] = None,
    minimize: Annotated[list[str] | None, typer.Option(metavar="GOAL", help="A goal where less is better.")] = None,
    strengths: Annotated[list[str] | None, by_goal("How much each goal's losses count; 1 by default.")] = None,
    tolerances: Annotated[
        list[str] | None, by_goal("With different units, the least that a goal's losses are divided by.")
    ] = None,
    leader: Annotated[str | None, typer.Option(metavar="GOAL", help="Who starts a negotiated walk.")] = None,
    transpose: Annotated[bool, typer.Option("--transpose", help="Goals are in rows, options in columns.")] = False,
    names: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column of the options' names, if that is unclear.")
    ] = None,
    ignore: Annotated[list[str] | None, typer.Option(metavar="NAME", help="A row or column to leave out.")] = None,
    decimal: Annotated[
        str | None, typer.Option(metavar=".|,", help="The decimal mark, where cells leave it open.")
    ] = None,
    sheet: Annotated[str | None, typer.Option(help="The sheet of a workbook that has several.")] = None,
    top: Annotated[int, typer.Option(min=1, help="How many of the leading options to show.")] = 20,
    seed: Seed = None,
    json: Json = False,
) -> None:
    """Pick from a table with options in rows and goals (or people) in columns; higher is better."""
    from ..decisions.question import Question
    from ..decisions.verdict import Verdict
    from ..io.tables.options import options_in
    from ..io.tables.reading import read_table
    from ..rules.streams import settle_seed

    drawn = settle_seed(seed)

    def judge(table: "Table") -> Verdict:
        options = options_in(table, names=names, ignore=_names(ignore, table))
        return Verdict.on(
            Question(options.values[None], options.names, options.goals),
            method,
            drawn,
            units=units,
            leader=leader,
            minimize=_names(minimize, table) or None,
            strengths=goal_numbers("strengths", strengths),
            tolerances=goal_numbers("tolerances", tolerances),
        )

    table = read_table(file, decimal=decimal, sheet=sheet)
    verdict, note = _under_either_mark(judge, table.transposed() if transpose else table)
    if json:
        print_json(_document(verdict, top) | {"note": note})
    else:
        _print_verdict(verdict, top, note)


def _names(given: list[str] | None, table: "Table") -> list[str]:
    """Commas separate names, unless they are part of one."""
    return [name for text in given or () for name in ([text] if _is_name(text, table) else items([text]))]


def _is_name(text: str, table: "Table") -> bool:
    return text in table or text in table.cells(0) or text in table.cells(-1)


def _under_either_mark(judge: Callable[["Table"], "Verdict"], table: "Table") -> tuple["Verdict", str | None]:
    """Where 1.234 could be about one or about a thousand, answer only if the pick is the same both ways."""
    from ..io.tables.columns import AmbiguousNumber

    try:
        return judge(table), None
    except AmbiguousNumber as doubt:
        try:
            point, comma = (judge(replace(table, decimal=mark)) for mark in ".,")
        except InputError:
            raise doubt from None
        if [pick.tied for pick in point.picks] != [pick.tied for pick in comma.picks]:
            raise
        return point, f"{doubt}\nThe pick is the same either way; the figures shown take the point as the decimal mark."


def _document(verdict: "Verdict", top: int) -> dict[str, Any]:
    readings = {
        pick.units: {
            "action": pick.action,
            "tied": pick.tied,
            "runner_up": pick.runner_up,
            "sufferers": pick.sufferers,
            "worst_loss": pick.worst_loss,
            "losses": {name: dict(zip(pick.goals, losses.tolist(), strict=True)) for name, losses in pick.leading(top)},
            "walk": [turn._asdict() for turn in pick.walk],
            "methods": {name: other.action for name, other in verdict.decisions[pick.units].items()},
        }
        for pick in verdict.picks
    }
    first, answer = verdict.picks[0], verdict.answer
    found = readings[answer.units] if answer else dict.fromkeys(readings[first.units])
    about = {"method": first.method, "seed": first.seed, "options": len(first.actions), "goals": first.goals}
    return found | {"units": answer and answer.units, **about, "by_units": readings}


def _print_verdict(verdict: "Verdict", top: int, note: str | None) -> None:
    if answer := verdict.answer:
        say(f"Pick: {answer.action}")
        if len(verdict.picks) > 1:
            say("It is a best choice whether the goals' units are the same or different.")
    else:
        say("The pick depends on whether the goals share one scale. Say which with --units.")
        for pick in verdict.picks:
            say(f"  --units {pick.units}: {pick.action}")
    for pick in [answer] if answer else verdict.picks:
        _print_reasons(pick, top)
    say("\nWhat each method picks:")
    header = ["method", *(f"{units} units" for units in verdict.decisions)]
    by_method = zip(*(methods.values() for methods in verdict.decisions.values()), strict=True)
    print_table(header, [[picks[0].method, *map(_with_ties, picks)] for picks in by_method], left=len(header))
    say(f"\nSeed {verdict.picks[0].seed} drew the ties and the first leader.")
    if note:
        say(f"Note: {note}")


def _with_ties(pick: "Decision") -> str:
    return f"{pick.action} (1 of {len(pick.tied):,} tied)" if len(pick.tied) > 1 else pick.action


def _print_reasons(pick: "Decision", top: int) -> None:
    from ..decisions.results import figure, listed

    shown = f", for the leading {top:,} of {len(pick.actions):,} options" if top < len(pick.actions) else ""
    say(f"\nLosses in {pick.units} units ({_READINGS[pick.units]}){shown}:")
    rows = [[name, *map(figure, losses), figure(losses.max())] for name, losses in pick.leading(top)]
    print_table(["option", *pick.goals, "(worst)"], rows)
    say()
    if pick.sufferers:
        say(f"Suffers most under {pick.action}: {listed(pick.sufferers)}, losing {figure(pick.worst_loss)}")
    else:
        say(f"No goal loses anything under {pick.action}.")
    if len(pick.tied) > 1:
        say(f"Tied, and drawn from at random: {listed(pick.tied, max(top, _TIES_SHOWN))}")
    if pick.runner_up is not None:
        say(f"Runner-up: {pick.runner_up}")
    for step, turn in enumerate(pick.walk, 1):
        reason = "leads first" if step == 1 else f"would lose {figure(turn.stake)}, so takes the lead"
        say(("The walk:\n" if step == 1 else "") + f"  {step}. {turn.leader} {reason} and suggests {turn.action}")
