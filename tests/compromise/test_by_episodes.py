"""The compromise without a model, in worlds whose answer can be worked out by hand."""

from dataclasses import replace

import gymnasium
import numpy as np
import pytest

import townhall as th
from townhall.compromise.contest import BANKS
from townhall.compromise.roster import Roster
from townhall.core.preferences import Preferences
from townhall.experiments.summary import findings_text
from townhall.learning.scores import Score
from townhall.core.grid import SCALE, Feature, fitted_grid

# The last action is everyone's second choice. Alone it leaves (0.4, 0.4) / (1 − 0.4) = 0.67, and so beats the others,
# whose even mix leaves 0.83.
MIDDLE = [[1, 0], [0, 1], [0, 0], [0.6, 0.6]]
NO_MIDDLE = [[1, 0], [0, 1], [0, 0]]


def taught(pays, steps=4000, episodes=True, goals=("a", "b"), told=True, each_step=None, **options):
    """One choice at a time, seen through a real number that means nothing."""
    agent = th.Agent(goals, len(pays), steps=steps if told else None, seed=0, gamma=0.5, **options)
    for step, seen in enumerate(np.random.default_rng(0).random(steps).tolist()):
        agent.observe(pays[agent.act(seen)], seen, terminated=episodes)
        if each_step:
            each_step(agent, step)
    return agent


def got(policy, pays, episodes=True, steps=3000):
    total = np.zeros(len(pays[0]))
    for seen in np.random.default_rng(1).random(steps).tolist():
        if episodes:
            policy.reset()
        total += pays[policy.act(seen)]
    return total / steps


@pytest.mark.parametrize("told", [True, False])
@pytest.mark.parametrize("episodes", [True, False])
def test_it_finds_what_no_goal_would_choose(episodes, told):
    policy = taught(MIDDLE, 20_000, episodes, told=told).policy()
    assert got(policy, MIDDLE, episodes) == pytest.approx([0.6, 0.6], abs=0.04)
    assert policy.findings.bound is None


@pytest.mark.parametrize("episodes", [True, False])
def test_it_shares_out_what_cannot_be_had_together(episodes):
    assert got(taught(NO_MIDDLE, 8000, episodes).policy(), NO_MIDDLE, episodes) == pytest.approx([0.5, 0.5], abs=0.06)


def test_units_change_nothing():
    plain, scaled = (taught(np.array(MIDDLE) * units).policy().findings for units in ([1, 1], [2**-10, 2**10]))
    assert scaled.shares == pytest.approx(plain.shares)
    assert scaled.achieved == pytest.approx(plain.achieved * [2**-10, 2**10])


@pytest.mark.parametrize(
    ("wishes", "expected"),
    [({"floors": {"a": 0.8}}, 0.8), ({"priorities": {"a": 3}}, 0.75), ({"tolerances": {"a": 6}}, 0.1)],
)
def test_preferences_count(wishes, expected):
    assert got(taught(NO_MIDDLE, **wishes).policy(), NO_MIDDLE) == pytest.approx([expected, 1 - expected], abs=0.06)


def test_a_cost_is_kept_under_its_floor():
    pays = [[0, 0], [10, 1]]
    policy = taught(pays, goals=[th.Goal("a", minimize=True), "b"], floors={"a": 2}).policy()
    assert got(policy, pays) == pytest.approx([2, 0.2], rel=0.15)


def test_a_floor_out_of_reach_is_reported():
    assert taught(NO_MIDDLE, floors={"a": 1.5}).policy().findings.shortfall == pytest.approx([0.5, 0], abs=0.01)


def test_without_a_lottery_there_is_one_plain_member():
    policy = taught(MIDDLE, 12_000, lottery=False).policy()
    assert policy.findings.shares.tolist() == [1]
    assert got(policy, MIDDLE) == pytest.approx([0.6, 0.6], abs=0.01)


def test_each_specialist_serves_its_goal():
    agent = taught(MIDDLE, 12_000)
    outcome = agent.outcome()
    for goal, specialist in enumerate(outcome.specialists):
        assert got(agent.policy_of(type(outcome)(specialist)), MIDDLE)[goal] > 0.97
    assert outcome.population.banks < BANKS


def test_a_supplied_model_has_its_say():
    goals = [th.Goal("a", values=lambda seen: [1, 0, 0, 0.6]), th.Goal("b", gamma=0.9)]
    assert got(taught(MIDDLE, goals=goals).policy(), MIDDLE) == pytest.approx([0.6, 0.6], abs=0.04)


def test_asking_for_the_policy_disturbs_nothing():
    asked = taught(MIDDLE, each_step=lambda agent, step: step % 250 or agent.policy().act(0.5))
    assert np.array_equal(asked.policy().population.minds.q, taught(MIDDLE).policy().population.minds.q)


def test_a_policy_is_the_same_after_loading(tmp_path):
    policy = taught(NO_MIDDLE).policy()
    policy.save(tmp_path / "policy")
    assert np.array_equal(
        got(th.load(tmp_path / "policy", seed=policy.about["seed"]), NO_MIDDLE), got(policy, NO_MIDDLE)
    )


