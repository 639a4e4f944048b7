"""The default method where states can be counted, as users call it."""

import gymnasium
import mo_gymnasium
import numpy as np
import pytest

import townhall as th

pytestmark = pytest.mark.filterwarnings("ignore:.*precision lowered")
BEST, RANDOM = np.array([19.778, -1]), np.array([2.621, -8.010])


class Counted(gymnasium.Wrapper):
    def __init__(self, pay=lambda reward: reward, name="deep-sea-treasure-v0"):
        super().__init__(mo_gymnasium.make(name))
        self.pay, self.steps = pay, 0

    def step(self, action):
        self.steps += 1
        observation, reward, *rest = self.env.step(action)
        return observation, self.pay(reward.astype(float)), *rest


def played(env, gamma=0.99, **options):
    """What the learned policy gets in real episodes, in the environment's own rewards."""
    policy = th.train(env, steps=5000, gamma=gamma, seed=1, eval_steps=0, **{"lottery": True} | options).policy
    assert env.steps <= 5000
    total = 0
    for _ in range(300):
        policy.reset()
        observation, discount, ended, cut = env.reset()[0], 1, False, False
        while not (ended or cut):
            observation, reward, ended, cut, _ = env.env.step(policy.act(observation))
            total, discount = total + discount * reward.astype(float), discount * gamma
    return total / 300


def worst(returns):
    return ((BEST - returns) / (BEST - RANDOM)).max()


def test_it_reaches_the_optimum_whatever_the_units_and_bystanders():
    got = played(Counted())
    assert worst(got) == pytest.approx(0.527, abs=0.015)
    assert played(Counted(lambda reward: reward * [1000, 0.001])) == pytest.approx(got)
    assert played(Counted(lambda reward: [*reward, 0])) == pytest.approx(got)
    assert played(Counted(lambda reward: reward * [1, -1]), minimize=["time"]) == pytest.approx(got)


def test_one_goal_gets_its_best():
    assert played(Counted(lambda reward: reward[0]))[0] == pytest.approx(BEST[0], abs=1e-3)


def test_undiscounted_episodes():
    assert played(Counted(lambda reward: reward @ [1, 0.1]), gamma=1) == pytest.approx([23.7, -19])


def test_a_floor_is_met_or_its_shortfall_reported():
    assert played(Counted(), floors={"treasure": 15})[0] == pytest.approx(15, abs=0.05)
    run = th.train(Counted(), steps=5000, seed=0, eval_steps=0, floors={"treasure": 25})
    assert run.findings.shortfall == pytest.approx([25 - BEST[0], 0], abs=1e-3)


def test_the_best_plain_policy_goes_by_the_measure_in_force():
    name = "deep-sea-treasure-concave-v0"
    assert played(Counted(name=name), lottery=False)[0] == pytest.approx(5 * 0.99**6)
    unlimited = {"best": [103.48, -1], "random": [1.823, -8.010]}
    assert played(Counted(name=name), lottery=False, **unlimited)[0] == pytest.approx(8 * 0.99**7)


class Commute(gymnasium.Env):
    """Never ends. Staying pays one goal at home and the other at work, and moving pays nobody."""

    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return 0, {}

    def step(self, action):
        self.place ^= action
        return self.place, np.eye(2)[self.place] * (1 - action), False, False, {}


def test_one_endless_life_gets_the_promised_average():
    env = Commute()
    policy, place, total = th.train(env, steps=2000, seed=0, eval_steps=0).policy, env.reset()[0], 0
    for _ in range(20_000):
        place, reward, *_ = env.step(policy.act(place))
        total += reward
    assert total / 20_000 == pytest.approx([0.5, 0.5], abs=0.015)
