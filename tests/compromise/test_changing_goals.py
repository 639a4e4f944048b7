"""Goals that come, go or freeze while a model is being learned."""

from dataclasses import replace

import numpy as np
import pytest
from compromise.worlds import agent_for, chancy, drive, model_of, optima_in

WORLD = chancy(4, states=12, max_steps=15)


def test_kept_goals_keep_what_they_knew_and_a_new_one_is_explored_for():
    agent, random = agent_for(WORLD, 3000, goals=["a", "b"]), np.random.default_rng(0)
    place = drive(agent, WORLD, 3000, random, paid=[0, 1])
    before = model_of(agent)
    agent.add_goal("c")
    agent.remove_goal("a")
    after = model_of(agent)
    assert (after.moves != before.moves).nnz == 0
    assert after.rewards[:, :, 0].tolist() == before.rewards[:, :, 1].tolist()
    assert not after.rewards[:, :, 1].any()
    assert (before.unexplored, after.unexplored) == (0, 1)

    drive(agent, WORLD, 600, random, place=place, paid=[1, 2])
    later = model_of(agent)
    assert (later.states, later.unexplored) == (before.states, 0)
    assert optima_in(later, 0.9).best == pytest.approx(optima_in(WORLD, 0.9).best[[1, 2]], rel=0.15)


def test_a_frozen_goal_ignores_its_rewards():
    agent, random = agent_for(WORLD, 3000), np.random.default_rng(0)
    place = drive(agent, WORLD, 1000, random)
    before = model_of(agent)
    agent.freeze("goal 1")
    drive(agent, replace(WORLD, rewards=WORLD.rewards + np.array([0, 50, 1e-3])), 3000, random, place=place)
    after = model_of(agent)
    assert (after.rewards != before.rewards).any(axis=(0, 1)).tolist() == [False, False, True]
    assert agent._learner.model()
