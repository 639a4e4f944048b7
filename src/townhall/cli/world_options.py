"""The options of the commands that learn in a world, in groups that turn them into the library's arguments."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError
from .explorer_option import EXPLORER_METAVAR, parse_explorer
from .options import Device, Floors, Priorities, Seed, Tolerances, by_goal, goal_numbers, items, literal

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


def problem_options(
    env_arg: EnvArgs = None,
    goals: Annotated[list[str] | None, typer.Option(metavar="NAME,...", help="Names for the goals.")] = None,
    minimize: Annotated[list[str] | None, typer.Option(metavar="GOAL,...", help="Goals that are costs.")] = None,
    priorities: Priorities = None,
    tolerances: Tolerances = None,
    floors: Floors = None,
) -> dict[str, Any]:
    return {
        "env_args": env_arguments(env_arg),
        "goals": items(goals),
        "minimize": items(minimize),
        "priorities": goal_numbers("priorities", priorities),
        "tolerances": goal_numbers("tolerances", tolerances),
        "floors": goal_numbers("floors", floors),
    }


def budget_options(
    steps: Annotated[
        int | None, typer.Option(help="Steps of learning in each run; the default suits the world.")
    ] = None,
    seed: Seed = 0,
) -> dict[str, Any]:
    return {"steps": steps, "seed": seed}


def scoring_options(
    eval_steps: Annotated[int | None, typer.Option(help="Steps of scoring in each run; 0 skips it.")] = None,
    best: Annotated[list[str] | None, by_goal("Your own figure for each goal's best return.")] = None,
    random: Annotated[list[str] | None, by_goal("Your own figure for each goal's return by chance.")] = None,
) -> dict[str, Any]:
    return {"eval_steps": eval_steps, "best": goal_numbers("best", best), "random": goal_numbers("random", random)}


def learning_options(
    gamma: Annotated[float | None, typer.Option(help="The discount; 0.99 unless the world has its own.")] = None,
    explorer: Annotated[
        str | None,
        typer.Option(metavar=EXPLORER_METAVAR, help="greedy:initial=5, epsilon-greedy:0.1, softmax:0.5, ..."),
    ] = None,
    step_size: Annotated[str | None, typer.Option(help="A constant, sample-average or polynomial:POWER.")] = None,
    bootstrap: Annotated[str | None, typer.Option(help="own (the default) or shared.")] = None,
    strengths: Annotated[list[str] | None, by_goal("What each goal's values are multiplied by.")] = None,
    w_after: Annotated[
        int | None, typer.Option(help="The step at which W starts to learn; half way by default.")
    ] = None,
    bins: Annotated[
        int | None, typer.Option(help="Bins for real-valued observations, in place of tile coding.")
    ] = None,
) -> dict[str, Any]:
    return {
        "gamma": gamma,
        "explorer": explorer and parse_explorer(explorer),
        "step_size": step_size and _step_size(step_size),
        "bootstrap": bootstrap,
        "strengths": goal_numbers("strengths", strengths),
        "w_after": w_after,
        "bins": bins,
    }


def venue_options(
    workers: Annotated[int | None, typer.Option(help="Cores to use; all by default.")] = None,
    device: Device = "cpu",
    cluster: Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to run on.")] = None,
) -> dict[str, Any]:
    return {"workers": workers, "device": device, "cluster": cluster}


def output_options(
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Save there as it goes; the same command again resumes.")
    ] = None,
) -> dict[str, Any]:
    return {"out": out}


def _step_size(text: str) -> Any:
    from ..rules.step_sizes import Polynomial

    name, _, power = text.partition(":")
    return Polynomial(*[literal(power)] * bool(power)) if name == "polynomial" else literal(text)


def with_options(*groups: Callable[..., dict[str, Any]]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the options of `groups`. Those that were set reach it as `**options`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        own = [p for p in inspect.signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
        shared = [inspect.signature(group).parameters for group in groups]

        @functools.wraps(command)
        def run(**given: Any) -> None:
            options: dict[str, Any] = {}
            for group, names in zip(groups, shared, strict=True):
                options |= group(**{name: given.pop(name) for name in names})
            command(**given, **{name: value for name, value in options.items() if value not in (None, [], {})})

        parameters = [*own, *(parameter for group in shared for parameter in group.values())]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate
