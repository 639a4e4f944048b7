"""The general loop, the tailored loop and the step API are the same learner."""

import numpy as np
import pytest
from small_worlds import random_table

import townhall as th
from townhall.experiments.in_compiled import CompiledArena
from townhall.experiments.problem import Problem
from townhall.learners.tabular.rollout import Lives
from townhall.learners.tabular.methods import METHODS
from townhall.learners.tabular.batch import WORLD
from townhall.learning.settings import Settings

STEPS = 1500
LEGAL = np.array([[1, 1, 1], [1, 0, 1], [0, 1, 1]] * 2, bool)
EPISODIC = random_table(goals=3, terminal=[4], max_steps=9, seed=1)


def compiled_life(world, settings, loop="general", runs=(0,), cuts=(STEPS,)):
    arena = CompiledArena(Problem.of(world))
    lives = Lives(arena.world, arena.population(settings, 7, runs), loop)
    for steps in cuts:
        lives.live(steps)
    return arena, lives


def assert_same_as_step_by_step(world, method, **options):
    arena, lives = compiled_life(world, Settings.of(method, 0.8, STEPS, **options))
    env = th.CompiledEnv(arena.world)
    env.stream = lives.population.streams(WORLD)[0]
    score = "score" if arena.world.scored else None
    agent = th.Agent(
        arena.problem.goals, arena.world.actions, method, gamma=0.8, steps=STEPS, seed=7, score=score, **options
    )
    seen, over = [], True
    for _ in range(STEPS):
        if over:
            observation, info = env.reset()
        seen.append(observation)
        observation, reward, *flags, info = env.step(agent.act(observation, info.get("action_mask")))
        agent.observe(reward, observation, *flags, info, legal=info.get("action_mask"))
        over = any(flags)
    assert env.state.tolist() == lives.bodies.states[0].tolist()
    assert agent.learned().stepper.mind.stream == lives.population.minds.stream[0]
    by_step, compiled = agent.policy(), arena.policy(lives.population)
    for observation in seen[-40:]:
        assert np.array_equal(by_step.explain(observation).values, compiled.explain(observation).values)
        assert by_step.act(observation) == compiled.act(observation)


@pytest.mark.parametrize("method", [name for name in METHODS if name != "compromise"])
@pytest.mark.parametrize("bootstrap", ["own", "shared"])
def test_in_a_table_world(method, bootstrap):
    assert_same_as_step_by_step(EPISODIC, method, bootstrap=bootstrap)


@pytest.mark.parametrize("method", ["negotiated", "w-learning-full", "monolithic"])
def test_with_masks_and_softmax(method):
    assert_same_as_step_by_step(random_table(legal=LEGAL), method, explorer=th.Softmax(0.5, initial=2), step_size=0.3)


@pytest.mark.parametrize("method", ["worst-unhappiness", "w-learning", "hierarchical"])
def test_with_a_view_for_each_goal(method):
    assert_same_as_step_by_step("ant-world", method)


def test_loops_and_stretches_and_neighbours_change_nothing():
    settings = Settings.of("w-learning", 0.8, STEPS)
    _, general = compiled_life(EPISODIC, settings, runs=(0, 1, 2))
    _, tailored = compiled_life(EPISODIC, settings, "tailored", runs=(2, 1, 0), cuts=(1, 700, STEPS - 701))
    for table in "q", "w":
        ours, theirs = (getattr(lives.population.minds, table) for lives in (general, tailored))
        assert np.array_equal(ours, theirs[::-1])
        assert not np.array_equal(ours[0], ours[1])
