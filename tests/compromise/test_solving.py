import itertools

import numpy as np
import pytest
from compromise.worlds import actions_of, chancy, mixed_value, one_choice, optima_in, sure, value, worst
from scipy.optimize import linprog

from townhall.compromise.front import find_front, front_among, hypervolume
from townhall.compromise.solving import solve
from townhall.core.preferences import Preferences
from townhall.errors import InputError
from townhall.learners.model_based import planning, recurrent_classes
from townhall.learners.model_based.model import Model

TWO, THREE = Preferences.of(2), Preferences.of(3)


def every_plan(world, gamma):
    plans = itertools.product(range(world.actions), repeat=world.states)
    return np.array([value(world, gamma, np.array([plan]), [0]) for plan in plans])


def test_a_lottery_beats_a_point_that_no_weighting_reaches():
    world = one_choice([1, 0], [0, 1], [0.4, 0.4], [-1.4, -1.4])
    mixed, plain = solve(world, 0.9, TWO), solve(world, 0.9, TWO, lottery=False)
    assert mixed.findings.shares == pytest.approx([0.5, 0.5])
    assert (worst(mixed), mixed.findings.bound) == pytest.approx((0.5, 0.5), abs=1e-5)
    assert mixed.findings.plain_returns == pytest.approx([0.4, 0.4])
    assert plain.chosen.plans[0].actions[:, 0].tolist() == [2]
    assert plain.findings.exact
    assert plain.findings.unhappiness() == pytest.approx([0.6, 0.6])


@pytest.mark.parametrize(("gamma", "ends"), [(0.9, True), (1.0, False)])
@pytest.mark.parametrize("seed", range(3))
def test_it_matches_a_search_of_every_plan(seed, gamma, ends):
    world = chancy(seed, states=4, actions=2, ends=ends)
    returns, solution = every_plan(world, gamma), solve(world, gamma, THREE)
    losses = solution.findings.unhappiness(returns)
    count = len(losses)
    least = linprog(np.r_[np.zeros(count), 1], np.c_[losses.T, -np.ones(3)], np.zeros(3), [[1] * count + [0]], [1]).fun
    assert solution.findings.best == pytest.approx(returns.max(axis=0), abs=1e-5)
    assert (worst(solution), solution.findings.bound) == pytest.approx((least, least), abs=1e-4)
    assert mixed_value(world, gamma, solution) == pytest.approx(solution.findings.achieved, abs=1e-5)
    plain = solve(world, gamma, THREE, lottery=False)
    assert plain.findings.exact
    assert worst(plain) == pytest.approx(losses.max(axis=1).min(), abs=1e-4)
    weights = np.random.default_rng(seed).dirichlet(np.ones(3), 200).T
    front = find_front(world, gamma)
    assert front.exact
    assert (front.returns @ weights).max(axis=0) == pytest.approx((returns @ weights).max(axis=0), abs=1e-4)


@pytest.mark.parametrize("lottery", [True, False])
@pytest.mark.parametrize("world", [{}, {"ends": False}, {"max_steps": 6}, {"branches": 1, "max_steps": 6}])
def test_units_drop_out(world, lottery):
    units = np.array([0.001, 1, 1000])
    plain, scaled = (solve(chancy(5, states=12, units=each, **world), 0.9, THREE, lottery) for each in (1, units))
    assert actions_of(scaled) == actions_of(plain)
    assert scaled.findings.achieved / units == pytest.approx(plain.findings.achieved, abs=1e-5)


def test_the_time_left_changes_the_plan(monkeypatch):
    # Earn 1 and stay, or cash in 3 and end.
    world = sure([[0, 1], [1, 1]], [[[1], [3]]] * 2, terminal=[1], max_steps=5)
    solution = solve(world, 1.0, Preferences.of(1))
    [plan] = solution.chosen.plans
    assert plan.actions[plan.schedule, 0].tolist() == [0, 0, 0, 0, 1]
    assert solution.findings.achieved == pytest.approx([7])
    monkeypatch.setattr(planning, "TIMED_LIMIT", 0)
    too_large = solve(world, 1.0, Preferences.of(1))
    assert (too_large.findings.achieved[0], too_large.findings.exact, too_large.findings.bound) == (
        pytest.approx(5),
        False,
        None,
    )


def test_undiscounted_episodes_end_without_dawdling():
    world = sure([[0, 1], [1, 2], [2, 2]], [[[0, -1], [0, -1]], [[0, -1], [1, -1]], [[0, 0]] * 2], terminal=[2])
    solution = solve(world, 1.0, TWO)
    assert solution.findings.achieved == pytest.approx([1, -2])
    assert solution.findings.random == pytest.approx([1, -4])
    assert solution.findings.scale.tolist() == [np.inf, pytest.approx(2)]
    with pytest.raises(InputError, match="for ever"):
        optima_in(sure([[0, 1], [1, 1]], [[[1], [0]]] * 2, terminal=[1]), 1.0)


def test_a_periodic_life_is_measured_per_step():
    own = optima_in(sure([[1, 1], [0, 0]], [[[4], [0]], [[0], [2]]]), 0.5)
    assert (own.best[0], own.random[0]) == pytest.approx((3, 1.5))


