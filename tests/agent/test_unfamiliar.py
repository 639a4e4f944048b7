"""What policies do in states that learning never met, and what they say of them."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from gymnasium import spaces
from small_networks import network, sample
from small_worlds import Scripted

import townhall as th
from townhall.core.mixture import Constant, Mixture
from townhall.learners.neighbours import Neighbours, Sample, nearest, offer
from townhall.learners.tabular.methods import METHODS

ARBITRATING = sorted(set(METHODS) - {"random", "compromise"})
TABLES = [{"learner": "model-based"}, {"learner": "tabular"}, {"method": "collective"}, {"method": "w-learning"}]


def taught(goals=("a", "b"), seen=range(0, 100, 10), level=0, steps=1500, **options):
    """Action 0 pays in the lower half of what is seen, and action 2 in the upper."""
    agent, seen = th.Agent(goals, 3, gamma=0, steps=steps, seed=0, **options), list(seen)
    for place in np.random.default_rng(0).integers(len(seen), size=steps):
        paid = level + (agent.act(seen[place]) == 2 * (2 * place >= len(seen)))
        agent.observe([paid, paid], -7 if type(seen[0]) is int else None, terminated=True)
    return agent


def actions(policy, observation, legal=None):
    return {policy.act(observation, legal) for _ in range(30)}


@pytest.mark.parametrize("options", TABLES, ids=str)
def test_a_table_acts_as_in_the_nearest_state_that_it_knows(options, tmp_path):
    agent = taught(**options)
    agent.policy().save(tmp_path / "policy")
    agent.save(tmp_path / "agent")
    (resumed := th.Agent(["a", "b"], 3, gamma=0, steps=1500, seed=0, **options)).restore(tmp_path / "agent")
    for policy in agent.policy(), th.load(tmp_path / "policy"), resumed.policy():
        assert [policy.familiar(seen) for seen in (0, 40, 90, 44, 46, -1000)] == [True] * 3 + [False] * 3
        assert [actions(policy, seen) for seen in (-1000, -8, 44, 46, 10**6)] == [{0}, {0}, {0}, {2}, {2}]
        assert actions(policy, 46, [True, True, False]) <= {0, 1}
        assert (policy.explain(46).action, policy.explain(46).wishes["a"]) == (2, [2])
        assert "unfamiliar" in str(policy.explain(46))
        assert "unfamiliar" not in str(policy.explain(50))


def test_tiles_know_what_lies_between_their_observations_but_not_beyond():
    policy = taught(seen=np.linspace(-1, 1, 200), method="collective").policy()
    assert [policy.familiar(x) for x in (-0.777, 0.1234, 5.0, -5.0)] == [True, True, False, False]
    assert [actions(policy, 5.0), actions(policy, -5.0)] == [{2}, {0}]


@pytest.mark.parametrize("level", [5, -5])
@pytest.mark.parametrize("method", sorted(set(ARBITRATING) - {"monolithic"}))
def test_a_goal_that_has_met_its_view_decides_for_one_that_has_not(method, level):
    goals = [th.Goal("a", view=[0]), th.Goal("b", view=[1])]
    policy = taught(goals, [(0, 0), (1, 1)], level, 600, method=method, step_size=1).policy()
    assert not policy.familiar((0, 9))
    assert [actions(policy, seen) for seen in [(0, 9), (1, -9), (9, 0), (-9, 1)]] == [{0}, {2}, {0}, {2}]


def test_neighbours_outlast_a_change_of_goals():
    agent = taught(method="collective")
    agent.add_goal(th.Goal("c", view=lambda seen: seen // 7))
    assert [actions(agent.policy(), seen) for seen in (-1000, 1000)] == [{0}, {2}]


def test_distance_counts_each_number_by_its_range():
    known = Neighbours.of(network(2).spec, np.array([[0, 0, 7], [1000, 1, 7]]))
    assert nearest(known, np.array([600, 0.2, 1e9])) == 0
    assert nearest(known, np.array([400, 0.8, 0])) == 1


def test_a_sample_of_many_observations_is_even():
    kept = Sample.of(network(2).spec)
    with np.errstate(over="ignore"):
        for number in range(20_000):
            offer(kept, 1 + number, np.full(3, number))
            offer(kept, 1 + number, np.full(3, -1))  # the table has not grown
    numbers = kept.observations()[:, 0]
    assert len(set(numbers)) == 4096
    assert np.quantile(numbers, [0, 0.25, 0.5, 0.75]) == pytest.approx([0, 5000, 10_000, 15_000], abs=500)


def test_a_network_knows_its_training_distribution_and_not_what_lies_outside():
    policy = network(3, sample(2000))
    assert np.mean([policy.familiar(seen) for seen in sample(5000, seed=1)]) > 0.999
    assert not any(policy.familiar(seen) for seen in [[30, 300, 0], [3, 700, 0], [3, 300, -0.01]])


def test_the_actor_critic_knows_the_values_that_each_number_has_had():
    policy = taught(seen=[(0, 5), (1, 6), (2, 5), (3, 6)], learner="actor-critic", lottery=False).policy()
    assert [policy.familiar(seen) for seen in [(0, 5), (0, 6), (4, 5), (0, 7)]] == [True, True, False, False]


class Rule:
    def __init__(self):
        self.resets = 0

    def reset(self):
        self.resets += 1

    def __call__(self, observation):
        return 1


@pytest.mark.parametrize("learner", ["model-based", "tabular"])
def test_the_baseline_has_the_unfamiliar_states_and_loading_without_it_warns(learner, tmp_path):
    policy = taught(baseline=(rule := Rule()), learner=learner, steps=3000).policy()
    policy.save(path := tmp_path / "policy")
    for following in policy, th.load(path, {"baseline": rule}):
        assert [actions(following, seen) for seen in (0, 90, 44, 46)] == [{0}, {2}, {1}, {1}]
        assert (following.explain(46).action, following.explain(46).losses["a"] > 0.5) == (1, True)
        before = rule.resets
        following.reset(), following.act(0), following.act(0)
        assert rule.resets == before + 1
    with pytest.warns(UserWarning, match="will now generalise"):
        th.load(path).save(path)
    with warnings.catch_warnings(action="error"):
        assert actions(th.load(path, {"baseline": None}), 46) == {2}
    assert actions(th.load(path, {"baseline": rule}), 46) == {1}


def test_a_policy_that_learned_without_a_baseline_takes_none_on(tmp_path):
    taught().policy().save(tmp_path / "policy")
    assert actions(th.load(tmp_path / "policy", {"baseline": Rule()}), 46) == {2}


def test_a_lottery_answers_for_the_member_in_force_and_keeps_it_through_unfamiliar_states():
    spec = replace(network(spaces.Box(-1, 1, (1,))).spec, episodic=True, baseline=lambda seen: [0.25])
    members = [network(spaces.Box(-1, 1, (1,))), Constant(spec, {"action": [0.5]})]
    members[0].spec, far, found = spec, [99, 0, 0], []
    policy = Mixture(spec, members, [0.5, 0.5])
    for _ in range(20):
        policy.reset()
        found.append((policy.familiar(far), *policy.explain(far).action, *policy.act(far), *policy.act(far)))
    assert set(found) == {(False, 0.25, 0.25, 0.25), (True, 0.5, 0.5, 0.5)}
    stepwise = Mixture(spec, members, [0.5, 0.5], stepwise=True)
    assert (stepwise.familiar(far), {stepwise.act(far)[0] for _ in range(20)}) == (False, {0.25})


def counting(length):
    """The state is the step's number, and action 1 pays."""

    def script(env, action):
        return env.age, np.array([action, action], float), env.age == length, False, {}

    return Scripted(script, spaces.Discrete(20))


