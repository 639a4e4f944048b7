import numpy as np
import pytest

import townhall as th


def drawn_to(name, point, requests=None, **options):
    def value(observation, action):
        if requests is not None:
            requests.append(name)
        return -np.abs(action - observation - point).sum(keepdims=True)

    return th.Advocate(name, lambda observation: observation + np.array(point), value, **options)


def test_continuous_actions_take_at_most_goals_squared_requests():
    requests = []
    goals = [drawn_to(name, point, requests) for name, point in {"a": [0, 0], "b": [2, 1], "c": [4, 4]}.items()]
    decision = th.decide_on_request(goals, 10)
    assert decision.action.tolist() == [12, 11]
    assert decision.to_frame().loc[1].to_dict() == {"a": 3, "b": 0, "c": 5}
    assert len(requests) == 9
    assert "array([12, 11])" in repr(decision)


def test_strength_moves_the_pick():
    goals = [drawn_to("a", [0]), drawn_to("b", [2]), drawn_to("c", [4], strength=10)]
    assert th.decide_on_request(goals, 0).action == [4]


@pytest.mark.parametrize("method", ["worst-unhappiness-suggested", "negotiated", "pessimist"])
def test_it_agrees_with_the_whole_table(method):
    leader = 1 if method == "negotiated" else None
    for table in np.random.default_rng(0).normal(size=(50, 30, 5)):
        goals = [
            th.Advocate(str(goal), lambda seen, g=goal: seen[:, g].argmax(), lambda seen, a, g=goal: seen[a, g])
            for goal in range(5)
        ]
        asked = th.decide_on_request(goals, table, method, leader=leader)
        assert asked.action == th.decide(table, method, leader=leader).action


def test_equal_suggestions_count_once():
    goals = [th.Advocate(name, lambda _: {"move": (np.ones(2), "fast")}, lambda *_: 1.0) for name in "abc"]
    assert len(th.decide_on_request(goals).actions) == 1


def test_a_poor_suggestion_makes_no_loss_negative():
    goals = [th.Advocate("modest", lambda _: 1, lambda _, a: a), th.Advocate("bold", lambda _: 5, lambda _, a: a)]
    decision = th.decide_on_request(goals)
    assert (decision.action, decision.losses.tolist()) == (5, [[0, 4], [0, 0]])


def test_bad_input_names_its_cause():
    with pytest.raises(ValueError, match="needs every action's value"):
        th.decide_on_request([drawn_to("a", [0])], 0, "worst-unhappiness")
    with pytest.raises(ValueError, match="'a' gives an action must be finite"):
        th.decide_on_request([drawn_to("a", [np.nan])], 0)
    with pytest.raises(ValueError, match="name of its own"):
        th.decide_on_request([drawn_to("a", [0])] * 2, 0)
