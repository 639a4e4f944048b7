"""Letting a learner act in a compiled world, with no Python between its updates."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..core.policy import CompiledPolicy, Policy
from ..core.progress import Watch
from ..core.spec import Spec
from ..core.transitions import Transitions
from ..jit.binding import bind
from ..jit.compiling import compiled, edition
from ..rules.explorers import allowed
from .compiled import CompiledWorld, no_mask
from .faults import BAD_ACTION, BAD_OBSERVATION, BAD_REWARD, GOING, NO_LEGAL_ACTION, are_sound, fault_in

Rule = Callable[..., Any]
_MOST_CELLS = 100_000  # in the transitions of one stretch, which so stay in the cache
_MOST_BINDINGS = 64
LIFE = 2**11  # steps in one layout while learning: long beside a walk across it, and short enough to meet thousands
WHOLE_STATE = (
    None,
)  # in place of a rule's parameters: the world's constants, its whole state and its number of actions


class CompiledActor(Protocol):
    """A `Learner` or an `Evaluation`."""

    def compiled(self, age: int) -> CompiledPolicy | None: ...

    def update(self, transitions: Transitions) -> None: ...

    def end_episode(self) -> None: ...


class Simulation(NamedTuple):
    constants: Any
    sizes: np.ndarray  # of the senses
    actions: int
    max_steps: int
    signs: np.ndarray
    state: np.ndarray
    stream: np.ndarray
    age: np.ndarray  # one number: the steps into the episode
    legal: np.ndarray  # empty if the world has no mask
    rewards: np.ndarray
    steps: Transitions  # room for one stretch


class CompiledRollout:
    """Episodes are cut after `max_steps`. `stream` is the world's.

    A world without episodes is drawn anew every `spec.life` steps, if that is set. The actor is shown a truncation, so
    that it does not learn across the gap, but no episode ends and its age runs on.
    """

    resumable, longest = True, 0

    def __init__(
        self, world: CompiledWorld, spec: Spec, actor: CompiledActor, stream: np.ndarray, max_steps: int
    ) -> None:
        self.world, self.actor, self.steps, self.episodes = world, actor, 0, 0
        self.life = spec.life
        masked = world.mask is not no_mask
        cells = 2 * (spec.width + spec.actions.count * masked) + len(spec.goals)
        self.simulation = Simulation(
            world.constants,
            np.array(spec.sizes, np.uint32),
            world.actions,
            max_steps,
            spec.signs,
            np.zeros(world.state_size, np.int32),
            stream,
            np.zeros(1, np.int64),
            np.ones(world.actions * masked, bool),
            np.zeros(len(spec.goals) + 1),
            Transitions.zeros(spec, max(_MOST_CELLS // cells, 2), masked),
        )
        self._version, self._bound = edition(world.reset, world.step, world.mask), dict[int, Any]()

    @property
    def age(self) -> int:
        return int(self.simulation.age[0])

    def advance(self, until: int, end: int, watch: Watch | None) -> None:
        """One stretch, as long as the actor asks for. Stopping for `until` would change what is learned."""
        how, room = self.actor.compiled(self.steps if self.life else self.age), self.simulation.steps
        assert how
        most = min(end - self.steps, room.steps, self.life - self.age % self.life if self.life else end)
        least = min(how.steps, most)
        self._take(how, least, most if self.world.episodic else least, watch)

    def finish_episode(self) -> None:
        while self.age and (how := self.actor.compiled(self.age)):
            self._take(how, 1, self.simulation.steps.steps, None)

    def _take(self, how: CompiledPolicy, least: int, most: int, watch: Watch | None) -> None:
        taken = self._collector(how)((least, most), how.stream)
        if taken < 0:
            raise fault_in(self.world, self.simulation.state, taken)
        transitions = self.simulation.steps.rows(slice(taken))
        life_ends = bool(self.life and self.age >= self.life)
        if life_ends:
            transitions.truncated[-1], self.simulation.age[0] = True, 0
        self.actor.update(transitions)
        if not (self.age or life_ends):
            self.episodes += 1  # or more, but only whether there are any matters
            self.actor.end_episode()
        self.steps += taken
        if watch:
            watch(taken)

    def state(self) -> dict[str, Any]:
        arrays = {name: getattr(self.simulation, name) for name in ("state", "stream", "age")}
        return arrays | {"steps": self.steps, "episodes": self.episodes}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.steps, self.episodes = state["steps"], state["episodes"]
        for name in "state", "stream", "age":
            getattr(self.simulation, name)[:] = state[name]

    def _collector(self, how: CompiledPolicy) -> Callable[..., int]:
        """A binding holds its parameters, so their id stays theirs."""
        if id(how.parameters) not in self._bound:
            if len(self._bound) >= _MOST_BINDINGS:
                self._bound.clear()
            world, version = self.world, self._version + how.version
            rule = _collect(world.reset, world.step, world.mask, how.rule, version)
            own = (
                (self.simulation.constants, self.simulation.state, world.actions)
                if how.parameters is WHOLE_STATE
                else how.parameters
            )
            self._bound[id(how.parameters)] = bind(
                rule, (self.simulation, own), (0, 0), how.stream, version=version, nogil=True
            )
        return self._bound[id(how.parameters)]


class HandWritten(Policy, kind="hand-written"):
    """The controller of `parameters["world"]`. It may read hidden cells of the state, so only a rollout can run it."""

    def compiled(self, age: int = 0) -> CompiledPolicy:
        controller = self.parameters["world"].controller
        version = edition(controller)
        return CompiledPolicy(_by_hand(controller, version), WHOLE_STATE, self.stream, version=version)


@functools.cache
def _by_hand(controller: Rule, version: str) -> Rule:
    controller = compiled(controller)

    @compiled
    def by_hand(
        world: tuple[Any, ...], observation: np.ndarray, legal: np.ndarray, age: int, stream: np.ndarray
    ) -> int:
        return min(max(controller(world[0], world[1], stream), 0), world[2] - 1)

    return by_hand


@functools.cache
def _collect(reset: Rule, step: Rule, mask: Rule, act: Rule, version: str) -> Rule:
    reset, step, mask, act = map(compiled, (reset, step, mask, act))

    @compiled
    def observe(world: Simulation, observation: np.ndarray, legal: np.ndarray, ended: bool) -> int:
        for sense in range(len(world.sizes)):
            if np.uint32(world.state[sense]) >= world.sizes[sense]:
                return BAD_OBSERVATION
            observation[sense] = world.state[sense]
        if not len(legal):
            return GOING
        mask(world.constants, world.state, world.legal)
        found = False
        for action in range(len(legal)):
            found |= world.legal[action]
        for action in range(len(legal)):
            legal[action] = world.legal[action] or not found
        return GOING if found or ended else NO_LEGAL_ACTION

    @compiled
    def collect(bound: tuple[Simulation, Any], limits: tuple[int, int], stream: np.ndarray) -> int:
        """Take `least` steps and go on to the episode's end, but `most` at most. Returns the count, or a fault."""
        (world, parameters), (least, most) = bound, limits
        steps, goals = world.steps, len(world.signs)
        for row in range(most):
            if world.age[0] == 0:
                world.state[:] = 0
                reset(world.constants, world.state, world.stream)
            status = observe(world, steps.observation[row], steps.legal[row], False)
            if status != GOING:
                return status
            action = act(parameters, steps.observation[row], steps.legal[row], world.age[0], stream)
            if not (0 <= action < world.actions and allowed(steps.legal[row], action)):
                return BAD_ACTION
            world.rewards[:] = 0.0
            terminated = bool(step(world.constants, world.state, action, world.rewards, world.stream))
            world.age[0] += 1
            truncated = not terminated and world.age[0] >= world.max_steps
            status = observe(world, steps.next_observation[row], steps.next_legal[row], terminated or truncated)
            if status != GOING or not are_sound(world.rewards):
                return status if status != GOING else BAD_REWARD
            for goal in range(goals):
                steps.reward[row, goal] = world.signs[goal] * world.rewards[goal]
            steps.action[row], steps.score[row] = action, world.rewards[goals]
            steps.terminated[row], steps.truncated[row] = terminated, truncated
            if terminated or truncated:
                world.age[0] = 0
                if row + 1 >= least:
                    return row + 1
        return most

    return collect
