"""Recording NumPy code as an ONNX graph.

A `Tensor` stands in for an array whose first axis is the batch. It carries an `example`, for a batch of one, on which
NumPy does each operation too. So types and shapes follow NumPy's rules, and much of a policy's own code can be traced.
"""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from onnx import GraphProto, NodeProto, checker, helper, numpy_helper

from ..errors import InputError

_OPERATORS = {
    np.add: "Add",
    np.subtract: "Sub",
    np.multiply: "Mul",
    np.divide: "Div",
    np.remainder: "Mod",  # of whole numbers only
    np.power: "Pow",
    np.matmul: "MatMul",
    np.negative: "Neg",
    np.absolute: "Abs",
    np.maximum: "Max",
    np.minimum: "Min",
    np.floor: "Floor",
    np.exp: "Exp",
    np.sin: "Sin",
    np.cos: "Cos",
    np.arcsinh: "Asinh",
    np.equal: "Equal",
    np.less: "Less",
    np.less_equal: "LessOrEqual",
    np.greater: "Greater",
    np.greater_equal: "GreaterOrEqual",
    np.bitwise_and: "And",  # these three of flags only
    np.bitwise_or: "Or",
    np.invert: "Not",
}


class Graph:
    """Equal constants and equal operations are kept once, so the members of a lottery share their tables."""

    def __init__(self) -> None:
        self.constants: dict[str, np.ndarray] = {}
        self.nodes: dict[str, NodeProto] = {}  # by output, in an order in which they can run
        self._names: dict[Any, str] = {}

    def tensor(self, value: Any, dtype: Any = None) -> Any:
        """`value` itself if it is one, and otherwise a constant."""
        if isinstance(value, Tensor):
            return value if dtype is None else value.astype(dtype)
        array = np.asarray(value, dtype, order="C")
        content = repr(array.tolist()) if array.dtype == object else hashlib.sha256(array.data).digest()
        name = self._name(array.dtype, array.shape, content)
        self.constants[name] = array
        return Tensor(self, name, array)

    def apply(self, operator: str, inputs: Sequence[Any], example: Any, label: str = "", **attributes: Any) -> "Tensor":
        """A runtime names the `label` if this operation fails."""
        names = [self.tensor(each).name for each in inputs]
        name = self._name(operator, *names, *attributes.items())
        self.nodes.setdefault(name, helper.make_node(operator, names, [name], label, **attributes))
        return Tensor(self, name, np.asarray(example))

    def proto(self, name: str, outputs: Mapping[str, "Tensor"]) -> GraphProto:
        """With only what the `outputs` need. Its inputs and outputs have yet to be declared."""
        nodes = [helper.make_node("Identity", [tensor.name], [output]) for output, tensor in outputs.items()]
        needed = {tensor.name for tensor in outputs.values()}
        for output, node in reversed(self.nodes.items()):
            if output in needed:
                nodes.append(node)
                needed.update(node.input)
        constants = {name: array for name, array in self.constants.items() if name in needed}
        if sum(array.nbytes for array in constants.values()) > checker.MAXIMUM_PROTOBUF:
            raise InputError("This policy cannot be exported, since its tables pass ONNX's limit of 2 GB.")
        initializers = [numpy_helper.from_array(array, name) for name, array in constants.items()]
        return helper.make_graph(nodes[::-1], name, [], [], initializers)

    def _name(self, *key: Any) -> str:
        return self._names.setdefault(key, f"t{len(self._names)}")


