"""A job is some runs of one method: learning, and then scoring. It holds all that a worker needs."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.findings import Findings
from ..core.policy import Policy
from ..core.scores import Score
from ..core.settings import Settings
from .problem import Problem

if TYPE_CHECKING:
    from ..learners.model_based.model import Model

CURVE_POINTS = 10


@dataclass(frozen=True, eq=False)
class Job:
    problem: Problem
    settings: Settings
    runs: tuple[int, ...]
    keep_policy: bool = False
    optima: bool = False  # also score each goal's own best policy, which only the compromise finds
    loop: str = "general"  # that a batch learns in; see `BatchRollout`
    slot: Any = None  # a checkpoint to save to as it goes
    readers: tuple["Job", ...] = ()  # that act by what this one learns, and get the results in its place

    @property
    def steps(self) -> int:
        assert self.settings.steps
        return self.settings.steps

    @property
    def work(self) -> int:
        """In steps, for progress."""
        scorings = 1 + self.optima * len(self.problem.goals) + len(self.readers[1:])
        return len(self.runs) * (self.steps + (self.settings.eval_steps or 0) * scorings)

    def keeps_policy(self, run: int) -> bool:
        """Curves are kept for a report, which also plays an episode of the first run."""
        return self.keep_policy or (self.settings.curves and run == 0)

    def stops(self, steps: int) -> list[int]:
        """The points of the learning curve in a run of `steps`, or just its end."""
        points = CURVE_POINTS if self.settings.curves and self.settings.eval_steps else 1
        return np.linspace(0, steps, points + 1).astype(int).tolist()[1:]


@dataclass(eq=False)
class RunResult:
    """`optima[g]` has two independent scores of goal g's own policy: one to choose by, and one to trust."""

    score: Score | None = None
    episodic: bool = False  # whether the world is known to have episodes
    curve: list[Score] = field(default_factory=list)  # of the policy that it would have given after `curve_steps`
    curve_steps: list[int] = field(default_factory=list)
    optima: list[tuple[Score, Score]] = field(default_factory=list)
    findings: Findings | None = None
    policy: Policy | None = None
    model: "Model | None" = None  # that the compromise learned, for a report to draw its front
    longest: int = 0  # episode, while learning
    learner: str | None = None  # that served the compromise
    surprised: np.ndarray | None = None  # the goals whose score belies the findings
    is_baseline: bool = False  # whether the compromise gave the user's own controller back
