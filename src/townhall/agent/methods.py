"""The learner for a method."""

from ..core.goals import Goal, has_own_actions, without_idle_views
from ..core.learner import Learner
from ..core.rewards import RewardReader
from ..core.settings import Settings
from ..core.spec import Spec
from ..learners.actor_critic.monolithic import Monolithic
from ..learners.registry import ACTOR_CRITIC, learner_class
from ..learners.tabular.learner import TabularLearner
from ..learners.tabular.methods import ARBITRATED, LED, method_of
from ..learners.warm_up import WarmUp, needs_warm_up

Goals = tuple[Goal, ...]


def learner_for(spec: Spec, settings: Settings, run: int = 0, warm: bool = False) -> Learner:
    """`warm` says that the spec's grid has been fitted already."""
    if settings.method == "compromise":
        from ..compromise.learner import Compromise  # which brings SciPy

        return Compromise(spec, settings, run)
    warming = not warm and needs_warm_up(spec, settings)
    return WarmUp(spec, settings, run, _own_learner) if warming else _own_learner(spec, settings, run)


def learns_in_tables(settings: Settings) -> bool:
    """Every method does but the compromise, and `monolithic` with the actor-critic."""
    return settings.method != "compromise" and (settings.method, settings.learner) != ("monolithic", ACTOR_CRITIC)


def check_method(goals: Goals, actions: int, settings: Settings) -> None:
    """Refuse at once what no observation could put right."""
    method_of(settings.method).check_actions(has_own_actions(goals, actions), settings.bootstrap)
    if settings.learner is not None:
        learner_class(settings.learner)


def viewers(goals: Goals, settings: Settings) -> Goals:
    """The goals as they see the world. One that brings its own values needs no view, unless it learns a W."""
    return goals if method_of(settings.method).family == LED else tuple(without_idle_views(goals))


def reward_reader(goals: Goals, settings: Settings) -> RewardReader:
    """A one-step rule needs no reward for a goal that does not learn."""
    method, idle = method_of(settings.method), [goal.name for goal in goals if goal.values is not None or goal.frozen]
    return RewardReader(goals, settings.score, idle if method.family == ARBITRATED and not method.sole else ())


def _own_learner(spec: Spec, settings: Settings, run: int, observations_recur: bool = True) -> Learner:
    return (TabularLearner if learns_in_tables(settings) else Monolithic)(spec, settings, run)
