"""`townhall bandit`: a durable bandit from a shell."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import InputError
from .bandit_options import (
    ArmColumn,
    Context,
    Decimal,
    ExplorerText,
    Features,
    Goals,
    LogFile,
    Minimize,
    MinShare,
    Missing,
    ProbabilityColumn,
    RewardColumn,
    Sheet,
    StepSize,
    StoreFile,
    Window,
    names_option,
    read_arms,
    read_context,
    read_features,
    read_numbers,
    read_settings,
)
from .options import Floors, Json, Priorities, Seed, Tolerances, items
from .output import print_json, say

if TYPE_CHECKING:
    from ..bandits.bandit import Bandit
    from ..bandits.logs.results import LogResult

bandit = typer.Typer(help="Run a live bandit that is kept in a file.", no_args_is_help=True, rich_markup_mode=None)


@bandit.command()
def new(
    store: StoreFile,
    arms: Annotated[list[str] | None, names_option("The arms; by default those in --log.")] = None,
    explorer: ExplorerText = None,
    goals: Goals = None,
    minimize: Minimize = None,
    priorities: Priorities = None,
    tolerances: Tolerances = None,
    floors: Floors = None,
    min_share: MinShare = None,
    step_size: StepSize = None,
    window: Window = None,
    missing: Missing = None,
    context: Features = None,
    log: Annotated[Path | None, typer.Option(help="A table of past decisions to start from.")] = None,
    totals: Annotated[
        Path | None,
        typer.Option(help="Or a table with each arm's count, sum of rewards and, unless 0 or 1, reward_sd."),
    ] = None,
    arm: ArmColumn = "arm",
    reward: RewardColumn = "reward",
    decimal: Decimal = None,
    sheet: Sheet = None,
    seed: Seed = None,
    json: Json = False,
) -> None:
    """Make a bandit."""
    from ..bandits.bandit import Bandit

    if store.exists() and store.stat().st_size:
        raise InputError(f"{store} exists already. Use another file, or `townhall bandit change` to alter it.")
    if not (items(arms) or log or totals):
        raise InputError("Name the arms with --arms a,b, or give a --log of past decisions or their --totals.")
    if log and totals:
        raise InputError("Give either --log or --totals.")
    options = read_settings(explorer, priorities, tolerances, floors, min_share, step_size, window, missing)
    options |= {"arms": items(arms) or None, "goals": items(goals) or None, "minimize": items(minimize) or None}
    options |= {"seed": seed, "store": store, "context": read_features(context)}
    if past := log or totals:
        start = Bandit.from_log if log else Bandit.from_totals
        made = start(past, arm, reward, decimal=decimal, sheet=sheet, **options)
    else:
        made = Bandit(**options)
    with made:
        _show(made, json)


@bandit.command()
def choose(
    store: StoreFile,
    available: Annotated[list[str] | None, names_option("Choose among these arms only.")] = None,
    context: Context = None,
    key: Annotated[str | None, typer.Option(help="A visitor's id. The same key gets the same arm.")] = None,
    json: Json = False,
) -> None:
    """Draw an arm, and print its name. --json adds the choice's id and probability."""
    with _open(store) as opened:
        offered = None if available is None else read_arms(opened, items(available))
        choice = opened.choose(offered, read_context(opened, context), key)
    if json:
        print_json(choice._asdict())
    else:
        say(str(choice.arm))


@bandit.command()
def update(
    store: StoreFile,
    reward: Annotated[list[str], typer.Option(metavar="NUMBER|GOAL=NUMBER,...", help="What the choice brought.")],
    arm: Annotated[str | None, typer.Option(help="The arm that brought it; --id will do instead.")] = None,
    id: Annotated[int | None, typer.Option(help="The choice's id. A second reward for it does not count.")] = None,
    event: Annotated[str | None, typer.Option(help="With a window, rewards add up, once for each event.")] = None,
    context: Context = None,
    json: Json = False,
) -> None:
    """Learn from a reward."""
    if arm is None and id is None:
        raise InputError("Say what the reward is for, with --arm or --id.")
    with _open(store) as opened:
        named = None if arm is None else read_arms(opened, [arm])[0]
        counted = opened.update(named, read_numbers("reward", reward), id, event, read_context(opened, context))
    if json:
        print_json({"counted": counted})
    elif not counted:
        say(f"Choice {id} has this reward already, or its window has closed, so it did not count.")


@bandit.command()
def status(store: StoreFile, json: Json = False) -> None:
    """Show each arm's count, share and estimates, what is waiting, and whether you can stop."""
    with _open(store) as opened:
        _show(opened, json)


