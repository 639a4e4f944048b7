import datetime

import numpy as np
import pandas
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st

import townhall as th

NAMES = {"observation": ["hour", "price"], "action": "do", "goals": ["bill"], "episode": "day"}


def table(**changed):
    """Five days of three hours."""
    columns = {
        "day": np.arange(15) // 3,
        "hour": np.arange(15) % 3,
        "price": np.linspace(0.1, 0.8, 15)[np.arange(15) * 7 % 15],
        "do": ["buy", "wait", "sell"] * 5,
        "bill": np.arange(15.0),
    }
    columns = {name: np.array(cells).tolist() for name, cells in columns.items()}
    for name, cells in changed.items():
        for row, cell in cells.items():
            columns[name][row] = cell
    return columns


def saved(columns, tmp_path, **how):
    pandas.DataFrame(columns).to_csv(tmp_path / "log.csv", index=False, **how)
    return tmp_path / "log.csv"


def test_a_dict_a_frame_and_files_give_the_same_log(tmp_path):
    log = th.Log(table(price={0: 0.125}), **NAMES)
    assert log.actions.labels == ("buy", "sell", "wait")
    assert log.episodes.action[:3].tolist() == [0, 2, 1]
    assert log.episodes.returns(0.5)[:2, 0].tolist() == [0 + 1 / 2 + 2 / 4, 3 + 4 / 2 + 5 / 4]
    assert th.Log(pandas.DataFrame(table(price={0: 0.125})), **NAMES).digest == log.digest
    for how in {}, {"sep": ";", "decimal": ","}:
        assert th.Log(saved(table(price={0: 0.125}), tmp_path, **how), **NAMES).digest == log.digest
    assert th.Log(table(), **NAMES).digest != log.digest


@pytest.mark.parametrize(
    ("changed", "options", "column", "said"),
    [
        ({"price": {4: None}}, {}, "price", "empty|not a finite"),
        ({"price": {4: "n/a"}}, {}, "price", "not a"),
        ({"bill": {4: float("nan")}}, {}, "bill", "empty|not a finite"),
        ({"do": {4: None}}, {}, "do", "empty"),
        ({"day": {4: None}}, {}, "day", "empty"),
        ({"day": {4: 0}}, {}, "day", "starts again"),
        ({"hour": {3: 1, 4: 0}}, {}, "hour", "0 comes after 1"),
        ({"hour": {4: 0}}, {"step": "hour"}, "hour", "0 comes after 0"),
        ({"do": {4: "Wait"}}, {}, "do", "only in case"),
        ({"price": dict.fromkeys(range(15), "low") | {4: "Low"}}, {}, "price", "only in case"),
        ({"do": {4: "sel"}}, {"actions": ["buy", "wait", "sell"]}, "do", "Unknown action 'sel'. Did you mean 'sell'"),
    ],
)
def test_a_fault_is_named_with_its_row(changed, options, column, said, tmp_path):
    columns = table(**changed)
    with pytest.raises(th.InputError, match=f"Row 4 of column '{column}'.*({said})"):
        th.Log(columns, **NAMES, **options)
    with pytest.raises(th.InputError, match=rf"log.csv, row 6, column \d \('{column}'\).*({said})"):
        th.Log(saved(columns, tmp_path), **NAMES, **options)


def test_a_number_that_falls_in_its_own_right_is_no_fault():
    assert len(th.Log(table(hour={3: 23, 4: 0, 5: 1}), **NAMES).episodes) == 5


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"goals": ["bil"]}, "Did you mean 'bill'"),
        ({"goals": ["price"]}, "named twice"),
        ({"observation": []}, "must name a column"),
        ({"actions": spaces.Box(0, 1)}, "not a finite number"),
    ],
)
def test_columns_that_cannot_serve(options, said):
    with pytest.raises(th.TownhallError, match=said):
        th.Log(table(), **NAMES | options)


def test_columns_of_other_lengths_and_no_rows():
    with pytest.raises(th.InputError, match="differ in length"):
        th.Log(table() | {"do": ["buy"]}, **NAMES)
    with pytest.raises(th.InputError, match="no rows"):
        th.Log({name: [] for name in table()}, **NAMES)


