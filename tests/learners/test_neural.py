"""The neural learner against values that can be worked out by hand."""

import subprocess
import sys

import numpy as np
import pytest
from gymnasium import spaces

import townhall as th
from townhall.core.actions import Actions
from townhall.core.layout import Layout
from townhall.core.settings import Settings
from townhall.core.spec import Spec
from townhall.core.transitions import Transitions
from townhall.learners.neural import training
from townhall.learners.neural.learner import NeuralLearner

STEPS = 2000
GOALS = th.Goal("left"), th.Goal("right")


def learner_of(goals=GOALS, actions=2, gamma=0.0, steps=STEPS, example=(0.0,)):
    spec = Spec.of(Layout.of(goals, example), Actions.of(actions), gamma)
    return NeuralLearner(spec, Settings(steps=steps, seed=0).settled())


def taught(learner, reward, observation=None, following=None, **columns):
    """From random actions. `reward(observation, action)` gives a column for each goal."""
    random, steps = np.random.default_rng(0), Transitions.zeros(learner.spec, STEPS)
    rows = random.uniform(-1, 1, (STEPS + 1, 1)) if observation is None else observation
    action = random.integers(learner.spec.actions.count, size=STEPS)
    steps = steps._replace(observation=rows[:STEPS], next_observation=rows[1:] if following is None else following)
    steps = steps._replace(action=action, reward=np.column_stack(reward(rows[:STEPS, 0], action)) * 1.0, **columns)
    for start in range(0, STEPS, 50):
        learner.update(steps.rows(slice(start, start + 50)))
    return learner


def sides(x, action):
    """Each goal is paid for its own action, and more on its own side."""
    return (action == 0) * (1 - x), (action == 1) * (1 + x)


def values(learner, weights, x=0.0):
    return learner.best_response(np.array(weights, float)).explain([x]).values


@pytest.mark.parametrize(("units", "shift"), [((1, 1), 0), ((0.001, 1000), 0), ((1000, 0.001), 5000)])
def test_any_weights_get_their_best_action_whatever_the_units(units, shift):
    learner = taught(learner_of(), lambda x, a: [shift + u * r for u, r in zip(units, sides(x, a), strict=True)])
    for weights, border in ((1, 1), 0), ((3, 1), 0.5), ((1, 3), -0.5):
        policy = learner.best_response(np.divide(weights, units))
        assert [policy.act([border - 0.2]), policy.act([border + 0.2])] == [0, 1]
    found = (values(learner, np.divide(1, units), 0.5) - shift) / units
    assert found == pytest.approx(np.array([[0.5, 0], [0, 1.5]]), abs=0.1)


@pytest.mark.parametrize(("origin", "unit"), [(1.7e9, 1.0), (0, 1e-9), (0, 1e12)])
def test_observations_need_no_scaling(origin, unit):
    seen = origin + unit * np.random.default_rng(1).uniform(-1, 1, (STEPS + 1, 1))
    policy = taught(learner_of(), lambda x, a: sides((x - origin) / unit, a), seen).best_response(np.ones(2))
    assert [policy.act([origin + unit * x]) for x in (-0.9, -0.2, 0.2, 0.9)] == [0, 0, 1, 1]


@pytest.mark.parametrize(("flag", "expected"), [("truncated", 1 / (1 - 0.6)), ("terminated", 1 / (1 - 0.6 / 2))])
def test_it_bootstraps_through_a_time_limit_but_not_past_the_end(flag, expected):
    learner = taught(learner_of(gamma=0.6), lambda x, a: (a == 0, a == 1), **{flag: np.arange(STEPS) % 2 == 1})
    assert values(learner, [1, 0])[:, 0] == pytest.approx([expected, expected - 1], abs=0.15)


def test_a_time_limit_that_the_observation_shows_is_the_end():
    hours = (np.arange(STEPS + 1) % 2.0)[:, None]
    learner = taught(learner_of(gamma=0.6), lambda x, a: (a == 0, a == 1), hours, truncated=hours[:-1, 0] == 1)
    assert [values(learner, [1, 0], hour)[0, 0] for hour in (0.0, 1.0)] == pytest.approx([1.6, 1], abs=0.1)


