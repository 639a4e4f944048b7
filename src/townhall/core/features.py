"""The numbers in an observation of any structure, from an example or from a Gymnasium space."""

import enum
import functools
import hashlib
import math
import numbers
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError, WrongType

MOST_FEATURES = 4_096
_UNBOUNDED = 1e30  # declared ranges as wide as this stand for none
_NUMBERS = int, float, np.integer, np.floating, np.bool_
_LABELS = str, bytes, enum.Enum, type(None)
_SEQUENCES = tuple, list, np.ndarray
_MAPPINGS = dict, Mapping


@dataclass(frozen=True)
class Feature:
    """One number in an observation. `key` is the index or key by which a view picks it.

    Where it is known to stand for text, `words` are those that it has been, or empty if no list was kept.
    """

    name: str
    key: int | str | None
    real: bool = False
    low: float | None = None
    high: float | None = None
    words: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if self.words is not None:  # a file gives a list
            object.__setattr__(self, "words", tuple(self.words))


def flatten(value: Any) -> list[Any]:
    if isinstance(value, _NUMBERS):
        return [value]
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return value.ravel().tolist()
    if isinstance(value, _LABELS):
        return [_code(str(value))]
    if isinstance(value, _SEQUENCES):
        return [number for part in value for number in flatten(part)]
    if isinstance(value, _MAPPINGS):
        return [number for key in sorted(value, key=str) for number in flatten(value[key])]
    if isinstance(value, set | frozenset):
        return [_code(str(sorted(map(flatten, value))))]
    if hasattr(value, "__array__") and not isinstance(value, np.generic):
        return flatten(np.asarray(value))
    raise WrongType(
        f"An observation is made of numbers, text, arrays, tuples and dicts, not of {type(value).__name__}. "
        "Give each goal a view, a function that turns it into those."
    )


class TextCode(int):
    """The number that stands for a piece of text."""


@functools.lru_cache(100_000)
def _code(label: str) -> int:
    return TextCode(text_bits(label) >> 12)  # exact as a float


def features_of_example(value: Any, name: str = "observation") -> list[Feature]:
    return _keyed(name, value, lambda part: map(_traits_of, flatten(part)))


def features_of_space(space: Any) -> list[Feature]:
    from gymnasium import spaces

    def traits(part: Any) -> Iterator[dict[str, Any]]:
        if isinstance(part, spaces.Dict | spaces.Tuple):
            inner = [part[key] for key in sorted(part.spaces, key=str)] if isinstance(part, spaces.Dict) else part
            for each in inner:
                yield from traits(each)
        elif isinstance(part, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
            check_size(count := math.prod(part.shape or ()))
            if isinstance(part, spaces.Box) and part.low.dtype.kind == "f":
                for low, high in zip(part.low.ravel().tolist(), part.high.ravel().tolist(), strict=True):
                    yield {"real": True} | ({"low": low, "high": high} if high - low < _UNBOUNDED else {})
            else:
                yield from [{}] * count
        elif isinstance(part, spaces.Text):
            yield {"words": ()}
        else:
            raise InputError(
                f"The observation space {part} is not supported. Use Discrete, MultiDiscrete, MultiBinary, Box, or a "
                "Tuple or Dict of them. Or give every goal a function as its view, which turns an observation into "
                "a fixed number of values: Goal(name, view=function)."
            )

    parts = space.spaces if isinstance(space, spaces.Dict | spaces.Tuple) else space
    return _keyed("observation", parts, traits)


def count_states(space: Any) -> float:
    """How many observations a Gymnasium space holds; 0 if there is none."""
    if space is None:
        return 0
    if type(space).__name__ == "OneOf":  # its observations vary in shape, so only views can read them
        return math.inf
    if hasattr(space, "spaces"):
        parts = space.spaces.values() if isinstance(space.spaces, dict) else space.spaces
        return math.prod(map(count_states, parts))
    if hasattr(space, "low"):
        sizes = space.high.astype(float) - space.low + 1 if space.dtype.kind != "f" else np.inf
    else:
        binary = type(space).__name__ == "MultiBinary"
        sizes = np.full(space.shape, 2) if binary else getattr(space, "nvec", getattr(space, "n", np.inf))
    return math.prod(np.ravel(sizes).astype(float).tolist())


def _keyed(name: str, whole: Any, traits: Callable[[Any], Iterator[dict[str, Any]]]) -> list[Feature]:
    """Features by the key or index of the outermost container, or by their position in an array."""
    if isinstance(whole, Mapping):
        parts = [(key if isinstance(key, int) else str(key), whole[key]) for key in sorted(whole, key=str)]
    elif isinstance(whole, tuple | list):
        parts = list(enumerate(whole))
    else:
        return [Feature(f"{name}[{index}]", index, **trait) for index, trait in enumerate(traits(whole))]
    return [
        Feature(f"{name}[{key!r}]" + (f"[{index}]" if index else ""), key, **trait)
        for key, part in parts
        for index, trait in enumerate(traits(part))
    ]


def _traits_of(number: Any) -> dict[str, Any]:
    return {"words": ()} if type(number) is TextCode else {"real": not isinstance(number, numbers.Integral | np.bool_)}


def check_size(count: int) -> None:
    if count > MOST_FEATURES:
        raise InputError(
            f"An observation of {count:,} numbers is past the limit of {MOST_FEATURES:,}: tables cannot learn from "
            "images. Give each goal a function as its view, or a trained model as its values."
        )


def text_bits(text: str) -> int:
    """64 bits that are the same in every process."""
    return int.from_bytes(hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest())
