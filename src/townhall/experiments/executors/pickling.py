"""Sending a task to a worker, with the user's own code, and getting its result back."""

import os
import pickle
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import ExitStack
from dataclasses import replace
from types import ModuleType
from typing import Any

import cloudpickle
import gymnasium

from ...core.progress import Watch
from ...envs.environment import Environment
from ...envs.importing import library_folders
from ...errors import InputError
from .tasks import Task
from .versions import check_versions, versions

_lock = threading.RLock()  # cloudpickle's list of modules to pickle by value is global, as are the user's classes


def submit(executor: Executor, function: Callable[[Any, Watch], Any], task: Task) -> tuple[Future[bytes], int]:
    """The future, whose result is for `loads`, and the number of bytes that were sent."""
    pickled = dumps(task.problem.world, (function, task))
    return executor.submit(_run_on_worker, versions(), pickled), len(pickled)


def dumps(world: Any, work: Any) -> bytes:
    """`work` in `world`, for `unpack`."""
    with _lock, ExitStack() as undo:
        for module in _users_modules():  # by value, so that a worker neither needs them nor has a stale copy
            if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return cloudpickle.dumps((work, _registry_entry(world)))
        except Exception as error:  # an object can raise anything when it is pickled
            raise InputError(f"Part of this job cannot be pickled, to be sent to a worker: {error}") from error


def loads(pickled: bytes) -> Any:
    """Unpickle, and leave the user's classes as they were.

    cloudpickle gives a class that comes back copies of its methods, which no longer see their module's globals.
    """
    with _lock:
        originals = [
            (part, dict(vars(part)))
            for module in _users_modules()
            for part in vars(module).copy().values()
            if issubclass(type(part), type) and part.__module__ == module.__name__
        ]
        loaded = pickle.loads(pickled)
        for kind, attributes in originals:
            for name, original in attributes.items():
                if vars(kind).get(name) is not original:
                    setattr(kind, name, original)
        return loaded


def unpack(pickled: bytes) -> Any:
    """On a worker, what `dumps` was given."""
    try:
        work, entry = loads(pickled)
    except ImportError as error:
        raise InputError(f"A worker lacks a package that this job needs: {error}.") from None
    if entry:
        import mo_gymnasium  # noqa: F401  (registers its ids first, so that they cannot replace this one)

        gymnasium.registry[entry.id] = entry
    return work


def _run_on_worker(wanted: dict[str, str], pickled: bytes) -> bytes:
    check_versions("A worker", versions(), wanted)  # one can join a cluster at any time
    function, task = unpack(pickled)
    try:
        return cloudpickle.dumps(function(task, lambda steps: None))
    finally:
        task.problem.close()


def _registry_entry(world: Any) -> Any:
    """Gymnasium's entry for the world's id, which a worker may never have heard of."""
    entry = gymnasium.registry.get(world.id) if isinstance(world, Environment) else None
    if entry and isinstance(entry.entry_point, str):
        creator: Any = gymnasium.envs.registration.load_env_creator(entry.entry_point)
        return replace(entry, entry_point=creator)
    return entry


def _users_modules() -> list[ModuleType]:
    libraries, found = tuple(folder + os.sep for folder in library_folders()), [sys.modules["__main__"]]
    for name, module in sys.modules.copy().items():
        file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
        if file and file.endswith(".py") and not file.startswith(libraries) and module.__name__ == name:
            found.append(module)
    return [module for module in found if module.__name__.partition(".")[0] != "townhall"]
