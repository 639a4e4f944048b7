"""Goals that come, go or freeze while a model is being learned."""

from dataclasses import replace

import numpy as np
import pytest
from compromise.worlds import agent_for, chancy, drive, model_of

from townhall.learners.model_based.optima import yardstick
from townhall.core.preferences import Preferences

WORLD = chancy(4, states=12, max_steps=15)


def regoaled(agent, kept, frozen=()):
    """A new agent around the old one's brain."""
    other, brain = agent_for(WORLD, 3000, goals=list("abc"[: len(kept)])), agent.learned()
    other.act(0)
    stepper = other.learned().stepper
    design = stepper.population.design
    seats = tuple(replace(seat, learns=place not in frozen) for place, seat in enumerate(design.seats))
    brain.regoal(kept, replace(design, seats=seats), stepper.inbox, stepper.grid, Preferences.of(len(kept)))
    other._brain = brain
    return other


def test_kept_goals_keep_what_they_knew_and_a_new_one_is_explored_for():
    agent, random = agent_for(WORLD, 3000, goals=["a", "b"]), np.random.default_rng(0)
    place = drive(agent, WORLD, 3000, random, paid=[0, 1])
    before = model_of(agent)
    agent = regoaled(agent, [None, 1])
    after = model_of(agent)
    assert (after.moves != before.moves).nnz == 0
    assert after.rewards[:, :, 1].tolist() == before.rewards[:, :, 1].tolist()
    assert not after.rewards[:, :, 0].any()
    assert (before.unexplored, after.unexplored) == (0, 1)

    drive(agent, WORLD, 600, random, place=place, paid=[2, 1])
    later = model_of(agent)
    assert (later.states, later.unexplored) == (before.states, 0)
    assert yardstick(later, 0.9).best == pytest.approx(yardstick(WORLD, 0.9).best[[2, 1]], rel=0.15)


def test_a_frozen_goal_ignores_its_rewards():
    agent, random = agent_for(WORLD, 3000), np.random.default_rng(0)
    place = drive(agent, WORLD, 1000, random)
    before, agent = model_of(agent), regoaled(agent, [0, 1, 2], frozen=[1])
    drive(agent, replace(WORLD, rewards=WORLD.rewards + np.array([0, 50, 1e-3])), 3000, random, place=place)
    after = model_of(agent)
    assert (after.rewards != before.rewards).any(axis=(0, 1)).tolist() == [False, False, True]
    assert after.trusted
