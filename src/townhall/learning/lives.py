"""Runs in a compiled world, driven from Python in stretches short enough for Ctrl-C and progress."""

from collections.abc import Callable

import numpy as np

from ..envs.compiled import CompiledWorld
from ..errors import InputError
from .cpu_loop import loop_for
from .living import Bodies
from .mind import BAD_ACTION, BAD_OBSERVATION, BAD_REWARD, DONE, FULL, GOING, LARGEST_REWARD
from .population import SCORING_WORLD, WORLD, Population
from .toolkit import explained_compiling

Watch = Callable[[int], None]  # told how many more steps are done; it stops the work by raising

_WORK_PER_CALL = 40_000_000  # in values read: well under a second


class Lives:
    """`loop` is "general" or "tailored", which give the same results, or "cuda", which may round differently."""

    def __init__(self, world: CompiledWorld, population: Population, loop: str = "general") -> None:
        self.world, self.population, self.loop = world, population, loop
        self.bodies = Bodies(
            world.constants,
            np.array(list(world.senses.values()), np.uint32),
            world.max_steps or 2**62,
            np.zeros((len(population.runs), world.state_size), np.int32),
            population.streams(WORLD),
        )
        population.minds.run["ends_seen"] |= world.episodic
        population.minds.run["turn_ends"] = -world.episodic

    def live(self, steps: int | np.ndarray, watch: Watch | None = None, *, overtime: int = 0) -> None:
        """Take `steps` more steps, which may be a number for each run, and up to `overtime` to finish an episode."""
        population = self.population
        run = population.minds.run[:, 0]
        run["left"], run["overtime"] = steps, overtime * self.world.episodic
        statuses = np.full(len(run), GOING)
        advance = self._advance_on_gpu if self.loop == "cuda" else self._advance_on_cpu
        while (statuses != DONE).any():
            with explained_compiling(self.loop == "cuda"):
                advance(statuses, watch or (lambda steps: None))
            if statuses.min() < FULL:
                raise self._fault(int(statuses.argmin()), int(statuses.min()))
            if (statuses == FULL).any():
                population.grow()
                statuses[statuses == FULL] = GOING

    def _advance_on_cpu(self, statuses: np.ndarray, watch: Watch) -> None:
        """Go on until all runs are done, or one needs help."""
        population = self.population
        run, loop = population.minds.run[:, 0], loop_for(self.world, population, self.loop == "tailored")
        stretch = max(_WORK_PER_CALL // (len(run) * (30 + len(population.voices) * population.width)), 1)
        while statuses.max() == GOING and statuses.min() >= DONE:
            before = run["left"].clip(0).sum()
            run["located"] = 0  # each call has a fresh desk
            loop(population.minds, self.bodies, statuses, stretch)
            watch(int(before - run["left"].clip(0).sum()))

    def _advance_on_gpu(self, statuses: np.ndarray, watch: Watch) -> None:
        from .gpu_loop import live_on_gpu

        live_on_gpu(self.world, self.population, self.bodies, statuses, watch)

    def begin_scoring(self, horizon: int, *stream: int) -> None:
        """Freeze, and start afresh with streams that learning never used. Episodes are cut at `horizon` steps."""
        self.population.freeze(*stream)
        cut = self.world.max_steps or (horizon if self.world.episodic else 2**62)
        self.bodies = self.bodies._replace(max_steps=cut, streams=self.population.streams(SCORING_WORLD, *stream))

    def _fault(self, run: int, status: int) -> InputError:
        world = self.world
        senses = dict(zip(world.senses, self.bodies.states[run].tolist(), strict=False))
        if status == BAD_OBSERVATION:
            name = next(name for name, value in senses.items() if not 0 <= value < world.senses[name])
            return InputError(
                f"{world.name} set {name!r} to {senses[name]}; it runs from 0 to {world.senses[name] - 1}."
            )
        if status == BAD_REWARD:
            return InputError(f"{world.name} paid a reward that is NaN, infinite or beyond {LARGEST_REWARD:g}.")
        if status == BAD_ACTION:
            return InputError(f"The method or explorer picked an action that is not legal, at {senses}.")
        return InputError(f"{world.name} has no legal action at {senses}, although the episode goes on.")
