"""A floor of any finite size can be given."""

import numpy as np
import pytest

import townhall as th
from townhall.compromise.master import best_mix
from townhall.core.preferences import Preferences
from townhall.core.scale import Scale

CHOICE = th.TableWorld(np.zeros((1, 3, 1), int), np.ones((1, 3, 1)), [np.eye(3) / 10], goals=list("abc"), max_steps=1)


def achieved(**floors):
    return th.train(CHOICE, floors=floors, seed=0, eval_steps=0).policy.findings.achieved


@pytest.mark.parametrize("size", [1e3, 1e16, 1e308])
def test_a_floor_far_below_changes_nothing(size):
    np.testing.assert_allclose(achieved(a=-size), [0.1 / 3] * 3, atol=1e-6)
    np.testing.assert_allclose(achieved(a=-size, b=0.06), [0.02, 0.06, 0.02], atol=1e-6)


@pytest.mark.parametrize("size", [1e3, 1e16, 1e300])
def test_the_floor_that_is_furthest_out_of_reach_gets_all_that_there_is(size):
    scale = Scale.of(np.ones(3), np.zeros(3), Preferences.of(3, floors=[size / 2, size, 0.5]))
    mix = best_mix(np.eye(3), scale)
    np.testing.assert_allclose(mix.shares, [0, 1, 0], atol=1e-6)
    np.testing.assert_allclose(mix.shortfall, [size / 2, size - 1, 0.5])


@pytest.mark.parametrize("lottery", [True, None, False])
def test_training_too_gives_all_to_the_furthest_floor(lottery):
    found = th.train(CHOICE, floors={"a": 5e15, "b": 1e16}, lottery=lottery, seed=0, eval_steps=0).findings
    np.testing.assert_allclose(found.achieved, [0, 0.1, 0], atol=1e-6)
