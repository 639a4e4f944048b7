import numpy as np
import pytest
from small_worlds import one_state

import townhall as th
from townhall.learners.tabular.methods import LED, METHODS

LEADING = [name for name, method in METHODS.items() if method.family == LED]
# Goal g wants action g. Obeying 0 costs the others 1 and 4; obeying 1 costs 2 and 4; obeying 2 costs 3 and 1.
REWARDS = np.array([[3.0, 0, 0], [1, 1, 0], [0, 0, 4]])


def trained(method, rewards=REWARDS, **options):
    return th.train(one_state(rewards), method, **{"gamma": 0, "steps": 4000, "seed": 0, "eval_steps": 0} | options)


def w_of(policy):
    w = policy.batch.learners.w[0]
    return w[w[:, 1] > 0, 0]


@pytest.mark.parametrize("method", ["w-learning", "w-learning-full"])
@pytest.mark.parametrize("gamma", [0, 0.5])
@pytest.mark.parametrize("seed", range(4))
def test_w_converges_to_the_true_losses(method, gamma, seed):
    policy = trained(method, gamma=gamma, seed=seed).policy
    assert policy.explain(0).leader == "goal 2"
    assert w_of(policy) == pytest.approx([3, 1, 4], abs=0.01)


def test_w_averages_noisy_losses_and_skips_exploring_steps():
    goals = [th.Goal("steady", strength=10), th.Goal("noisy")]
    agent = th.Agent(goals, 3, "w-learning", gamma=0, steps=40_000, explorer=th.EpsilonGreedy(0.5), seed=0)
    noise = np.random.default_rng(0).normal(0, 0.3, 40_000)
    for extra in noise:
        action = agent.act(0)
        agent.observe([action == 0, [0, 2, -50][action] + extra], 0)
    assert w_of(agent.policy())[-1] == pytest.approx(2, abs=0.05)  # exploring steps would pull it toward 52


def test_w_waits_for_q():
    assert len(w_of(trained("w-learning", w_after=10**6).policy)) == 0


def test_collective_w_is_the_loss_that_a_leader_causes():
    policy = trained("collective-w-learning").policy
    assert w_of(policy) == pytest.approx([5, 6, 4])
    assert policy.act(0) == 2


def test_the_switch_obeys_the_goal_that_serves_the_score():
    policy = trained("hierarchical", score=lambda step: float(step.action == 1)).policy
    assert (policy.explain(0).leader, trained("hierarchical").policy.explain(0).leader) == ("goal 1", "goal 2")


def test_stochastic_w_shares_the_lead_and_then_cools():
    agent = th.Agent(
        list("abc"), 3, "w-learning-stochastic", gamma=0, steps=6000, w_after=0, explorer=th.Greedy(initial=9), seed=0
    )
    taken = []
    for _ in range(6000):
        taken.append(agent.act(0))
        agent.observe(REWARDS[taken[-1]], 0)
    assert np.mean(np.equal(taken[100:600], 2)) < 0.7 < 0.97 < np.mean(np.equal(taken[-500:], 2))


@pytest.mark.parametrize("method", LEADING)
def test_goals_that_share_no_actions(method):
    goals = [th.Goal("eat", actions=["bite", "sniff"]), th.Goal("flee", actions=["run", "hide"])]
    paid = {"bite": (1, 0), "sniff": (0.2, 0), "run": (0, 3), "hide": (0, 1)}
    agent = th.Agent(goals, method=method, gamma=0, steps=2000, seed=0)
    for _ in range(2000):
        agent.observe(paid[agent.act(0)], 0)
    why = agent.policy().explain(0)
    assert (why.action, why.wishes) == ("run", {"eat": ["bite"], "flee": ["run"]})
    assert np.isneginf(why.values[:2, 1]).all()


@pytest.mark.parametrize("method", [name for name in METHODS if name not in (*LEADING, "random")])
def test_other_methods_name_those_that_need_no_shared_actions(method):
    with pytest.raises(th.InputError, match=f"{method} needs every goal.*w-learning, .*hierarchical"):
        th.Agent([th.Goal("a", actions=[0]), th.Goal("b", actions=[1])], method=method)


def test_compare_leaves_out_methods_that_need_shared_actions():
    goals = [th.Goal(f"goal {goal}", actions=[goal]) for goal in range(3)]
    assert list(th.compare(one_state(REWARDS), goals=goals, steps=200, seeds=1, seed=0).results) == [
        *(name for name in LEADING if name != "w-learning-full"),
        "random",
    ]
