"""How `bind` works: a state is written to memory once, in Numba's own layout, and each call passes its address."""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic

from .compiling import compiled, kernel
from .failures import explained_compiling
from .inlining import ShortLoopCompiler

_ROOM = 4096  # bytes, for the descriptions of about 50 arrays
_types: dict[Any, types.Type] = {}


def bind_by_address(
    rule: Callable[..., Any], state: tuple[Any, ...], examples: tuple[Any, ...], version: str, nogil: bool
) -> Callable[..., Any]:
    if numba.config.DISABLE_JIT:
        return functools.partial(rule, state)
    kind, room = _type_of(state, "C"), np.empty(_ROOM, np.uint8)
    _writer(kind)(room.ctypes.data, state)
    entry = _entry(rule, kind, tuple(_type_of(example, "A") for example in examples), version, nogil)
    bound = functools.partial(entry, room.ctypes.data)
    vars(bound)["keeps_alive"] = room, state
    return bound


@functools.cache
def _entry(
    rule: Callable[..., Any], kind: types.Type, others: tuple[types.Type, ...], version: str, nogil: bool
) -> Any:
    """The compiled function itself. Going through Numba's dispatcher would cost more than most rules do."""
    rule = compiled(rule)

    def with_one(address: int, first: Any) -> Any:
        return rule(_load(address, kind), first)

    def with_two(address: int, first: Any, second: Any) -> Any:
        return rule(_load(address, kind), first, second)

    def with_four(address: int, first: Any, second: Any, third: Any, fourth: Any) -> Any:
        return rule(_load(address, kind), first, second, third, fourth)

    call: Any = {1: with_one, 2: with_two, 4: with_four}[len(others)]  # an entry point cannot take *arguments
    with explained_compiling():
        return kernel(call, nogil=nogil, compiler=ShortLoopCompiler).compile((types.int64, *others))


@functools.cache
def _writer(kind: types.Type) -> Any:
    return _write.compile((types.int64, kind))


def _type_of(value: Any, layout: str) -> types.Type:
    """`numba.typeof` takes milliseconds for nested tuples, so it is asked once for each outline."""
    if (key := (_outline(value), layout)) not in _types:
        _types[key] = numba.typeof(value) if layout == "C" else _strided(numba.typeof(value))
    return _types[key]


def _outline(value: Any) -> Any:
    if isinstance(value, tuple):
        return type(value), *map(_outline, value)
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.c_contiguous, value.flags.writeable
    return type(value)


def _strided(kind: types.Type) -> types.Type:
    if isinstance(kind, types.BaseNamedTuple):
        return types.NamedTuple([_strided(part) for part in kind], kind.instance_class)
    return kind.copy(layout="A") if isinstance(kind, types.Array) else kind


@intrinsic
def _store(typing_context: Any, address: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        assert context.get_abi_sizeof(arguments[1].type) <= _ROOM
        builder.store(arguments[1], builder.inttoptr(arguments[0], arguments[1].type.as_pointer()))
        return context.get_dummy_value()

    return types.none(address, value), build


@intrinsic
def _load(typing_context: Any, address: Any, kind: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = context.get_value_type(kind.instance_type).as_pointer()
        return builder.load(builder.inttoptr(arguments[0], pointer))

    return kind.instance_type(address, kind), build


@kernel
def _write(address: int, value: Any) -> None:
    _store(address, value)
