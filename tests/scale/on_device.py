"""The GPU's loops against the CPU's. `test_gpu.py` runs this file in the simulator, and on a card if it finds one."""

import numpy as np
import pytest
from scale.scale_worlds import corridor, figures, random_table

import townhall as th
from townhall.bandits import testbed_gpu
from townhall.core.settings import Settings
from townhall.experiments.problem import Problem
from townhall.experiments.rollouts import batch_rollout, new_batch
from townhall.jit import gpu

pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered")  # random streams wrap on purpose

MASKED = random_table(terminal=[5], legal=np.arange(18).reshape(6, 3) % 4 > 0, max_steps=9)


def arrays_after(world, method, loop, steps=300, **settings):
    problem, watched = Problem.of(world, Settings()), []
    batch = new_batch(problem, problem.settle(Settings(method, gamma=0.9, steps=steps, seed=7, **settings)), range(3))
    rollout = batch_rollout(problem, batch, loop)
    rollout.run(steps - 10, watched.append)
    rollout.run(np.array([10, 0, 5]), watched.append)
    assert sum(watched) == 3 * steps - 15
    rollout.begin_scoring(100)
    rollout.run(40, finish_episode=True)
    learners, worlds = batch.learners, rollout.worlds
    rows = learners.run["used"][:, 0, 0].min()  # how far tables have grown beyond their use is no part of a result
    records = [array[name] for array in (learners.heads, *worlds.statistics[:2]) for name in array.dtype.names]
    return [
        np.asarray(learners.q)[:, : rows * problem.actions.count],
        learners.stream,
        worlds.states,
        worlds.streams,
        *records,
    ]


def assert_same(first, second):
    for one, other in zip(first, second, strict=True):
        if one.dtype.kind == "f":
            np.testing.assert_allclose(one, other, rtol=1e-9, atol=1e-12)
        else:
            np.testing.assert_array_equal(one, other)


@pytest.mark.parametrize(
    ("world", "method", "settings"),
    [
        (random_table(), "worst-unhappiness", {}),
        (random_table(actions=4), "worst-unhappiness", {"explorer": th.EpsilonGreedy(0.1, initial=3)}),
        (random_table(), "negotiated", {"bootstrap": "shared", "explorer": th.Softmax(0.5)}),
        (MASKED, "w-learning", {"explorer": th.TakingTurns(0.5), "noise_ties": True}),
        (corridor(noise=10**9), "collective", {}),
        (corridor(hidden=3000), "monolithic", {}),
        ("house-robot", "hierarchical", {}),
    ],
    ids=["table", "in pairs", "shared", "masked", "growing", "large state", "house"],
)
def test_runs_equal_those_on_the_cpu(world, method, settings):
    assert_same(arrays_after(world, method, "cuda", **settings), arrays_after(world, method, "general", **settings))


def test_another_method_would_be_noticed():
    with pytest.raises(AssertionError):
        assert_same(
            arrays_after(random_table(), "worst-unhappiness", "cuda"),
            arrays_after(random_table(), "maximin", "general"),
        )


def test_a_batch_larger_than_the_card_runs_in_parts(monkeypatch):
    whole, launched, launch = arrays_after(random_table(), "worst-unhappiness", "cuda"), set(), gpu.launch
    monkeypatch.setattr(
        gpu, "launch", lambda kernel, threads, *rest: (launched.add(threads), launch(kernel, threads, *rest))
    )
    monkeypatch.setattr(gpu, "free_bytes", lambda: 3500)
    assert_same(arrays_after(random_table(), "worst-unhappiness", "cuda"), whole)
    assert launched == {2, 1}
    monkeypatch.setattr(gpu, "free_bytes", lambda: 100)
    with pytest.raises(th.InputError, match="more than the GPU has free"):
        arrays_after(random_table(), "worst-unhappiness", "cuda")


def test_compare_and_tune_equal_those_on_the_cpu():
    world, options = random_table(), {"steps": 200, "eval_steps": 80, "seeds": 2, "seed": 0}
    methods = ["compromise", "worst-unhappiness"]
    on_gpu, on_cpu = (th.compare(world, methods, device=device, **options) for device in ("cuda", "cpu"))
    assert str(on_gpu) == str(on_cpu)


@pytest.mark.parametrize("free", [1e9, 4000], ids=["whole", "in parts"])
def test_tuning_equals_that_on_the_cpu(free, monkeypatch):
    monkeypatch.setattr(gpu, "free_bytes", lambda: free)
    options = {"trials": 16, "steps": 200, "eval_steps": 80, "seeds": 2, "seed": 0}
    on_gpu, on_cpu = (th.tune(random_table(), device=device, **options) for device in ("cuda", "cpu"))
    assert on_gpu.strengths == on_cpu.strengths
    np.testing.assert_allclose(on_gpu.search.values, on_cpu.search.values)


@pytest.mark.parametrize(
    ("explorer", "options"),
    [
        (th.EpsilonGreedy(0.1), {}),
        (th.UCB1(2), {"drift": 0.1, "step_size": 0.2}),
        (th.GradientBandit(0.1), {"means": [1, 2, 3]}),
        (th.BetaThompson(), {"rewards": "bernoulli"}),
    ],
    ids=["epsilon", "ucb", "gradient", "thompson"],
)
def test_the_testbed_equals_that_on_the_cpu(explorer, options, monkeypatch):
    monkeypatch.setattr(testbed_gpu, "_MOST_THREADS", 4 * gpu.WARP)
    runs = 10 * gpu.WARP - 1  # three batches; neither the last nor its last warp is full
    on_gpu, on_cpu = (th.testbed(explorer, runs=runs, steps=30, seed=3, device=d, **options) for d in ("cuda", "cpu"))
    assert_same(on_gpu.columns().values(), on_cpu.columns().values())
    assert on_gpu.summary == pytest.approx(on_cpu.summary)


def test_a_fault_in_a_world_is_named():
    def leave(constants, state, action, rewards, stream):
        state[0] = 9
        return False

    with pytest.raises(th.InputError, match="set 'place' to 9"):
        figures(type(corridor())(**vars(corridor()) | {"step": leave}), ["worst-unhappiness"], device="cuda")


@pytest.mark.parametrize(
    ("world", "options", "message"),
    [
        ("deep-sea-treasure-v0", {}, "cannot run on a GPU"),
        (random_table(), {"goals": [th.Goal("a", reward=lambda step: 1.0), "b"]}, "cannot run on a GPU"),
        (random_table(actions=3000), {}, "a GPU takes up to 4,096"),
    ],
)
def test_a_world_that_cannot_run_there_is_refused(world, options, message):
    with pytest.raises(th.InputError, match=message):
        figures(world, device="cuda", **options)
