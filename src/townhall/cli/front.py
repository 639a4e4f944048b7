"""`townhall front`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..core.settings import BUDGET, CORES, DEVICE, GOALS, LEARNING, WORLD
from ..errors import InputError
from .options import Csv, Json, Overwrite, by_goal, goal_numbers
from .output import check_writable, print_json, progress_bar, say
from .reporting import Report, write_report
from .world_options import World, with_options


@with_options(WORLD, GOALS, BUDGET, LEARNING, DEVICE, CORES)
def front(
    context: typer.Context,
    world: World,
    reference: Annotated[list[str] | None, by_goal("The point from which the hypervolume is measured.")] = None,
    save: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Keep each point's policy.")] = None,
    overwrite: Overwrite = False,
    csv: Csv = None,
    report: Report = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Find the trade-offs that no other beats on every goal, with a policy for each."""
    from ..experiments.front import front as find

    check_writable(csv)
    check_writable(save and save / "point-0.policy")
    earlier = list(save.glob("point-*.policy")) if save else []
    if earlier and not overwrite:
        raise InputError(f"{save} holds a front already. Choose another folder, or add --overwrite.")
    corner = goal_numbers("reference", reference)
    with progress_bar(f"Learning in {world}") as progress:
        found = find(world, reference=corner, progress=progress, **options)
    if save:
        for path in set(earlier) - set(found.save(save)):
            path.unlink()
    if csv:
        found.to_csv(csv)
    if json:
        print_json(found.to_dict())
    else:
        say(str(found))
        say(f"\nSaved the policies in {save}." if save else "\nTo keep the policies, add --save FOLDER.")
    write_report(found, report, context)
