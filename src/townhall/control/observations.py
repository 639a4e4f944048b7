"""Reading an observation of any structure into a row of numbers, and finding each goal's view in it."""

import enum
import functools
import math
import numbers
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..core.goals import Goal
from ..errors import InputError, WrongType, unknown
from ..learning.design import text_bits
from ..learning.tiles import Feature
from .rewards import packer

MOST_FEATURES = 4_096
FEW_STATES = 1_000
_NUMBERS = int, float, np.integer, np.floating, np.bool_
_LABELS = str, bytes, enum.Enum, type(None)
_SEQUENCES = tuple, list, np.ndarray
_MAPPINGS = dict, Mapping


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


class _Code(int):
    """The number that stands for a piece of text."""


@functools.lru_cache(100_000)
def _code(label: str) -> int:
    return _Code(text_bits(label) >> 12)  # exact as a float


def features_of_example(value: Any, name: str = "observation") -> list[Feature]:
    return _keyed(name, value, lambda part: ({"real": _is_real(number)} for number in flatten(part)))


def features_of_space(space: Any) -> list[Feature]:
    from gymnasium import spaces

    def traits(part: Any) -> Iterator[dict[str, Any]]:
        if isinstance(part, spaces.Dict | spaces.Tuple):
            inner = [part[key] for key in sorted(part.spaces, key=str)] if isinstance(part, spaces.Dict) else part
            for each in inner:
                yield from traits(each)
        elif isinstance(part, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
            _check_size(count := math.prod(part.shape or ()))
            if isinstance(part, spaces.Box) and part.low.dtype.kind == "f":
                for low, high in zip(part.low.ravel().tolist(), part.high.ravel().tolist(), strict=True):
                    yield {"real": True} | ({"low": low, "high": high} if high - low < 1e30 else {})
            else:
                yield from [{}] * count
        elif isinstance(part, spaces.Text):
            yield {}
        else:
            raise InputError(
                f"The observation space {part} is not supported. Use Discrete, MultiDiscrete, MultiBinary, Box, or a "
                "Tuple or Dict of them, or give each goal a function as its view."
            )

    parts = space.spaces if isinstance(space, spaces.Dict | spaces.Tuple) else space
    return _keyed("observation", parts, traits)


def count_states(space: Any) -> float:
    """How many observations a Gymnasium space holds; 0 if there is none."""
    if space is None:
        return 0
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


def _is_real(number: Any) -> bool:
    return not isinstance(number, numbers.Integral | np.bool_)


def _check_size(count: int) -> None:
    if count > MOST_FEATURES:
        raise InputError(
            f"An observation of {count:,} numbers is past the limit of {MOST_FEATURES:,}: tables cannot learn from "
            "images. Give each goal a function as its view, or a trained model as its values."
        )


def _derived(
    goals: Sequence[Goal], example: Any, known: Mapping[str, Sequence[Feature]]
) -> dict[str, Sequence[Feature]]:
    """The features of each view that is a function. Goals with the same function share them."""
    viewers = [(goal.name, goal.view) for goal in goals if callable(goal.view)]
    by_function = {view: known[name] for name, view in viewers if name in known}
    for name, view in viewers:
        if view not in by_function:
            by_function[view] = features_of_example(view(example), f"view of {name}")
    return {name: by_function[view] for name, view in viewers}


class ObservationReader:
    """Writes into `row` the observation's own numbers, if any goal needs them, and then those of each view function.

    `own` lists the former and `derived` the latter, by goal. `keys` are those that a dict observation must have.
    """

    def __init__(
        self,
        goals: Sequence[Goal],
        own: Sequence[Feature],
        derived: Mapping[str, Sequence[Feature]],
        keys: Sequence[str] | None = None,
    ) -> None:
        self.goals, self.own, self.derived, self.keys = tuple(goals), tuple(own), dict(derived), keys
        functions = {tuple(derived[name]): goal.view for name in derived for goal in goals if goal.name == name}
        self.features = [*own, *(feature for features in functions for feature in features)]
        _check_size(len(self.features))
        self.views = [self._view(goal) for goal in goals]
        self.whole = tuple(range(len(own) or len(self.features)))  # views add nothing to what they were made from
        self.row = np.zeros(len(self.features))
        self._functions = list(functions.values())
        self._real = [place for place, feature in enumerate(self.features) if feature.real]
        self._plain = not self._functions and bool(own)
        self.__setstate__({})

    @classmethod
    def of(cls, goals: Sequence[Goal], example: Any, space: Any = None) -> "ObservationReader":
        derived = _derived(goals, example, {})
        small = 0 < count_states(space) <= FEW_STATES
        if not small and all(goal.name in derived or goal.view == () for goal in goals):
            return cls(goals, (), derived)
        own = features_of_example(example) if space is None else features_of_space(space)
        return cls(goals, own, derived, sorted(map(str, example)) if isinstance(example, Mapping) else None)

    def layout(self) -> dict[str, Any]:
        """As plain data, for `with_layout`."""
        derived = {name: [vars(feature) for feature in features] for name, features in self.derived.items()}
        return {"own": [vars(feature) for feature in self.own], "derived": derived, "keys": self.keys}

    @classmethod
    def with_layout(cls, goals: Sequence[Goal], layout: Mapping[str, Any]) -> "ObservationReader":
        derived = {name: [Feature(**feature) for feature in features] for name, features in layout["derived"].items()}
        return cls(goals, [Feature(**feature) for feature in layout["own"]], derived, layout["keys"])

    def for_goals(self, goals: Sequence[Goal], example: Any, space: Any) -> "ObservationReader":
        """For other goals, with the features that this one has for any that stay."""
        derived = _derived(goals, example, self.derived)
        if self.own or all(goal.name in derived or goal.view == () for goal in goals):
            return ObservationReader(goals, self.own, derived, self.keys)
        anew = ObservationReader.of(goals, example, space)
        return ObservationReader(goals, anew.own, derived, anew.keys)

    def fresh(self) -> "ObservationReader":
        """The same, with a row of its own."""
        return ObservationReader(self.goals, self.own, self.derived, self.keys)

    def read(self, observation: Any) -> bool:
        """Says whether this object is sure to read the same later."""
        kind = type(observation)
        if self._plain:  # most observations take one of these short ways
            try:
                if kind is int or kind is np.int64:
                    self._pack(observation)
                    return True
                if kind is np.ndarray and observation.ndim == 1:
                    self._pack(*observation.tolist())
                    return False
                if kind is tuple or kind is list:
                    self._pack(*observation)
                    return kind is tuple
                if kind is dict and len(observation) == len(self.keys or ()):
                    self._pack(*map(observation.__getitem__, self.keys or ()))
                    return False
            except (struct.error, TypeError, KeyError):
                pass
        numbers = flatten(observation) if self.own else []
        if self.keys is not None and (
            not isinstance(observation, Mapping) or sorted(map(str, observation)) != self.keys
        ):
            raise InputError(
                f"An observation must be a dict (in a shell, JSON) with the keys {self.keys}, not {observation!r}."
            )
        for view in self._functions:
            numbers += flatten(view(observation))  # type: ignore[misc,operator]
        if len(numbers) != len(self.row):
            raise InputError(
                f"An observation{' and its views' if self._functions else ''} must always hold as many values as at "
                f"first, {len(self.row)}, but {observation!r} gives {len(numbers)}."
            )
        for place in self._real:
            if type(numbers[place]) is _Code:
                raise InputError(f"{self.features[place].name} must be a number, but is not in {observation!r}.")
        self._pack(*numbers)
        return self._plain and kind is str

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_pack"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._pack = packer(self.row)

    def _view(self, goal: Goal) -> tuple[int, ...]:
        if callable(goal.view):
            return tuple(index for index, feature in enumerate(self.features) if feature in self.derived[goal.name])
        keys = [feature.key for feature in self.own]
        wanted = keys if goal.view is None else [self._key(goal, key, keys) for key in goal.view]
        return tuple(index for index, key in enumerate(keys) if key in wanted)

    def _key(self, goal: Goal, key: Any, keys: list[Any]) -> Any:
        distinct = list(dict.fromkeys(keys))
        if key in distinct:
            return key
        if isinstance(key, numbers.Integral) and -len(distinct) <= int(key) < len(distinct) and self.keys is None:
            return distinct[int(key)]
        raise unknown(f"part of the observation in the view of {goal.name!r}:", key, distinct)
