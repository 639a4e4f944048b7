import csv
import os
import signal
import threading
import time

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from small_worlds import Scripted, line, one_state, random_table

import townhall as th
from townhall.core.intervals import Estimate

FEW = {"methods": ["worst-unhappiness", "w-learning"], "steps": 1500, "seeds": 3, "seed": 0, "eval_steps": 1000}


def test_the_figures_of_a_world_solved_by_hand():
    world = one_state([[1.0, 0.0], [0.0, 4.0], [0.75, 1.0]], max_steps=2)
    comparison = th.compare(world, ["compromise", "best-happiness"], gamma=0.5, steps=2000, seeds=2, seed=0)
    measure, loud = comparison.measure, comparison["best-happiness"]
    assert (measure.best, measure.random) == (pytest.approx([1.5, 6]), pytest.approx([0.875, 2.5]))
    assert measure.kinds == ("exact", "exact")
    assert (loud.returns.mean, loud.unhappiness.mean) == (pytest.approx([0, 6]), pytest.approx([2.4, 0]))
    assert (loud.verdict, loud.obeyed.tolist()) == ("worse than chance", [0, 1])
    assert "Worse than acting at random: best-happiness" in str(comparison)
    assert comparison["random"].worst.mean == pytest.approx(1, abs=0.02)
    assert comparison["compromise"].worst.mean == pytest.approx(1, abs=0.02)  # the third action is just a mix


def test_a_world_without_episodes_is_measured_per_step():
    run = th.train(Scripted(lambda env, action: (0, [2.0 * action, 1.0], False, False, {})), steps=500, seed=0)
    measure = run.comparison.measure
    assert (measure.episodic, run.returns.tolist()) == (False, [2, 1])
    assert measure.random == pytest.approx([1, 1], abs=0.03)
    assert np.isinf(measure.scale).tolist() == [False, True]


def test_a_goal_of_pure_noise_is_undetermined():
    def noisy(env, action):
        return 0, [action, env.np_random.normal()], env.age == 3, False, {}

    comparison = th.compare(Scripted(noisy), **FEW | {"methods": ["compromise", "maximin", "collective"]})
    assert (comparison.to_dict()["undetermined"], comparison.to_dict()["indifferent"]) == (["goal 1"], [])
    assert np.isnan(comparison["compromise"].unhappiness.mean).tolist() == [False, True]
    assert comparison["collective"].worst.mean == comparison["collective"].unhappiness.mean[0]
    assert "better than chance." not in str(comparison)


def test_deep_sea_treasure_against_the_reference_values():
    comparison = th.compare(
        "deep-sea-treasure-v0", ["compromise", "worst-unhappiness"], steps=20_000, seeds=2, seed=0, lottery=True
    )
    assert comparison.goals == ("treasure", "time")
    assert comparison.measure.best == pytest.approx([19.778, -1], abs=1e-3)
    assert comparison.measure.random == pytest.approx([2.621, -8.010], rel=0.06)
    assert comparison["compromise"].worst.mean == pytest.approx(0.527, abs=0.02)
    assert comparison["worst-unhappiness"].worst.mean == pytest.approx(9, abs=0.5)


def test_the_best_does_not_depend_on_how_badly_the_methods_do():
    comparison = th.compare("deep-sea-treasure-v0", ["maximin"], steps=5000, seeds=1, seed=0, eval_steps=1000)
    assert comparison.measure.best == pytest.approx([19.778, -1], abs=1e-3)


def test_users_can_give_best_and_random():
    run = th.train(one_state([[3.0]]), "collective", steps=9, best={"goal 0": 4}, random=[2])
    assert (run.worst, run.comparison.measure.kinds) == (0.5, ("given",))


def test_a_cost_is_reported_in_its_own_units():
    run = th.train(one_state([[1.0], [5.0]], goals=["cost"]), "collective", gamma=0, steps=99, minimize=["cost"])
    assert (run.returns, run.comparison.measure.best, run.comparison.measure.random, run.worst) == (1, 1, 3, 0)


def test_intervals_cover_the_truth_nineteen_times_in_twenty():
    samples = np.random.default_rng(0).normal(3, 2, (5, 4000))
    low, high = Estimate.of(samples).bounds()
    assert np.mean((low < 3) & (high > 3)) == pytest.approx(0.95, abs=0.012)


@pytest.mark.parametrize("world", [random_table(), "ant-world", "fishwood-v0"], ids=["table", "ant", "fishwood"])
def test_the_seed_alone_decides_the_result(world):
    def returns(**options):
        return [result.by_seed.tolist() for result in th.compare(world, **FEW | options).results.values()]

    assert returns(workers=1) == returns(workers=3) != returns(seed=1)


def test_an_unseeded_run_reports_its_seed():
    first = th.train(line(), "negotiated", steps=300, eval_steps=300)
    again = th.train(line(), "negotiated", steps=300, eval_steps=300, seed=first.comparison.settings["seed"])
    assert first.returns.tolist() == again.returns.tolist()


@pytest.mark.parametrize("method", ["compromise", "w-learning"])
def test_learning_takes_exactly_its_steps_from_the_object_given(method):
    th.train(env := line(), method, steps=777, eval_steps=0)
    assert env.steps == 777


