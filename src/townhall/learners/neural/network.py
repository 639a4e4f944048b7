"""The network: two hidden layers, each with RMS normalisation (Zhang and Sennrich, 2019) and a ReLU.

Normalised layers bound what a network predicts far from its data, which keeps bootstrapping stable (Gallici et al.,
2025). Besides the observation it is given `shares`: a weight for each goal, and a last one for curiosity.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...core.actions import Actions

Layers = Mapping[str, Any]  # arrays of NumPy or of JAX, by name

WIDTH = 128  # of a hidden layer: an update then takes a third of a millisecond on one core
_EPSILON = 1e-5  # keeps a silent layer from dividing by 0
_SHARE_GAIN = 3.0  # shares run from 0 to 1, and should stir the first layer as much as a standardised input does
_MOST_JOINT = 64  # actions of several parts that still get an output each


def new_layers(
    random: np.random.Generator, inputs: int, shares: int, outputs: tuple[int, ...], action: int = 0
) -> dict[str, np.ndarray]:
    """Outputs start at exactly 0, so a goal that was never paid has no preference. `action` is a critic's input."""
    fan_in = inputs + shares + action
    layers = {
        "observation": random.normal(0, fan_in**-0.5, (inputs, WIDTH)),
        "shares": random.normal(0, fan_in**-0.5, (shares, WIDTH)),
        "action": random.normal(0, fan_in**-0.5, (action, WIDTH)),
        "bias": random.normal(0, fan_in**-0.5, WIDTH),
        "hidden": random.normal(0, WIDTH**-0.5, (WIDTH, WIDTH)),
        "hidden_bias": np.zeros(WIDTH),
        "output": np.zeros((WIDTH, *outputs)),
        "output_bias": np.zeros(outputs),
        "error": np.zeros(WIDTH),  # gives the logarithm of a critic's usual error, which only learning needs
    }
    return {name: array.astype(np.float32) for name, array in layers.items()}


def forward(layers: Layers, inputs: Any, shares: Any, action: Any = None, xp: Any = np) -> Any:
    """`[row, *outputs]`. `xp` is NumPy or JAX's likeness of it."""
    return outputs_of(layers, features_of(layers, inputs, shares, action, xp))


def features_of(layers: Layers, inputs: Any, shares: Any, action: Any = None, xp: Any = np) -> Any:
    """The last hidden layer."""
    summed = inputs @ layers["observation"] + (_SHARE_GAIN * shares) @ layers["shares"] + layers["bias"]
    if action is not None:
        summed = summed + action @ layers["action"]
    return _activate(_activate(summed, xp) @ layers["hidden"] + layers["hidden_bias"], xp)


def outputs_of(layers: Layers, features: Any) -> Any:
    outputs = features @ layers["output"].reshape(WIDTH, -1)
    return outputs.reshape(len(features), *layers["output_bias"].shape) + layers["output_bias"]


def _activate(summed: Any, xp: Any) -> Any:
    return xp.maximum(summed, 0) * ((summed * summed).mean(axis=-1, keepdims=True) + _EPSILON) ** -0.5


class Folded:
    """`forward` for one row under fixed shares, in as few calls to NumPy as it takes.

    It gives what an actor does or, for a critic of discrete `actions`, each one's weighted value.
    """

    def __init__(self, layers: Layers, shares: np.ndarray, actions: Actions) -> None:
        first_bias = (_SHARE_GAIN * shares) @ layers["shares"] + layers["bias"]
        self.hidden = (layers["observation"], first_bias), (layers["hidden"], layers["hidden_bias"])
        last, parts = [layers["output"], layers["output_bias"]], parts_of(actions)
        self.parts = parts if actions.count > _MOST_JOINT else ()  # those that are still to be summed in each call
        if not actions.continuous:
            last = [each @ shares if self.parts else by_action(each @ shares, parts) for each in last]
        self.output, self.bias = last

    def __call__(self, row: np.ndarray) -> np.ndarray:
        for matrix, bias in self.hidden:
            row = row.dot(matrix) + bias
            row = np.maximum(row, 0.0) * (1 / math.sqrt(float(row.dot(row)) / WIDTH + _EPSILON))
        row = row.dot(self.output) + self.bias
        return by_action(row, self.parts) if self.parts else row


def parts_of(actions: Actions) -> tuple[int, ...]:
    """The sizes of an action's parts, if it has several."""
    return actions.sizes if len(actions.sizes) > 1 else ()


def count_outputs(actions: Actions) -> int:
    """An action's value is a sum of outputs.

    All actions share the first, so each step teaches them all the state's value (Wang et al., 2016). Then come those
    for each of its parts (Tavakoli et al., 2018), and one of its own, unless it has parts and there are many.
    """
    parts = parts_of(actions)
    return 1 + sum(parts) + (actions.count if not parts or actions.count <= _MOST_JOINT else 0)


def by_action(outputs: Any, parts: tuple[int, ...]) -> Any:
    """Those sums, as `[..., action]`, from `[..., output]`."""
    total, start = outputs[..., :1], 1
    for size in parts:
        total = (total[..., None] + outputs[..., None, start : start + size]).reshape(*outputs.shape[:-1], -1)
        start += size
    return total + outputs[..., start:] if start < outputs.shape[-1] else total


def taken_from(array: np.ndarray, places: Any, axis: int = 0, fill: float = 0.0) -> np.ndarray:
    """The slices at `places` along `axis`, with `fill` for each place that is None."""
    array = np.moveaxis(array, axis, 0)
    padded = np.concatenate([array, np.full((1, *array.shape[1:]), fill, array.dtype)])
    return np.ascontiguousarray(np.moveaxis(padded[[-1 if place is None else place for place in places]], 0, axis))
