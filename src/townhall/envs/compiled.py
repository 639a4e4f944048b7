"""What a world must give to run wholly in compiled code."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import InputError, number, unknown, whole
from ..jit.compiling import compiled


@compiled
def no_mask(constants: Any, state: np.ndarray, legal: np.ndarray) -> None:
    pass


@dataclass(frozen=True, eq=False, kw_only=True)
class CompiledWorld:
    """A world made of `compiled` rules over one int32 array, `state`, whose first cells are the senses.

    - `reset(constants, state, stream)` starts an episode, in a state that was filled with zeros.
    - `step(constants, state, action, rewards, stream)` moves on, and returns whether the episode has terminated.
      `rewards` arrives as zeros, with a cell per goal and a last one for the overall score, if the world has one.
    - `mask(constants, state, legal)`, if given, sets each action's cell of `legal`.
    - `controller(constants, state, stream)`, if given, is a hand-written rule that returns an action.
    - `render(constants, state)`, if given, is plain Python that returns an RGB array.
    """

    name: str
    actions: int
    senses: Mapping[str, int]  # each sense's name, and how many values it takes
    goals: Mapping[str, Sequence[str]]  # each goal's name, and the senses that it sees
    reset: Callable[..., None]
    step: Callable[..., bool]
    hidden: int = 0  # cells of `state` after the senses
    constants: tuple[Any, ...] = ()  # numbers and arrays, which can change without compiling anew
    scored: bool = False
    terminates: bool = False
    max_steps: int | None = None  # the time limit of an episode
    gamma: float = 0.99  # the discount to use unless another is asked for
    steps: int | None = None  # likewise, the length of learning; by default it suits the learner
    mask: Callable[..., None] = field(default=no_mask)
    controller: Callable[..., int] | None = None
    render: Callable[..., np.ndarray] | None = None
    action_names: Sequence[str] = ()
    one_life: bool = False  # never start it afresh, although it has no episodes and `reset` draws at random

    def __post_init__(self) -> None:
        whole("actions", self.actions, 1)
        whole("hidden", self.hidden)
        number("gamma", self.gamma, 0, 1)
        if self.max_steps is not None:
            whole("max_steps", self.max_steps, 1)
        if not self.goals:
            raise InputError("A world needs at least one goal.")
        for sense, size in self.senses.items():
            whole(f"The size of sense {sense!r}", size, 1, 2**31 - 1)
        for goal, seen in self.goals.items():
            for sense in seen:
                if sense not in self.senses:
                    raise unknown(f"sense for goal {goal!r}:", sense, self.senses)

    @property
    def episodic(self) -> bool:
        return self.terminates or self.max_steps is not None

    @cached_property
    def has_layouts(self) -> bool:
        # Whether it has no episodes and `reset` draws at random, so that one life may be unlike another.
        if self.episodic or self.one_life:
            return False
        stream = np.zeros(1, np.uint64)
        # Python is quicker here than compiling. A faulty rule is left for the compiled loop to explain.
        with np.errstate(over="ignore"), suppress(Exception):
            self.reset(self.constants, np.zeros(self.state_size, np.int32), stream)
        return bool(stream[0])

    @property
    def state_size(self) -> int:
        return len(self.senses) + self.hidden
