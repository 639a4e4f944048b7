"""One run, driven a step at a time from Python."""

import functools
from typing import Any, NamedTuple

import numba
import numpy as np

from ..jit.compiling import compiled, edition, kernel, one_of
from ..jit.inlining import ShortLoopCompiler
from ..jit.lowlevel import Pinned, unpin
from .addressing import has_room, locate, recall_mask, some_legal, tilings_of
from .engine import Rule, begin_step, choose, end_step, learn, rewards_are_sound
from .mind import BAD_ACTION, BAD_OBSERVATION, BAD_REWARD, FULL, GOING, NO_LEGAL_ACTION, Array, Desk, Mind, Rules, one
from .population import Population
from .tiles import fits_grid, place_on_grid
from .toolkit import alternatives, explained_compiling
from .values import look

# What a call asks for, as flags.
MASKED, TERMINATED, TRUNCATED, OBSERVE = 1, 2, 4, 8


class Inbox(NamedTuple):
    """What Python writes before a call."""

    features: Array
    rewards: Array  # [goal], and the overall score
    legal: Array  # [action]
    supplied: Array  # [goal, action], for goals whose values a user's model gives


@compiled
def check(desk: Desk, inbox: Inbox, grid: Array, flags: int) -> int:
    if not fits_grid(inbox.features, grid):
        return BAD_OBSERVATION
    if flags & OBSERVE and not rewards_are_sound(desk):
        return BAD_REWARD
    if flags & MASKED and not flags & TERMINATED and not some_legal(desk):
        return NO_LEGAL_ACTION
    return GOING


@compiled
def take_in(rules: Rules, mind: Mind, desk: Desk, inbox: Inbox, grid: Array, cells: Array, flags: int) -> None:
    actions = len(desk.scores)
    for tiling in range(desk.rows.shape[1]):
        place_on_grid(inbox.features, grid, tiling, desk.rows.shape[1], cells)
        locate(rules, mind, desk, cells, tiling)
    for voice in range(len(desk.best)):
        if mind.voices[voice].supplied:
            for tiling in range(tilings_of(mind, desk, voice)):
                start = np.int64(desk.rows[voice, tiling]) * rules.banks * actions
                for cell in range(rules.banks * actions):
                    mind.q[start + cell] = inbox.supplied[voice, cell % actions]
    if flags & TERMINATED or (rules.learning and not flags & (MASKED | OBSERVE)):
        for action in range(len(desk.legal)):
            desk.legal[action] = True
    elif not flags & MASKED:
        recall_mask(mind, desk)


@functools.cache
def _step_kernel(arbiters: tuple[Rule, ...], explorers: tuple[Rule, ...], kind: numba.types.Type, edition: str) -> Any:
    arbitrate, explore = one_of(arbiters), one_of(explorers)

    def step(address: int, flags: int, action: int) -> int:
        rules, mind, desk, inbox, grid, cells = unpin(address, kind)
        status = check(desk, inbox, grid, flags)
        if status != GOING:
            return status
        if (flags & MASKED and len(desk.legal) == 0) or (rules.learning and not has_room(rules, mind, desk)):
            return FULL
        if rules.learning or not flags & OBSERVE:
            take_in(rules, mind, desk, inbox, grid, cells, flags)
        if flags & OBSERVE:
            if rules.learning:
                mind.run[0].action = action
                learn(arbitrate, rules, mind, desk, action, flags & TERMINATED != 0)
            end_step(rules, mind, desk, flags & (TERMINATED | TRUNCATED) != 0)
            return GOING
        look(rules, mind, desk, begin_step(rules, mind))
        chosen = choose(arbitrate, explore, rules, mind, desk)
        return chosen if chosen >= 0 else BAD_ACTION

    made = kernel(step, nogil=False, compiler=ShortLoopCompiler)
    with explained_compiling():
        return made if numba.config.DISABLE_JIT else made.compile("int64(int64, int64, int64)")


class Stepper:
    """Calls return an action or GOING; a negative status means bad input, and nothing has changed.

    `quick` is `call` without the Python around it, so it may also answer FULL, and `call` must then do the step.

    After changing `population` in any way but writing into its arrays, call `refresh`.
    """

    def __init__(self, population: Population, inbox: Inbox, grid: Array) -> None:
        self.population, self.inbox, self.grid = population, inbox, grid
        self.desk = population.new_desk(masked=False)._replace(rewards=inbox.rewards)
        self.refresh()

    def refresh(self) -> None:
        population = self.population
        self.mind = one(population.minds, 0)
        self.desk = self.desk._replace(legal=self.inbox.legal if population.design.masked else np.ones(0, np.bool_))
        cells = np.zeros(len(self.inbox.features), np.int64)
        arrays = population.rules(), self.mind, self.desk, self.inbox, self.grid, cells
        if hasattr(self, "_pinned"):
            return self._pinned.hold(arrays)
        self._pinned: Pinned = Pinned(arrays)
        arbiters, explorers = alternatives(population.settings)
        step = _step_kernel(arbiters, explorers, self._pinned.kind, edition(*arbiters, *explorers))
        self.quick = functools.partial(step, self._pinned.address)

    def call(self, flags: int, action: int = 0) -> int:
        while (answer := self.quick(flags, action)) == FULL:
            self.make_room(flags)
        return answer

    def make_room(self, flags: int) -> None:
        if flags & MASKED and not self.population.design.masked:
            self.population.use_masks()
        else:
            self.population.grow()
        self.refresh()

    def __getstate__(self) -> dict[str, Any]:
        """A copy must not keep the original's addresses."""
        return {name: getattr(self, name) for name in ("population", "inbox", "grid", "desk")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.refresh()
