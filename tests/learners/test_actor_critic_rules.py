"""The actor-critic's parts, against values worked by hand."""

from dataclasses import replace

import numpy as np
import pytest

import townhall as th
from townhall.core.actions import Actions
from townhall.core.features import Feature
from townhall.core.layout import Layout
from townhall.core.preferences import Preferences
from townhall.core.scale import Scale
from townhall.core.settings import Settings
from townhall.core.spec import Spec
from townhall.core.transitions import Transitions
from townhall.jit import lanes
from townhall.jit.compiling import kernel
from townhall.learners.actor_critic.balancing import Balance
from townhall.learners.actor_critic.coding import Group, groups_for
from townhall.learners.actor_critic.gradient import Rates
from townhall.learners.actor_critic.heads import Heads
from townhall.learners.actor_critic.learner import ActorCritic
from townhall.learners.actor_critic.policy import ActorPolicy
from townhall.learners.registry import policy_from


def spec_of(sizes, actions=2, goals=("gain",), gamma=0.5, episodic=True):
    goals = [th.Goal(goal) if isinstance(goal, str) else goal for goal in goals]
    layout = Layout(goals, [Feature(f"sense {place}", place) for place in range(len(sizes))], {})
    return Spec.of(layout, Actions(actions), gamma, sizes=tuple(sizes), episodic=episodic)


def two_steps(spec, ending="terminated"):
    """From state 0 by action 0 for nothing, and then from state 1 by action 1 to state 2 for a reward of 1."""
    steps = Transitions.zeros(spec, 2)
    steps.observation[:, 0], steps.next_observation[:, 0], steps.action[:], steps.reward[1] = [0, 1], [1, 2], [0, 1], 1
    getattr(steps, ending)[1] = True
    return steps


def one_table(states, actions=2):
    """One head, with a row for each state and no other."""
    return Heads(spec_of([states], actions), 1, [Group((0,), 0, states)])


def taught(chances, ending="terminated"):
    heads = one_table(3)
    heads.terminates, heads[0].weights[:], heads[0].values[2] = True, 1, 4
    heads.learn(two_steps(heads.spec, ending), np.array(chances), 0, {0: Rates(1.0, 0.1, 0.0, 0.8, 0.0)})
    return heads[0]


def test_vector_instructions_do_what_the_plain_rules_say():
    @kernel
    def both(table, rows, rates, total):
        lanes.sum_rows(table, rows, total)
        lanes.add_to_rows(table, rows, rates, total)

    table, rows = np.arange(120, dtype=np.float32).reshape(5, 24), np.array([4, 0, 4], np.uint64)
    rates, totals, expected = np.array([1, -2, 0.5], np.float32), np.zeros((2, 24), np.float32), table.copy()
    both(table, rows, rates, totals[0])
    lanes.plain_sum_rows(expected, rows, totals[1])
    lanes.plain_add_to_rows(expected, rows, rates, totals[1])
    assert totals[0, 1] == 97 + 1 + 97
    assert (totals[0] == totals[1]).all()
    assert (table == expected).all()


def test_one_update_by_hand():
    """The advantages are 0.5 × 0.8 × 1 and 1. Their running size is first 1, and then √((1 + 0.16) / 2)."""
    head, first = taught([0.5, 0.5]), 0.4 / np.sqrt(0.58)
    assert head.values[:2, 0] == pytest.approx([0.04, 0.1])
    assert head.preferences[1, :2] == pytest.approx(np.array([-0.5, 0.5]) / np.sqrt(500 + 0.5))
    assert head.preferences[0, :2] == pytest.approx(first * np.array([0.5, -0.5]) / np.sqrt(500 + first**2 / 2))


def test_it_bootstraps_through_a_truncation():
    assert taught([0.5, 0.5], "truncated").values[1, 0] == pytest.approx(0.1 * (1 + 0.5 * 4))


def test_a_step_that_another_actor_was_surer_of_counts_for_less():
    assert taught([0.5, 1.0]).values[:2, 0] == pytest.approx([0.02, 0.05])
    assert taught([0.5, 0.1]).values[:2, 0] == pytest.approx([0.04, 0.1])  # and none counts for more than one


