"""What a search for strengths found, as data and in words."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .results import Comparison, Estimate

SCORE, WORST, OWN = "score", "worst-unhappiness", "your own"


def tuned_name(method: str) -> str:
    return f"{method} (tuned)"


@dataclass(frozen=True, eq=False)
class Found:
    """`tried[trial, goal]` and `values[trial]` are the search's own record, whose top flatters.

    `before`, `after` and `gain` are the objective on fresh seeds. A gain above 0 is an improvement.
    """

    strengths: dict[str, float]
    objective: str
    relearned: str  # for each trial: "nothing", "W" or "everything"
    seed: int  # of the search
    tried: np.ndarray
    values: np.ndarray
    before: Estimate | None = None
    after: Estimate | None = None
    gain: Estimate | None = None

    @property
    def verdict(self) -> str:
        if self.gain is None:
            return "not scored"
        low, high = self.gain.bounds()
        return "better" if low > 0 else "worse" if high < 0 else "no clear change"

    def to_dict(self) -> dict[str, Any]:
        described = {"strengths": self.strengths, "objective": self.objective, "trials": len(self.tried)}
        described |= {"relearned": self.relearned, "search_seed": self.seed, "verdict": self.verdict}
        for name, figure in {"before": self.before, "after": self.after, "gain": self.gain}.items():
            if figure is not None:
                described |= {name: figure.mean, f"{name}_margin": figure.margin}
        return described


def aim_of(comparison: Comparison) -> str:
    per_step = comparison.measure and not comparison.measure.episodic
    names = {SCORE: "The score" + " per 100 steps" * bool(per_step), WORST: "The worst unhappiness"}
    return names.get(next(iter(comparison.tuned.values())).objective, "Your objective")


def tuning_tables(comparison: Comparison) -> list[tuple[str, list[str], list[list[str]]]]:
    """The strengths found, and what they changed."""
    from .summary import interval

    if not comparison.tuned:
        return []
    strengths = [
        [name, *(f"{each:g}" for each in found.strengths.values())] for name, found in comparison.tuned.items()
    ]
    trials = len(next(iter(comparison.tuned.values())).tried)
    tables = [(f"Strengths found in {trials:,} trials", ["method", *comparison.goals], strengths)]
    if comparison.measure is None:
        return tables
    rows = []
    for name, found in comparison.tuned.items():
        assert found.before and found.after and found.gain
        size = max(abs(found.before.mean), abs(found.after.mean))
        figures = (interval(figure, size=size) for figure in (found.before, found.after, found.gain))
        rows.append([name, *figures, found.verdict])
    caption = f"{aim_of(comparison)}, on seeds that the search never saw"
    return [*tables, (caption, ["method", "untuned", "tuned", "gain", ""], rows)]
