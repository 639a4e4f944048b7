"""Compiled functions for single steps, where the cost of the call itself matters."""

from collections.abc import Callable
from typing import Any

from numba import types

from ..jit.compiling import kernel

FLAG, WHOLE, NUMBER = types.boolean, types.int64, types.float64
MASK, MASKS, STREAM = types.boolean[::1], types.boolean[:, ::1], types.uint64[::1]


def floats(axes: int) -> Any:
    return types.Array(types.float64, axes, "C")


def direct(function: Callable[..., Any], *signature: Any) -> Any:
    """Skips Numba's look at the arguments' types, which takes longer than a choice. Callers must pass these.

    It also keeps the interpreter's lock: threads that queued for it after every step would be several times slower.
    """
    return kernel(function, nogil=False).compile(signature)
