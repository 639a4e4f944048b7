import json

import gymnasium
import numpy as np
import pytest

import townhall as th
from townhall.cli.app import main
from townhall.cli.tune import tuned_by_default
from townhall.core.settings import Settings
from townhall.experiments.jobs import Job
from townhall.experiments.problem import Problem
from townhall.experiments.runner import run_job
from townhall.experiments.tuning.trials import Candidates, try_candidates
from townhall.learners.tabular.batch import Batch

# The second goal's units are 1,000 times the first's, so at equal strengths it always has its way. The middle action
# leaves both with an unhappiness of 0.3 / (1 − 1.7 / 3).
PAID = np.array([[1.0, 0.0], [0.7, 700.0], [0.0, 1000.0]])
MIDDLE, EXTREME = 0.3 / (1 - 1.7 / 3), 1 / (1 - 1.7 / 3)
QUICK = {"gamma": 0, "steps": 400, "eval_steps": 200, "seed": 0, "seeds": 3}


def table(paid=PAID):
    return th.TableWorld(np.zeros((1, len(paid), 1), int), np.ones((1, len(paid), 1)), paid[None])


def maze():
    random = np.random.default_rng(0)
    return th.TableWorld(random.integers(0, 9, (9, 4, 2)), np.full((9, 4, 2), 0.5), random.random((9, 4, 3)))


class Shop(gymnasium.Env):
    """PAID, with a profit that the first action wins."""

    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(3)
    steps = 0

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        self.steps += 1
        return 0, PAID[action], True, False, {"profit": 2.0 - action}


def first_goal(returns):
    return returns["goal 0"]


@pytest.mark.parametrize("bootstrap", ["own", "shared"])
@pytest.mark.parametrize("units", [1e-6, 1, 1e3])
def test_finds_the_middle_whatever_the_units(units, bootstrap):
    tuned = th.tune(table(PAID * [1, units]), bootstrap=bootstrap, **QUICK)
    assert tuned.search.objective == "worst-unhappiness"
    assert (tuned.before.mean, tuned.after.mean) == pytest.approx((EXTREME, MIDDLE))
    assert (tuned.gain.mean, tuned.worst) == pytest.approx((EXTREME - MIDDLE, MIDDLE))
    assert tuned.policy.act(0) == 1


def test_keeps_the_given_strengths_if_none_beat_them():
    tuned = th.tune(table(), strengths=[1000, 1], **QUICK)
    assert list(tuned.strengths.values()) == [1, 0.001]
    assert tuned.search.verdict == "no clear change"


@pytest.mark.parametrize("world", [table, Shop])
@pytest.mark.parametrize(
    ("method", "relearned"), [("negotiated", "nothing"), ("w-learning", "W"), ("monolithic", "everything")]
)
def test_follows_the_users_own_objective(world, method, relearned):
    options = QUICK | {"trials": 16, "workers": 1, "best": [1, 1000], "random": [0, 0]}
    tuned = th.tune(world(), method, objective=first_goal, **options)
    assert (tuned.before.mean, tuned.after.mean, tuned.search.relearned) == (0, 1, relearned)


def test_the_objective_sees_only_real_returns():
    seen = set()
    th.tune(table(), objective=lambda returns: seen.add(round(returns["goal 1"])) or 0, lottery=False, **QUICK)
    assert seen == {0, 700, 1000}


def test_aims_at_the_score_where_there_is_one():
    tuned = th.tune(Shop(), score="profit", trials=16, workers=1, **QUICK)
    assert (tuned.search.objective, tuned.before.mean, tuned.after.mean) == ("score", 0, 2)


def test_costs_and_priorities_count():
    options = {"goals": ["gain", "cost"], "minimize": ["cost"], **QUICK}
    assert th.tune(table(PAID * [1, -1]), **options).policy.act(0) == 1
    assert th.tune(table(PAID * [1, -1]), priorities={"gain": 10}, **options).policy.act(0) == 0


def test_more_trials_learn_no_more_where_values_can_be_rescaled():
    def steps_taken(trials, bootstrap):
        shop = Shop()
        options = {"steps": 400, "eval_steps": 4, "seeds": 1, "workers": 1, "best": [1, 1000]}
        th.tune(shop, objective=first_goal, trials=trials, bootstrap=bootstrap, seed=0, **options)
        return shop.steps

    assert steps_taken(26, "own") - steps_taken(16, "own") == 10
    assert steps_taken(26, "shared") - steps_taken(16, "shared") > 10 * 400


def test_rescaling_equals_learning_with_those_strengths():
    """Under pure exploration both meet the same steps, so the same values."""
    problem, strengths = Problem.of(maze(), Settings()), np.array([[1, 1, 1], [1, 0.25, 4.0]])
    settings = Settings(
        "collective", gamma=0.5, steps=3000, explorer=th.Softmax(1e300), seed=0, eval_steps=500
    ).settled()
    kept = run_job(Job(problem, settings, (0,), keep_policy=True))[0].policy
    values = kept.batch.learners.q.copy()
    figures = try_candidates(Candidates(problem, settings, strengths, kept, 0, "general"), lambda steps: None)
    for row, each in zip(figures, strengths, strict=True):
        anew = run_job(Job(problem.with_strengths(each), settings, (0,)))[0]
        assert row[:3] == pytest.approx(anew.score.per_step[:3])
    assert figures[0, 1] > figures[1, 1]
    assert np.array_equal(kept.batch.learners.q, values)