SPACES = {
    "offset": (spaces.Discrete(2, start=-5), lambda bit: bit - 5),
    "multi": (spaces.MultiDiscrete([[2, 9], [3, 3]]), lambda bit: np.array([[bit, 8], [1, 2]])),
    "binary": (spaces.MultiBinary(3), lambda bit: np.array([0, bit, 1], np.int8)),
    "huge box": (spaces.Box(-(2**40), 2**40, (30,), np.int64), lambda bit: np.full(30, bit * 2**40)),
    "tuple": (spaces.Tuple([spaces.Discrete(2), spaces.MultiBinary(2)]), lambda bit: (1, np.array([0, bit]))),
    "dict": (spaces.Dict(z=spaces.Discrete(2), a=spaces.Dict(b=spaces.Discrete(2))), lambda b: {"z": 0, "a": {"b": b}}),
    "outside its space": (spaces.Discrete(1), lambda bit: 7 * bit),
}


@pytest.mark.parametrize("name", SPACES)
@pytest.mark.parametrize("method", ["compromise", "worst-unhappiness"])
def test_every_discrete_space(name, method):
    space, seen = SPACES[name]

    def copy_the_bit(env, action):
        paid, env.bit = action - 3 == getattr(env, "bit", 0) * (env.age > 1), int(env.np_random.integers(2))
        return seen(env.bit), float(paid), False, env.age == 9, {}

    env = Scripted(copy_the_bit, space, spaces.Discrete(2, start=3), start=seen(0))
    run = th.train(env, method, gamma=0.5, steps=1500, seed=0, eval_steps=0)
    assert (run.goals, [run.policy.act(seen(bit)) for bit in (0, 1)]) == (("reward",), [3, 4])


def test_a_policy_keeps_to_the_masks_that_it_learned_with():
    policy, env = th.train("Taxi-v4", "collective", steps=3000, seed=0, eval_steps=0).policy, gymnasium.make("Taxi-v4")
    learned = policy.batch.learners.masks.reshape(-1, 6).any(axis=1).sum()
    illegal = sum(not env.unwrapped.action_mask(state)[policy.act(state)] for state in range(500))
    assert learned > 150
    assert illegal <= 0.7 * (500 - learned)  # about half of all actions are illegal, and only new states may pick them


def test_a_factory_and_its_arguments(tmp_path, monkeypatch):
    source = "from small_worlds import one_state\ndef make(pay=1): return one_state([[pay]])"
    (tmp_path / "my_factory.py").write_text(source)
    monkeypatch.chdir(tmp_path)
    for name in "my_factory:make", "my_factory.py:make":
        assert th.train(name, steps=5, env_args={"pay": 6}).returns == 6


def test_evaluate_agrees_with_train_and_checks_the_world(tmp_path):
    run = th.train(random_table(), "w-learning", steps=2000, seed=5)
    run.policy.save(tmp_path / "policy")
    assert th.evaluate(tmp_path / "policy", random_table(), seed=5).returns.tolist() == run.returns.tolist()
    with pytest.raises(th.InputError, match="3 actions"):
        th.evaluate(run.policy, random_table(actions=4))


def test_csv_has_a_row_for_each_method_and_goal_and_keeps_text_inert(tmp_path):
    comparison = th.compare(random_table(), goals=["=1+1", "b"], **FEW)
    comparison.to_csv(tmp_path / "out.csv")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [row["goal"] for row in rows] == ["'=1+1", "b"] * 3
    assert float(rows[1]["return"]) == comparison["worst-unhappiness"].returns.mean[1]


def misbehaving(at_step_20):
    return Scripted(lambda env, action: at_step_20 if env.steps == 20 else (0, [0, 1], False, False, {}))


@pytest.mark.parametrize(
    ("world", "options", "cause"),
    [
        ("deep-sea-tresure-v0", {}, "Did you mean 'deep-sea-treasure-v0'"),
        ("no_such_module:make", {}, "Cannot import"),
        ("small_worlds:lime", {}, "Did you mean 'line'"),
        ("fishwood-v0", {"env_args": {"colour": 1}}, "colour"),
        ("ant-world", {"env_args": {"size": 1}}, "made already"),
        ("ant-world", {"goals": ["a"]}, "has 3 goals"),
        ("Pendulum-v1", {"methods": ["hierarchical"]}, "needs a list of actions"),
        (42, {}, "A world is"),
        (Scripted(None, spaces.Sequence(spaces.Discrete(2))), {}, "not supported"),
        (Scripted(lambda env, action: (0, 1, False, {})), {}, "must return"),
        (misbehaving((0, [0, np.nan], False, False, {})), {}, "'goal 1' is nan"),
        (misbehaving((0, [0, 1, 2], False, False, {})), {}, "3 entries"),
        (misbehaving((None, [0, 1], False, False, {"action_mask": [0, 0]})), {}, "No action is legal"),
        (line(), {"goals": ["one"]}, "2 entries"),
        (line(), {"methods": ["best"]}, "Unknown method"),
        (line(), {"gamma": -0.1}, "gamma"),
        (line(), {"steps": 0}, "steps"),
        (line(), {"seeds": 10**9}, "seeds"),
        (line(), {"step_size": 2}, "step_size"),
        (line(), {"strengths": [1]}, "1 entries"),
        (line(), {"epsilon": 0.1}, "no option 'epsilon'"),
    ],
)
def test_bad_input_names_its_cause(world, options, cause):
    with pytest.raises(th.TownhallError, match=cause):
        th.compare(world, **FEW | {"workers": 1} | options)


def test_ctrl_c_stops_the_compiled_loops():
    def interrupt_once(share, sent=threading.Event()):  # noqa: B008
        if not sent.is_set():
            sent.set()
            os.kill(os.getpid(), signal.SIGINT)

    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        th.compare(random_table(), ["negotiated"], steps=10**12, seeds=2, progress=interrupt_once)
    while set(threading.enumerate()) - before:  # hangs if they run on
        time.sleep(0.01)
