"""The replay buffer (Lin, 1992), which serves every weighting."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...core.spec import Spec
from ...core.transitions import Transitions
from .inputs import Inputs

_MOST_ROWS, _MOST_BYTES = 1_000_000, 160e6  # saving it takes two more copies, and all must stay well under 1.5 GB
_FEWEST_LIMITS = 5  # that show a clock: a number that only drifts can be at its highest at the first few


class Stretch(NamedTuple):
    """Several steps as one: the value at the first is `reward` + `discount` × the value after row `last`."""

    reward: np.ndarray
    discount: np.ndarray
    last: np.ndarray


def rows_of(steps: Transitions, spec: Spec, inputs: Inputs, demonstrated: Any = False) -> dict[str, np.ndarray]:
    """What is kept of each step. The reward of a goal that does not learn is NaN: it was not heard."""
    rows = {
        "action": steps.action,
        "reward": np.where(spec.learning, steps.reward, np.nan),
        "terminated": steps.terminated,
        "truncated": steps.truncated,
        "demonstrated": np.broadcast_to(demonstrated, steps.steps),  # whether the user's controller chose the action
        "continues": np.zeros(steps.steps, bool),  # whether the next row starts where this one ends
    }
    sides = ("", steps.observation, steps.legal), ("next_", steps.next_observation, steps.next_legal)
    for side, observation, legal in sides:
        shape = steps.steps, len(spec.supplied), spec.actions.count
        rows[f"{side}observation"] = inputs.offsets(observation)
        rows[f"{side}supplied"] = observation[:, len(spec.grid) :].reshape(shape)
        rows[f"{side}forbidden"] = ~legal if legal.shape[1] else np.zeros((steps.steps, spec.actions.count), bool)
    return rows


class ReplayBuffer:
    """The latest steps, by column. Once it is full, new ones replace the oldest, apart from the first `protected`."""

    def __init__(self, example: Mapping[str, np.ndarray]) -> None:
        row_bytes = sum(column.itemsize * int(np.prod(column.shape[1:])) for column in example.values())
        self.capacity = int(np.clip(_MOST_BYTES // row_bytes, 2, _MOST_ROWS))
        # Zeros take no memory until they are written to.
        self.columns = {name: np.zeros((self.capacity, *c.shape[1:]), c.dtype) for name, c in example.items()}
        self.size = self.cursor = self.protected = 0
        self.masked = self.clocked = False

    def __getitem__(self, name: str) -> np.ndarray:
        return self.columns[name][: self.size]

    def add(self, rows: Mapping[str, np.ndarray]) -> np.ndarray:
        """Returns their places."""
        done, steps, places = 0, len(rows["action"]), []
        self.masked |= bool(rows["forbidden"].any() or rows["next_forbidden"].any())
        while done < steps:
            start = self.cursor if self.cursor < self.capacity else self.protected
            count = min(steps - done, self.capacity - start)
            for name, column in self.columns.items():
                if self.masked or "forbidden" not in name:
                    column[start : start + count] = rows[name][done : done + count]
            self.cursor, self.size, done = start + count, max(self.size, start + count), done + count
            before, after = slice(max(start - 1, 0), self.cursor - 1), slice(max(start, 1), self.cursor)
            joins = (self["next_observation"][before] == self["observation"][after]).all(axis=1)
            self["continues"][before] = joins & ~self["terminated"][before]
            places.append(np.arange(start, self.cursor))
        return np.concatenate(places)

    def stretch(self, first: np.ndarray, steps: Any, gammas: np.ndarray) -> Stretch:
        """Up to `steps` steps from each row in `first`: one number, or one for each."""
        rewards, continues = self["reward"], self["continues"]
        last, reward, discount = first, rewards.take(first, axis=0), np.tile(gammas, (len(first), 1))
        for taken in range(1, np.max(steps)):
            going = continues.take(last) & (taken < steps)
            last, going = last + going, going[:, None]
            reward += np.where(going, discount * rewards.take(last, axis=0), 0)
            discount = np.where(going, discount * gammas, discount)
        return Stretch(reward, discount * ~self.is_final(last)[:, None], last)

    def is_final(self, rows: np.ndarray) -> np.ndarray:
        """Whether nothing follows each of `rows`. Something does follow a time limit, unless it is `clocked`."""
        return self["terminated"].take(rows) | (self.clocked & self["truncated"].take(rows))

    def look_for_a_clock(self) -> None:
        """A clock is a number that is higher, or lower, on every step that meets the time limit than on any other.

        The limit is then a part of the task, as it is of the score, and nothing is seen after it (Pardo et al., 2018).
        """
        seen, going = self["observation"], ~(self["truncated"] | self["terminated"])[:, None]
        last, self.clocked = seen[self["truncated"] & ~self["terminated"]], False
        if len(last) >= _FEWEST_LIMITS and going.any():
            low, high = seen.min(0, where=going, initial=np.inf), seen.max(0, where=going, initial=-np.inf)
            self.clocked = bool(((last.min(axis=0) > high) | (last.max(axis=0) < low)).any())

    def state(self) -> dict[str, Any]:
        columns = {name: self[name] for name in self.columns}
        return {"columns": columns, "cursor": self.cursor, "protected": self.protected, "clocked": self.clocked}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "ReplayBuffer":
        """If rows have grown wider, as many as still fit."""
        replay = cls(state["columns"])
        replay.add({name: column[: replay.capacity] for name, column in state["columns"].items()})
        replay["continues"][:-1] = state["columns"]["continues"][: replay.size - 1]
        replay.cursor, replay.protected = min(state["cursor"], replay.size), min(state["protected"], replay.size // 2)
        replay.clocked = state["clocked"]
        return replay
