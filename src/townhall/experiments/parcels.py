"""Sending a task to another process, with the user's own code, and getting its result back."""

import functools
import hashlib
import io
import pickle
import site
import sys
import sysconfig
import threading
import types
import weakref
from collections.abc import Callable
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

import cloudpickle

from ..envs.environment import Environment
from ..errors import InputError
from .jobs import Task, Watch

_PACKAGE = Path(__file__).parents[1]
_packing = threading.Lock()  # cloudpickle's list of modules to send whole is global
_own_classes: weakref.WeakSet[type] = weakref.WeakSet()


@functools.cache
def edition() -> str:
    """The version, and a hash that tells two checkouts of it apart."""
    source = "".join(path.read_text("utf-8") for path in sorted(_PACKAGE.rglob("*.py"), key=Path.as_posix))
    return f"{metadata.version('townhall')} (source {hashlib.sha256(source.encode()).hexdigest()[:8]})"


def check_edition(wanted: str) -> None:
    """Runs on a worker."""
    if edition() != wanted:
        raise InputError(
            f"A worker has townhall version {edition()}, but this program has {wanted}. Install the same on both."
        )


def can_travel(world: Any) -> bool:
    """An environment that is the user's own object cannot: learning must go through it, and a copy may lose state."""
    if not isinstance(world, Environment):
        return True
    another = world.maker() if world.maker else world.env
    if another is not world.env and hasattr(another, "close"):
        another.close()
    return another is not world.env


def pack(function: Callable[[Any, Watch], Any], task: Task) -> bytes:
    """Code from outside the installed libraries goes along, so a worker neither needs it nor has a stale copy."""
    contents = function, task, _registration(task.problem.world)
    with _packing:
        modules = [
            module
            for name, module in sys.modules.copy().items()
            if name not in cloudpickle.list_registry_pickle_by_value() and _is_users(name, module)
        ]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            return _dumps(contents, _own_classes.add)
        except Exception as error:  # an object can raise anything when it is pickled
            raise InputError(f"Part of this job cannot be pickled, to be sent to a worker: {error}") from error
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)


def work_on(wanted_edition: str, parcel: bytes, watch: Watch = lambda steps: None) -> bytes:
    """Runs on a worker. The result is for `pickle.loads`."""
    check_edition(wanted_edition)
    try:
        function, task, spec = pickle.loads(parcel)
    except ImportError as error:
        raise InputError(f"A worker lacks a package that this job needs: {error}.") from None
    if spec:
        import gymnasium
        import mo_gymnasium  # noqa: F401  (registers its ids first, so that they cannot replace this one)

        gymnasium.registry[spec.id] = spec
    return _dumps(function(task, watch))


def _registration(world: Any) -> Any:
    """Gymnasium's entry for the world's id, which a worker may never have heard of."""
    if not (isinstance(world, Environment) and (spec := getattr(world.env, "spec", None))):
        return None
    from gymnasium.envs.registration import load_env_creator, registry

    entry = registry.get(spec.id)
    if entry and isinstance(entry.entry_point, str):
        creator: Any = load_env_creator(entry.entry_point)
        return replace(entry, entry_point=creator)
    return entry


def _is_users(name: str, module: Any) -> bool:
    if not isinstance(module, types.ModuleType) or name.partition(".")[0] == "townhall":
        return False
    file = vars(module).get("__file__") or ""
    return file.endswith(".py") and not file.startswith(_libraries()) and module.__name__ == name


@functools.cache
def _libraries() -> tuple[str, ...]:
    return sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()


def _dumps(contents: Any, note_class: Callable[[type], None] = lambda kind: None) -> bytes:
    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, part: Any) -> Any:
            reduced = super().reducer_override(part)
            if not (isinstance(part, type) and isinstance(reduced, tuple) and len(reduced) == 6):
                return reduced
            note_class(part)
            return *reduced[:5], functools.partial(_fill_class, reduced[5])

    with io.BytesIO() as file:
        Pickler(file).dump(contents)
        return file.getvalue()


def _fill_class(fill: Callable[[type, Any], Any], kind: type, state: Any) -> None:
    """When a class comes home, cloudpickle would replace its methods by copies that no longer see their globals."""
    if kind not in _own_classes:
        fill(kind, state)
