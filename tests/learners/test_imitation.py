"""A network that has seen the user's controller at work strays from it by as much as its trust allows."""

import numpy as np
import pytest
from gymnasium import spaces

import townhall as th
from townhall.core.actions import Actions
from townhall.core.layout import Layout
from townhall.core.settings import Settings
from townhall.core.spec import Spec
from townhall.core.transitions import Transitions
from townhall.learners.neural.learner import NeuralLearner

STEPS, PIECE = 2000, 50


def taught(actions, rule, chance, reward):
    """Every other piece of the steps is the rule's."""
    spec = Spec.of(Layout.of([th.Goal("pay")], (0.0,)), Actions.of(actions), 0.0, baseline=rule)
    learner, random = NeuralLearner(spec, Settings(steps=STEPS, seed=0).settled()), np.random.default_rng(0)
    for piece in range(STEPS // PIECE):
        x = random.uniform(-1, 1, (PIECE, 1))
        action = chance(random) if piece % 2 else rule(x)
        steps = Transitions.zeros(spec, PIECE)._replace(observation=x, action=action, reward=reward(x, action))
        (learner.update if piece % 2 else learner.imitate)(steps)
    return learner


def test_it_keeps_the_rules_choice_unless_another_pays_enough():
    learner = taught(
        3,
        lambda x: 1 + (np.abs(x[:, 0]) > 0.5),
        lambda random: random.integers(3, size=PIECE),
        lambda x, action: (action[:, None] == 0) * np.where(x > 0, 1, 0.1),
    )

    def choices(trust):
        return [learner.best_response(np.ones(1), trust).act([x]) for x in (-0.8, -0.25, 0.25, 0.8)]

    assert choices(0) == [0, 0, 0, 0]
    assert choices(0.6) == [2, 1, 0, 0]
    assert choices(1) == [2, 1, 1, 2]
    assert learner.best_response(np.ones(1), 0.6).explain([0.8]).values[:, 0] == pytest.approx([1, 0, 0], abs=0.15)


def test_a_continuous_action_lies_between_the_rules_and_the_best():
    learner = taught(
        spaces.Box(-1, 1, (1,)),
        lambda x: 0.5 * x - 0.4,
        lambda random: random.uniform(-1, 1, (PIECE, 1)),
        lambda x, action: -((action - 0.6) ** 2),
    )
    for x in -0.5, 0.5:
        free, held, copied = (learner.best_response(np.ones(1), trust).act([x])[0] for trust in (0, 0.6, 1))
        assert [free, copied] == pytest.approx([0.6, 0.5 * x - 0.4], abs=0.12)
        assert copied + 0.1 < held < free - 0.1
