"""The compromise without a model, in worlds whose answer can be worked out by hand."""

from dataclasses import replace

import gymnasium
import numpy as np
import pytest

import townhall as th
from townhall.compromise.archive import Archive
from townhall.compromise.by_episodes import chosen_shares
from townhall.core.actions import Actions
from townhall.core.layout import Layout
from townhall.core.mixture import Constant, Mixture
from townhall.core.preferences import Preferences
from townhall.core.spec import Spec
from townhall.experiments.text.findings import findings_text

# The last action is everyone's second choice. Alone it leaves (0.4, 0.4) / (1 − 0.4) = 0.67, and so beats the others,
# whose even mix leaves 0.83.
MIDDLE = [[1, 0], [0, 1], [0, 0], [0.6, 0.6]]
NO_MIDDLE = [[1, 0], [0, 1], [0, 0]]


def taught(pays, steps=4000, episodes=True, goals=("a", "b"), told=True, each_step=None, **options):
    """One choice at a time, seen through a real number that means nothing."""
    agent = th.Agent(goals, len(pays), steps=steps if told else None, seed=0, gamma=0.5, learner="tabular", **options)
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
    assert got(taught(NO_MIDDLE, lottery=True, **wishes).policy(), NO_MIDDLE) == pytest.approx(
        [expected, 1 - expected], abs=0.06
    )


def test_a_cost_is_kept_under_its_floor():
    pays = [[0, 0], [10, 1]]
    policy = taught(pays, goals=[th.Goal("a", minimize=True), "b"], floors={"a": 2}, lottery=True).policy()
    assert got(policy, pays) == pytest.approx([2, 0.2], rel=0.15)


def test_a_floor_out_of_reach_is_reported():
    assert taught(NO_MIDDLE, floors={"a": 1.5}).policy().findings.shortfall == pytest.approx([0.5, 0], abs=0.01)


def test_without_a_lottery_there_is_one_plain_member():
    policy = taught(MIDDLE, 12_000, lottery=False).policy()
    assert policy.findings.shares.tolist() == [1]
    assert got(policy, MIDDLE) == pytest.approx([0.6, 0.6], abs=0.01)


def test_each_goals_own_optimum_serves_it():
    for goal, optimum in enumerate(taught(MIDDLE, 12_000)._learner.finish()[1]):
        assert got(optimum.fork(0), MIDDLE)[goal] > 0.97


def test_a_supplied_model_has_its_say():
    goals = [th.Goal("a", values=lambda seen: [1, 0, 0, 0.6]), th.Goal("b", gamma=0.9)]
    assert got(taught(MIDDLE, goals=goals).policy(), MIDDLE) == pytest.approx([0.6, 0.6], abs=0.04)


def test_asking_for_the_policy_disturbs_nothing():
    asked = taught(MIDDLE, each_step=lambda agent, step: step % 250 or agent.policy().act(0.5))
    np.testing.assert_equal(asked.policy().described(), taught(MIDDLE).policy().described())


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
    shares = []
    run = th.train("ant-world", steps=100_000, seed=0, learner="tabular")
    th.train("ant-world", steps=100_000, seed=0, learner="tabular", eval_steps=0, progress=shares.append)
    assert run.worst < 0.8
    assert shares.index(1) == len(shares) - 1


@pytest.mark.parametrize(("harm", "divisor"), [(0, 3 * 0.1 * 2**0.5), (1, 0.1 * 2**0.5)])
def test_a_noisy_goal_has_more_say_if_the_policy_clearly_affects_it(harm, divisor):
    scale = measurements(measured([[0], [0.1], [-harm]], [0.1])).scale
    assert (scale.undetermined[0], scale.divisor[0]) == (True, pytest.approx(divisor))


@pytest.mark.parametrize("steps", [5000, 12_000])
@pytest.mark.parametrize("seed", range(3))
def test_a_short_endless_run_keeps_the_goals_that_matter(steps, seed):
    random = np.random.default_rng(0)
    goals = [th.Goal("comfort", view=[0]), th.Goal("bill", view=[1], minimize=True)]
    agent, seen = th.Agent(goals, 2, gamma=0, steps=steps, seed=seed, learner="tabular"), (15.0, 1)
    for _ in range(steps):
        heats = agent.act(seen)
        paid, seen = [heats * (20 - seen[0]), heats * seen[1]], (random.uniform(10, 20), int(random.choice([1, 3])))
        agent.observe(paid, seen)
    findings = agent.policy().findings
    assert np.isfinite(findings.scale).all()
    assert findings.achieved[1] < 1.1  # chance pays 1, and always heating 2


