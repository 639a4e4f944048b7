"""What the testbed returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import unknown

if TYPE_CHECKING:
    import pandas as pd

MEASURES = ("reward", "optimal", "regret")


@dataclass(frozen=True, eq=False)
class Curves:
    """Means over runs, by step. Each `*_margin` is half the width of a 95% interval (NaN for a single run).

    `optimal` is the share of runs that chose a best arm, and `regret` the expected reward lost so far. `summary` has
    the mean reward over all steps, the reward and optimal share over the last tenth, and the final regret.
    """

    label: str
    seed: int
    runs: int
    summary: dict[str, float]
    reward: np.ndarray = field(repr=False)
    optimal: np.ndarray = field(repr=False)
    regret: np.ndarray = field(repr=False)
    reward_margin: np.ndarray = field(repr=False)
    optimal_margin: np.ndarray = field(repr=False)
    regret_margin: np.ndarray = field(repr=False)

    def interval(self, measure: str = "reward") -> tuple[np.ndarray, np.ndarray]:
        """The low and high ends of the 95% interval of "reward", "optimal" or "regret"."""
        if measure not in MEASURES:
            raise unknown("measure", measure, MEASURES)
        mean, margin = getattr(self, measure), getattr(self, f"{measure}_margin")
        ends = np.array([mean - margin, mean + margin])
        low, high = ends.clip(0, 1) if measure == "optimal" else ends
        return low, high

    def columns(self) -> dict[str, np.ndarray]:
        names = [name for measure in MEASURES for name in (measure, f"{measure}_margin")]
        return {"step": np.arange(1, len(self.reward) + 1)} | {name: getattr(self, name) for name in names}

    def to_frame(self) -> "pd.DataFrame":
        """A row per step."""
        import pandas as pd

        return pd.DataFrame({"explorer": self.label} | self.columns())

    def plot(self, ax: Any = None, measure: str = "reward") -> Any:
        """Draw a curve with its interval on `ax`, or on new axes, and return them."""
        return Comparison([self]).plot(ax, measure)


@dataclass(frozen=True, eq=False)
class Comparison:
    """The curves of several explorers on the same arms. In a sweep, each has one of `values` for `parameter`."""

    curves: Sequence[Curves]
    parameter: str | None = None
    values: Sequence[Any] = ()

    def __len__(self) -> int:
        return len(self.curves)

    def __iter__(self) -> Iterator[Curves]:
        return iter(self.curves)

    def __getitem__(self, index: int) -> Curves:
        return self.curves[index]

    def summaries(self) -> list[dict[str, Any]]:
        swept = [{self.parameter: value} for value in self.values] if self.parameter else [{}] * len(self)
        return [{"explorer": each.label} | value | each.summary for each, value in zip(self, swept, strict=True)]

    def to_frame(self) -> "pd.DataFrame":
        """A row per explorer and step or, for a sweep, a summary per value."""
        import pandas as pd

        if self.parameter:
            return pd.DataFrame(self.summaries())
        return pd.concat([each.to_frame() for each in self], ignore_index=True)

    def plot(self, ax: Any = None, measure: str = "reward") -> Any:
        """Draw the curves or, for a sweep, their summary against the parameter. Returns the axes."""
        from ..report.testbed_plots import plot

        return plot(self, ax, measure)
