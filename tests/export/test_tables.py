"""Exported plans, tables and actor-critics, in ONNX Runtime against `act`."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from export.files import Exported
from small_networks import network, sample
from small_worlds import random_table

import townhall as th
from townhall.cli.app import main
from townhall.core.mixture import Mixture
from townhall.learners.tabular.methods import METHODS

SAMPLES = Path(__file__).parents[1] / "samples"
ACTED = json.loads((SAMPLES / "format-1-actions.json").read_text())
VIEWERS = th.Goal("a", view=[0]), th.Goal("b", view=[1], strength=2), th.Goal("c", minimize=True)
GRID = list(itertools.product([-3, 0, 1, 5], [0, 2, 40]))
STRANGE = [(0, 7), (4, 2), (4, 30), (-9, -9), (3, 1)]  # one view is known, or none


def taught(seen=GRID, goals=VIEWERS, masks=None, steps=400, **options):
    """Rewards are a few whole numbers, and are learned at once, so that there are ties of every kind."""
    agent, random = th.Agent(goals, 4, gamma=0, steps=steps, seed=0, **options), np.random.default_rng(0)
    rewards = random.integers(-1, 3, (len(seen), 4, len(goals)))
    for place in random.integers(len(seen), size=steps):
        action = agent.act(seen[place], None if masks is None else masks[place])
        agent.observe(rewards[place, action], seen[place], terminated=True)
    return agent.policy()


def some_masks(count):
    return np.random.default_rng(1).permuted(np.tile([True, True, True, False], (count, 1)), axis=1)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_on_hashed_tables(method, tmp_path):
    learner = {"learner": "tabular", "lottery": False} if method == "compromise" else {"step_size": 1}
    file = Exported(taught(method=method, masks=some_masks(len(GRID)), **learner), tmp_path, familiar=True)
    assert list(file.inputs) == ["observation", "legal"]
    assert file.has_the_same_chances(GRID + STRANGE)
    assert file.has_the_same_chances(GRID[:4] + STRANGE, [True, False, True, True])
    assert file.knows_the_same(GRID + STRANGE)


@pytest.mark.parametrize("method", ["worst-unhappiness", "w-learning"])
def test_a_random_rate_and_an_indifference(method, tmp_path):
    file = Exported(taught(method=method, step_size=1, random_rate=0.2, indifference=1.5), tmp_path, legal=True)
    assert file.has_the_same_chances(GRID, [True, False, True, True])
    file.policy = taught(method=method, step_size=1, random_rate=0.2)
    assert not file.has_the_same_chances(GRID, [True, False, True, True])


def test_another_method_does_not_have_the_same_chances(tmp_path):
    file = Exported(taught(method="negotiated", step_size=1), tmp_path)
    file.policy = taught(method="pessimist", step_size=1)
    assert not file.has_the_same_chances(GRID)


@pytest.mark.parametrize("options", [{"method": "collective"}, {"method": "w-learning-full"}, {"bins": 5}], ids=str)
def test_tiles_and_bins(options, tmp_path):
    random = np.random.default_rng(0)
    seen = [(x, y, int(z)) for x, y, z in random.normal(size=(300, 3)) * [1, 100, 1]]
    fresh = [(x, y, int(z)) for x, y, z in random.normal(size=(60, 3)) * [3, 300, 1]]
    policy = taught(seen, steps=2000, **options | {"lottery": False} if "bins" in options else options)
    file = Exported(policy, tmp_path, familiar=True)
    assert file.has_the_same_chances(fresh, draws=100)
    assert file.knows_the_same([*fresh, (0.0, 0.0, 99)])


def test_goals_with_actions_of_their_own(tmp_path):
    goals = th.Goal("a", view=[0], actions=[0, 1]), th.Goal("b", view=[1], actions=[1, 2, 3])
    file = Exported(taught(goals=goals, method="w-learning"), tmp_path, legal=True)
    assert file.has_the_same_chances(GRID + STRANGE)
    assert file.has_the_same_chances(GRID + STRANGE, [False, False, True, True])


@pytest.mark.parametrize("method", ["worst-unhappiness", "hierarchical"])
def test_dense_tables_and_their_bounds(method, tmp_path):
    policy = th.train(random_table(40), method, steps=60, eval_steps=0, seed=0).policy
    file = Exported(policy, tmp_path, familiar=True)
    assert file.has_the_same_chances(range(40), draws=100)
    assert file.knows_the_same(range(40))
    with pytest.raises(Exception, match="within their range"):
        file([40])


@pytest.mark.parametrize("masks", [None, some_masks(len(GRID))], ids=["free", "masked"])
def test_a_learned_plan_and_its_neighbours(masks, tmp_path):
    policy = taught(goals=["a", "b"], masks=masks, lottery=False)
    file = Exported(policy, tmp_path, familiar=True)
    assert (policy.kind, "legal" in file.inputs) == ("model-based", masks is not None)
    assert file.agrees(GRID + list(itertools.product(range(-5, 8), range(-2, 44))))
    assert file.agrees(GRID)  # with no neighbour to look for
    assert file.knows_the_same(GRID + STRANGE)
    assert masks is None or file.has_the_same_chances(GRID + STRANGE, [False, False, True, True])


def test_a_plan_that_depends_on_the_time_is_given_the_step(tmp_path):
    """Sowing pays 3 a step later, and resting 1 at once, so it rests on the last step only."""
    moves, rewards = [[[0], [1]], [[0], [0]]], [[[1], [0]], [[3], [3]]]
    policy = th.train(th.TableWorld(moves, np.ones((2, 2, 1)), rewards, start=[1, 0], max_steps=3), gamma=1).policy
    file = Exported(policy, tmp_path)
    assert list(file.inputs) == ["observation", "step"]
    policy.reset()
    acted = [policy.act(0) for _ in range(5)]
    assert (acted[1:], file([0] * 5, step=range(5)).tolist()) == ([1, 0, 0, 0], acted)


def test_a_plan_that_draws_at_each_step(tmp_path):
    plan = th.train(random_table(), seed=0, lottery=False, eval_steps=0).policy
    chances = np.random.default_rng(0).dirichlet(np.ones(3), 6)
    file = Exported(type(plan)(plan.spec, {**plan.parameters, "chances": chances}), tmp_path, legal=True)
    assert np.bincount(file([2] * 4000)) / 4000 == pytest.approx(chances[2], abs=0.03)
    assert file.has_the_same_chances(range(6), [True, False, True])


@pytest.mark.parametrize("seen", [GRID, [(x / 7, -y) for x, y in GRID]], ids=["whole", "tiled"])
def test_the_actor_critic(seen, tmp_path):
    policy = taught(seen, method="monolithic", learner="actor-critic", steps=1500)
    for each in policy, policy.made_greedy():
        file = Exported(each, tmp_path, familiar=True, legal=True)
        assert file.has_the_same_chances(seen + STRANGE)
        assert file.has_the_same_chances(seen, [True, False, True, False])
        assert file.knows_the_same(seen + STRANGE)


def test_words_are_given_by_their_codes_in_double_precision(tmp_path):
    words = ["calm", "busy", "storm", "night", "dawn"]
    file = Exported(taught(words, ["a", "b"], lottery=False), tmp_path)
    assert file.inputs == {"observation": "float64"}
    assert file.agrees(words)
    assert "BLAKE2b" in str(file.signature)
    assert "word" not in str(taught(lottery=False).export(tmp_path / "numbers.onnx", double=True))


def test_a_policy_that_looks_at_nothing_takes_any_observation(tmp_path):
    file = Exported(taught(goals=[th.Goal("a", view=()), th.Goal("b", view=())], method="collective"), tmp_path)
    assert file.has_the_same_chances(GRID[:2])


@pytest.mark.parametrize("name", ACTED)
def test_policies_from_the_first_release(name, tmp_path):
    policy, seen = th.load(SAMPLES / f"policy-format-1-{name}.safetensors", seed=3), ACTED[name]["observations"][:8]
    whole = Exported(policy, tmp_path)
    for member in policy.members if isinstance(policy, Mixture) else [policy]:
        if "step" in (file := Exported(member, tmp_path)).inputs:
            member.reset()
            assert file(seen * 9, step=range(9 * len(seen))).tolist() == [member.act(each) for each in seen * 9]
        else:
            assert file.has_the_same_chances(seen, draws=100)
    assert ("lottery" in whole.inputs) == isinstance(policy, Mixture)


def test_a_network_and_a_lottery_say_what_is_familiar(tmp_path):
    members = [network(3, sample() * factor) for factor in (1, 2)]
    assert Exported(members[0], tmp_path, familiar=True).knows_the_same(sample(seed=1) * 1.5)
    file = Exported(Mixture(members[0].spec, members, [0.5, 0.5]), tmp_path, familiar=True)
    assert file([[40, 600, 0]] * 2, "familiar", lottery=[0.1, 0.9], step=[0, 0]).tolist() == [False, True]


def test_a_policy_that_learned_beside_a_baseline_is_exported_with_a_way_back_to_it(tmp_path, capsys):
    policy = taught(goals=["a", "b"], baseline=lambda seen: 3, steps=2000, lottery=False)
    with pytest.warns(UserWarning, match="call your baseline"):
        file = Exported(policy, tmp_path)
    seen = GRID + STRANGE
    assert np.where(file(seen, "ask_baseline"), 3, file(seen)).tolist() == [policy.act(each) for each in seen]
    assert file(STRANGE).tolist() != [3] * len(STRANGE)
    assert [port.name for port in policy.export(file.path, ask_baseline=False).outputs] == ["action"]
    policy.save(tmp_path / "saved")
    with pytest.raises(SystemExit, match="0"):
        main(["export", str(tmp_path / "saved")])
    assert str(file.signature) in capsys.readouterr().out


def test_an_arbiter_of_the_users_is_refused(tmp_path, capsys):
    def first(values, best, suggestions, scores, stream):
        scores[0] = 1

    policy = taught(method="collective")
    policy.batch.method = type(policy.batch.method)("first", 0, th.Arbiter("first", first))
    policy.save(tmp_path / "saved")
    with pytest.raises(SystemExit, match="2"):
        main(["export", str(tmp_path / "saved")])
    assert "an arbiter of yours" in capsys.readouterr().err
