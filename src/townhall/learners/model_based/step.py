"""The model-based learner's usual step, compiled. Python is needed only to make room and to search for routes."""

from typing import Any, NamedTuple

import numpy as np

from ...core.transitions import Transitions
from ...jit.arrays import record_type
from ...jit.compiling import compiled
from ...rules.streams import below, uniform
from ..neighbours import Sample, offer
from .counts import BARRED, COUNT, CUT_OFF, ENDED, Counts, record
from .exploration import HOME, most_novel, refresh_all
from .plans import UNKNOWN
from .states import States, number_state

Array = np.ndarray

NEEDS_PYTHON = FINISHED = END_OF_ROUTE = -1
LEG = 500  # steps between decisions on how to explore, in a world that has not shown an end
_HORIZON = 3  # times 1 / (1 − γ): by then 95% of a return is in
# Searches take time in proportion to the model, so they are spaced to keep their cost below that of the steps.
_STATES_PER_STEP = 15  # that a search for routes may visit
_EDGES_PER_STEP, _EDGES_PER_STEP_IF_VAST = 20, 1 / 3  # that refreshing every bonus may visit
# In a world too large to cover, the shares of legs that first follow a good plan, or a route to the frontier.
_FOLLOWING, _ROUTED = 0.4, 0.55

STATUS = record_type(
    gamma="f8",
    max_steps="i8",  # 0 until the world shows a limit
    uneven_limit="i8",  # whether episodes were cut at different lengths
    episodic="i8",
    states="i8",
    steps="i8",
    state="i8",
    age="i8",
    leg_end="i8",
    plan="i8",  # that this leg follows
    follow_until="i8",
    refreshed_at="i8",
    searched_at="i8",
    vast="i8",  # whether the world is too large to cover
    waypoint="i8",  # a place in the routes
    next_route="i8",
    home="i8",  # the state that the routes start from
)


class ModelState(NamedTuple):
    status: Array  # one STATUS
    stream: Array
    trail: Array
    learning: Array  # [goal]
    routes: Array  # runs of state × actions + action. An END_OF_ROUTE comes first, and after each.
    plans: Array  # [plan, state]: the first actions of the policies that have served best
    states: States
    seen: Counts
    sample: Sample


@compiled
def horizon(now: Any) -> int:
    return int(min(now.max_steps if now.max_steps else LEG, _HORIZON / (1.001 - now.gamma)))


@compiled
def has_route(model: ModelState) -> bool:
    now = model.status[0]
    return now.next_route < len(model.routes) and now.home == now.state


@compiled
def search_is_due(model: ModelState) -> bool:
    now = model.status[0]
    return now.vast != 0 and not has_route(model) and _STATES_PER_STEP * (now.steps - now.searched_at) >= now.states


@compiled
def has_room(model: ModelState) -> bool:
    """For two new states and an edge."""
    states, seen = model.status[0].states + 2, model.seen
    return (
        states <= len(seen.pairs)
        and 2 * states <= len(model.states.lookup)
        and seen.edges[0, COUNT] + 1 < len(seen.edges)
    )


@compiled
def enter(model: ModelState, observation: Array, legal: Array) -> int:
    now = model.status[0]
    state = number_state(model.states, observation, now.states)
    now.states = max(now.states, state + 1)
    for action in range(len(legal)):
        model.seen.pairs[state, action, BARRED] = not legal[action]
    return state


@compiled
def begin_leg(model: ModelState) -> None:
    """Decide how to spend an episode, or the next stretch of a long one."""
    now, seen = model.status[0], model.seen
    now.leg_end = now.age + max(LEG, now.max_steps)
    now.waypoint = now.follow_until = 0
    if now.age == 0:
        model.trail[HOME] = now.state
    pace = _EDGES_PER_STEP_IF_VAST if now.vast else _EDGES_PER_STEP
    if pace * (now.steps - now.refreshed_at) >= seen.edges[0, COUNT]:
        now.refreshed_at = now.steps
        refresh_all(seen, now.states, model.trail[HOME])
    if not now.vast:
        return
    draw = uniform(model.stream)
    if len(model.plans) and draw < _FOLLOWING:
        now.plan, now.follow_until = below(model.stream, len(model.plans)), now.age + below(model.stream, horizon(now))
    elif draw < _FOLLOWING + _ROUTED and has_route(model):
        now.waypoint = now.next_route
        while model.routes[now.next_route] != END_OF_ROUTE:
            now.next_route += 1
        now.next_route += 1


@compiled
def explore(model: ModelState, observation: Array, legal: Array) -> int:
    """An action, or NEEDS_PYTHON, after which the same call can be made again."""
    now, pairs = model.status[0], model.seen.pairs
    if not has_room(model):
        return NEEDS_PYTHON
    now.state = enter(model, observation, legal)
    if now.age >= now.leg_end:
        if search_is_due(model):
            return NEEDS_PYTHON
        begin_leg(model)
    action = UNKNOWN
    if model.routes[now.waypoint] != END_OF_ROUTE:
        action = model.routes[now.waypoint] - now.state * pairs.shape[1]
        now.waypoint += 1
    elif now.age < now.follow_until and now.state < model.plans.shape[1]:
        action = model.plans[now.plan, now.state]
    if 0 <= action < pairs.shape[1] and not pairs[now.state, action, BARRED]:
        return action
    now.waypoint = 0
    return most_novel(model.seen, model.trail, model.stream, now.state)


@compiled
def update(model: ModelState, steps: Transitions, first: int) -> int:
    """FINISHED, or the step for which there is no room."""
    now = model.status[0]
    for step in range(first, len(steps.action)):
        if not has_room(model):
            return step
        state, truncated = enter(model, steps.observation[step], steps.legal[step]), steps.truncated[step]
        offer(model.sample, now.states, steps.observation[step])
        if steps.terminated[step]:
            target = CUT_OFF if truncated else ENDED
        else:
            target = enter(model, steps.next_observation[step], steps.legal[step, :0])
        record(model.seen, model.learning, state, steps.action[step], steps.reward[step], target)
        model.seen.starts[state] += now.age == 0
        now.steps += 1
        now.age += 1
        if truncated or steps.terminated[step]:
            if now.max_steps and (now.age > now.max_steps or (truncated and now.age < now.max_steps)):
                now.uneven_limit = 1
            if truncated or now.max_steps:
                now.max_steps = max(now.age, now.max_steps)
            now.episodic, now.age, now.leg_end = 1, 0, 0
    return FINISHED
