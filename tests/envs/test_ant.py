import numpy as np
from envs.lives import live, take

from townhall.envs import ant
from townhall.envs.ant import ANT_WORLD, NEST, SIDE
from townhall.envs.grid import HERE, NOT_SEEN

EAST, WEST = 2, 6


def scene(at, *, food=0, predator=0, carrying=0):
    state = np.zeros(ANT_WORLD.state_size, np.int32)
    state[[ant.ANT, ant.FIRST_FOOD, ant.FIRST_PREDATOR, ant.CARRYING]] = at, food, predator, carrying
    ant.look(ANT_WORLD.constants[1], state)
    return state


def test_food_is_paid_on_pick_up_and_scored_at_the_nest():
    state = scene(NEST + 2, food=NEST + 1)
    assert list(state[:4]) == [0, WEST, WEST, NOT_SEEN]
    assert take(ANT_WORLD, state, "west") == ({"food"}, 0)
    assert state[ant.CARRYING] == 1 and state[ant.FIRST_FOOD] != NEST + 1
    assert take(ANT_WORLD, state, "west") == ({"nest"}, 1)
    assert list(state[:2]) == [0, HERE]
    assert take(ANT_WORLD, state, "stay") == (set(), 0)


def test_arriving_empty_pays_the_nest_goal_but_does_not_score():
    assert take(ANT_WORLD, scene(NEST + 1), "west") == ({"nest"}, 0)


def test_the_ant_carries_one_piece():
    state = scene(NEST + 2, food=NEST + 1, carrying=1)
    assert take(ANT_WORLD, state, "west") == (set(), 0)
    assert state[ant.TO_FOOD] == HERE


def test_moves_and_sight_wrap_round_the_edges():
    edge = 7 * SIDE
    state = scene(edge, food=edge + SIDE - 2)
    assert state[ant.TO_FOOD] == WEST and state[ant.TO_NEST] == EAST
    take(ANT_WORLD, state, "west")
    assert state[ant.ANT] == edge + SIDE - 1 and state[ant.TO_NEST] == WEST


def test_food_is_seen_from_further_than_a_predator():
    seen = [list(scene(NEST, food=NEST + gap, predator=NEST + gap)[2:4]) for gap in (3, 4, 5)]
    assert seen == [[EAST, EAST], [EAST, NOT_SEEN], [NOT_SEEN, NOT_SEEN]]


def test_a_predator_on_or_beside_the_ant_costs_one():
    assert take(ANT_WORLD, scene(NEST, predator=NEST), "stay") == (set(), -1)
    assert take(ANT_WORLD, scene(NEST, predator=NEST + 3), "stay")[1] == 0


def test_the_predator_goal_is_paid_just_when_sight_of_one_is_lost():
    life = live(ANT_WORLD, 0, 5000, by_hand=False)
    seen = life.states[:, ant.TO_PREDATOR] != NOT_SEEN
    np.testing.assert_array_equal(life.rewards[1:, ant.PREDATOR_GOAL], seen[:-1] & ~seen[1:])
    assert life.rewards[:, ant.PREDATOR_GOAL].sum() > 100
