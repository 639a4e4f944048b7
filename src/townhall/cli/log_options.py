"""The options that say how to read a log of episodes."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError
from .options import items, literal

WorldOrLog = Annotated[
    str,
    typer.Argument(metavar="ENV", help="An environment's id, ant-world, house-robot, module:factory, or a log's file."),
]
_TABLES = {".csv", ".tsv", ".txt", ".gz", ".xlsx", ".xlsm", ".xls", ".ods"}
_OPTIONS = {
    "observation": (list[str] | None, "COLUMN,...", "In a log: what was seen. --goals names its rewards."),
    "action": (list[str] | None, "COLUMN,...", "In a log: what was done; by default action."),
    "episode": (str | None, "COLUMN", "In a log: what tells episodes apart; by default episode."),
    "step": (str | None, "COLUMN", "In a log: a number, time or date that must rise within each episode."),
    "actions": (list[str] | None, "ACTION,...", "A log's actions, or their count; by default those that it shows."),
    "decimal": (str | None, "MARK", "A log's decimal mark, where the cells leave it open."),
    "sheet": (str | None, "NAME", "The sheet of a workbook that holds the log."),
}


def with_log_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command's `log`, or else its `world` if that is a table's file, reaches it as a `Log`."""

    @functools.wraps(command)
    def run(**given: Any) -> None:
        reading = {name: value for name in _OPTIONS if (value := given.pop(name)) not in (None, [])}
        if given.get("log"):
            given["log"] = _opened(given["log"], given.get("goals"), reading)
        elif given["world"] == "-" or Path(given["world"]).suffix.lower() in _TABLES:
            given["world"] = _opened(given["world"], given.pop("goals", None), reading)
        elif reading:
            raise InputError(f"--{min(reading)} is for reading a log, and {given['world']} is no CSV file or workbook.")
        command(**given)

    *own, rest = inspect.signature(command).parameters.values()
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind, typer.Option(f"--{name}", metavar=metavar, help=help)],
        )
        for name, (kind, metavar, help) in _OPTIONS.items()
    ]
    vars(run)["__signature__"] = inspect.Signature([*own, *added, rest])
    return run


def _opened(path: str, goals: list[str] | None, reading: dict[str, Any]) -> Any:
    from ..envs.logs.log import Log

    if not (goals and "observation" in reading):
        raise InputError(f"Name the columns of {path}: --observation A,B --action C --goals D,E --episode F.")
    reading |= {name: items(value) for name, value in reading.items() if isinstance(value, list)}
    if listed := [*map(literal, reading.get("actions", ()))]:
        reading["actions"] = listed[0] if len(listed) == 1 and isinstance(listed[0], int) else listed
    return Log(path, goals=goals, **reading)
