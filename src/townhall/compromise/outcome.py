"""What the compromise leaves behind."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.findings import Findings
from ..core.mixture import mixture_of
from ..core.policy import Policy
from ..core.spec import Spec
from ..learners.model_based.plans import Plan
from ..learners.model_based.policy import PlanPolicies
from ..learners.registry import policy_from
from .solving import Solution

SOME_SAY = 1e-3  # that every goal has, off the plan


@dataclass(frozen=True, eq=False)
class Outcome:
    """A lottery over `members`, and what is expected of it, with higher better. `optima[g]` serves goal g alone."""

    members: list[Policy]
    shares: np.ndarray
    findings: Findings | None
    optima: list[Policy]
    distance: float = 1.0  # as in `Mixture`

    @classmethod
    def of(cls, solution: Solution, policies: PlanPolicies) -> "Outcome":
        chosen, scale = solution.chosen, solution.scale
        weights = (solution.findings.weights + SOME_SAY) / scale.divisor
        members: list[Policy] = [
            policies.of(plan.actions, plan.schedule, weights, chosen.chances) for plan in chosen.plans
        ]
        across = max(math.sqrt(len(policies.known)) / 2, 1.0)  # a square grid of so many states
        return cls(members, chosen.shares, solution.findings, optimal_policies(solution.optima.plans, policies), across)

    def policy(self, spec: Spec) -> Policy:
        policy = mixture_of(spec, self.members, self.shares, self.distance)
        policy.spec, policy.findings = spec, self.findings and self.findings.in_own_units(spec.signs)
        return policy

    def described(self) -> dict[str, Any]:
        policies = {name: [policy.contents() for policy in getattr(self, name)] for name in ("members", "optima")}
        return vars(self) | policies | {"findings": self.findings and vars(self.findings)}

    @classmethod
    def from_description(cls, stored: Mapping[str, Any], spec: Spec) -> "Outcome":
        members, optima = ([policy_from(spec, each, {}) for each in stored[name]] for name in ("members", "optima"))
        findings = stored["findings"] and Findings.from_description(stored["findings"])
        return cls(members, stored["shares"], findings, optima, stored["distance"])

    def unproved(self) -> "Outcome":
        return replace(self, findings=self.findings and self.findings.unproved())

    def with_findings(self, **changes: Any) -> "Outcome":
        assert self.findings
        return replace(self, findings=replace(self.findings, **changes))


def optimal_policies(plans: list[Plan], policies: PlanPolicies) -> list[Policy]:
    return [
        policies.of(plan.actions, plan.schedule, alone) for plan, alone in zip(plans, np.eye(len(plans)), strict=True)
    ]


@dataclass(frozen=True, eq=False)
class Points:
    """Undominated deterministic policies, and their `returns[point, goal]`, with higher better.

    They are `complete` if no undominated policy is missing, and `exact` if none is that some weighting favours.
    """

    policies: list[Policy]
    returns: np.ndarray
    findings: Findings
    episodic: bool
    complete: bool = False
    exact: bool = False
