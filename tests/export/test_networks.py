"""Exported networks, lotteries and constants, in ONNX Runtime against `act`."""

import json
from dataclasses import replace

import numpy as np
import onnx
import pytest
from export.files import Exported
from gymnasium import spaces
from small_networks import network, sample

import townhall as th
from townhall.cli.app import main
from townhall.core.baseline import Baseline
from townhall.core.mixture import Constant, Mixture

SEEN = sample()


@pytest.mark.parametrize(
    "actions",
    [
        4,
        spaces.Discrete(3, start=-1),
        ["heat", "cool", "wait"],
        [0.5, 1, 2.25],
        [(0, 1), (1, 0), (2, 2)],
        spaces.MultiDiscrete([3, 3], start=[-1, 0]),
        spaces.MultiDiscrete([[5, 4], [3, 2]]),
        spaces.MultiBinary(3),
    ],
    ids=str,
)
def test_a_network_gives_the_worlds_own_actions(actions, tmp_path):
    file = Exported(network(actions), tmp_path)
    assert file.inputs == {"observation": "float32"}
    assert [output.name for output in file.session.get_outputs()] == ["action"]
    assert not file.signature.notes
    assert file.agrees(SEEN)


def test_another_network_does_not_agree(tmp_path):
    file = Exported(network(4), tmp_path)
    file.policy = network(4, seed=1)
    assert not file.agrees(SEEN)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_continuous_actions_keep_their_bounds_shape_and_type(dtype, tmp_path):
    space = spaces.Box(dtype([[-1, 0], [10, 3]]), dtype([[1, 50], [11, 3]]), dtype=dtype)
    file = Exported(network(space), tmp_path)
    found = file(SEEN)
    assert found == pytest.approx(np.array([file.policy.act(seen) for seen in SEEN]), abs=1e-3)
    assert all(space.contains(action) for action in found)
    assert {0, 50} < set(found[:, 0, 1])


def test_actions_that_no_tensor_can_hold_are_given_by_their_place(tmp_path):
    labels = ["wait", 3, (1, 2)]
    file = Exported(network(labels), tmp_path)
    assert [labels[place] for place in file(SEEN)] == [file.policy.act(seen) for seen in SEEN]
    assert repr(labels) in str(file.signature)


def test_a_time_stamp_gets_double_precision(tmp_path):
    stamped = SEEN + np.array([0, 1.7e9, 0])
    file = Exported(network(4, stamped), tmp_path)
    assert file.inputs == {"observation": "float64"}
    assert file.agrees(stamped)


def test_a_dict_is_read_in_the_order_that_the_signature_gives(tmp_path):
    seen = [{"price": price, "hour": int(hour), "load": load} for hour, price, load in SEEN]
    file = Exported(network(4, seen), tmp_path)
    assert "A row holds observation['hour'], observation['load'], observation['price']." in str(file.signature)
    assert file.agrees(seen)
    with pytest.raises(Exception, match="whole numbers whole"):
        file([[0.5, 0, 0]])


@pytest.mark.parametrize("number", [np.nan, np.inf])
def test_an_observation_that_is_not_finite_is_refused(number, tmp_path):
    with pytest.raises(Exception, match="must be finite"):
        Exported(network(4), tmp_path)([[0, 0, 0], [1, number, 0]])


def test_a_mask_is_kept_to_and_may_be_left_out(tmp_path):
    file = Exported(network(4), tmp_path, legal=True)
    masks = np.random.default_rng(0).permuted(np.tile([True, True, False, False], (len(SEEN), 1)), axis=1)
    assert file.agrees(SEEN, masks)
    assert file.agrees(SEEN)
    assert [port.name for port in file.session.get_inputs()] == ["observation"]


def test_a_network_that_learned_under_masks_takes_one_and_knows_where_it_learned(tmp_path):
    agent = th.Agent(["a", "b"], 3, gamma=0, steps=300, seed=0, learner="neural")
    for x in np.random.default_rng(0).uniform(-1, 1, 300):
        action = agent.act(x, [True, True, x > 0])
        agent.observe([action, action], None, terminated=True)
    agent.policy().save(tmp_path / "saved")
    policy = th.load(tmp_path / "saved")
    file = Exported(getattr(policy, "adviser", policy), tmp_path, familiar=True)
    assert file([0.5, 0.5], legal=[[True, True, True], [True, False, False]]).tolist() == [2, 0]
    assert file([-2, -1, 1, 2], "familiar").tolist() == [False, True, True, False]


def test_a_network_that_looks_at_nothing_takes_any_observation(tmp_path):
    file = Exported(network(spaces.Box(-9, 9, (2,)), goals=[th.Goal("blind", view=())]), tmp_path)
    assert file(SEEN[:2]) == pytest.approx(np.array([file.policy.act(SEEN[0])] * 2), abs=1e-4)


def test_a_network_that_has_learned_nothing_breaks_its_ties_evenly(tmp_path):
    file = Exported(network(3, learned=False), tmp_path)
    assert np.bincount(file([SEEN[0]] * 3000)) / 3000 == pytest.approx([1 / 3] * 3, abs=0.03)


