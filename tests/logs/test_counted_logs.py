"""Logs whose states can be counted, against exact answers."""

import json

import gymnasium
import numpy as np
import pandas
import pytest
from known_logs import claims_from_log, log_of, logged_world, read

import townhall as th
from townhall.cli.app import main

NAMES = {"observation": "part", "action": "pace", "goals": ["made", "wear"], "episode": "shift"}
BRINGS = {"slow": (1, 0), "brisk": (2, 1), "frantic": (2, 4)}


def shifts(noise=0.5, count=200):
    """Two steps each, at a frantic pace unless it is drawn at random. Brisk makes as much, and wears less."""
    random = np.random.default_rng(0)
    paces = np.where(random.random(2 * count) < noise, random.choice([*BRINGS], 2 * count), "frantic").tolist()
    made, wear = np.array([BRINGS[pace] for pace in paces]).T
    return {"shift": np.arange(2 * count) // 2, "part": ["a", "b"] * count, "pace": paces, "made": made, "wear": wear}


def train(columns=None, **options):
    return th.train(th.Log(columns or shifts(), **NAMES), minimize=["wear"], gamma=0.5, seed=0, **options)


def test_estimates_and_scale_equal_those_worked_by_hand():
    run = train(lottery=False)
    assert [run.policy.act("a"), run.policy.act({"part": "b"})] == ["brisk", "brisk"]
    assert np.allclose([run.returns, run.findings.achieved], [3, 1.5])
    assert np.allclose([run.findings.best, run.findings.random], [[3, 0], [2.5, 2.5]])
    assert run.worst == pytest.approx(0.6)
    assert np.allclose(run.result.totals, [4, 2])
    assert run.to_dict()["log"]["episodes"] == {"learning": 100, "choosing": 50, "estimates": 50}
    assert "Against your baseline: made" in str(run)
    assert "does not support" not in str(run)


def test_floors_and_priorities_move_the_result():
    assert train(lottery=False, floors={"wear": 0.1}).returns.tolist() == [1.5, 0]
    assert train(lottery=True, priorities={"wear": 5}).returns[1] < train(lottery=True).returns[1]
    held = train(lottery=True, priorities={"wear": 5}, floors="baseline")
    assert held.returns[0] > held.comparison["baseline"].returns.bounds()[0][0]
    assert "floor of 4 for made is missed" in str(train(floors={"made": 4}))


def test_one_action_for_each_state_supports_no_change():
    columns = shifts(0) | {"pace": ["frantic", "slow"] * 200}
    run = train(columns)
    assert [run.policy.act("a"), run.policy.act("b")] == ["frantic", "slow"]
    assert str(run).startswith("The log cannot support a change")
    assert "Against your baseline" not in str(run)
    assert np.isnan(run.unhappiness).all()
    other = th.evaluate(lambda part: "slow", th.Log(columns, **NAMES), seed=0)
    assert "cannot vouch for these estimates: on 50% of its steps" in str(other)


def test_actions_that_make_no_difference_are_not_called_gains():
    claimed = changed = 0
    for seed in range(6):
        noise = np.random.default_rng(seed).normal(size=(2, 400))
        said = train(shifts() | {"made": noise[0], "wear": noise[1]}).to_dict()
        low, high = said["results"]["compromise"]["change_from_baseline_interval"]
        changed += said["log"]["changed"]
        claimed += (low[0] > 0) + (high[1] < 0)
    assert claimed == changed == 0


def test_the_final_estimates_use_only_episodes_that_nothing_else_did():
    from townhall.experiments.from_log import LogStudy

    columns, first = shifts(), train(lottery=False)
    unused = LogStudy(th.Log(columns, **NAMES), th.Settings(seed=0)).order(0)[:50]
    columns["made"] = np.where(
        np.isin(columns["shift"], unused), 10 * (np.array(columns["pace"]) == "slow"), columns["made"]
    )
    second = train(columns, lottery=False)
    assert second.policy.act("a") == first.policy.act("a") == "brisk"
    assert second.returns[0] == 0
    assert th.evaluate(second.policy, th.Log(columns, **NAMES), seed=5).returns[0] == 0


def test_any_policy_is_scored_on_a_log():
    world, log, _ = logged_world(6, 0.5)
    elsewhere = th.train(world, steps=2000, seed=0, eval_steps=0, lottery=True).policy
    table = np.arange(world.observation_space.n) % world.action_space.n
    by_function = world.value(lambda step, states: np.eye(world.action_space.n)[table[states]])
    for policy, true in (elsewhere, world.value_of(elsewhere)), (lambda seen: table[seen], by_function):
        low, high = th.evaluate(policy, log, seed=0).result.returns.bounds()
        assert ((low < true) & (true < high)).all()
        assert (high - low < 0.3 * (world.best() - world.random())).all()


@pytest.mark.parametrize("seeds", [range(5, 9), pytest.param(range(100, 140), marks=pytest.mark.slow)])
def test_intervals_hold_in_known_worlds(seeds):
    claims = [claims_from_log(seed, 0.3) for seed in seeds]
    seen_whole = [each for each in claims if "hidden state" not in each["traits"]]  # as the estimates assume
    assert np.mean([held for each in seen_whole for held in each["held"]]) >= 0.9
    assert sum(each["false gains"] for each in claims) == 0 < sum(each["gains claimed"] for each in claims)


def test_a_log_gives_a_short_run_in_the_simulator_a_start():
    world, log, _ = logged_world(17, 0.5)

    def worst(**start):
        run = th.train(world, steps=200, seed=0, eval_steps=0, **start)
        assert not (run.findings and run.findings.exact)
        return ((world.best() - world.value_of(run.policy)) / (world.best() - world.random())).max()

    assert worst(log=log) < world.least_worst() + 0.1 < worst()
    with pytest.raises(th.InputError, match="action 'brisk' is none of those of the world"):
        th.train(world, steps=200, log=th.Log(shifts(), **NAMES))
    with pytest.raises(th.InputError, match="has the goals g0, but"):
        th.train(world, steps=200, log=read({k: v for k, v in log_of(world, lambda *_: 0, 2).items() if k != "g1"}))


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"method": "maximin"}, "needs a simulator"),
        ({"baseline": str}, "use evaluate"),
        ({"bins": 4}, "Leave it out"),
        ({"eval_steps": 500}, "eval_steps is for a simulator"),
    ],
)
def test_what_a_log_cannot_do_is_refused(options, said):
    with pytest.raises(th.InputError, match=said):
        train(**options)
    with pytest.raises(th.InputError, match="20 are needed"):
        train(shifts(count=19))


