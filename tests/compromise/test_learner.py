import itertools
from dataclasses import replace

import mo_gymnasium
import numpy as np
import pytest
from compromise.worlds import actions_of, agent_for, chancy, drive, mixed_value, model_of, one_choice, sure, worst

import townhall as th
from townhall.compromise.by_model import disagrees
from townhall.compromise.front import find_front
from townhall.compromise.solving import solve
from townhall.core.preferences import Preferences
from townhall.core.scores import Score
from townhall.errors import InputError

TWO, THREE = Preferences.of(2), Preferences.of(3)


def taught(world, steps, seed=0, **how):
    agent = agent_for(world, steps, seed)
    drive(agent, world, steps, np.random.default_rng(seed), **how)
    return agent


def learn(world, steps, seed=0, **how):
    return model_of(taught(world, steps, seed, **how))


def learn_environment(name, steps, goals):
    env = mo_gymnasium.make(name)
    agent = th.Agent(list("abc"[:goals]), env.action_space, steps=steps, seed=0, learner="model-based")
    observation = env.reset(seed=0)[0]
    for _ in range(steps):
        observation, rewards, terminated, truncated, _ = env.step(agent.act(observation))
        agent.observe(rewards, observation, terminated, truncated)
        if terminated or truncated:
            observation = env.reset()[0]
    return model_of(agent)


@pytest.mark.parametrize("kind", [{}, {"ends": False}, {"max_steps": 7}])
def test_it_comes_near_the_true_optimum(kind):
    world, met = chancy(1, **kind), {}
    model = learn(world, 20_000, view=lambda state: met.setdefault(state, len(met)))
    gamma = 0.9 if world.episodic else 1.0
    truth, solution = solve(world, gamma, THREE), solve(model, gamma, THREE)
    order = [met.get(state, 0) for state in range(world.states)]
    plans = [replace(plan, actions=plan.actions[:, order]) for plan in solution.chosen.plans]
    got = mixed_value(world, gamma, replace(solution, chosen=solution.chosen._replace(plans=plans)))
    assert (model.max_steps, model.episodic) == (world.max_steps, world.episodic)
    assert truth.findings.unhappiness(got).max() < worst(truth) + 0.03
    assert not solution.findings.exact  # a world with chance is only ever estimated


def test_it_opens_a_lock_that_chance_would_not():
    length = 25
    following = [[state + 1, 0] if state % 3 else [0, state + 1] for state in range(length)] + [[0, 0]]
    rewards = (np.array(following) == length)[:, :, None]
    model = learn(sure(following, rewards, terminal=[length]), 1000)
    assert solve(model, 0.9, Preferences.of(1)).findings.achieved == pytest.approx([0.9 ** (length - 1)])


def test_deep_sea_treasure():
    model = learn_environment("deep-sea-treasure-concave-v0", 5000, 2)
    front = find_front(model, 0.99)
    assert (len(front.returns), front.complete) == (10, True)
    assert worst(solve(model, 0.99, TWO, best=[103.48, -1], random=[1.823, -8.01])) == pytest.approx(0.704, abs=1e-3)
    assert worst(solve(model, 0.99, TWO, False, [103.48, -1], [1.823, -8.01])) == pytest.approx(0.959, abs=1e-3)


def test_a_hidden_clock_is_a_time_limit_and_no_ending():
    model = learn_environment("fishwood-v0", 2000, 2)
    assert model.max_steps == 200
    assert model.moves.sum(axis=1).tolist() == [1] * 4


def test_a_rare_penalty_is_not_taken_for_noise():
    solution = solve(learn_environment("breakable-bottles-v0", 20_000, 3), 0.99, THREE)
    assert np.isfinite(solution.findings.scale).all()
    assert solution.findings.achieved[2] > -0.05


@pytest.mark.parametrize("seed", range(3))
def test_a_goal_of_pure_noise_is_undetermined_and_keeps_chance(seed):
    found = solve(learn(one_choice([1, 0], [0, 0], [0.2, 0]), 2000, seed, noise=1.0), 0.9, TWO).findings
    assert found.undetermined.tolist() == [False, True]
    assert (found.achieved >= found.random - 1e-6).all()


