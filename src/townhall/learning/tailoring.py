"""What a loop is built from, on the CPU or the GPU."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..envs.compiled import CompiledWorld
from ..jit.compiling import compiled, edition, one_of
from .engine import Rule
from .living import life
from .mind import Desk, Rules
from .population import Population
from .toolkit import alternatives

Life = tuple[Rule, Rule, Rule]


def life_for(world: CompiledWorld, population: Population, tailored: bool) -> Life:
    arbiters, explorers = alternatives(population.settings, only=tailored)
    parts = world.reset, world.step, world.mask
    return _life(parts, arbiters, explorers, edition(*parts, *arbiters, *explorers))


@functools.cache
def _life(world: tuple[Rule, ...], arbiters: tuple[Rule, ...], explorers: tuple[Rule, ...], edition: str) -> Life:
    reset, step, mask = map(compiled, world)
    return life(reset, step, mask, one_of(arbiters), one_of(explorers))


class Pattern(NamedTuple):
    """All that a tailored loop has as constants, in a form that can be hashed."""

    life: Life
    flags: tuple[Any, ...]
    radix: tuple[tuple[int, ...], ...]
    actions: int
    goals: int
    masked: bool

    @property
    def rules(self) -> Rules:
        return Rules._make((*self.flags, np.array(self.radix, np.uint64)))

    def desk_maker(self, array: Callable[..., Any]) -> Callable[[], Desk]:
        """A function that lays a desk out on the stack. It must be inlined, so that the arrays belong to the loop."""
        actions, slots, cells, legal = self.actions, len(self.radix), self.goals + 1, self.actions * self.masked
        voices = slots - 1

        def new_desk() -> Desk:
            return Desk(
                values=array((actions, voices), np.float64),
                best=array((voices,), np.float64),
                suggestions=array((voices,), np.uint32),
                scores=array((actions,), np.float64),
                legal=array((legal,), np.bool_),
                rewards=array((cells,), np.float64),
                targets=array((voices,), np.float64),
                rows=array((slots, 1), np.uint32),
                previous=array((slots, 1), np.uint32),
                bids=array((voices,), np.float64),
                stakes=array((voices,), np.float64),
                agreed=array((voices,), np.bool_),
            )

        return new_desk


def pattern_for(world: CompiledWorld, population: Population) -> Pattern:
    rules, design = population.rules(), population.design
    radix = tuple(map(tuple, rules.radix.tolist()))
    return Pattern(
        life_for(world, population, True), rules[:-1], radix, design.actions, len(design.seats), design.masked
    )
