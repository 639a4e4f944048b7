"""`townhall compare`, `train` and `evaluate`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.settings import BUDGET, CORES, DEVICE, GOALS, KEEPING, LEARNING, MACHINES, SCORING, TABLES, WORLD
from .log_options import WorldOrLog, with_log_options
from .options import Csv, Json, Overwrite, items
from .output import check_writable, print_json, progress_bar, say
from .reporting import Report, write_report
from .tune import Objective, Trials, objective_of, tuned_by_default
from .world_options import World, with_options

if TYPE_CHECKING:
    from ..experiments.results import Comparison, Run


@with_options(WORLD, GOALS, BUDGET, LEARNING, TABLES, SCORING, KEEPING, DEVICE, CORES, MACHINES)
def compare(
    context: typer.Context,
    world: World,
    methods: Annotated[
        list[str] | None, typer.Option(metavar="NAME,...", help="Five that differ by default; or all.")
    ] = None,
    seeds: Annotated[int, typer.Option(help="Runs of each method.")] = 5,
    tune: Annotated[bool | None, typer.Option(help="Also search for strengths; house-robot does by default.")] = None,
    objective: Objective = None,
    trials: Trials = None,
    csv: Csv = None,
    report: Report = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Learn with each method, and show what each goal gains and loses."""
    from ..experiments import api

    check_writable(csv)
    options |= {"objective": objective_of(objective), "trials": trials}
    options["tune"] = tuned_by_default(world, items(methods), options) if tune is None else tune
    options["curves"] = bool(report)
    with progress_bar(f"Comparing in {world}") as progress:
        comparison = api.compare(world, items(methods) or None, seeds=seeds, progress=progress, **options)
    _show(comparison, comparison, csv, json)
    write_report(comparison, report, context)


@with_options(WORLD, GOALS, BUDGET, LEARNING, TABLES, SCORING, KEEPING, DEVICE, CORES)
@with_log_options
def train(
    context: typer.Context,
    world: WorldOrLog,
    method: Annotated[str, typer.Option(help="How the goals settle on an action.")] = "compromise",
    log: Annotated[Any, typer.Option(metavar="FILE", parser=str, help="A log of past episodes, to start from.")] = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Keep the policy, for townhall.load.")] = None,
    overwrite: Overwrite = False,
    csv: Csv = None,
    report: Report = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Learn one controller; by default the compromise, which needs no weights."""
    from ..experiments import api

    check_writable(csv)
    check_writable(save, replace=overwrite)
    options["curves"] = bool(report)
    with progress_bar(f"Learning in {world}") as progress:
        run = api.train(world, method, log=log, progress=progress, **options)
    if save:
        run.policy.save(save)
    _show(run, run.comparison, csv, json)
    save = save or (options["out"] / "policy.safetensors" if "out" in options else None)
    if not json:
        say(f"\nSaved the policy to {save}." if save else "\nTo keep the policy, add --save FILE.")
    write_report(run, report, context)


@with_options(WORLD, GOALS, BUDGET, SCORING, CORES)
@with_log_options
def evaluate(
    context: typer.Context,
    policy: Annotated[str, typer.Argument(help="A file from train --save, or file.py:function for a rule of yours.")],
    world: WorldOrLog,
    csv: Csv = None,
    report: Report = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Score a saved policy, or your own rule, on fresh episodes."""
    from ..envs.opening import imported
    from ..experiments import api
    from ..experiments.text.summary import details_text

    check_writable(csv)
    with progress_bar(f"Scoring in {world}") as progress:
        run = api.evaluate(imported(policy) if ".py:" in policy else policy, world, progress=progress, **options)
    _show(run.comparison, run.comparison, csv, json, details_text if isinstance(world, str) else str)
    write_report(run, report, context)


def _show(
    result: "Comparison | Run", comparison: "Comparison", csv: Path | None, json: bool, text: Callable[[Any], str] = str
) -> None:
    if json:
        print_json(result.to_dict())
    else:
        say(text(result))
    if csv:
        comparison.to_csv(csv)