def test_each_goal_has_its_own_discount():
    goals = th.Goal("near", gamma=0), th.Goal("far", gamma=0.6)
    learner = taught(learner_of(goals), lambda x, a: (a == 0, a == 0))
    assert values(learner, [1, 1]) == pytest.approx(np.array([[1, 2.5], [0, 1.5]]), abs=0.1)


def test_it_does_not_count_on_an_action_that_will_be_forbidden():
    masks = {"legal": np.ones((STEPS, 2), bool), "next_legal": np.tile([False, True], (STEPS, 1))}
    learner = taught(learner_of(gamma=0.6), lambda x, a: (a == 0, a == 1), **masks)
    assert values(learner, [1, 0])[:, 0] == pytest.approx([1, 0], abs=0.1)  # 2.5 and 1.5 without the mask
    assert learner.best_response(np.array([1.0, 0])).act([0.0], legal=[False, True]) == 1
    assert {learner.explore(np.zeros(1), np.array([False, True])) for _ in range(300)} == {1}


def test_a_rare_disaster_counts_in_full():
    crash = np.arange(STEPS) % 50 == 7
    seen = np.zeros((STEPS + 1, 1))
    learner = taught(learner_of(), lambda x, a: ((a == 0) * (1 - 200 * crash), a == 1), seen)
    assert values(learner, [1, 0])[0, 0] < -1.5  # about −3; its median is 1


def test_what_no_goal_sees_changes_nothing():
    goals = [th.Goal(goal.name, view=[0]) for goal in GOALS]
    seen = np.random.default_rng(1).uniform(-1, 1, (STEPS + 1, 2))
    policy = taught(learner_of(goals, example=(0.0, 0.0)), sides, seen).best_response(np.ones(2))
    assert np.array_equal(policy.explain([0.5, -1.0]).values, policy.explain([0.5, 99.0]).values)
    assert (policy.act([-0.5, 0.0]), policy.act([0.5, 0.0])) == (0, 1)


def test_many_actions_of_several_parts_are_learned_part_by_part():
    learner = learner_of(actions=spaces.MultiDiscrete([4] * 4))
    parts = lambda action: np.array(np.unravel_index(action, [4] * 4)).T  # noqa: E731
    taught(learner, lambda x, a: ((parts(a) == [3, 0, 2, 1]).sum(axis=1), a * 0))
    assert learner.best_response(np.ones(2)).act([0.0]).tolist() == [3, 0, 2, 1]


def test_a_diverging_network_is_noticed_and_never_returned(monkeypatch):
    start, calls = training.Trainer.start, iter(range(10**6))

    def reckless(*given):
        start(*given[:-1], 1e30 if next(calls) == 30 else given[-1])

    monkeypatch.setattr(training.Trainer, "start", reckless)
    with pytest.warns(UserWarning, match="diverged"):
        learner = taught(learner_of(), sides)
    assert values(learner, [1, 1], 0.5) == pytest.approx(np.array([[0.5, 0], [0, 1.5]]), abs=0.1)

    monkeypatch.setattr(training.Trainer, "start", lambda *given: start(*given[:-1], np.nan))
    with pytest.warns(UserWarning), pytest.raises(th.TownhallError, match="keeps diverging"):
        taught(learner, sides, None)


def test_a_full_buffer_forgets_its_oldest_steps(monkeypatch):
    monkeypatch.setattr("townhall.learners.neural.replay._MOST_ROWS", 330)
    early = np.arange(STEPS) < 500
    learner = taught(learner_of(), lambda x, a: (a == early, a != early))
    assert learner.fitting.replay.size == 330
    assert values(learner, [1, 1]) == pytest.approx(np.eye(2), abs=0.1)


def live(agent, steps, reward=sides, seed=0):
    seen = np.random.default_rng(seed).uniform(-1, 1, (steps + 1, 1))
    actions = []
    for here, there in zip(seen, seen[1:], strict=False):  # noqa: RUF007
        actions.append(agent.act(here))
        agent.observe(reward(here[0], actions[-1]), there, terminated=True)
    return actions


