"""What a tabular learner has learned, as a `Policy`."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ...core.explanation import Explanation
from ...core.policy import CompiledPolicy, Policy, knowing
from ...core.settings import Settings
from ...core.spec import Spec
from ...errors import InputError
from ...jit.compiling import compiled
from ..hashing import entries_of, hash_table
from ..neighbours import stored_neighbours
from .batch import Batch
from .methods import BUILT_IN_ARBITERS, METHODS
from .transition_step import Workspace, enter, step_rules
from .unfamiliar import is_familiar


class TabularPolicy(Policy, kind="tabular"):
    """Acts by the tables of a `batch` of one run, which nothing else may change.

    The goals that have met their views decide. Where none has, it acts as at the nearest of its `neighbours`.
    """

    def __init__(self, batch: Batch, neighbours: np.ndarray | None = None) -> None:
        super().__init__(batch.spec, {})
        # A goal that brings its own values has something to say everywhere.
        self.neighbours = (
            batch.sample.observations()[: 0 if batch.spec.supplied else None] if neighbours is None else neighbours
        )
        batch.freeze()
        self.batch, self.random_rate = batch, float(batch.learners.run["random_rate"][0, 0])

    def weigh(self, weights: np.ndarray, random_rate: float | None = None) -> None:
        """Go by a weighted sum of the goals' values, in place of the method."""
        batch = self.batch
        batch.method, self.random_rate = METHODS["compromise"], self.random_rate if random_rate is None else random_rate
        batch.describe_heads()
        batch.learners.weights[:], batch.learners.run["random_rate"] = weights, self.random_rate

    def choose(self, observation: np.ndarray, legal: np.ndarray | None, age: int, stream: np.ndarray) -> int:
        action = super().choose(observation, legal, age, stream)
        if action < 0:
            raise not_legal(observation)
        return action

    def compiled(self, age: int = 0) -> CompiledPolicy:
        return CompiledPolicy(self._rules.act, self._workspace, self.stream, version=self._rules.version)

    def knows(self, observations: np.ndarray) -> np.ndarray:
        return self._knows(observations)

    def explanation(self, observation: np.ndarray, legal: Any, age: int, stream: np.ndarray) -> Explanation:
        action, (_, learner, scratch, *_) = self.choose(observation, legal, age, stream), self._workspace
        values, names = scratch.values / learner.heads["strength"][:-1], [head.name for head in self.batch.heads]
        return Explanation.of(values, names, self.spec.actions, action, int(learner.run["leader"][0]))

    def obeyed(self) -> np.ndarray:
        return self._workspace.learner.heads["obeyed"][:-1]

    def contents(self) -> dict[str, Any]:
        """The tables, in a form that does not depend on how memory is laid out."""
        batch, learners, actions = self.batch, self.batch.learners, self.spec.actions.count
        (rows, states), heads, method = learners.run["used"][0, 0], len(batch.heads), batch.method
        values = learners.q[0, : rows * actions]
        if batch.together:
            values = values.reshape(-1, actions, heads).transpose(0, 2, 1)
        parameters = {
            "method": method.name,
            "own_method": method.arbiter not in BUILT_IN_ARBITERS,
            "q": values.reshape(rows, actions),
            "w": learners.w[0, : states * heads if method.whole_w else rows],
            "index": entries_of(learners.lookup[0]),
            "masks": learners.masks[0, : states * actions].reshape(-1, actions),
            "radix": batch.radix,
            "blank": learners.heads["blank"][0],
            "dense": learners.heads["dense"][0],
            "states": states,
            "masked": batch.spec.masked,
            "weights": learners.weights[0],
            "random_rate": self.random_rate,
            "neighbours": self.neighbours,
            "indifference": learners.run["indifference"][0, 0],
        }
        return {"kind": self.kind, "parameters": parameters}

    @classmethod
    def from_parameters(cls, spec: Spec, parameters: Mapping[str, Any], functions: Mapping[str, Any]) -> Policy:
        settings = Settings(functions["method"] if parameters["own_method"] else parameters["method"], seed=0)
        batch = Batch(replace(spec, masked=parameters["masked"]), settings.settled(), [0])
        _check(batch, parameters)
        values, entries, learners = parameters["q"], parameters["index"], batch.learners
        batch.radix, learners.heads["blank"], learners.weights[:] = (
            parameters["radix"],
            parameters["blank"],
            parameters["weights"],
        )
        learners.run["used"], learners.run["keys"] = (len(values), parameters["states"]), len(entries)
        learners.run["indifference"] = parameters.get("indifference", 0.0)
        learners.run["random_rate"], batch.learning = parameters["random_rate"], False
        batch.learners = learners._replace(lookup=hash_table(entries)[None])
        batch.grow(by=1)
        if batch.together:
            values = values.reshape(-1, len(batch.heads), spec.actions.count).transpose(0, 2, 1)
        for name, stored in ("q", values.ravel()), ("masks", parameters["masks"].ravel()), ("w", parameters["w"]):
            getattr(batch.learners, name)[0, : len(stored)] = stored
        return cls(batch, stored_neighbours(spec, parameters))

    @cached_property
    def _knows(self) -> Callable[[np.ndarray], np.ndarray]:
        return knowing(_flag_familiar, self._workspace)

    @cached_property
    def _rules(self) -> Any:
        return step_rules(self.batch)

    @cached_property
    def _workspace(self) -> Workspace:
        """Supplied values pass through the tables, so those are shared among forks only where there are none."""
        return Workspace.of(self.batch.copy(tables=bool(self.spec.supplied)), True, self.neighbours)


@compiled
def _flag_familiar(space: Workspace, observations: np.ndarray, flags: np.ndarray) -> None:
    for row in range(len(flags)):
        enter(space, observations[row], flags[:0], False)
        flags[row] = is_familiar(space.flags, space.learner, space.scratch)


def not_legal(observation: np.ndarray) -> InputError:
    return InputError(f"The method or explorer picked an action that is not legal, at {observation.tolist()}.")


def _check(fresh: Batch, stored: Mapping[str, Any]) -> None:
    """Compiled code trusts these numbers."""
    spec, values, states, dense = fresh.spec, stored["q"], stored["states"], stored["dense"] > 0
    rows_laid_out, states_laid_out = fresh.learners.run["used"][0, 0]
    furthest = [*(np.subtract(spec.sizes, 1) if spec.sizes else np.zeros(len(spec.grid))), 1]
    sound = (
        values.shape[1:] == (spec.actions.count,)
        and len(values) >= rows_laid_out
        and states >= states_laid_out
        and np.array_equal(dense, fresh.learners.heads["dense"][0] > 0)
        and (stored["radix"].shape, stored["radix"].dtype) == (fresh.radix.shape, fresh.radix.dtype)
        and (stored["radix"].astype(float) @ furthest < [*[len(values)] * len(fresh.heads), states])[dense].all()
        and (stored["blank"] < len(values)).all()
        and (stored["index"][:, 1] < max(len(values), states)).all()
    )
    if not sound:
        raise ValueError("its tables do not fit its description")
