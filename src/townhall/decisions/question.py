"""What is to be decided: users' values and options, checked, and turned into what the arbiters compare."""

import math
import sys
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import InputError, WrongType, number, per_goal, unknown, whole
from ..io.tables.headings import heads_remarks, row_of_weights
from .engine import Loop, compiled_loop, sizes_of
from .rounding import LARGEST
from .units import in_mean_losses

Array = np.ndarray
UNITS = ("same", "different")


@dataclass(frozen=True, eq=False)
class Question:
    values: Array
    """[table, action, goal], as given."""
    actions: Sequence[Any]
    goals: Sequence[Any]
    batch: bool = False
    framed: bool = False
    legal: Array | None = None
    signs: Array | None = None
    strengths: Array | None = None
    tolerances: Array | None = None
    units: str = "same"

    @classmethod
    def of(cls, values: Any, transpose: bool = False) -> "Question":
        """From an array, a batch of them, or a data frame."""
        pandas = sys.modules.get("pandas")
        framed = pandas is not None and isinstance(values, pandas.DataFrame)
        array, *names = _from_frame(values) if framed else _from_array(values)
        if transpose:
            array, names = array.swapaxes(-1, -2), names[::-1]
        if framed and (at := row_of_weights(names[0])) is not None:
            raise InputError(f"{names[0][at]!r} holds weights, and is no action. Drop it, and give it as strengths=.")
        if 0 in array.shape[-2:]:
            raise InputError(f"values needs at least one action and one goal, but its shape is {array.shape}.")
        return cls(array if array.ndim == 3 else array[None], names[0], names[1], array.ndim == 3, framed)

    def with_options(
        self,
        *,
        units: str = "same",
        legal: Any = None,
        minimize: Any = None,
        strengths: Any = None,
        tolerances: Any = None,
    ) -> "Question":
        if units not in UNITS:
            raise unknown("units", units, UNITS)
        if tolerances is not None and units != "different":
            raise InputError('tolerances limit how far units="different" stretches a goal, so give that as well.')
        signs = None
        if minimize is not None:
            signs = np.ones(len(self.goals))
            signs[
                [self.goal_index("minimize", goal) for goal in ([minimize] if np.isscalar(minimize) else minimize)]
            ] = -1
        return replace(
            self,
            units=units,
            signs=signs,
            legal=None if legal is None else self._mask(legal),
            strengths=self._per_goal("strengths", strengths, 1.0),
            tolerances=self._per_goal("tolerances", tolerances, 0.0),
        )

    def goal_index(self, option: str, goal: Hashable) -> int:
        """A goal's position, from its name in any letter case, or from the position itself."""
        if not isinstance(goal, bool | np.bool_) and goal in self.goals:
            return self.goals.index(goal)
        if not isinstance(goal, str):
            return whole(option, goal, 0, len(self.goals) - 1)
        found = [at for at, name in enumerate(self.goals) if str(name).casefold() == goal.casefold()]
        if len(found) != 1:
            raise unknown(f"goal in {option}:", goal, self.goals)
        return found[0]

    def weighed(self, part: slice = slice(None), run: Callable[[Loop], Loop] = compiled_loop) -> tuple[Array, Array]:
        """Some of the tables as the arbiters take them, and each one's largest absolute value."""
        values = np.require(self.values[part], float, ["C", "A", "W"])
        legal = None if self.legal is None else self.legal[part, :, None]
        if legal is not None:
            values = np.where(legal, values, 0.0)
        if self.signs is not None:
            values = values * self.signs
        if self.units == "different":
            self._checked_sizes(values, part, run)
            values = in_mean_losses(values, legal, self.tolerances, run)
        if self.strengths is not None:
            with np.errstate(all="ignore"):
                values = values * self.strengths
        sizes = self._checked_sizes(values, part, run)
        return values if legal is None else np.where(legal, values, -math.inf), sizes

    def _checked_sizes(self, values: Array, part: slice, run: Callable[[Loop], Loop]) -> Array:
        sizes = sizes_of(values, run)
        if not sizes.max() <= LARGEST:
            table, action, goal = np.argwhere(~(np.abs(values) <= LARGEST))[0]
            table += part.start or 0
            raise InputError(
                f"The value of action {self.actions[action]!r} to goal {self.goals[goal]!r}"
                f"{f' in table {table}' if self.batch else ''} is {self.values[table, action, goal]}. Values must be "
                f"finite, and at most {LARGEST:g} in size with their strengths; rule actions out with legal=."
            )
        return sizes

    def _per_goal(self, option: str, given: Any, default: float) -> Array | None:
        if given is None:
            return None
        if isinstance(given, Mapping) or hasattr(given, "to_dict"):
            named = {self.goal_index(option, goal): entry for goal, entry in given.items()}
            given = [named.get(at, default) for at in range(len(self.goals))]
        entries = zip(self.goals, per_goal(option, given, [str(goal) for goal in self.goals], default), strict=True)
        return np.array([number(f"The {option[:-1]} of goal {goal!r}", entry, 0) for goal, entry in entries])

    def _mask(self, legal: Any) -> Array:
        if self.framed and hasattr(legal, "reindex") and set(legal.index) == set(self.actions):
            legal = legal.reindex(self.actions)
        mask, shape = np.asarray(legal), self.values.shape[:2]
        if mask.shape not in (shape, shape[1:]) or not (mask.dtype == bool or np.isin(mask, (0, 1)).all()):
            raise InputError(f"legal must hold True or False for each of the {shape[1]} actions.")
        mask = np.broadcast_to(mask.astype(bool), shape)
        if not (possible := mask.any(axis=1)).all():
            raise InputError(f"No action is legal{f' in table {possible.argmin()}' if self.batch else ''}.")
        return mask


def _from_array(values: Any) -> tuple[Array, Sequence[Any], Sequence[Any]]:
    try:
        array = values.astype(float).filled(math.nan) if hasattr(values, "filled") else np.asarray(values)
        array = array.astype(float) if array.dtype == object else array
    except (TypeError, ValueError) as error:
        raise InputError(f"values must be a table of numbers, with rows of one length: {error}") from None
    if array.dtype.kind not in "biuf":
        raise WrongType(f"values must hold real numbers, not {array.dtype}.")
    if array.ndim not in (2, 3):
        raise InputError(f"values must be [action, goal] or [table, action, goal], but its shape is {array.shape}.")
    return array, range(array.shape[-2]), range(array.shape[-1])


def _from_frame(frame: Any) -> tuple[Array, Sequence[Any], Sequence[Any]]:
    import pandas as pd

    if frame.size and frame.index.dtype.kind == "i" and frame.index.name is None:
        for at, (_, column) in enumerate(frame.items()):  # the names, where read_csv leaves them
            if at in (0, frame.shape[1] - 1) and _is_text(column) and (at == 0 or not heads_remarks(str(column.name))):
                frame = frame.iloc[:, np.arange(frame.shape[1]) != at].set_axis(pd.Index(column))
                break
    actions, goals = frame.index.tolist(), frame.columns.tolist()
    for kind, labels, names in (("row", frame.index, actions), ("column", frame.columns, goals)):
        if not labels.is_unique:
            raise InputError(f"The data frame has more than one {kind} named {Counter(names).most_common(1)[0][0]!r}.")
    for goal, column in frame.items():
        if column.dtype.kind not in "biuf":
            for action, cell in column.items():
                number(f"Row {action!r}, column {goal!r}", cell)
    return frame.to_numpy(float, na_value=math.nan), actions, goals


def _is_text(column: Any) -> bool:
    import pandas as pd

    return pd.to_numeric(column, errors="coerce").isna().all() and column.notna().any()
