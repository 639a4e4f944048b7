"""The general loop, the specialised loop and the step API are the same learner."""

import numpy as np
import pytest
from small_worlds import random_table

import townhall as th
from townhall.experiments.problem import Problem
from townhall.experiments.rollouts import batch_rollout, new_batch
from townhall.learners.tabular.methods import METHODS
from townhall.learners.tabular.policy import TabularPolicy
from townhall.rules.streams import WORLD_STREAM

STEPS = 1500
LEGAL = np.array([[1, 1, 1], [1, 0, 1], [0, 1, 1]] * 2, bool)
EPISODIC = random_table(goals=3, terminal=[4], max_steps=9, seed=1)


def compiled_run(world, method, loop="general", runs=(0,), cuts=(STEPS,), **options):
    settings = th.Settings(method, gamma=0.8, steps=STEPS, seed=7, **options)
    problem = Problem.of(world, settings)
    rollout = batch_rollout(problem, new_batch(problem, problem.settle(settings), runs), loop)
    for steps in cuts:
        rollout.run(steps)
    return rollout


def assert_same_as_step_by_step(world, method, **options):
    rollout = compiled_run(world, method, **options)
    env, batch = th.CompiledEnv(rollout.world), rollout.batch
    env.stream = batch.streams(WORLD_STREAM)[0]
    score = "score" if rollout.world.scored else None
    agent = th.Agent(
        batch.spec.goals, rollout.world.actions, method, gamma=0.8, steps=STEPS, seed=7, score=score, **options
    )
    seen, over = [], True
    for _ in range(STEPS):
        if over:
            observation, info = env.reset()
        seen.append(observation)
        observation, reward, *flags, info = env.step(agent.act(observation, info.get("action_mask")))
        agent.observe(reward, observation, *flags, info, legal=info.get("action_mask"))
        over = any(flags)
    assert env.state.tolist() == rollout.worlds.states[0].tolist()
    assert agent._learner.batch.learners.stream == batch.learners.stream
    by_step, compiled = agent.policy(), TabularPolicy(batch).fork(7, 0)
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


@pytest.mark.parametrize("method", ["collective", "w-learning", "hierarchical"])
def test_when_the_goals_take_turns(method):
    assert_same_as_step_by_step(EPISODIC, method, explorer=th.TakingTurns(0.3), step_size=th.Harmonic(3))


def test_loops_and_stretches_and_neighbours_change_nothing():
    general = compiled_run(EPISODIC, "w-learning", runs=(0, 1, 2))
    specialised = compiled_run(EPISODIC, "w-learning", "specialised", runs=(2, 1, 0), cuts=(1, 700, STEPS - 701))
    for table in "q", "w":
        ours, theirs = (getattr(rollout.batch.learners, table) for rollout in (general, specialised))
        assert np.array_equal(ours, theirs[::-1])
        assert not np.array_equal(ours[0], ours[1])
