"""Starting a bandit from the past: a log of its decisions, or just its totals.

Each function returns the arms, and what teaches a new state. All is checked first, so that bad input leaves no store.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import InputError, WrongType, number, whole
from .arms import Arm, names
from .config import BanditConfig
from .exploring.estimates import FRACTIONAL
from .live.choices import checked_contexts
from .live.state import BanditState
from .live.totals import set_totals
from .log_reading import LogReader, reader_for

Start = tuple[Sequence[Arm], Callable[[BanditState], None]]


def from_log(log: Any, arm: str, reward: str, options: dict[str, Any]) -> Start:
    past = reader_for(log, options).choices(arm, options.get("goals") or [reward], context=options.get("context"))
    trial = _trial_state(past.arms, options)
    rewards, contexts = trial.rewards.many(past.rewards), checked_contexts(trial, past.contexts)
    positions = np.fromiter(map(trial.position, past.chosen), np.int64)
    return past.arms, lambda state: state.record_many(positions, rewards, contexts)


def from_totals(totals: Any, arm: str, reward: str, options: dict[str, Any]) -> Start:
    goals = names("goals", options.get("goals") or [reward])
    if isinstance(totals, Mapping) and not (arm in totals and "count" in totals):
        arms = names("arms", options.pop("arms", None) or totals)
    else:
        reader = reader_for(totals, options)
        totals, arms = _read_totals(reader, arm, goals), reader.arms or ()
    trial = _trial_state(arms, options)
    if trial.contextual:
        raise InputError("Totals say nothing about context. Start from a log instead.")
    figures, fractional = np.zeros((len(goals), 3, len(arms))), [False] * len(goals)
    for name, given in totals.items():
        by_goal = given if isinstance(given, Mapping) else {goals[0]: given}
        if set(by_goal) != set(goals):
            raise InputError(f"The totals of {name!r} must be a dict with the goals {', '.join(goals)}.")
        for at, goal in enumerate(goals):
            figures[at, :, trial.position(name)] = _moments(f"{goal} for {name!r}", by_goal[goal], trial)
            fractional[at] |= len(by_goal[goal]) == 3

    def teach(state: BanditState) -> None:
        for goal, (counts, means, variances) in enumerate(figures):
            state.heads[goal, FRACTIONAL] = fractional[goal]
            set_totals(state.tables[goal], state.heads[goal], counts, state.signs[goal] * means + 0.0, variances)

    return arms, teach


def _trial_state(arms: Sequence[Arm], options: dict[str, Any]) -> BanditState:
    settings: dict[str, Any] = {name: options.get(name) for name in ("goals", "explorer", "context")}
    return BanditState(BanditConfig.of(arms, **settings), 0)


def _read_totals(reader: LogReader, arm: str, goals: Sequence[str]) -> dict[Arm, Any]:
    arms, table = names("the totals", reader.arms_in(arm)), reader.table
    columns = {goal: ["count", goal, *[f"{goal}_sd"] * (f"{goal}_sd" in table)] for goal in goals}
    figures = {goal: table.matrix(each).tolist() for goal, each in columns.items()}
    if any(len(each) != len(arms) for each in figures.values()):
        raise InputError("The columns of the totals differ in length.")
    return {name: {goal: figures[goal][row] for goal in goals} for row, name in enumerate(arms)}


def _moments(what: str, given: Any, state: BanditState) -> tuple[int, float, float]:
    """The count, mean and mean squared deviation."""
    if not isinstance(given, tuple | list) or len(given) not in (2, 3):
        raise WrongType(
            f"The totals of {what} must be (count, sum) or (count, sum, standard deviation), not {given!r}."
        )
    count, total = whole(f"The count of {what}", given[0]), number(f"The sum of {what}", given[1])
    if count == 0 and total != 0:
        raise InputError(f"The sum of {what} is {total:g}, but its count is 0.")
    mean = state.rewards.number(total / max(count, 1), f"mean {what}")
    if len(given) == 3:
        deviation = number(f"The standard deviation of {what}", given[2], 0, state.high)
        return count, mean, deviation**2 * max(count - 1, 0) / max(count, 1)
    if not (total.is_integer() and 0 <= total <= count):
        raise InputError(
            f"Rewards of 0 and 1 cannot add up to {total:g} for {what}. Give their standard deviation too."
        )
    return count, mean, mean * (1 - mean)