def test_the_command_trains_saves_explains_scores_and_reports(tmp_path, capsys, monkeypatch):
    def command(line):
        with pytest.raises(SystemExit) as end:
            main(line.split())
        return end.value.code, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    pandas.DataFrame(shifts()).to_csv("log.csv", index=False)
    (tmp_path / "mine.py").write_text("def rule(part): return 'slow'")
    columns = "--observation part --action pace --goals made,wear --episode shift"
    code, out, _ = command(f"train log.csv {columns} --minimize wear --no-lottery --save p --report r.html --json")
    assert code == 0
    assert json.loads(out)["findings"]["achieved"] == pytest.approx([3.98, 1.99])
    assert "estimates from 50 logged episodes" in (tmp_path / "r.html").read_text()
    assert "wear wanted slow" in command("explain p --observation a")[1]
    assert "estimates from 50 logged episodes" in command(f"evaluate p log.csv {columns}")[1]
    scored = json.loads(command(f"evaluate mine.py:rule log.csv {columns} --json")[1])
    assert scored["results"]["your function"]["returns"] == pytest.approx([1.99, 0])
    for line, said in (
        ("train log.csv", "Name the columns"),
        (f"train log.csv {columns} --actions slow,brisk", "row 2, column 3 ('pace'): Unknown action 'frantic'"),
        ("train ant-world --episode day", "is for reading a log"),
        (f"train absent.csv {columns}", "absent.csv"),
    ):
        code, out, err = command(line)
        assert (code, out) == (2, "")
        assert said in " ".join(err.split())


def test_the_command_starts_from_a_log_and_a_folder_knows_which(tmp_path, capsys):
    lake = gymnasium.make("FrozenLake-v1", is_slippery=False)
    way = {0: 1, 4: 1, 8: 2, 9: 1, 13: 2, 14: 2}

    def run(episodes):
        columns = log_of(lake, lambda square, random: way[square], episodes)
        pandas.DataFrame(columns).to_csv(tmp_path / "log.csv", index=False)
        options = (
            "--observation x0 --action a0 --goals g0 --env-arg is_slippery=False --steps 30 --eval-steps 60 --json"
        )
        with pytest.raises(SystemExit) as end:
            main(
                ["train", "FrozenLake-v1", "--log", f"{tmp_path}/log.csv", "--out", f"{tmp_path}/out", *options.split()]
            )
        return end.value.code, *capsys.readouterr()

    assert json.loads(run(3)[1])["results"]["compromise"]["returns"] == pytest.approx([0.99**5])
    assert run(3)[0] == 0
    code, _, err = run(4)
    assert code == 2
    assert "log" in err


def test_the_end_of_a_long_episode_is_not_lost_from_a_large_reward():
    columns = shifts(count=600) | {"shift": np.arange(1200) // 60}
    run = train(columns | {"made": columns["made"] + 1e6}, lottery=False, best=[2e6 + 4, 0], random=[2e6 + 3.3, 3.3])
    assert run.returns == pytest.approx([2e6 + 4, 2], abs=0.01)  # the steps that are not followed bring over 100
    assert run.result.totals is None
