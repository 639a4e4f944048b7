"""Off-policy evaluation where states cannot be counted."""

import numpy as np

from ..core.intervals import Z, student
from ..core.spec import Spec
from ..envs.logs.episodes import LoggedEpisodes
from ..envs.logs.log import Log
from .counterfactual import Counterfactuals
from .ensemble import MEMBERS
from .estimator import Chooser, Estimator, OffPolicyEstimate
from .propensities import Propensities

_FEWEST_REPLAYED = 10  # episodes, however long they are
_SHARED_ERROR = 0.07  # of the change that the models predict: all alike go straight on where the log thins out
_MARGIN = 0.1  # of a number's range in the log: a state that lies further beyond it is not supported


class ReplayEstimator(Estimator):
    """Counterfactual policy evaluation: the mean return of logged episodes that are played again under the policy.

    Its error adds the spread over episodes to that over the models of an ensemble, and an error that they all share.
    """

    least_variety = 0.5  # a rule without any chance in it still seems to vary near the borders between its actions

    def __init__(self, log: Log, episodes: LoggedEpisodes, spec: Spec, seed: tuple[int, ...]) -> None:
        super().__init__(log, episodes, spec, seed)
        random = np.random.default_rng(seed)
        self.counterfactuals = Counterfactuals(episodes, spec, random)
        self.coding = self.counterfactuals.coding
        self.propensities = Propensities(episodes, self.coding, random)
        self.order, self.variety = random.permutation(len(episodes)), self.propensities.variety
        seen, reward = episodes.observation, episodes.reward
        self.doubt = Z * reward.std(axis=0) if self.varied else np.ptp(reward, axis=0)
        margin = _MARGIN * np.ptp(seen, axis=0)
        self.low, self.high = seen.min(axis=0) - margin, seen.max(axis=0) + margin

    def estimate(self, choose: Chooser | None, draws: bool, calls: int) -> OffPolicyEstimate:
        length = min(self.episodes.lengths.mean(), self.horizon)
        replayed = self.order[: max(int(calls / MEMBERS / length), _FEWEST_REPLAYED)]
        discounted, plain = self._replay(choose, replayed)
        returns, logged, count = discounted[..., 2:], self.returns, len(replayed)
        # The episodes that were not replayed still say how lucky those were that were: a regression estimator.
        own, theirs = (each - each.mean(axis=0) for each in (returns.mean(axis=0), logged[replayed]))
        slope = ((own * theirs).sum(axis=0) / np.maximum((theirs**2).sum(axis=0), np.finfo(float).tiny)).clip(0, 1)
        luck = slope * (logged[replayed].mean(axis=0) - logged.mean(axis=0))
        sampling = (own - slope * theirs).var(axis=0, ddof=1) / count + slope**2 * logged.var(axis=0) / len(logged)
        disagreement = returns.mean(axis=1).std(axis=0, ddof=1) * student(MEMBERS - 1) / Z
        modelling = np.hypot(disagreement, _SHARED_ERROR * (returns - logged[replayed]).mean(axis=(0, 1)))
        (duration, unsupported), (length, _, *totals) = discounted.mean(axis=(0, 1))[:2], plain.mean(axis=(0, 1))
        return OffPolicyEstimate(
            returns.mean(axis=(0, 1)) - luck,
            np.sqrt(sampling + modelling**2),
            np.array(totals) - luck * length / duration,
            length,
            len(logged),
            unsupported,
            duration,
        )

    def _replay(self, choose: Chooser | None, replayed: np.ndarray) -> np.ndarray:
        """`[discounted and plain, member, episode, ...]`: the sums of steps, unsupported steps and each reward."""
        random, sums = np.random.default_rng(self.seed), np.zeros((2, MEMBERS, len(replayed), 2 + len(self.spec.goals)))
        unsupported = np.zeros(sums.shape[1:3])

        def act(rows: np.ndarray, going: np.ndarray, age: int) -> np.ndarray:
            support = self.propensities.at(self.coding.state(rows[going], age))
            action = support.drawn(random) if choose is None else np.array([choose(row, age) for row in rows[going]])
            unsupported[going] = ~support.holds(action) | ((rows < self.low) | (rows > self.high)).any(axis=-1)[going]
            return action

        for played in self.counterfactuals.replay(self.episodes.starts[replayed], act, self.horizon, self.seed):
            counted = np.dstack([played.going, unsupported, played.reward]) * played.going[..., None]
            sums += [self.spec.gamma**played.step * counted, counted]
        return sums
