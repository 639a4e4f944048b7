"""The model learner's usual step, as one compiled call. Python is needed only to grow, review and scout."""

import functools
from typing import Any, NamedTuple

import numba
import numpy as np

from ..jit.compiling import compiled, kernel
from ..jit.inlining import ShortLoopCompiler
from ..jit.lowlevel import unpin
from ..learning.addressing import has_room, remember_mask
from ..learning.mind import FULL, GOING
from ..learning.stepper import MASKED, OBSERVE, TERMINATED, TRUNCATED, check, take_in
from ..rules.streams import below, uniform
from .experience import BARRED, COUNT, CUT_OFF, ENDED, MEAN, Experience, record
from .exploring import HOME, explore, refresh_all
from .members import UNKNOWN
from .trials import Candidates, least_played, planned_action, score

Array = np.ndarray

LEG = 500  # steps between decisions in a world that has not shown an end
END_OF_ROUTE = -1

_WHOLE_NUMBERS = (
    *("max_steps", "episodic"),  # 0 until the world shows one
    *("states", "steps"),  # so far
    *("state", "step"),  # in this episode
    *("leg_end", "member", "follow_until", "on_trial"),
    *("reviews", "review_at", "regoaled_at", "refreshed_at", "scouted_at"),
    "sprawling",  # the world is too large to cover
    *("waypoint", "next_route", "home"),  # places in the routes, and the state that they start from
)
NOW = np.dtype((np.record, [("gamma", "f8"), ("discount", "f8"), *((name, "i8") for name in _WHOLE_NUMBERS)]))


class Notebook(NamedTuple):
    now: Array  # one NOW
    stream: Array
    trail: Array
    returns: Array  # of the episode on trial
    routes: Array  # runs of state × actions + action. An END_OF_ROUTE comes first, and after each.
    seen: Experience
    candidates: Candidates


@compiled
def horizon(now: Any) -> int:
    return int(min(now.max_steps if now.max_steps else LEG, 3 / (1.001 - now.gamma)))


@compiled
def has_route(book: Notebook) -> bool:
    now = book.now[0]
    return now.next_route < len(book.routes) and now.home == now.state


@compiled
def scouting_is_due(book: Notebook) -> bool:
    now = book.now[0]
    return now.sprawling != 0 and not has_route(book) and 15 * (now.steps - now.scouted_at) >= now.states


@compiled
def begin_leg(book: Notebook) -> None:
    """Decide how to spend an episode, or the next stretch of a long one."""
    now, seen = book.now[0], book.seen
    now.leg_end = now.step + max(LEG, now.max_steps)
    now.waypoint = now.follow_until = now.on_trial = 0
    if now.step == 0:
        book.trail[HOME] = now.state
    if 20 * (now.steps - now.refreshed_at) >= seen.edges[0, COUNT] * (60 if now.sprawling else 1):
        now.refreshed_at = now.steps
        refresh_all(seen, now.states, book.trail[HOME])
    draw = uniform(book.stream)
    if len(book.candidates.tallies) and draw < 0.5:
        now.member = least_played(book.candidates)
        if now.step == 0 and (draw < 0.15 or not now.sprawling):
            now.follow_until, now.on_trial, now.discount = now.leg_end, 1, 1.0
            book.returns[:] = 0.0
        elif now.sprawling:
            now.follow_until = now.step + below(book.stream, horizon(now))
    elif now.sprawling and draw < 0.95 and has_route(book):
        now.waypoint = now.next_route
        while book.routes[now.next_route] != END_OF_ROUTE:
            now.next_route += 1
        now.next_route += 1


@compiled
def act(book: Notebook) -> int:
    now, pairs = book.now[0], book.seen.pairs
    if now.step >= now.leg_end:
        if now.steps >= now.review_at or scouting_is_due(book):
            return FULL
        begin_leg(book)
    action = UNKNOWN
    if book.routes[now.waypoint] != END_OF_ROUTE:
        action = book.routes[now.waypoint] - now.state * pairs.shape[1]
        now.waypoint += 1
    elif now.step < now.follow_until:
        action = planned_action(book.candidates, now.member, now.step, now.state)
    if 0 <= action < pairs.shape[1] and not pairs[now.state, action, BARRED]:
        return action
    now.waypoint = 0
    if now.step < now.follow_until:
        book.candidates.strayed[now.member] = True
    return explore(book.seen, book.trail, book.stream, now.state)


@compiled
def observe(book: Notebook, voices: Array, action: int, rewards: Array, reached: int, flags: int) -> None:
    now, seen = book.now[0], book.seen
    target = (CUT_OFF if flags & TRUNCATED else ENDED) if flags & TERMINATED else reached
    record(seen, voices, now.state, action, rewards, target)
    if now.step == 0:
        seen.starts[now.state] += 1
    if now.on_trial:
        for goal in range(len(book.returns)):
            believed = seen.moments[now.state, action, goal, MEAN]  # all that a frozen goal goes by
            book.returns[goal] += now.discount * (
                voices[goal].sign * rewards[goal] if voices[goal].learns else believed
            )
        now.discount *= now.gamma
    now.steps += 1
    now.step += 1
    if flags & (TERMINATED | TRUNCATED):
        if flags & TRUNCATED or now.max_steps:
            now.max_steps = max(now.step, now.max_steps)
        if now.on_trial:
            score(book.candidates, now.member, book.returns)
        now.episodic, now.on_trial, now.step, now.leg_end = 1, 0, 0, 0


@functools.cache
def step_kernel(kind: numba.types.Type) -> Any:
    """It answers as a `Stepper` does. After FULL, nothing has happened that the same call may not do again."""

    def model_step(address: int, flags: int, action: int) -> int:
        rules, mind, desk, inbox, grid, cells, book = unpin(address, kind)
        status = check(desk, inbox, grid, flags)
        if status != GOING:
            return status
        if (flags & MASKED and len(desk.legal) == 0) or not has_room(rules, mind, desk):
            return FULL
        take_in(rules, mind, desk, inbox, grid, cells, flags)
        now, seen, whole = book.now[0], book.seen, len(desk.best)
        state = np.int64(desk.rows[whole, 0]) - (not mind.voices[whole].dense)  # states that are met count from 1
        now.states = max(now.states, state + 1)
        if now.states > len(seen.pairs) or seen.edges[0, COUNT] + 1 == len(seen.edges):
            return FULL
        if flags & OBSERVE:
            observe(book, mind.voices, action, inbox.rewards, state, flags)  # type: ignore[arg-type]
            return GOING
        if len(mind.masks):
            remember_mask(mind, desk)
        if flags & MASKED:
            for option in range(len(desk.legal)):
                seen.pairs[state, option, BARRED] = not desk.legal[option]
        now.state = state
        return act(book)

    made = kernel(model_step, nogil=False, compiler=ShortLoopCompiler)
    return made if numba.config.DISABLE_JIT else made.compile("int64(int64, int64, int64)")
