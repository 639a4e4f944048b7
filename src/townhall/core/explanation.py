"""Why a policy made one decision."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import numpy as np

from ..io.tables.text import printable
from ..io.tables.writing import write_csv
from .actions import Actions
from .showing import Shown

_HEADER = ("goal", "wanted", "did", "lost", "led")
_MOST_WISHES = 4


@dataclass(frozen=True, eq=False)
class Explanation(Shown):
    """One decision: what each goal wanted, and what it lost by the `action`.

    `values[action, goal]` and `losses` are expected returns in each goal's own units, before strengths; a cost's
    values are negated. A loss is NaN where the goal cannot value the action. `wishes` lists each goal's best actions,
    and is empty for one that has no preference. `leader` is the goal that was obeyed, in methods that have one, and
    `member` the lottery's member in force. Where actions are continuous, the rows of `values` are the action taken and
    then a few others, the goals' suggestions among them. `familiar` is as `Policy.familiar` says.
    """

    action: Any
    wishes: dict[str, list[Any]]
    losses: dict[str, float]
    leader: str | None
    member: int | None
    values: np.ndarray
    actions: Actions = field(repr=False)
    familiar: bool = True

    @classmethod
    def of(
        cls,
        values: np.ndarray,
        goals: Sequence[str],
        actions: Actions,
        taken: int,
        leader: int = -1,
        options: Sequence[Any] = (),
    ) -> "Explanation":
        # `options` are the numbers of the actions that the rows stand for, unless those are all the actions.
        options = options or range(actions.count)
        wishes, losses, offered = {}, {}, np.isfinite(values).any(axis=1).sum()
        for goal, column in zip(goals, values.T, strict=True):
            valued, top = np.isfinite(column), column.max()
            cares = (column[valued] < top).any() or valued.sum() < offered
            wishes[goal] = [actions.label(options[int(at)]) for at in np.flatnonzero(valued & (column == top) & cares)]
            losses[goal] = float(top - column[taken]) if valued[taken] else np.nan
        led_by = goals[leader] if leader >= 0 else None
        return cls(actions.label(options[taken]), wishes, losses, led_by, None, values, actions)

    @property
    def did(self) -> str:
        """The action in words."""
        return self.actions.name(self.action)

    def wanted(self, goal: str) -> str:
        """The goal's wishes in words."""
        wishes = self.wishes[goal]
        more = [f"{len(wishes) - _MOST_WISHES:,} more"] * (len(wishes) > _MOST_WISHES)
        return " or ".join([*map(self.actions.name, wishes[:_MOST_WISHES]), *more]) or "anything"

    @property
    def headline(self) -> str:
        led = "" if self.leader is None else f", led by {self.leader}"
        return f"did {self.did}{led}" + ("" if self.member is None else f", under lottery member {self.member}")

    def to_dict(self) -> dict[str, Any]:
        names = "action", "did", "wishes", "losses", "leader", "member", "familiar", "values"
        return {name: getattr(self, name) for name in names} | {"wanted": {g: self.wanted(g) for g in self.wishes}}

    def rows(self) -> list[list[Any]]:
        return [[goal, self.wanted(goal), self.did, loss, goal == self.leader] for goal, loss in self.losses.items()]

    def to_csv(self, path: str | PathLike[str]) -> None:
        write_csv(path, _HEADER, self.rows())

    def to_frame(self) -> Any:
        import pandas

        return pandas.DataFrame(self.rows(), columns=list(_HEADER))

    def __str__(self) -> str:
        lines = [self.headline]
        for goal, loss in self.losses.items():
            wanted = f"wanted {self.wanted(goal)}" if self.wishes[goal] else "had no preference"
            lines.append(f"  {goal} {wanted}" + (f", and lost {loss:.4g}" if loss > 0 else ""))
        if not self.familiar:
            lines.append("This observation is unfamiliar: learning had no data here.")
        elif not any(self.wishes.values()):
            lines.append("No action looks better than another here.")
        return printable("\n".join(lines))
