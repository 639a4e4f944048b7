from collections import deque

import numpy as np
import pytest

import townhall as th


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(params=["memory", "store"])
def make(request, tmp_path, clock):
    store = tmp_path / "b.db" if request.param == "store" else None
    return lambda arms=("a",), **options: th.Bandit(arms, seed=0, clock=clock, store=store, **options)


def test_choices_are_counted_when_their_window_closes_and_no_sooner(make, clock):
    bandit = make(window=60)
    early = [bandit.choose() for _ in range(4)]
    clock.now = 59
    later = bandit.choose()
    assert bandit.update(early[0], 8)
    assert bandit.update(reward=100, id=later.id)
    assert (bandit.counts, bandit.status().waiting) == ({"a": 0}, 5)
    assert "5 choices are waiting for the window to close; 2 of them" in str(bandit.status())
    clock.now = 60
    assert (bandit.values, bandit.counts, bandit.status().waiting) == ({"a": 2}, {"a": 4}, 1)
    assert not bandit.update(early[1], 8)
    assert "did not count: 1." in str(bandit.status())
    assert bandit.values == {"a": 2}


def test_purchases_add_up_and_retries_do_not(make, clock):
    bandit = make(window=60)
    choice = bandit.choose()
    sent = [(10, None), (10, None), (5, "order-2"), (5, "order-2"), (-3, 7), (-3, np.int64(7))]
    assert [bandit.update(choice, amount, event=event) for amount, event in sent] == [True, False] * 3
    clock.now = 60
    assert (bandit.values, bandit.counts) == ({"a": 12}, {"a": 1})


@pytest.mark.parametrize("window", [None, 60])
def test_goals_can_come_separately(make, clock, window):
    bandit = make(goals=["sales", "wait", "views"], minimize=["wait"], window=window)
    choices = [bandit.choose() for _ in range(6)]
    assert bandit.update_many(choices, [{"wait": 90}] * 6) == 6
    for choice in choices:
        sent = {"sales": 4}, {"wait": 1}, {"sales": 9, "views": 2}, {"views": 7}
        assert [bandit.update(choice, each) for each in sent] == [True, False, True, False]
    clock.now = 60
    assert (bandit.values, bandit.status().waiting) == ({"a": {"sales": 4, "wait": 90, "views": 2}}, 0)


def test_a_missing_goal_can_count_as_another_value_or_not_at_all(make, clock):
    bandit = make(goals=["sales", "wait", "rating"], window=1, missing={"wait": 500, "rating": None})
    bandit.update(bandit.choose(), [4, 100, 5])
    bandit.choose()
    clock.now = 1
    assert (bandit.values, bandit.status().waiting) == ({"a": {"sales": 2, "wait": 300, "rating": 5}}, 0)


def test_a_removed_arm_and_a_clock_that_goes_back_hold_nothing_up(make, clock):
    bandit = make(["a", "b"], window=10)
    bandit.choose(["b"])
    clock.now = -5
    bandit.choose(["a"])
    bandit.remove_arm("b")
    clock.now = 10
    assert (bandit.counts, bandit.status().waiting) == ({"a": 1}, 0)


@pytest.mark.parametrize(
    ("act", "named"),
    [
        (lambda b: b.update("a", [1, 1]), "choice or id"),
        (lambda b: b.update_many(["a"], [[1, 1]]), "choice or id"),
        (lambda b: b.update(reward={"x": 1}, id=2), "id 2"),
        (lambda b: b.update(reward={"x": 1, "z": 1}, id=1), "has x, z"),
        (lambda b: b.update(reward={"x": 1, "y": np.nan}, id=1), "finite"),
        (lambda b: b.update(reward={}, id=1), "has none"),
        (lambda b: b.update(reward=[1, 1], id=1, event=1.5), "event"),
        (lambda b: b.update_many([None, None], [[1, 1], [1, 1]], ids=[1, 2]), "id 2"),
        (lambda b: b.configure(window=None), "not removed"),
        (lambda b: b.configure(window=-1), "window"),
    ],
)
def test_bad_input_changes_nothing(make, clock, act, named):
    bandit = make(goals=["x", "y"], window=5)
    bandit.choose()
    with pytest.raises(th.TownhallError, match=named):
        act(bandit)
    clock.now = 5
    assert (bandit.values, bandit.counts) == ({"a": {"x": 0, "y": 0}}, {"a": 1})


