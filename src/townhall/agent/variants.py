"""The values that one policy acts by, under another rule or other strengths."""

from collections.abc import Sequence

from ..core.goals import Goal
from ..core.policy import Policy
from ..core.settings import Settings
from ..learners.neural.arbitrated_policy import ArbitratedPolicy
from ..learners.tabular.finishing import acting_by
from ..learners.tabular.policy import TabularPolicy


def variant_of(policy: Policy, settings: Settings, goals: Sequence[Goal]) -> Policy:
    """With the method, random rate and indifference of `settings`, and the strengths of `goals`."""
    if isinstance(policy, TabularPolicy):
        return TabularPolicy(acting_by(policy.batch, settings, goals), policy.neighbours)
    return ArbitratedPolicy.of(policy, policy.spec.with_strengths(goals), settings, policy.parameters["w"])
