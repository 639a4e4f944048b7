import gymnasium
import mo_gymnasium
import numpy as np
import pytest

import townhall as th

pytestmark = pytest.mark.filterwarnings("ignore:.*precision lowered")


def one_choice(*outcomes):
    following = np.ones((2, len(outcomes), 1), int)
    return th.TableWorld(following, following, [outcomes] * 2, terminal=[1], goals=["fun", "price"])


def test_each_point_of_a_concave_front_has_a_policy_that_gets_it():
    env = mo_gymnasium.make("deep-sea-treasure-concave-v0")
    front = th.front(env, steps=5000, gamma=0.99, seed=0)
    assert front.kind == "complete"
    assert front.returns == pytest.approx(np.array(env.unwrapped.pareto_front(0.99)), abs=1e-4)
    for policy, promised in zip(front.policies, front.returns, strict=True):
        policy.reset()
        observation, got, discount, ended = env.reset()[0], 0, 1, False
        while not ended:
            observation, reward, ended, _, _ = env.step(policy.act(observation))
            got, discount = got + discount * reward, discount * 0.99
        assert got == pytest.approx(promised, abs=1e-4)


def test_costs_stay_in_their_own_units():
    front = th.front(one_choice([1, 2], [3, 5], [2, 6]), minimize=["price"], reference={"fun": 0, "price": 10})
    assert front.returns.tolist() == [[1, 2], [3, 5]]
    assert [policy.act(0) for policy in front.policies] == [0, 1]
    assert (front.best.tolist(), front.hypervolume) == ([3, 2], 1 * 8 + 2 * 5)
    assert 2 < front.compromise[1] < 5


def test_a_goal_that_never_varies_leaves_a_volume():
    front = th.front(one_choice([1, 7], [3, 7]))
    assert (front.returns.tolist(), front.hypervolume) == ([[3, 7]], pytest.approx(1.1))


def test_a_world_with_chance_gives_the_convex_part():
    random = np.random.default_rng(0)
    table = random.integers(6, size=(6, 2, 2)), random.dirichlet([1, 1], (6, 2)), random.random((6, 2, 2))
    assert th.front(th.TableWorld(*table)).kind == "convex part"


class Dial(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(0, 1, (1,)), gymnasium.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.random(1, np.float32), {}

    def step(self, action):
        return self.reset()[0], [[1, 0], [0, 1], [-1, -1]][action], True, False, {}


def test_without_a_model_it_gives_the_best_found():
    front = th.front(Dial(), steps=4000, seed=0)
    assert front.kind == "best found"
    assert front.returns.max(axis=0) == pytest.approx([1, 1], abs=0.1)  # a candidate may keep a little chance
    for policy, measured in zip(front.policies, front.returns, strict=True):
        got = [Dial().step(policy.act(seen))[1] for seen in np.linspace([0], [1], 300, dtype=np.float32)]
        assert np.mean(got, axis=0) == pytest.approx(measured, abs=0.15)
    with pytest.raises(th.InputError, match="more steps"):
        th.front(Dial(), steps=2, seed=0)
