"""Arrays that Numba and NumPy lack: on the stack, and aligned to a cache line."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_GPU_MAIN_MEMORY = 1  # NVVM's number for that address space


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
def loaded_in_pairs(typing_context: Any, array: Any) -> Any:
    """The same array, which must start on a multiple of 16 bytes in a GPU's main memory.

    Clearing the address's last bits shows the compiler that it may load two numbers at once. It ignores `llvm.assume`.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        same = context.make_array(array)(context, builder, arguments[0])
        address = builder.and_(builder.ptrtoint(same.data, cgutils.intp_t), cgutils.intp_t(-16))
        pointer = builder.inttoptr(address, context.get_data_type(array.dtype).as_pointer(_GPU_MAIN_MEMORY))
        same.data = builder.addrspacecast(pointer, same.data.type)
        return same._getvalue()

    return array(array), build


def aligned_zeros(shape: tuple[int, ...], dtype: Any = float) -> np.ndarray:
    """Zeros that start on a cache line, so that vector loads do not straddle two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


def record_type(**fields: object) -> np.dtype:
    """A structured type whose fields are attributes, in compiled code and in Python alike."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))
