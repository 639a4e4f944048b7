"""What a graph is given when it runs, and the random numbers that it makes itself."""

import math
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, helper

from ..core.spec import Spec
from .tracing import Graph, Tensor

_LARGEST_WHOLE = 2**24  # that single precision holds exactly
_UNNOTICED = 1e-3  # of a number's usual spread, or of a cell: rounding by less changes few actions


class BatchChoice(NamedTuple):
    """For each observation: the action's number, or the cells of a continuous one, and whether it is familiar.

    `delegated` says where a lottery has drawn the user's baseline.
    """

    action: Any
    familiar: Any
    delegated: Any = False


class Feeds:
    """Arrays with a row for each observation. A file has only those inputs that its graph turns out to read.

    `given` says which rows come with a mask. In the others, all of `legal` is true.
    """

    def __init__(self, spec: Spec, masked: bool) -> None:
        self.spec, self.masked, self.graph = spec, masked, Graph()
        self.double = False  # whether single precision would be too coarse for the input "observation"
        self.observation = self._input("observation", np.zeros((1, len(spec.grid))))
        self.step = self._input("step", np.zeros(1, np.int64))
        self.lottery = self._input("lottery", np.zeros(1))
        self._batch = self.graph.apply("Shape", [self.observation], [1], end=1)
        self.zero = self.graph.apply("Expand", [0, self._batch], [0])
        self.always = self.zero == 0
        mask = ~self.always[:, None] | np.zeros(spec.actions.count, bool)
        if masked:
            mask = mask | self._input("legal", mask.example)
        self.given = mask.any(axis=1, keepdims=True)
        self.legal = mask | ~self.given
        self._noise = self._all_noise()

    def needs_precision(self, sizes: np.ndarray) -> None:
        """Note that numbers are so many times their spread, or their cell, as a time stamp is."""
        self.needs_exactness(sizes / _UNNOTICED)

    def needs_exactness(self, whole_numbers: np.ndarray) -> None:
        self.double |= bool((np.abs(whole_numbers) > _LARGEST_WHOLE).any())

    def uniform(self, *shape: int) -> Any:
        """Fresh random numbers from 0 up to 1, as `[batch, *shape]`."""
        start = self._noise_width[0]
        self._noise_width += math.prod(shape)
        drawn = self.graph.apply(
            "Slice", [self._noise, [start], self._noise_width.copy(), [1]], np.zeros((1, math.prod(shape)))
        )
        return drawn.reshape(1, *shape)

    def among_legal(self, scores: Any) -> Any:
        return np.where(self.legal, scores, -np.inf) if self.masked else scores

    def either(self, flags: Any, first: Any, second: Any) -> Any:
        """One of two actions for each observation."""
        return np.where(flags[:, None] if self.spec.actions.continuous else flags, first, second)

    def pick_top(self, scores: Any) -> Any:
        """The place of a highest score along the last axis, each with the same chance."""
        top = scores == scores.max(axis=-1, keepdims=True)
        return np.where(top, self.uniform(*scores.shape[1:]), -1.0).argmax(axis=-1)

    def draw(self, odds: Any) -> Any:
        """A place along axis 1, with chances in proportion to `odds`."""
        running = odds.astype(float).cumsum(axis=1)
        return (running[:, :-1] <= self.uniform(1) * running[:, -1:]).sum(axis=1)

    def _input(self, name: str, example: np.ndarray) -> Any:
        """Real numbers are read in either precision."""
        given = Tensor(self.graph, name, example)
        return self.graph.apply("Cast", [given], example, to=TensorProto.DOUBLE) if example.dtype == float else given

    def _all_noise(self) -> Tensor:
        """One operation makes it all, since ONNX Runtime gives several ones neighbouring seeds, which draw alike."""
        self._noise_width = self.graph.constants["noise_width"] = np.zeros(1, np.int64)
        shape = np.concatenate([self._batch, Tensor(self.graph, "noise_width", self._noise_width)], axis=0)
        like = self.graph.apply("Expand", [0.0, shape], [[0.0]])
        return self.graph.apply("RandomUniformLike", [like], [[0.0]], dtype=helper.np_dtype_to_tensor_dtype(like.dtype))
