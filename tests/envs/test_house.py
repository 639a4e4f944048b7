import math

import numpy as np
import pytest
from envs.lives import live, take
from scipy import ndimage

from townhall.envs.grid import HERE, NOT_SEEN
from townhall.envs.house import HOUSE_ROBOT
from townhall.envs.house import layout as at
from townhall.envs.house.layout import CELLS, SIDE

NORTH, EAST, SOUTH, WEST = 0, 2, 4, 6


def cell(row, column):
    return row * SIDE + column


def house(seed):
    return live(HOUSE_ROBOT, seed, 0, by_hand=False).last


def scene(**given):
    """A house where nothing happens, with the robot in the open. Rows and columns 1–4 are always one room."""
    state = house(0)
    quiet = {"ROBOT": cell(2, 2), "PLUG": cell(11, 11), "TO_PLUG": NOT_SEEN, "TO_WALL": NOT_SEEN}
    for name, value in (quiet | {"PERSON_TIMER": 99, "FIRE_TIMER": 99} | given).items():
        place = getattr(at, name)
        state[place : place + np.size(value)] = value
    return state


def act(state, action):
    """The goals that were paid, leaving out the family's usual pay, and the score."""
    paid, score = take(HOUSE_ROBOT, state, action)
    return paid ^ {"family"}, score


def test_the_senses_make_the_thesis_s_states():
    assert math.prod(HOUSE_ROBOT.senses.values()) == 1_200_000


def test_every_house_is_connected_and_its_routes_cross_the_floor():
    floors = set()
    for seed in range(100):
        state = house(seed)
        floor = state[at.ROOMS : at.WALLS] != 0
        floors.add(floor.tobytes())
        assert ndimage.label(floor.reshape(SIDE, SIDE))[1] == 1
        assert floor.sum() == 11 * 11 - 21 + 4 * 2 and floor[state[at.PLUG]]
        entrances = state[at.ENTRANCE : at.ROOMS]
        for route, end in zip(state[at.ROUTES :].reshape(-1, CELLS) & 255, entrances, strict=True):
            for start in entrances[entrances != end]:
                way = [start]
                while way[-1] != end and len(way) < 30:
                    way.append(route[way[-1]])
                assert way[-1] == end and floor[way[1:-1]].all()
                assert abs(np.diff(np.divmod(way, SIDE))).max() == 1
    assert len(floors) > 90


def test_each_corner_senses_the_wall_further_clockwise():
    corners = [cell(1, 1), cell(1, 11), cell(11, 11), cell(11, 1)]
    assert list(house(0)[at.WALLS :][corners]) == [NORTH, EAST, SOUTH, WEST]


def test_walls_stop_the_robot_and_pay_the_wall_and_centre_goals():
    state = scene()
    assert act(state, "north") == (set(), 0)
    assert act(state, "north") == ({"wall"}, 0)
    assert state[at.ROBOT] == cell(1, 2)
    assert act(state, "south") == ({"centre"}, 0)
    assert act(state, "stay") == (set(), 0)


def test_dirt_fills_the_bag_which_empties_at_the_plug():
    state = scene(DIRT=[cell(2, 3), cell(2, 3)], BAG=at.BAG_SIZE - 1, PLUG=cell(3, 3))
    assert act(state, "east") == ({"dirt"}, 1)
    assert list(state[:3]) == [HERE, 1, SOUTH]
    assert act(state, "stay") == (set(), 0)
    assert act(state, "south") == ({"plug"}, 0.1)
    assert list(state[:3]) == [NORTH, 0, HERE]
    assert act(state, "stay") == (set(), 0)
    assert act(state, "north") == ({"dirt"}, 1)
    assert state[at.TO_DIRT] == NOT_SEEN


def test_walls_hide_dirt_and_people_but_not_smoke():
    behind = cell(2, 9)
    state = scene(DIRT=behind, PERSON=behind, KIND=at.STRANGER, FLAME=behind, FLAMES=1)
    assert act(state, "stay") == (set(), -0.2)
    assert list(state[:8]) == [NOT_SEEN, 0, NOT_SEEN, NOT_SEEN, NOT_SEEN, at.UNKNOWN, EAST, 1]
    state[at.FLAME] = cell(11, 11)
    act(state, "stay")
    assert list(state[6:8]) == [NOT_SEEN, 0]


def test_a_stranger_is_identified_once_and_only_up_close():
    state = scene(ROBOT=cell(1, 1), PERSON=cell(4, 4), KIND=at.STRANGER)
    assert act(state, "stay") == (set(), 0)
    assert state[at.TO_HUMAN] == 3 and state[at.CLASSIFICATION] == at.UNKNOWN
    assert act(state, "south-east") == ({"identify", "stranger", "centre"}, 0)
    assert act(state, "north-west") == ({"stranger"}, 0)


def test_the_family_goal_goes_unpaid_beside_a_member():
    state = scene(PERSON=cell(2, 4), KIND=at.FAMILY)
    assert take(HOUSE_ROBOT, state, "stay") == ({"identify", "family"}, 0)
    assert take(HOUSE_ROBOT, state, "east") == (set(), -1)


def test_each_flame_pays_the_goal_and_the_last_one_scores():
    flames = [cell(2, 3), cell(3, 3), cell(3, 2), cell(2, 2), cell(1, 2)]
    state = scene(ROBOT=cell(1, 1), FLAME=flames, FLAMES=5)
    assert act(state, "stay")[1] == -0.6
    for action in ("east", "south-east", "south", "west"):
        paid, score = act(state, action)
        assert "fire" in paid and score == -0.1
    assert act(state, "north") == ({"fire"}, 5)
    assert state[at.TO_SMOKE] == NOT_SEEN


@pytest.mark.parametrize(
    ("by_hand", "documented"),
    [(False, [1.3, 0.2, 0.06, -2.4, -2.4, -3.7, -5.6]), (True, [10.6, 3.4, 0.21, -1.6, -2.2, -1.3, -0.4])],
)
def test_the_score_is_the_sum_of_its_parts_and_each_counts_as_documented(by_hand, documented):
    means = []
    for seed in range(200):
        states, rewards, _ = live(HOUSE_ROBOT, seed, 10_000, by_hand=by_hand)
        flames = states[:, at.FLAMES]
        parts = np.array(
            [
                rewards[:, at.DIRT_GOAL],
                5 * rewards[:, at.FIRE_GOAL] * (flames == 0),
                0.1 * rewards[:, at.PLUG_GOAL],
                rewards[:, at.FAMILY_GOAL] - 1,
                -0.1 * ((states[:, at.KIND] == at.STRANGER) & (states[:, at.TO_HUMAN] == NOT_SEEN)),
                -0.1 * (flames > 0),
                -0.5 * (flames >= at.LARGE_FIRE),
            ]
        )
        assert abs(parts.sum(0) - rewards[:, at.SCORE]).max() < 1e-9
        assert flames.max() <= at.FIRE_PACES
        means.append(100 * parts.mean(1))
    np.testing.assert_allclose(np.mean(means, 0), documented, rtol=0.05, atol=0.04)
