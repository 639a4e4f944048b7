"""Which graph each kind of policy has, and those of the kinds that did not learn."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..core.actions import ContinuousActions
from ..core.baseline import Baseline
from ..core.mixture import GOLDEN, Constant, Mixture
from ..core.policy import Policy
from ..errors import InputError
from ..learners.actor_critic.policy import ActorPolicy
from ..learners.model_based.policy import PlanPolicy
from ..learners.neural.arbitrated_policy import ArbitratedPolicy
from ..learners.neural.policy import NetworkPolicy
from ..learners.tabular.policy import TabularPolicy
from .actors import actor_choice
from .feeds import BatchChoice, Feeds
from .networks import arbitrated_choice, network_choice
from .plans import plan_choice
from .tables import table_choice

_GROWING_TURNS = 2**13  # over 16 million steps, after which a file's turns grow no longer


def choice_of(policy: Policy, feeds: Feeds) -> BatchChoice:
    return _GRAPHS[type(policy)](policy, feeds)


def _parts(policy: Policy) -> Iterator[Policy]:
    """The policy, and all that it may follow."""
    yield policy
    if isinstance(policy, Baseline) and policy.adviser:
        yield from _parts(policy.adviser)
    for member in policy.members if isinstance(policy, Mixture) else ():
        yield from _parts(member)


def met_masks(policy: Policy) -> bool:
    """Whether some action is known to have been forbidden while it learned."""
    stored, adviser = policy.contents()["parameters"], getattr(policy, "adviser", None)
    others = policy.members if isinstance(policy, Mixture) else [adviser] if adviser else []
    return bool(
        policy.spec.masked or stored.get("masked") or len(stored.get("masks", ())) or any(map(met_masks, others))
    )


def check_exportable(policy: Policy, ask_baseline: bool) -> None:
    goals = policy.goals
    if own := [f"{g.name}.{part}" for g in goals for part in ("view", "values") if callable(getattr(g, part))]:
        raise InputError(
            f"This policy cannot be exported, since it calls functions of yours: {', '.join(own)}. Work out what they "
            "give in the environment, as part of the observation, and learn again with views that list its places."
        )
    for part in _parts(policy):
        if part is policy and isinstance(part, Baseline):
            raise InputError(
                "This policy cannot be exported, since it is your baseline itself. Deploy that, or learn for longer."
            )
        if isinstance(part, Baseline) and not ask_baseline:
            raise InputError(
                "This policy cannot be exported whole, since it draws among policies of which one is your baseline. "
                "Learn again with lottery=False. Or give ask_baseline=True (--ask-baseline), and let your program call "
                'the baseline wherever the output "ask_baseline" is true.'
            )
        if type(part) not in _GRAPHS:
            raise InputError(
                f"This policy cannot be exported, since {type(part).__name__} acts through Python code that has no "
                "ONNX graph. Deploy it with townhall.load."
            )


def _constant_action(policy: Constant, feeds: Feeds) -> Any:
    actions = policy.spec.actions
    if isinstance(actions, ContinuousActions):
        if policy.random_rate:
            return actions.cells_from_unit(2 * feeds.uniform(len(actions.low)) - 1)
        return (feeds.zero[:, None] + np.array(policy.action)).astype(actions.dtype)
    if policy.random_rate:
        return feeds.draw(feeds.legal)
    return np.where(feeds.legal[:, policy.action], policy.action, feeds.draw(feeds.legal))


def _baseline_choice(policy: Baseline, feeds: Feeds) -> BatchChoice:
    """Where the caller is to ask the baseline, the action is only what was learned to do in its place."""
    at_random = _constant_action(Constant(policy.spec, {"action": -1}), feeds)
    learned = choice_of(policy.adviser, feeds).action if policy.adviser else at_random
    if not policy.random_rate:
        return BatchChoice(learned, feeds.always, feeds.always)
    asks = feeds.uniform() >= policy.random_rate
    return BatchChoice(feeds.either(asks, learned, at_random), feeds.always, asks)


def _mixed_choice(policy: Mixture, feeds: Feeds) -> BatchChoice:
    if policy.stepwise:
        draw = feeds.uniform()
    else:
        draw = feeds.lottery if policy.spec.episodic else feeds.lottery + GOLDEN * _turn(policy, feeds.step)
        draw = draw - np.floor(draw)
    action, familiar, delegated = choice_of(policy.members[0], feeds)
    for member, start in zip(policy.members[1:], policy.shares.cumsum(), strict=False):
        drawn, own = draw >= start, choice_of(member, feeds)
        action = feeds.either(drawn, own.action, action)
        familiar = familiar & own.familiar if policy.stepwise else np.where(drawn, own.familiar, familiar)
        delegated = np.where(drawn, own.delegated, delegated)
    return BatchChoice(action, familiar, delegated)


def _turn(policy: Mixture, step: Any) -> Any:
    """How many turns are over, so many steps into a life without episodes."""
    ends = [policy.turn_length(0)]
    while len(ends) < _GROWING_TURNS:
        ends.append(ends[-1] + policy.turn_length(ends[-1]))
    later = np.floor(np.maximum(step - ends[-1], 0) / float(policy.turn_length(ends[-1])))
    return np.searchsorted(np.array(ends), step, side="right") + later


_GRAPHS: dict[type, Callable[[Any, Feeds], BatchChoice]] = {
    ActorPolicy: actor_choice,
    ArbitratedPolicy: arbitrated_choice,
    Baseline: _baseline_choice,
    Constant: lambda policy, feeds: BatchChoice(_constant_action(policy, feeds), feeds.always),
    Mixture: _mixed_choice,
    NetworkPolicy: network_choice,
    PlanPolicy: plan_choice,
    TabularPolicy: table_choice,
}
