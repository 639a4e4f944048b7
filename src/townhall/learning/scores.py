"""What a tally says about a run."""

from dataclasses import dataclass

import numpy as np

from .mind import Array
from .population import Population


@dataclass(frozen=True, eq=False)
class Score:
    """Means and their standard errors, for each goal and then the overall score, by both measures."""

    discounted: Array
    discounted_error: Array
    per_step: Array
    per_step_error: Array
    obeyed: Array  # [voice]: the share of steps on which it led, or got its wish
    episodes: int
    steps: int
    stretch: int = 1  # the steps in each sample of `per_step`

    @classmethod
    def of(cls, population: Population, run: int = 0) -> "Score":
        counts, tally = population.minds.run[run, 0], population.minds.tally[run]
        episodes, steps = int(counts["episodes"]), max(int(counts["tallied"]), 1)
        # With no episode ended, the one under way is the only sample.
        discounted = tally["first"] + tally["total"] / episodes if episodes else tally["running"].copy()
        length = int(counts["stretch"])
        stretches = (tally["undiscounted"] - tally["stretch"], tally["stretch_squares"], steps // length)
        return cls(
            discounted,
            _standard_error(tally["total"], tally["squares"], episodes),
            tally["undiscounted"] / steps,
            _standard_error(*stretches) / length,
            population.minds.voices["obeyed"][run, :-1] / steps,
            episodes,
            steps,
            length,
        )

    def mean(self, episodic: bool) -> Array:
        return self.discounted if episodic else self.per_step

    def error(self, episodic: bool) -> Array:
        return self.discounted_error if episodic else self.per_step_error


def _standard_error(total: Array, squares: Array, count: int) -> Array:
    if count < 2:
        return np.zeros_like(total)
    return np.sqrt(np.maximum(squares - total**2 / count, 0) / (count - 1) / count)