def test_a_world_that_contradicts_its_model_is_judged_by_real_episodes():
    # States 0 and 1 look alike. Action 0 pays in the first only, and never leaves the second.
    world = sure([[1, 2], [1, 2], [2, 2]], [[[9], [1]], [[-1], [1]], [[0], [0]]], terminal=[2], max_steps=30)
    found = taught(world, 4000, view=lambda _: 0).policy().findings
    assert (found.bound, found.exact) == (None, False)
    assert found.achieved == pytest.approx([5], abs=1.5)  # by drawing: no deterministic policy gets over 1
    assert taught(world, 4000).policy().findings.exact


def test_a_world_mostly_unseen_gets_no_bound_and_no_untried_action():
    world = chancy(0, states=600, actions=4, branches=1, max_steps=20)
    model = learn(world, 600)
    solution = solve(model, 0.9, THREE)
    assert (solution.findings.bound, solution.findings.exact) == (None, False)
    assert solution.findings.unexplored > 0.2
    for plan in np.vstack(actions_of(solution)):
        assert model.evidence.visits[model.known, plan[model.known]].all()


@pytest.mark.parametrize("world", [chancy(2), chancy(2, ends=False), chancy(0, 600, 4, branches=1, max_steps=20)])
def test_resuming_equals_running_on(world, tmp_path):
    agent, random, place = agent_for(world, 1500), np.random.default_rng(0), (0, 0)
    for _ in range(4):
        place = drive(agent, world, 375, random, place=place)
        agent.save(tmp_path / "agent")
        agent = agent_for(world, 1500)
        agent.restore(tmp_path / "agent")
    np.testing.assert_equal(agent._learner.state(), taught(world, 1500)._learner.state())


def test_units_do_not_change_what_is_explored():
    units = np.array([0.001, 1, 1000])
    plain, scaled = (learn(chancy(3, max_steps=9, units=each), 3000) for each in (1, units))
    assert scaled.evidence.visits.tolist() == plain.evidence.visits.tolist()


@pytest.mark.parametrize("steps", [1, 2, 5, 20])
@pytest.mark.parametrize("ends", [True, False])
def test_a_tiny_budget_still_gives_a_policy(steps, ends):
    model = learn(chancy(0, ends=ends), steps)
    assert solve(model, 0.9, THREE).findings.shares.sum() == pytest.approx(1)
    assert len(solve(model, 0.9, THREE, lottery=False).findings.shares) == 1
    assert len(find_front(model, 0.9).returns) >= 1


def test_a_model_needs_a_step():
    agent = agent_for(chancy(0), 100)
    agent.act(0)
    with pytest.raises(InputError, match="Nothing has been learned"):
        agent.policy()


def test_an_action_with_many_outcomes_keeps_each_count():
    agent, states = th.Agent(["a"], 1, seed=0, learner="model-based"), np.random.default_rng(0).integers(40, size=5001)
    states[:40] = range(40)
    for state, following in itertools.pairwise(states):
        agent.act(state)
        agent.observe(0.0, following)
    counts = np.zeros((40, 40))
    np.add.at(counts, (states[:-1], states[1:]), 1)
    assert model_of(agent).moves.toarray() == pytest.approx(counts / counts.sum(axis=1, keepdims=True))


def test_an_abandoned_episode_is_no_time_limit_and_no_ending():
    world = sure([[1, 1], [2, 2], [2, 2]], np.ones((3, 2, 1)))
    agent = agent_for(world, 100)
    for _ in range(10):
        drive(agent, world, 5, np.random.default_rng(0))
        agent.reset()
    model = model_of(agent)
    assert (model.episodic, model.max_steps, model.start.tolist()) == (True, None, [1, 0, 0])
    assert solve(model, 0.9, Preferences.of(1)).findings.achieved == pytest.approx([10])


@pytest.mark.parametrize(("episodes", "discredited"), [(5, False), (100, True)])
def test_a_few_unlucky_episodes_do_not_discredit_a_model(episodes, discredited):
    mean, error = np.full(2, 2.5), np.full(2, 0.5 / (episodes - 1) ** 0.5)
    score = Score(mean, error, mean, error, np.zeros(0), episodes, episodes)
    assert disagrees([(score, np.zeros(1), np.zeros(1))], True, np.full(1, 0.1)).tolist() == [discredited]
