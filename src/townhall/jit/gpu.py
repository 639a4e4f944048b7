"""What the loops on a GPU share: finding the card, building kernels, and moving arrays."""

import functools
import math
import threading
import warnings
from collections.abc import Callable
from importlib import metadata
from typing import Any

import numba
import numpy as np

from ..errors import InputError, unknown
from .arrays import on_stack
from .compiling import name_for_cache
from .hashing import can_be_cached

DEVICES = ("cpu", "cuda")
CARD = threading.Lock()  # held while a job's arrays are on the card, so that its free memory can be trusted

# Numba's simulator runs kernels as plain Python, which has no stack for arrays.
local_array: Any = np.empty if numba.config.ENABLE_CUDASIM else on_stack

_BLOCK = 64  # threads; small blocks spread a few thousand runs over the whole card


def check_device(device: str) -> None:
    if device not in DEVICES:
        raise unknown("device", device, DEVICES)
    if device == "cuda" and not cuda().is_available():
        raise InputError("The device cuda needs an NVIDIA GPU and its driver, and none was found. Use the device cpu.")


def cuda() -> Any:
    try:
        import numba_cuda  # noqa: F401  (without it, numba.cuda is an older module that lacks what the loops need)
        from numba import cuda
    except ImportError as error:
        raise InputError(
            f'The device cuda needs a GPU and an extra: in its checkout, pip install ".[cuda]" ({error}).'
        ) from None
    return cuda


def gpu_kernel(function: Callable[..., None]) -> Any:
    """Like `compiling.kernel`. The function's own module must call `cuda.grid`, so it imports `numba.cuda`."""
    cache = can_be_cached(name_for_cache(function))
    made = cuda().jit(cache=cache)(function)
    if cache and not numba.config.ENABLE_CUDASIM:  # Numba's own key pickles the closure, which differs from run to run
        version = metadata.version("numba-cuda")
        made._cache._index_key = lambda types, codegen: (types, codegen.magic_tuple(), version)
    return made


def launch(kernel: Any, threads: int, *arguments: Any) -> None:
    """Run at least `threads` threads of `kernel`, and wait for them."""
    from cuda.bindings.nvjitlink import nvJitLinkError

    warnings.filterwarnings("ignore", ".*Grid size .* GPU under-utilization")  # small jobs are the user's to choose
    try:
        kernel[math.ceil(threads / _BLOCK), min(threads, _BLOCK)](*arguments)
    except nvJitLinkError as error:
        raise InputError(
            "The rules could not be built for the GPU. It has 64 kB for the global arrays that they read, so put "
            f"large ones in the world's constants.\n{error}"
        ) from None
    cuda().synchronize()


def free_bytes() -> float:
    """What a job may take of the card's memory. The rest is for the threads' local arrays."""
    return 0.8 * cuda().current_context().get_memory_info().free


def each_array(change: Callable[[Any], Any], nested: Any) -> Any:
    """Tuples within tuples, named or not, with `change` applied to the arrays in them."""
    if isinstance(nested, tuple):
        return getattr(nested, "_make", tuple)(map(functools.partial(each_array, change), nested))
    return change(nested) if isinstance(nested, np.ndarray) else nested


def upload(nested: Any) -> Any:
    return each_array(lambda array: cuda().to_device(np.ascontiguousarray(array)), nested)


def download(on_card: Any, array: np.ndarray) -> None:
    if array.size and array.flags.c_contiguous:
        on_card.copy_to_host(array)
    elif array.size:
        array[...] = on_card.copy_to_host()
