"""Which numbers are read from an observation, and which of them each goal sees."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

from ..errors import unknown
from .features import Feature, check_size, count_states, features_of_example, features_of_space
from .goals import Goal

FEW_STATES = 1_000  # a space this small is read whole even if every goal has a view, since a model of it is cheap


class Layout:
    """The observation's `own` numbers, if any goal needs them, and then those `derived` by each goal's view function.

    `views[goal]` and `whole` are places in `features`. `keys` are those that a dict observation must have.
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
        self.functions: list[Any] = list(functions.values())
        self.features = [*own, *(feature for features in functions for feature in features)]
        check_size(len(self.features))
        self.views = [self._view(goal) for goal in goals]
        self.whole = tuple(range(len(own) or len(self.features)))  # views add nothing to what they were made from

    @classmethod
    def of(cls, goals: Sequence[Goal], example: Any, space: Any = None, earlier: "Layout | None" = None) -> "Layout":
        """Goals that were in an `earlier` layout keep their features."""
        derived = _derived(goals, example, earlier.derived if earlier else {})
        needed = not all(goal.name in derived or goal.view == () for goal in goals)
        if earlier and (earlier.own or not needed):
            return cls(goals, earlier.own, derived, earlier.keys)
        if not (needed or 0 < count_states(space) <= FEW_STATES):
            return cls(goals, (), derived)
        own = features_of_example(example) if space is None else features_of_space(space)
        return cls(goals, own, derived, sorted(map(str, example)) if isinstance(example, Mapping) else None)

    @property
    def columns(self) -> tuple[str, ...]:
        """Those of the log that it was made from, if any."""
        return tuple(feature.name for feature in self.own if feature.key == feature.name)

    def described(self) -> dict[str, Any]:
        """As plain data, for `from_description`."""
        derived = {name: [vars(feature) for feature in features] for name, features in self.derived.items()}
        return {"own": [vars(feature) for feature in self.own], "derived": derived, "keys": self.keys}

    @classmethod
    def from_description(cls, goals: Sequence[Goal], stored: Mapping[str, Any]) -> "Layout":
        derived = {name: [Feature(**feature) for feature in features] for name, features in stored["derived"].items()}
        return cls(goals, [Feature(**feature) for feature in stored["own"]], derived, stored["keys"])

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
