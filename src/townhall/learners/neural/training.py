"""Gradient steps, which run beside the simulator, and the check that they did not diverge."""

import functools
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np
import optax

from ...errors import TownhallError
from .batches import Minibatch
from .devices import REPEATABLE, jax_device
from .losses import Bounds, Networks, double_q, td3

_ADAM = optax.scale_by_adam(eps=1e-7)
_TRACKING = 0.01  # how far the target networks move toward the online ones in an update
_DIVERGED = 1e4  # no sound parameter comes near this, since inputs and values are scaled to about 1
_MOST_SETBACKS = 10  # after which the step size is a thousandth of what it was


@functools.partial(jax.jit, static_argnames="parts", compiler_options=REPEATABLE)
def _updates(
    state: dict[str, Any], batches: Minibatch, bounds: Bounds, parts: tuple[int, ...], step_size: Any
) -> dict[str, Any]:
    loss = td3 if "actor" in state["online"] else functools.partial(double_q, parts=parts)

    def update(state: dict[str, Any], batch: Minibatch) -> tuple[dict[str, Any], None]:
        gradient = jax.grad(loss)(state["online"], state["target"], batch, bounds)
        direction, adam = _ADAM.update(gradient, optax.ScaleByAdamState(**state["adam"]))
        online = jax.tree.map(lambda old, change: old - step_size * change, state["online"], direction)
        target = optax.incremental_update(online, state["target"], _TRACKING)
        return {"online": online, "target": target, "adam": adam._asdict()}, None

    return jax.lax.scan(update, state, batches)[0]


class Trainer:
    """`sound` holds the "online" and "target" networks and Adam's moments, in NumPy, as they last passed the check.

    `start` returns at once and `finish` waits, so a second core or a GPU learns while steps are taken. What is learned
    is always taken up at the next `finish`, so the result does not depend on timing.
    """

    def __init__(self, sound: dict[str, Any], running: dict[str, Any] | None = None, setbacks: int = 0) -> None:
        self.sound, self.running, self.setbacks = sound, running, setbacks

    @classmethod
    def of(cls, online: Networks, target: Networks | None = None) -> "Trainer":
        zeros = jax.tree.map(np.zeros_like, online)
        adam = {"count": np.zeros((), np.int32), "mu": zeros, "nu": zeros}
        return cls({"online": online, "target": target or online, "adam": adam})

    def start(self, device: str, batches: Minibatch, bounds: Bounds, parts: tuple[int, ...], step_size: float) -> None:
        with jax.default_device(jax_device(device)):
            self.running = _updates(self.sound, batches, bounds, parts, np.float32(step_size / 2**self.setbacks))

    def finish(self) -> None:
        """Updates that diverged are dropped, and later ones take half the step size."""
        if self.running is None:
            return
        result, self.running = jax.device_get(self.running), None
        sizes = [np.abs(array).max(initial=0) for array in jax.tree.leaves(result["online"])]
        if np.max(sizes) < _DIVERGED and all(np.isfinite(each).all() for each in jax.tree.leaves(result["adam"]["nu"])):
            self.sound = result
            return
        self.setbacks += 1
        if self.setbacks > _MOST_SETBACKS:
            raise TownhallError("The network keeps diverging. Look for extreme rewards, or try learner='tabular'.")
        warnings.warn("The network diverged, and goes on from before that with half the step size.", stacklevel=2)

    def change(self, change: Callable[[str, Mapping[str, Any]], Any]) -> None:
        """Replace each network by `change(name, layers)`, between `finish` and `start`."""
        for kind in "online", "target":
            self.sound = self.sound | {kind: {name: change(name, layers) for name, layers in self.sound[kind].items()}}

    def state(self) -> dict[str, Any]:
        return vars(self) | {"running": jax.device_get(self.running)}
