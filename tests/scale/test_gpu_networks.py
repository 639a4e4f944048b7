"""Networks that are trained on a GPU."""

import subprocess
import sys

import jax
import pytest
from learners.test_neural_worlds import Valve

import townhall as th
from townhall.cli.app import main
from townhall.learners.neural import training

HAS_A_CARD = jax.default_backend() == "gpu"
needs_a_card = pytest.mark.skipif(not HAS_A_CARD, reason="JAX has no GPU")
needs_no_card = pytest.mark.skipif(HAS_A_CARD, reason="JAX has a GPU")
SHORT = {"steps": 300, "seed": 0}


def live(**options):
    env = Valve()
    agent = th.Agent(["low", "high"], env.action_space, **options)
    for episode in range(options["steps"]):
        demand, _ = env.reset(seed=episode)
        agent.observe(env.step(agent.act(demand))[1], demand, terminated=True)
    return agent.policy()


every_way = pytest.mark.parametrize(
    "learn",
    [
        lambda **options: th.train(Valve, eval_steps=0, **options),
        lambda **options: th.compare(Valve, seeds=1, eval_steps=0, **options),
        lambda **options: th.front(Valve, **options),
        live,
    ],
    ids=["train", "compare", "front", "Agent"],
)


@needs_no_card
@every_way
def test_the_device_reaches_the_updates(learn, monkeypatch):
    class Reached(Exception):
        pass

    def start(trainer, device, *rest):
        raise Reached(device)

    monkeypatch.setattr(jax, "devices", lambda device: [device])
    monkeypatch.setattr(training.Trainer, "start", start)
    with pytest.raises(Reached, match="cuda"):
        learn(device="cuda", **SHORT)


@needs_no_card
@every_way
def test_without_a_card_the_error_says_what_to_install(learn):
    with pytest.raises(th.InputError, match=r"needs an NVIDIA GPU.*\[cuda\]"):
        learn(device="cuda", **SHORT)


@needs_no_card
@pytest.mark.parametrize("command", ["train", "front"])
def test_without_a_card_the_commands_say_so(command, capsys):
    with pytest.raises(SystemExit) as end:
        main([command, "mo-mountaincar-v0", "--device", "cuda"])
    assert end.value.code == 2
    assert "needs an NVIDIA GPU" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("world", "options"), [("deep-sea-treasure-v0", {}), ("mo-mountaincar-v0", {"learner": "tabular"})]
)
def test_a_gpu_is_refused_where_no_network_would_learn(world, options):
    with pytest.raises(th.InputError, match="cannot run on a GPU"):
        th.train(world, device="cuda", **options)


def test_an_unknown_device_is_refused():
    with pytest.raises(th.InputError, match="Choose from: cpu, cuda"):
        th.Agent(["a"], 2, device="gpu")


@pytest.mark.gpu
@needs_a_card
@pytest.mark.parametrize(("device", "platform"), [("cuda", "gpu"), ("cpu", "cpu")])
@every_way
def test_the_updates_are_made_where_they_were_asked_for(learn, device, platform, monkeypatch):
    start, platforms = training.Trainer.start, set()

    def watched(trainer, *given):
        start(trainer, *given)
        platforms.update(leaf.device.platform for leaf in jax.tree.leaves(trainer.running))

    monkeypatch.setattr(training.Trainer, "start", watched)
    learn(device=device, **SHORT)
    assert platforms == {platform}


@pytest.mark.gpu
@needs_a_card
def test_the_card_learns_the_fair_flow():
    policy = th.train(Valve, steps=4000, seed=0, eval_steps=0, device="cuda").policy
    assert [policy.act([demand])[0] for demand in (13.0, 15.0, 17.0)] == pytest.approx([13, 15, 17], abs=0.5)


@pytest.mark.gpu
@needs_a_card
def test_a_seed_repeats_on_the_card_in_another_process():
    options = {"steps": 3000, "seed": 0, "eval_steps": 0, "device": "cuda"}
    script = f"import townhall as th; print(th.train('mo-mountaincar-v0', **{options}).findings.to_dict())"
    there = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert there.stdout.strip() == str(th.train("mo-mountaincar-v0", **options).findings.to_dict())
