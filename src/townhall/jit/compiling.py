"""Compiling rules with Numba, behind a disk cache that never serves stale code.

Numba is imported only when something is compiled, so a program that just acts with a network does without it.
"""

import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

_marked_early: list[Callable[..., Any]] = []  # rules from before Numba was imported
_kernels: dict[str, Any] = {}
_lock = threading.Lock()


def compiled(function: Function) -> Function:
    """Mark a plain function as a rule that compiled loops may call, on a CPU or a GPU.

    A rule works on numbers, tuples and the arrays that it is given, and allocates none. It stays callable from Python.
    """
    function = getattr(function, "py_func", function)
    vars(function)["is_rule"] = True  # goes with a pickled copy, as registering does not
    if numba_is_imported():
        _register(function)
    else:
        _marked_early.append(function)
    return function


def numba_is_imported() -> bool:
    return "numba" in sys.modules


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
    from .dispatchers import forget_if_changed
    from .hashing import fingerprint

    own = [compiled(rule) for rule in rules if rule and _is_a_users(rule)]
    if not own:
        return ""
    reached = _hashed(own)[1]  # a new rule may call an old helper whose constant has changed
    digests = {rule: fingerprint(rule) for rule in reached if _is_a_users(rule)}
    forget_if_changed(digests)
    return "".join(digests.get(rule, "") for rule in own)


def kernel(
    function: Callable[..., Any], *, allocates: bool = False, nogil: bool = True, compiler: type | None = None
) -> Any:
    """A Numba function that Python can call, cached on disk under a hash of everything that `function` uses.

    Numba alone notices edits only in the function's own file. Hashing takes milliseconds, so keep the result.
    """
    from .dispatchers import dispatcher

    digest = name_for_cache(function, allocates, nogil, compiler)
    with _lock:
        if digest not in _kernels:
            _kernels[digest] = dispatcher(function, digest, allocates, nogil, compiler)
        return _kernels[digest]


def name_for_cache(function: Callable[..., Any], *options: object) -> str:
    """Put a kernel's hash in its name, so that processes which compile at once do not mix up their cache files."""
    digest = _hashed(function, *options)[0]
    function.__qualname__ = f"{function.__name__}_{digest}"
    return digest


def _hashed(*parts: object) -> tuple[str, list[Any]]:
    """Their hash, and the rules that they use. Those are registered, as some may come from another process."""
    from .hashing import fingerprint

    used: set[Any] = set()
    digest, rules = fingerprint(*parts, seen=used), [rule for rule in used if hasattr(rule, "is_rule")]
    _register(*rules)
    return digest, rules


def _register(*rules: Callable[..., Any]) -> None:
    from .dispatchers import register

    register([*_marked_early, *rules])


def _is_a_users(rule: Callable[..., Any]) -> bool:
    return not (rule.__module__ or "").startswith("townhall.")
