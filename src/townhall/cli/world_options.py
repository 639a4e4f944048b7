"""The options of the commands that learn in a world. They are made from `Settings`, which the library shares."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from ..core.settings import BASELINE, fields_in
from ..errors import InputError
from .explorer_option import EXPLORER_METAVAR, parse_explorer
from .options import goal_numbers, items, literal

World = Annotated[
    str,
    typer.Argument(metavar="ENV", help="An environment's id, ant-world, house-robot, or module:factory."),
]
EnvArgs = Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="An option of the environment.")]


def env_arguments(entries: list[str] | None) -> dict[str, Any]:
    for entry in entries or ():
        if "=" not in entry:
            raise InputError(f"--env-arg takes NAME=VALUE, not {entry!r}.")
    return {name.strip(): literal(value) for name, value in (entry.split("=", 1) for entry in entries or ())}


def _step_size(text: str) -> Any:
    from ..rules.step_sizes import Harmonic, Polynomial

    name, _, setting = text.partition(":")
    kind = {"polynomial": Polynomial, "harmonic": Harmonic}.get(name)
    return kind(*[literal(setting)] * bool(setting)) if kind else literal(text)


def _learner(text: str) -> Any:
    from ..envs.opening import imported

    return imported(text) or text


def baseline_named(text: str) -> Any:
    from ..envs.opening import imported

    if (function := imported(text)) is None:
        raise InputError(f"--baseline takes file.py:function or module:function, not {text!r}.")
    return function


def _floors(given: list[str]) -> Any:
    entries = items(given)
    if entries == [BASELINE]:
        return BASELINE
    named = [entry.rpartition("=") for entry in entries]
    if not any(equals for _, equals, _ in named):
        return [*map(_floor, entries)] or None
    if not all(equals for _, equals, _ in named):
        raise InputError("--floors needs GOAL= before each entry, once any has it.")
    return {goal.strip(): _floor(text.strip()) for goal, _, text in named}


def _floor(text: str) -> Any:
    from ..core.preferences import Floor

    value, limited, share = text.partition("@")
    try:
        least = BASELINE if text == BASELINE else float(value)
        episodes = limited and (float(share[:-1]) / 100 if share.endswith("%") else float(share))
    except ValueError:
        raise InputError(f"--floors takes GOAL=NUMBER, GOAL=NUMBER@95% or GOAL=baseline, not {text!r}.") from None
    return Floor(float(least), float(episodes)) if limited else least


class Syntax(NamedTuple):
    """How an option is typed, and how its text is read."""

    kind: Any
    metavar: str | None = None
    read: Callable[[Any], Any] = lambda value: value
    flag: str | None = None


_BY_GOAL = "priorities", "tolerances", "strengths", "best", "random"
_SYNTAX = {
    "goals": Syntax(list[str] | None, "NAME,...", items),
    "minimize": Syntax(list[str] | None, "GOAL,...", items),
    "env_args": Syntax(list[str] | None, "NAME=VALUE", env_arguments, "--env-arg"),
    "score": Syntax(str | None, "KEY"),
    "learner": Syntax(str | None, "NAME", _learner),
    "baseline": Syntax(str | None, "FILE.py:FUNCTION", baseline_named),
    "floors": Syntax(list[str] | None, "GOAL=NUMBER[@95%],...", _floors),
    "explorer": Syntax(str | None, EXPLORER_METAVAR, parse_explorer),
    "step_size": Syntax(str | None, "SIZE", _step_size),
    "out": Syntax(Path | None, "FOLDER"),
    "cluster": Syntax(str | None, "ADDRESS"),
} | {name: Syntax(list[str] | None, "GOAL=NUMBER,...", functools.partial(goal_numbers, name)) for name in _BY_GOAL}
_PYTHON_ONLY = "curves", "executor"
_DEFAULTS = {"seed": 0}  # a command gives the same result each time


def with_options(*groups: int) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the settings of `groups` as options. Those that were set reach it as `**options`."""
    fields = [field for field in fields_in(*groups) if field.name not in _PYTHON_ONLY]
    syntax = {field.name: _SYNTAX.get(field.name, Syntax(field.type)) for field in fields}

    def parameter(field: Any) -> inspect.Parameter:
        kind, metavar, _, flag = syntax[field.name]
        option = typer.Option(*([flag] if flag else []), metavar=metavar, help=field.metadata["help"])
        default = _DEFAULTS.get(field.name, field.default)
        return inspect.Parameter(
            field.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option]
        )

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def run(**given: Any) -> None:
            typed = {name: value for name in syntax if (value := given.pop(name)) not in (None, [])}
            command(**given, **{name: syntax[name].read(value) for name, value in typed.items()})

        parameters = [p for p in inspect.signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
        parameters += map(parameter, fields)
        vars(run)["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate
