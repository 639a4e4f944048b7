import numpy as np
import pytest

from townhall.compromise.master import best_mix
from townhall.core.preferences import Preferences
from townhall.core.scale import Scale
from townhall.errors import InputError


def mix(returns, scale=None, minimum=0.0, **preferences):
    returns = np.array(returns, float)
    goals = returns.shape[1]
    scale = np.ones(goals) if scale is None else scale
    best = returns.max(axis=0)
    return best_mix(returns, Scale(best, best - scale, np.array(scale), Preferences.of(goals, **preferences)), minimum)


def test_opposed_goals_split_by_priority():
    assert mix([[1, 0], [0, 1], [0.4, 0.4]]).shares == pytest.approx([0.5, 0.5, 0])
    lottery = mix([[1, 0], [0, 1]], priorities=[3, 1])
    assert lottery.shares == pytest.approx([0.75, 0.25])
    assert lottery.worst == pytest.approx(0.75)
    assert lottery.weights == pytest.approx([0.5, 0.5])


def test_no_goal_loses_for_nothing():
    assert mix([[1, 0, 0.8], [1, 0, 1], [0, 1, 1], [0, 1, 0.9]]).shares == pytest.approx([0, 0.5, 0.5, 0])


def test_a_floor_holds():
    lottery = mix([[1, 0], [0, 1]], floors=[0.8, None])
    assert lottery.shares == pytest.approx([0.8, 0.2])
    assert not lottery.shortfall.any()


def test_floors_out_of_reach_are_missed_by_as_little_as_can_be():
    assert mix([[1, 0], [0, 1]], floors=[0.8, 0.6]).shortfall == pytest.approx([0.2, 0.2])
    assert mix([[1, 1, 0], [1, 0, 1]], floors=[2, 0.9, None]).shortfall == pytest.approx([1, 0, 0])


def test_indifferent_goals_have_no_say_but_keep_their_floors():
    assert mix([[1, 0], [0, 1]], scale=[1, np.inf]).shares == pytest.approx([1, 0])
    assert mix([[1, 0], [0, 1]], scale=[1, np.inf], floors=[None, 0.3]).shares == pytest.approx([0.7, 0.3])
    assert mix([[1, 0], [0, 1]], scale=[np.inf, np.inf]).shares.sum() == 1


def test_minimum_shares():
    assert mix([[1], [0], [0]], minimum=0.1).shares == pytest.approx([0.8, 0.1, 0.1])
    with pytest.raises(InputError, match="more than 1"):
        mix([[1], [0]], minimum=0.6)


@pytest.mark.parametrize("seed", range(10))
def test_the_prices_prove_it_best_in_any_units(seed):
    random = np.random.default_rng(seed)
    returns, units = random.normal(size=(12, 4)), 10.0 ** random.integers(-3, 4, 4)
    lottery = mix(returns)
    assert ((returns.max(axis=0) - returns) @ lottery.weights).min() == pytest.approx(lottery.worst)
    assert mix(returns * units, scale=units).shares == pytest.approx(lottery.shares, abs=1e-6)
