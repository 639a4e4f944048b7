"""`townhall bandit`: a durable bandit from a shell."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import InputError
from .explorer_option import EXPLORER_METAVAR, parse_explorer
from .options import Floors, Json, Priorities, Seed, Tolerances, goal_numbers, items, literal
from .output import print_json, print_table, say

if TYPE_CHECKING:
    from ..bandits.live import Bandit

bandit = typer.Typer(help="Run a live bandit that is kept in a file.", no_args_is_help=True, rich_markup_mode=None)


def _names(help: str) -> Any:
    return typer.Option(metavar="NAME,...", help=help)


StoreFile = Annotated[Path, typer.Argument(metavar="STORE", help="The bandit's SQLite file.")]
ExplorerText = Annotated[
    str | None, typer.Option(metavar=EXPLORER_METAVAR, help="Such as thompson, ucb1 or epsilon-greedy:0.1.")
]
Goals = Annotated[list[str] | None, _names("The rewards' names, if there are several.")]
Minimize = Annotated[list[str] | None, _names("The goals that are costs.")]
MinShare = Annotated[list[str] | None, typer.Option(metavar="SHARE|ARM=SHARE,...", help="The least that an arm gets.")]
StepSize = Annotated[str | None, typer.Option(help="sample-average, or a constant up to 1 to follow drift.")]
ArmColumn = Annotated[str, typer.Option(metavar="COLUMN", help="The log's column of arms.")]
RewardColumn = Annotated[str, typer.Option(metavar="COLUMN", help="The log's column of rewards, without --goals.")]
Decimal = Annotated[str | None, typer.Option(help="The log's decimal mark, where its numbers leave that open.")]
Sheet = Annotated[str | None, typer.Option(help="The log's sheet, in a workbook.")]


@bandit.command()
def new(
    store: StoreFile,
    arms: Annotated[list[str] | None, _names("The arms; by default those in --log.")] = None,
    explorer: ExplorerText = None,
    goals: Goals = None,
    minimize: Minimize = None,
    priorities: Priorities = None,
    tolerances: Tolerances = None,
    floors: Floors = None,
    min_share: MinShare = None,
    step_size: StepSize = None,
    log: Annotated[Path | None, typer.Option(help="A table of past decisions to start from.")] = None,
    arm: ArmColumn = "arm",
    reward: RewardColumn = "reward",
    decimal: Decimal = None,
    sheet: Sheet = None,
    seed: Seed = None,
    json: Json = False,
) -> None:
    """Make a bandit."""
    from ..bandits.live import Bandit

    if store.exists() and store.stat().st_size:
        raise InputError(f"{store} exists already. Use another file, or `townhall bandit change` to alter it.")
    if not (items(arms) or log):
        raise InputError("Name the arms with --arms a,b, or give a --log of past decisions.")
    options = _settings(explorer, priorities, tolerances, floors, min_share, step_size)
    options |= {"arms": items(arms) or None, "goals": items(goals) or None, "minimize": items(minimize) or None}
    options |= {"seed": seed, "store": store}
    with (
        Bandit.from_log(log, arm, reward, decimal=decimal, sheet=sheet, **options) if log else Bandit(**options) as made
    ):
        _show(made, json)


@bandit.command()
def choose(
    store: StoreFile,
    available: Annotated[list[str] | None, _names("Choose among these arms only.")] = None,
    json: Json = False,
) -> None:
    """Draw an arm, and print its name. --json adds the choice's id and probability."""
    with _open(store) as opened:
        choice = opened.choose(None if available is None else _arms(opened, items(available)))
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
    json: Json = False,
) -> None:
    """Learn from a reward."""
    if arm is None and id is None:
        raise InputError("Say what the reward is for, with --arm or --id.")
    with _open(store) as opened:
        counted = opened.update(None if arm is None else _arms(opened, [arm])[0], _numbers("reward", reward), id)
    if json:
        print_json({"counted": counted})
    elif not counted:
        say(f"Choice {id} has its reward already, so this one did not count.")


