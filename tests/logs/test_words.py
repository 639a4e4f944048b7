"""A log with a column of words: its policy in a file, at the command line, and beside a rule that fails."""

import json

import numpy as np
import onnx
import pytest
from export.files import Exported
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument

import townhall as th
from townhall.cli.app import main

SEEN = [(weather, queue) for weather in ("rainy", "sunny") for queue in range(3)]


def shop(queue=int):
    """It pays to open in the sun, and to shut in the rain."""
    random = np.random.default_rng(0)
    weather, action = random.choice(["rainy", "sunny"], 400), random.choice(["open", "shut"], 400)
    columns = {"weather": weather, "queue": [*map(queue, random.uniform(0, 3, 400))], "action": action}
    columns |= {"sales": 1.0 * ((weather == "sunny") == (action == "open")), "episode": np.arange(400)}
    return th.Log(columns, observation=["weather", "queue"], goals="sales")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("words") / "shop.policy"
    th.train(shop(), seed=0, lottery=False).policy.save(path)
    return path


def test_an_exported_file_lists_the_codes_that_it_takes(saved, tmp_path):
    file = Exported(th.load(saved), tmp_path)
    words = json.loads(onnx.load(file.path).metadata_props[0].value)["words"]
    assert {column: [*codes] for column, codes in words.items()} == {"weather": ["rainy", "sunny"]}
    assert f"{words['weather']['sunny']} for 'sunny'" in str(file.signature)
    assert file([(words["weather"][weather], queue) for weather, queue in SEEN]).tolist() == ["shut"] * 3 + ["open"] * 3


@pytest.mark.parametrize("queue", [int, pytest.param(float, marks=pytest.mark.slow)], ids=["plan", "network"])
def test_a_small_number_is_no_word_but_a_new_word_is(queue, tmp_path):
    policy = th.train(shop(queue), seed=0, lottery=False).policy
    file = Exported(policy, tmp_path)
    assert file([("snow", 1)])[0] in ("open", "shut")
    assert policy.act(("snow", 1)) in ("open", "shut")
    for number in 0, 1, -1:
        with pytest.raises((Fail, InvalidArgument), match="its words codes"):
            file([(number, 1)])
        with pytest.raises(th.InputError, match="must be a word, such as 'rainy'"):
            policy.act((number, 1))


@pytest.mark.parametrize(
    "text",
    ["sunny,2", "sunny, 2", "[sunny,2]", '["sunny",2]', "queue=2, weather=sunny", '{"weather":"sunny","queue":2}'],
)
def test_explain_takes_words_in_a_list(text, saved, capsys):
    with pytest.raises(SystemExit) as end:
        main(["explain", str(saved), "--observation", text])
    assert (end.value.code, capsys.readouterr().out.strip()) == (0, str(th.load(saved).explain(("sunny", 2))).strip())


def test_a_rule_that_fails_is_told_what_it_was_given():
    with pytest.raises(TypeError, match=r"given the tuple \('\w+', \d\). It holds weather, queue, in that order"):
        th.evaluate(lambda seen: seen["queue"], shop(), seed=0)
    with pytest.raises(TypeError, match=r"Your rule was given the int 0\.$"):
        th.train("FrozenLake-v1", baseline=lambda seen: seen["square"], steps=100, seed=0, workers=1)
