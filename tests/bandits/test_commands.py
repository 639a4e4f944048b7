import json
import shlex
from pathlib import Path

import pytest

import townhall as th
from townhall.cli.app import main
from townhall.cli.explorer_option import parse_explorer


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(command, code=0):
        with pytest.raises(SystemExit) as ended:
            main(shlex.split(command))
        out, error = capsys.readouterr()
        assert ended.value.code == code, error
        return error if code else json.loads(out) if "--json" in command else out

    return run


@pytest.mark.parametrize(
    ("text", "explorer"),
    [
        ("greedy:initial=5", th.Greedy(initial=5)),
        ("epsilon-greedy:1,final=0.01,decay=1/t", th.EpsilonGreedy(1, 0.01, decay="1/t")),
        ("softmax:.5", th.Softmax(0.5)),
        ("UCB1", th.UCB1()),
        ("gradient:0.2,baseline=false", th.GradientBandit(0.2, False)),
        ("thompson-beta:2,3", th.BetaThompson(2, 3)),
    ],
)
def test_explorers_are_read(text, explorer):
    assert parse_explorer(text) == explorer


def test_the_plain_command_draws_the_classic_figure_and_overwrites_none(run):
    Path("testbed.png").write_text("mine")
    assert run("testbed").count("EpsilonGreedy") == 3
    assert Path("testbed-2.png").read_bytes().startswith(b"\x89PNG")
    assert Path("testbed.png").read_text() == "mine"


def test_a_sweep_gives_what_python_does(run):
    found = run("testbed --sweep noise=0,2 --means -1,1 --runs 9 --steps 5 --seed 3 --csv c.csv --json")["results"]
    assert found[1]["noise"] == 2
    expected = th.testbed(th.EpsilonGreedy(), means=[-1, 1], noise=2, runs=9, steps=5, seed=3)
    assert found[1]["curves"]["reward"] == expected.reward.tolist()
    assert len(Path("c.csv").read_text().splitlines()) == 11


def test_a_bandit_from_the_shell(run):
    run("bandit new s.db --arms a,b --goals revenue,latency --minimize latency --explorer greedy --seed 0")
    assert run("bandit choose s.db --available b --json") == {"arm": "b", "probability": 1, "id": 1}
    update = "bandit update s.db --id 1 --reward revenue=3,latency=90 --json"
    assert [run(update), run(update)] == [{"counted": True}, {"counted": False}]
    run("bandit update s.db --arm a --reward latency=95 --reward revenue=-1")
    assert run("bandit choose s.db") == "b\n"
    assert [arm["goals"]["revenue"]["estimate"] for arm in run("bandit status s.db --json")["arms"]] == [-1, 3]
    assert "no data" in run("bandit change s.db --add c")
    assert len(run("bandit history s.db").splitlines()) == 3
    Path("log.csv").write_text(run("bandit history s.db --rewarded"))
    assert run("bandit new t.db --log log.csv --reward revenue --json")["arms"][0]["count"] == 1
    replayed = run("bandit replay log.csv --reward latency --probability probability --json")
    assert (replayed["counted"], replayed["earned"]["latency"]["estimate"]) == (1, None)
    assert replayed["logged"]["latency"]["estimate"] == 90
    assert "1 of 1 rows counted" in run("bandit replay log.csv --reward latency")


def test_context_keys_and_a_window_from_the_shell(run):
    run("bandit new s.db --arms a,b --context age,zip --window 1000 --seed 0")
    first = run("""bandit choose s.db --context 'age=31,zip="01067"' --key ann --json""")
    for _ in range(5):
        assert run("bandit choose s.db --context zip=99999,age=31 --key ann") == f"{first['arm']}\n"
    sent = [run(f"bandit update s.db --id 1 --reward 5 --event {event} --json")["counted"] for event in "xyx"]
    assert sent == [True, True, False]
    assert "6 choices are waiting for the window to close; 1 of them" in run("bandit status s.db")
    assert "'age' must be a number" in run("bandit choose s.db --context age=old,zip=1", code=2)
    assert "finite" in run("bandit choose s.db --context nan,1", code=2)
    closed = run("bandit change s.db --window 1e-9 --json") and run("bandit status s.db --json")
    assert (closed["waiting"], sum(arm["count"] for arm in closed["arms"])) == (0, 6)
    header, row, *_ = run("bandit history s.db --rewarded").splitlines()
    assert (header, row.split(",")[4:]) == (
        "id,time,arm,probability,key,reward,age,zip",
        ["ann", "10.0", "31.0", "01067"],
    )


def test_totals_and_estimates_from_the_shell(run):
    Path("totals.csv").write_text("arm,count,reward\na,10000,100\nb,10000,300\n")
    started = run("bandit new s.db --totals totals.csv --json")
    assert (started["winner"], started["differences"][0]["estimate"]) == ("b", pytest.approx(0.02))
    Path("log.csv").write_text("arm,reward,p,mine\n" + "a,0,0.5,b\nb,1,0.5,b\n" * 40)
    for policy, earned in ("--policy a=0.75,b=0.25", 0.25), ("--policy-column mine", 1), ("--store s.db", 1):
        found = run(f"bandit estimate log.csv --probability p {policy} --json")
        assert found["ips"]["reward"]["estimate"] == pytest.approx(earned, abs=1e-4)
    assert "cannot tell: it never chose 'c'" in run("bandit estimate log.csv --arms a,b,c --policy c")


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("testbed --explorer ucb", "ucb1"),
        ("testbed --explorer greedy:5", "initial=5"),
        ("testbed --explorer softmax:hot", "number"),
        ("testbed --sweep epsilom=1", "epsilon"),
        ("testbed --means 1,x", "number"),
        ("testbed --plot a.doc", "png"),
        ("bandit new s.db --arms x", "exists already"),
        ("bandit new t.db", "--arms"),
        ("bandit status t.db", "no store"),
        ("bandit update s.db --arm a --reward nan", "finite"),
        ("bandit update s.db --arm z --reward 1", "Unknown arm"),
        ("bandit update s.db --reward 1", "--arm or --id"),
        ("bandit choose s.db --context 1,2", "takes no context"),
        ("bandit update s.db --id 7 --reward 1", "id 7"),
        ("bandit new t.db --arms a --window 0", "window"),
        ("bandit new t.db --arms a --context 2 --explorer ucb1", "takes no context"),
        ("bandit estimate log.csv", "--policy"),
        ("bandit choose s.db --available ''", "empty"),
    ],
)
def test_bad_input_exits_with_2(run, command, named):
    run("bandit new s.db --arms a,b")
    assert named in run(command, code=2)
    assert not Path("t.db").exists()
