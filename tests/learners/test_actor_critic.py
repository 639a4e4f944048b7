"""The actor-critic as users meet it, in small compiled worlds whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest

import townhall as th
from townhall.core.settings import Settings
from townhall.experiments.problem import Problem
from townhall.experiments.study import Study
from townhall.learners.actor_critic import learner as actor_critic

DISH, PICK, CORRIDOR, DECOY, TASTE = range(5)


def reset(constants, state, stream):
    kind, _, sizes = constants
    if kind == TASTE:
        state[-1] = th.below(stream, 2)
    for sense in range(len(sizes)):
        state[sense] = sizes[sense] - 1


def step(constants, state, action, rewards, stream):
    """All the worlds here share their rules, and so are compiled once."""
    kind, unit, sizes = constants
    if kind == DISH:  # each of the first two actions feeds one goal
        rewards[0], rewards[1] = unit * (action == 0), action == 1
    elif kind == PICK:  # the first goal wants the action that the first sense names, and the second the last action
        rewards[0], rewards[1] = action == state[0] % 2, action == 2
        for sense in range(len(sizes)):
            state[sense] = sizes[sense] - 1 - th.below(stream, min(sizes[sense], 50))
    elif kind == CORRIDOR:  # Sutton and Barto's example 13.1: three cells that look alike, of which one is reversed
        state[-1] = max(state[-1] + (1 if (action == 1) != (state[-1] == 1) else -1), 0)
        rewards[0] = rewards[1] = -unit
    elif kind == DECOY:  # the first action ends it for 1, and the second walks toward 10
        state[0] = min(state[0] + (action == 2) - (action == 1), sizes[0] - 1)
        rewards[0] = rewards[2] = 10 * (state[0] == 0) + (action == 0)
        return rewards[0] > 0
    else:  # the layout decides what the first goal is paid, for the whole life
        rewards[0], rewards[1] = state[-1] * (action == 0), action == 1
    rewards[2] = rewards[0]
    return kind == CORRIDOR and state[-1] == 3


def world(kind, unit=1.0, sizes=(1,), actions=3, **more):
    senses = {f"sense {place}": size for place, size in enumerate(sizes)}
    return th.CompiledWorld(
        name="small",
        actions=actions,
        senses=senses,
        goals={"a": list(senses), "b": list(senses)},
        reset=reset,
        step=step,
        hidden=1,
        constants=(kind, float(unit), np.array(sizes)),
        scored=True,
        **more,
    )


def corridor(unit=1.0):
    return world(CORRIDOR, unit, actions=2, terminates=True, max_steps=1000, gamma=1.0)


def train(place, method="compromise", steps=60_000, **options):
    return th.train(place, method, steps=steps, **{"seed": 0, "eval_steps": 20_000} | options)


def chances(policy):
    return policy.chances(np.zeros(1), None)


@pytest.mark.parametrize(("unit", "factor"), [(1, 1), (1e-3, 1), (1e3, 1), (1, 0.5), (1, 2)])
def test_it_finds_the_best_policy_where_only_drawing_gets_out(unit, factor, monkeypatch):
    """Going right with chance p takes (4 − 2p) / (p (1 − p)) steps, which is least at 2 − √2. Chance takes 12."""
    rates = actor_critic.RATES
    monkeypatch.setattr(actor_critic, "RATES", rates._replace(actor=rates.actor * factor, critic=rates.critic * factor))
    right = chances(train(corridor(unit), "monolithic", 300_000, eval_steps=0).policy)[1]
    assert right == pytest.approx(2 - np.sqrt(2), abs=0.05)


@pytest.mark.parametrize(("curious", "found"), [(True, 10 * 0.99**10), (False, 1)])
def test_it_looks_beyond_the_first_reward_that_it_finds(curious, found, monkeypatch):
    monkeypatch.setattr(actor_critic, "RATES", actor_critic.RATES._replace(bonus=actor_critic.RATES.bonus * curious))
    place = world(DECOY, sizes=(12,), terminates=True, max_steps=100)
    run = train(place, "monolithic", 100_000, eval_steps=2000, best=[10, 0])
    assert run.result.returns.mean[0] == pytest.approx(found, rel=0.05)


def test_the_compromise_shares_evenly_and_names_its_learner():
    run = train(world(DISH, unit=1000))
    assert run.result.returns.mean / [1000, 1] == pytest.approx([0.5, 0.5], abs=0.04)
    assert run.findings.best == pytest.approx([1000, 1], rel=0.02)
    assert "actor-critic learner" in str(run)


@pytest.mark.parametrize(
    ("options", "share"), [({"floors": {"a": 0.8}}, 0.8), ({"priorities": {"a": 3}}, 0.75), ({"minimize": ["b"]}, 1)]
)
def test_floors_priorities_and_costs(options, share):
    assert train(world(DISH), **options).result.returns.mean[0] == pytest.approx(share, abs=0.04)


def test_without_a_lottery_it_never_draws():
    run = train(world(PICK, sizes=(2,)), lottery=False)
    assert not run.findings.stepwise
    assert all(len({run.policy.act(seen) for _ in range(50)}) == 1 for seen in (0, 1))
    assert run.findings.best == pytest.approx([1, 1], abs=0.03)


def test_by_default_it_does_not_draw_where_that_gains_nothing():
    run = train(world(PICK, sizes=(2,)), priorities={"b": 1e-6})
    assert not run.findings.stepwise
    assert [run.policy.act(seen) for seen in (0, 1)] == [0, 1]


@pytest.mark.parametrize(
    "shape", [{"sizes": (10**6,)}, {"sizes": (4,) * 40}, {"sizes": (2,), "actions": 1000}], ids=["long", "wide", "busy"]
)
def test_worlds_of_other_shapes(shape):
    policy = train(world(PICK, **shape), "monolithic", 100_000, eval_steps=0).policy
    assert th.evaluate(policy, world(PICK, **shape), best=[1, 1], eval_steps=2000).result.returns.mean[0] > 0.9


def test_it_keeps_to_a_mask():
    def mask(constants, state, legal):
        for action in range(3):
            legal[action] = action != 1 or state[0] == 0

    run = train(world(PICK, sizes=(2,), mask=mask), "monolithic", 20_000, best=[0.5, 1])
    assert run.result.returns.mean[0] == pytest.approx(0.5, abs=0.02)


def test_learning_and_scoring_meet_many_layouts():
    """In any one life the first goal's best is 0 or 1. Over lives it is a half."""
    run = train(world(TASTE), steps=8_000_000, eval_steps=200_000)
    low, high = run.result.returns.bounds()
    assert not run.comparison.measure.episodic
    assert run.findings.best[0] == pytest.approx(0.5, abs=0.25)
    assert low[0] < (1 - run.result.returns.mean[1]) / 2 < high[0]
    assert run.findings.interval[0, 0] < (1 - run.findings.achieved[1]) / 2 < run.findings.interval[1, 0]
    assert run.comparison.measure.random[0] == pytest.approx(1 / 6, abs=0.04)


