"""What the estimators share: asking any policy for its actions, and turning their findings into a `Score`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..core.intervals import Z
from ..core.mixture import Mixture
from ..core.policy import Policy
from ..core.scores import Score
from ..core.spec import Spec
from ..core.statistics import horizon_of
from ..envs.logs.episodes import LoggedEpisodes
from ..envs.logs.log import Log
from ..errors import InputError

Chooser = Callable[[np.ndarray, int], Any]  # from a row and its age to the number of one of the log's actions
_NOTHING_LEFT = 1e-4  # the discount from which the rest of an episode is taken to bring what it did in the log


class OffPolicyEstimate(NamedTuple):
    """By goal: the discounted return, its standard `error`, and the plain `totals` in an episode of `length` steps.

    It is worth as much as so many `episodes` of the policy's own. `unsupported` is the discounted number of steps in an
    episode on which the policy takes an action that the log does not show there, and `duration` that of all its steps.
    """

    returns: np.ndarray
    error: np.ndarray
    totals: np.ndarray
    length: float
    episodes: float
    unsupported: float = 0.0
    duration: float = 1.0


class Judged(NamedTuple):
    """A policy's `score`, whose errors allow for the share of its steps that are `unsupported`.

    Those of `modelled` do not: they take the model's word for such steps.
    """

    score: Score
    modelled: Score
    unsupported: float


class Estimator:
    """Scores policies on `episodes` of a `log`, whose costs are negated. A subclass gives `estimate`.

    `variety` is the share of those steps at which the log shows more than one action. Unless it is above
    `least_variety`, the log holds only one action for each state. `doubt` is by goal: how wrong the reward of one
    unsupported step may be.
    """

    variety: float
    doubt: np.ndarray
    least_variety = 0.0

    def __init__(self, log: Log, episodes: LoggedEpisodes, spec: Spec, seed: tuple[int, ...]) -> None:
        self.log, self.episodes, self.spec, self.seed = log, episodes, spec, seed
        self.horizon = min(episodes.horizon, horizon_of(spec.gamma, _NOTHING_LEFT))
        self.returns = episodes.returns(spec.gamma, self.horizon)
        self.rest = (episodes.returns(spec.gamma) - self.returns).mean(axis=0)

    @property
    def varied(self) -> bool:
        return self.variety > self.least_variety

    def estimate(self, choose: Chooser | None, draws: bool, calls: int) -> OffPolicyEstimate:
        """With about so many `calls` to a policy, which `draws` or not. None takes any supported action at random."""
        raise NotImplementedError

    def score(self, policy: Policy | None, calls: int) -> Judged:
        if isinstance(policy, Mixture) and not policy.stepwise:
            # The members are estimated from the same episodes, so their errors add up, and do not average out.
            members = [self._estimate(member, calls) for member in policy.members]
            found = OffPolicyEstimate(*(policy.shares @ np.array(part) for part in zip(*members, strict=True)))
        else:
            found = self._estimate(policy, calls)
        widened = self._scored(found._replace(error=found.error + found.unsupported * self.doubt / Z))
        return Judged(widened, self._scored(found), float(found.unsupported / found.duration))

    def logged(self) -> Score:
        """Of the behaviour that made the log: no estimate, but the mean of what it got."""
        episodes, count = self.episodes, len(self.episodes)
        error = self.returns.std(axis=0, ddof=1) / np.sqrt(count)
        totals, length = episodes.reward.sum(axis=0) / count, episodes.steps / count
        return self._scored(OffPolicyEstimate(self.returns.mean(axis=0), error, totals, length, count))

    def _estimate(self, policy: Policy | None, calls: int) -> OffPolicyEstimate:
        draws = policy is None or bool(policy.stepwise or policy.random_rate or policy.spec.baseline)
        return self.estimate(self._chooser(policy) if policy else None, draws, calls)

    def _scored(self, found: OffPolicyEstimate) -> Score:
        """A goal whose rewards all have one sign keeps it."""
        reward, count = self.episodes.reward, max(round(found.episodes), 2)
        low, high = np.where(reward.min(axis=0) < 0, -np.inf, 0), np.where(reward.max(axis=0) > 0, np.inf, 0)
        returns, steps = (found.returns + self.rest).clip(low, high), max(round(count * found.length), 1)
        # The policy's own best and worst episodes are unknown, so they lie as far out as the log's did.
        ends = returns + np.array([self.returns.min(axis=0), self.returns.max(axis=0)]) - self.returns.mean(axis=0)
        ends = np.c_[ends.clip(low, high), [0, 0]].T
        per_step = np.r_[found.totals.clip(low, high) * count / steps, 0]
        error, extremes = np.r_[found.error, 0], np.array([ends, ends])  # the last column is for an overall score
        return Score(np.r_[returns, 0], error, per_step, 0 * per_step, np.zeros(0), count, steps, 1, extremes)

    def _chooser(self, policy: Policy) -> Chooser:
        log, actions, policy = self.log, policy.spec.actions, policy.fork(self.seed[0], 0)
        numbers = {theirs: own for own, theirs in enumerate(log.numbers_among(actions, "the policy"))}
        seen = log.observations_for(policy.spec)

        def choose(row: np.ndarray, age: int) -> Any:
            policy.age = age
            number = actions.number(action := policy.act(seen(row)))
            if actions.continuous:
                return number
            if number not in numbers:
                raise InputError(
                    f"The policy takes the action {action!r}, which the log never shows. To have it counted as "
                    "unsupported, list all the actions: Log(actions=...), or --actions."
                )
            return numbers[number]

        return choose
