"""Numba's side of `compiling`: making rules known to it, and kernels that it keeps on disk."""

from collections.abc import Callable, Iterable
from typing import Any

import numba
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.environment import Environment
from numba.core.registry import cpu_target
from numba.extending import overload, register_jitable

from .hashing import can_be_cached
from .inlining import RuleCompiler

Rule = Callable[..., Any]

_digests: dict[Rule, str | None] = {}  # of every rule that Numba knows: its hash, if it is a user's


def register(rules: Iterable[Rule]) -> None:
    with global_compiler_lock:
        for rule in rules:
            if rule not in _digests:
                _register(rule)


def _register(rule: Rule) -> None:
    _digests[rule] = None
    register_jitable(forceinline=True)(rule)
    options = {"forceinline": True, "no_cfunc_wrapper": True, "pipeline_class": RuleCompiler}
    overload(rule, jit_options=options, strict=False, target="cpu")(lambda *arguments, **named: rule)


def forget_if_changed(digests: dict[Rule, str]) -> None:
    """If any of these rules had another hash before, forget all that were compiled."""
    with global_compiler_lock:
        if any(_digests[rule] not in (None, digest) for rule, digest in digests.items()):
            context = cpu_target.typing_context
            context.refresh()
            for rule in _digests:
                for template in context.resolve_value_type(rule).templates:
                    template._impl_cache.clear()
        _digests.update(digests)


def dispatcher(function: Rule, digest: str, allocates: bool, nogil: bool, compiler: type | None) -> Any:
    # Counting references to arrays would cost more than most rules do.
    made = numba.njit(nogil=nogil, error_model="numpy", _nrt=allocates, pipeline_class=compiler or Compiler)(function)
    if can_be_cached(digest) and not numba.config.DISABLE_JIT:
        _keep_on_disk(made)
    return made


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
