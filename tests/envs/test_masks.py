"""Each convention for legal actions keeps a policy from the forbidden ones."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.wrappers import TimeLimit

import townhall as th
from townhall.envs.opening import open_world


class Tempting(gymnasium.Env):
    """Pays most for the highest actions, and notes those that it is sent."""

    observation_space = spaces.Discrete(1)

    def __init__(self, action_space, mask):
        self.action_space, self.mask, self.taken = action_space, mask, set()

    def observe(self):
        return 0, {}

    def reset(self, *, seed=None, options=None):
        return self.observe()

    def step(self, action):
        self.taken.add(tuple(np.ravel(action).tolist()))
        observation, info = self.observe()
        return observation, [np.sum(action), 1 + np.max(action)], False, False, info


class Asked(Tempting):
    def action_masks(self):
        return self.mask


class AskedAndTold(Asked):
    def observe(self):
        return 0, {"action_mask": self.mask}


class Observed(Tempting):
    def __init__(self, action_space, mask):
        super().__init__(action_space, np.hstack(mask).astype(np.int8))
        self.observation_space = spaces.Dict(place=spaces.Discrete(1), action_mask=spaces.MultiBinary(self.mask.size))

    def observe(self):
        return {"place": 0, "action_mask": self.mask}, {}


@pytest.mark.parametrize("kind", [Asked, AskedAndTold, Observed])
@pytest.mark.parametrize(
    ("space", "mask", "legal"),
    [
        (spaces.Discrete(3), [True, True, False], {(0,), (1,)}),
        (spaces.Discrete(3, start=5), np.array([1.0, 0.0, 1.0]), {(5,), (7,)}),
        (spaces.MultiDiscrete([2, 3]), [1, 0, 0, 1, 1], {(0, 1), (0, 2)}),
        (spaces.MultiDiscrete([2, 3]), [[1, 0], [0, 1, 1]], {(0, 1), (0, 2)}),
        (spaces.MultiDiscrete([2, 3]), [1, 0, 0, 0, 1, 0], {(0, 0), (1, 1)}),
        (spaces.MultiDiscrete([2, 2]), [1, 0, 1, 1], {(0, 0), (0, 1)}),  # as long as a flag for each pair
        (spaces.MultiBinary(2), [1, 1, 1, 0], {(0, 0), (1, 0)}),
    ],
)
def test_just_the_legal_actions_are_played(kind, space, mask, legal):
    env = kind(space, mask)
    th.train(TimeLimit(env, 5), steps=300, eval_steps=50, seed=0)
    assert env.taken == legal


def test_an_environment_without_masks_is_stepped_directly():
    env = Tempting(spaces.Discrete(2), None)
    assert open_world(env).env is env


def test_a_mask_need_not_exist_after_the_last_step():
    class Timetable(Tempting):
        def reset(self, *, seed=None, options=None):
            self.hour = 0
            return 0, {}

        def step(self, action):
            assert self.action_masks()[action]
            self.hour += 1
            return 0, [action, -action], False, self.hour == 2, {}

        def action_masks(self):
            return self.mask[self.hour]

    run = th.train(Timetable(spaces.Discrete(3), [[1, 1, 0], [0, 1, 1]]), method="negotiated", steps=300, seed=0)
    assert np.isfinite(run.worst)


@pytest.mark.parametrize("mask", [[1, 1], [0, 1, 2], [0, -np.inf, 0], None])
def test_what_is_no_mask_is_refused(mask):
    with pytest.raises(th.InputError, match=r"action_masks\(\) must give 3 true or false flags"):
        th.train(Asked(spaces.Discrete(3), mask))


def test_a_mask_under_a_wrapper_with_other_actions_is_refused():
    class Flat(gymnasium.ActionWrapper):
        action_space = spaces.Discrete(4)

    with pytest.raises(th.InputError, match="Give that wrapper its own"):
        th.train(Flat(Asked(spaces.MultiDiscrete([2, 2]), [1, 0, 1, 1])))
