"""The one-step rules and W-learning on a network's values."""

from concurrent.futures import CancelledError

import gymnasium as gym
import numpy as np
import pytest
from export.files import Exported
from gymnasium import spaces
from small_networks import network, sample

import townhall as th
from townhall.experiments.resuming.checkpoints import Slot
from townhall.learners.neural.arbitrated_policy import ArbitratedPolicy
from townhall.learners.neural.policy import NetworkPolicy
from townhall.rules.arbiters import ARBITERS

GOALS = th.Goal("a"), th.Goal("b", strength=3), th.Goal("c", strength=0.2)
# Chapter 13's example, in which goal k suggests action k.
LOSSES = np.array([[0, 1, 0.2, 0.2], [1, 0, 0.2, 0.2], [0.3, 0.3, 0, 0.3], [0.1, 0.1, 0.5, 0]])
QUICK = {"seed": 0, "seeds": 1, "eval_steps": 200, "workers": 1, "curves": True}


class OneStep(gym.Env):
    """`pay(the first of the numbers seen, action)` gives the rewards."""

    def __init__(self, pay, actions, numbers=1):
        self.pay, self.action_space, self.observation_space = pay, actions, spaces.Box(-1, 1, (numbers,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = self.np_random.uniform(-1, 1, self.observation_space.shape).astype(np.float32)
        return self.seen, {}

    def step(self, action):
        return self.seen, self.pay(self.seen[0], action), True, False, {}


def tug(numbers=1):
    """Each goal wants its own action. The first has more at stake where the number is positive."""
    return OneStep(lambda x, action: [(2 + x) * (action == 0), (2 - x) * (action == 1)], spaces.Discrete(2), numbers)


def arbitrated(networks, method, **options):
    return ArbitratedPolicy.of(networks, networks.spec, th.Settings(method, **options))


@pytest.mark.parametrize("actions", [5, spaces.MultiDiscrete([2, 3])])
def test_each_goal_has_the_values_of_its_own_policy_and_the_rule_is_that_of_decide(actions):
    networks, seen = network(actions, goals=GOALS), sample(12, seed=1)
    alone = [NetworkPolicy(networks.spec, {**networks.parameters, "shares": each}) for each in np.eye(3, 4)]
    for row in seen:
        values = np.array([policy.values(row, None)[:, goal] for goal, policy in enumerate(alone)]).T
        for method in set(ARBITERS) - {"negotiated"}:  # whose first leader is drawn
            why = arbitrated(networks, method).explain(row)
            assert why.values == pytest.approx(values, abs=1e-4)
            expected = networks.spec.actions.label(th.decide(values * [1, 3, 0.2], method).action)
            assert np.array_equal(why.action, expected)


def test_masks_a_random_rate_and_a_rule_of_ones_own_survive_a_file(tmp_path):
    @th.compiled
    def last(values, best, suggestions, scores, stream):
        scores[:] = np.arange(len(scores))

    rule = th.Arbiter("last", last)
    arbitrated(network(4), rule, random_rate=0.3).save(tmp_path / "policy")
    policy = th.load(tmp_path / "policy", {"method": rule}, seed=0)
    taken = [policy.act(sample(1)[0], [True, False, True, False]) for _ in range(1000)]
    assert np.bincount(taken, minlength=4) / 1000 == pytest.approx([0.15, 0, 0.85, 0], abs=0.035)


@pytest.mark.parametrize("actions", [4, spaces.Box(-1, 3, (2,))], ids=["discrete", "continuous"])
@pytest.mark.parametrize("method", ["worst-unhappiness", "pessimist", "w-learning"])
def test_an_exported_file_acts_the_same(actions, method, tmp_path):
    networks, w, seen = network(actions, goals=GOALS), np.random.default_rng(0).normal(size=(3, 129)), sample(30)
    policy = ArbitratedPolicy.of(networks, networks.spec, th.Settings(method), w)
    acted = np.array([policy.act(row) for row in seen])
    assert Exported(policy, tmp_path)(seen) == pytest.approx(acted, abs=1e-3)
    assert len(np.unique(acted)) > 1
    if actions == 4:
        loose = Exported(arbitrated(networks, "collective", random_rate=0.3, indifference=2), tmp_path, legal=True)
        assert loose.has_the_same_chances(seen[:2], [True, True, False, True], draws=200)


def test_the_worked_example_is_learned_once_for_every_rule():
    world = OneStep(lambda x, action: -LOSSES[action], spaces.Discrete(4), numbers=20)
    methods = {"worst-unhappiness": 2, "collective": 3, "look-ahead": 2}
    comparison = th.compare(world, list(methods), steps=2500, best=[0] * 4, **QUICK)
    for method, action in methods.items():
        assert comparison[method].returns.mean == pytest.approx(-LOSSES[action], abs=0.04)
    assert "neural learner" in str(comparison)
    assert len({id(comparison[method].runs[0].policy.parameters["critic"]) for method in methods}) == 1


def test_with_continuous_actions_each_goal_suggests_one_and_values_the_others():
    world = OneStep(lambda x, action: -((action[0] - x - np.array([-2, 0.5, 2])) ** 2), spaces.Box(-4, 4, (1,)))
    policy = th.train(world, "worst-unhappiness", steps=3000, seed=0, eval_steps=0).policy
    why = policy.explain([0.5])
    assert [why.wishes[goal][0][0] for goal in why.wishes] == pytest.approx([-1.5, 1, 2.5], abs=0.6)
    assert why.action == why.wishes["goal 1"][0] == policy.act([0.5])  # the others' would cost 16
    assert list(why.losses.values()) == pytest.approx([6.25, 0, 2.25], abs=2.5)


@pytest.mark.parametrize("method", ["w-learning", "w-learning-stochastic", "collective-w-learning"])
def test_the_goal_with_more_at_stake_learns_to_lead(method):
    policy = th.train(tug(), method, learner="neural", steps=2000, w_after=800, seed=0, eval_steps=0).policy
    assert [policy.explain([x]).leader for x in (-0.8, -0.4, 0.4, 0.8)] == ["goal 1"] * 2 + ["goal 0"] * 2
    if method == "w-learning":
        claims = (policy.options(np.array([0.5]), None).features * policy.parameters["w"]).sum(axis=1)
        assert claims == pytest.approx([2.5, 1.5], abs=0.3)


def test_w_on_a_network_resumes_as_if_unbroken(tmp_path, monkeypatch):
    def stop(share):
        if share > 0.75:
            raise CancelledError

    monkeypatch.setattr(Slot, "due", lambda slot, share: share >= slot._saved_share + 0.1)
    options = {"method": "w-learning", "steps": 2000, "w_after": 300, "seed": 0, "eval_steps": 0}
    with pytest.raises(CancelledError):
        th.train(tug(5), out=tmp_path, progress=stop, **options)
    resumed, unbroken = (th.train(tug(5), out=out, **options).policy for out in (tmp_path, None))
    assert np.array_equal(resumed.parameters["w"], unbroken.parameters["w"])
    assert th.load(tmp_path / "policy.safetensors").act([0.9] * 5) == unbroken.act([0.9] * 5) == 0


@pytest.mark.parametrize("method", ["collective", "w-learning"])
def test_strengths_are_tuned_on_a_network(method):
    options = {"steps": 800, "trials": 16, "best": [3, 3], "lottery": False, **QUICK, "curves": False}
    tuned = th.tune(
        tug(5), method, objective=lambda returns: returns["goal 1"], eval_steps=options.pop("eval_steps"), **options
    )
    assert tuned.before.mean < 1.5 < 1.8 < tuned.after.mean


def test_an_agent_changes_its_goals_on_a_network():
    agent = th.Agent(["a", "b"], 2, "w-learning", learner="neural", w_after=150, steps=400, gamma=0, seed=0)

    def live(steps, pay):
        for _ in range(steps):
            agent.observe(pay(agent.act(0)), 0)

    live(400, lambda action: [action, 2 * (1 - action)])
    assert agent.policy().act(0) == 0
    agent.remove_goal("b")
    live(10, lambda action: [action])
    assert agent.policy().act(0) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "hierarchical"}, "overall score"),
        ({"method": "collective", "bootstrap": "shared"}, "shared actions"),
        ({"method": "w-learning", "goals": [th.Goal("a", actions=[0]), "b"]}, "actions of their own"),
    ],
)
def test_what_networks_cannot_serve_is_refused(options, cause):
    with pytest.raises(th.InputError, match=cause):
        th.train(tug(), learner="neural", **options)
