import numpy as np
import pandas as pd
import pytest

import townhall as th

RATES = np.array([0.1, 0.2, 0.6])


def logged(seed, chances=(1 / 3,) * 3, rows=3000):
    rng = np.random.default_rng(seed)
    arms = rng.choice(3, rows, p=chances)
    return {"arm": arms, "reward": rng.random(rows) < RATES[arms], "p": np.array(chances)[arms]}


def test_a_file_as_a_spreadsheet_saves_it(tmp_path):
    file = tmp_path / "log.csv"
    file.write_text("Variant;Umsatz;Zeit\nMüller;1,5;10\nb;2;30\nMüller;2,5;20\n", encoding="cp1252")
    assert th.Bandit.from_log(file, arm="variant", reward="umsatz").values == {"Müller": 2, "b": 2}
    several = th.Bandit.from_log(
        file, "variant", goals=["Umsatz", "Zeit"], minimize=["Zeit"], arms=["Müller", "b", "c"]
    )
    assert (several.values["Müller"], several.counts["c"]) == ({"Umsatz": 2, "Zeit": 15}, 0)


def test_a_log_goes_into_a_store_once(tmp_path):
    frame = pd.DataFrame(logged(0))
    th.Bandit.from_log(frame, store=tmp_path / "b.db")
    with pytest.raises(ValueError, match="exists already"):
        th.Bandit.from_log(frame, store=tmp_path / "b.db")
    assert th.Bandit(store=tmp_path / "b.db").values == pytest.approx(frame.groupby("arm")["reward"].mean().to_dict())


@pytest.mark.parametrize("chances", [(1 / 3,) * 3, (0.85, 0.1, 0.05)])
@pytest.mark.parametrize("probability", ["p", None])
def test_intervals_cover_the_truth_however_the_log_was_drawn(chances, probability):
    results = [th.replay(logged(s, chances), th.EpsilonGreedy(1), probability=probability, seed=s) for s in range(100)]
    earned = np.array([result.earned["reward"] for result in results])
    assert earned[:, 0].mean() == pytest.approx(RATES.mean(), abs=0.012)
    assert ((earned[:, 1] < RATES.mean()) & (earned[:, 2] > RATES.mean())).mean() >= 0.9
    assert np.mean([result.logged["reward"].estimate for result in results]) == pytest.approx(
        RATES @ chances, abs=0.005
    )


def test_a_learner_earns_what_it_would_have_live():
    result = th.replay(logged(0, rows=30_000), th.EpsilonGreedy(0.1), probability="p", seed=0)
    assert (result.rows, result.counted) == (30_000, pytest.approx(10_000, abs=300))
    assert result.earned["reward"].estimate == pytest.approx(0.9 * 0.6 + 0.1 * RATES.mean(), abs=0.02)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("arm,reward,p\na,1,0.5\nb,,0.5\n", "row 3"),
        ("arm,reward,p\na,1,0.5\nb,1,0\n", "row 3.*probability"),
        ("arm,rewards,p\na,1,0.5\n", "rewards"),
        ("arm,reward,p\n", "no rows"),
    ],
)
def test_bad_logs_are_named(tmp_path, text, named):
    (tmp_path / "log.csv").write_text(text)
    with pytest.raises(ValueError, match=named):
        th.replay(tmp_path / "log.csv", probability="p")


def test_a_missing_value_in_a_frame_is_named():
    with pytest.raises(ValueError, match="Row 1 of column 'reward'"):
        th.Bandit.from_log(pd.DataFrame({"arm": ["a", "b"], "reward": [1, None]}))


def test_arms_that_differ_only_in_case_are_named(tmp_path):
    (file := tmp_path / "log.csv").write_text("arm,reward\nOld,1\nnew,0\nold,0\n")
    with pytest.raises(ValueError, match=r"row 4.*'old' differs from 'Old'"):
        th.Bandit.from_log(file)
    assert th.Bandit.from_log(file, arms=["Old", "old", "new"]).values == {"Old": 1, "old": 0, "new": 0}


def test_a_compressed_log(tmp_path):
    pd.DataFrame({"arm": ["a", "b", "a"], "reward": [1, 5, 2]}).to_csv(tmp_path / "log.csv.gz", index=False)
    assert th.Bandit.from_log(tmp_path / "log.csv.gz").values == {"a": 1.5, "b": 5}


@pytest.mark.parametrize("clicks", [True, False])
@pytest.mark.parametrize("minimize", [None, ["y"]])
def test_totals_stand_for_the_rewards_behind_them(clicks, minimize):
    rng = np.random.default_rng(0)
    rewards = {arm: rng.random(500) < 0.1 if clicks else rng.normal(5, 2, 500) for arm in "ab"}
    log = {"arm": np.repeat(list(rewards), 500), "y": np.concatenate(list(rewards.values()))}
    totals = {arm: (500, each.sum(), *[each.std(ddof=1)] * (not clicks)) for arm, each in rewards.items()}
    whole, short = (
        start(past, goals=["y"], minimize=minimize).status().to_frame().drop(columns=["arm", "goal"]).to_numpy()
        for start, past in ((th.Bandit.from_log, log), (th.Bandit.from_totals, totals))
    )
    assert short == pytest.approx(whole, abs=1e-9 if clicks else 0.01)


