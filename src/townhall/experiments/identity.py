"""What makes two pieces of work the same, as plain data, so that one never resumes from the other's checkpoints."""

import dataclasses
import hashlib
import inspect
from typing import Any

import numpy as np

from ..envs.compiled import CompiledWorld
from ..learning.methods import METHODS, Method
from .problem import Problem


def identity_of(problem: Problem) -> dict[str, Any]:
    world = problem.world
    if isinstance(world, CompiledWorld):
        made_of: list[Any] = [world.senses, world.constants, world.max_steps, world.reset, world.step, world.mask]
    else:
        made_of = [repr(world.observation_space), repr(world.action_space), world.max_steps, world.arguments]
    wishes = {name: getattr(problem.preferences, name).tolist() for name in ("priorities", "tolerances", "floors")}
    described = {"world": problem.name, "the world's make-up": made_of, "goals": problem.goals, "score": problem.score}
    return plain(described | wishes)


def plain(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.size > 20:
        return _digest(value.tobytes())
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Method):  # a built-in one is known by its name
        return value.name if value in METHODS.values() else [value.name, plain(value.arbiter.rule)]
    if dataclasses.is_dataclass(value):
        return {"kind": type(value).__name__} | plain(vars(value))
    if isinstance(value, dict):
        return {str(key): plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    if isinstance(value, float) and not np.isfinite(value):
        return str(value)
    if isinstance(value, str | int | float | None):
        return value
    name = getattr(value, "__name__", type(value).__name__)
    if not inspect.isfunction(value) or value.__module__.startswith("townhall."):
        return name
    try:
        return f"{name} {_digest(inspect.getsource(value).encode())}"
    except OSError:  # typed at a prompt
        return name


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
