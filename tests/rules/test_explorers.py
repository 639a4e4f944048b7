import numpy as np
import pytest

import townhall as th
from townhall.rules.explorers import scheduled
from townhall.rules.streams import new_stream

pytestmark = pytest.mark.filterwarnings("ignore:overflow")  # streams wrap around on purpose


def shares(explorer, scores, legal=()):
    scores, legal, stream = np.array(scores, float), np.array(legal, bool), new_stream(0)
    picks = [explorer.explore(scores.argmax(), scores, legal, 0, explorer.settings(None), stream) for _ in range(6000)]
    return np.bincount(picks, minlength=len(scores)) / len(picks)


def test_greedy_never_explores():
    assert shares(th.Greedy(), [0, 1, 0]).tolist() == [0, 1, 0]


def test_epsilon_includes_the_greedy_action():
    np.testing.assert_allclose(shares(th.EpsilonGreedy(0.4), [0, 1, 0, 0]), [0.1, 0.7, 0.1, 0.1], atol=0.02)


@pytest.mark.parametrize("offset", [0, 1e6])
def test_softmax_follows_the_exponentials(offset):
    np.testing.assert_allclose(shares(th.Softmax(2), 2 * np.log([1, 2, 5]) + offset), [1 / 8, 2 / 8, 5 / 8], atol=0.02)


@pytest.mark.parametrize("explorer", [th.EpsilonGreedy(1), th.Softmax(1e9)])
def test_exploring_stays_legal(explorer):
    found = shares(explorer, [-np.inf, 1, 0], legal=[False, True, True])
    assert found[0] == 0
    assert found[1] == pytest.approx(0.5, abs=0.025)


@pytest.mark.parametrize(("decay", "halfway"), [("linear", 0.5), ("exponential", 0.3), ("1/t", 0.18)])
def test_epsilon_falls_and_then_stays(decay, halfway):
    settings = th.EpsilonGreedy(0.9, final=0.1, decay=decay).settings(100)
    assert [scheduled(settings, step) for step in (0, 50, 100, 500)] == pytest.approx([0.9, halfway, 0.1, 0.1])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: th.EpsilonGreedy(1.1), "epsilon"),
        (lambda: th.EpsilonGreedy(np.nan), "epsilon"),
        (lambda: th.EpsilonGreedy(0.1, final=0.5), "final"),
        (lambda: th.EpsilonGreedy(0.1, final=0, decay="exponential"), "above 0"),
        (lambda: th.EpsilonGreedy(0.1, over=10), "final="),
        (lambda: th.EpsilonGreedy(0.1, final=0).settings(None), "over="),
        (lambda: th.Softmax(0), "temperature"),
        (lambda: th.Greedy(initial=np.inf), "initial"),
    ],
)
def test_bad_settings_name_their_cause(make, message):
    with pytest.raises(ValueError, match=message):
        make()
