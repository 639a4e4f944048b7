"""Logs of real numbers, against simulation."""

from dataclasses import replace

import numpy as np
import pytest
from known_logs import Tank, log_of, read, true_returns

import townhall as th
from townhall.core.baseline import Baseline
from townhall.core.intervals import extremes_of, margins_of
from townhall.experiments.from_log import LogStudy


def estimator_for(env, noise, episodes=150):
    log = read(log_of(env, env.holding(1, noise), episodes), actions=env.action_space)
    study = LogStudy(log, th.Settings(seed=0))
    return study.estimator(study.episodes, 0)


def judged(estimator, function):
    found = estimator.score(Baseline(replace(estimator.spec, baseline=function), {}), 8_000)
    margins = margins_of(found.score, True, extremes_of([found.score], True)).max(axis=0)
    return found.score.discounted[:-1], margins[:-1], found.unsupported


@pytest.mark.parametrize(
    ("env", "noise"),
    [
        (Tank(), 0.3),
        pytest.param(Tank(spills=True), 0.3, marks=pytest.mark.slow),
        pytest.param(Tank(None), 0.1, marks=pytest.mark.slow),
    ],
)
def test_the_estimate_for_another_controller_holds_and_tells_it_from_the_log(env, noise):
    estimator, other = estimator_for(env, noise), env.holding(0.75)
    (mean, margin, _), true = judged(estimator, other), true_returns(env, other, 600)
    assert (np.abs(mean - true) < margin).all()
    assert abs(estimator.returns.mean(axis=0)[1] - true[1]) > 2 * margin[1]
    assert estimator.varied


def test_a_rule_without_chance_is_replayed_exactly_and_supports_no_other():
    estimator = estimator_for(env := Tank(), 0)
    mean, _, unsupported = judged(estimator, env.holding(1))
    assert np.allclose(mean, estimator.returns.mean(axis=0), atol=0.01)
    assert unsupported < 0.01
    assert not estimator.varied
    assert judged(estimator, env.holding(0.4))[2] > 0.5


@pytest.mark.parametrize("pumps", [(0.0, 0.25, 0.5), pytest.param(None, marks=pytest.mark.slow)])
def test_what_is_learned_beats_the_log_as_estimated(pumps, tmp_path):
    env = Tank(pumps)
    logged = env.holding(1.2, 0.3 if pumps else 0.15)
    run = th.train(read(log_of(env, logged, 300), actions=env.action_space), floors="baseline", seed=0)
    run.policy.save(tmp_path / "policy")
    true, (low, high) = true_returns(env, th.load(tmp_path / "policy"), 500), run.findings.interval
    assert ((low < true) & (true < high)).all()
    assert (true > run.findings.baseline).all()
    assert true[1] > run.comparison["baseline"].returns.bounds()[1][1]
    assert np.array_equal(run.policy.explain({"x1": 0.9, "x0": 0.3}).values, run.policy.explain([0.3, 0.9]).values)
    assert not run.policy.familiar([9.0, 1.0])


@pytest.mark.slow
def test_a_rule_without_chance_is_only_copied():
    env = Tank()
    run = th.train(read(log_of(env, env.holding(1), 300)), seed=0)
    assert str(run).startswith("The log cannot support a change")
    assert np.allclose(true_returns(env, run.policy, 300), true_returns(env, env.holding(1), 300), atol=0.05)


@pytest.mark.slow
def test_a_log_gives_a_network_in_a_simulator_a_start():
    env = Tank()
    log = read(log_of(env, env.holding(1.2, 0.3), 300))
    run = th.train(env, log=log, steps=1500, seed=0, eval_steps=0, priorities=[100, 1])
    assert true_returns(env, run.policy, 300)[0] > true_returns(env, env.holding(1), 300)[0] - 0.2
