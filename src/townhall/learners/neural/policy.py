"""A trained network as a policy. It acts through NumPy alone."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ...core.actions import ContinuousActions
from ...core.explanation import Explanation
from ...core.policy import Policy
from ...core.spec import Spec
from ...rules.ties import pick_top
from .batches import GAP, WIDEST_GAP, supplied_bonus
from .inputs import Inputs
from .network import Folded, by_action, forward, parts_of
from .value_scale import ValueScale

_CONTRASTS = 3  # without them, a goal that gets its wish would seem to have no preference


class NetworkPolicy(Policy, kind="neural"):
    """The action that is best under `parameters["shares"]`: the "critic" picks it, or the "actor" if it is continuous.

    The other parameters are the fields of the "inputs" and of the value "scale", and whether learning was "masked".
    """

    def __init__(self, spec: Spec, parameters: Mapping[str, Any]) -> None:
        super().__init__(spec, parameters)
        self.inputs, self.scale = Inputs(**parameters["inputs"]), ValueScale(**parameters["scale"])
        self.shares = parameters["shares"]

    @classmethod
    def from_parameters(cls, spec: Spec, parameters: Mapping[str, Any], functions: Mapping[str, Any]) -> Policy:
        policy = cls(spec, parameters)
        with np.errstate(all="ignore"):
            if not np.isfinite(policy.explanation(np.zeros(spec.width), None, 0, policy.stream.copy()).values).all():
                raise ValueError("its network does not give finite values")
        return policy

    def choose(self, observation: np.ndarray, legal: np.ndarray | None, age: int, stream: np.ndarray) -> Any:
        if isinstance(actions := self.spec.actions, ContinuousActions):
            return actions.from_unit(self.unit_action(observation))
        scores = self._scores(observation, legal)
        best = int(scores.argmax())
        if np.count_nonzero(scores == scores[best]) == 1:
            return best
        with np.errstate(over="ignore"):  # the stream wraps around
            return int(pick_top(scores, stream))

    def knows(self, observations: np.ndarray) -> Any:
        low, high = self._familiar_range
        return ((low <= observations) & (observations <= high)).all(axis=1)

    def unit_action(self, observation: np.ndarray) -> np.ndarray:
        """A continuous action, whose bounds are at −1 and 1. It has yet to be clipped to them."""
        return self._folded(self._encoded(observation))

    def values(self, observation: np.ndarray, legal: np.ndarray | None) -> np.ndarray:
        """If this policy is followed afterwards. The gaps that learning widened are given at their true size."""
        outputs = forward(self.parameters["critic"], self._encoded(observation)[None], self.shares)[0]
        scores = self._scores(observation, legal)
        trust = slice(len(self.goals) + 1, None)
        own = scores - by_action(outputs[:, trust] @ self.shares[trust], parts_of(self.spec.actions))
        widening = GAP * np.clip(own[scores.argmax()] - own, 0, WIDEST_GAP)
        values = self._in_own_units(by_action(outputs.T, parts_of(self.spec.actions)).T + widening[:, None])
        values[:, list(self.spec.supplied)] = self._supplied(observation).T
        return values

    def continuous_explanation(self, observation: np.ndarray, action: list[float]) -> Explanation:
        """Each goal suggests an action. All value the one taken, those suggested, and a few others for contrast."""
        goals, actions = len(self.goals), self.spec.actions
        assert isinstance(actions, ContinuousActions)
        inputs, alone = (
            np.tile(self._encoded(observation), (goals, 1)),
            np.eye(goals, len(self.shares), dtype=np.float32),
        )
        suggested = map(actions.from_unit, forward(self.parameters["actor"], inputs, alone))
        options = [*dict.fromkeys(map(tuple, [action, *suggested, *actions.some(_CONTRASTS)]))]
        units = actions.to_unit(np.array(options))
        outputs = forward(self.parameters["critic"], inputs[[0] * len(units)], self.shares, units)
        return Explanation.of(self._in_own_units(outputs), self.spec.names, actions, 0, options=options)

    def _scores(self, observation: np.ndarray, legal: np.ndarray | None) -> np.ndarray:
        scores = self._folded(self._encoded(observation))
        if len(observation) > len(self.spec.grid):
            scores = scores + supplied_bonus(self.spec, self.scale, self._supplied(observation), self.shares)
        return scores if legal is None else np.where(legal, scores, -np.inf)

    def _encoded(self, observation: np.ndarray) -> np.ndarray:
        return self.inputs.encode(self.inputs.offsets(observation))

    def _supplied(self, observation: np.ndarray) -> np.ndarray:
        return observation[len(self.spec.grid) :].reshape(-1, self.spec.actions.count)

    def _in_own_units(self, outputs: np.ndarray) -> np.ndarray:
        return self.scale.level + self.scale.spread * outputs[:, : len(self.goals)]

    @cached_property
    def _familiar_range(self) -> tuple[np.ndarray, ...]:
        return tuple(self.inputs.familiar_range(self.spec.width))

    @cached_property
    def _folded(self) -> Folded:
        return Folded(
            self.parameters["actor" if self.spec.actions.continuous else "critic"], self.shares, self.spec.actions
        )
