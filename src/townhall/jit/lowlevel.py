"""Two things that Numba lacks: arrays on the stack, and handing many arrays to compiled code at the price of one."""

import math
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .compiling import kernel


@intrinsic(prefer_literal=True)
def on_stack(typing_context: Any, shape: Any, dtype: Any) -> Any:
    """An uninitialised array whose `shape` is a tuple of constants. The compiler can keep it in registers.

    It lasts only until the function that asked for it returns.
    """
    sizes = [size.literal_value for size in shape]
    kind = types.Array(dtype.dtype, len(sizes), "C")

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cell = context.get_data_type(kind.dtype)
        width = context.get_abi_sizeof(cell)
        array = context.make_array(kind)(context, builder)
        context.populate_array(
            array,
            data=cgutils.alloca_once(builder, cell, size=max(math.prod(sizes), 1)),
            shape=[cgutils.intp_t(size) for size in sizes],
            strides=[cgutils.intp_t(width * math.prod(sizes[axis + 1 :])) for axis in range(len(sizes))],
            itemsize=width,
            meminfo=None,
        )
        return array._getvalue()

    return kind(shape, dtype), build


@intrinsic
def _store(typing_context: Any, address: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        assert context.get_abi_sizeof(arguments[1].type) <= Pinned.ROOM
        builder.store(arguments[1], builder.inttoptr(arguments[0], arguments[1].type.as_pointer()))
        return context.get_dummy_value()

    return types.none(address, value), build


@intrinsic
def unpin(typing_context: Any, address: Any, kind: Any) -> Any:
    """The value that a `Pinned` of this Numba type holds at `address`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = context.get_value_type(kind.instance_type).as_pointer()
        return builder.load(builder.inttoptr(arguments[0], pointer))

    return kind.instance_type(address, kind), build


@kernel
def _pin(address: int, value: Any) -> None:
    _store(address, value)


_kinds: dict[Any, types.Type] = {}


def _outline(value: Any) -> Any:
    """All that decides a value's Numba type, which itself takes milliseconds to work out."""
    if isinstance(value, tuple):
        return type(value), *map(_outline, value)
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.c_contiguous, value.flags.writeable
    return type(value)


class Pinned:
    """Tuples of arrays, converted for compiled code once. Converting them on each call would take microseconds."""

    ROOM = 4096

    def __init__(self, value: tuple[Any, ...]) -> None:
        self._room = np.empty(self.ROOM, np.uint8)
        if (outline := _outline(value)) not in _kinds:
            _kinds[outline] = numba.typeof(value)
        self.kind = _kinds[outline]
        self.address = self._room.ctypes.data
        self._write = _pin.compile((types.int64, self.kind))
        self.hold(value)

    def hold(self, value: tuple[Any, ...]) -> None:
        """Hold another value of exactly the same types."""
        self._value = value  # keeps the arrays alive
        self._write(self.address, value)


def aligned_zeros(shape: tuple[int, ...], dtype: Any = float) -> np.ndarray:
    """Zeros that start on a cache line, so that vector loads do not straddle two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)
