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


def tuning_text(comparison: Comparison) -> list[str]:
    """Paragraphs on the strengths found, and what they changed."""
    from .summary import _in_parts, _interval

    if not comparison.tuned:
        return []
    first, measure = next(iter(comparison.tuned.values())), comparison.measure
    strengths = [
        [name, *(f"{each:g}" for each in found.strengths.values())] for name, found in comparison.tuned.items()
    ]
    paragraphs = [
        f"Strengths found in {len(first.tried):,} trials",
        _in_parts(["method", *comparison.goals], strengths),
    ]
    if measure is None:
        return paragraphs
    rows = []
    for name, found in comparison.tuned.items():
        assert found.before and found.after and found.gain
        size = max(abs(found.before.mean), abs(found.after.mean))
        figures = (_interval(figure, size=size) for figure in (found.before, found.after, found.gain))
        rows.append([name, *figures, found.verdict])
    score = "The score" if measure.episodic else "The score per 100 steps"
    aim = {SCORE: score, WORST: "The worst unhappiness", OWN: "Your objective"}[first.objective]
    table = _in_parts(["method", "untuned", "tuned", "gain", ""], rows)
    return [*paragraphs, f"{aim}, on seeds that the search never saw", table]
