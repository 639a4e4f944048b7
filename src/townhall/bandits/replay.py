"""What another explorer would have earned, estimated from a log."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..core.showing import Shown
from ..rules.explorers import Explorer
from ..rules.streams import new_stream, settle_seed
from .explorers import label
from .intervals import mean_interval
from .logs import read_log
from .setup import Setup
from .state import ALL, State


class Estimate(NamedTuple):
    """A mean reward per choice, with its 95% interval. NaN where too few rows counted."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class Replay(Shown):
    """By the reward's column: what the explorer would have `earned`, and what was `logged`.

    Of the log's `rows`, `counted` went into `earned`, which therefore describes a run of that many choices.
    """

    explorer: str
    seed: int
    rows: int
    counted: int
    earned: dict[str, Estimate]
    logged: dict[str, Estimate]

    def to_frame(self) -> Any:
        """A row for each goal's logged and earned estimate."""
        import pandas

        sources = {"logged": self.logged, "earned": self.earned}
        rows = [[goal, source, *each[goal]] for goal in self.earned for source, each in sources.items()]
        return pandas.DataFrame(rows, columns=["goal", "source", *Estimate._fields])


def replay(
    log: Any,
    explorer: Explorer | None = None,
    *,
    arm: str = "arm",
    reward: str = "reward",
    probability: str | None = None,
    seed: int | None = None,
    **options: Any,
) -> Replay:
    """Run a new bandit through a log; a row counts, and is learned from, when the bandit picks the logged arm.

    `log`, the columns and the options are as for `Bandit.from_log`. `probability` names the column with each logged
    choice's probability; without it, an arm's probability is taken to be its frequency in the log.
    """
    reading = {name: options.pop(name, None) for name in ("decimal", "sheet", "arms")}
    past = read_log(log, arm, options.get("goals") or [reward], probability, **reading)
    seed = settle_seed(seed)
    state = State(Setup.of(past.arms, explorer=explorer, **options), seed)
    rewards, rows, frequency = state.checked_many(past.rewards), len(past.chosen), Counter(past.chosen)
    legal = state.mask(frequency) if len(frequency) < len(past.arms) else ALL  # the log says nothing of other arms
    chances = past.probabilities
    if chances is None:
        chances = np.array([frequency[each] for each in past.chosen]) / rows

    # Arms that the log favoured are thinned out, and those that it slighted weigh more, so neither biases the mean.
    odds = min(1 / len(frequency), chances.max()) / chances
    counted = []
    for row in np.flatnonzero(np.random.default_rng(new_stream(seed, 1)).random(rows) < odds).tolist():
        at = state.index[past.chosen[row]]
        if state.draw(legal)[0] == at:
            state.record(at, rewards[row].tolist())
            counted.append(row)

    earned, logged = {}, {}
    for goal, column in zip(state.setup.goals or [reward], rewards.T, strict=True):
        binary = bool(np.isin(column, (0, 1)).all())
        earned[goal] = _estimate(column[counted], np.maximum(odds[counted], 1), binary)
        logged[goal] = _estimate(column, np.ones(rows), binary)
    return Replay(label(state.setup.explorer), seed, rows, len(counted), earned, logged)


def _estimate(rewards: np.ndarray, weights: np.ndarray, binary: bool) -> Estimate:
    if not len(rewards):
        return Estimate(np.nan, np.nan, np.nan)
    mean = np.average(rewards, weights=weights)
    variance = np.average((rewards - mean) ** 2, weights=weights**2)
    size = weights.sum() ** 2 / (weights**2).sum()
    if binary and variance > mean * (1 - mean):  # Wilson's interval does not see that the heavy rows vary more
        size *= mean * (1 - mean) / variance
    low, high = mean_interval(mean, variance, size, binary)
    return Estimate(float(mean), float(low), float(high))
