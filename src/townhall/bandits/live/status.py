"""What a live bandit can say: counts, estimates and intervals, the trade-off between goals, and the answer."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.showing import Shown
from ...io.tables.text import printable, table_text
from ..arms import Arm
from ..evidence import TradeOff
from ..exploring.estimates import COUNT, DELAY_COUNT, TOTAL, WAITING
from ..exploring.registry import label
from ..intervals import Interval
from .answer import Answer, answer, in_own_units, summary_of, unbounded
from .delays import EVIDENCE, UNANSWERED, overdue_zeros
from .ledger import Ledger
from .several_goals import trade_off
from .state import ALL, CLOSED, LATE, BanditState

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Status(Shown):
    """`arms` has, for each arm, its name, count, share, waiting choices and, under "goals", estimates with intervals.

    `waiting` choices have not been counted yet. `answer` says whether one `can_stop`, and `winner` is the arm that is
    proved best, if any. `differences` are the leading arm's estimates minus each other's, with intervals that hold at
    every look. `goals` has what each of several gets and gives up. `notes` puts the rest into words.
    An estimate without rewards, or an interval with too few, is NaN.
    """

    explorer: str
    arms: list[dict[str, Any]]
    waiting: int
    answer: str
    can_stop: bool
    winner: Arm
    differences: list[dict[str, Any]]
    conflict: bool
    goals: dict[str, dict[str, Any]]
    notes: list[str]

    @classmethod
    def of(cls, state: BanditState, ledger: Ledger) -> "Status":
        shares, waiting = state.shares(ALL), state.tables[:, WAITING].max(axis=0)
        arms = [
            {"arm": arm, "count": int(count), "share": float(share), "waiting": int(waits), "goals": {}}
            for arm, count, share, waits in zip(state.arms, state.counts, shares, waiting, strict=True)
        ]
        overdue = any(overdue_zeros(table, head) for table, head in zip(state.tables, state.heads, strict=True))
        notes = list(_about_waiting(state, ledger, int(waiting.sum()), overdue))
        with state.completed():
            _add_estimates(state, arms)
            found, trade = answer(state, shares), _trade_off(state, shares)
        if overdue and waiting.any():
            found = Answer("There is no answer while the zeros are guessed.")
        elif state.config.window is None and waiting.sum() > max(EVIDENCE, state.heads[:, TOTAL].min()):
            found = Answer("There is no answer while most choices have no reward.")
        goals = _by_goal(state, trade) if trade else {}
        notes += _about_goals(goals, trade) if trade else []
        if state.contextual and not state.contextual.has_room:
            notes.append("There is no room for more categories: new ones are treated alike.")
        return cls(
            explorer=label(state.config.explorer),
            arms=arms,
            waiting=int(waiting.sum()),
            answer=found.sentence,
            can_stop=found.can_stop,
            winner=None if found.winner is None else state.arms[found.winner],
            differences=_differences(state, found),
            conflict=bool(trade and trade.conflict),
            goals=goals,
            notes=notes,
        )

    def cells(self) -> list[list[str]]:
        """The table as text, header first."""
        rows = [["arm", "count", "share"] + [f"{goal} (95% interval)" for goal in self.arms[0]["goals"]]]
        for arm in self.arms:
            estimates = [str(Interval(**each)) for each in arm["goals"].values()]
            rows.append([str(arm["arm"]), f"{arm['count']:,}", f"{arm['share']:.1%}", *estimates])
        return rows

    def to_frame(self) -> "pd.DataFrame":
        """A row per arm and goal."""
        import pandas as pd

        return pd.DataFrame(
            {"arm": arm["arm"], "goal": goal, "count": arm["count"], "share": arm["share"]} | estimate
            for arm in self.arms
            for goal, estimate in arm["goals"].items()
        )

    def __repr__(self) -> str:
        header, *rows = self.cells()
        return "\n".join([table_text(header, rows), "", *map(printable, [self.answer, *self.notes])])


def _add_estimates(state: BanditState, arms: list[dict[str, Any]]) -> None:
    for goal, sign, table, head in zip(state.config.goal_names, state.signs, state.tables, state.heads, strict=True):
        summary, (no_floor, no_ceiling) = summary_of(table, head), unbounded(table, head)
        low, high = summary.interval()
        figures = zip(summary.mean, np.where(no_floor, -np.inf, low), np.where(no_ceiling, np.inf, high), strict=True)
        for arm, each in zip(arms, figures, strict=True):
            arm["goals"][goal] = in_own_units(sign, *each)._asdict()


def _differences(state: BanditState, found: Answer) -> list[dict[str, Any]]:
    if found.leader is None:
        return []
    return [
        {"goal": goal, "arm": state.arms[found.leader], "minus": other} | in_own_units(sign, *each)._asdict()
        for goal, sign, leads in zip(state.config.goal_names, state.signs, found.differences, strict=True)
        for at, (other, each) in enumerate(zip(state.arms, leads.T, strict=True))
        if at != found.leader
    ]


def _about_waiting(state: BanditState, ledger: Ledger, waiting: int, overdue: bool) -> Iterator[str]:
    choices = f"{waiting:,} choices are" if waiting != 1 else "1 choice is"
    if state.config.window is not None:
        if waiting:
            answered = ledger.answered_after(int(state.counters[CLOSED]))
            yield f"{choices} waiting for the window to close; {answered:,} of them had a reward so far."
        if late := state.counters[LATE]:
            yield f"Rewards that came after their window had closed, and did not count: {late:,}."
    elif waiting and overdue:
        how = "come later than other rewards" if state.heads[:, DELAY_COUNT].any() else "never come"
        yield (
            f"{choices} waiting for a reward. Zeros seem to {how}, so the estimates count those that are overdue. "
            "Give window= to make this exact."
        )
    elif waiting:
        many = waiting >= max(EVIDENCE, UNANSWERED * state.heads[:, TOTAL].min())
        advice = " The estimates leave them out; if no answer means 0, give window=."
        yield f"{choices} waiting for a reward.{advice if many else ''}"


def _trade_off(state: BanditState, shares: np.ndarray) -> TradeOff | None:
    if state.one_goal or not state.tables[:, COUNT].any(axis=1).all():
        return None
    if state.contextual:
        return state.contextual.compromise().trade_off(state.contextual.mix)
    return trade_off(state.tables, state.heads, shares, state.config.preferences())


def _by_goal(state: BanditState, trade: TradeOff) -> dict[str, dict[str, Any]]:
    """In each goal's own units."""
    return {
        goal: {
            "gets": float(sign * trade.got[at] + 0.0),
            "best": float(sign * trade.best[at] + 0.0),
            "gives_up": float(max(trade.best[at] - trade.got[at], 0)),
            "tolerance": float(trade.tolerances[at]),
            "within_tolerance": bool(0 < trade.best[at] - trade.random[at] < trade.tolerances[at]),
            "undetermined": bool(trade.undetermined[at]),
            "floor": state.config.floors[at],
            "shortfall": float(trade.shortfall[at]),
        }
        for at, (goal, sign) in enumerate(zip(state.config.goals, state.signs, strict=True))
    }


def _about_goals(goals: dict[str, dict[str, Any]], trade: TradeOff) -> Iterator[str]:
    if trade.conflict:
        parts = (f"{name} gets {goal['gets']:.4g} and gives up {goal['gives_up']:.3g}" for name, goal in goals.items())
        yield f"The goals conflict. Per choice, by the estimates, {'; '.join(parts)}."
    for name, goal in goals.items():
        if goal["undetermined"]:
            yield f"{name} is undetermined: its rewards cannot yet tell the arms apart."
        elif goal["within_tolerance"] and trade.conflict:
            yield f"{name} has less say: its tolerance, {goal['tolerance']:.3g}, is more than it stands to gain."
        if goal["shortfall"]:
            verdict = "cannot be met" if trade.floors_out_of_reach else "may be out of reach"
            yield (
                f"The floor of {goal['floor']:g} on {name} {verdict}: by the estimates, the nearest mix misses it by "
                f"{goal['shortfall']:.3g}."
            )