def test_the_winner_is_scored_as_compare_would_on_seeds_that_the_search_never_saw(monkeypatch):
    learned, start = [], Batch.__init__

    def noted(self, spec, settings, runs):
        learned.extend([settings.seed] * (settings.method != "random"))
        start(self, spec, settings, runs)

    monkeypatch.setattr(Batch, "__init__", noted)
    options = QUICK | {"gamma": 0.5, "seed": 7, "workers": 1}
    tuned = th.tune(maze(), **options)
    assert learned[-1] == 7  # before and after, which share their values
    assert 7 not in learned[:-1]
    again = th.compare(maze(), ["worst-unhappiness"], **tuned.options, **options)
    assert np.array_equal(again["worst-unhappiness"].by_seed, tuned.result.by_seed)


def test_the_seed_alone_decides_the_result():
    options = QUICK | {"method": "w-learning", "trials": 31}
    one, many = (th.tune(maze(), workers=workers, **options) for workers in (1, 3))
    assert one.strengths == many.strengths
    assert np.array_equal(one.search.values, many.search.values)
    assert one.search.tried.shape == (31, 3)
    assert not np.array_equal(th.tune(maze(), **options | {"seed": 1}).search.tried, one.search.tried)


def test_without_scoring_there_are_still_strengths_and_a_policy():
    tuned = th.tune(table(), **QUICK | {"eval_steps": 0, "trials": 16})
    assert (tuned.after, tuned.policy.act(0)) == (None, 1)
    assert "Strengths found in 16 trials" in str(tuned)


def test_one_seed_has_an_interval_too():
    tuned = th.tune(maze(), **QUICK | {"seeds": 1, "eval_steps": 4000, "trials": 16})
    assert 0 < tuned.after.margin < 1


def test_progress_rises_to_the_end():
    shares = []
    th.tune(table(), progress=shares.append, **QUICK)
    assert shares == sorted(shares)
    assert shares[-1] == pytest.approx(1)


def test_compare_tunes_only_when_asked():
    methods = ["compromise", "collective", "worst-unhappiness"]
    assert not th.compare(table(), methods, **QUICK).tuned
    assert list(th.compare(table(), methods, tune=True, **QUICK).tuned) == methods[1:]
    some = th.compare(table(), methods, tune=["collective"], **QUICK)
    assert list(some.results) == [*methods[:2], "collective (tuned)", methods[2], "random"]
    assert (some["collective"].worst.mean, some["collective (tuned)"].worst.mean) == pytest.approx((EXTREME, MIDDLE))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: th.tune(table(), "compromise"), "ignores strengths"),
        (lambda: th.tune("house-robot", "hierarchical"), "learns from the world's score"),
        (lambda: th.tune(table(PAID[:, :1])), "only one goal"),
        (lambda: th.tune(table(), objective="score"), "no overall score"),
        (lambda: th.tune(table(), objective="scroe"), "Did you mean 'score'"),
        (lambda: th.tune(table(), objective=3), "or a function"),
        (lambda: th.tune(table(), objective=lambda returns: returns["goal 7"], **QUICK), "Unknown goal in the"),
        (lambda: th.tune(table(), objective=lambda returns: np.nan, **QUICK), "must be finite"),
        (lambda: th.tune(table(), trials=3), "at least 16"),
        (lambda: th.compare(table(), ["maximin"], tune=["collective"]), "not among the methods"),
        (lambda: th.compare(table(), ["compromise"], tune=True), "nothing to tune"),
        (lambda: th.compare(table(), ["maximin"], trials=20), "add tune=True"),
    ],
)
def test_refuses_what_cannot_be_tuned(call, message):
    with pytest.raises(th.TownhallError, match=message):
        call()


@pytest.fixture
def command(capsys):
    def run(name, *arguments):
        quick = [f"--{option.replace('_', '-')}={value}" for option, value in QUICK.items()]
        with pytest.raises(SystemExit) as end:
            main([name, f"{__file__}:table", *quick, *arguments])
        return end.value.code, *capsys.readouterr()

    return run


def test_the_command_prints_strengths_that_can_be_used(command, tmp_path):
    code, out, _ = command("tune", "--save", str(tmp_path / "tuned.policy"))
    assert code == 0
    assert th.load(tmp_path / "tuned.policy").act(0) == 1
    strengths = out.split("add --strengths ")[1].split()[0]
    used = json.loads(command("compare", "--methods=worst-unhappiness", "--strengths", strengths, "--json")[1])
    assert used["results"]["worst-unhappiness"]["worst"] == pytest.approx(MIDDLE)


def test_the_commands_take_an_objective(command):
    found = json.loads(command("tune", "--objective", f"{__file__}:first_goal", "--trials=20", "--json")[1])
    assert (found["before"], found["after"], len(found["history"])) == (0, 1, 20)
    compared = json.loads(command("compare", "--methods=collective", "--tune", "--json")[1])
    assert compared["tuned"]["collective"]["after"] == pytest.approx(MIDDLE)
    assert command("tune", "--method=compromise")[0] == 2


def test_only_the_house_is_tuned_by_default():
    assert tuned_by_default("house-robot", [], {}) == ["w-learning", "collective", "worst-unhappiness"]
    assert len(tuned_by_default("house-robot", ["all"], {})) == 5
    assert tuned_by_default("house-robot", ["maximin", "collective"], {}) == ["collective"]
    assert not tuned_by_default("house-robot", [], {"strengths": [1] * 8})
    assert not tuned_by_default("ant-world", [], {})
