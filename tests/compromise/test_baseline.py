"""The user's own controller as a row, a source of experience, a candidate and a floor."""

import functools
import types
from dataclasses import replace

import numpy as np
import pytest
from gymnasium import spaces
from small_worlds import Scripted, one_state

import townhall as th
from townhall.compromise.against_baseline import no_worse
from townhall.compromise.outcome import Outcome
from townhall.compromise.pairing import paired
from townhall.core.baseline import Baseline
from townhall.core.findings import Findings
from townhall.core.mixture import Constant
from townhall.core.preferences import Preferences

PAYS = [[1, 0], [0, 1], [0.7, 0.7], [0.9, 0.3], [0.8, 0.2]]
OPTIONS = {"seed": 0, "steps": 3000, "eval_steps": 500}


def choices(noise=0.0):
    def pay(env, action):
        return 0, PAYS[action] + noise * env.np_random.normal(size=2), False, True, {}

    return Scripted(pay, spaces.Discrete(1), spaces.Discrete(5))


def lock():
    """Only one order of twelve actions, out of 6¹², pays. The observation is the position, among many."""

    def turn(env, action):
        right = action == env.state % 6
        env.state += 1
        return env.state, [right and env.state == 12], env.state == 12 or not right, False, {}

    return Scripted(turn, spaces.Discrete(13), spaces.Discrete(6))


@pytest.mark.parametrize("world", [choices, lambda: one_state(PAYS, max_steps=1)])
@pytest.mark.parametrize("learner", [None, "tabular"])
def test_floors_keep_what_the_baseline_gives_each_goal(world, learner):
    def got(floors):
        return th.train(world(), baseline=lambda _: 4, floors=floors, lottery=False, learner=learner, **OPTIONS)

    assert got(None).returns == pytest.approx([0.7, 0.7])
    assert got({"goal 1": "baseline"}).returns == pytest.approx([0.7, 0.7])
    run = got("baseline")
    assert run.returns == pytest.approx([0.9, 0.3])
    assert run.comparison["baseline"].returns.mean == pytest.approx([0.8, 0.2])
    assert "goal 1 is 50% higher" in str(run)


def test_a_difference_within_noise_is_not_claimed_and_nothing_is_proved():
    run = th.evaluate(lambda _: 2, choices(noise=0.3), baseline=lambda _: 2, **OPTIONS)
    assert "goal 0 cannot be told apart; goal 1 cannot be told apart" in str(run)
    assert not th.train(choices(noise=0.3), baseline=lambda _: 2, lottery=False, **OPTIONS).findings.exact


def test_it_learns_from_the_baseline_what_it_would_not_find():
    options = {"learner": "tabular", "gamma": 1, "seed": 0, "steps": 600, "eval_steps": 100}
    assert th.train(lock(), **options).returns == 0
    assert th.train(lock(), baseline=lambda place: place % 6, **options).returns == 1


def test_a_baseline_that_knows_more_is_the_result_and_is_saved_by_name(tmp_path):
    def pay(env, action):
        right, env.state = action == env.state // 2, int(env.np_random.integers(4))
        return env.state, [right], False, env.age == 5, {}

    def rule(seen):
        return seen // 2

    blind = [th.Goal("right", view=lambda seen: seen % 2)]
    world = Scripted(pay, spaces.Box(0, 10**6, (), int), spaces.Discrete(2))
    run = th.train(world, goals=blind, baseline=rule, **OPTIONS)
    assert run.result.totals == 5
    assert "the result is your baseline itself" in str(run)
    assert "Against your baseline" not in str(run)
    compared = th.compare(world, ["compromise", "maximin"], goals=blind, baseline=rule, seeds=2, workers=1, **OPTIONS)
    assert "the result is your baseline itself." in " ".join(str(compared).split())
    assert compared["compromise"].returns.bounds() == compared["baseline"].returns.bounds()
    assert "baseline" in run.report(tmp_path / "page.html").read_text()
    run.policy.save(tmp_path / "policy")
    with pytest.raises(ValueError, match="follows your baseline"):
        th.load(tmp_path / "policy", {"right.view": blind[0].view})
    policy = th.load(tmp_path / "policy", {"right.view": blind[0].view, "baseline": rule})
    assert [policy.act(seen) for seen in range(4)] == [policy.explain(seen).action for seen in range(4)] == [0, 0, 1, 1]


def test_an_agent_starts_from_it_and_resumes_as_if_unbroken(tmp_path):
    def new():
        rule = {"dry": "d", "wet": "e"}.get
        return th.Agent(["a", "b"], [*"abcde"], baseline=rule, floors="baseline", steps=2000, lottery=False, seed=0)

    def live(agent, steps):
        for _ in range(steps):
            agent.observe(PAYS["abcde".index(agent.act("wet"))], "wet", terminated=True)
        return agent

    assert live(new(), 3).policy().act("wet") == "e"
    live(new(), 900).save(tmp_path / "agent")
    (agent := new()).restore(tmp_path / "agent")
    assert live(agent, 1100).policy().act("wet") == "d"
    np.testing.assert_equal(vars(agent.policy().findings), vars(live(new(), 2000).policy().findings))


