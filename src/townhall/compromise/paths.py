"""Every undominated path through a deterministic model, including those that no weighting favours."""

import moocore
import numpy as np

from .members import Member
from .planning import Planner

PATH_LIMIT = 500_000  # partial paths kept, over all steps
_DIGITS = 9


class Paths:
    """Extends all paths a step at a time, dropping those that another in the same state, or a finished one, beats.

    `returns[path, goal]` is the front, `complete` unless more than `limit` partial paths were worth keeping.
    """

    def __init__(self, planner: Planner, rivals: list[Member], limit: int = PATH_LIMIT) -> None:
        model, gamma = planner.model, planner.gamma
        self._planner, self._rivals = planner, rivals
        moves = model.moves
        following = np.full(model.usable.size, -1)
        following[np.diff(moves.indptr) > 0] = moves.indices
        self._following = following.reshape(model.usable.shape)
        sizes = np.abs(model.rewards).max(axis=(0, 1))
        sizes[sizes == 0] = 1
        rewards = model.rewards / sizes
        steps = planner.limit or (model.states if gamma == 1 else int(np.log(1e-9) / np.log(max(gamma, 1e-9))) + 1)
        hopes = self._hopes(rewards, steps)

        front = np.array([rival.returns for rival in rivals]) / sizes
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
            room = max(limit // min(steps - step, 50), 1)
            if len(going) > room:
                self.complete = False
                going = going[_spread(at_most, room)]
            limit -= len(going)

            layer = np.r_[going, done]
            ends[ends[:, 0] == step, 1] -= len(states) - len(done) - len(going)
            self._layers.append((parents[layer].astype(np.int32), actions[layer].astype(np.int32)))
            states, totals = states[going], totals[going]
            if not len(going) or limit <= 0 or len(front) > 20_000:
                self.complete &= not len(going)
                break
        self.returns, self._ends = front * sizes, ends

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

    def member(self, path: int) -> Member:
        """The policy that walks a path. It changes plan only where it must act anew in a state that it has seen."""
        step, place = self._ends[path]
        if step < 0:
            return self._rivals[place]
        actions = []
        for parents, taken in self._layers[step::-1]:
            actions.append(taken[place])
            place = parents[place]
        plans, schedule = [self._rivals[-1].plans[0].copy()], []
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
        return Member(
            np.array(plans), np.array(schedule[: schedule.index(schedule[-1]) + 1], np.int32), self.returns[path]
        )


def undominated(points: np.ndarray) -> np.ndarray:
    """A mask that keeps the first of equal points. The points' units must be near 1."""
    if len(points) < 2:
        return np.ones(len(points), bool)
    rounded = np.round(points, _DIGITS)
    if points.shape[1] == 1:
        return np.arange(len(points)) == rounded.argmax()
    return moocore.is_nondominated(rounded, maximise=True)


def _covered(points: np.ndarray, front: np.ndarray) -> np.ndarray:
    """Which points are no better than a point of `front`. A sample of a large front is enough to prune by."""
    covered = np.zeros(len(points), bool)
    for rival in front[:: len(front) // 64 + 1]:
        covered |= (points <= rival + 10.0**-_DIGITS).all(axis=1)
    return covered


def _spread(points: np.ndarray, count: int) -> np.ndarray:
    """The `count` points that rank highest for some goal, or for all goals together."""
    scaled = (points - points.min(axis=0)) / (np.ptp(points, axis=0) + 1e-12)
    views = np.round(np.column_stack([scaled, scaled.sum(axis=1), scaled.min(axis=1)]), _DIGITS)
    ranks = np.argsort(np.argsort(-views, axis=0, kind="stable"), axis=0)
    return np.argsort(ranks.min(axis=1), kind="stable")[:count]
