"""What a loop is built from, on the CPU or the GPU."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...envs.compiled import CompiledWorld
from ...jit.compiling import compiled, edition, one_of
from .batch import Batch
from .state import Flags, Scratch
from .step import Rule
from .world_step import stepping_rule


def stepping_for(world: CompiledWorld, batch: Batch, specialised: bool) -> Rule:
    arbiters, explorers = batch.alternatives(only=specialised)
    parts = world.reset, world.step, world.mask
    return _stepping(parts, arbiters, explorers, edition(*parts, *arbiters, *explorers))


@functools.cache
def _stepping(world: tuple[Rule, ...], arbiters: tuple[Rule, ...], explorers: tuple[Rule, ...], edition: str) -> Rule:
    reset, step, mask = map(compiled, world)
    return stepping_rule(reset, step, mask, one_of(arbiters), one_of(explorers))


class Specialisation(NamedTuple):
    """All that a specialised loop has as constants, in a form that can be hashed."""

    take_steps: Rule
    switches: tuple[Any, ...]  # the flags but the last, which is an array
    radix: tuple[tuple[int, ...], ...]
    actions: int
    goals: int
    masked: bool

    @property
    def flags(self) -> Flags:
        return Flags._make((*self.switches, np.array(self.radix, np.uint64)))

    def scratch_maker(self, array: Callable[..., Any]) -> Callable[[], Scratch]:
        """A function that lays the scratch out on the stack. Inlined, it leaves the arrays to the loop."""
        actions, slots, cells, legal = self.actions, len(self.radix), self.goals + 1, self.actions * self.masked
        heads = slots - 1

        def new_scratch() -> Scratch:
            return Scratch(
                values=array((actions, heads), np.float64),
                best=array((heads,), np.float64),
                suggestions=array((heads,), np.uint32),
                scores=array((actions,), np.float64),
                legal=array((legal,), np.bool_),
                rewards=array((cells,), np.float64),
                targets=array((heads,), np.float64),
                rows=array((slots, 1), np.uint32),
                previous=array((slots, 1), np.uint32),
                claims=array((heads,), np.float64),
                losses=array((heads,), np.float64),
                agreed=array((heads,), np.bool_),
            )

        return new_scratch


def specialise(world: CompiledWorld, batch: Batch) -> Specialisation:
    flags, spec = batch.flags(), batch.spec
    radix = tuple(map(tuple, flags.radix.tolist()))
    return Specialisation(
        stepping_for(world, batch, True), flags[:-1], radix, spec.actions.count, len(spec.goals), spec.masked
    )
