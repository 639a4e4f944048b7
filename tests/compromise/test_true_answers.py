"""Awkward worlds with known answers, in which the default must be right, or say that it does not know."""

import json

import numpy as np
import pytest
from gymnasium import spaces
from known_worlds import alike_but_risky, claims, known_world
from small_worlds import Scripted, line, one_state

import townhall as th
from townhall.core.intervals import extremes_of, margins_of
from townhall.core.scores import Score
from townhall.core.statistics import Statistics, count_step
from townhall.io.storing import json_text
from townhall.learners.model_based.estimation import shrink

QUICK = {"steps": 12_000, "eval_steps": 4_000}


def one_place(pay, actions=2, limit=None):
    """`pay(env, action)` gives the rewards. The observation never changes."""
    return Scripted(
        lambda env, a: (0, pay(env, a), False, env.age == limit, {}), spaces.Discrete(1), spaces.Discrete(actions)
    )


def share_of(policy, action, episodes=2000):
    taken = []
    for _ in range(episodes):
        policy.reset()
        taken.append(policy.act(0) == action)
    return np.mean(taken)


def test_claims_hold_in_a_sample_of_generated_worlds():
    said = [claims(known_world(seed), seed, **QUICK) for seed in range(16)]
    assert not any(each["false proof"] for each in said)
    assert not any(each["called better"] and each["truly worse"] for each in said)
    assert any(each["exact"] for each in said)
    assert np.mean([each["called better"] for each in said]) > 0.25  # saying nothing would be true too
    assert np.mean([flag for each in said for flag in each["held"] + each["findings held"]]) >= 0.92


@pytest.mark.parametrize("states", [8, 60])
def test_luck_in_one_state_is_not_taken_for_safety(states):
    worst = [
        claims(alike_but_risky(states, 0.004), seed, steps=25_000, eval_steps=0)["true worst"] for seed in range(5)
    ]
    assert max(worst) <= 0.5


def test_a_crash_that_is_a_state_of_its_own_is_shared_too():
    def move(env, action):
        cost, crashed = -500.0 * (env.state == 40), action == 2 and env.state < 40 and env.np_random.random() < 0.004
        env.state = 40 if crashed else int(env.np_random.integers(40))
        return env.state, [(0, 0.9, 1)[action], cost], False, env.age == 50, {}

    for seed in range(3):
        policy = th.train(
            Scripted(move, spaces.Discrete(41), spaces.Discrete(3)), steps=25_000, seed=seed, eval_steps=0
        ).policy
        assert np.mean([policy.act(state) == 2 for state in range(40)]) < 0.2  # chance's is a third


@pytest.mark.parametrize("seed", range(3))
def test_a_goal_that_is_hard_to_measure_keeps_what_chance_gives_it(seed):
    world = one_place(lambda env, a: [a, -100.0 * (env.np_random.random() < 0.006 * (1 + a))], limit=40)
    run = th.train(world, seed=seed, **QUICK)
    assert run.result.totals[0] < 0.56 * 40
    assert run.result.verdict != "better than chance"


def test_an_undetermined_goal_is_printed_as_such_and_never_as_happy():
    run = th.train(one_place(lambda env, a: [a, env.np_random.normal()], limit=5), seed=0, **QUICK)
    assert np.isnan(run.unhappiness[1]) and np.isnan(run.findings.unhappiness()[1])
    assert "cannot yet be told from chance: goal 1." in str(run)
    assert json.loads(json_text(run.to_dict()))["results"]["compromise"]["unhappiness"][1] is None


@pytest.mark.parametrize("allowed", [1, 3])
def test_hidden_state_in_an_endless_world_is_found_out(allowed):
    def pay(env, action):
        env.heat = (getattr(env, "heat", 0) + 1) * action
        return [1 if not action else 3 if env.heat <= allowed else -9]

    run = th.train(one_place(pay), seed=0, **QUICK)
    assert run.returns[0] > 0.99
    assert not run.findings.exact and "for the model" not in str(run)


def test_only_a_deterministic_world_with_nothing_left_to_try_is_proved():
    assert th.train("fruit-tree-v0", steps=5000, seed=0, eval_steps=0).findings.exact
    assert not th.train("fruit-tree-v0", steps=300, seed=0, eval_steps=0).findings.exact
    assert not th.train(line(), steps=20_000, seed=0, eval_steps=0).findings.exact


