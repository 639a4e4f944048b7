"""Where JAX makes the updates. Acting is always done in NumPy, on the CPU."""

import os
from typing import Any

from ...errors import InputError

# By default XLA times several ways to multiply and keeps the fastest, and adds in any order. Either changes digits.
REPEATABLE = {"xla_gpu_autotune_level": 0, "xla_gpu_deterministic_ops": True}


def jax_device(device: str) -> Any:
    import jax

    # JAX would take three quarters of the card at once, and leave none for a second worker.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    try:
        return jax.devices(device)[0]
    except RuntimeError as error:
        raise InputError(
            f"JAX has no {device} device to train networks on. The device cuda needs an NVIDIA GPU, its driver and an "
            f'extra: in the checkout, pip install ".[cuda]". JAX says: {error}'
        ) from None
