"""What `decide` returns: a decision with its reasons, or a batch of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..core.showing import Shown
from .engine import Arbitration, Tables
from .question import Question

if TYPE_CHECKING:
    import pandas as pd

Array = np.ndarray
LEADING = 10


class Turn(NamedTuple):
    """One step of a negotiation: who leads, with which action, and the loss that won it the lead."""

    leader: Any
    action: Any
    stake: float


class Decision(Shown):
    """The pick from one table, and who gave up what.

    Actions and goals go by position, or by label if they have labels. `index` is always the pick's position.
    """

    def __init__(self, question: Question, tables: Tables, outcome: Arbitration, method: str, seed: int) -> None:
        self.method, self.seed, self.units = method, seed, question.units
        self.actions, self.goals = question.actions, question.goals
        self.index = int(outcome.actions[0])
        self.action = self.actions[self.index]
        self._framed, self._tables, self._outcome = question.framed, tables, outcome

    @cached_property
    def tied(self) -> list[Any]:
        """Every action with the best score, the pick included."""
        return [self.actions[at] for at in np.flatnonzero(self._outcome.tied[0]).tolist()]

    @cached_property
    def losses(self) -> Any:
        """[action, goal], strengths included; infinite for an illegal action. A data frame if one was given."""
        return self.to_frame() if self._framed else self._losses

    @property
    def worst_loss(self) -> float:
        return float(0.0 - self._tables.gains[0, self.index].min())

    @property
    def sufferers(self) -> list[Any]:
        """The goals that lose most under the pick; none if nobody loses."""
        losses = -self._tables.gains[0, self.index]
        least = self.worst_loss - self._tables.slack[0, self.index]
        return [goal for goal, loss in zip(self.goals, losses, strict=True) if loss > 0 and loss >= least]

    @property
    def suggestions(self) -> list[Any]:
        """The action that each goal suggested."""
        return [self.actions[at] for at in self._outcome.suggestions[0].tolist()]

    @cached_property
    def ranking(self) -> Array:
        """The legal actions' positions: the pick, its ties, then by score, by worst loss and by summed loss."""
        gains, outcome = self._tables.gains[0], self._outcome
        others = np.arange(len(gains)) != self.index
        order = np.lexsort((-gains.sum(axis=1), -gains.min(axis=1), -outcome.scores[0], ~outcome.tied[0], others))
        return order[np.isfinite(gains[order, 0])]

    @property
    def runner_up(self) -> Any:
        """The next action in `ranking`, or None if there is no other."""
        return self.actions[int(self.ranking[1])] if len(self.ranking) > 1 else None

    @property
    def walk(self) -> list[Turn]:
        """The negotiation, leader by leader; empty for other methods."""
        turns: list[Turn] = []
        wishes, stakes = self._outcome.suggestions[0].tolist(), np.zeros(len(self.goals))
        for leader in self._outcome.trails[0].tolist():
            if leader >= 0:
                turns.append(Turn(self.goals[leader], self.actions[wishes[leader]], float(stakes[leader])))
                stakes = -self._tables.gains[0, wishes[leader]]
        return turns

    def leading(self, count: int = LEADING) -> list[tuple[Any, Array]]:
        """The first actions of `ranking`, each with its losses."""
        return [(self.actions[at], 0.0 - self._tables.gains[0, at]) for at in self.ranking[:count].tolist()]

    def to_frame(self) -> "pd.DataFrame":
        """The losses, with actions in rows and goals in columns."""
        import pandas as pd

        return pd.DataFrame(self._losses, pd.Index(self.actions, name="action"), pd.Index(self.goals, name="goal"))

    @cached_property
    def _losses(self) -> Array:
        return self._tables.best[0] - self._tables.values[0]

    def __repr__(self) -> str:
        tied = listed([repr(each) for each in self.tied])
        return (
            f"Decision(action={self.action!r}, method={self.method!r}, tied=[{tied}], "
            f"worst_loss={figure(self.worst_loss)}, seed={self.seed})"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Decisions(Shown):
    """The picks from a batch: `action[table]`, and the mask `tied[table, action]`."""

    action: Array
    tied: Array
    method: str
    seed: int
    _question: Question

    @cached_property
    def losses(self) -> Array:
        """[table, action, goal]. Worked out on first use, from the array that was given: it is not copied."""
        if not len(self):
            return np.empty(self._question.values.shape)
        values, _ = self._question.weighed()
        return values.max(axis=1, keepdims=True) - values

    def to_frame(self) -> "pd.DataFrame":
        """A row per table: the pick, how many actions tied, and what each goal loses."""
        import pandas as pd

        losses = self.losses[np.arange(len(self)), self.action]
        columns = {"action": self.action, "tied": self.tied.sum(axis=1)}
        columns |= {f"loss {goal}": losses[:, goal] for goal in self._question.goals}
        return pd.DataFrame(columns).rename_axis("table")

    def __len__(self) -> int:
        return len(self.action)

    def __repr__(self) -> str:
        return (
            f"Decisions(action={np.array2string(self.action, threshold=20)}, method={self.method!r}, seed={self.seed})"
        )


def figure(value: float) -> str:
    """Four significant digits, or more where that spares an exponent or a price's cents."""
    return f"{value:,.2f}".rstrip("0").rstrip(".") if 100 <= abs(value) < 1e15 else f"{value:.4g}"


def listed(names: Sequence[object], shown: int = LEADING) -> str:
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(map(str, names[:shown])) + more
