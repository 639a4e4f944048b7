"""What a search for strengths aims at."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.intervals import Estimate, Z
from ...errors import InputError, WrongType, number, unknown
from ..jobs import RunResult
from ..measure import Measure
from ..problem import Problem
from ..tuning_results import OWN, SCORE, WORST, Found

Aim = str | Callable[[dict[str, float]], float] | None


@dataclass(frozen=True)
class Objective:
    name: str
    goals: tuple[str, ...]
    function: Callable[[dict[str, float]], float] | None = None

    @classmethod
    def of(cls, aim: Aim, problem: Problem, scored: bool) -> "Objective":
        if callable(aim):
            return cls(OWN, problem.names, aim)
        if aim is None:
            aim = SCORE if scored else WORST
        if not isinstance(aim, str):
            raise WrongType(f"objective must be {SCORE!r}, {WORST!r} or a function, not {aim!r}.")
        if aim not in (SCORE, WORST):
            raise unknown("objective", aim, [SCORE, WORST])
        if aim == SCORE and not scored:
            raise InputError(f"{problem.name} has no overall score. Say where one is with score=, or aim at {WORST}.")
        return cls(aim, problem.names)

    @property
    def sign(self) -> int:
        """What turns a value into one where higher is better."""
        return -1 if self.name == WORST else 1

    def value(self, figures: np.ndarray, episodic: Any, measure: Measure | None) -> Any:
        """Of returns and an overall score, which lie along the last axis."""
        if self.name == SCORE:
            return figures[..., -1] * np.where(episodic, 1, 100)
        if self.name == OWN:
            return np.apply_along_axis(self._ask, -1, figures[..., :-1])
        assert measure
        return measure.worst(figures[..., :-1])

    def judged(self, found: Found, before: Sequence[RunResult], after: Sequence[RunResult], measure: Measure) -> Found:
        """`found`, with what its strengths changed on each of the same seeds."""
        (old, old_errors), (new, new_errors) = self._by_seed(before, measure), self._by_seed(after, measure)
        gain = Estimate.of(self.sign * (new - old), Z * np.hypot(old_errors, new_errors))
        return replace(
            found, before=Estimate.of(old, Z * old_errors), after=Estimate.of(new, Z * new_errors), gain=gain
        )

    def _by_seed(self, runs: Sequence[RunResult], measure: Measure) -> tuple[np.ndarray, float]:
        """Each run's value and, for a single run, the error that its episodes' errors carry into it."""
        scores, episodic = [run.score for run in runs if run.score], measure.episodic
        values = np.array([self.value(score.mean(episodic), episodic, measure) for score in scores])
        nudged = scores[0].mean(episodic) + np.diag(scores[0].error(episodic)) if len(scores) == 1 else ()
        shifts = [self.value(figures, episodic, measure) - values[0] for figures in nudged]
        return values, float(np.linalg.norm(shifts))

    def _ask(self, returns: np.ndarray) -> float:
        assert self.function
        try:
            value = self.function(dict(zip(self.goals, returns.tolist(), strict=True)))
        except KeyError as error:
            raise unknown("goal in the objective:", error.args[0], self.goals) from error
        return number("What the objective returns", value)
