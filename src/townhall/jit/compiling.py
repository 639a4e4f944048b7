"""Compiling rules with Numba, behind a disk cache that never serves stale code."""

import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numba
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.environment import Environment
from numba.core.registry import cpu_target
from numba.extending import overload, register_jitable

from .hashing import can_be_cached, fingerprint
from .inlining import RuleCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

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
    if not own:
        return ""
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
            if can_be_cached(digest) and not numba.config.DISABLE_JIT:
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