def test_it_is_a_row_in_a_comparison_and_a_front_and_can_be_evaluated():
    compared = th.compare(choices(), ["maximin", "compromise"], baseline=lambda _: 4, seeds=2, workers=1, **OPTIONS)
    assert list(compared.results) == ["maximin", "compromise", "baseline", "random"]
    assert th.front(choices(), baseline=lambda _: 4, steps=500, seed=0).baseline == pytest.approx([0.8, 0.2])
    for world in choices(), one_state(PAYS, max_steps=1):
        run = th.evaluate(lambda _: 4, world, **OPTIONS)
        assert run.returns == pytest.approx([0.8, 0.2])
        assert list(run.comparison.results) == ["your function", "random"]


class Always:
    def __init__(self, action):
        self.action = action

    def __call__(self, _):
        return self.action


@pytest.mark.parametrize(
    "make",
    [
        lambda action: lambda _: action,
        Always,
        lambda action: Always(action).__call__,
        lambda action: functools.partial(lambda given, _: given, action),
        lambda action: [action].__getitem__,
    ],
)
def test_a_folder_is_not_shared_with_another_baseline(tmp_path, make):
    def train(action):
        return th.train(choices(), baseline=make(action), out=tmp_path / "out", **OPTIONS)

    assert train(4).worst == train(4).worst
    with pytest.raises(ValueError, match="folder"):
        train(3)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"floors": "baseline"}, "needs your own controller"),
        ({"baseline": 3}, "must be a function"),
        ({"baseline": lambda _: 7}, "your rule gave 7, which is no action"),
        ({"baseline": lambda _: None}, "your rule gave None"),
        ({"baseline": lambda a, b: 0}, "must be a function"),
    ],
)
def test_bad_baselines_are_named(options, said):
    with pytest.raises((ValueError, TypeError), match=said):
        th.train(choices(), **options, **OPTIONS)


def test_an_illegal_action_is_refused():
    agent = th.Agent(["a"], 2, baseline=lambda _: 1, steps=50, seed=0, observation_space=spaces.Discrete(1))
    with pytest.raises(ValueError, match="not legal there"):
        for _ in range(50):
            agent.act(0, legal=[True, False])
            agent.observe(0, 0, terminated=True)


def test_a_rule_that_keeps_state_is_reset_and_a_policy_can_be_the_baseline():
    class Counting:
        def reset(self):
            self.calls = 0

        def __call__(self, _):
            self.calls += 1
            return int(self.calls == 1)

    world = one_state([[0], [1]], max_steps=4)
    assert th.evaluate(Counting(), world, seed=0).result.totals == 1
    earlier = th.train(world, seed=0).policy
    assert th.train(world, baseline=earlier, seed=0).comparison["baseline"].totals == 4


def test_a_model_that_flatters_gives_way_to_the_baseline_and_a_missed_floor_is_named():
    def pay(env, action):
        turned = action == 1 and env.steps > turn
        return 0, [[1, 1], [2, 2]][action] + np.array([-1.5 * turned, 0]), False, True, {}

    turn = 2700  # just as the result is about to be judged
    world = Scripted(pay, spaces.Discrete(1), spaces.Discrete(2))
    assert th.train(world, baseline=lambda _: 0, floors="baseline", **OPTIONS).returns.tolist() == [1, 1]
    turn, world.steps = 3000, 0  # too late to be seen
    run = th.train(world, baseline=lambda _: 0, floors="baseline", **OPTIONS)
    assert "The floor for goal 0, which is what your baseline gets, is missed by: compromise." in str(run)
    assert run.to_dict()["results"]["compromise"]["below_baseline"].tolist() == [True, False]


def test_floors_that_are_only_estimates_prove_nothing_even_where_no_goal_loses():
    draw = np.random.default_rng(0)
    world = Scripted(lambda env, a: (0, [a, a], False, True, {}), spaces.Discrete(1), spaces.Discrete(2))
    assert th.train(world, baseline=lambda _: 0, floors="baseline", **OPTIONS).findings.exact
    assert not th.train(world, baseline=lambda _: int(draw.integers(2)), floors="baseline", **OPTIONS).findings.exact


def queue(seen, action, random):
    """A machine wears as it serves a queue, so a bad stretch lasts long and a short measurement misleads."""
    waiting, wear = min(seen[0] + (random.random() < 0.5), 5), 0 if action == 1 else seen[1]
    if action == 0 and wear < 2:
        waiting, wear = max(waiting - 1, 0), wear + (random.random() < 0.15)
    return (int(waiting), int(wear)), [waiting, [0.5, 3, 0][action]]


def exact_costs(act):
    pairs = [(waiting, wear) for waiting in range(6) for wear in range(3)]
    chain, costs = np.zeros((18, 18)), np.zeros((18, 2))
    for at, pair in enumerate(pairs):
        for action in [act(pair) for _ in range(50)]:
            for arrives, wears, chance in (0, 0, 0.075), (0, 1, 0.425), (1, 0, 0.075), (1, 1, 0.425):
                following, paid = queue(pair, action, types.SimpleNamespace(random=[wears, arrives].pop))
                chain[at, pairs.index(following)] += chance / 50
                costs[at] += np.multiply(paid, chance / 50)
    return np.linalg.matrix_power(chain, 4096)[0] @ costs


