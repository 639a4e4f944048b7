"""What another explorer would have earned, estimated from a log."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.showing import Shown
from ...rules.explorers import Explorer
from ...rules.streams import new_stream, settle_seed
from ..config import BanditConfig
from ..exploring.estimates import WAITING
from ..exploring.registry import label
from ..intervals import UNKNOWN, Interval
from ..live.choices import checked_contexts
from ..live.state import ALL, BanditState
from ..log_reading import reader_for
from .results import LogResult
from .weights import effective_size, weighted_mean, why_not


@dataclass(frozen=True, repr=False)
class Replay(LogResult, Shown):
    """By the reward's column: what the explorer would have `earned`, and what was `logged`.

    Of the log's `rows`, `counted` went into `earned`, which therefore describes a run of that many choices. Where the
    log cannot tell, `earned` is NaN and `cannot_tell` says why.
    """

    explorer: str
    seed: int
    rows: int
    counted: int
    effective_sample_size: float
    cannot_tell: str | None
    earned: dict[str, Interval]
    logged: dict[str, Interval]

    def sources(self) -> dict[str, dict[str, Interval]]:
        return {"logged": self.logged, "earned": self.earned}

    def sentences(self) -> list[str]:
        earned = ", ".join(f"{goal} {each}" for goal, each in self.earned.items())
        return [
            self.cannot_tell or f"{self.explorer} would have earned {earned}.",
            f"{self.counted:,} of {self.rows:,} rows counted, for an effective sample of "
            f"{self.effective_sample_size:,.0f}. Seed {self.seed}.",
        ]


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

    This is the replay method of Li, Chu, Langford and Wang (2011). `log`, the columns and the options are as for
    `Bandit.from_log`. `probability` names the column with each logged choice's probability; without it, an arm's
    probability is taken to be its frequency in the log.
    """
    goals = options.get("goals") or [reward]
    past = reader_for(log, options).choices(arm, goals, probability, options.get("context"))
    seed = settle_seed(seed)
    state = BanditState(BanditConfig.of(past.arms, explorer=explorer, **options), seed)
    rewards, contexts = state.rewards.many(past.rewards), checked_contexts(state, past.contexts)
    rows, frequency = len(past.chosen), Counter(past.chosen)
    legal = state.mask(frequency) if len(frequency) < len(past.arms) else ALL  # the log says nothing of other arms
    chances = past.probabilities
    if chances is None:
        chances = np.array([frequency[each] for each in past.chosen]) / rows

    # Arms that the log favoured are thinned out, and those that it slighted weigh more, so neither biases the mean.
    rate = min(1 / len(frequency), chances.max())
    odds, weights = rate / chances, np.zeros(rows)
    for row in np.flatnonzero(np.random.default_rng(new_stream(seed, 1)).random(rows) < odds).tolist():
        at = state.draw(legal, contexts[row])[0]
        state.tables[:, WAITING, at] = 0  # a row that does not count is not a reward on its way
        if at == state.index[past.chosen[row]]:
            state.record(at, rewards[row].tolist(), context=contexts[row])
            weights[row] = max(odds[row], 1) / rate

    cannot_tell, earned, logged = why_not(weights), {}, {}
    for goal, column in zip(goals, rewards.T, strict=True):
        earned[goal] = UNKNOWN if cannot_tell else weighted_mean(column, weights, column)
        logged[goal] = weighted_mean(column, np.ones(rows), column)
    counted, size = int(np.count_nonzero(weights)), effective_size(weights)
    return Replay(label(state.config.explorer), seed, rows, counted, size, cannot_tell, earned, logged)