@pytest.mark.parametrize(
    ("totals", "named"),
    [
        ({"a": (10, 25)}, "standard deviation"),
        ({"a": (-1, 0)}, "count"),
        ({"a": (0, 3, 1)}, "count is 0"),
        ({"a": 5}, "must be"),
        ({"arm": ["a", "a"], "count": [2, 2], "reward": [1, 1]}, "twice"),
    ],
)
def test_bad_totals_leave_no_store(totals, named, tmp_path):
    with pytest.raises(th.TownhallError, match=named):
        th.Bandit.from_totals(totals, store=tmp_path / "b.db")
    assert not list(tmp_path.iterdir())


def test_hand_worked_estimators():
    log = {"arm": list("aaab") * 40, "reward": [1, 1, 4, 9] * 20 + [1, 4, 1, 9] * 20, "p": [0.8, 0.8, 0.8, 0.25] * 40}
    found = th.estimate(log, "a", probability="p")
    assert found.effective_sample_size == pytest.approx(120)
    assert found.ips["reward"].estimate == pytest.approx(6 / 0.8 / 4)
    assert found.self_normalised["reward"].estimate == pytest.approx(2)
    # Even rows have a mean of 1.75 for a, and odd rows 2.5. Each half is the other's model.
    assert found.doubly_robust["reward"].estimate == pytest.approx(2.125 + (80 * -0.75 + 40 * 0.75) / 0.8 / 160)


def contextual_log(seed, rows=600):
    """The logger favours b where x > 0. The policy `contrary` does the opposite, and earns 2 − √(2/π) / 2."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal(rows)
    chance = np.where(x > 0, 0.8, 0.2)
    second = rng.random(rows) < chance
    reward = 2 + 2 * x + second * x + rng.normal(0, 0.3, rows)
    return {"x": x, "arm": np.where(second, "b", "a"), "reward": reward, "p": np.where(second, chance, 1 - chance)}


def contrary(context):
    return "a" if context["x"] > 0 else "b"


def test_each_estimator_covers_the_truth_and_the_model_narrows_the_interval():
    truth = 2 - (2 / np.pi) ** 0.5 / 2
    results = [th.estimate(contextual_log(seed), contrary, probability="p", context=["x"]) for seed in range(60)]
    widths = []
    for name in "ips", "self_normalised", "doubly_robust":
        estimates, low, high = np.array([getattr(result, name)["reward"] for result in results]).T
        assert estimates.mean() == pytest.approx(truth, abs=0.08)
        assert ((low < truth) & (truth < high)).mean() >= 0.9
        widths.append(np.mean(high - low))
    assert widths[2] < 0.6 * min(widths[:2])
    assert np.mean([result.logged["reward"].estimate for result in results]) > truth + 0.5


def test_a_bandit_that_learned_from_one_log_is_valued_on_another():
    learned = th.Bandit.from_log(contextual_log(0), context=["x"])
    found = th.estimate(contextual_log(1, 2000), learned, probability="p").doubly_robust["reward"]
    assert found.low < 2 + (2 / np.pi) ** 0.5 / 2 < found.high
    replayed = th.replay(contextual_log(2, 4000), probability="p", context=["x"], seed=0).earned["reward"]
    assert replayed.low < 2 + (2 / np.pi) ** 0.5 / 2 < replayed.high


def test_no_clicks_do_not_prove_a_rate_of_zero():
    found = th.estimate({"arm": ["a", "b"] * 100, "reward": [0, 1] + [0] * 198}, "a")
    assert min(each["reward"].high for each in found.sources().values()) > 0.02


@pytest.mark.parametrize("rare_rows", [0, 2])
def test_a_log_that_slighted_an_arm_cannot_tell(rare_rows):
    """Without the rare rows the effective sample is large, and only the lost weight shows the gap."""
    log = {"arm": ["a", "b"] * 10 + ["a"] * 5000 + ["b"] * rare_rows}
    log |= {"p": [0.5] * 20 + [1 - 1e-6] * 5000 + [1e-6] * rare_rows, "reward": np.arange(len(log["arm"])) % 2}
    fixed = th.estimate(log, {"a": 0.5, "b": 0.5}, probability="p")
    replayed = th.replay(log, th.EpsilonGreedy(1), probability="p", seed=0)
    assert "The log cannot tell" in str(fixed)
    assert "The log cannot tell" in str(replayed)
    assert np.isnan([*fixed.ips["reward"], *fixed.doubly_robust["reward"], *replayed.earned["reward"]]).all()
    assert th.estimate(log, "a", probability="p").cannot_tell is None


@pytest.mark.parametrize(
    ("policy", "options", "named"),
    [
        ("z", {}, "Unknown arm"),
        ({"a": 0.5}, {}, "add up to 1"),
        (None, {}, "policy"),
        (contrary, {}, "context="),
        (contrary, {"context": ["x"]}, "probability"),
    ],
)
def test_bad_policies(policy, options, named):
    with pytest.raises(ValueError, match=named):
        th.estimate(contextual_log(0), policy, **options)
