"""What the testbed returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.showing import Shown
from ..errors import unknown
from . import testbed_loop as loop
from .intervals import quantile

if TYPE_CHECKING:
    import pandas as pd

MEASURES = ("reward", "optimal", "regret")


@dataclass(eq=False)
class Curves(Shown):
    """Means over runs, by step, worked out from the loop's sums when first asked for."""

    label: str
    seed: int
    runs: int
    _centre: float = field(repr=False)
    _sums: np.ndarray = field(repr=False)
    _totals: np.ndarray = field(repr=False)

    @cached_property
    def reward(self) -> np.ndarray:
        return self._sums[:, loop.REWARD] / self.runs + self._centre

    @cached_property
    def optimal(self) -> np.ndarray:
        """The share of runs that chose a best arm."""
        return self._sums[:, loop.OPTIMAL] / self.runs

    @cached_property
    def regret(self) -> np.ndarray:
        """The expected reward lost so far."""
        return self._sums[:, loop.REGRET] / self.runs

    @cached_property
    def summary(self) -> dict[str, float]:
        """The mean reward, the reward and optimal share in the last tenth, and the final regret, with margins."""
        found = {}
        for name, (total, squares), centre in (
            ("mean_reward", self._totals[loop.ALL_REWARD], self._centre),
            ("final_reward", self._totals[loop.FINAL_REWARD], self._centre),
            ("final_optimal", self._totals[loop.FINAL_OPTIMAL], 0.0),
            ("regret", self._sums[-1, loop.REGRET : loop.REGRET + 2], 0.0),
        ):
            found[name], found[f"{name}_margin"] = (
                float(total / self.runs + centre),
                float(self._margin(total, squares)),
            )
        return found

    def margin(self, measure: str = "reward") -> np.ndarray:
        """Half the width of the 95% interval of "reward", "optimal" or "regret"; NaN for a single run."""
        if measure not in MEASURES:
            raise unknown("measure", measure, MEASURES)
        column = {"reward": loop.REWARD, "optimal": loop.OPTIMAL, "regret": loop.REGRET}[measure]
        return self._margin(self._sums[:, column], self._sums[:, column + (measure != "optimal")])

    def _margin(self, total: Any, squares: Any) -> Any:
        variance = np.maximum(squares / self.runs - (total / self.runs) ** 2, 0)
        return quantile(self.runs - 1) * np.sqrt(variance / max(self.runs - 1, 1))

    def interval(self, measure: str = "reward") -> tuple[np.ndarray, np.ndarray]:
        """The low and high ends of the 95% interval."""
        margin, mean = self.margin(measure), getattr(self, measure)
        ends = np.array([mean - margin, mean + margin])
        low, high = ends.clip(0, 1) if measure == "optimal" else ends
        return low, high

    def columns(self) -> dict[str, np.ndarray]:
        found: dict[str, np.ndarray] = {"step": np.arange(1, len(self.reward) + 1)}
        for measure in MEASURES:
            found[measure], found[f"{measure}_margin"] = getattr(self, measure), self.margin(measure)
        return found

    def to_frame(self) -> "pd.DataFrame":
        """A row per step."""
        import pandas as pd

        return pd.DataFrame({"explorer": self.label} | self.columns())


@dataclass(frozen=True, eq=False)
class CurveSet(Shown):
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

    @property
    def key_columns(self) -> list[str]:
        return ["explorer", self.parameter] if self.parameter else ["explorer"]

    def swept(self, at: int) -> list[str]:
        return [str(self.values[at])] if self.parameter else []

    def cells(self) -> list[list[str]]:
        """The summaries as text, header first."""
        forms = {"mean_reward": ".3f", "final_reward": ".3f", "final_optimal": ".1%", "regret": ",.1f"}

        def cell(each: Curves, name: str) -> str:
            margin = f" ± {each.summary[f'{name}_margin']:{forms[name]}}" if each.runs > 1 else ""
            return f"{each.summary[name]:{forms[name]}}{margin}"

        header = [*self.key_columns, "mean reward", "reward, last tenth", "optimal, last tenth", "regret"]
        rows = [[each.label, *self.swept(at), *(cell(each, name) for name in forms)] for at, each in enumerate(self)]
        return [header, *rows]

    def to_frame(self) -> "pd.DataFrame":
        """A row per explorer and step or, for a sweep, a summary per value."""
        import pandas as pd

        if self.parameter:
            return pd.DataFrame(self.summaries())
        return pd.concat([each.to_frame() for each in self], ignore_index=True)