class Tensor(NDArrayOperatorsMixin):
    def __init__(self, graph: Graph, name: str, example: np.ndarray) -> None:
        self.graph, self.name, self.example = graph, name, example
        self.shape, self.dtype = example.shape, example.dtype

    def __len__(self) -> int:
        return len(self.example)

    def __bool__(self) -> bool:
        raise TypeError("A graph cannot branch on a tensor: use np.where.")

    def __array_ufunc__(self, function: np.ufunc, method: str, *inputs: Any) -> "Tensor":
        if function is np.not_equal:
            return ~(inputs[0] == inputs[1])
        examples = _examples(inputs)
        dtype = np.result_type(*examples)
        typed = [self.graph.tensor(each, dtype) for each in inputs]
        return self.graph.apply(_OPERATORS[function], typed, function(*examples))

    def __array_function__(self, function: Any, types: Any, arguments: Any, named: Any) -> "Tensor":
        return _FUNCTIONS[function](self.graph, *arguments, **named)

    def __getitem__(self, index: Any) -> "Tensor":
        """By slices, numbers and new axes, or by a tensor of places along the first axis."""
        if isinstance(index, Tensor):
            return self.take(index, axis=0)
        parts = [part for part in (index if isinstance(index, tuple) else [index]) if part is not None]
        result = self
        for place, part in enumerate(parts):
            axis = place - len(parts) if ... in parts[:place] else place
            if part is not ... and part != slice(None):
                result = result.take(np.arange(self.shape[axis])[part].reshape(-1), axis)
        return result.reshape(self.example[index].shape)

    def take(self, places: Any, axis: int, label: str = "") -> "Tensor":
        example = self.example.take(_examples([places])[0], axis, mode="clip")
        return self.graph.apply("Gather", [self, self.graph.tensor(places, np.int64)], example, label, axis=axis)

    def reshape(self, *shape: Any) -> "Tensor":
        """The first axis must stay as it is."""
        example = self.example.reshape(*shape)
        same = example.shape == self.shape
        return self if same else self.graph.apply("Reshape", [self, [0, *example.shape[1:]]], example)

    def astype(self, dtype: Any) -> "Tensor":
        to = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self if self.dtype == dtype else self.graph.apply("Cast", [self], self.example.astype(dtype), to=to)

    def clip(self: Any, low: Any, high: Any) -> Any:
        return np.minimum(np.maximum(self, low), high)

    def compress(self, flags: "Tensor") -> "Tensor":
        """The rows whose flag is set: a smaller batch."""
        return self.graph.apply("Compress", [self, flags], self.example, axis=0)

    def cumsum(self, axis: int) -> "Tensor":
        return self.graph.apply("CumSum", [self, axis], self.example.cumsum(axis))

    def argmax(self, axis: int) -> "Tensor":
        return self.graph.apply("ArgMax", [self], self.example.argmax(axis), axis=axis % self.example.ndim, keepdims=0)

    def sum(self, axis: int, keepdims: bool = False) -> "Tensor":
        return self._reduced("Sum", axis, keepdims)

    def mean(self, axis: int, keepdims: bool = False) -> "Tensor":
        return self._reduced("Mean", axis, keepdims)

    def max(self, axis: int, keepdims: bool = False) -> "Tensor":
        return self._reduced("Max", axis, keepdims)

    def min(self, axis: int, keepdims: bool = False) -> "Tensor":
        return self._reduced("Min", axis, keepdims)

    def any(self, axis: int, keepdims: bool = False) -> Any:
        return self.sum(axis, keepdims) > 0

    def all(self, axis: int, keepdims: bool = False) -> Any:
        return self.sum(axis, keepdims) == self.shape[axis]

    def _reduced(self, how: str, axis: int, keepdims: bool) -> "Tensor":
        example = getattr(self.example, how.lower())(axis, keepdims=keepdims)
        axes = [axis % self.example.ndim]  # ONNX Runtime ignores a negative axis if the batch is empty
        return self.graph.apply(f"Reduce{how}", [self.astype(example.dtype), axes], example, keepdims=int(keepdims))


def _examples(values: Sequence[Any]) -> list[Any]:
    return [value.example if isinstance(value, Tensor) else value for value in values]


def _where(graph: Graph, flags: Any, first: Any, second: Any) -> Tensor:
    example, flags = np.where(*_examples([flags, first, second])), graph.tensor(flags)
    if example.dtype == bool:  # which runtimes lack
        return (flags & first) | (~flags & second)
    return graph.apply("Where", [flags, *(graph.tensor(each, example.dtype) for each in (first, second))], example)


def _concatenate(graph: Graph, parts: Sequence[Tensor], axis: int) -> Tensor:
    example = np.concatenate(_examples(parts), axis)
    filled = [part for part in parts if part.example.size] or parts
    return graph.apply("Concat", [part.astype(example.dtype) for part in filled], example, axis=axis)


def _stack(graph: Graph, parts: Sequence[Tensor], axis: int) -> Tensor:
    return _concatenate(graph, [part.reshape(np.expand_dims(part.example, axis).shape) for part in parts], axis)


def _take_along_axis(graph: Graph, array: Tensor, places: Tensor, axis: int) -> Tensor:
    """Nothing is broadcast: the two must agree along their other axes."""
    example = np.take_along_axis(array.example, places.example, axis)
    return graph.apply("GatherElements", [array, places], example, axis=axis)


def _searchsorted(graph: Graph, ordered: np.ndarray, keys: Tensor, side: str) -> Tensor:
    """A binary search, unrolled: how many of `ordered` are no greater than each key."""
    assert side == "right"
    table, count = graph.tensor(ordered), keys.astype(np.int64) * 0
    for bit in reversed(range(len(ordered).bit_length())):
        further = np.minimum(count + 2**bit, len(ordered))
        count = _where(graph, table[further - 1] <= keys, further, count)
    return count


_FUNCTIONS: dict[Any, Any] = {
    np.where: _where,
    np.concatenate: _concatenate,
    np.stack: _stack,
    np.take_along_axis: _take_along_axis,
    np.searchsorted: _searchsorted,
}