def test_the_kind_of_action_is_told_from_the_cells():
    def actions(*columns, **options):
        named = {f"a{at}": np.resize(cells, 60) for at, cells in enumerate(columns)}
        rest = {"x": np.zeros(60), "g": np.zeros(60), "episode": np.arange(60)}
        return th.Log(named | rest, observation="x", goals="g", action=list(named), **options)

    assert actions([0, 2, 1]).actions.plain
    assert actions([10, 30]).actions.labels == (10, 30)
    assert actions([0, 0.5, 1]).actions.labels == (0, 0.5, 1)
    assert actions(np.linspace(-1, 2, 60)).actions.high == (2,)
    assert actions([1, 2], [0, 0, 2]).episodes.action[:3].tolist() == [0, 3, 2]
    assert actions([7], actions=spaces.MultiDiscrete([3, 3])).actions.label(7).tolist() == [2, 1]
    with pytest.raises(th.InputError, match="Row 1 of column 'a0': Unknown action 3"):
        actions([0, 3], actions=3)
    with pytest.raises(th.InputError, match="Row 2 of column 'a1': 3 is no action"):
        actions([0], [0, 1, 3], actions=spaces.MultiDiscrete([3, 3]))


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.integers(0, 4), min_size=1, max_size=5), min_size=1, max_size=6))
def test_no_transition_crosses_episodes_or_invents_what_followed(episodes):
    states = np.concatenate(episodes)
    columns = {"x": states, "action": 0 * states, "g": np.arange(len(states))}
    columns["episode"] = np.arange(len(episodes)).repeat([*map(len, episodes)])
    try:
        logged = th.Log(columns, observation="x", goals="g").episodes
    except th.InputError:  # a clock, out of order
        return
    steps, ends = logged.transitions(), np.cumsum([*map(len, episodes)]) - 1
    rows = steps.reward[:, 0].astype(int)
    assert steps.terminated.tolist() == np.isin(rows, ends).tolist()
    assert steps.next_observation[~steps.terminated, 0].tolist() == states[rows[~steps.terminated] + 1].tolist()
    longest = [end for end, episode in zip(ends, episodes, strict=True) if len(episode) == logged.horizon]
    assert sorted(set(range(len(states))) - set(rows)) == ([] if logged.clocked else longest)


@pytest.mark.parametrize(
    "times",
    [
        ["08:00", "9:30", "10:00:01.5"],
        ["11:00 AM", "12:00 PM", "1:00 PM"],
        ["2024-12-31", "2025-1-2", "2025/01/10"],
        ["2025-01-01 23:00", "2025-01-02", "2025-01-02T00:00:01"],
        ["2025-10-26T02:30+02:00", "2025-10-26T02:10+01:00", "2025-10-26T01:20Z"],
        [datetime.time(hour) for hour in (8, 9, 10)],
        [datetime.date(2025, 1, day) for day in (8, 9, 10)],
        [*pandas.date_range("2025-01-01", periods=3, freq="h", tz="UTC")],
    ],
)
def test_steps_may_be_times(times, tmp_path):
    for source in dict, pandas.DataFrame, lambda columns: saved(columns, tmp_path):
        assert len(th.Log(source(table() | {"at": times * 5}), **NAMES, step="at").episodes) == 5
        with pytest.raises(th.InputError, match=r"(Row 14|row 16).*comes after"):
            th.Log(source(table() | {"at": times * 4 + [times[0], times[2], times[1]]}), **NAMES, step="at")


@pytest.mark.parametrize(
    ("times", "said"),
    [
        (["01/02/2025", "02/02/2025", "03/02/2025"], "Row 0.*year first"),
        (["08:00", "now", "10:00"], "Row 1.*year first"),
        (["08:00", "09:00", "25:00"], "Row 2.*no such time"),
        (["2025-01-01", "2025-13-01", "2025-14-01"], "Row 1.*no such time"),
        (["08:00", "2025-01-01 09:00", "10:00"], "Row 1.*has a date"),
        (["08:00", "09:00Z", "10:00"], "Row 1.*has a zone"),
        (["23:00", "00:00", "01:00"], "Row 1.*midnight"),
    ],
)
def test_times_without_one_reading_are_refused(times, said):
    with pytest.raises(th.InputError, match=said):
        th.Log(table() | {"at": times * 5}, **NAMES, step="at")


def test_a_rare_action_that_is_nearly_a_common_one_is_taken_for_a_slip():
    def actions(rare, count=1, **options):
        cells = ["two tills", "wait", "heat to 20"] * 100 + [rare] * count
        columns = dict.fromkeys(["x", "g", "episode"], range(len(cells))) | {"action": cells}
        return th.Log(columns, observation="x", goals="g", **options).actions.count

    for slip in "two tils", "wiat":
        with pytest.raises(th.InputError, match=f"Row 300 of column 'action': '{slip}'.*nearly.*actions="):
            actions(slip)
    assert actions("two tils", actions=["two tills", "wait", "heat to 20", "two tils"]) == 4
    assert actions("two tils", 20) == actions("one till") == actions("heat to 21") == 4
