import numpy as np
import pytest
from small_worlds import Scripted, one_state, random_table, values_of

import townhall as th
from townhall.rules.arbiters import ARBITERS

ALWAYS = th.EpsilonGreedy(1.0)


def learned(world, method="worst-unhappiness", **options):
    return th.train(world, method, **{"seed": 0, "eval_steps": 0, "explorer": ALWAYS} | options).policy


def value_iteration(world, gamma, following=None):
    """Each goal's own optimal Q, or with `following`, the Q of the action that it picks from all the values."""
    q = np.zeros(world.rewards.shape)
    legal = np.ones(q.shape[:2], bool) if world.legal is None else world.legal
    for _ in range(500):
        open_to = np.where(legal[..., None], q, -np.inf)
        ahead = open_to.max(axis=1) if following is None else q[np.arange(len(q)), following(open_to)]
        ahead[world.terminal] = 0
        q = world.rewards + gamma * (world.probabilities[..., None] * ahead[world.next_states]).sum(axis=2)
    return q


@pytest.mark.parametrize("step_size", [None, th.Polynomial(0.7), 0.005, "sample-average"])
def test_q_learning_meets_value_iteration(step_size):
    world = random_table(outcomes=3)
    policy = learned(world, gamma=0.5, steps=400_000, step_size=step_size)
    assert values_of(policy, 6) == pytest.approx(value_iteration(world, 0.5), abs=0.03)
    assert values_of(policy, 6) != pytest.approx(value_iteration(world, 0.55), abs=0.03)


def test_terminal_states_masks_and_a_start_distribution():
    legal = np.random.default_rng(1).random((6, 3)) < 0.6
    legal[:, 0] = True
    world = random_table(seed=3, legal=legal, terminal=[5], start=[0.2] * 5 + [0], max_steps=4)
    policy = learned(world, gamma=0.8, steps=400_000, step_size=th.Polynomial(0.75))
    values, exact = values_of(policy, 5), value_iteration(world, 0.8)[:5]
    assert values[legal[:5]] == pytest.approx(exact[legal[:5]], abs=0.05)
    assert np.isneginf(values[~legal[:5]]).all()
    unmasked = value_iteration(random_table(seed=3, terminal=[5]), 0.8)[:5]
    assert values[legal[:5]] != pytest.approx(unmasked[legal[:5]], abs=0.05)


def test_shared_bootstrapping_values_what_the_arbiter_will_do():
    world = random_table(seed=2)
    shared = value_iteration(world, 0.7, lambda q: q.sum(axis=2).argmax(axis=1))
    values = values_of(learned(world, "collective", gamma=0.7, steps=400_000, bootstrap="shared"), 6)
    assert values == pytest.approx(shared, abs=0.05)
    assert values != pytest.approx(value_iteration(world, 0.7), abs=0.05)


@pytest.mark.parametrize(("flags", "value"), [((False, True), 10), ((True, False), 1), ((True, True), 1)])
def test_only_termination_stops_bootstrapping(flags, value):
    world = Scripted(lambda env, action: (0, 1.0, *flags, {}))
    assert learned(world, gamma=0.9, steps=2000, step_size=0.5).explain(0).values == pytest.approx(value)


def test_a_table_bootstraps_through_its_time_limit():
    policy = learned(one_state([[1.0]], max_steps=3), gamma=0.9, steps=2000, step_size=0.5)
    assert policy.explain(0).values == pytest.approx(10)


@pytest.mark.parametrize(
    ("step_size", "value"), [("sample-average", 4.0), (0.5, 4.25), (th.Polynomial(0.5), 4.9071), (1, 6.0)]
)
def test_step_sizes_by_hand(step_size, value):
    agent = th.Agent(["only"], 1, "collective", gamma=0, step_size=step_size)
    for reward in 2, 4, 6:
        agent.act(0)
        agent.observe(reward, 0)
    assert agent.policy().explain(0).values.item() == pytest.approx(value, abs=1e-3)


def test_strengths_move_the_choice_but_not_the_values():
    world = one_state([[1.0, 0.0], [0.0, 2.0]])
    equal, loud = (learned(world, gamma=0.5, steps=5000, strengths=strengths) for strengths in (None, [3, 1]))
    assert (equal.act(0), loud.act(0)) == (1, 0)
    assert loud.explain(0).values == pytest.approx(equal.explain(0).values)


def test_a_cost_is_minimised():
    world = one_state([[1.0], [5.0]], goals=["cost"])
    assert [learned(world, gamma=0, steps=100, minimize=costs).act(0) for costs in ([], ["cost"])] == [1, 0]


@pytest.mark.parametrize("method", ARBITERS)
def test_learning_decides_as_decide_does(method):
    rewards = np.random.default_rng(5).random((5, 3))
    policy = learned(one_state(rewards), method, gamma=0, steps=500)
    possible = {th.decide(rewards, method, seed=seed).action for seed in range(30)}
    assert {policy.act(0) for _ in range(60)} == possible


def test_monolithic_learns_the_weighted_sum_or_the_score():
    world = one_state([[1.0, 0.0], [0.0, 2.0]])
    assert learned(world, "monolithic", gamma=0, steps=99, strengths=[3, 1]).explain(0).values.ravel().tolist() == [
        3,
        2,
    ]
    scored = learned(world, "monolithic", gamma=0, steps=99, score=lambda step: -7.0 * step.action)
    assert scored.explain(0).values.ravel().tolist() == [0, -7]


def test_an_optimistic_start_explores_where_plain_greed_does_not():
    world = one_state([[1.0], [2.0], [3.0]])

    def picks(explorer):
        return {learned(world, gamma=0, steps=50, explorer=explorer, seed=seed).act(0) for seed in range(40)}

    assert picks(th.Greedy(initial=10)) == {2}
    assert picks(th.Greedy()) == {0, 1, 2}


@pytest.mark.parametrize("method", [*ARBITERS, "w-learning", "hierarchical", "monolithic", "compromise"])
@pytest.mark.parametrize("explorer", [th.EpsilonGreedy(0.5), th.Softmax(10)])
def test_every_legal_action_is_explored_and_no_other(method, explorer):
    agent, taken = th.Agent(["a", "b"], 4, method, explorer=explorer, gamma=0.5, seed=0), []
    for _ in range(400):
        taken.append(agent.act(0, [True, False, True, True]))
        agent.observe([taken[-1], -taken[-1]], 0)
    assert set(taken) == {0, 2, 3}
    assert 1 not in {agent.policy().act(0) for _ in range(5)}


def test_ties_are_uniform():
    policy = learned(Scripted(lambda env, action: (0, 0.0, False, False, {})), steps=50)
    assert np.mean([policy.act(0) for _ in range(4000)]) == pytest.approx(0.5, abs=0.03)
