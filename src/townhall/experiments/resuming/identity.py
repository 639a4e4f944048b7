"""What makes two pieces of work the same, as plain data, so that one never resumes from the other's checkpoints."""

import dataclasses
import functools
import hashlib
import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...agent.methods import reward_reader
from ...core.goals import Step
from ...core.observations import ObservationReader
from ...core.settings import ARBITRATING, Settings
from ...envs.compiled import CompiledWorld
from ...jit.hashing import fingerprint
from ...rules.arbiters import Arbiter
from ..problem import Problem

_SETTINGS = "gamma", "steps", "explorer", "step_size", "bootstrap", "w_after", "bins", "lottery", "eval_steps", "curves"
_LONGEST_LIST = 20  # numbers that are spelled out
_TRACE_STEPS, _TRACE_COLUMNS = 100, 64
_SURE = 6  # standard errors between the means of two traces, in a world that its seed does not decide


def identity_of(problem: Problem, settings: Settings, **details: Any) -> dict[str, Any]:
    """`details` are whatever else the results depend on."""
    world, preferences = problem.world, settings.preferences(problem.goals)
    if isinstance(world, CompiledWorld):
        made_of: list[Any] = [world.senses, world.constants, world.max_steps, world.reset, world.step, world.mask]
        details["the world's rules"] = (
            fingerprint(world.reset, world.step, world.mask) if _is_users(world.step) else None
        )
    else:
        made_of = [repr(world.observation_space), repr(world.action_space), world.max_steps, world.arguments]
        details["score"] = settings.score
    if settings.baseline:
        details |= {"baseline": settings.baseline, "its floors": settings.floored(problem.names)}
    if preferences.limited.any():
        details["floors on episodes"] = [preferences.limits.tolist(), preferences.episodes.tolist()]
    functions = [
        settings.baseline,
        settings.score,
        details.get("objective"),
        *(part for goal in problem.goals for part in vars(goal).values()),
    ]
    return plain(
        {"world": problem.name, "the world's make-up": made_of, "goals": problem.goals, "learner": settings.learner}
        | {"the values that functions use": [_constants(each) for each in functions if _holds_values(each)]}
        | {name: getattr(preferences, name).tolist() for name in ("priorities", "tolerances", "floors")}
        | {name: getattr(settings, name) for name in (*_SETTINGS, *ARBITRATING)}
        | {"best and random": [np.array(settings.figures(name, problem.names)) for name in ("best", "random")]}
        | details
    )


def trace_of(problem: Problem, settings: Settings) -> np.ndarray:
    """`[step, column]`: the rewards, the baseline's actions and the start of what the goals see, from a fixed seed."""
    env, random, rows, over = problem.env(), np.random.default_rng(0), [], True
    actions = problem.actions
    spec = dataclasses.replace(problem.in_python().spec(settings), baseline=settings.baseline)
    seeing, paying = ObservationReader(spec), reward_reader(problem.goals, settings)
    for step in range(_TRACE_STEPS):
        if over:
            observation, info = env.reset(seed=step)
            getattr(spec.baseline, "reset", lambda: None)()
        legal = info.get("action_mask")
        options = np.arange(actions.count) if legal is None else np.flatnonzero(actions.mask(legal))
        action = actions.label(
            actions.at_random(None, random.random) if actions.continuous else int(random.choice(options))
        )
        seeing.read(observation)
        advice = np.ravel(spec.ask_baseline(observation, None)) if spec.baseline else ()
        following, reward, terminated, truncated, info = env.step(action)
        paying.read(Step(observation, action, reward, following, terminated, truncated, info))
        observation, over = following, bool(terminated or truncated)
        rows.append([*paying.row, over, *advice, *np.nan_to_num(seeing.row[:_TRACE_COLUMNS], neginf=0)])
    return np.array(rows)


def behaves_alike(trace: np.ndarray, earlier: Any) -> bool:
    """`earlier` holds two traces. If they agree, so must this one. If not, its means must be within luck of theirs."""
    first, second = np.array(earlier)
    if trace.shape != first.shape:
        return False
    if np.array_equal(first, second):
        return np.allclose(trace, first, rtol=1e-6, atol=0)
    # Steps of one episode are alike, so the two traces' own difference counts as noise too.
    both = np.vstack([first, second])
    noise = (
        np.hypot(both.std(axis=0), trace.std(axis=0)) / np.sqrt(len(trace))
        + np.abs(first - second).mean(axis=0) / _SURE
    )
    return bool((np.abs(trace.mean(axis=0) - both.mean(axis=0)) <= _SURE * noise).all())


def plain(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.size > _LONGEST_LIST:
        return _digest(value.tobytes())
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Arbiter):
        return [value.name, plain(value.rule)]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {"kind": type(value).__name__} | plain(vars(value))
    if isinstance(value, Mapping):
        return {str(key): plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    if isinstance(value, float) and not np.isfinite(value):
        return str(value)
    if isinstance(value, str | int | float | None):
        return value
    name = getattr(value, "__name__", type(value).__name__)
    try:
        return f"{name} {_digest(inspect.getsource(value).encode())}" if _is_users(value) else name
    except OSError:  # typed at a prompt
        return name


def _is_users(value: Any) -> bool:
    return inspect.isfunction(value) and not value.__module__.startswith("townhall.")


def _holds_values(value: Any) -> bool:
    """Whether it is a user's function, or an object of theirs that is called as one."""
    return _is_users(value) if inspect.isfunction(value) else callable(value) and not isinstance(value, type)


def _constants(function: Any) -> dict[Any, Any]:
    """The numbers and text that a function takes from around it. A short trace may never show what they do."""
    values: dict[Any, Any]
    if isinstance(function, functools.partial):
        values = {**dict(enumerate(function.args)), **function.keywords}
    elif inspect.isfunction(function):
        around = inspect.getclosurevars(function)
        values = {**around.globals, **around.nonlocals, **dict(enumerate(function.__defaults__ or ()))}
    else:
        values = getattr(getattr(function, "__self__", function), "__dict__", {})
    return {name: value for name, value in values.items() if isinstance(value, str | int | float | np.generic)}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