@pytest.mark.parametrize("seed", range(4))
def test_without_episodes_no_goal_does_worse_than_under_the_baseline(seed):
    def rule(seen):
        return 1 if seen[1] == 2 else 0 if seen[0] else 2

    options = {"minimize": ["wait", "cost"], "steps": 20_000, "seed": seed, "lottery": False}
    agent, seen = th.Agent(["wait", "cost"], 3, baseline=rule, floors="baseline", **options), (0, 0)
    random = np.random.default_rng(seed)
    for _ in range(20_000):
        seen, costs = queue(seen, agent.act(seen), random)
        agent.observe(costs, seen)
    assert (exact_costs(agent.policy().act) <= 1.02 * exact_costs(rule)).all()


def test_a_network_meets_the_baselines_episodes_again_but_is_not_judged_on_those_that_chose_it():
    days = []

    def pay(env, action):
        if env.age == 1:
            days.append(env.np_random.normal())
        return env.np_random.random(1), [days[-1] + 0.01 * action], False, env.age == 10, {}

    world = Scripted(pay, spaces.Box(-1, 1, (1,), float), spaces.Discrete(2), start=np.zeros(1))
    th.train(world, baseline=lambda _: 0, seed=0, steps=5000, eval_steps=0)
    assert len(set(days[:-30])) < 0.8 * len(days[:-30])
    assert all(days[:-27].count(day) <= 3 for day in days[-27:])  # by chance, and twice by the baseline
    assert any(day in days[:-27] for day in days[-27:])


def test_pairing_takes_out_shared_luck_and_does_no_harm_without_any():
    random = np.random.default_rng(0)

    def errors(shared):
        found, claimed = [], []
        for days, other in random.normal(size=(400, 2, 200, 1)):
            own = 1 + (days if shared else other)[:20] + 0.1 * random.normal(size=(20, 1))
            luck, left = paired(own, days, 20)
            found.append(own.mean() - luck - 1 - shared * days.mean())
            claimed.append(own.var(ddof=1) * left / 20)
        return np.sqrt([np.mean(np.square(found)), np.mean(claimed)])

    assert errors(True) == pytest.approx([0.1 / 20**0.5] * 2, rel=0.15)
    assert errors(False) == pytest.approx([1 / 20**0.5] * 2, rel=0.15)


@pytest.mark.parametrize(("extra", "drawn"), [(0.01, False), (0.3, True)])
def test_a_lottery_draws_the_baseline_only_where_nothing_learned_is_as_good(extra, drawn):
    def pay(env, action):
        right, env.state = action == env.state, int(env.np_random.integers(2))
        return env.state, [0, 1] if action == 2 else [1 + extra * (2 * right - 1), 0], False, True, {}

    world = Scripted(pay, spaces.Discrete(2), spaces.Discrete(3))
    world.reset = lambda seed=None, options=None: (world.state, {})
    world.state = world.age = 0
    blind = [th.Goal(name, view=lambda seen: 0) for name in "ab"]
    options = OPTIONS | {"goals": blind, "learner": "tabular", "lottery": True}
    policy = th.train(world, baseline=lambda seen: seen, **options).policy
    assert any(member.kind == "baseline" for member in policy.members) == drawn


@pytest.mark.parametrize(("loss", "kept"), [(0.005, True), (0.04, False)])
def test_without_a_model_a_noisy_measurement_does_not_excuse_a_missed_floor(loss, kept):
    one, spec = np.ones(2), th.train(choices(), baseline=lambda _: 0, steps=200, eval_steps=0, seed=0).policy.spec
    achieved = np.array([0.9, 0.5 - loss])
    found = Findings(one, 0 * one, one, achieved, one[:1], achieved[None], achieved, one / 2, 0 * one)
    found = replace(found, interval=achieved + np.array([[-0.2], [0.2]]))
    outcome, bounds = Outcome([Constant(spec, {"action": 1})], one[:1], found, []), np.outer([0.3, 0.5, 0.7], one)
    result = no_worse(outcome, Baseline(spec, {}), bounds, Preferences.of(2, priorities=[9, 1]), one > 0)
    assert isinstance(result.members[0], Constant) == kept


def test_it_says_when_the_baseline_did_better_and_whose_interval_is_wide():
    said = " ".join(str(th.evaluate(lambda _: 0, choices(), baseline=lambda _: 2, **OPTIONS)).split())
    assert "Your baseline's worst unhappiness was measured to be lower: 0.94" in said

    def pay(env, action):
        return 0, [action, -100 * (env.np_random.random() < 0.02 * (action == 2)) - action], True, False, {}

    world = Scripted(pay, spaces.Discrete(1), spaces.Discrete(3))
    run = th.evaluate(lambda _: 0, world, best=[2, 0], random=[1, -5 / 3], seed=0, eval_steps=100)
    assert "for goal 0" in str(run)
    assert "upper end is that of goal 1" in str(run)
