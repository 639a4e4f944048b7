"""Which weights to learn for, and how to stray from the best action under them."""

import zlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...core.actions import Actions, ContinuousActions
from ...core.policy import Policy
from .imitation import draw_trusts, with_trust
from .policy import NetworkPolicy
from .schedule import Pace
from .value_scale import ValueScale

_ALONE = 0.6  # of the weights that are not near a request, those that are one goal's own. The rest are spread evenly.
_CONCENTRATION, _LEAST = 30.0, 0.1  # of the Dirichlet around a request, whose shares then vary by about 0.08
_TURN = 200  # steps for which one weighting explores, unless the episode ends first
_LONGEST_HOLD, _MEAN_HOLD = 32, 3.0  # steps for which a random action is repeated
_CIRCLES, _RESTLESS = 4, 0.5  # a turn that has been at one observation so often is stuck, and strays with this chance
_CALMEST = 0.1  # each turn's ε lies between this share of the schedule's and all of it (Horgan et al., 2018)
_RARER = 0.1  # continuous actions stray so much less often: noise explores for them, and a jolt can end an episode
_LEAST_NOISE, _MORE_NOISE = 0.1, 0.4  # on a continuous action, in half-ranges: always, and for an ε of 1


def draw_shares(
    random: np.random.Generator,
    count: int,
    weights: np.ndarray,
    scale: ValueScale,
    pace: Pace,
    imitates: bool = False,
) -> np.ndarray:
    """`[count, goal and curiosity]`, around the requested `weights[request, goal]`, if there are any.

    Some heed curiosity too, as do all that are for goals whose reward has yet to be found.
    A network that `imitates` gets its trust as well.
    """
    requests = scale.shares(weights if len(weights) else 1 / scale.divisor[None])
    goals, kind = requests.shape[1], random.random(count)
    asked = np.minimum(random.integers(len(requests) + 1, size=count), len(requests) - 1)  # the last counts twice
    near = _CONCENTRATION * np.abs(requests)[asked] + _LEAST
    shares = random.standard_gamma(np.where(kind[:, None] < pace.asked, near, 1.0))
    alone = kind > 1 - _ALONE * (1 - pace.asked)
    shares[alone] = random.integers(goals, size=(alone.sum(), 1)) == np.arange(goals)
    shares = scale.shares(shares / scale.divisor)
    curiosity = (random.random((count, 1)) < pace.curious) * random.random((count, 1))
    curiosity[~shares.any(axis=1)] = 1
    shares = np.hstack([(1 - curiosity) * shares, curiosity]).astype(np.float32)
    return with_trust(shares, draw_trusts(random, count)) if imitates else shares


@dataclass(eq=False)
class ExploringTurn:
    """εz-greedy (Dabney et al., 2021): a random action is held for n steps with chance ∝ 1/n², so it gets somewhere.

    The action `held` is due for `hold` more steps. `met` has a checksum of each observation in this turn.
    """

    shares: np.ndarray
    epsilon: float
    held: Any = 0
    hold: int = 0
    met: list[int] = field(default_factory=list)

    @classmethod
    def drawn(cls, random: np.random.Generator, shares: np.ndarray, epsilon: float) -> "ExploringTurn":
        return cls(shares, epsilon * _CALMEST ** random.random())

    @property
    def over(self) -> bool:
        return len(self.met) >= _TURN

    def stray(self, actions: Actions, seen: np.ndarray, legal: np.ndarray | None, random: np.random.Generator) -> Any:
        """A random action, or None where the best one is due."""
        place = zlib.crc32(seen.astype(np.float32).tobytes())
        chance = self.epsilon / (self.epsilon + _MEAN_HOLD * (1 - self.epsilon))  # so that ε of all steps stray
        chance = max(chance * (_RARER if actions.continuous else 1), _RESTLESS * (self.met.count(place) >= _CIRCLES))
        self.met.append(place)
        if self.hold and (legal is None or legal[self.held]):
            self.hold -= 1
        elif random.random() < chance:
            self.held, self.hold = actions.at_random(legal, random.random), min(int(random.zipf(2)), _LONGEST_HOLD) - 1
        else:
            self.hold = 0
            return None
        return self.held

    def follow(
        self, policy: NetworkPolicy, seen: np.ndarray, legal: Any, random: np.random.Generator, stream: np.ndarray
    ) -> Any:
        """The best action, with noise if it is continuous."""
        if not isinstance(actions := policy.spec.actions, ContinuousActions):
            return policy.choose(seen, legal, 0, stream)
        best = policy.unit_action(seen).clip(-1, 1)
        return actions.from_unit(best + random.normal(0, _LEAST_NOISE + _MORE_NOISE * self.epsilon, len(best)))


class ExploringPolicy(Policy):
    """Explores as the learner does, by a "network" that stays as it is. "draw" is `draw_shares`, for any `random`."""

    turn: ExploringTurn

    def reseed(self, seed: int, run: int, *purpose: int) -> None:
        super().reseed(seed, run, *purpose)
        self.random = np.random.default_rng(self.stream)

    def choose(self, observation: np.ndarray, legal: np.ndarray | None, age: int, stream: np.ndarray) -> Any:
        if not age or self.turn.over:
            (shares,) = self.parameters["draw"](self.random, 1)
            self.turn = ExploringTurn.drawn(self.random, shares, self.parameters["epsilon"])
            self.acting = NetworkPolicy(self.spec, {**self.parameters["network"], "shares": shares})
        action = self.turn.stray(self.spec.actions, observation, legal, self.random)
        return self.turn.follow(self.acting, observation, legal, self.random, stream) if action is None else action
