"""Every undominated path through a deterministic model, including those that no weighting favours."""

import moocore
import numpy as np

from ..core.statistics import horizon_of
from ..learners.model_based.planning import Planner
from ..learners.model_based.plans import Plan

PATH_LIMIT = 500_000  # partial paths kept, over all steps
SMALL_MODEL = 2_000  # states: in a larger one, thorough searches are made only on request
_DIGITS = 9  # of a goal's range, beyond which two returns count as equal
MOST_DIMENSIONS = 255  # that moocore can compare
_MOST_POINTS = 20_000
_SPREAD_OVER = 50  # steps that share what is left of the limit, as most paths end well before the horizon
_RIVALS = 64  # points of the front that partial paths are checked against


class Paths:
    """Extends all paths a step at a time, dropping those that another in the same state, or a finished one, beats.

    `returns[path, goal]` is the front, `complete` unless more than `limit` partial paths were worth keeping.
    """

    def __init__(self, planner: Planner, rivals: list[Plan], units: np.ndarray, limit: int = PATH_LIMIT) -> None:
        model, gamma = planner.model, planner.gamma
        self._planner, self._rivals = planner, rivals
        moves = model.moves
        following = np.full(model.usable.size, -1)
        following[np.diff(moves.indptr) > 0] = moves.indices
        self._following = following.reshape(model.usable.shape)
        rewards = model.rewards / units
        steps = planner.limit or (
            model.states if gamma == 1 else horizon_of(gamma, 10.0**-_DIGITS / max(np.abs(rewards).max(), 1))
        )
        hopes = self._hopes(rewards, steps)

        front = np.array([rival.returns for rival in rivals]) / units
        ends = np.column_stack([np.full(len(rivals), -1), np.arange(len(rivals))])  # a step and a place in its layer
        self._layers: list[tuple[np.ndarray, np.ndarray]] = []
        self.complete = True
        states, totals = np.flatnonzero(model.start), np.zeros((1, model.goals))
        for step in range(steps):
            parents, actions = np.nonzero(model.usable[states])
            totals = totals[parents] + gamma**step * rewards[states[parents], actions]
            states = self._following[states[parents], actions]
            cut_off = step == steps - 1 and (planner.limit is not None or gamma < 1)
            done = np.flatnonzero((states < 0) | cut_off)
            going = np.flatnonzero((states >= 0) & (not cut_off))

            front = np.vstack([front, totals[done]])
            ends = np.vstack([ends, np.column_stack([np.full(len(done), step), len(going) + np.arange(len(done))])])
            kept = undominated(front)
            front, ends = front[kept], ends[kept]
            going = going[undominated(np.column_stack([totals[going], states[going], -states[going]]))]
            at_most = totals[going] + gamma ** (step + 1) * hopes[states[going]]
            promising = ~_covered(at_most, front)
            going, at_most = going[promising], at_most[promising]
            room = max(limit // min(steps - step, _SPREAD_OVER), 1)
            if len(going) > room:
                self.complete = False
                going = going[_spread(at_most, room)]
            limit -= len(going)

            layer = np.r_[going, done]
            ends[ends[:, 0] == step, 1] -= len(states) - len(done) - len(going)
            self._layers.append((parents[layer].astype(np.int32), actions[layer].astype(np.int32)))
            states, totals = states[going], totals[going]
            if not len(going) or limit <= 0 or len(front) > _MOST_POINTS:
                self.complete &= not len(going)
                break
        self.returns, self._ends = front * units, ends

    def _hopes(self, rewards: np.ndarray, steps: int) -> np.ndarray:
        """The most that each goal could still get from each state, wherever the episode were cut off."""
        barred = np.where(self._planner.model.usable[:, :, None], rewards, -np.inf)
        hopes = np.zeros((len(rewards) + 1, rewards.shape[2]))  # the last row is for an ended episode
        for _ in range(steps):
            fresh = (barred + self._planner.gamma * np.maximum(hopes, 0)[self._following]).max(axis=1)
            if np.array_equal(fresh, hopes[:-1]):
                break
            hopes[:-1] = fresh
        return hopes

    def plan(self, path: int) -> Plan:
        """The policy that walks a path. It changes plan only where it must act anew in a state that it has seen."""
        step, place = self._ends[path]
        if step < 0:
            return self._rivals[place]
        actions = []
        for parents, taken in self._layers[step::-1]:
            actions.append(taken[place])
            place = parents[place]
        plans, schedule = [self._rivals[-1].actions[0].copy()], []
        state = int(self._planner.model.start.argmax())
        settled: set[int] = set()
        for action in reversed(actions):
            if state in settled and plans[-1][state] != action:
                plans.append(plans[-1].copy())
                settled.clear()
            plans[-1][state] = action
            settled.add(state)
            schedule.append(len(plans) - 1)
            state = self._following.item(state, action)
        return Plan(
            np.array(plans), np.array(schedule[: schedule.index(schedule[-1]) + 1], np.int32), self.returns[path]
        )


def undominated(points: np.ndarray) -> np.ndarray:
    """A mask that keeps the first of equal points. The points' units must be near 1."""
    if len(points) < 2:
        return np.ones(len(points), bool)
    rounded = np.round(points, _DIGITS)
    if points.shape[1] == 1:
        return np.arange(len(points)) == rounded.argmax()
    if points.shape[1] > MOST_DIMENSIONS:
        distinct = np.zeros(len(points), bool)
        distinct[np.unique(rounded, axis=0, return_index=True)[1]] = True
        return distinct & [(rounded[distinct] >= point).all(axis=1).sum() == 1 for point in rounded]
    return moocore.is_nondominated(rounded, maximise=True)


def _covered(points: np.ndarray, front: np.ndarray) -> np.ndarray:
    """Which points are no better than a point of `front`. A sample of a large front is enough to prune by."""
    covered = np.zeros(len(points), bool)
    for rival in front[:: len(front) // _RIVALS + 1]:
        covered |= (points <= rival + 10.0**-_DIGITS).all(axis=1)
    return covered


def _spread(points: np.ndarray, count: int) -> np.ndarray:
    """The `count` points that rank highest for some goal, or for all goals together."""
    scaled = (points - points.min(axis=0)) / (np.ptp(points, axis=0) + 1e-12)
    views = np.round(np.column_stack([scaled, scaled.sum(axis=1), scaled.min(axis=1)]), _DIGITS)
    ranks = np.argsort(np.argsort(-views, axis=0, kind="stable"), axis=0)
    return np.argsort(ranks.min(axis=1), kind="stable")[:count]
