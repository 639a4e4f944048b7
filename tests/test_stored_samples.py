"""What users stored with a release opens in every later one. Policies and bandit stores are tested with their code."""

import shutil
from pathlib import Path

import pytest
from small_worlds import line

import townhall as th

SAMPLES = Path(__file__).parent / "samples"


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
