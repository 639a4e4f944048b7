"""What `tune` returns."""

from typing import Any

import numpy as np

from ...errors import unknown
from ...experiments.text.cells import interval
from ...experiments.text.summary import aim_of
from ...experiments.tuning.api import Tuning
from ...experiments.tuning_results import WORST
from .. import charts
from ..parts import Chart, Section
from ..style import INK, MUTED
from .comparison import RunView

_MOST_TRIALS = 1000


class TuningView(RunView):
    def __init__(self, tuning: Tuning) -> None:
        super().__init__(tuning)
        self.search = tuning.search

    def finding(self) -> list[str]:
        found = self.search
        if not (found.before and found.after and found.gain):
            return [f"Strengths for {self.method} were found, but not scored."]
        size = max(abs(found.before.mean), abs(found.after.mean))
        before, after, gain = (interval(each, size=size) for each in (found.before, found.after, found.gain))
        change = {"better": f"improved {self.method}", "worse": f"made {self.method} worse"}
        main = f"Tuning {change.get(found.verdict, f'made no clear change to {self.method}')}"
        return [
            f"{main}: {aim_of(self.result).lower()} went from {before.split()[0]} to {after.split()[0]}.",
            f"The gain is {gain}, on seeds that the search never saw.",
        ]

    def draw(self, ax: Any, kind: str = "search", method: str | None = None) -> None:
        if kind not in (kinds := ("search", "unhappiness", "curves", "front")):
            raise unknown("kind of plot", kind, kinds)
        if kind != "search":
            return super().draw(ax, kind, method)
        values, lower = self.search.values, self.search.objective == WORST
        trials, best = np.arange(1, len(values) + 1), (np.minimum if lower else np.maximum).accumulate(values)
        shown = slice(None, None, len(values) // _MOST_TRIALS + 1)
        ax.plot(trials[shown], values[shown], "o", color=MUTED, alpha=0.4, markersize=4, mew=0, label="a trial")
        ax.step(trials[shown], best[shown], where="post", color=INK, linewidth=1.3, label="best so far")
        ax.set(xlabel="trial", ylabel=aim_of(self.result).lower())
        if lower:
            charts.scale_unhappiness(ax, "y", values)
        charts.legend(ax)

    def _tuning(self) -> list[Section]:
        note = "The best trial flatters, so the winner was scored again on fresh seeds."
        return [Section("The search", note, [Chart(charts.svg(self.draw, (5.2, 3.2)))], self._tuning_tables())]