def test_a_result_that_fresh_episodes_belie_says_so_first_and_claims_nothing():
    world = one_place(lambda env, a: [a if env.steps <= 2000 else 1 - a], limit=5)
    run = th.train(world, steps=2000, seed=0, eval_steps=500)
    assert str(run).startswith("What compromise expected and what fresh episodes gave disagree")
    assert "measured below chance: reward" in str(run)
    assert (run.findings.exact, run.comparison.measure.kinds, run.result.verdict) == (
        False,
        ("best found",),
        "worse than chance",
    )


def test_an_id_gets_a_learner_that_generalises_and_constant_actions_are_tried():
    class Visitors(Scripted):
        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.state = self.np_random.integers(10**8, size=1)
            return self.state, {}

    def pay(env, action):
        return env.state, [(1, 0), (0, 1), (0.75, 0.75)][action], False, env.age == 10, {}

    run = th.train(
        Visitors(pay, spaces.Box(0, 10**8, (1,), np.int64), spaces.Discrete(3)),
        gamma=1,
        seed=0,
        steps=6000,
        eval_steps=1000,
    )
    assert run.policy.about["learner"] != "model-based"
    assert (run.returns.tolist(), run.comparison.measure.best.tolist()) == ([7.5, 7.5], [10, 10])


def test_a_far_end_is_found():
    def walk(env, action):
        env.state = max(env.state + 2 * action - 1, 0)
        return env.state, [env.state == 250, -action / 100], env.state == 250, env.age == 500, {}

    run = th.train(Scripted(walk, spaces.Discrete(251)), seed=0, steps=20_000, eval_steps=2000)
    assert run.comparison.measure.best[0] == pytest.approx(0.99**249)
    assert run.worst == pytest.approx(0.65, abs=0.03)


def test_a_payoff_at_the_end_of_a_long_episode_counts_and_the_discount_is_mentioned():
    def wait(env, action):
        env.lane = action if env.age == 1 else env.lane
        over = env.age == 600
        return env.age + 600 * env.lane, [env.age == 1 and action == 0, over and env.lane], over, False, {}

    run = th.train(
        Scripted(wait, spaces.Discrete(1201)), gamma=0.96, seed=0, steps=30_000, eval_steps=3000, lottery=True
    )
    assert run.unhappiness == pytest.approx([1, 1], abs=1e-4)
    assert run.result.totals == pytest.approx([0.5, 0.5])
    assert "counts for under 1%" in str(run)
    assert "under 1%" not in str(th.train(one_state(np.eye(2), max_steps=50), seed=0))


@pytest.mark.parametrize("offset", [0, 1, -1e4])
def test_adding_a_constant_to_a_reward_changes_nothing(offset):
    world = one_place(lambda env, a: [1 + a / 4, offset - (0.0002, 0.003)[a]], limit=1)
    assert share_of(th.train(world, steps=2000, seed=0, eval_steps=0).policy, 1) == pytest.approx(0.5, abs=0.04)


def test_an_event_that_was_never_seen_leaves_an_interval():
    def scored(rewards):
        statistics = Statistics.zeros([1.0])
        for reward in rewards:
            count_step(statistics, np.array([reward], float), True)
        return Score.of(statistics)

    lucky, other = scored([0] * 300), scored([0] * 99 + [-1000])
    below, above = margins_of(lucky, True, extremes_of([lucky, other], True))[:, 0]
    assert (below, above) == (pytest.approx(1000 * 3.69 / 300, rel=0.1), 0)  # the exact Poisson limit
    assert margins_of(lucky, True, extremes_of([lucky], True)).all()


def test_each_member_of_a_lottery_is_scored_however_small_its_share():
    run = th.train(
        one_state([[1, 0], [0, 1]], max_steps=1), lottery=True, floors=[0.9999, None], seed=0, eval_steps=100
    )
    assert min(member.episodes for member in run.result.runs[0].score.members) >= 25
    assert run.returns == pytest.approx([0.9999, 0.0001])


def one_decision(*outcomes):
    """The first action settles the day. A second step follows, so that drawing at each step is a lottery too."""
    count = len(outcomes)
    following = np.r_[[np.arange(1, count + 1)], np.full((count + 1, count), count + 1)][:, :, None]
    rewards = np.zeros((count + 2, count, 2))
    rewards[1:-1] = np.array(outcomes)[:, None]
    return th.TableWorld(following, np.ones(following.shape), rewards, terminal=[count + 1])