@bandit.command()
def status(store: StoreFile, json: Json = False) -> None:
    """Show each arm's count, share, estimates and intervals."""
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
    json: Json = False,
) -> None:
    """Add an arm, remove one, or change settings; what was learned stays."""
    settings = _settings(explorer, priorities, tolerances, floors, min_share, step_size)
    if (add is not None) + (remove is not None) + bool(settings) != 1:
        raise InputError("Give either --add, or --remove, or the settings to change.")
    with _open(store) as opened:
        if add is not None:
            opened.add_arm(add)
        elif remove is not None:
            opened.remove_arm(*_arms(opened, [remove]))
        else:
            opened.configure(**settings)
        _show(opened, json)


@bandit.command()
def history(
    store: StoreFile,
    rewarded: Annotated[bool, typer.Option("--rewarded", help="Leave out choices that have no reward yet.")] = False,
) -> None:
    """Print the log of choices as CSV, which `replay` and `new --log` can read."""
    from ..io.tables.writing import csv_text

    with _open(store) as opened:
        goals, choices = opened.goals, opened.history()
    rows = []
    for *choice, reward in map(dict.values, choices):
        if reward is not None or not rewarded:
            rows.append(choice + ([(reward or {}).get(goal) for goal in goals] or [reward]))
    print(csv_text(["id", "time", "arm", "probability", *(goals or ["reward"])], rows), end="")


@bandit.command()
def replay(
    log: Annotated[Path, typer.Argument(metavar="LOG", help="A table of past decisions.")],
    explorer: ExplorerText = None,
    arm: ArmColumn = "arm",
    reward: RewardColumn = "reward",
    probability: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The log's column with each choice's probability.")
    ] = None,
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
    from ..bandits import replay as replaying
    from ..bandits.status import with_interval

    options = _settings(explorer, priorities, tolerances, floors, min_share, step_size)
    options |= {"goals": items(goals) or None, "minimize": items(minimize) or None, "decimal": decimal, "sheet": sheet}
    result = replaying.replay(log, arm=arm, reward=reward, probability=probability, seed=seed, **options)
    sides = {"earned": result.earned, "logged": result.logged}
    if json:
        print_json(
            vars(result) | {side: {g: each._asdict() for g, each in by_goal.items()} for side, by_goal in sides.items()}
        )
        return
    print_table(
        ["per choice", "rows", *(f"{goal} (95% interval)" for goal in result.earned)],
        (
            [name, f"{rows:,}", *(with_interval(*each) for each in sides[side].values())]
            for name, rows, side in ((result.explorer, result.counted, "earned"), ("the log", result.rows, "logged"))
        ),
    )
    say(f"\n{result.counted:,} of {result.rows:,} rows counted. Seed {result.seed}.")


def _open(store: Path) -> "Bandit":
    from ..bandits.live import Bandit

    return Bandit(store=store)


def _arms(opened: "Bandit", texts: list[str]) -> list[Any]:
    """A store made from Python may have numbers for arms."""
    by_text = {str(arm): arm for arm in opened.arms}
    return [by_text.get(text, text) for text in texts]


def _numbers(option: str, given: list[str] | None) -> Any:
    """One number, or several by name."""
    found = goal_numbers(option, given)
    if isinstance(found, dict) and len(found) < len(items(given)):
        raise InputError(f"--{option} gives one name twice.")
    return found[0] if isinstance(found, list) and len(found) == 1 else found


def _settings(
    explorer: str | None,
    priorities: list[str] | None,
    tolerances: list[str] | None,
    floors: list[str] | None,
    min_share: list[str] | None,
    step_size: str | None,
) -> dict[str, Any]:
    """Those that were given."""
    settings = {
        "explorer": None if explorer is None else parse_explorer(explorer),
        "priorities": goal_numbers("priorities", priorities),
        "tolerances": goal_numbers("tolerances", tolerances),
        "floors": goal_numbers("floors", floors),
        "min_share": _numbers("min-share", min_share),
        "step_size": None if step_size is None else literal(step_size),
    }
    return {name: value for name, value in settings.items() if value is not None}


def _show(opened: "Bandit", json: bool) -> None:
    found = opened.status()
    if json:
        print_json(vars(found) | {"seed": opened.seed})
        return
    header, *rows = found.cells()
    print_table(header, rows)
    say(f"\n{found.explorer}, seed {opened.seed}.")