@pytest.mark.parametrize(
    ("baseline", "said", "total"), [(None, "", 16), (lambda seen: 0, ", which your baseline took", 12)]
)
def test_scoring_says_how_often_the_state_was_unfamiliar(baseline, said, total, tmp_path):
    options = {"steps": 2000, "eval_steps": 160, "seed": 0}
    learned = th.train(counting(12), baseline=baseline, **options)
    assert (learned.result.unfamiliar, "unfamiliar" in str(learned)) == (0, False)
    run = th.evaluate(learned.policy, counting(16), best=[16, 16], **options)
    assert run.result.totals.tolist() == [total, total]
    assert run.to_dict()["results"]["compromise"]["unfamiliar"] == 0.25
    run.report(tmp_path / "page.html")
    for text in str(run), (tmp_path / "page.html").read_text():
        assert f"Steps in unfamiliar states{said}: 25.0% under compromise." in text


def ring(states):
    """Either action leads on, and each pays one goal."""
    following = np.tile((np.arange(states) + 1) % states, (2, 1)).T[:, :, None]
    return th.TableWorld(
        following, np.ones((states, 2, 1)), np.tile(np.eye(2), (states, 1, 1)), start=np.eye(states)[0]
    )


@pytest.mark.parametrize("method", ["collective", "w-learning"])
def test_the_compiled_loops_count_unfamiliar_steps_too(method):
    run = th.train(ring(100), method, steps=60, eval_steps=1000, seed=0)
    assert run.result.unfamiliar == pytest.approx(0.4)
    assert [run.policy.familiar(state) for state in (0, 59, 60, 99)] == [True, True, False, False]
    assert th.train(ring(100), eval_steps=1000, seed=0).result.unfamiliar == 0  # a table is solved whole
