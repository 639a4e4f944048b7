"""The defaults that suit one method, in place of those that all the methods of a study share."""

from dataclasses import replace
from typing import Any

from ..core.settings import TABLES, Settings, fields_in
from ..learners.actor_critic.budget import usual_steps
from ..learners.neural.arbitration import why_not_on_networks
from ..learners.registry import ACTOR_CRITIC, learner_class, name_of, suitable_learner
from ..learners.tabular.methods import LED, MOST_TILED_FEATURES, method_of
from ..rules.explorers import TakingTurns
from ..rules.step_sizes import Harmonic
from .problem import Problem

_SHARE_IF_MANY = 4  # the actor-critic's steps fall to a quarter where there are many runs to make
_STEPS_IF_COMPILED = 1_000_000  # a fraction of a second, after which the thesis's worlds gain little more
_MOST_REAL_FEATURES = 4  # in a view that tiles learn by default: more get only coarse ones
_NETWORK_SHARE = 0.8  # of the steps, before W learns: a fit needs far fewer than a network
# With a step size of h / (h + n − 1), a value's bias falls as n ** −(h (1 − γ)). Noise outweighs bias in a narrow view,
# whose lower exponent gives the thesis's 1/n at its γ of 0.6. Past the limit, h adds more noise than it removes bias.
_BIAS_DECAY, _BIAS_DECAY_IF_NARROW, _MOST_SCALE = 2.0, 0.4, 10.0


def own_defaults(problem: Problem, settled: Settings, given: Settings, many_runs: bool) -> dict[str, Any]:
    """The options that `settled.method` takes in place of the shared ones. What was `given` is never replaced."""
    if settled.method != "compromise" and on_networks(problem, settled):
        return {"learner": "neural"} | _left_open(given, w_after=int(_NETWORK_SHARE * (settled.steps or 0)))
    if settled.method in ("compromise", "monolithic"):
        return _for_actor_critic(problem, settled, given, many_runs)
    return _for_tables(problem, settled, given)


def on_networks(problem: Problem, settings: Settings) -> bool:
    """Whether one of the thesis's methods would learn a network in place of tables."""
    if why_not_on_networks(problem.goals, problem.actions.count, settings):
        return False
    if problem.actions.continuous or settings.learner == "neural":
        return True
    for_tables = settings.learner == "tabular" or settings.bins is not None
    return not for_tables and _real_features(problem, settings) > _MOST_REAL_FEATURES


def can_learn(problem: Problem, settings: Settings) -> bool:
    """Whether networks or tables can serve `settings.method`."""
    if settings.method == "compromise" or on_networks(problem, settings):
        return True
    fits_tiles = settings.bins is not None or _real_features(problem, settings) <= MOST_TILED_FEATURES
    return fits_tiles and not problem.actions.continuous and settings.learner != "neural"


def _real_features(problem: Problem, settings: Settings) -> int:
    """The most that the method must tell apart at once."""
    layout, method = problem.spec(settings).layout, method_of(settings.method)
    views = [layout.whole] if method.sole or method.whole_w else layout.views
    return max(sum(layout.features[place].real for place in view) for view in views)


def _for_tables(problem: Problem, settled: Settings, given: Settings) -> dict[str, Any]:
    """Goals with narrow views of an endless world learn from a random walk, and others by taking turns.

    Whoever steers by what a goal cannot see biases that goal's values. But only steering reaches a distant reward.
    """
    spec, world, led = problem.spec(settled), problem.compiled, method_of(settled.method).family == LED
    own: dict[str, Any] = {}
    if world and not problem.table and given.steps is None and world.steps is None:
        own["steps"] = _STEPS_IF_COMPILED
    steps: int = own.get("steps", settled.steps or 0)
    walking = spec.narrow_views and not spec.episodic
    w_after = steps // 2 if given.w_after is None else given.w_after
    falling = TakingTurns(1.0, final=0.1, over=max((w_after if led else steps) // 2, 1))
    explorer = TakingTurns(1.0) if walking else falling
    if given.bootstrap == "shared" and (led or not walking):  # the goals value what the method does, so it must steer
        explorer = replace(given, steps=steps).settled().explorer
    decay, gamma = _BIAS_DECAY_IF_NARROW if walking else _BIAS_DECAY, float(spec.gammas.max())
    scale = min(decay / (1 - gamma), _MOST_SCALE) if gamma < 1 else _MOST_SCALE
    step_size = Harmonic(round(max(scale, 1.0), 2) if gamma else 1.0)
    usual = {"w_after": w_after, "explorer": explorer, "step_size": step_size}
    return own | _left_open(given, **usual, noise_ties=walking, fresh_layouts=bool(spec.life))


def _left_open(given: Settings, **defaults: Any) -> dict[str, Any]:
    return {name: default for name, default in defaults.items() if getattr(given, name) is None}


def _for_actor_critic(problem: Problem, settled: Settings, given: Settings, many_runs: bool) -> dict[str, Any]:
    """It learns little from each step, but takes millions in a second."""
    world, method = problem.compiled, settled.method
    if not world:
        return {}
    spec = problem.spec(settled)
    learner = name_of(learner_class(given.learner or suitable_learner(spec, True)))
    for_tables = any(getattr(given, option.name) != option.default for option in fields_in(TABLES))
    if learner != ACTOR_CRITIC or (method == "monolithic" and for_tables and not given.learner):
        return {}
    own: dict[str, Any] = {"learner": ACTOR_CRITIC} if method == "monolithic" else {}
    if given.steps is None and world.steps is None:
        steps = usual_steps(spec, method == "monolithic") // (_SHARE_IF_MANY if many_runs else 1)
        own["steps"] = max(steps, problem.steps)
    return own
