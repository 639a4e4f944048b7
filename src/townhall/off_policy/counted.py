"""Off-policy evaluation where states can be counted."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from ..core.spec import Spec
from ..envs.logs.episodes import LoggedEpisodes
from ..envs.logs.log import Log
from .estimator import Chooser, Estimator, OffPolicyEstimate

_REPLICATES = 40  # of the bootstrap: a standard error is then known to about a tenth
_RARE = 1e-3  # a state that is less likely than this keeps the actions that it had at an earlier step
_ENDED = -1


class CountedEstimator(Estimator):
    """The policy's exact return in the model that the counts make, which is tabular fitted Q evaluation.

    Its error comes from a Bayesian bootstrap over whole episodes (Rubin, 1981; Hao et al., 2021). The model's own
    error for the logged behaviour is added, which shows where the observation is not all that matters. In place of
    an action that was never taken in a state, the model has what the log did there.
    """

    def __init__(self, log: Log, episodes: LoggedEpisodes, spec: Spec, seed: tuple[int, ...]) -> None:
        super().__init__(log, episodes, spec, seed)
        self.states, state = np.unique(episodes.observation, axis=0, return_inverse=True)
        rows, count = episodes.complete, len(self.states)
        self.visits = np.zeros((count, spec.actions.count))
        np.add.at(self.visits, (state[rows], episodes.action[rows]), 1)
        self.behaviour = self.visits / np.maximum(self.visits.sum(axis=1, keepdims=True), 1)
        self.variety = float(((self.visits > 0).sum(axis=1) > 1)[state].mean())
        self.doubt = np.ptp(episodes.reward, axis=0)

        # Arrays end in an axis over replicates, of which the first is the log as it is.
        weights = np.random.default_rng(seed).exponential(size=(len(episodes), 1 + _REPLICATES))
        weights[:, 0] = 1

        def summed(groups: np.ndarray, among: np.ndarray, values: np.ndarray | float = 1.0) -> np.ndarray:
            cells = np.broadcast_to(values, len(among)), (groups, episodes.episode[among])
            return csr_array(cells, (groups.max() + 1, len(episodes))) @ weights

        self.pairs, pair = np.unique(state[rows] * spec.actions.count + episodes.action[rows], return_inverse=True)
        following = np.where(episodes.last[rows], _ENDED, state[rows + ~episodes.last[rows]])
        edges, edge = np.unique(np.c_[pair, following], axis=0, return_inverse=True)
        going, visits = np.flatnonzero(edges[:, 1] != _ENDED), summed(pair, rows)
        self.rewards = np.array([summed(pair, rows, paid) / visits for paid in episodes.reward[rows].T])
        self.sources, self.chances = edges[going, 0], (summed(edge, rows) / visits[edges[:, 0]])[going]
        self.arrivals = csr_array((np.ones(len(going)), (edges[going, 1], np.arange(len(going)))), (count, len(going)))
        starts = summed(state[episodes.starts], episodes.starts) / weights.sum(axis=0)
        self.start = np.pad(starts, [(0, count - len(starts)), (0, 0)])
        self.misfit = np.zeros(len(spec.goals))
        self.misfit = self._follow(lambda age, mass: self.behaviour).returns - self.returns.mean(axis=0)

    def estimate(self, choose: Chooser | None, draws: bool, calls: int) -> OffPolicyEstimate:
        if choose is None:
            shown = self.visits > 0
            return self._follow(lambda age, mass: shown / np.maximum(shown.sum(axis=1, keepdims=True), 1))
        chances = np.zeros_like(self.visits)

        def chances_at(age: int, mass: np.ndarray) -> np.ndarray:
            for state in np.flatnonzero((mass > _RARE) | ((mass > 0) & ~chances.any(axis=1))):
                times = 1 + int(draws * mass[state] * calls / self.horizon)
                taken = [choose(self.states[state], age) for _ in range(times)]
                chances[state] = np.bincount(taken, minlength=chances.shape[1]) / times
            return chances

        return self._follow(chances_at)

    def _follow(self, chances_at: Callable[[int, np.ndarray], np.ndarray]) -> OffPolicyEstimate:
        """`chances_at(age, mass[state])` gives the policy's `[state, action]`."""
        mass, owners = self.start, self.pairs // self.visits.shape[1]
        used, plainly, unsupported = np.zeros(self.rewards.shape[1:]), np.zeros(len(self.pairs)), 0.0
        usual, unknown = self.visits.flat[self.pairs] / self.visits.sum(), ~self.visits.any(axis=1)
        for age in range(self.horizon):
            chances, discount = chances_at(age, mass[:, 0]), self.spec.gamma**age
            beyond = 1 - (chances * (self.visits > 0)).sum(axis=1)
            taken = chances + beyond[:, None] * self.behaviour
            # Of a state that was only met at the time limit nothing is known, so any logged step stands in.
            flow = mass[owners] * taken.flat[self.pairs][:, None] + np.outer(usual, mass[unknown].sum(axis=0))
            used += discount * flow
            plainly += flow[:, 0]
            unsupported += discount * mass[:, 0] @ beyond.round(12)
            mass = self.arrivals @ (flow[self.sources] * self.chances)
        returns, duration = (self.rewards * used).sum(axis=1), used[:, 0].sum()
        # Kish's effective sample size, of the weights that the estimate gives to single steps.
        worth = duration / (used[:, 0] ** 2 / self.visits.flat[self.pairs]).sum()
        return OffPolicyEstimate(
            returns[:, 0],
            np.hypot(returns[:, 1:].std(axis=1, ddof=1), self.misfit),
            self.rewards[:, :, 0] @ plainly,
            plainly.sum(),
            min(worth, len(self.episodes)),
            unsupported,
            duration,
        )
