"""The learner for a method."""

from dataclasses import replace

from ..core.actions import Actions
from ..core.goals import Goal, has_own_actions, without_idle_views
from ..core.learner import Learner
from ..core.rewards import RewardReader
from ..core.settings import Settings
from ..core.spec import Spec
from ..errors import InputError
from ..learners.actor_critic.monolithic import Monolithic
from ..learners.neural.arbitration import NetworkArbitration, why_not_on_networks
from ..learners.neural.devices import jax_device
from ..learners.registry import ACTOR_CRITIC, LEARNERS, learner_class
from ..learners.tabular.learner import TabularLearner
from ..learners.tabular.methods import ARBITRATED, LED, method_of
from ..learners.warm_up import WarmUp, needs_warm_up

Goals = tuple[Goal, ...]


def learner_for(spec: Spec, settings: Settings, run: int = 0, warm: bool = False) -> Learner:
    """`warm` says that the spec's grid has been fitted already."""
    if settings.device == "cuda" and (spec.sizes is None or settings.learner == "neural"):
        _check_networks_on_gpu(spec, settings)
    if settings.method == "compromise":
        from ..compromise.learner import Compromise  # which brings SciPy

        return Compromise(spec, settings, run)
    warming = not warm and needs_warm_up(spec, settings)
    return WarmUp(spec, settings, run, _own_learner) if warming else _own_learner(spec, settings, run)


def learns_in_tables(settings: Settings) -> bool:
    """Every method does but the compromise, one on networks, and `monolithic` with the actor-critic."""
    elsewhere = settings.learner == "neural" or (settings.method, settings.learner) == ("monolithic", ACTOR_CRITIC)
    return settings.method != "compromise" and not elsewhere


def check_method(goals: Goals, actions: Actions, settings: Settings) -> None:
    """Refuse at once what no observation could put right."""
    method = method_of(settings.method)
    method.check_actions(has_own_actions(goals, actions.count), settings.bootstrap)
    if settings.learner is not None:
        learner_class(settings.learner)
    reason = None if method.name == "compromise" else why_not_on_networks(goals, actions.count, settings)
    if reason and (actions.continuous or settings.learner == "neural"):
        needs = "needs a list of actions: it " * actions.continuous
        raise InputError(f"{method.name} {needs}cannot run on networks, since {reason}. Use another method.")
    if not actions.continuous:
        return
    if settings.learner in LEARNERS and settings.learner != "neural":
        raise InputError(
            f"The {settings.learner} learner needs a list of actions, but these are continuous. Leave learner out, "
            "or offer a few levels, as gymnasium.wrappers.DiscretizeAction does."
        )
    if listing := [goal.name for goal in goals if goal.values or goal.actions]:
        raise InputError(f"Goal {listing[0]!r} brings its own values or actions, but continuous actions have no list.")


def viewers(goals: Goals, settings: Settings) -> Goals:
    """The goals as they see the world. One that brings its own values needs no view, unless it learns a W."""
    return goals if method_of(settings.method).family == LED else tuple(without_idle_views(goals))


def reward_reader(goals: Goals, settings: Settings) -> RewardReader:
    """A one-step rule needs no reward for a goal that does not learn."""
    method, idle = method_of(settings.method), [goal.name for goal in goals if goal.values is not None or goal.frozen]
    return RewardReader(goals, settings.score, idle if method.family == ARBITRATED and not method.sole else ())


def _check_networks_on_gpu(spec: Spec, settings: Settings) -> None:
    """Outside compiled worlds a GPU only trains networks, so it is refused where it is plain that none would learn."""
    undecided = spec.actions.continuous or needs_warm_up(spec, replace(settings, method="compromise"))
    if settings.learner != "neural" and (settings.learner in LEARNERS or not (settings.learner or undecided)):
        raise InputError(
            "This cannot run on a GPU: the world or its goals are Python code, and tables learn them, not networks. "
            "Use the device cpu, or give learner='neural'."
        )
    jax_device(settings.device)


def _own_learner(spec: Spec, settings: Settings, run: int, observations_recur: bool = True) -> Learner:
    too_wide = method_of(settings.method).too_wide(spec) and settings.learner != "tabular"
    possible = not why_not_on_networks(spec.goals, spec.actions.count, settings)
    if settings.learner == "neural" or spec.actions.continuous or (too_wide and possible):
        return NetworkArbitration(spec, settings, run)
    return (TabularLearner if learns_in_tables(settings) else Monolithic)(spec, settings, run)
