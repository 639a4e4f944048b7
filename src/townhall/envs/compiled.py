"""What a world must give to run wholly in compiled code."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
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
    steps: int = 200_000  # likewise, the length of learning
    mask: Callable[..., None] = field(default=no_mask)
    controller: Callable[..., int] | None = None
    render: Callable[..., np.ndarray] | None = None
    action_names: Sequence[str] = ()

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

    @property
    def state_size(self) -> int:
        return len(self.senses) + self.hidden
