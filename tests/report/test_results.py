"""Data frames, plots and notebook display, for every kind of result."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from report.corridor import AWKWARD, Corridor

import townhall as th
from townhall.report.style import COLOURS, squeeze, unhappiness_axis, unsqueeze

QUICK = {"steps": 600, "eval_steps": 300, "seed": 0, "curves": True}
NAMES = [AWKWARD[2], AWKWARD[0]]


def trained():
    return th.train(Corridor(NAMES), **QUICK)


def bandit():
    made = th.Bandit(AWKWARD, seed=0)
    for reward in 0, 1, 1:
        made.update(AWKWARD[0], reward)
    return made


RESULTS = {
    "compare": lambda: th.compare(Corridor(NAMES), ["compromise", "collective"], seeds=2, **QUICK),
    "train": trained,
    "evaluate": lambda: th.evaluate(trained().policy, Corridor(NAMES), eval_steps=99),
    "front": lambda: th.front(Corridor(AWKWARD), steps=300),
    "tune": lambda: th.tune(Corridor(NAMES), trials=16, seeds=2, **QUICK),
    "episode": lambda: th.explain(trained().policy, Corridor(NAMES)),
    "explanation": lambda: trained().policy.explain(0),
    "decision": lambda: th.decide(pd.DataFrame(np.eye(5), AWKWARD, AWKWARD)),
    "decisions": lambda: th.decide(np.random.default_rng(0).random((9, 3, 2))),
    "curves": lambda: th.testbed(th.Greedy(), runs=5, steps=20),
    "testbed": lambda: th.testbed(runs=5, steps=20),
    "status": lambda: bandit().status(),
    "replay": lambda: th.replay(pd.DataFrame({"arm": ["a", "b"] * 20, NAMES[0]: range(40)}), reward=NAMES[0]),
}


@pytest.mark.filterwarnings("error:constrained_layout", "ignore:Glyph")
@pytest.mark.parametrize("kind", RESULTS)
def test_a_result_is_a_frame_a_plot_a_table_and_a_page(kind, tmp_path):
    result, ax = RESULTS[kind](), Figure().subplots()
    assert len(result.to_frame()) > 1
    assert result.plot(ax) is ax
    assert ax.has_data()
    ax.figure.savefig(io.BytesIO(), format="svg")  # a name that was read as mathematics would fail here
    shown, page = result._repr_html_(), result.report(tmp_path / "page.html").read_text()
    assert "<table>" in shown
    assert "mathjax_ignore" in shown
    assert "<script>alert" not in shown + page


def test_plots_show_the_figures_in_each_goals_colour():
    comparison = RESULTS["compare"]()
    ax = comparison.plot(Figure().subplots())
    methods = [tick.get_text() for tick in ax.get_yticklabels()]
    assert methods[-1] == "collective"
    curves = comparison.plot(Figure().subplots(), "curves", method="collective")
    for goal in range(2):
        assert list(ax.lines[goal].get_xdata()) == [comparison[name].unhappiness.mean[goal] for name in methods]
        assert ax.lines[goal].get_color() == curves.lines[goal].get_color() == COLOURS[goal]
    assert curves.lines[1].get_ydata()[-1] < 0.3  # the goal that pays more gets its way


def test_a_plot_makes_its_own_axes():
    from matplotlib import pyplot

    ax = trained().plot()
    assert ax is pyplot.gca()
    pyplot.close(ax.figure)


@pytest.mark.parametrize(
    ("options", "asked", "message"),
    [
        ({}, {"kind": "curve"}, "Did you mean 'curves'"),
        ({}, {"method": "maximin"}, "Unknown method"),
        ({"curves": False}, {"kind": "curves"}, "curves=True"),
        ({"eval_steps": 0}, {}, "Nothing was scored"),
    ],
)
def test_what_cannot_be_plotted_is_explained(options, asked, message):
    with pytest.raises(ValueError, match=message):
        th.train(Corridor(), **QUICK | options).plot(Figure().subplots(), **asked)


def test_the_axis_of_unhappiness_holds_any_figures():
    random = np.random.default_rng(0)
    for figures in random.normal(size=(200, 4)) * 10 ** random.uniform(-3, 9, (200, 1)):
        low, high, ticks = unhappiness_axis([*figures, np.nan])
        assert low < figures.min() <= figures.max() < high
        assert {0, 1} <= set(ticks)
        assert unsqueeze(squeeze(figures)) == pytest.approx(figures)


def test_a_finding_names_the_methods_that_tie():
    text = str(th.compare(Corridor(), ["compromise", "collective", "best-happiness"], seeds=2, lottery=False, **QUICK))
    assert "Too close" not in text
    text = str(
        th.compare(
            Corridor(["a", "b"]), ["collective", "best-happiness"], seeds=2, best=[90, 90], random=[-90, -90], **QUICK
        )
    )
    assert "Too close to tell from it: best-happiness." in text


def test_a_finding_names_the_goals_that_it_leaves_out():
    run = th.train(Corridor(), "collective", best=[0, 9], random=[0, 4], **QUICK)
    assert "no action affects them: tea." in run._repr_html_()
