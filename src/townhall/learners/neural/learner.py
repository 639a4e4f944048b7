"""The neural learner: it explores under one weighting after another, and learns for all of them from every step."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.learner import Focus, Learner
from ...core.mixture import Constant
from ...core.policy import Policy
from ...core.settings import Settings
from ...core.spec import Spec
from ...core.transitions import Transitions
from .batches import BATCH
from .exploring import ExploringPolicy, ExploringTurn, draw_shares
from .imitation import TRUSTS, with_trust
from .policy import NetworkPolicy
from .schedule import Pace, pace_at, rehearsal_pace, rehearsals_for
from .value_scale import gammas_of

if TYPE_CHECKING:  # it brings JAX, which loading a policy must not wait for
    from .fitting import Fitting

_FIRST_STEPS, _FIRST_SHARE = 1_000, 0.1  # random steps that shape the networks, and their most of the budget


class NeuralLearner(Learner):
    """Off-policy learning of a value per goal by one network that is given the weights (Abels et al., 2019).

    It uses double Q-learning for discrete actions, and TD3 for continuous ones. Curiosity is one more goal, which is
    paid for novelty (Badia et al., 2020). It has a say while exploring, and none in a response.
    """

    def __init__(self, spec: Spec, settings: Settings, run: int = 0) -> None:
        super().__init__(spec, settings, run)
        self.random = np.random.default_rng(self.stream)
        self.fitting: Fitting | None = None
        self.waiting: list[Transitions] = []  # to be stored together
        self.demonstrated: list[bool] = []  # for each of their steps
        self.imitates = spec.baseline is not None
        self.requests = np.zeros((0, len(spec.goals)))
        self.steps, self.trained_at = 0, 0.0  # the steps so far, and those whose updates have been made
        self.due = min(_FIRST_STEPS, _FIRST_SHARE * (settings.steps or np.inf))  # the step of the next updates
        self.episode_start = self.longest = 0
        self.turn: ExploringTurn | None = None
        self._acting: NetworkPolicy | None = None

    def explore(self, observation: np.ndarray, legal: np.ndarray | None) -> Any:
        actions, random, turn = self.spec.actions, self.random, self.turn
        if self.fitting is None:
            return actions.at_random(legal, random.random)
        if turn is None or turn.over:
            pace, self._acting = self._pace(), None
            (shares,) = self._drawing(pace)(random, 1)
            turn = self.turn = ExploringTurn.drawn(random, shares, pace.epsilon)
        if (action := turn.stray(actions, observation, legal, random)) is not None:
            return action
        policy = self._acting = self._acting or self.fitting.policy(turn.shares, "online")
        return turn.follow(policy, observation, legal, random, self.stream)

    def exploring_policy(self) -> Policy:
        if self.fitting is None:
            return Constant(self.spec, {"action": -1})
        pace, network = self._pace(), self.fitting.policy(np.zeros(0), "online").parameters
        return ExploringPolicy(self.spec, {"network": network, "draw": self._drawing(pace), "epsilon": pace.epsilon})

    def update(self, transitions: Transitions, demonstrated: bool = False) -> None:
        self.waiting.append(transitions.copy())
        self.demonstrated += [demonstrated] * transitions.steps
        self.steps += transitions.steps
        if self.steps >= self.due:
            self._learn()

    def imitate(self, transitions: Transitions) -> None:
        self.update(transitions, True)

    def start_from(self, logged: Transitions) -> None:
        """It imitates the logged behaviour too. The step size stays high, as there is more to come."""
        self._remember(logged)
        self._rehearse(rehearsals_for(logged.steps) // 2, rehearsal_pace(0, self._horizon()))

    def end_episode(self) -> None:
        self.longest = max(self.longest, self.steps - self.episode_start)
        self.turn, self.episode_start = None, self.steps

    def focus(self, focus: Focus) -> None:
        self.requests = focus.weights.copy()

    def proposals(self) -> Sequence[Policy]:
        """The last request again, held more and more closely to the user's controller."""
        return [
            self.best_response(weights, trust) for weights in self.requests[-1:] for trust in TRUSTS * self.imitates
        ]

    def best_response(self, weights: np.ndarray, trust: float = 0.0) -> Policy:
        if self.fitting:
            shares = np.r_[self.fitting.scale.shares(np.asarray(weights, float)), 0]
            return self.fitting.policy(with_trust(shares, trust) if self.imitates else shares, "target")
        if not self.waiting:
            return Constant(self.spec, {"action": -1})
        early = NeuralLearner(self.spec, self.settings, self.run)  # so that asking changes nothing
        early.due = 0
        early.update(Transitions.joined(self.waiting))
        return early.best_response(weights)

    def change_goals(self, spec: Spec, settings: Settings, kept: Sequence[int | None]) -> None:
        if self.waiting:
            self._learn()
        if self.fitting:
            self.fitting.change_goals(spec, kept, self.random)
        self.spec, self.settings, self.requests = spec, settings, np.zeros((0, len(kept)))
        self.turn = self._acting = None

    def state(self) -> dict[str, Any]:
        return super().state() | {
            "random": self.random.bit_generator.state,
            "fitting": self.fitting and self.fitting.state(),
            "waiting": [Transitions.joined(self.waiting)._asdict()] if self.waiting else [],
            "demonstrated": np.array(self.demonstrated, bool),
            "turn": self.turn and asdict(self.turn),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        from .fitting import Fitting

        rest = dict(state)
        self.random.bit_generator.state, fitting, turn = rest.pop("random"), rest.pop("fitting"), rest.pop("turn")
        self.fitting, self.turn = (
            fitting and Fitting.from_state(self.spec, fitting),
            turn and ExploringTurn(**copy.deepcopy(turn)),
        )
        self.waiting, self._acting = [Transitions(**steps) for steps in rest.pop("waiting")], None
        self.demonstrated = rest.pop("demonstrated").tolist()
        super().restore(rest)

    def _learn(self) -> None:
        from .fitting import Fitting

        steps, random, pace = Transitions.joined(self.waiting), self.random, self._pace()
        fitting = self.fitting = self.fitting or Fitting.of(self.spec, steps, random, self.imitates)
        fitting.store(steps, random, np.array(self.demonstrated))
        self.waiting, self.demonstrated, self._acting = [], [], None
        stride = fitting.updates / pace.updates  # steps that pay for one call
        while self.trained_at + stride <= self.steps:
            fitting.train(self._drawing(pace)(random, fitting.updates * BATCH), pace, random, self.settings.device)
            self.trained_at += stride
        self.due = self.trained_at + stride

    def _remember(self, logged: Transitions) -> None:
        from .fitting import Fitting

        self.imitates, self.fitting = True, Fitting.of(self.spec, logged, self.random, True)
        self.fitting.store(logged, self.random, True)
        self.longest = logged.steps // max(int((logged.terminated | logged.truncated).sum()), 1)

    def _rehearse(self, updates: int, pace: Pace) -> None:
        """Make updates that no step has paid for."""
        fitting, random = self.fitting, self.random
        assert fitting
        for _ in range(0, updates, fitting.updates):
            fitting.train(self._drawing(pace)(random, fitting.updates * BATCH), pace, random, self.settings.device)
        fitting.trainer.finish()

    def _drawing(self, pace: Pace) -> Callable[[np.random.Generator, int], np.ndarray]:
        assert self.fitting
        return partial(draw_shares, weights=self.requests, scale=self.fitting.scale, pace=pace, imitates=self.imitates)

    def _pace(self) -> Pace:
        return pace_at(self.steps, self.settings.steps, self._horizon())

    def _horizon(self) -> float:
        return min(max(self.longest, self.steps - self.episode_start), 1 / (1 - gammas_of(self.spec).max()))
