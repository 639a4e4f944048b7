import csv
import json
from pathlib import Path

import numpy as np
import pytest
from report import corridor
from report.corridor import AWKWARD, Corridor

import townhall as th
from townhall.cli.app import main

WORLD = f"{Path(corridor.__file__)}:Corridor"


@pytest.fixture
def explain(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    th.train(Corridor(), "w-learning", gamma=0, steps=600, eval_steps=0, seed=0).policy.save("led.policy")

    def run(*arguments):
        with pytest.raises(SystemExit) as end:
            main(["explain", *arguments])
        return end.value.code, *capsys.readouterr()

    return run


def rows_of(path):
    return list(csv.reader(Path(path).read_text(encoding="utf-8-sig").splitlines()))


def test_one_observation(explain):
    code, printed, _ = explain("led.policy", "--observation", "1", "--csv", "one.csv")
    assert (code, printed) == (0, "did cake!, led by cake\n  tea wanted tea!, and lost 2\n  cake wanted cake!\n")
    assert rows_of("one.csv")[1] == ["tea", "tea!", "cake!", "2.0", "False"]
    answer = json.loads(explain("led.policy", "--observation", "1", "--json")[1])
    assert (answer["action"], answer["wishes"], answer["leader"]) == (1, {"tea": [0], "cake": [1]}, "cake")


def test_an_episode_as_text_csv_json_and_page(explain):
    code, printed, _ = explain("led.policy", WORLD, "--csv", "minutes.csv", "--report", "page.html")
    assert code == 0
    assert printed.count("tea! (lost 2)") == 3
    assert "In an episode of 3 steps, tea got its wish least often: on 0% of them." in printed
    header, *rows = rows_of("minutes.csv")
    assert header[:6] == ["step", "observation", "action", "leader", "tea wanted", "tea lost"]
    assert rows == [
        [str(n + 1), str(n), "cake!", "cake", "tea!", "2.0", "cake!", "0.0", "0.0", "3.0"] for n in range(3)
    ]
    assert "townhall explain led.policy" in Path("page.html").read_text()
    answer = json.loads(explain("led.policy", WORLD, "--steps", "2", "--json")[1])
    assert (answer["ended"], [step["rewards"] for step in answer["steps"]]) == (False, [[0, 3]] * 2)


def test_names_stay_text(explain):
    names = [*AWKWARD, "\x1b[2J"]
    th.train(Corridor(names), steps=300, eval_steps=0).policy.save("odd.policy")
    _, printed, _ = explain("odd.policy", WORLD, "--env-arg", f"names={names!r}", "--csv", "odd.csv")
    assert all(f"{name} wanted" in printed for name in AWKWARD)
    assert "\x1b" not in printed
    cells = [cell for row in rows_of("odd.csv") for cell in row]
    assert "'=1+1!" in cells
    assert not any(cell.startswith("=") for cell in cells)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.policy", WORLD], "no policy file"),
        (["led.policy"], "It learned in Corridor"),
        (["led.policy", WORLD, "--observation", "0"], "either"),
        (["led.policy", "--observation", "0,1"], "as many values"),
        (["led.policy", "deep-sea-treasure-v0"], "2 actions"),
        (["led.policy", WORLD, "--steps", "0"], "at least 1"),
        (["led.policy", WORLD, "--csv", "led.policy"], "the policy itself"),
    ],
)
def test_bad_input(explain, arguments, message):
    code, printed, error = explain(*arguments)
    assert (code, printed) == (2, "")
    assert message in error


def test_the_minutes_are_true_to_the_world_and_leave_the_policy_alone():
    import mo_gymnasium

    policy = th.train("deep-sea-treasure-v0", steps=5000, seed=0, eval_steps=0, lottery=True).policy
    moves = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
    episodes = [th.explain(policy, "deep-sea-treasure-v0", seed=seed) for seed in range(20)]
    assert len({episode[0].explanation.member for episode in episodes}) == 2
    for episode in episodes:
        seen = np.array([minute.observation for minute in episode])
        assert np.diff(seen, axis=0).tolist() == [list(moves[each.explanation.did]) for each in episode[:-1]]
        # Losses, discounted and summed, are what the goal falls short of its best.
        discounts = 0.99 ** np.arange(len(episode))
        assert discounts @ (episode.losses + episode.rewards) == pytest.approx(policy.findings.best, abs=1e-3)

    def first_actions(disturb):
        policy.reset(5)
        for _ in range(20):
            disturb()
            policy.reset()
            yield policy.act(np.zeros(2, int)), policy.explain(np.zeros(2, int)).member

    env = mo_gymnasium.make("deep-sea-treasure-v0")
    assert list(first_actions(lambda: th.explain(policy, env))) == list(first_actions(lambda: None))
