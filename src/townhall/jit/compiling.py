"""Compiling rules with Numba, behind a disk cache that never serves stale code."""

import hashlib
import threading
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.environment import Environment
from numba.core.registry import cpu_target
from numba.extending import overload, register_jitable

from .inlining import RuleCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

_LIBRARIES = {"builtins", "cmath", "math", "numba", "numba_cuda", "numpy", "operator"}
_rules: dict[Callable[..., Any], str | None] = {}  # with its hash, if it is a user's
_kernels: dict[str, Any] = {}
_lock = threading.Lock()


def compiled(function: Function) -> Function:
    """Mark a plain function as a rule that compiled loops may call, on a CPU or a GPU.

    A rule works on numbers, tuples and the arrays that it is given, and allocates none. It stays callable from Python.
    """
    function = getattr(function, "py_func", function)
    if function not in _rules:
        _rules[function] = None
        vars(function)["is_rule"] = True  # goes with a pickled copy, as registering does not
        register_jitable(forceinline=True)(function)
        options = {"forceinline": True, "no_cfunc_wrapper": True, "pipeline_class": RuleCompiler}
        overload(function, jit_options=options, strict=False, target="cpu")(lambda *arguments, **named: function)
    return function


def one_of(rules: Sequence[Callable[..., Any]]) -> Callable[..., Any]:
    """A rule that takes the number of one of `rules`, and then that rule's arguments."""
    first, others = compiled(rules[0]), one_of(rules[1:]) if len(rules) > 1 else None

    def only(number: int, *arguments: Any) -> Any:
        return first(*arguments)

    def either(number: int, *arguments: Any) -> Any:
        return first(*arguments) if number == 0 else others(number - 1, *arguments)  # type: ignore[misc]

    return compiled(either if others else only)


def edition(*rules: Callable[..., Any] | None) -> str:
    """A hash of those `rules` that are a user's, to keep kernels by.

    A user can change a constant while the program runs, as in a notebook. Numba is then made to forget all the rules
    that it has compiled, since it would go on using the old value.
    """
    own = [compiled(rule) for rule in rules if rule and _is_a_users(rule)]
    reached: set[Any] = set()
    fingerprint(own, seen=reached)  # a new rule may call an old helper whose constant has changed
    digests = {rule: fingerprint(rule) for rule in reached if rule in _rules and _is_a_users(rule)}
    with global_compiler_lock:
        if any(_rules.get(rule) not in (None, digest) for rule, digest in digests.items()):
            _forget_rules()
        _rules.update(digests)
    return "".join(digests.get(rule, "") for rule in own)


def _is_a_users(rule: Callable[..., Any]) -> bool:
    return not (rule.__module__ or "").startswith("townhall.")


def _forget_rules() -> None:
    context = cpu_target.typing_context
    context.refresh()
    for rule in _rules:
        for template in context.resolve_value_type(rule).templates:
            template._impl_cache.clear()


def kernel(
    function: Callable[..., Any], *, allocates: bool = False, nogil: bool = True, compiler: type = Compiler
) -> Any:
    """A Numba function that Python can call, cached on disk under a hash of everything that `function` uses.

    Numba alone notices edits only in the function's own file. Hashing takes milliseconds, so keep the result.
    """
    digest = name_for_cache(function, allocates, nogil, compiler)
    with _lock:
        if digest not in _kernels:
            # Counting references to arrays would cost more than most rules do.
            made = numba.njit(nogil=nogil, error_model="numpy", _nrt=allocates, pipeline_class=compiler)(function)
            if not numba.config.DISABLE_JIT:
                _keep_on_disk(made)
            _kernels[digest] = made
        return _kernels[digest]


def _keep_on_disk(made: Any) -> None:
    try:
        made.enable_caching()
    except RuntimeError:  # no folder can be written, so each process compiles for itself
        return
    # Numba's own key pickles the closure, which differs from run to run.
    made._cache._index_key = lambda types, codegen: (types, codegen.magic_tuple(), numba.config.BOUNDSCHECK)
    made._cache._impl.reduce = _without_modules


def _without_modules(result: Any) -> Any:
    """What is cached. Numba would import each rule's module to load it, which fails on a worker or after a renaming."""
    *rest, environments = result._reduce()
    stand_ins = tuple(Environment(globals()) for _ in environments)
    for stand_in, environment in zip(stand_ins, environments, strict=True):
        stand_in.env_name, stand_in.consts[:] = environment.env_name, environment.consts
    return *rest, stand_ins


def name_for_cache(function: Callable[..., Any], *options: object) -> str:
    """Put a kernel's hash in its name, and register any rule in it that was marked in another process.

    A cache file for each hash also keeps processes that compile at once from mixing up their entries.
    """
    used: set[Any] = set()
    digest = fingerprint(function, *options, seen=used)
    with global_compiler_lock:
        for rule in used:
            if hasattr(rule, "is_rule"):
                compiled(rule)
    function.__qualname__ = f"{function.__name__}_{digest}"
    return digest


def fingerprint(*parts: object, seen: set[object] | None = None) -> str:
    """A hash of `parts` and, for functions, of their code and every function and constant that they refer to."""
    digest = hashlib.sha256()
    for piece in _pieces(parts, set() if seen is None else seen):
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
    elif isinstance(part, numba.types.Type):
        yield str(part)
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
