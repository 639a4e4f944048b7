"""How a loop in a compiled world stops, since compiled code reports a status in place of raising."""

import numpy as np

from ..core.rewards import LARGEST_REWARD
from ..errors import InputError
from ..jit.compiling import compiled
from .compiled import CompiledWorld

GOING, DONE, FULL, BAD_OBSERVATION, BAD_REWARD, BAD_ACTION, NO_LEGAL_ACTION = range(0, -7, -1)


@compiled
def are_sound(rewards: np.ndarray) -> bool:
    size = 0.0
    for goal in range(len(rewards)):
        size += abs(rewards[goal])
    return size <= LARGEST_REWARD


def fault_in(world: CompiledWorld, state: np.ndarray, status: int) -> InputError:
    senses = dict(zip(world.senses, state.tolist(), strict=False))
    if status == BAD_OBSERVATION:
        name = next(name for name, value in senses.items() if not 0 <= value < world.senses[name])
        return InputError(f"{world.name} set {name!r} to {senses[name]}; it runs from 0 to {world.senses[name] - 1}.")
    if status == BAD_REWARD:
        return InputError(f"{world.name} paid a reward that is NaN, infinite or beyond {LARGEST_REWARD:g}.")
    if status == BAD_ACTION:
        return InputError(f"The method or explorer picked an action that is not legal, at {senses}.")
    return InputError(f"{world.name} has no legal action at {senses}, although the episode goes on.")
