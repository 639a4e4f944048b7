"""A live bandit's table of counts, estimates and intervals."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.showing import Shown
from .estimates import BLUR, COUNT, FRACTIONAL, VALUE, VARIANCE
from .explorers import label
from .intervals import mean_interval
from .state import ALL, State

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Status(Shown):
    """`arms` has, for each arm, its name, count and share and, under "goals", each estimate with its 95% interval.

    An estimate without rewards, or an interval with too few, is NaN.
    """

    explorer: str
    arms: list[dict[str, Any]]

    @classmethod
    def of(cls, state: State) -> "Status":
        counts, shares = state.table[COUNT], state.shares(ALL)
        arms: list[dict[str, Any]] = [
            {"arm": arm, "count": int(count), "share": float(share), "goals": {}}
            for arm, count, share in zip(state.arms, counts, shares, strict=True)
        ]
        goals = state.setup.goals or ("reward",)
        for goal, sign, table, head in zip(goals, state.signs, state.tables, state.heads, strict=True):
            means = np.where(counts > 0, sign * table[VALUE] + 0.0, np.nan)
            ends = mean_interval(means, table[VARIANCE], 1 / table[BLUR], binary=not head[FRACTIONAL])
            for arm, estimate, low, high in zip(arms, means.tolist(), *(end.tolist() for end in ends), strict=True):
                arm["goals"][goal] = {"estimate": estimate, "low": low, "high": high}
        return cls(label(state.setup.explorer), arms)

    def cells(self) -> list[list[str]]:
        """The table as text, header first."""
        rows = [["arm", "count", "share"] + [f"{goal} (95% interval)" for goal in self.arms[0]["goals"]]]
        for arm in self.arms:
            estimates = [with_interval(**each) for each in arm["goals"].values()]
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
        rows = self.cells()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows)


def with_interval(estimate: float, low: float, high: float) -> str:
    """With enough digits to tell the interval's ends apart."""
    if np.isnan(estimate):
        return "no data"
    if np.isnan(high - low):
        return f"{estimate:.6g}"
    digits = int(np.clip(np.log10(max(abs(low), abs(high)) / (high - low)) + 3, 3, 15)) if high > low else 6
    return f"{estimate:.{digits}g} ({low:.{digits}g} to {high:.{digits}g})"
