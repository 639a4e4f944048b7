"""The compromise on networks, from end to end, in worlds whose answers are known."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import townhall as th
from townhall.core.mixture import Constant


class Valve(gym.Env):
    """One goal wants the flow 2 below the demand, and the other 2 above. The fair flow is the demand itself."""

    goal_names = "low", "high"
    observation_space = spaces.Box(12, 18, (1,))

    def __init__(self, high=20.0):
        self.action_space = spaces.Box(10.0, high, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.demand = self.np_random.uniform(12, 18, 1).astype(np.float32)
        return self.demand, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.demand, -((action[0] - self.demand[0] + np.array([2, -2])) ** 2), True, False, {}


@pytest.fixture(scope="module")
def valve():
    return th.train(Valve, steps=4000, seed=0, eval_steps=500)


def test_a_continuous_action_lands_between_what_two_goals_want(valve):
    assert [valve.policy.act([demand])[0] for demand in (13.0, 15.0, 17.0)] == pytest.approx([13, 15, 17], abs=0.5)
    assert valve.findings.random == pytest.approx([-15.3, -15.3], rel=0.25)  # 100/12 + 36/12 + 4
    assert valve.worst == pytest.approx(4 / 15.3, abs=0.1)


def test_each_goal_suggests_its_own_continuous_action(valve):
    why = valve.policy.explain([15.0])
    assert [why.wishes[goal][0][0] for goal in ("low", "high")] == pytest.approx([13, 17], abs=0.7)
    assert list(why.losses.values()) == pytest.approx([4, 4], abs=2)
    episode = th.explain(valve.policy, Valve)
    assert f"[{episode[0].explanation.action[0]:.3g}]" in str(episode)


def test_a_constant_continuous_action_is_explained_by_its_adviser(valve, tmp_path):
    Constant(valve.policy.spec, {"action": [13.0]}, valve.policy).save(tmp_path / "constant")
    why = th.load(tmp_path / "constant").explain([15.0])
    assert why.action.tolist() == [13.0]
    assert list(why.losses.values()) == pytest.approx([0, 16], abs=3)


def test_a_continuous_policy_is_saved_and_knows_its_bounds(valve, tmp_path):
    valve.policy.save(tmp_path / "valve")
    assert th.load(tmp_path / "valve").act([14.0]) == valve.policy.act([14.0])
    with pytest.raises(ValueError, match="bounds"):
        th.evaluate(valve.policy, Valve(high=30.0))


def test_compare_runs_what_fits_continuous_actions_and_reports_it(tmp_path):
    comparison = th.compare(Valve, seeds=1, steps=600, seed=0, eval_steps=100, curves=True, out=tmp_path / "out")
    assert list(comparison.results) == [
        "compromise",
        "worst-unhappiness",
        "collective",
        "w-learning",
        "monolithic",
        "random",
    ]
    comparison.report(tmp_path / "report.html")
    assert "neural" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: th.train(Valve(high=np.inf)), r"no bounds.*env\.action_space = "),
        (lambda: th.train(Valve, "hierarchical"), "hierarchical needs a list of actions"),
        (lambda: th.train(Valve, learner="tabular"), "tabular learner needs a list of actions"),
        (lambda: th.Agent([th.Goal("own", values=len)], Valve().action_space), "continuous actions have no list"),
        (lambda: th.Agent(["a"], Valve().action_space).act([1.0], legal=[True]), "cannot be masked"),
    ],
)
def test_what_continuous_actions_rule_out_is_refused(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()


def test_an_agent_learns_from_the_continuous_action_that_was_really_taken():
    env, random = Valve(), np.random.default_rng(0)
    agent = th.Agent(env.goal_names, env.action_space, steps=1500, seed=0)
    for step in range(1500):
        agent.act(seen := env.reset(seed=step)[0])
        done = random.uniform(10, 20, 1).astype(np.float32)
        agent.observe(env.step(done)[1], seen, terminated=True, action=done)
    assert agent.policy().act([15.0])[0] == pytest.approx(15, abs=0.7)
    agent.act(seen)
    with pytest.raises(ValueError, match=r"from \[10.0\] to \[20.0\]"):
        agent.observe([0, 0], seen, action=[21.0])


def test_wide_and_mixed_observations_are_learned():
    random, agent = np.random.default_rng(0), th.Agent(["right"], 3, gamma=0, steps=2000, seed=0)

    def look():
        return {"word": str(random.choice(["a", "b", "c"])), "id": int(random.integers(10**9)), "x": random.random(40)}

    for _ in range(2000):
        action = agent.act(seen := look())
        agent.observe([action == "abc".index(seen["word"])], seen, terminated=True)
    policy = agent.policy()
    assert np.mean([policy.act(seen) == "abc".index(seen["word"]) for seen in (look() for _ in range(100))]) > 0.95


@pytest.mark.parametrize(
    ("look", "options", "learner"),
    [
        (lambda random: random.random(), {}, "neural"),
        (lambda random: int(random.integers(10**9)), {}, "neural"),
        (lambda random: random.random(), {"bins": 4}, "tabular"),
        (lambda random: float(random.integers(3)), {}, "model-based"),
    ],
)
def test_the_learner_suits_the_observations(look, options, learner):
    random, agent = np.random.default_rng(0), th.Agent(["a", "b"], 2, seed=0, **options)
    for _ in range(300):
        action = agent.act(look(random))
        agent.observe([action, -action], None, terminated=True)
    assert agent.policy().about["learner"] == learner


class Slope(gym.Env):
    """The top pays, and is 40 steps up. Any other action slides back by three, so chance stays near the bottom."""

    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.height = self.age = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        up = action == self.height // 10 % 2  # the way up changes, so no constant action finds it
        self.height, self.age = self.height + 1 if up else max(self.height - 3, 0), self.age + 1
        return np.float32([self.height / 40]), float(self.height == 40), self.height == 40, self.age == 100, {}


def test_exploring_finds_a_reward_that_chance_never_would():
    findings = th.train(Slope, steps=12_000, seed=0, eval_steps=0).findings
    assert (findings.random[0], findings.achieved[0]) == pytest.approx((0, 0.99**39))
