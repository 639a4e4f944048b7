"""Environments as users wrap them: time limits, names, and kinds that are no world."""

import gymnasium
import mo_gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import TimeLimit
from mo_gymnasium.envs.deep_sea_treasure.deep_sea_treasure import DeepSeaTreasure
from mo_gymnasium.wrappers import MOMaxAndSkipObservation

import townhall as th
from townhall.envs.opening import open_world


def treasure(limit):
    return mo_gymnasium.make("deep-sea-treasure-v0", max_episode_steps=limit)


@pytest.mark.parametrize(
    "make",
    [
        lambda: TimeLimit(treasure(8), 100),
        lambda: TimeLimit(treasure(100), 8),
        lambda: TimeLimit(TimeLimit(DeepSeaTreasure(), 8), 100),
        lambda: TimeLimit(MOMaxAndSkipObservation(mo_gymnasium.make("mo-mountaincar-v0", max_episode_steps=30)), 9),
    ],
    ids=["inner", "outer", "without an id", "under skipped frames"],
)
def test_the_time_limit_is_the_one_that_cuts_episodes(make):
    world = open_world(make)
    world.env.reset(seed=0)
    assert [world.env.step(0)[3] for _ in range(8)] == [False] * 7 + [True]
    assert world.max_steps == 8


def test_a_longer_limit_around_a_short_one_changes_nothing():
    nested, plain = (th.train(env, steps=5000, seed=0) for env in (TimeLimit(treasure(8), 100), treasure(8)))
    assert nested.worst == plain.worst < 0.7


@pytest.mark.parametrize(
    ("name", "options", "goals"),
    [
        ("mo-mountaincar-v0", {}, ("time", "reverse", "forward")),
        ("mo-mountaincar-v0", {"add_speed_objective": True, "merge_move_penalty": True}, ("time", "move", "speed")),
        ("mo-mountaincar-v0", {"add_speed_objective": True}, ("time", "reverse", "forward", "speed")),
        ("mo-mountaincar-timemove-v0", {"add_speed_objective": True, "remove_move_penalty": True}, ("time", "speed")),
        ("minecart-deterministic-v0", {}, ("ore 1", "ore 2", "fuel")),
    ],
)
def test_built_in_names_follow_the_options(name, options, goals):
    world = open_world(name, options)
    world.env.reset(seed=0)
    assert world.goal_names(world.env.step(0)[1]) == goals


def test_an_id_like_a_well_known_one_lends_no_names(monkeypatch):
    class Pond(DeepSeaTreasure):
        pass

    monkeypatch.setitem(
        gymnasium.registry, "my/fishwood-v0", gymnasium.envs.registration.EnvSpec("my/fishwood-v0", Pond)
    )
    assert open_world("my/fishwood-v0").goal_names([0, 0]) == ("goal 0", "goal 1")


def test_a_wrapper_names_the_goals_that_it_pays():
    class Swapped(gymnasium.RewardWrapper):
        goal_names, action_names = np.array(["haste", "gold"]), list("NSWE")

        def reward(self, reward):
            return reward[::-1]

    env = TimeLimit(Swapped(treasure(100)), 50)
    assert th.train(env, steps=500, seed=0, eval_steps=0).goals == ("haste", "gold")
    assert open_world(env).action_names == tuple("NSWE")


def test_a_pettingzoo_environment_is_told_what_works():
    class Junctions:
        possible_agents = ("north", "south")
        reset = step = action_space = observation_space = lambda self, *arguments: None

    for given in Junctions, Junctions():
        with pytest.raises(TypeError, match=r"PettingZoo.*Agent for each"):
            th.train(given)