def test_a_lottery_follows_the_member_that_its_number_draws(tmp_path):
    members = [network(4, seed=seed) for seed in range(3)]
    file = Exported(Mixture(replace(members[0].spec, episodic=True), members, [0.2, 0.5, 0.3]), tmp_path)
    assert list(file.inputs) == ["observation", "lottery"]
    for number, member in (0, 0), (0.19, 0), (0.21, 1), (0.69, 1), (0.71, 2), (0.999, 2):
        assert file(SEEN, lottery=[number] * len(SEEN)).tolist() == [members[member].act(seen) for seen in SEEN]


def test_without_episodes_members_take_the_same_turns(tmp_path):
    spec, steps = network(3).spec, 5000
    policy = Mixture(spec, [Constant(spec, {"action": action}) for action in range(3)], [0.2, 0.5, 0.3], distance=2.5)
    file = Exported(policy, tmp_path)
    acted = [policy.act(SEEN[0]) for _ in range(steps)]  # its first draw is the golden ratio's
    assert file([SEEN[0]] * steps, lottery=[0.618034] * steps, step=range(steps)).tolist() == acted
    late = file([SEEN[0]] * steps, lottery=[0.3] * steps, step=10**10 + 10**4 * np.arange(steps))
    assert np.bincount(late) / steps == pytest.approx([0.2, 0.5, 0.3], abs=0.02)


def test_a_mixture_at_each_step_draws_by_itself(tmp_path):
    spec = network(3).spec
    policy = Mixture(spec, [Constant(spec, {"action": action}) for action in (2, -1)], [0.7, 0.3], stepwise=True)
    file = Exported(policy, tmp_path, legal=True)
    assert np.bincount(file([SEEN[0]] * 4000)) / 4000 == pytest.approx([0.1, 0.1, 0.8], abs=0.02)
    masked = file([SEEN[0]] * 4000, legal=[[True, True, False]])
    assert np.bincount(masked) / 4000 == pytest.approx([0.5, 0.5], abs=0.03)
    assert "random numbers" in str(file.signature)


def test_continuous_constants_mix_too(tmp_path):
    spec = network(spaces.Box(2, 4, (1,))).spec
    members = [Constant(spec, {"action": action}) for action in ([2.5], -1)]
    found = Exported(Mixture(spec, members, [0.5, 0.5], stepwise=True), tmp_path)([SEEN[0]] * 4000)
    assert np.mean(found == 2.5) == pytest.approx(0.5, abs=0.03)
    assert np.quantile(found[found != 2.5], [0, 0.5, 1]) == pytest.approx([2, 3, 4], abs=0.08)


class Own(th.Policy):
    pass


def test_what_calls_the_users_code_is_refused(tmp_path):
    spec = replace(network(3).spec, baseline=lambda seen: 0)
    viewing = network(3, goals=[th.Goal("near", view=lambda seen: seen[0])])
    lottery = Mixture(spec, [network(3), Baseline(spec, {})], [0.5, 0.5])
    causes = {"near.view": viewing, "baseline itself": Baseline(spec, {}), "lottery=False": lottery}
    for cause, policy in (causes | {"Own acts through Python": Own(spec, {})}).items():
        with pytest.raises(th.InputError, match=f"cannot be exported.*{cause}"):
            policy.export(tmp_path / "policy.onnx")
    assert not list(tmp_path.iterdir())


def test_a_lottery_that_draws_the_baseline_can_leave_it_to_the_caller(tmp_path):
    learned = network(3)
    learned.spec = spec = replace(learned.spec, baseline=lambda seen: 0, episodic=True)
    members = [learned, Baseline(spec, {}, learned), Baseline(spec, {"random_rate": 0.3})]
    file = Exported(Mixture(spec, members, [0.5, 0.3, 0.2]), tmp_path, ask_baseline=True)
    assert file([SEEN[0], [99, 0, 0], SEEN[0]], "ask_baseline", lottery=[0.1, 0.1, 0.6]).tolist() == [False, True, True]
    assert file(SEEN, lottery=[0.6] * len(SEEN)).tolist() == [learned.act(seen) for seen in SEEN]
    assert file([SEEN[0]] * 3000, "ask_baseline", lottery=[0.9] * 3000).mean() == pytest.approx(0.7, abs=0.03)


def command(capsys, *arguments):
    with pytest.raises(SystemExit) as end:
        main(["export", *map(str, arguments)])
    return end.value.code, *capsys.readouterr()


def test_the_command_prints_the_signature_that_the_file_holds(capsys, tmp_path):
    network(4).save(saved := tmp_path / "home.policy")
    code, out, _ = command(capsys, saved, "--json", "--legal")
    stored = onnx.load(tmp_path / "home.onnx")
    assert (code, json.loads(out)) == (
        0,
        json.loads(stored.metadata_props[0].value) | {"path": f"{tmp_path}/home.onnx"},
    )
    assert stored.doc_string in command(capsys, saved, tmp_path / "other.onnx", "--legal")[1]
    assert "observation  float32 [batch, 3]" in stored.doc_string


def test_the_command_says_what_it_cannot_do(capsys, tmp_path):
    network(3, goals=[th.Goal("near", view=lambda seen: seen[0])]).save(saved := tmp_path / "viewing")
    for arguments, said in [
        ([saved], "cannot be exported"),
        ([saved, saved], "the policy itself"),
        ([saved, tmp_path], "Cannot write"),
        ([tmp_path / "absent"], "no policy file"),
    ]:
        code, out, error = command(capsys, *arguments)
        assert (code, out, said in error) == (2, "", True)
