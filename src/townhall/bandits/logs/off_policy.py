"""What a fixed policy would have earned, estimated from a log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.showing import Shown
from ...errors import InputError, number
from ..bandit import Bandit
from ..config import BanditConfig
from ..context.choosing import MEANS
from ..exploring.estimates import MEAN, VALUE
from ..intervals import UNKNOWN, Interval, quantile
from ..live.choices import checked_contexts
from ..live.state import BanditState
from ..log_reading import LoggedChoices, LogReader
from .results import LogResult
from .weights import effective_size, weighted_mean, why_not

_ROWS_AT_ONCE = 1000  # bounds the memory that predictions for every arm take


@dataclass(frozen=True, repr=False)
class PolicyValue(LogResult, Shown):
    """A policy's mean reward per choice by three estimators, and the log's own, each by the reward's column.

    Where the log cannot tell, the three are NaN and `cannot_tell` says why.
    """

    rows: int
    effective_sample_size: float
    cannot_tell: str | None
    ips: dict[str, Interval]
    self_normalised: dict[str, Interval]
    doubly_robust: dict[str, Interval]
    logged: dict[str, Interval]

    def sources(self) -> dict[str, dict[str, Interval]]:
        estimators = {"IPS": self.ips, "self-normalised": self.self_normalised, "doubly robust": self.doubly_robust}
        return {"logged": self.logged} | estimators

    def sentences(self) -> list[str]:
        earned = ", ".join(f"{goal} {each}" for goal, each in self.doubly_robust.items())
        size = f"The {self.rows:,} rows amount to an effective sample of {self.effective_sample_size:,.0f}."
        return [self.cannot_tell] if self.cannot_tell else [f"The policy would have earned {earned}.", size]


def estimate(
    log: Any,
    policy: Any = None,
    *,
    arm: str = "arm",
    reward: str = "reward",
    probability: str | None = None,
    goals: Sequence[str] | None = None,
    context: int | Sequence[str] | None = None,
    policy_column: str | None = None,
    arms: Sequence[Any] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> PolicyValue:
    """What a fixed `policy` would have earned on the traffic in a log, whose columns are as for `replay`.

    The policy is an arm, a dict of shares by arm, a function from a context to either, or a `Bandit` as it stands,
    which must not have learned from this log. Or `policy_column` names the column with its arm for each row.

    With w = the policy's probability of the logged arm over the log's, IPS is mean(w r) (Horvitz and Thompson 1952),
    self-normalised is Σ w r / Σ w (Swaminathan and Joachims 2015), and doubly robust (Dudík, Langford and Li 2011) is
    mean(m(policy) + w (r − m(arm))). The model m is linear in the context, and fitted on the other half of the rows.
    """
    if (policy is None) == (policy_column is None):
        raise InputError("Give either a policy, or the policy_column that has its arm for each row.")
    if isinstance(policy, Bandit):
        arms = policy.arms if arms is None else arms
        context = policy._config().context if context is None else context
    if probability is None and (context is not None or policy_column):
        raise InputError("Name the log's probability column, since its choices may have depended on the context.")
    reader, goals = LogReader(log, decimal, sheet, arms), goals or [reward]
    past = reader.choices(arm, goals, probability, context)
    state = BanditState(BanditConfig.of(past.arms, context=context), 0)
    chosen, rows = np.fromiter(map(state.position, past.chosen), np.int64), len(past.chosen)
    for column in past.rewards.T:
        state.rewards.many(column)
    if policy_column:
        targets = [{state.position(each): 1.0} for each in reader.arms_in(policy_column)]
    else:
        targets = _targets(policy, past, state, reader.from_file)
    if len(targets) != rows:
        raise InputError("The log's columns differ in length.")

    chances = np.bincount(chosen)[chosen] / rows if past.probabilities is None else past.probabilities
    weights = np.array([target.get(at, 0.0) for target, at in zip(targets, chosen.tolist(), strict=True)]) / chances
    cannot_tell, even = why_not(weights), np.ones(rows)
    if never := set().union(*targets) - set(chosen.tolist()):
        cannot_tell = f"The log cannot tell: it never chose {state.arms[min(never)]!r}."
    ips, normalised, robust, logged = (dict.fromkeys(goals, UNKNOWN) for _ in range(4))
    for goal, rewards in zip(goals, past.rewards.T, strict=True):
        logged[goal] = weighted_mean(rewards, even, rewards)
        if not cannot_tell:
            normalised[goal] = plain = weighted_mean(rewards, weights, rewards)
            error = float(np.std(weights * (rewards - plain.estimate)) / weights.mean())
            expected, fitted = _cross_fitted(state, past, chosen, rewards, targets)
            ips[goal] = _like(plain, error, weights * rewards)
            robust[goal] = _like(plain, error, expected + weights * (rewards - fitted))
    return PolicyValue(rows, effective_size(weights), cannot_tell, ips, normalised, robust, logged)


def _targets(policy: Any, past: LoggedChoices, state: BanditState, from_file: bool) -> list[dict[int, float]]:
    """For each row, the policy's shares by the arm's position."""

    def shares_of(given: Any) -> dict[int, float]:
        shares = given if isinstance(given, Mapping) else {given: 1.0}
        found = {
            state.position(str(arm) if from_file and str(arm) in state.index else arm): number("A share", share, 0, 1)
            for arm, share in shares.items()
        }
        if abs(sum(found.values()) - 1) > 1e-6:
            raise InputError(f"A policy's shares must add up to 1, not {sum(found.values()):g}.")
        return {at: share for at, share in found.items() if share > 0}

    features = state.config.context
    if isinstance(policy, Bandit):
        bandit = policy
        policy = (lambda context: bandit.shares(context=context)) if bandit.features else bandit.shares()
    if not callable(policy):
        return [shares_of(policy)] * len(past.chosen)
    if features is None:
        raise InputError("A policy that is a function needs context=, the log's columns to give it.")
    named = isinstance(features, tuple)
    return [shares_of(policy(dict(zip(features, each, strict=True)) if named else each)) for each in past.contexts]  # type: ignore[arg-type]


def _cross_fitted(
    blank: BanditState, past: LoggedChoices, chosen: np.ndarray, rewards: np.ndarray, targets: list[dict[int, float]]
) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the model's reward under the policy and for the logged arm. No row's model has seen it."""
    expected, fitted = np.empty(len(chosen)), np.empty(len(chosen))
    contexts, halves = checked_contexts(blank, past.contexts), np.arange(len(chosen)) % 2
    for half in 0, 1:
        state, learned, held = (
            BanditState(blank.config, 0),
            np.flatnonzero(halves != half),
            np.flatnonzero(halves == half),
        )
        state.record_many(chosen[learned], rewards[learned, None], [contexts[row] for row in learned])
        for part in np.array_split(held, -(-len(held) // _ROWS_AT_ONCE)):
            if policy := state.contextual:
                means = policy.predicted(np.array([policy.encoder.row(contexts[row]) for row in part]))[:, MEANS, 0]
            else:
                values = np.where(state.counts > 0, state.table[VALUE], state.head[MEAN])
                means = np.broadcast_to(values, (len(part), len(values)))
            fitted[part] = means[np.arange(len(part)), chosen[part]]
            expected[part] = [
                sum(share * each[at] for at, share in targets[row].items())
                for row, each in zip(part.tolist(), means.tolist(), strict=True)
            ]
    return expected, fitted


def _like(plain: Interval, error: float, terms: np.ndarray) -> Interval:
    """The mean of `terms`, with the lopsided interval of `plain`, whose own terms have the deviation `error`.

    It shrinks with a smaller deviation, and a larger one adds to it. An interval from the terms alone would be far too
    short where the rewards are rare.
    """
    mean, spread = float(terms.mean()), float(terms.std())
    ratio = min(spread / error, 1.0) if error > 0 else 1.0
    further = float(quantile(len(terms) - 1)) * np.sqrt(max(spread**2 - error**2, 0) / len(terms))
    below, above = np.hypot(ratio * np.array([plain.estimate - plain.low, plain.high - plain.estimate]), further)
    return Interval(mean, float(mean - below), float(mean + above))