def test_episodes_that_end_only_by_reset_are_measured():
    agent = taught(NO_MIDDLE, episodes=False, max_steps=1, each_step=lambda agent, step: agent.reset())
    assert agent.policy().findings.best == pytest.approx([1, 1])


def test_values_in_an_endless_life_are_counted_from_the_usual_reward():
    pays = np.array(MIDDLE) - 1000
    assert got(taught(pays, 12_000, False, tolerances=[0, 0]).policy(), pays, False) + 1000 == pytest.approx(
        [0.6, 0.6], abs=0.1
    )


@pytest.mark.parametrize("steps", [1, 7, 300])
def test_learning_takes_no_more_than_its_steps(steps):
    class Counted(gymnasium.Wrapper):
        taken = 0

        def step(self, action):
            self.taken += 1
            return super().step(action)

    env = Counted(gymnasium.make("CartPole-v1"))
    policy = th.train(env, steps=steps + 1, seed=0, eval_steps=0).policy
    assert env.taken <= steps + 1
    assert policy.act(np.zeros(4, np.float32)) in (0, 1)


def test_the_ant_beats_chance_within_its_steps():
    run = th.train("ant-world", steps=100_000, seed=0)
    assert run.worst < 0.8
    assert run.policy.population.minds.run["step"] == 100_000


@pytest.mark.parametrize(("harm", "cares"), [(0, False), (1, True)])
def test_a_noisy_goal_counts_only_if_the_policy_affects_it(harm, cares):
    roster = Roster(goals=1, actions=2)
    roster.enter(np.zeros((1, 2)), np.ones((2, 1)), np.zeros(2))
    for member, mean in enumerate([0, 0.1, -harm]):
        means, errors = np.array([mean, 0]), np.full(2, 0.1)
        roster.record(member, Score(means, errors, means, errors, np.zeros(1), 100, 100), np.ones(1))
    assert np.isfinite(roster.standings(True, Preferences.of(1)).scale[0]) == cares


@pytest.mark.parametrize("steps", [5000, 12_000])
@pytest.mark.parametrize("seed", range(3))
def test_a_short_endless_run_keeps_the_goals_that_matter(steps, seed):
    random = np.random.default_rng(0)
    goals = [th.Goal("comfort", view=[0]), th.Goal("bill", view=[1], minimize=True)]
    agent, seen = th.Agent(goals, 2, gamma=0, steps=steps, seed=seed), (15.0, 1)
    for _ in range(steps):
        heats = agent.act(seen)
        paid, seen = [heats * (20 - seen[0]), heats * seen[1]], (random.uniform(10, 20), int(random.choice([1, 3])))
        agent.observe(paid, seen)
    findings = agent.policy().findings
    assert np.isfinite(findings.scale).all()
    assert findings.achieved[1] < 1.1  # chance pays 1, and always heating 2


def measured(means, error):
    """A roster in which chance, and then each further member, was measured to get `means[member, goal]`."""
    count, goals = np.shape(means)
    roster = Roster(goals, actions=2)
    roster.enter(np.zeros((1, 2)), np.ones((count - 1, goals)), np.zeros(count - 1))
    for member, mean in enumerate(means):
        mean, errors = np.r_[mean, 0], np.r_[error, 0]
        roster.record(member, Score(mean, errors, mean, errors, np.zeros(goals), 100, 100), np.ones(goals))
    return roster


def test_dropped_members_still_show_that_a_goal_is_affected():
    roster, copy = measured([[0], [0.1], [-1]], [0.1]), Roster(1, 2)
    roster.keep(np.array([1]))
    copy.restore(roster.snapshot())
    assert np.isfinite(copy.standings(True, Preferences.of(1)).scale[0])


@pytest.mark.parametrize(("floors", "shares"), [(None, [0, 1 / 3, 2 / 3]), ([1, None], [0, 1, 0])])
def test_a_goal_left_out_keeps_what_chance_gave_it_unless_a_floor_forbids(floors, shares):
    standings = measured([[0, 0], [1, -0.1], [0.9, 0.05]], [0, 0.1]).standings(True, Preferences.of(2, floors=floors))
    assert np.isinf(standings.scale[1])
    assert standings.lottery().shares == pytest.approx(shares, abs=1e-5)


def test_the_findings_say_which_members_act_at_random():
    findings = replace(taught(NO_MIDDLE).policy().findings, shares=np.full(2, 0.5), member_returns=np.eye(2))
    assert "from the top: 30%, 0%." in findings_text(replace(findings, whims=np.array([0.3, 0])), "ab", True)
    assert "at random" not in findings_text(replace(findings, whims=np.zeros(2)), "ab", True)
    found = taught(NO_MIDDLE).policy()
    assert len(found.findings.whims) == len(found.findings.shares)


@pytest.mark.parametrize(("count", "tiles_over_seen"), [(4, 8 / 10), (7, 3 / 1.5)])
def test_coarse_tiles_resolve_a_number_that_uses_little_of_its_bounds(count, tiles_over_seen):
    features = [Feature(str(index), index, True, -1, 1) for index in range(count)]
    grid = fitted_grid(features, np.repeat([[0.0], [0.2]], count, axis=1), None)
    assert 0.2 * grid[:, SCALE] == pytest.approx(tiles_over_seen)