def measured(means, error):
    """An archive in which chance, and then each further candidate, got `means[candidate, goal]` in 100 episodes."""
    spec = Spec.of(Layout([th.Goal(str(goal)) for goal in range(len(error))], (), {}), Actions(2), 1.0)
    archive = Archive(spec, 1, (0, 0))
    for _ in means[1:]:
        archive.enter(Mixture(spec, [Constant(spec, {"action": 0})], [1]), 1)
    for candidate, mean in zip(archive.candidates, means, strict=True):
        episodes = th.Transitions.zeros(spec, 100)
        episodes.terminated[:], episodes.reward[:] = True, mean + np.outer([1, -1] * 50, error) * 99**0.5
        candidate.update(episodes)
    return archive


def measurements(archive, floors=None):
    return archive.measurements(True, Preferences.of(len(archive.spec.goals), floors=floors), np.nan, np.nan)


def test_retired_candidates_still_show_that_a_goal_is_affected():
    archive, copy = measured([[0], [0.1], [-1]], [0.1]), measured([[0]], [0.1])
    archive.keep([1])
    copy.restore(archive.state())
    assert measurements(copy).numbers.tolist() == [0, 1]
    assert measurements(copy).scale.divisor[0] == pytest.approx(0.1 * 2**0.5)


@pytest.mark.parametrize(("floors", "least"), [(None, 0), ([1, None], -0.1)])
def test_an_undetermined_goal_keeps_what_chance_gave_it_unless_a_floor_forbids(floors, least):
    found = measurements(measured([[0, 0], [1, -0.1], [0.2, 0.05]], [0, 0.1]), floors)
    assert found.scale.undetermined.tolist() == [False, True]
    assert found.mix().returns[1] == pytest.approx(least, abs=1e-5)


def test_the_findings_say_which_members_act_at_random():
    findings = replace(
        taught(NO_MIDDLE).policy().findings, shares=np.full(2, 0.5), member_returns=np.eye(2), interval=None
    )
    assert "from the top: 30%, 0%." in findings_text(replace(findings, whims=np.array([0.3, 0])), "ab", True)
    assert "at random" not in findings_text(replace(findings, whims=np.zeros(2)), "ab", True)
    found = taught(NO_MIDDLE).policy()
    assert len(found.findings.whims) == len(found.findings.shares)


@pytest.mark.parametrize(("lottery", "takes_turns"), [(None, False), (True, True)])
def test_members_take_turns_in_an_endless_life_only_on_request(lottery, takes_turns):
    policy = taught(NO_MIDDLE, 8000, False, lottery=lottery).policy()
    assert (isinstance(policy, Mixture) and not policy.stepwise) == takes_turns


def test_chance_is_measured_all_through_an_endless_life():
    """The first tenth is a quiet stretch, in which every action pays 1 more."""
    agent = th.Agent(["a", "b"], 3, steps=8000, seed=0, gamma=0.5, learner="tabular")
    for step, seen in enumerate(np.random.default_rng(0).random(8000).tolist()):
        agent.observe(np.add(NO_MIDDLE[agent.act(seen)], step < 800), seen)
    assert agent.policy().findings.random == pytest.approx([1 / 3, 1 / 3], abs=0.3)


def choice_among(means, floors=None, rounds=(1, 1)):
    archive = measured([[0, 0], [1, 0], [0, 1], *means], [0.02, 0.02])
    archive.rounds[-2:] = rounds
    return chosen_shares(archive, measurements(archive, floors), False, True).argmax() - 3


@pytest.mark.parametrize(("roomy", "chosen"), [([0.58, 0.76], 1), ([0.5, 0.76], 0)])
def test_room_above_a_floor_is_preferred_where_it_costs_little(roomy, chosen):
    assert choice_among([[0.6, 0.72], roomy], floors=[-np.inf, 0.7]) == chosen
    assert choice_among([[0.6, 0.72], roomy]) == 0


@pytest.mark.parametrize(("later", "chosen"), [(0.595, 1), (0.58, 0)])
def test_of_two_that_seem_alike_the_later_is_chosen(later, chosen):
    assert choice_among([[0.6, 0.6], [later, later]], rounds=(1, 8)) == chosen
