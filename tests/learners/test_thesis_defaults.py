"""How the one-step rules and W-learning learn and act by default, and what they share."""

from dataclasses import replace

import numpy as np
import pytest
from small_worlds import Scripted, line, one_state, random_table

import townhall as th
from townhall.envs.house import HOUSE_ROBOT
from townhall.learners.tabular.step import TURN
from townhall.rules.arbiters import ARBITERS


def learned(world, method="worst-unhappiness", **options):
    return th.train(world, method, **{"seed": 0, "eval_steps": 0, "gamma": 0} | options).policy


def shares(policy, actions, legal=None):
    return np.bincount([policy.act(0, legal) for _ in range(3000)], minlength=actions) / 3000


def test_a_harmonic_step_size_by_hand():
    agent = th.Agent(["pay"], 1, "collective", gamma=0, step_size=th.Harmonic(3))
    for reward in 8, 0, 7:  # by steps of 1, 3/4 and 3/5
        agent.act(0)
        agent.observe([reward], 0)
    assert agent.policy().explain(0).values.item() == pytest.approx(5)


def test_an_agent_that_kept_other_counts_is_not_restored(tmp_path):
    agent = th.Agent(["pay"], 1, "collective", step_size=0.1)
    agent.act(0), agent.observe([1], 0), agent.save(tmp_path / "agent")
    with pytest.raises(th.InputError, match="another step_size"):
        th.Agent(["pay"], 1, "collective").restore(tmp_path / "agent")


def test_the_goals_take_turns_to_steer_whatever_their_strengths():
    agent = th.Agent(["a", "b"], 2, "collective", gamma=0, strengths=[1, 1e6], explorer=th.TakingTurns(0, initial=9))
    taken = []
    for _ in range(4 * TURN):
        taken.append(agent.act(0))
        agent.observe([1 - taken[-1], taken[-1]], 0)
    assert taken[2 * TURN :] == [0] * TURN + [1] * TURN
    assert agent.policy().act(0) == 1


@pytest.mark.parametrize(("view", "kept"), [((), True), (None, False)])
def test_q_stays_as_it_is_while_w_learns_only_where_a_view_is_narrow(view, kept):
    options = {"goals": ["a", th.Goal("b", view=view)], "gamma": 0.5, "w_after": 500, "explorer": th.TakingTurns(0.5)}
    early, late = (learned(line(), "w-learning", steps=steps, **options).batch.learners for steps in (501, 2000))
    assert (np.array_equal(early.q, late.q), early.w.any(), late.w.any()) == (kept, False, True)


@pytest.mark.parametrize("offset", [0, 1000])
def test_a_goal_of_pure_noise_abstains_and_one_with_a_stake_does_not(offset):
    """The loud goal's rewards are noise alone, which without ties outvotes the other's real preference."""

    def noisy(env, action):
        return 0, [offset + env.np_random.normal(0, 100), action + env.np_random.normal()], False, False, {}

    def served(ties):
        return sum(learned(Scripted(noisy), steps=600, noise_ties=ties, seed=seed).act(0) for seed in range(30))

    assert served(True) >= 29
    assert served(False) <= 22


def test_ties_leave_exact_values_and_untried_actions_alone():
    world = th.TableWorld(np.zeros((1, 3, 1), int), np.ones((1, 3, 1)), [[[-1.0], [-1.001], [5]]], legal=[[1, 1, 0]])
    assert shares(learned(world, steps=200, noise_ties=True), 3).tolist() == [1, 0, 0]


@pytest.mark.parametrize("method", ["worst-unhappiness", "negotiated", "w-learning"])
def test_a_policy_acts_at_random_at_its_rate_and_keeps_that_in_its_file(method, tmp_path):
    learned(one_state([[0.0, 0], [1, 1], [0, 0]]), method, steps=400, random_rate=0.3).save(tmp_path / "policy")
    policy = th.load(tmp_path / "policy")
    assert shares(policy, 3) == pytest.approx([0.1, 0.8, 0.1], abs=0.025)
    assert shares(policy, 3, [False, True, True]) == pytest.approx([0, 0.85, 0.15], abs=0.025)


def test_a_loss_within_the_indifference_counts_as_none(tmp_path):
    world = one_state([[1.0], [0.96], [0.9]])
    learned(world, steps=200, strengths=[2], indifference=0.1).save(tmp_path / "policy")
    assert shares(th.load(tmp_path / "policy"), 3) == pytest.approx([0.5, 0.5, 0], abs=0.03)
    assert shares(learned(world, steps=200, strengths=[3], indifference=0.1), 3).tolist() == [1, 0, 0]


