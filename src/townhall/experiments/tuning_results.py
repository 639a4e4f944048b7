"""What a search for strengths found."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.intervals import Estimate

SCORE, WORST, OWN = "score", "worst-unhappiness", "your own"


def tuned_name(method: str) -> str:
    return f"{method} (tuned)"


@dataclass(frozen=True, eq=False)
class Found:
    """`tried[trial, goal]` and `values[trial]` are the search's own record, whose top flatters.

    `acting` has the `random_rate` and `indifference` that go with the strengths, where those were searched, and
    `tried_acting` the same by trial.

    `before`, `after` and `gain` are the objective on fresh seeds. A gain above 0 is an improvement.
    """

    strengths: dict[str, float]
    objective: str
    relearned: str  # for each trial: "nothing", "W" or "everything"
    seed: int  # of the search
    tried: np.ndarray
    values: np.ndarray
    acting: dict[str, float] = field(default_factory=dict)
    tried_acting: dict[str, np.ndarray] = field(default_factory=dict)
    before: Estimate | None = None
    after: Estimate | None = None
    gain: Estimate | None = None

    @property
    def options(self) -> dict[str, Any]:
        """For `train`, `compare` or `Agent`."""
        return {"strengths": self.strengths} | {name: value for name, value in self.acting.items() if value}

    @property
    def verdict(self) -> str:
        if self.gain is None:
            return "not scored"
        low, high = self.gain.bounds()
        return "better" if low > 0 else "worse" if high < 0 else "no clear change"

    def to_dict(self) -> dict[str, Any]:
        described = {"strengths": self.strengths, "objective": self.objective, "trials": len(self.tried)}
        described |= self.acting
        described |= {"relearned": self.relearned, "search_seed": self.seed, "verdict": self.verdict}
        for name, figure in {"before": self.before, "after": self.after, "gain": self.gain}.items():
            if figure is not None:
                described |= {name: figure.mean, f"{name}_margin": figure.margin, f"{name}_interval": figure.bounds()}
        return described
