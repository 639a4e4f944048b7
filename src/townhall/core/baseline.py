"""The user's own controller, as a `Policy`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..errors import InputError
from ..rules.streams import uniform
from .mixture import Constant, Mixture
from .policy import ASK_BASELINE, Policy
from .spec import Spec


class Baseline(Policy, kind="baseline"):
    """Follows `spec.baseline`, apart from a random action with chance `parameters["random_rate"]`.

    That function needs the observation as the world gave it, so `choose` leaves the call to whoever has that.
    """

    def __init__(self, spec: Spec, parameters: Mapping[str, Any], adviser: Policy | None = None) -> None:
        if spec.baseline is None:
            raise InputError(
                "This policy follows your baseline. Give --baseline, or load(path, functions={'baseline': ...})."
            )
        super().__init__(spec, parameters)
        self.adviser, self.random_rate = adviser, float(parameters.get("random_rate", 0))

    def choose(self, observation: np.ndarray, legal: np.ndarray | None, age: int, stream: np.ndarray) -> Any:
        if not age:
            self.spec.reset_baseline()
        if self.random_rate:
            with np.errstate(over="ignore"):  # the stream wraps around
                if uniform(stream) < self.random_rate:
                    return self.spec.actions.at_random(legal, lambda: uniform(stream))
        return ASK_BASELINE

    choose_or_ask = choose

    def explainer(self, observation: Any, legal: np.ndarray | None, stream: np.ndarray) -> Policy:
        action = self.choose(np.zeros(0), legal, 1, stream.copy())  # at an age that resets nothing
        action = self.spec.ask_baseline(observation, legal) if action is ASK_BASELINE else action
        return Constant(self.spec, {"action": action}, self.adviser)

    def contents(self) -> dict[str, Any]:
        return super().contents() | {"members": [self.adviser.contents()] if self.adviser else []}


def advised(policy: Policy, adviser: Policy) -> Policy:
    """`policy`, with each part that has no values of its own explained by those of `adviser`."""
    if isinstance(policy, Mixture):
        return Mixture(policy.spec, [advised(member, adviser) for member in policy.members], **policy.parameters)
    return type(policy)(policy.spec, policy.parameters, adviser) if isinstance(policy, Constant | Baseline) else policy
