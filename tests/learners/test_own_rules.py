"""A user's own world, arbiter and explorer run in the compiled loop, and an edit to any of them takes effect."""

import dataclasses
import importlib
import subprocess
import sys

import numpy as np
import pytest

import townhall as th

RULES = """
import numpy as np
import townhall as th

PAY = np.array([10.0])
FAVOURITE = 0

@th.compiled
def wage(action):
    return PAY[0] + action

def reset(constants, state, stream):
    pass

def step(constants, state, action, rewards, stream):
    rewards[0] = wage(action) * constants[0]
    state[0] = constants[1]
    return False

def favour(values, best, suggestions, scores, stream):
    for action in range(len(scores)):
        scores[action] = action == FAVOURITE

def insist(greedy, scores, legal, step, settings, stream):
    return 1 + int(settings[0])

class Insisting(th.Explorer):
    explore = staticmethod(insist)

WORLD = th.CompiledWorld(
    name="mine", actions=3, senses={"room": 2}, goals={"pay": ["room"]}, reset=reset, step=step, constants=(1.0, 0)
)

def policy(world=WORLD):
    method = th.Arbiter("favour", favour)
    return th.train(world, method, explorer=Insisting(), gamma=0, steps=9, seed=0, eval_steps=0).policy

def outcome(world=WORLD):
    "What was learned, which shows the world and the explorer at work, and the arbiter's last choice."
    learners = policy(world).batch.learners
    return learners.q[0, 3:6].tolist(), learners.run["greedy"].item()
"""
BEFORE = ([0.0, 11.0, 0.0], 0)
# Each changes one part alone, on top of those before it.
EDITS = [
    ("[10.0]", "[20.0]", ([0.0, 21.0, 0.0], 0)),
    ("FAVOURITE = 0", "FAVOURITE = 2", ([0.0, 21.0, 0.0], 2)),
    ("return 1 +", "return 2 +", ([0.0, 0.0, 22.0], 2)),
]


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "own_rules.py").write_text(RULES)
    yield importlib.import_module("own_rules")
    del sys.modules["own_rules"]


def test_edits_in_a_running_process_take_effect(mine):
    assert mine.outcome() == BEFORE
    mine.PAY[0] = 20  # in place, and seen only through a helper
    assert mine.outcome() == EDITS[0][2]
    assert mine.policy().act([0]) == 0
    mine.FAVOURITE = 2
    assert mine.outcome() == EDITS[1][2]
    assert mine.policy().act([0]) == 2
    cell = "def insist(greedy, scores, legal, step, settings, stream):\n    return 2 + int(settings[0])"
    exec(cell, vars(mine))  # as a notebook does
    mine.Insisting.explore = staticmethod(mine.insist)
    assert mine.outcome() == EDITS[2][2]


def test_decide_follows_edits_too(mine):
    def picks():
        return set(th.decide(np.zeros((5000, 3, 1)), th.Arbiter("mine", mine.favour)).action)

    assert picks() == {0}
    mine.FAVOURITE = 1
    assert picks() == {1}


def test_a_new_rule_sees_the_new_constant_of_an_old_helper(mine):
    def reward():
        cell = "def step(constants, state, action, rewards, stream):\n    rewards[0] = wage(0)\n    return False"
        exec(cell, vars(mine))
        env = th.CompiledEnv(dataclasses.replace(mine.WORLD, step=mine.step))
        env.reset(seed=0)
        return env.step(0)[1][0]

    for pay in 3.0, 4.0:
        mine.PAY[0] = pay
        assert reward() == pay


def test_edits_in_a_file_take_effect(tmp_path):
    text = RULES
    for old, new, expected in [("", "", BEFORE), *EDITS]:
        text = text.replace(old, new)
        (tmp_path / "own_rules.py").write_text(text)
        command = [sys.executable, "-B", "-c", "import own_rules; print(own_rules.outcome())"]
        printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
        assert printed.strip() == str(expected)


def test_constants_are_data(mine):
    assert mine.outcome(dataclasses.replace(mine.WORLD, constants=(3.0, 0))) == ([0.0, 33.0, 0.0], 0)


@pytest.mark.parametrize(
    ("constants", "message"), [((1.0, 2), "set 'room' to 2; it runs from 0 to 1"), ((float("nan"), 0), "NaN")]
)
def test_a_faulty_world_is_stopped(mine, constants, message):
    with pytest.raises(th.InputError, match=message):
        mine.outcome(dataclasses.replace(mine.WORLD, constants=constants))


def test_an_illegal_action_is_stopped(mine):
    mine.Insisting.settings = lambda self, steps: (2.0, 0.0, 0.0, 0.0)
    with pytest.raises(th.InputError, match="not legal"):
        mine.outcome()


def test_a_rule_that_cannot_compile_names_the_cause(mine):
    def unmarked_wage(action):
        return action

    mine.wage = unmarked_wage
    with pytest.raises(th.InputError, match=r"(?s)@townhall\.compiled.*wage"):
        mine.outcome()