@bandit.command()
def change(
    store: StoreFile,
    add: Annotated[str | None, typer.Option(metavar="ARM", help="An arm to add.")] = None,
    remove: Annotated[str | None, typer.Option(metavar="ARM", help="An arm to drop, with its estimates.")] = None,
    explorer: ExplorerText = None,
    priorities: Priorities = None,
    tolerances: Tolerances = None,
    floors: Floors = None,
    min_share: MinShare = None,
    step_size: StepSize = None,
    window: Window = None,
    missing: Missing = None,
    json: Json = False,
) -> None:
    """Add an arm, remove one, or change settings; what was learned stays."""
    settings = read_settings(explorer, priorities, tolerances, floors, min_share, step_size, window, missing)
    if (add is not None) + (remove is not None) + bool(settings) != 1:
        raise InputError("Give either --add, or --remove, or the settings to change.")
    with _open(store) as opened:
        if add is not None:
            opened.add_arm(add)
        elif remove is not None:
            opened.remove_arm(*read_arms(opened, [remove]))
        else:
            opened.configure(**settings)
        _show(opened, json)


@bandit.command()
def history(
    store: StoreFile,
    rewarded: Annotated[bool, typer.Option("--rewarded", help="Only the choices whose rewards are final.")] = False,
) -> None:
    """Print the log of choices as CSV, which `estimate`, `replay` and `new --log` can read."""
    from ..bandits.live.history import flattened
    from ..io.tables.writing import csv_text

    with _open(store) as opened:
        goals, choices = opened.goals, opened.history(rewarded)
    rows = [flattened(choice, goals) for choice in choices]
    header = list(rows[0]) if rows else ["id", "time", "arm", "probability", *(goals or ["reward"])]
    print(csv_text(header, [list(row.values()) for row in rows]), end="")


@bandit.command()
def replay(
    log: LogFile,
    explorer: ExplorerText = None,
    arm: ArmColumn = "arm",
    reward: RewardColumn = "reward",
    probability: ProbabilityColumn = None,
    context: Features = None,
    goals: Goals = None,
    minimize: Minimize = None,
    priorities: Priorities = None,
    tolerances: Tolerances = None,
    floors: Floors = None,
    min_share: MinShare = None,
    step_size: StepSize = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
    seed: Seed = None,
    json: Json = False,
) -> None:
    """Estimate from a log what an explorer would have earned."""
    from ..bandits.logs import replay as replaying

    options = read_settings(explorer, priorities, tolerances, floors, min_share, step_size)
    options |= {"goals": items(goals) or None, "minimize": items(minimize) or None, "decimal": decimal, "sheet": sheet}
    options["context"] = read_features(context)
    _show_estimates(replaying.replay(log, arm=arm, reward=reward, probability=probability, seed=seed, **options), json)


@bandit.command()
def estimate(
    log: LogFile,
    policy: Annotated[list[str] | None, typer.Option(metavar="ARM|ARM=SHARE,...", help="The policy.")] = None,
    policy_column: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Or the log's column with the policy's arm for each row.")
    ] = None,
    store: Annotated[Path | None, typer.Option(help="Or a bandit as it stands, which has not seen this log.")] = None,
    arms: Annotated[list[str] | None, names_option("The arms; by default those in the log.")] = None,
    arm: ArmColumn = "arm",
    reward: RewardColumn = "reward",
    probability: ProbabilityColumn = None,
    context: Features = None,
    goals: Goals = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
    json: Json = False,
) -> None:
    """Estimate from a log what a fixed policy would have earned."""
    from ..bandits.logs import off_policy

    if bool(policy) + bool(policy_column) + bool(store) != 1:
        raise InputError("Give either --policy, or --policy-column, or --store.")
    target: Any = store and _open(store)
    if policy:
        target = read_numbers("policy", policy) if "=" in policy[0] else ",".join(policy)
    options: dict[str, Any] = {"arm": arm, "reward": reward, "probability": probability, "policy_column": policy_column}
    options |= {"context": read_features(context), "goals": items(goals) or None, "arms": items(arms) or None}
    _show_estimates(off_policy.estimate(log, target, decimal=decimal, sheet=sheet, **options), json)


def _open(store: Path) -> "Bandit":
    from ..bandits.bandit import Bandit

    return Bandit(store=store)


def _show(opened: "Bandit", json: bool) -> None:
    found = opened.status()
    if json:
        print_json(vars(found) | {"seed": opened.seed})
        return
    say(f"{found}\n{found.explorer}, seed {opened.seed}.")


def _show_estimates(result: "LogResult", json: bool) -> None:
    if json:
        print_json(result.to_dict())
    else:
        say(str(result))
