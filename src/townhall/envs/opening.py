"""Finding the world that a user means: a name, an id, `module:factory` or an object."""

import functools
import importlib
import inspect
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..errors import InputError, WrongType, unknown
from .compiled import CompiledWorld
from .environment import Environment
from .importing import import_file, import_module
from .table import TableWorld
from .wrappers import layers

World = CompiledWorld | TableWorld | Environment
BUILT_IN = {"ant-world": ("ant", "ANT_WORLD"), "house-robot": ("house", "HOUSE_ROBOT")}


def open_world(given: Any, env_args: Mapping[str, Any] | None = None) -> World:
    arguments = dict(env_args or {})
    if isinstance(given, str) and given in BUILT_IN:
        module, name = BUILT_IN[given]
        given = getattr(importlib.import_module(f".{module}", __package__), name)
    ready = isinstance(given, World) or (hasattr(given, "step") and not isinstance(given, type))
    if ready and arguments:
        raise InputError(f"This world is made already, so it cannot take the arguments {', '.join(arguments)}.")
    if not (ready or isinstance(given, str) or callable(given)):
        raise WrongType(f"A world is an environment, its id, a built-in's name or a TableWorld, not {given!r}.")
    factory = imported(given) if isinstance(given, str) else given  # found here, so that it can go to other processes
    maker = None if ready else functools.partial(make, given, factory, arguments)
    users_own = _objects_held_by(factory)
    made = maker() if maker else given
    if isinstance(made, World):
        return made
    if any(layer is each for layer in layers(made) for each in users_own):  # as from `lambda: env`
        maker = None
    return Environment(made, maker, given if isinstance(given, str) else None, arguments)


def make(given: Any, factory: Any, arguments: dict[str, Any]) -> Any:
    try:
        if factory is None:
            return _registered(given, arguments)
        return factory(**arguments) if callable(factory) or arguments else factory
    except (TypeError, ValueError, AssertionError) as error:
        if not arguments or isinstance(error, InputError):
            raise
        raise InputError(f"{given} cannot be made with the arguments {arguments}: {error}") from error


def _objects_held_by(factory: Any) -> list[Any]:
    """What it could hand back without making it. Such an environment is not ours to close."""
    try:
        used = inspect.getclosurevars(factory)
    except (TypeError, ValueError):  # it is no function, or one of its variables has no value yet
        return [factory]
    held = [*used.nonlocals.values(), *used.globals.values(), *(factory.__defaults__ or ())]
    return [*held, *(part for each in held for part in getattr(each, "__dict__", {}).values())]


def imported(text: str) -> Any:
    """What `module:name` or `file.py:name` stands for; None if the text is Gymnasium's to look up."""
    where, _, name = text.rpartition(":")
    if text.endswith(".py"):
        raise InputError(f"Say which function or class in the file to use, as in {text}:make.")
    if not where:
        return None
    try:
        found = import_file(Path(where)) if where.endswith(".py") else import_module(where)
    except ImportError as error:
        raise InputError(f"Cannot import {where!r} for {text!r}: {error}.") from error
    if name.isidentifier() and not hasattr(found, name):
        raise unknown(f"name in {where}:", name, (each for each in vars(found) if not each.startswith("_")))
    return getattr(found, name, None)


def _registered(name: str, arguments: dict[str, Any]) -> Any:
    import gymnasium
    import mo_gymnasium

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*(precision lowered|Using the latest versioned)")
            return mo_gymnasium.make(name, **arguments)
    except (gymnasium.error.NameNotFound, gymnasium.error.NamespaceNotFound):
        raise unknown("environment", name, [*BUILT_IN, *gymnasium.registry]) from None
    except (gymnasium.error.Error, ImportError) as error:
        raise InputError(f"The environment {name!r} cannot be made: {error}") from None
