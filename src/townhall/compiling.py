"""Compiling rules with Numba, behind a disk cache that never serves stale code."""

import hashlib
import threading
import types
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numba
import numpy as np
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_LIBRARIES = {"builtins", "cmath", "math", "numba", "numba_cuda", "numpy", "operator"}
_kernels: dict[str, Any] = {}
_lock = threading.Lock()


def compiled(function: Function) -> Function:
    """Mark a plain function as a rule that compiled loops may call, on a CPU or a GPU.

    A rule works on numbers, tuples and the arrays that it is given, and allocates none. It stays callable from Python.
    """
    return register_jitable(forceinline=True)(function)


def kernel(function: Callable[..., Any], *, allocates: bool = False) -> Any:
    """A Numba function that Python can call, cached on disk under a hash of everything that `function` uses.

    Numba alone notices edits only in the function's own file. Hashing takes milliseconds, so keep the result.
    """
    digest = fingerprint(function, allocates)
    with _lock:
        if digest not in _kernels:
            # A cache file for each hash also keeps processes that compile at once from mixing up their entries.
            function.__qualname__ = f"{function.__name__}_{digest}"
            # Counting references to arrays would cost more than most rules do.
            _kernels[digest] = numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=allocates)(function)
        return _kernels[digest]


def fingerprint(*parts: object) -> str:
    """A hash of `parts` and, for functions, of their code and every function and constant that they refer to."""
    digest = hashlib.sha256()
    for piece in _pieces(parts, set()):
        digest.update(piece if isinstance(piece, bytes) else piece.encode())
        digest.update(b"\0")
    return digest.hexdigest()[:20]


def _pieces(part: Any, seen: set[object]) -> Iterator[str | bytes]:
    part = getattr(part, "py_func", part) if callable(part) else part
    if isinstance(part, types.FunctionType) and not _from_library(part.__module__):
        yield part.__name__
        if part not in seen:
            seen.add(part)
            cells = [cell.cell_contents for cell in part.__closure__ or ()]
            names = sorted(set(_names(part.__code__)))
            used = [part.__globals__[name] for name in names if name in part.__globals__]
            yield from _pieces((part.__code__, part.__defaults__, _through_modules(cells + used, names)), seen)
    elif isinstance(part, types.CodeType):
        yield part.co_code
        yield from _pieces((part.co_consts, part.co_names, part.co_argcount), seen)
    elif isinstance(part, tuple | list):
        yield f"{getattr(part, '_fields', '')}{len(part)}"
        for each in part:
            yield from _pieces(each, seen)
    elif isinstance(part, np.ndarray):
        yield f"{part.dtype}{part.shape}"
        yield part.tobytes()
    elif isinstance(part, type):  # named tuples and enumerations
        members = getattr(part, "__members__", None)
        yield f"{part.__name__}{getattr(part, '_fields', '')}{getattr(part, '_field_defaults', '')}{members}"
    elif callable(part):
        yield getattr(part, "__name__", type(part).__name__)
    else:
        yield repr(part)


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)


def _through_modules(values: list[Any], names: list[str]) -> list[Any]:
    """`values`, with each module replaced by those of its attributes that the code names."""
    found, modules = [], set()
    for value in values:  # grows as modules are opened
        if not isinstance(value, types.ModuleType):
            found.append(value)
        elif _from_library(value.__name__):
            found.append(value.__name__)
        elif value not in modules:
            modules.add(value)
            values.extend(getattr(value, name) for name in names if hasattr(value, name))
    return found


def _from_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES
