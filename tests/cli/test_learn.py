import json
import subprocess
import sys

import pytest

import townhall as th
from townhall.cli.app import main

SHORT = ["--steps", "600", "--eval-steps", "400"]


@pytest.fixture
def command(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as end:
            main([str(argument) for argument in arguments])
        return (end.value.code, *capsys.readouterr())

    return run


def test_compare_prints_what_each_goal_got(command):
    code, out, err = command("compare", "fishwood-v0", "--seeds", 2, "--goals", "[red]fish,\x1b[2Jwood", *SHORT)
    assert (code, err) == (0, "")
    rows = {line.split()[0] for line in out.split("─\n")[1].split("\n\n")[0].splitlines()}
    assert rows == {"compromise", "worst-unhappiness", "collective", "w-learning", "monolithic", "random", "best"}
    assert "[red]fish" in out
    assert "\x1b" not in out


def test_json_is_the_librarys_result(command, tmp_path):
    options = (
        "--methods negotiated,maximin --seeds 2 --seed 3 --gamma 0.9 --step-size polynomial:0.7 --bootstrap shared"
    )
    more = "--explorer epsilon-greedy:0.3 --strengths time=2 --env-arg float_state=false"
    _, out, _ = command(
        "compare",
        "deep-sea-treasure-v0",
        *options.split(),
        *more.split(),
        *SHORT,
        "--json",
        "--csv",
        tmp_path / "t.csv",
    )
    expected = th.compare(
        "deep-sea-treasure-v0",
        ["negotiated", "maximin"],
        **{"seeds": 2, "seed": 3, "gamma": 0.9, "step_size": th.Polynomial(0.7), "bootstrap": "shared"},
        **{"explorer": th.EpsilonGreedy(0.3), "strengths": {"time": 2}, "steps": 600, "eval_steps": 400},
    )
    results = json.loads(out)["results"]
    assert {name: result["by_seed"] for name, result in results.items()} == {
        name: result.by_seed.tolist() for name, result in expected.results.items()
    }
    assert len((tmp_path / "t.csv").read_text().splitlines()) == 7


def test_train_saves_and_evaluate_scores(command, tmp_path):
    train = "train", "deep-sea-treasure-v0", "--steps", 5000, "--floors", "treasure=15", "--save", tmp_path / "policy"
    assert "implied weights" in command(*train)[1]
    code, _, err = command(*train)
    assert (code, "exists already" in err) == (2, True)
    scored = json.loads(command("evaluate", tmp_path / "policy", "deep-sea-treasure-v0", "--json")[1])
    assert scored["results"]["compromise"]["returns"][0] == pytest.approx(15, abs=0.05)


def test_what_an_environment_prints_stays_out_of_the_json(command, tmp_path, monkeypatch):
    (tmp_path / "chatty.py").write_text("from small_worlds import line\ndef make():\n print('hello')\n return line()")
    monkeypatch.chdir(tmp_path)
    _, out, err = command("train", "chatty:make", "--json", *SHORT)
    assert (json.loads(out)["goals"], err) == (["goal 0", "goal 1"], "hello\n")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("compare nowhere-v0", "Unknown environment"),
        ("compare ant-world --methods best", "Unknown method"),
        ("train ant-world --gamma 2", "gamma"),
        ("train ant-world --explorer epsilon-greedy:7", "epsilon"),
        ("train ant-world --floors food=lots", "GOAL=NUMBER"),
        ("train fishwood-v0 --env-arg fishproba", "NAME=VALUE"),
        ("train ant-world --save .", "Cannot write"),
        ("train minecart-rgb-v0", "images"),
        ("evaluate no.policy ant-world", "no policy file"),
    ],
)
def test_bad_input_exits_with_2(command, arguments, cause):
    code, out, err = command(*arguments.split())
    assert (code, out) == (2, "")
    assert cause in err


def test_help_loads_no_heavy_library():
    probe = "import sys; from townhall.cli.app import app; print({'numpy', 'numba', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"
