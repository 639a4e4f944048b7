"""What must hold in both of the thesis's worlds."""

import zlib

import numpy as np
import pytest
from envs.lives import live, scores

from townhall.envs.ant import ANT_WORLD
from townhall.envs.grid import HERE, bearing_table, move_table
from townhall.envs.house import HOUSE_ROBOT

both = pytest.mark.parametrize("world", [ANT_WORLD, HOUSE_ROBOT], ids=lambda world: world.name)


@pytest.mark.parametrize("torus", [False, True])
def test_following_a_direction_leads_there_by_a_shortest_way(torus):
    moves, bearings = move_table(7), bearing_table(7, torus=torus)
    at, targets = np.indices(bearings.shape)
    for _ in range(3 if torus else 6):
        assert (at != targets).any()
        at = moves[at, bearings[at, targets] & 15]
    assert (bearings[at, targets] == HERE).all()


@both
def test_senses_take_all_of_their_values_and_no_others(world):
    states = np.vstack([live(world, seed, 10_000, by_hand=seed % 2 == 0).states for seed in range(40)])
    for column, (sense, size) in enumerate(world.senses.items()):
        # The robot is never in a wall, and a flame under it goes out.
        never = {HERE} if sense in ("wall", "smoke") else set()
        assert set(np.unique(states[:, column])) == set(range(size)) - never, sense


@both
@pytest.mark.parametrize("by_hand", [False, True])
def test_plain_python_lives_the_same_life(world, by_hand):
    plain, fast = (live(world, 3, 2000, by_hand=by_hand, plain=plain) for plain in (True, False))
    for first, second in zip(plain, fast, strict=True):
        np.testing.assert_array_equal(first, second)


@both
def test_the_controller_needs_only_the_senses(world):
    for senses in live(world, 0, 500, by_hand=True).states[:, : len(world.senses)]:
        with np.errstate(over="ignore"):
            assert 0 <= world.controller(None, senses, np.ones(1, np.uint64)) < 9


@pytest.mark.parametrize(
    ("world", "checksum"), [(ANT_WORLD, 3423660038), (HOUSE_ROBOT, 1658844859)], ids=["ant", "house"]
)
def test_the_rules_are_frozen(world, checksum):
    life = live(world, 0, 5000, by_hand=True)
    trace = np.hstack([life.states[:, : len(world.senses)], np.rint(10 * life.rewards)])
    assert zlib.crc32(trace.astype(np.int8).tobytes()) == checksum


@pytest.mark.parametrize(
    ("world", "by_hand", "documented"),
    [(ANT_WORLD, False, -7.6), (ANT_WORLD, True, 4.6), (HOUSE_ROBOT, False, -12.5), (HOUSE_ROBOT, True, 8.7)],
    ids=["ant-random", "ant-by-hand", "house-random", "house-by-hand"],
)
def test_scores_are_as_documented_and_on_one_side_of_zero(world, by_hand, documented):
    found = scores(world, by_hand=by_hand)
    assert found.mean() == pytest.approx(documented, abs=0.2)
    assert (found * np.sign(documented) > 1).mean() >= 0.99


@both
def test_the_picture_shows_the_state_and_leaves_it_alone(world):
    first, second = (live(world, seed, 100, by_hand=True).last for seed in (0, 1))
    before = first.copy()
    picture = world.render(world.constants, first)
    assert picture.dtype == np.uint8 and picture.shape[2] == 3 and max(picture.shape) <= 400
    assert (picture != world.render(world.constants, second)).any()
    np.testing.assert_array_equal(first, before)
