import io

import numpy as np
import pandas as pd
import pytest

import townhall as th

DINNER = pd.DataFrame({"Ana": [9, 6, 1], "José": [2, 6, 10]}, index=["Thai", "Diner", "Steak"])


def test_a_decision_gives_its_reasons():
    decision = th.decide(DINNER.to_numpy(), seed=0)
    assert (decision.action, decision.tied, decision.sufferers, decision.worst_loss) == (1, [1], [1], 4)
    assert decision.losses.tolist() == [[0, 8], [3, 4], [8, 0]]
    assert decision.suggestions == [0, 2]
    assert th.decide([[5, 0], [4, 4], [0, 6]]).runner_up == 2
    assert th.decide([[1]]).runner_up is None


def test_a_data_frame_answers_in_labels():
    from_csv = pd.read_csv(io.StringIO(DINNER.rename_axis("place").to_csv()))
    names_last = from_csv[["Ana", "José", "place"]]
    for decision in (*map(th.decide, (DINNER, from_csv, names_last)), th.decide(DINNER.T, transpose=True)):
        assert (decision.action, decision.index, decision.tied, decision.sufferers) == ("Diner", 1, ["Diner"], ["José"])
        assert decision.losses.loc["Steak", "Ana"] == 8
    assert th.decide(DINNER, legal=pd.Series({"Diner": False, "Steak": False, "Thai": True})).action == "Thai"
    assert th.decide(DINNER, "negotiated", leader="ana").walk == [("Ana", "Thai", 0), ("José", "Steak", 8)]


@pytest.mark.parametrize("strengths", [[5, 1], {"ANA": 5}, {0: 5}, pd.Series({"José": 1, "Ana": 5})])
def test_strengths_multiply_losses(strengths):
    decision = th.decide(DINNER, strengths=strengths)
    assert decision.action == "Thai"
    assert decision.losses["Ana"].tolist() == [0, 15, 40]


def test_costs_and_different_units():
    laptops = pd.DataFrame({"price": [900, 1000, 1400], "rating": [1, 4, 5]}, index=["a", "b", "c"])
    assert th.decide(laptops, minimize="price").action == "a"
    decision = th.decide(laptops, minimize=["price"], units="different")
    assert decision.action == "b"
    np.testing.assert_allclose(decision.losses, [[0, 2.4], [0.5, 0.6], [2.5, 0]])
    assert th.decide(laptops, minimize="price", units="different", tolerances={"rating": 50}).action == "a"
    assert th.decide([[1, 7], [2, 7]], units="different").losses.tolist() == [[2, 0], [0, 0]]


def test_a_batch():
    decisions = th.decide([[[1, 1], [0, 0]], [[0, 3], [3, 0]]], seed=0, legal=[[False, True], [True, True]])
    assert decisions.tied.tolist() == [[False, True], [True, True]]
    assert decisions.losses[0].tolist() == [[np.inf, np.inf], [0, 0]]
    assert decisions.to_frame().loc[0].to_dict() == {"action": 1, "tied": 1, "loss 0": 0, "loss 1": 0}
    assert len(th.decide(np.empty((0, 3, 2))).to_frame()) == 0


def test_an_unseeded_decision_reports_its_seed():
    decision = th.decide(np.zeros((1000, 1)))
    assert th.decide(np.zeros((1000, 1)), seed=decision.seed).action == decision.action


def test_values_are_neither_changed_nor_followed():
    values = np.array([[1.0, 2.0], [3.0, 0.0]])
    th.decide(values, strengths=[2, 3], minimize=0, legal=[True, False])
    decision = th.decide(values)
    values[0, 0] = 50
    assert decision.losses.tolist() == [[2, 0], [0, 2]]


def test_names_stay_text_in_a_notebook():
    page = th.decide(pd.DataFrame({"<script>": [1, 2]}, index=["a&b", "<b>"]))._repr_html_()
    assert "picks &lt;b&gt;" in page
    assert "<script>" not in page
    assert len(th.decide(np.zeros((10_000, 2)))._repr_html_()) < 2000


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([[1, np.nan]], {}, "action 0 to goal 1 is nan"),
        ([[[1]], [[-np.inf]]], {}, "in table 1 is -inf"),
        ([[1e308], [-1e308]], {}, "at most 1e"),
        ([[1, None]], {"units": "different"}, "goal 1 is nan"),
        (np.ma.masked_equal([[1, 2]], 2), {}, "goal 1 is nan"),
        ([1, 2], {}, "shape"),
        ([[]], {}, "at least one action"),
        ([[1, 2], [3]], {}, "rows of one length"),
        ([["a"]], {}, "real numbers"),
        ([[1j]], {}, "real numbers"),
        (DINNER, {"method": "colective"}, "Did you mean 'collective'"),
        (DINNER, {"leader": 0}, "needs the method 'negotiated'"),
        (DINNER, {"method": "negotiated", "leader": 2}, "at most 1"),
        (DINNER, {"strengths": [1]}, "2 goals"),
        (DINNER, {"strengths": [1, -1]}, "strength of goal 'José'"),
        (DINNER, {"minimize": "Anna"}, "Did you mean 'Ana'"),
        (DINNER, {"legal": [False] * 3}, "No action is legal"),
        (DINNER, {"legal": [0, 2]}, "each of the 3 actions"),
        (DINNER, {"units": "mixed"}, "Unknown units"),
        (DINNER, {"tolerances": [1, 1]}, "different"),
        (DINNER, {"seed": -1}, "seed"),
        (DINNER.assign(Ana=[1, "x", 2]), {}, "Row 'Diner', column 'Ana'"),
        (DINNER.assign(Ana=pd.array([1, None, 2], "Int64")), {}, "'Diner' to goal 'Ana' is nan"),
        (DINNER.rename(index={"Thai": "Weight"}), {}, "'Weight' holds weights"),
        (pd.concat([DINNER, DINNER]), {}, "more than one row named 'Thai'"),
    ],
)
def test_bad_input_names_its_cause(values, options, message):
    with pytest.raises(th.TownhallError, match=message):
        th.decide(values, **options)
