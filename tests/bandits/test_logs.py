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
