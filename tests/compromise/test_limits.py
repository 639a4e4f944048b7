"""Floors that hold in a share of episodes, and the bad episodes that results show."""

import json

import numpy as np
import pytest
from gymnasium import spaces
from scipy.stats import norm
from small_worlds import Scripted, one_state

import townhall as th
from townhall.cli.world_options import _floors

OPTIONS = {"goals": ["pay", "delay"], "minimize": ["delay"], "steps": 20_000, "eval_steps": 2000}
PAY, DELAY, SPREAD = np.array([[1, 0.9, 0.8, 0.5, 0], [1, 1.1, 1.2, 1.5, 6], [2, 1, 0.3, 0.05, 0.05]])


def routes():
    """The first routes are better on average for both goals, but less reliable."""

    def drive(env, action):
        return 0, [PAY[action], DELAY[action] + SPREAD[action] * env.np_random.normal()], True, False, {}

    return Scripted(drive, spaces.Discrete(1), spaces.Discrete(5))


@pytest.mark.parametrize("learner", [None, "tabular"])
@pytest.mark.parametrize("seed", range(3))
def test_a_floor_on_episodes_holds_where_one_on_average_does_not(seed, learner):
    def on_time(floor):
        run = th.train(routes(), floors={"delay": floor}, seed=seed, learner=learner, lottery=False, **OPTIONS)
        route = run.policy.act(0)
        return norm.cdf(2, DELAY[route], SPREAD[route]), run

    assert on_time(2)[0] < 0.9
    share, run = on_time(th.Floor(2, episodes=0.95))
    assert share > 0.95
    assert run.result.held == pytest.approx([1, share], abs=0.01)
    assert "delay ≤ 2 was asked for in 95% of episodes. It held in " in str(run)
    assert "too few" not in str(run)
    assert not run.findings.exact


def test_a_floor_that_cannot_hold_is_said_to_be_missed():
    run = th.train(routes(), floors={"delay": th.Floor(0.5, episodes=0.9)}, seed=0, **OPTIONS)
    assert run.result.held[1] == pytest.approx(norm.cdf(0.5, 1, 2), abs=0.04)  # the nearest that any route comes
    assert "too few" in str(run)


def test_each_member_of_a_lottery_keeps_to_it_even_in_a_table():
    world, options = one_state([[1, 0], [0, 1], [0.7, 0.2]], max_steps=1), {"lottery": True, "seed": 0, "steps": 20_000}
    assert th.train(world, floors=[th.Floor(0.5), None], **options).result.bad_episode[0] == 0
    run = th.train(world, floors=[th.Floor(0.5, episodes=0.9), None], **options)
    assert run.result.bad_episode == pytest.approx([0.7, 0.2])


def test_bad_episodes_are_the_worst_in_twenty_for_gains_and_costs():
    def draw(env, action):
        return 0, [1, 10] + env.np_random.normal(size=2) * [1, 2], True, False, {}

    run = th.evaluate(lambda _: 0, Scripted(draw, spaces.Discrete(1), spaces.Discrete(2)), seed=0, **OPTIONS)
    assert run.result.bad_episode == pytest.approx([1 - 1.645, 10 + 2 * 1.645], abs=0.2)
    assert "worst 1 in 20" in str(run)
    assert run.to_frame()["bad_episode"][1] == run.to_dict()["results"]["your function"]["bad_episode"][1]


def test_compiled_runs_have_bad_episodes_too_but_a_life_without_episodes_has_none():
    pays = [[1], [0], *[[0.5]] * 8]
    assert th.compare(one_state(pays, max_steps=1), "maximin", seeds=2, seed=0)["random"].bad_episode == 0
    assert th.compare(one_state(pays), "maximin", seeds=2, seed=0)["random"].bad_episode is None


def test_an_agent_keeps_to_it_and_resumes_as_if_unbroken(tmp_path):
    def new():
        floors = {"delay": th.Floor(2, episodes=0.95)}
        return th.Agent(["pay", "delay"], 5, minimize=["delay"], floors=floors, steps=6000, seed=0, lottery=False)

    def live(agent, luck):
        for each in luck:
            route = agent.act(0)
            agent.observe([PAY[route], DELAY[route] + SPREAD[route] * each], 0, terminated=True)
        return agent

    luck = np.random.default_rng(0).normal(size=6000)
    live(new(), luck[:3500]).save(tmp_path / "agent")
    (agent := new()).restore(tmp_path / "agent")
    assert live(agent, luck[3500:]).policy().act(0) in (2, 3)
    np.testing.assert_equal(vars(agent.policy().findings), vars(live(new(), luck).policy().findings))


def test_a_folder_is_not_shared_with_another_share_of_episodes(tmp_path):
    def train(episodes):
        options = OPTIONS | {"steps": 1000, "seed": 0, "out": tmp_path}
        return th.train(routes(), floors={"delay": th.Floor(2, episodes)}, **options)

    assert train(0.9).result.held.tolist() == train(0.9).result.held.tolist()
    assert json.loads((tmp_path / "results.json").read_text())["results"]["compromise"]["held"]
    with pytest.raises(ValueError, match="folder"):
        train(0.8)


@pytest.mark.parametrize("episodes", [0, 1, 95, "most", float("nan")])
def test_a_share_must_be_one(episodes):
    with pytest.raises((ValueError, TypeError), match="episodes"):
        th.Floor(2, episodes=episodes)


def test_it_needs_episodes():
    with pytest.raises(ValueError, match="needs episodes"):
        th.train(one_state([[1], [0]]), floors=[th.Floor(0.5, episodes=0.9)], steps=1000, seed=0)


def test_the_command_spells_it_with_a_share():
    limit = th.Floor(2, episodes=0.95)
    assert _floors(["a=2@95%,b=baseline", "c=-1"]) == {"a": limit, "b": "baseline", "c": -1}
    assert _floors(["2@0.95,3"]) == [limit, 3]
    for text in "a=2@most", "a=baseline@95%", "a=1,2":
        with pytest.raises(ValueError, match="--floors"):
            _floors([text])
