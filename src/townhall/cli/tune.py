"""`townhall tune`, and the options that `compare` shares with it."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..core.settings import BUDGET, CORES, DEVICE, GOALS, KEEPING, LEARNING, MACHINES, SCORING, TABLES, WORLD
from .options import Csv, Json, Overwrite
from .output import check_writable, print_json, progress_bar, say
from .reporting import Report, write_report
from .world_options import World, with_options

# At equal strengths the House Robot stands still by a wall, so an untuned comparison would show little.
_TUNED_IN_THE_HOUSE = ("w-learning", "best-happiness", "negotiated", "collective", "worst-unhappiness")

Objective = Annotated[
    str | None, typer.Option(help="What tuning aims at: score, worst-unhappiness or file.py:function.")
]
Trials = Annotated[int | None, typer.Option(help="Sets of strengths to try; the default suits the world.")]


def objective_of(text: str | None) -> Any:
    from ..envs.opening import imported

    return text and (imported(text) or text)


def tuned_by_default(world: str, methods: list[str], options: dict[str, Any]) -> list[str] | bool:
    """What `compare` tunes when told neither --tune nor --no-tune."""
    from ..experiments.choosing import ALL, USUAL
    from ..experiments.resuming.folders import is_version_1

    if world != "house-robot" or "strengths" in options or options.get("eval_steps") == 0:
        return False
    chosen = methods or ([ALL] if is_version_1(options.get("out")) else USUAL)
    return [method for method in _TUNED_IN_THE_HOUSE if method in chosen or ALL in chosen]


@with_options(WORLD, GOALS, BUDGET, LEARNING, TABLES, SCORING, KEEPING, DEVICE, CORES, MACHINES)
def tune(
    context: typer.Context,
    world: World,
    method: Annotated[str, typer.Option(help="How the goals settle on an action.")] = "worst-unhappiness",
    seeds: Annotated[int | None, typer.Option(help="Fresh runs that score the winner.")] = None,
    objective: Objective = None,
    trials: Trials = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Keep a policy with the strengths found.")] = None,
    overwrite: Overwrite = False,
    csv: Csv = None,
    report: Report = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Search for the goals' strengths, and score them on fresh seeds."""
    from ..experiments.tuning import api as tuning

    check_writable(csv)
    check_writable(save, replace=overwrite)
    options["curves"] = bool(report)
    with progress_bar(f"Tuning in {world}") as progress:
        tuned = tuning.tune(
            world, method, seeds=seeds, objective=objective_of(objective), trials=trials, progress=progress, **options
        )
    if save:
        tuned.policy.save(save)
    if csv:
        tuned.comparison.to_csv(csv)
    if json:
        print_json(tuned.to_dict())
    else:
        strengths = ",".join(f"{strength:g}" for strength in tuned.strengths.values())
        more = "".join(f" --{name.replace('_', '-')} {value:g}" for name, value in tuned.search.acting.items() if value)
        say(f"{tuned}\n\nTo use them, add --strengths {strengths}{more}")
        say(f"Saved the policy to {save}." if save else "To keep the policy, add --save FILE.")
    write_report(tuned, report, context)