def agent_of(goals=GOALS, seed=0):
    return th.Agent(goals, 2, gamma=0, steps=2 * STEPS, seed=seed)


def test_a_saved_agent_goes_on_exactly_as_it_would_have_and_asking_changes_nothing(tmp_path):
    plain, asked, restored, other = agent_of(), agent_of(), agent_of(), agent_of(seed=1)
    first = live(plain, 1011)
    assert live(asked, 1011) == first != live(other, 1011)
    asked.policy()
    asked.save(tmp_path / "agent")
    restored.restore(tmp_path / "agent")
    assert live(plain, 700, seed=1) == live(asked, 700, seed=1) == live(restored, 700, seed=1)
    assert np.array_equal(plain.policy().explain([0.3]).values, restored.policy().explain([0.3]).values)


def test_a_loaded_policy_acts_alike_without_jax(tmp_path):
    live(agent := agent_of(), 2 * STEPS)
    policy = agent.policy()
    assert policy.about["learner"] == "neural"
    assert policy.findings.achieved == pytest.approx([0.75, 0.75], abs=0.2)
    policy.save(tmp_path / "policy")
    script = (
        "import sys, townhall; policy = townhall.load(sys.argv[1]);"
        "print([policy.act([x]) for x in (-0.8, 0.8)], 'jax' in sys.modules)"
    )
    shown = subprocess.run([sys.executable, "-c", script, tmp_path / "policy"], capture_output=True, text=True)
    assert shown.stdout == "[0, 1] False\n"


def test_goals_keep_what_they_learned_when_others_come_and_go_or_freeze():
    learner = taught(learner_of(steps=2 * STEPS), sides)
    before = values(learner, [0, 1], 0.5)[:, 1]
    goals = th.Goal("right", frozen=True), th.Goal("new")
    learner.change_goals(learner.spec.with_goals(goals), learner.settings, [1, None])
    assert values(learner, [1, 0], 0.5)[:, 0] == pytest.approx(before, abs=0.02)
    taught(learner, lambda x, a: (-9 * a, 100 * (a == 0)))  # the frozen goal is told the opposite
    assert values(learner, [1, 0.01], 0.5) / [1, 100] == pytest.approx(np.array([[0, 1], [1.5, 0]]), abs=0.1)


def test_a_frozen_goal_outlasts_the_buffer(monkeypatch):
    monkeypatch.setattr("townhall.learners.neural.replay._MOST_ROWS", 660)
    learner = taught(learner_of(steps=2 * STEPS), sides)
    learner.change_goals(learner.spec.with_goals([GOALS[0], th.Goal("right", frozen=True)]), learner.settings, [0, 1])
    taught(learner, lambda x, a: (a * x, -a))
    assert np.isfinite(learner.fitting.replay["reward"][:, 1]).sum() == 330
    assert values(learner, [0, 1], 0.5)[:, 1] == pytest.approx([0, 1.5], abs=0.1)


def test_a_new_goal_can_see_more_than_the_others_did(tmp_path):
    agent, seen = agent_of([th.Goal("left", view=[0])]), np.random.default_rng(0).uniform(-1, 1, (3000, 2))
    for step, here in enumerate(seen):
        if step == 500:
            agent.add_goal(th.Goal("right", view=[1]))
        action = agent.act(here)
        agent.observe([0, action == (here[1] > 0)][: len(agent.goals)], None, terminated=True)
    agent.policy().save(tmp_path / "policy")
    assert [th.load(tmp_path / "policy").act([0.0, x]) for x in (-0.5, 0.5)] == [0, 1]


def test_a_goal_with_values_of_its_own_is_heard_through_them():
    seen = np.random.default_rng(1).uniform(-1, 1, (STEPS + 1, 1))
    learner = learner_of((GOALS[0], th.Goal("right", values=lambda x: [0, 1 + x[0]])))
    taught(learner, lambda x, a: (sides(x, a)[0], -a), np.hstack([seen, 0 * seen, 1 + seen]))
    policy = learner.best_response(np.array([3.0, 1.0]))
    assert (policy.act([0.3]), policy.act([0.7])) == (0, 1)
    assert policy.explain([0.5]).values[:, 1].tolist() == [0, 1.5]
