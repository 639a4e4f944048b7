"""Real-valued observations, with default settings."""

import numpy as np
import pytest

import townhall as th
from townhall.core.features import Feature
from townhall.core.grid import BINNED, KIND, SCALE, TILED, fitted_grid
from townhall.learners.tabular.methods import METHODS


def share_right(method, size=1.0, offset=0.0, dimensions=2, **options):
    """Two goals are paid for saying on which side of a line the point lies."""
    agent = th.Agent(["a", "b"], 2, method, steps=4000, gamma=0, seed=0, **options)
    points = np.random.default_rng(0).normal(size=(4500, dimensions))
    sides, seen = points[:, 0] > points[:, 1], points * size + offset
    for point, side in zip(seen[:4000], sides, strict=False):
        right = float(agent.act(point) == side)
        agent.observe([right, 2 * right], None, terminated=True)
    policy = agent.policy()
    return np.mean([policy.act(point) == side for point, side in zip(seen[4000:], sides[4000:], strict=True)])


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"random"}))
def test_every_method_learns_on_tiles(method):
    assert share_right(method, **{"learner": "tabular"} if method == "compromise" else {}) > 0.9


def test_chance_does_not():
    assert share_right("random") < 0.6


@pytest.mark.parametrize(("size", "offset"), [(1e-6, 0), (1e6, 0), (1, 1e6)])
def test_ranges_are_found(size, offset):
    assert share_right("compromise", size, offset, learner="tabular") > 0.9


def test_bins_are_an_option():
    assert share_right("compromise", bins=12) > 0.85


def test_many_dimensions_still_generalise():
    assert share_right("collective", dimensions=8) > 0.85


def test_too_many_dimensions_are_refused_with_advice():
    with pytest.raises(ValueError, match="view"):
        share_right("compromise", dimensions=13, learner="tabular")


def test_floats_that_are_always_whole_are_counted():
    features = [Feature("lane", 0, real=True), Feature("speed", 1, real=True)]
    assert fitted_grid(features, np.array([[0, 0.5], [2, 1.25]]), None)[:, KIND].tolist() == [BINNED, TILED]


def test_cart_pole_is_balanced():
    found = th.train("CartPole-v1", steps=10_000, seed=0, eval_steps=0).findings
    assert found.random[0] < 25
    assert found.achieved[0] > 70


@pytest.mark.parametrize(("count", "tiles_over_seen"), [(4, 8 / 10), (7, 3 / 1.5)])
def test_coarse_tiles_resolve_a_number_that_uses_little_of_its_bounds(count, tiles_over_seen):
    features = [Feature(str(index), index, True, -1, 1) for index in range(count)]
    grid = fitted_grid(features, np.repeat([[0.0], [0.2]], count, axis=1), None)
    assert 0.2 * grid[:, SCALE] == pytest.approx(tiles_over_seen)
