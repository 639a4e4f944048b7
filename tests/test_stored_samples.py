"""What users stored with a release opens in every later one. Bandit stores are tested with their code."""

import json
import shutil
from pathlib import Path

import pytest
from small_worlds import line, random_table

import townhall as th

SAMPLES = Path(__file__).parent / "samples"
ACTED = json.loads((SAMPLES / "format-1-actions.json").read_text())  # by the release that wrote them


@pytest.mark.parametrize(
    ("name", "method", "seen"),
    [("w-learning", "w-learning", 1), ("planned", "compromise", 1), ("contest", "compromise", 0.5)],
)
def test_a_saved_agent_knows_what_it_learned_and_goes_on(name, method, seen):
    agent = th.Agent(["a", "b"], 2, method, gamma=0, steps=600, seed=0)
    agent.restore(SAMPLES / f"agent-format-1-{name}.safetensors")
    assert agent.policy().explain(seen).wishes == {"a": [1], "b": [1]}
    for _ in range(400):
        action = agent.act(seen)
        agent.observe([action, 2 * action], seen)
    assert agent.policy().act(seen) == 1


def test_an_output_folder_resumes(tmp_path):
    folder = shutil.copytree(SAMPLES / "folder-format-1", tmp_path / "folder")
    run = th.train(env := line(), "w-learning", steps=3000, seed=0, eval_steps=0, out=folder)
    assert env.steps == 2491  # it was saved after 509 steps
    assert run.policy.explain(3).wishes["goal 1"] == [1]


@pytest.mark.parametrize("name", ACTED)
def test_a_policy_acts_as_it_did_when_it_was_saved_and_after_saving_it_again(name, tmp_path):
    old, then = th.load(SAMPLES / f"policy-format-1-{name}.safetensors", seed=3), ACTED[name]
    old.save(tmp_path / "again")
    for policy in old, th.load(tmp_path / "again", seed=3):
        actions = ""
        for _ in range(8):
            policy.reset()
            actions += "".join(str(policy.act(seen)) for seen in then["observations"])
        assert actions == then["actions"]


def test_work_under_way_goes_on(tmp_path):
    options = {"steps": 4000, "seed": 0, "eval_steps": 300, "curves": True, "best": [9, 9]}
    folder = shutil.copytree(SAMPLES / "folder-format-1-model-under-way", tmp_path / "model")
    run = th.train(env := line(), out=folder, **options)
    assert env.steps < 4000  # with scoring
    assert (run.returns > run.comparison.measure.random).any()
    folder = shutil.copytree(SAMPLES / "folder-format-1-table-under-way", tmp_path / "table")
    then = {"explorer": th.EpsilonGreedy(1, final=0.1, over=2000), "step_size": th.Polynomial(), "noise_ties": False}
    resumed = th.train(random_table(terminal=[5]), "w-learning", out=folder, **options)
    unbroken = th.train(random_table(terminal=[5]), "w-learning", **then, **options)
    assert resumed.returns == pytest.approx(unbroken.returns, rel=1e-3)


def test_a_finished_comparison_is_not_learned_again(tmp_path):
    folder = shutil.copytree(SAMPLES / "folder-format-1-compared", tmp_path / "folder")
    then = json.loads((folder / "results.json").read_text())["results"]
    now = th.compare(line(), ["compromise", "maximin"], steps=1000, seeds=2, seed=1, eval_steps=500, out=folder)
    for method in "compromise", "maximin":
        assert now[method].returns.mean == pytest.approx(then[method]["returns"])
