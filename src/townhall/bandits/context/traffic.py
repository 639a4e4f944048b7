"""The compromise between several goals over the whole traffic, for which the recent contexts stand.

A goal can give way for visitors who matter little to it, and have its way for others. That is far better for every
goal than a compromise in each context. The best policy is a mix of a few that each seek a weighted sum of the goals,
and column generation finds them (as in Agarwal et al. 2018, and Le, Voloshin and Yue 2019).
"""

from collections.abc import Callable

import numpy as np

from ...compromise.master import Mix, best_mix
from ...core.preferences import Preferences
from ..evidence import GoalEvidence, TradeOff

ROUNDS = 6  # of column generation at most; the gains of later ones are lost in the noise of the sample
GAIN = 0.005  # of unhappiness, below which a new policy is not worth another round


class TrafficCompromise:
    """For `means[context, goal, arm]`. `shares_under(mix)` gives [context, arm], with the exploring included.

    `evidence` is about each arm's mean over all the traffic.
    """

    def __init__(
        self,
        means: np.ndarray,
        legal: np.ndarray,
        evidence: GoalEvidence,
        preferences: Preferences,
        shares_under: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        self.means, self.evidence, self.preferences, self.shares_under = means, evidence, preferences, shares_under
        best = np.where(legal[:, None], means, -np.inf).max(axis=2).mean(axis=0)
        self.scale = evidence.scale(best, self._returns(legal / legal.sum(axis=1, keepdims=True)), preferences)
        self.span = self.scale.best - self.scale.random

    def solve(self) -> tuple[np.ndarray, Mix]:
        """Rows of a share and a weight per goal, and the master program's account of them."""
        units = self.scale.units(self.scale.best[None])
        weights = [*np.diag(1 / units), self.preferences.priorities / self.preferences.priorities.max() / units]
        returns = [self._returns_of(each) for each in weights]
        for _ in range(ROUNDS):
            mix, known = best_mix(returns, self.scale), np.array(returns)
            for prices in mix.prices[mix.prices.any(axis=1)]:
                prices = prices / (prices @ units)
                if (found := self._returns_of(prices)) @ prices > (np.array(returns) @ prices).max() + GAIN:
                    weights.append(prices)
                    returns.append(found)
            if len(returns) == len(known):
                break
        else:
            mix = best_mix(returns, self.scale)
        return np.c_[mix.shares, weights / np.max(weights, axis=1, keepdims=True)], mix

    def trade_off(self, mix: np.ndarray) -> TradeOff:
        """What the policies in `mix` bring each goal."""
        evidence, nearest = self.evidence, self.solve()[1]
        undetermined = evidence.unsettled(self.preferences, self.span).sum(axis=0) > 0
        own = np.array([self._returns_of(each) for each in np.diag(1 / self.scale.units(self.scale.best[None]))])
        lost = own.diagonal() - nearest.returns  # to the other goals, and not to exploring
        return TradeOff(
            best=self.scale.best,
            random=self.scale.random,
            got=self._returns(self.shares_under(mix)),
            tolerances=evidence.tolerances(self.preferences),
            undetermined=undetermined,
            shortfall=nearest.shortfall,
            floors_out_of_reach=bool((nearest.shortfall > evidence.z * evidence.errors.max(axis=0)).any()),
            conflict=bool((lost > evidence.z * evidence.errors.min(axis=0)).any()),
        )

    def _returns_of(self, weights: np.ndarray) -> np.ndarray:
        return self._returns(self.shares_under(np.r_[1.0, weights / weights.max()][None]))

    def _returns(self, shares: np.ndarray) -> np.ndarray:
        return np.einsum("cga,ca->g", self.means, shares) / len(shares)
