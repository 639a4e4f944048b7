"""What learners and policies know of a problem."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import InputError, TownhallError
from .actions import Actions, ContinuousActions
from .goals import Goal, signs_of
from .grid import KIND, TILED, plain_grid, tilings_for
from .layout import Layout

FUNCTION = {"function": True}  # stands for a user's function in a file


@dataclass(frozen=True, eq=False)
class Spec:
    """The `goals`, the `actions`, and how an observation becomes a row of `width` numbers.

    The row holds the layout's features and then, for each goal that brings its own `values`, one for each action.
    """

    layout: Layout
    actions: Actions
    gamma: float
    grid: np.ndarray  # how features become whole numbers, and which values they may take
    tilings: int = 1
    sizes: tuple[int, ...] | None = None  # of the features, where each is known to run from 0 to its size − 1
    declared_states: float = 0  # how many observations the world's space holds; 0 if none was given
    max_steps: int | None = None  # of an episode
    episodic: bool = False  # whether the world is known to have episodes
    scored: bool = False  # whether it has an overall score
    masked: bool = False  # whether it is known to forbid actions
    life: int = 0  # steps after which a world without episodes is truncated and drawn anew while learning; 0 for never
    baseline: Callable[[Any], Any] | None = None  # the user's own controller
    lacks_baseline: bool = False  # whether there was one in learning, which `load` was not given

    @classmethod
    def of(cls, layout: Layout, actions: Actions, gamma: float, **known: Any) -> "Spec":
        """With real numbers rounded, until `with_grid` says better."""
        known["episodic"] = known.get("episodic", False) or known.get("max_steps") is not None
        return cls(layout, actions, gamma, plain_grid(layout.features, known.get("sizes")), **known)

    def with_grid(self, grid: np.ndarray) -> "Spec":
        return replace(self, grid=grid, tilings=self.tilings if self.tilings > 1 else tilings_for(grid))

    def with_goals(self, goals: Sequence[Goal]) -> "Spec":
        """For goals that need no other features."""
        layout = self.layout
        return replace(self, layout=Layout(goals, layout.own, layout.derived, layout.keys))

    def with_strengths(self, goals: Sequence[Goal]) -> "Spec":
        """With its own goals, each as strong as that of `goals` in its place."""
        pairs = zip(self.goals, goals, strict=True)
        return self.with_goals([replace(own, strength=other.strength) for own, other in pairs])

    @property
    def goals(self) -> tuple[Goal, ...]:
        return self.layout.goals

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(goal.name for goal in self.goals)

    @property
    def signs(self) -> np.ndarray:
        """−1 for a cost, and 1 for any other goal."""
        return signs_of(self.goals)

    @property
    def gammas(self) -> np.ndarray:
        """Each goal's discount."""
        return np.array([self.gamma if goal.gamma is None else goal.gamma for goal in self.goals], float)

    @property
    def learning(self) -> np.ndarray:
        """Which goals learn: those that are not frozen, and bring no values of their own."""
        return np.array([goal.values is None and not goal.frozen for goal in self.goals])

    @property
    def narrow_views(self) -> bool:
        """Whether some goal that learns sees only part of the state."""
        views = zip(self.layout.views, self.learning, strict=True)
        return any(learns and view != self.layout.whole for view, learns in views)

    @property
    def supplied(self) -> dict[int, int]:
        """For each goal that brings its own values, where they start in a row."""
        places = (place for place, goal in enumerate(self.goals) if goal.values is not None)
        return {place: len(self.grid) + count * self.actions.count for count, place in enumerate(places)}

    @property
    def had_baseline(self) -> bool:
        return self.baseline is not None or self.lacks_baseline

    @property
    def width(self) -> int:
        return len(self.grid) + len(self.supplied) * self.actions.count

    def ask_baseline(self, observation: Any, legal: np.ndarray | None) -> Any:
        """The number of the action that the user's controller takes."""
        assert self.baseline
        try:
            action = getattr(self.baseline, "act", self.baseline)(observation)
        except Exception as error:
            columns = self.layout.columns
            held = f" It holds {', '.join(columns)}, in that order." * (len(columns) > 1)
            error.add_note(f"Your rule was given the {type(observation).__name__} {observation!r}.{held}")
            raise
        try:
            number = self.actions.number(action)
        except (TownhallError, TypeError) as error:
            raise InputError(f"At {observation!r}, your rule gave {action!r}, which is no action. {error}") from None
        if legal is not None and not legal[number]:
            raise InputError(f"At {observation!r}, your rule gave {action!r}, which is not legal there.")
        return number

    def reset_baseline(self) -> None:
        """At the start of an episode, for a controller that keeps state."""
        if reset := getattr(self.baseline, "reset", None):
            reset()

    def tiled_in(self, view: Sequence[int]) -> int:
        """How many of these features are tile coded."""
        return int((self.grid[list(view), KIND] == TILED).sum())

    def described(self) -> dict[str, Any]:
        """As plain data and arrays, for `from_description`."""
        goals = [{key: FUNCTION if callable(part) else part for key, part in vars(g).items()} for g in self.goals]
        parts = {"layout": self.layout.described(), "actions": dataclasses.asdict(self.actions), "goals": goals}
        return vars(self) | parts | {"baseline": None, "lacks_baseline": self.had_baseline}

    @classmethod
    def from_description(cls, stored: Mapping[str, Any], functions: Mapping[str, Any]) -> "Spec":
        """`functions` are the user's, under names such as "price.view"."""
        parts: dict[str, Any] = dict(stored)
        if parts.get("lacks_baseline") and functions.get("baseline") is not None:
            parts |= {"baseline": functions["baseline"], "lacks_baseline": False}
        goals = [_goal(_with_tuples(goal), functions) for goal in parts.pop("goals")]
        parts["layout"] = Layout.from_description(goals, parts["layout"])
        parts["actions"] = (ContinuousActions if parts["actions"].get("low") else Actions)(
            **_with_tuples(parts["actions"])
        )
        spec = cls(**parts | _with_tuples({"sizes": parts["sizes"]}))
        count = len(spec.layout.features)
        if spec.grid.shape != (count, 5) or spec.grid.dtype != float:
            raise ValueError("its parts do not fit together")
        if spec.sizes and not np.array_equal(spec.grid, plain_grid(spec.layout.features, spec.sizes)):
            raise ValueError("its parts do not fit together")
        return spec


def functions_needed(stored: Mapping[str, Any]) -> list[str]:
    """The names of the user's functions without which a described spec cannot read observations."""
    return [
        f"{goal['name']}.{part}" for goal in stored["goals"] for part in ("view", "values") if goal[part] == FUNCTION
    ]


def functions_of(goals: Sequence[Goal]) -> dict[str, Any]:
    """For `Spec.from_description`."""
    return {f"{goal.name}.{part}": getattr(goal, part) for goal in goals for part in ("view", "values", "reward")}


def _goal(stored: dict[str, Any], functions: Mapping[str, Any]) -> Goal:
    def function(name: str) -> Any:
        def absent(step: Any) -> float:
            raise InputError(f"Scoring this policy needs a function of yours: load(path, functions={{{name!r}: ...}}).")

        return functions.get(name, absent)

    return Goal(**stored | {key: function(f"{stored['name']}.{key}") for key in stored if stored[key] == FUNCTION})


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_tuples(part) for key, part in value.items()}
    return tuple(map(_with_tuples, value)) if isinstance(value, list | tuple) else value
