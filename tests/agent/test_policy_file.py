import json
import os
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from small_worlds import line, one_state, point, random_table

import townhall as th
from townhall.core.policy import POLICY_FILE

SAMPLES = Path(__file__).parents[1] / "samples"
LEGAL = np.array([[1, 1, 1], [1, 0, 1], [0, 1, 1]] * 2, bool)
WORLDS = {
    "line": (line, range(5)),
    "point": (point, np.linspace(-1, 1, 9)[:, None]),
    "table": (lambda: random_table(legal=LEGAL, max_steps=7), range(6)),
}


def behaviour(policy, observations):
    actions = []
    for _ in range(6):
        policy.reset()
        actions += [policy.act(observation) for observation in observations]
    return actions


@pytest.fixture
def saved(tmp_path):
    th.train(line(), "w-learning", steps=500, seed=4, eval_steps=0).policy.save(tmp_path / "policy")
    return tmp_path / "policy"


@pytest.mark.parametrize("method", ["compromise", "negotiated", "w-learning", "hierarchical", "monolithic"])
@pytest.mark.parametrize("name", WORLDS)
def test_a_loaded_policy_does_the_same(method, name, tmp_path):
    world, observations = WORLDS[name]
    policy = th.train(world(), method, steps=3000, seed=1, eval_steps=0).policy
    policy.save(tmp_path / "policy")
    loaded = th.load(tmp_path / "policy", seed=1)
    assert behaviour(loaded, observations) == behaviour(policy, observations)
    assert np.array_equal(loaded.explain(observations[1]).values, policy.explain(observations[1]).values)


@pytest.mark.parametrize("lottery", [True, None])
def test_programs_that_each_run_one_episode_get_the_lotterys_mix(lottery, tmp_path):
    th.train(one_state(np.eye(2), max_steps=1), eval_steps=0, lottery=lottery).policy.save(tmp_path / "policy")
    assert {th.load(tmp_path / "policy").act(0) for _ in range(40)} == {0, 1}
    assert len({th.load(tmp_path / "policy", seed=3).act(0) for _ in range(10)}) == 1


def test_the_file_says_what_made_it(saved):
    about = th.load(saved).about
    assert (about["method"], about["steps"], about["seed"], about["gamma"]) == ("w-learning", 500, 4, 0.99)
    assert about["versions"]["numpy"] == np.__version__


def test_every_cut_or_altered_file_is_refused_or_unharmed(saved):
    content, rng = saved.read_bytes(), np.random.default_rng(0)
    for place in rng.integers(len(content), size=150).tolist():
        saved.write_bytes(content[:place])
        with pytest.raises(th.InputError, match=r"damaged|not a townhall"):
            th.load(saved)
        saved.write_bytes(content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :])
        with pytest.raises(th.InputError):
            th.load(saved)


def test_a_newer_file_is_refused(saved):
    safetensors.numpy.save_file({}, saved, {"format": "townhall-policy", "version": "3"})
    with pytest.raises(th.InputError, match="newer townhall"):
        th.load(saved)


def test_rows_out_of_bounds_are_refused_despite_a_sound_checksum(saved):
    with POLICY_FILE.read(saved, None) as stored:
        stored["parameters"]["index"][0, 1] = 10**6
    POLICY_FILE.write(saved, stored)
    with pytest.raises(th.InputError, match="do not fit"):
        th.load(saved)


def test_a_full_disk_leaves_the_old_file(saved, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    before, policy = saved.read_bytes(), th.train(line(), steps=100, eval_steps=0).policy
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        policy.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_it_asks_for_the_users_functions_by_name(tmp_path):
    functions = {"a.view": lambda state: state > 1, "b.values": lambda state: [0, state]}
    goals = [th.Goal("a", view=functions["a.view"], reward=lambda step: 1), th.Goal("b", values=functions["b.values"])]
    policy = th.train(line(), "collective", goals=goals, steps=500, eval_steps=0).policy
    policy.save(tmp_path / "policy")
    with pytest.raises(th.InputError, match=r"'a.view': \.\.\., 'b.values'"):
        th.load(tmp_path / "policy")
    loaded = th.load(tmp_path / "policy", functions)
    assert behaviour(loaded, range(5)) == behaviour(policy, range(5))
    with pytest.raises(th.InputError, match=r"'a\.reward'"):
        th.evaluate(loaded, line())


def test_stored_samples_of_each_format_version_still_act_as_they_did():
    expected = json.loads((SAMPLES / "policies.json").read_text())
    assert expected
    for name, (observations, actions) in expected.items():
        assert behaviour(th.load(SAMPLES / name, seed=0), observations) == actions
