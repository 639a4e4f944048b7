"""What the loops on a GPU share: finding the card, building kernels, and moving arrays."""

import functools
import math
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from importlib import metadata
from typing import Any

import numba
import numpy as np

from ..errors import InputError, unknown
from .arrays import loaded_in_pairs, on_stack
from .compiling import name_for_cache
from .hashing import can_be_cached

DEVICES = ("cpu", "cuda")
CARD = threading.Lock()  # held while a job uses the card, so that its free memory can be trusted

# Numba's simulator runs kernels as plain Python, which has no stack for arrays and no warps.
local_array: Any = np.empty if numba.config.ENABLE_CUDASIM else on_stack
in_pairs: Any = (lambda array: array) if numba.config.ENABLE_CUDASIM else loaded_in_pairs
WARP = 1 if numba.config.ENABLE_CUDASIM else 32  # threads that step together, and can read each other's registers

# Round a product before adding it, as the CPU does. Fused, a best value less itself is not 0, and ties come apart.
_NVVM_OPTIONS = {"fma": False}
_BLOCK = 32  # threads; small blocks spread a few thousand runs over the whole card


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
    if numba.config.ENABLE_CUDASIM:
        return cuda().jit(function)
    cache = can_be_cached(name_for_cache(function, _NVVM_OPTIONS))
    made = cuda().jit(cache=cache, lto=False)(function)  # optimising again while linking would undo those options
    if cache:  # Numba's own key pickles the closure, which differs from run to run
        version = metadata.version("numba-cuda")
        made._cache._index_key = lambda types, codegen: (types, codegen.magic_tuple(), version)
    return made


def launch(kernel: Any, threads: int, *arguments: Any) -> None:
    """Run at least `threads` threads of `kernel`, and wait for them."""
    warnings.filterwarnings("ignore", ".*Grid size .* GPU under-utilization")  # small jobs are the user's to choose
    with nullcontext() if numba.config.ENABLE_CUDASIM else our_compiling():
        kernel[math.ceil(threads / _BLOCK), min(threads, _BLOCK)](*arguments)
    cuda().synchronize()


@contextmanager
def our_compiling() -> Iterator[None]:
    """With our options, and rules' global arrays in main memory: constant memory serves one thread at a time."""
    from unittest.mock import patch

    from numba.cuda.core.base import BaseContext
    from numba.cuda.cudadrv import nvvm
    from numba.cuda.target import CUDATargetContext

    with (
        patch.object(CUDATargetContext, "make_constant_array", BaseContext.make_constant_array),
        patch.object(nvvm, "compile_ir", functools.partial(nvvm.compile_ir, **_NVVM_OPTIONS)),
    ):
        yield


def free_bytes() -> float:
    """What a job may take of the card's memory. The rest is for the threads' local arrays."""
    return 0.8 * cuda().current_context().get_memory_info().free


class OnCard:
    """The tables of many runs, which stay on the card from one launch to the next. The host can only copy them."""

    def __init__(self, array: Any) -> None:
        self.array, self.shape, self.dtype, self.nbytes = array, tuple(array.shape), array.dtype, array.nbytes

    @classmethod
    def repeating(cls, table: np.ndarray, runs: int) -> "OnCard":
        """Only one copy crosses the bus."""
        array, done = cuda().device_array((runs, *table.shape), table.dtype), 1
        array[0].copy_to_device(table)
        while done < runs:
            more = min(done, runs - done)
            array[done : done + more].copy_to_device(array[:more])
            done += more
        return cls(array)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return self.array.copy_to_host()

    def __getitem__(self, runs: slice | list[int]) -> Any:
        if isinstance(runs, slice):
            return OnCard(self.array[runs])
        return np.concatenate([np.asarray(self[run : run + 1]) for run in runs])


def each_array(change: Callable[[Any], Any], nested: Any) -> Any:
    """Tuples within tuples, named or not, with `change` applied to the arrays in them."""
    if isinstance(nested, tuple):
        return getattr(nested, "_make", tuple)(map(functools.partial(each_array, change), nested))
    return change(nested) if isinstance(nested, np.ndarray | OnCard) else nested


def upload(nested: Any) -> Any:
    def uploaded(array: Any) -> Any:
        return array.array if isinstance(array, OnCard) else cuda().to_device(np.ascontiguousarray(array))

    return each_array(uploaded, nested)


def download(on_card: Any, array: np.ndarray | OnCard) -> None:
    if isinstance(array, OnCard) or not array.size:
        return
    if array.flags.c_contiguous:
        on_card.copy_to_host(array)
    else:
        array[...] = on_card.copy_to_host()
