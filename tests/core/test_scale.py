import numpy as np
import pytest

from townhall.core.preferences import Preferences
from townhall.core.scale import Scale
from townhall.errors import InputError, UnknownName, WrongType

GOALS = ["revenue", "latency"]


def test_unhappiness_is_zero_at_best_and_one_at_random():
    got = Scale.of([10, -1], [2, -9], Preferences.of(GOALS)).unhappiness([[10, -1], [2, -9], [8, -13]])
    assert got.tolist() == [[0, 0], [1, 1], [0.25, 1.5]]


def test_a_trifle_is_divided_by_its_tolerance():
    best, random = [13, -90.0], [10, -90.001]

    def divisor(tolerances):
        return Scale.of(best, random, Preferences.of(GOALS, tolerances=tolerances), 0, [0.1, 0.90001]).divisor

    assert divisor(None) == pytest.approx([3, 0.90001])
    assert divisor({"latency": 5}) == pytest.approx([3, 5])
    assert divisor([None, 0]) == pytest.approx([3, 0.001])


def test_a_goal_within_its_noise_is_left_out():
    scale = Scale.of([1, 0, 1], [0, 0, 0.8], Preferences.of(3), noise=0.3)
    assert scale.divisor.tolist() == [1, np.inf, np.inf]
    assert scale.unhappiness([0, -5, -5]).tolist() == [1, 0, 0]


def test_its_own_arrays_are_accepted_back():
    first = Preferences.of(GOALS, {"latency": 2}, {"revenue": 1}, {"revenue": 10})
    again = Preferences.of(GOALS, first.priorities, first.tolerances, first.floors)
    assert again.priorities.tolist() == [1, 2]
    assert again.floors.tolist() == [10, -np.inf]


@pytest.mark.parametrize(
    ("given", "error", "words"),
    [
        ({"priorities": [1, 0]}, InputError, "priority of 'latency'"),
        ({"tolerances": [-1, 0]}, InputError, "tolerance of 'revenue'"),
        ({"floors": {"revenu": 1}}, UnknownName, "Did you mean 'revenue'"),
        ({"floors": [1]}, InputError, "2 goals"),
        ({"floors": ["high", 1]}, WrongType, "must be a number"),
    ],
)
def test_bad_preferences_name_the_cause(given, error, words):
    with pytest.raises(error, match=words):
        Preferences.of(GOALS, **given)