def test_the_findings_interval_allows_for_the_few_layouts_that_a_short_run_meets():
    covered = 0
    for seed in range(10):
        found = train(world(TASTE), steps=400_000, eval_steps=0, seed=seed).findings
        covered += found.interval[0, 0] < (1 - found.achieved[1]) / 2 < found.interval[1, 0]
    assert covered >= 9


def test_a_world_whose_start_is_fixed_keeps_its_one_life():
    assert world(TASTE).has_layouts
    assert not world(DISH).has_layouts
    assert not world(TASTE, max_steps=10).has_layouts
    assert not world(TASTE, one_life=True).has_layouts


def test_a_saved_policy_acts_and_explains_alike(tmp_path):
    policy = train(world(PICK, sizes=(2,)), "monolithic", 5_000, eval_steps=0).policy
    policy.save(tmp_path / "policy")
    loaded = th.load(tmp_path / "policy", seed=3)
    policy.reset(seed=3)
    assert [loaded.act(step % 2) for step in range(200)] == [policy.act(step % 2) for step in range(200)]
    assert loaded.explain(1).wishes == {"overall": [1]}


def test_explaining_shows_what_each_goal_loses():
    why = train(world(DISH, unit=10), eval_steps=0).policy.explain(0)
    assert why.wishes == {"a": [0], "b": [1]}
    assert why.values[0] - why.values[1] == pytest.approx([10, -1], rel=0.3)


def test_the_front_reaches_both_ends():
    assert th.front(world(DISH), steps=60_000, seed=0).returns.max(axis=0) == pytest.approx([1, 1], abs=0.02)


