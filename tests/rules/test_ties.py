import numpy as np
import pytest

from townhall.rules.streams import below, new_stream, uniform
from townhall.rules.ties import pick_top

pytestmark = pytest.mark.filterwarnings("ignore:overflow")  # streams wrap around on purpose


def test_ties_are_uniform():
    stream, scores = new_stream(0), np.array([2.0, -np.inf, 2.0, 1.0, 2.0])
    shares = np.bincount([pick_top(scores, stream) for _ in range(6000)]) / 6000
    np.testing.assert_allclose(shares, [1 / 3, 0, 1 / 3, 0, 1 / 3], atol=0.025)


def test_a_clear_winner_draws_nothing():
    stream = new_stream(0)
    assert pick_top(np.array([1.0, 3.0, 2.0]), stream) == 1
    assert stream == new_stream(0)


def test_streams_repeat_and_differ():
    firsts = [uniform(new_stream(*path)) for path in [(0,), (0,), (1,), (0, 1), (0, 1, 0)]]
    assert firsts[0] == firsts[1]
    assert len(set(firsts)) == 4


def test_draws_fill_their_range():
    stream = new_stream(3)
    assert {below(stream, 7) for _ in range(200)} == set(range(7))
    quartiles = np.quantile([uniform(stream) for _ in range(4000)], [0, 0.25, 0.5, 0.75, 1])
    np.testing.assert_allclose(quartiles, [0, 0.25, 0.5, 0.75, 1], atol=0.03)
