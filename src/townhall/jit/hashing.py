"""A hash of all that a compiled function depends on, so that an edit anywhere gives it a new place in the cache."""

import hashlib
import types
from collections.abc import Iterator
from typing import Any

import numba
import numpy as np
from numba.core.typing.templates import builtin_registry

_LIBRARIES = {"builtins", "cmath", "math", "numba", "numba_cuda", "numpy", "operator", "_operator", "random", "_random"}
_LOCAL = "local"  # starts a hash that holds only within this process
_unhashable: dict[int, Any] = {}  # kept alive, so that no other object gets the same id


def fingerprint(*parts: object, seen: set[object] | None = None) -> str:
    """A hash of `parts` and, for functions, of their code and every function and constant that they refer to.

    `seen` collects the functions.
    """
    digest, hasher = hashlib.sha256(), _Hasher(set() if seen is None else seen)
    for piece in hasher.pieces(parts):
        digest.update(piece if isinstance(piece, bytes) else piece.encode())
        digest.update(b"\0")
    return ("" if hasher.complete else _LOCAL) + digest.hexdigest()[:20]


def can_be_cached(digest: str) -> bool:
    """Not if part of the code is made by a user's `@overload`, `@vectorize` or the like, which can read anything."""
    return not digest.startswith(_LOCAL)


class _Hasher:
    def __init__(self, seen: set[object]) -> None:
        self.seen, self.complete = seen, True
        self.overloaded = {id(template.key) for template in _users(builtin_registry.functions)}
        self.overloaded_attributes = {template._attr for template in _users(builtin_registry.attributes)}

    def pieces(self, part: Any) -> Iterator[str | bytes]:
        if id(part) in self.overloaded:
            yield self._identity(part)
        elif isinstance(part, types.CodeType):
            yield part.co_code
            yield from self.pieces((part.co_consts, part.co_names, part.co_argcount))
        elif isinstance(part, tuple | list):
            yield f"{getattr(part, '_fields', '')}{len(part)}"
            for each in part:
                yield from self.pieces(each)
        elif isinstance(part, np.ndarray):
            yield f"{part.dtype}{part.shape}"
            yield part.tobytes()
        elif isinstance(part, numba.types.Type):
            yield str(part)
        elif callable(part):
            yield from self._callable(part)
        else:
            yield repr(part)

    def _callable(self, part: Any) -> Iterator[str | bytes]:
        module = getattr(part, "__module__", None) or type(part).__module__
        if isinstance(part, numba.core.dispatcher.Dispatcher):
            signatures = [] if part._can_compile else part.nopython_signatures
            yield f"{part.targetoptions}{part.locals}{signatures}"
            yield from self.pieces(part.py_func)
        elif hasattr(part, "class_type"):  # a jitclass
            yield self._identity(part)
        elif isinstance(part, type):  # named tuples and enumerations
            members = getattr(part, "__members__", None)
            yield f"{part.__name__}{getattr(part, '_fields', '')}{getattr(part, '_field_defaults', '')}{members}"
        elif isinstance(part, types.FunctionType) and not _from_library(module):
            yield from self._function(part)
        elif _is_ours(module) and hasattr(part, "__wrapped__"):  # our own intrinsics
            yield from self.pieces(part.__wrapped__)
        elif _from_library(module) and not type(part).__module__.startswith("numba."):
            yield getattr(part, "__name__", type(part).__name__)
        else:
            yield self._identity(part)

    def _function(self, function: types.FunctionType) -> Iterator[str | bytes]:
        yield function.__name__
        if function not in self.seen:
            self.seen.add(function)
            cells = [cell.cell_contents for cell in function.__closure__ or ()]
            names = sorted(set(_names(function.__code__)))
            used = cells + [function.__globals__[name] for name in names if name in function.__globals__]
            if not _is_ours(function.__module__):
                self.complete &= self.overloaded_attributes.isdisjoint(names)
            yield from self.pieces((function.__code__, function.__defaults__, self._through_modules(used, names)))

    def _through_modules(self, values: list[Any], names: list[str]) -> list[Any]:
        """`values`, with each module replaced by those of its attributes that the code names."""
        found, modules = [], set()
        for value in values:  # grows as modules are opened
            if not isinstance(value, types.ModuleType):
                found.append(value)
            elif value not in modules:
                modules.add(value)
                if _from_library(value.__name__):  # where only a user's overload can have changed anything
                    found.append(value.__name__)
                    parts = [vars(value).get(name) for name in names]
                    values += [p for p in parts if isinstance(p, types.ModuleType) or id(p) in self.overloaded]
                else:
                    values += [getattr(value, name) for name in names if hasattr(value, name)]
        return found

    def _identity(self, part: Any) -> str:
        self.complete, _unhashable[id(part)] = False, part
        return str(id(part))


def _users(templates: list[Any]) -> Iterator[Any]:
    """Those of Numba's typing templates that a user's `@overload` or `@overload_method` has made."""
    for template in templates:
        module = getattr(getattr(template, "_overload_func", None), "__module__", None)
        if module and not _from_library(module) and not _is_ours(module):
            yield template


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)


def _from_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES


def _is_ours(module: str | None) -> bool:
    return (module or "").startswith("townhall.")