@th.compiled
def draw_a_side(constants, state, stream):
    state[0] = th.below(stream, 2)


@th.compiled
def pay_for_the_side(constants, state, action, rewards, stream):
    rewards[0] = action == state[0]
    return False


def test_learning_meets_many_layouts():
    rules = {"reset": draw_a_side, "step": pay_for_the_side}
    world = th.CompiledWorld(name="sides", actions=2, senses={"side": 2}, goals={"match": ["side"]}, **rules)

    def sides_known(**options):
        policy = learned(world, steps=40_000, **options)
        return sum(policy.explain([side]).values.max() == 1 for side in (0, 1))

    assert (sides_known(), sides_known(fresh_layouts=False)) == (2, 1)


def test_narrow_views_of_an_endless_world_get_a_random_walk_and_others_take_turns():
    def used(world, **options):
        return th.train(world, "negotiated", steps=100, eval_steps=0, **options).policy.about

    narrow, whole = used(replace(HOUSE_ROBOT, steps=100)), used(line())
    assert (narrow["explorer"], narrow["step_size"]) == (repr(th.TakingTurns(1.0)), repr(th.Harmonic(1.0)))
    assert (narrow["noise_ties"], narrow["fresh_layouts"], whole["noise_ties"]) == (True, True, False)
    assert whole["explorer"] == repr(th.TakingTurns(1.0, final=0.1, over=50))
    assert used(line(), step_size=0.5)["step_size"] == 0.5


@pytest.mark.parametrize("world", [lambda: random_table(goals=2), line], ids=["compiled", "gymnasium"])
def test_rules_that_share_values_get_just_what_they_would_alone(world):
    options = {"steps": 900, "eval_steps": 300, "seeds": 2, "seed": 0, "workers": 1, "strengths": [1, 3.3]}
    options |= {"best": [99, 99], "curves": True}
    together = th.compare(world(), ["negotiated", "w-learning", "maximin"], **options)
    for method in "negotiated", "maximin":
        alone = th.compare(world(), [method], **options)[method]
        assert np.array_equal(alone.by_seed, together[method].by_seed)
        assert alone.runs[1].curve[4].per_step.tolist() == together[method].runs[1].curve[4].per_step.tolist()
        assert together[method].runs[0].policy.about["method"] == method


def test_all_the_one_step_rules_learn_from_one_run():
    th.compare(env := line(), list(ARBITERS), steps=700, eval_steps=0, seeds=1, workers=1)
    assert env.steps == 700


def test_tuning_finds_a_random_rate_where_a_policy_would_be_stuck():
    """A goal that cannot see the state, where every second step must differ from the last."""

    def alternate(env, action):
        paid, env.last = action != getattr(env, "last", 0), action
        return 0, [float(action), 0.0], False, False, {"score": float(paid)}

    options = {"score": "score", "gamma": 0, "steps": 300, "eval_steps": 1000, "seeds": 2, "seed": 0, "workers": 1}
    options |= {"best": [1, 1], "indifference": 0}
    tuned = th.tune(Scripted(alternate), **options)
    assert tuned.before.mean < 1 < 20 < tuned.after.mean
    assert tuned.policy.random_rate == tuned.options["random_rate"] > 0.2
    assert f"random_rate {tuned.policy.random_rate:g}" in " ".join(str(tuned).split())
    assert th.tune(Scripted(alternate), lottery=False, trials=16, **options).after.mean < 1


@pytest.mark.parametrize(
    ("method", "options", "cause"),
    [
        ("collective", {"random_rate": 2}, "random_rate"),
        ("collective", {"indifference": -1}, "indifference"),
        ("compromise", {"random_rate": 0.1}, "would ignore random_rate"),
    ],
)
def test_bad_options_are_refused(method, options, cause):
    with pytest.raises(th.InputError, match=cause):
        learned(line(), method, **options)


@pytest.mark.slow
@pytest.mark.parametrize(("world", "least"), [("ant-world", 3), ("house-robot", 0)])
def test_tuned_worst_unhappiness_in_the_thesis_worlds(world, least):
    tuned = th.tune(world, seed=0)
    assert tuned.after.mean >= least
    if world == "ant-world":
        assert tuned.before.bounds()[0] > tuned.comparison["random"].score.bounds()[1] + 5