@pytest.mark.parametrize(("own", "learns"), [(True, True), (False, False)])
def test_it_leaves_out_actions_that_it_did_not_draw(own, learns):
    learner = ActorCritic(spec_of([3]), Settings(seed=0).settled())
    step = two_steps(learner.spec).rows(slice(1, 2))
    for _ in range(20):
        drawn = learner.explore(step.observation[0], None)
        step.action[0] = drawn if own else 1 - drawn
        learner.update(step)
    assert learner.heads[0].preferences.any() == learner.heads[0].values.any() == learns


def test_it_draws_by_the_softmax_among_the_legal_actions():
    heads, legal = one_table(1, actions=4), np.array([True, False, True, False])
    heads[0].preferences[0, :4] = np.log([1, 50, 3, 50])
    policy = ActorPolicy.of(heads, 0, greedy=False).fork(0, 0)
    assert policy.stepwise
    assert policy.chances(np.zeros(1), legal) == pytest.approx([0.25, 0, 0.75, 0])
    counts = np.bincount([policy.act(0, legal) for _ in range(4000)], minlength=4)
    assert counts[[1, 3]].sum() == 0
    assert counts[0] == pytest.approx(1000, abs=4 * np.sqrt(4000 * 0.25 * 0.75))
    greedy = policy.made_greedy()
    assert not greedy.stepwise
    assert {greedy.act(0, legal) for _ in range(20)} == {2}


def test_groups_are_single_senses_views_and_pairs_of_what_some_goal_sees():
    goals = th.Goal("near", view=[0, 1, 2]), th.Goal("far", view=[4])
    groups = {group.members: group.size for group in groups_for(spec_of([2, 3, 5, 7, 11], goals=goals), 10**6)}
    singles, pairs = {(0,): 2, (1,): 3, (2,): 5, (4,): 11}, {(0, 1): 6, (0, 2): 10, (1, 2): 15}
    assert groups == singles | pairs | {(): 1, (0, 1, 2): 30, (0, 4): 22, (1, 4): 33, (2, 4): 55}


@pytest.mark.parametrize(
    ("sizes", "actions", "goals"),
    [([2**31 - 1] * 3, 2, 2), ([100] * 40, 9, 8), ([1000], 1000, 3), ([10] * 8, 9, 200), ([], 2, 1)],
)
def test_memory_is_bounded_whatever_the_shape(sizes, actions, goals):
    learner = ActorCritic(spec_of(sizes, actions, map(str, range(goals))), Settings(seed=0).settled())
    assert sum(array.nbytes for head in learner.heads.heads for array in head) < 150e6
    assert 0 <= learner.explore(np.array(sizes, float) - 1, None) < actions


@pytest.mark.parametrize(
    "damage",
    [
        {"preferences": np.zeros((2, 8), np.float32)},
        {"preferences": np.zeros((3, 2), np.float32)},
        {"preferences": np.full((3, 8), np.nan, np.float32)},
        {"advantages": np.zeros((0, 8), np.float32)},
        {"groups": [[[1], 0, 3]]},
        {"groups": [[[0], 1, 3]]},
        {"groups": [[[0], 0, 4], [[0], 0, -1]]},
    ],
)
def test_tables_from_a_file_are_checked(damage):
    heads = one_table(3)
    contents = ActorPolicy.of(heads, 0, greedy=False).contents()
    assert policy_from(heads.spec, contents, {}).act(2) in (0, 1)
    with pytest.raises(ValueError, match="its"):
        policy_from(heads.spec, contents | {"parameters": contents["parameters"] | damage}, {})


@pytest.mark.parametrize(("floor", "wanted"), [(-np.inf, 0.5), (0.8, 0.8)])
def test_the_weights_settle_where_the_goals_are_level_or_the_floor_is_met(floor, wanted):
    """The policy gives the first goal a share that slowly follows its lead in weight, and the second the rest."""
    preferences = replace(Preferences.of(["a", "b"], None, None, None), floors=np.array([floor, -np.inf]))
    balance, lead = Balance.zeros(2), 2.0
    balance.aim(Scale.of([1, 1], [0, 0], preferences), np.ones(2))
    for _ in range(3000):
        share = 1 / (1 + np.exp(-lead))
        balance.move(np.array([share, 1 - share]))
        lead += 0.05 * balance.weights() @ [1, -1]
    assert share == pytest.approx(wanted, abs=0.01)
