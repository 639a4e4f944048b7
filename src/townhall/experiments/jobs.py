"""A job is some runs of one method: learning, and then scoring. It holds all that a worker needs."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from ..control.outcome import Findings
from ..control.policy import Policy
from ..core.progress import Watch as Watch
from ..learning.scores import Score
from ..learning.settings import Settings
from .problem import Problem

if TYPE_CHECKING:
    from ..compromise.model import Model
    from .checkpoints import Slot

CURVE_POINTS = 20


@dataclass(frozen=True, eq=False)
class Job:
    problem: Problem
    settings: Settings
    seed: int
    runs: tuple[int, ...]
    eval_steps: int
    keep_policy: bool = False
    curves: bool = False
    specialists: bool = False  # also score each goal's own best policy, which only the compromise finds
    loop: str = "general"  # that learns in a compiled world; see `Lives`
    best: np.ndarray | None = None  # the user's own figures, for the compromise to aim by
    random: np.ndarray | None = None
    slot: "Slot | None" = None  # where to save as it goes

    @property
    def steps(self) -> int:
        assert self.settings.steps
        return self.settings.steps

    @property
    def work(self) -> int:
        """In steps, for progress."""
        scorings = 1 + self.specialists * len(self.problem.goals)
        return len(self.runs) * (self.steps + self.eval_steps * scorings)

    def keeps_policy(self, run: int) -> bool:
        """Curves are kept for a report, which also plays an episode of the first run."""
        return self.keep_policy or (self.curves and run == 0)

    def stops(self, steps: int) -> list[int]:
        """The points of the learning curve in a run of `steps`, or just its end."""
        return np.linspace(0, steps, (CURVE_POINTS if self.curves else 1) + 1).astype(int).tolist()[1:]


@dataclass(eq=False)
class RunResult:
    """`specialists[g]` has two independent scores of goal g's own policy: one to choose by, and one to trust."""

    score: Score | None = None
    episodic: bool = False  # whether the world is known to have episodes
    curve: list[Score] = field(default_factory=list)  # while learning, exploration included
    specialists: list[tuple[Score, Score]] = field(default_factory=list)
    findings: Findings | None = None
    policy: Policy | None = None
    model: "Model | None" = None  # that the compromise learned, for a report to draw its front