def test_events_and_missing_values_need_a_window(make):
    bandit = make()
    with pytest.raises(ValueError, match="window="):
        bandit.update(bandit.choose(), 1, event="order")
    with pytest.raises(ValueError, match="window="):
        bandit.configure(missing={"reward": 3})


def test_a_store_can_be_given_a_window_later(tmp_path, clock):
    bandit = th.Bandit(["a"], clock=clock, store=tmp_path / "b.db")
    choices = [bandit.choose() for _ in range(5)]
    bandit.update(choices[0], 3)
    bandit.update("a", 3)  # for one of the others
    bandit.configure(window=10)
    assert [bandit.update(choices[1], 4), bandit.update(choices[1], 4)] == [True, False]
    assert bandit.history(rewarded=True) == []
    clock.now = 10
    assert (bandit.values, bandit.counts) == (pytest.approx({"a": 2}), {"a": 5})
    assert [row["reward"] for row in bandit.history(rewarded=True)] == [3, 4, 0, 0, 0]


def visit(bandit, clock, rates, visitors, seed, zeros_after=None, clicks_after=0):
    sending = {True: (deque(), clicks_after), False: (deque(), zeros_after)}
    for clock.now, luck in enumerate(np.random.default_rng(seed).random(visitors).tolist()):
        choice = bandit.choose()
        sending[luck < rates[choice.arm]][0].append(choice)
        for clicked, (queue, delay) in sending.items():
            while delay is not None and queue and queue[0].id <= choice.id - delay:
                bandit.update(queue.popleft(), clicked)


@pytest.mark.parametrize("window", [None, 500])
def test_only_clicks_give_the_true_rates(clock, window):
    bandit = th.Bandit(2, seed=0, window=window, clock=clock, min_share=0.3)
    visit(bandit, clock, [0.02, 0.06], 20_000, 0)
    assert list(bandit.values.values()) == pytest.approx([0.02, 0.06], abs=0.006)
    assert ("Zeros seem to never come" in str(bandit.status())) == (window is None)
    assert bandit.status().winner == (window and 1)


@pytest.mark.parametrize("window", [None, 2001])
def test_zeros_that_come_late_do_not_lock_in_a_wrong_arm(window):
    for seed in range(8):
        bandit = th.Bandit(3, seed=seed, window=window, clock=(clock := Clock()))
        visit(bandit, clock, [0.02, 0.03, 0.06], 8000, seed, zeros_after=2000)
        assert bandit.shares()[2] > 0.8
        assert bandit.values[2] == pytest.approx(0.06, abs=0.015)


def test_rewards_that_are_all_equally_late_are_taken_as_they_are(clock):
    bandit = th.Bandit(1, seed=0)
    visit(bandit, clock, [0.3], 3000, 0, zeros_after=2000, clicks_after=2000)
    assert bandit.values[0] == pytest.approx((np.random.default_rng(0).random(1000) < 0.3).mean())
    assert "2,000 choices are waiting for a reward. The estimates leave them out" in str(bandit.status())


def test_a_key_keeps_its_arm_while_that_is_available(make):
    bandit = make(["a", "b", "c"], explorer=th.EpsilonGreedy(1))
    first = {key: bandit.choose(key=key) for key in (*range(20), *map(str, range(20)))}
    assert {choice.arm for choice in first.values()} == set("abc")
    assert any(first[key].arm != first[str(key)].arm for key in range(20))
    assert all(bandit.choose(key=key)[:2] == choice[:2] for key, choice in first.items())
    others = [arm for arm in "abc" if arm != first[0].arm]
    assert bandit.choose(others, key=0).arm in others
    assert bandit.choose(key=0) == (first[0].arm, pytest.approx(1 / 3), 82)
    bandit.remove_arm(first[0].arm)
    assert len({bandit.choose(key=0).arm for _ in range(20)}) == 1