def test_members_take_turns_from_wherever_another_left_off():
    for seed in range(10):
        world = chancy(seed, states=6, branches=1, ends=False)
        solution = solve(world, 1.0, THREE)
        moves = world.moves.toarray().reshape(6, 3, 6)
        for before, plan in itertools.product(solution.chosen.plans, repeat=2):
            left = world.start @ np.linalg.matrix_power(moves[np.arange(6), before.actions[0]], 50)
            assert value(world, 1.0, plan.actions, plan.schedule, left) == pytest.approx(plan.returns, abs=1e-5)


def test_one_life_is_not_promised_both_sides_of_a_fork():
    world = sure([[1, 2], [1, 1], [2, 2]], [[[0, 0]] * 2, [[1, 0]] * 2, [[0, 1]] * 2])
    solution = solve(world, 1.0, TWO)
    assert solution.findings.shares.tolist() == [1]
    assert not solution.findings.exact


def test_preferences():
    world = one_choice([10, 0], [0, 1], [8, 0.1])
    assert solve(world, 1.0, Preferences.of(2, floors=[9, None])).findings.achieved == pytest.approx([9, 0.1])
    assert solve(world, 1.0, Preferences.of(2, floors=[7, 0.05]), lottery=False).findings.achieved == pytest.approx(
        [8, 0.1]
    )
    assert solve(world, 1.0, Preferences.of(2, floors=[12, None])).findings.shortfall == pytest.approx([2, 0])
    urgent = solve(world, 1.0, Preferences.of(2, priorities=[3, 1]))
    assert urgent.findings.unhappiness()[1] == pytest.approx(3 * urgent.findings.unhappiness()[0])
    assert urgent.findings.bound == pytest.approx(worst(urgent), abs=1e-4)
    assert (
        solve(one_choice([13, -90.001], [10, -90]), 1.0, Preferences.of(2, tolerances=[None, 0.9])).findings.achieved[0]
        > 12.99
    )
    assert worst(solve(one_choice([1, 0], [1, 0]), 1.0, TWO)) == 0


def test_illegal_actions_count_for_neither_best_nor_random():
    world = sure([[1] * 3] * 2, [[[9], [2], [0]]] * 2, terminal=[1], legal=np.array([[False, True, True]] * 2))
    own = optima_in(world, 0.9)
    assert (own.best[0], own.random[0], own.plans[0].actions[0, 0]) == (2, 1, 1)
    assert own.q[0, :, 0].tolist() == [0, 2, 0]


@pytest.mark.parametrize("ends", [True, False])
def test_iterative_solving_agrees_with_dense_steps(ends):
    world = chancy(0, states=700, actions=2, goals=2, ends=ends)
    solution = solve(world, 0.9, TWO)
    assert worst(solution) - solution.findings.bound < 1e-4
    assert value(world, 0.9, solution.chosen.plans[0].actions, [0]) == pytest.approx(
        solution.findings.member_returns[0], abs=1e-5
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_deterministic_front_holds_every_undominated_path(seed):
    world = chancy(seed, states=5, goals=2, branches=1, max_steps=5)
    paths = itertools.product(range(3), repeat=5)
    returns = np.array([value(world, 0.9, np.tile(path, (5, 1)).T, range(5)) for path in paths]).round(9)
    wanted = {tuple(row) for row in returns if not ((returns >= row).all(axis=1) & (returns > row).any(axis=1)).any()}
    front = find_front(world, 0.9)
    assert front.complete
    assert front.returns == pytest.approx(np.array(sorted(wanted)))
    assert np.array([value(world, 0.9, plan.actions, plan.schedule) for plan in front.plans]) == pytest.approx(
        front.returns
    )


def test_hypervolume():
    assert hypervolume(np.array([[2.0, 1], [1, 2], [-1, 5]]), np.zeros(2)) == 3


@pytest.mark.parametrize("goals", [32, 300])
def test_hypervolume_with_many_goals(goals):
    boxes = np.ones((2, goals))
    boxes[0, 0] = boxes[1, 1] = 2
    assert hypervolume(boxes, np.zeros(goals)) == pytest.approx(3, rel=0.03)
    assert front_among(np.vstack([boxes, boxes, np.ones(goals)]), np.ones(goals)).tolist() == [1, 0]


def test_the_short_cut_for_wide_worlds_agrees_with_policy_iteration(monkeypatch):
    states = np.arange(1200)
    aimed = (states[:, None] + [-1, 1]) % len(states)
    following = np.stack([aimed, aimed[:, ::-1]], axis=2)
    rewards = np.random.default_rng(0).random((len(states), 2, 2))
    ring = Model.from_table(following, np.broadcast_to([0.9, 0.1], following.shape), rewards, states == 0, states < 0)
    slow = solve(ring, 1.0, TWO)
    monkeypatch.setattr(recurrent_classes, "_LEAST_STATES", 0)
    monkeypatch.setattr(recurrent_classes, "_NEAR", 100)
    member = recurrent_classes.RecurrentClasses.of(ring).respond(np.array([1.0, 0]), 1e-3)
    assert planning.Planner(ring, 1.0).stationary(member.actions[0]).returns == pytest.approx(member.returns, abs=1e-4)
    quick = solve(ring, 1.0, TWO)
    assert (worst(quick), *quick.findings.best) == pytest.approx((worst(slow), *slow.findings.best), abs=2e-3)
    assert quick.findings.bound <= worst(slow) + 1e-3