def test_by_default_no_day_is_given_away():
    # Chance seldom takes the last action, which leaves the house cold, but a lottery would one day in five.
    world = one_decision([0, 1], [0.1, 0.97], *[[0, 0.8]] * 40, [1, 0])
    default, mixed = (th.train(world, gamma=1, seed=0, eval_steps=0, lottery=lottery) for lottery in (None, True))
    assert share_of(mixed.policy, 42) > 0.1
    assert share_of(default.policy, 42) < 0.05
    gain = default.findings.unhappiness().max() - mixed.findings.unhappiness().max()
    assert f"lottery=True would gain {gain:.2f}" in str(default)


@pytest.mark.parametrize(("middle", "draws"), [(0.49, False), (0.4, True)])
def test_by_default_it_draws_only_if_that_gains_enough_and_then_step_by_step(middle, draws):
    found = th.train(one_state([[1, 0], [0, 1], [middle] * 2], max_steps=1), seed=0, eval_steps=0).findings
    assert (found.stepwise, found.shares.tolist()) == (draws, [1])
    assert found.achieved == pytest.approx([0.5 if draws else middle] * 2)


def test_reported_unhappiness_leaves_priorities_out():
    comparison = th.compare(one_state(np.eye(2), max_steps=1), ["compromise"], priorities=[5, 1], seeds=2, seed=0)
    assert comparison["random"].worst.mean == pytest.approx(1, abs=0.02)
    assert comparison["compromise"].unhappiness.mean == pytest.approx([1 / 3, 5 / 3], abs=0.02)
    assert comparison["compromise"].worst.mean == pytest.approx(5 / 3, abs=0.02)


def in_contexts(contexts, pays, steps):
    agent, random, right = th.Agent(["click"], 3, gamma=0, seed=0), np.random.default_rng(0), []
    seen = random.integers(contexts, size=steps + 1).tolist()
    for context, following, luck in zip(seen, seen[1:], random.random(steps), strict=False):
        right.append(agent.act(context) == context % 3)
        agent.observe(float(luck < pays[right[-1]]), following)
    return agent, right


def test_an_agent_exploits_more_as_it_learns():
    right = in_contexts(5, (0.1, 0.5), 100_000)[1]
    assert np.mean(right[:2000]) < 0.5 < 0.9 < np.mean(right[-20_000:])


def test_an_agent_honours_gamma_without_episodes():
    def choice(gamma):
        """Action 1 pays a little now, and leads to a step that costs more."""
        agent, state = th.Agent(["a"], 2, gamma=gamma, seed=0), 0
        for _ in range(500):
            action = agent.act(state)
            reward, state = (-3, 0) if state else (action, action)
            agent.observe(reward, state)
        return agent.policy().act(0)

    assert (choice(0), choice(0.9)) == (1, 0)
    policy = in_contexts(50, (0, 1), 5000)[0].policy()
    assert [policy.act(context) for context in range(50)] == [context % 3 for context in range(50)]


def test_rewards_of_overridden_actions_are_not_credited_to_the_policy_on_trial():
    def findings(overridden):
        agent = th.Agent(["a"], 2, gamma=1, steps=4000, seed=0, learner="tabular")
        for seen in np.random.default_rng(0).random(4000).tolist():
            action = agent.act(seen)
            done = int(seen < 0.9) if overridden else action
            agent.observe(float(done == 0), seen, terminated=True, action=done)
        return agent.policy()

    policy = findings(overridden=True)
    got = np.mean([policy.act(seen) == 0 for seen in np.linspace(0, 1, 200)])
    assert policy.findings is None or policy.findings.achieved[0] == pytest.approx(got, abs=0.1)
    assert findings(overridden=False).findings.achieved[0] == 1


def test_known_traps_do_not_make_safe_states_look_risky_but_one_crash_does():
    def estimates(crashes):
        counts, means = np.full(50, 130.0), np.r_[crashes, np.zeros(50 - len(crashes))] / 130
        return shrink(counts, means, counts * means * (1 - means))[0]

    assert estimates([13, 12]).tolist() == [13 / 130, 12 / 130] + [0] * 48
    assert estimates([1, 1]) == pytest.approx(2 / 130 / 50)