@pytest.mark.parametrize("place", [world(TASTE), corridor()], ids=["lives", "episodes"])
def test_neither_workers_nor_an_interruption_change_a_result(place, tmp_path, monkeypatch):
    def figures(**options):
        compared = th.compare(place, ["compromise", "monolithic"], seeds=2, steps=30_000, seed=0, **options)
        return [compared.results[name].returns.mean.tolist() for name in ("compromise", "monolithic")]

    def interrupt(share):
        if share > 0.12:
            raise KeyboardInterrupt

    monkeypatch.setattr("townhall.experiments.resuming.checkpoints.Slot.due", lambda slot, share: share > 0.3)
    with pytest.raises(KeyboardInterrupt):
        figures(out=tmp_path, workers=1, eval_steps=1000, progress=interrupt)
    assert list(tmp_path.glob("checkpoints/*"))
    monkeypatch.undo()
    assert figures(out=tmp_path, workers=1, eval_steps=1000) == figures(workers=2, eval_steps=1000)


def test_default_steps_suit_the_learner_unless_the_user_or_the_world_says():
    def jobs(place, **options):
        given, methods = Settings(seed=0, **options), ["compromise", "monolithic", "negotiated"]
        with Study.open(Problem.of(place, given), given, 1, methods=methods) as study:
            return [(study.job(method).steps, study.job(method).settings.learner) for method in methods]

    place = world(PICK, sizes=(1000,))
    assert jobs(place) == [(5_400_000, None), (1_800_000, "actor-critic"), (1_000_000, None)]
    assert [steps for steps, _ in jobs(place, steps=7) + jobs(replace(place, steps=7))] == [7] * 6
    assert jobs(place, learner="tabular") == [(200_000, "tabular")] * 2 + [(1_000_000, "tabular")]
    assert jobs(place, step_size=0.1)[1] == (200_000, None)


def test_a_baseline_whose_strengths_are_searched_for_stays_in_tables():
    def learner(place, **details):
        with Study.open(Problem.of(place, Settings()), Settings(), 1, methods=["monolithic"], **details) as study:
            return study.job("monolithic").settings.learner

    unscored = replace(world(DISH), scored=False)
    assert learner(unscored) == learner(world(DISH), tune=True) == "actor-critic"
    assert learner(unscored, tune=True) is learner(unscored, work="tune") is None


def teach(agent, steps, rewards):
    """The observation is a real number, and `rewards` is told whether it was above 0."""
    seen = np.random.default_rng(0).uniform(-1, 1, (steps + 1, 1))
    actions = []
    for step in range(steps):
        actions.append(action := agent.act(seen[step]))
        agent.observe(rewards(int(seen[step, 0] > 0), action), seen[step + 1], terminated=True)
    return actions


def wishes(agent, goal):
    policy = agent.policy()
    return [policy.explain(np.array([seen])).wishes[goal] for seen in (-0.5, 0.5)]


def test_an_agent_learns_from_real_numbers_and_goes_on_alike_from_a_file(tmp_path):
    def agent():
        return th.Agent(["a"], 2, "monolithic", learner="actor-critic", steps=3000, seed=0)

    def paid(side, action):
        return [action == side]

    first, second = agent(), agent()
    teach(first, 2000, paid)
    first.save(tmp_path / "agent")
    second.restore(tmp_path / "agent")
    assert teach(first, 500, paid) == teach(second, 500, paid)
    assert [second.policy().made_greedy().act(np.array([seen])) for seen in (-0.5, 0.5)] == [0, 1]


@pytest.mark.parametrize(("frozen", "wanted"), [(True, [[0], [1]]), (False, [[1], [0]])])
def test_a_frozen_goal_keeps_its_wishes_while_others_come_and_go(frozen, wanted):
    agent = th.Agent(["gone", "a"], 2, learner="actor-critic", lottery=False, seed=0)
    teach(agent, 4000, lambda side, action: [0, action == side])
    agent.remove_goal("gone")
    agent.freeze("a", frozen)
    agent.add_goal("new")
    teach(agent, 8000, lambda side, action: [action != side, 0])
    assert wishes(agent, "a") == wanted


def test_a_goal_that_brings_its_own_values_is_obeyed():
    wise = th.Goal("wise", values=lambda seen: [0.0, 1.0] if seen[0] > 0 else [1.0, 0.0])
    agent = th.Agent([wise], 2, learner="actor-critic", lottery=False, steps=3000, seed=0)
    teach(agent, 3000, lambda side, action: [action == side])
    assert [agent.policy().act(np.array([seen])) for seen in (-0.5, 0.5)] == [0, 1]
    assert agent.policy().explain(np.array([0.5])).values.tolist() == [[0], [1]]
