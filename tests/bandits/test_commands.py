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
    assert (replayed["counted"], replayed["earned"]["latency"]["estimate"]) == (1, 90)
    assert "1 of 1 rows counted" in run("bandit replay log.csv --reward latency")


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
        ("bandit choose s.db --available ''", "empty"),
    ],
)
def test_bad_input_exits_with_2(run, command, named):
    run("bandit new s.db --arms a,b")
    assert named in run(command, code=2)
    assert not Path("t.db").exists()
