import mo_gymnasium
import numpy as np
import pytest
from compromise.worlds import chancy, drive, mixed_value, one_choice, sure

from townhall.choice.preferences import Preferences
from townhall.compromise.front import find_front
from townhall.compromise.learner import ModelLearner
from townhall.compromise.members import Member
from townhall.compromise.solving import solve
from townhall.compromise.trials import Trials
from townhall.errors import InputError

TWO, THREE = Preferences.of(2), Preferences.of(3)


def learn(world, steps, seed=0, **how):
    learner = ModelLearner(world.actions, world.goals, 0.9, seed, steps)
    drive(learner, world, steps, np.random.default_rng(seed), **how)
    return learner.model()


def learn_environment(name, steps, goals):
    env, numbers = mo_gymnasium.make(name), {}
    learner = ModelLearner(int(env.action_space.n), goals, 0.99, 0, steps)

    def number(observation):
        return numbers.setdefault(
            repr(observation) if isinstance(observation, dict) else observation.tobytes(), len(numbers)
        )

    state = number(env.reset(seed=0)[0])
    for _ in range(steps):
        action = learner.act(state)
        observation, rewards, terminated, truncated, _ = env.step(action)
        learner.observe(state, action, np.array(rewards, float), number(observation), terminated, truncated)
        state = number(env.reset()[0] if terminated or truncated else observation)
    return learner.model()


@pytest.mark.parametrize("kind", [{}, {"ends": False}, {"max_steps": 7}])
def test_it_comes_near_the_true_optimum(kind):
    world = chancy(1, **kind)
    model, truth = learn(world, 20_000), solve(world, 0.9, THREE)
    assert (model.max_steps, model.episodic) == (world.max_steps, world.episodic)
    assert truth.unhappiness(mixed_value(world, 0.9, solution := solve(model, 0.9, THREE))).max() < truth.worst + 0.03
    assert solution.exact


def test_it_opens_a_lock_that_chance_would_not():
    length = 25
    following = [[state + 1, 0] if state % 3 else [0, state + 1] for state in range(length)] + [[0, 0]]
    rewards = (np.array(following) == length)[:, :, None]
    model = learn(sure(following, rewards, terminal=[length]), 1000)
    assert solve(model, 0.9, Preferences.of(1)).achieved == pytest.approx([0.9 ** (length - 1)])


def test_deep_sea_treasure():
    model = learn_environment("deep-sea-treasure-concave-v0", 5000, 2)
    front = find_front(model, 0.99)
    assert (len(front.returns), front.complete) == (10, True)
    assert solve(model, 0.99, TWO, best=[103.48, -1], random=[1.823, -8.01]).worst == pytest.approx(0.704, abs=1e-3)
    assert solve(model, 0.99, TWO, False, [103.48, -1], [1.823, -8.01]).worst == pytest.approx(0.959, abs=1e-3)


def test_a_hidden_clock_is_a_time_limit_and_no_ending():
    model = learn_environment("fishwood-v0", 2000, 2)
    assert model.max_steps == 200
    assert model.moves.sum(axis=1).tolist() == [1] * 4


def test_a_rare_penalty_is_not_taken_for_noise():
    solution = solve(learn_environment("breakable-bottles-v0", 20_000, 3), 0.99, THREE)
    assert np.isfinite(solution.scale).all()
    assert solution.achieved[2] > -0.05


@pytest.mark.parametrize("seed", range(3))
def test_a_goal_of_pure_noise_has_no_say(seed):
    model = learn(one_choice([1, 0], [0, 0], [0.2, 0]), 2000, seed, noise=1.0)
    solution = solve(model, 0.9, TWO)
    assert (solution.plans.tolist(), solution.scale[1]) == ([[0]], np.inf)


def test_a_world_that_contradicts_its_model_is_judged_by_real_episodes():
    # States 0 and 1 look alike. Action 0 pays in the first only, and never leaves the second.
    world = sure([[1, 2], [1, 2], [2, 2]], [[[9], [1]], [[-1], [1]], [[0], [0]]], terminal=[2], max_steps=30)
    solution = solve(learn(world, 4000, view=lambda _: 0), 0.9, Preferences.of(1))
    assert (solution.bound, solution.exact) == (None, False)
    assert solve(learn(world, 4000), 0.9, Preferences.of(1)).exact


def test_a_world_mostly_unseen_gets_no_bound_and_no_untried_action():
    world = chancy(0, states=600, actions=4, branches=1, max_steps=20)
    model = learn(world, 600)
    solution = solve(model, 0.9, THREE)
    assert (solution.bound, solution.exact) == (None, False)
    assert solution.unexplored > 0.2
    for plan in solution.plans:
        assert model.evidence.visits[plan >= 0, plan[plan >= 0]].all()


@pytest.mark.parametrize("world", [chancy(2), chancy(2, ends=False), chancy(0, 600, 4, branches=1, max_steps=20)])
def test_resuming_equals_running_on(world):
    learner, random, place = ModelLearner(world.actions, 3, 0.9, 0, 1500), np.random.default_rng(0), (0, 0)
    for _ in range(4):
        place = drive(learner, world, 375, random, place=place)
        snapshot, learner = learner.snapshot(), ModelLearner(world.actions, 3, 0.9, 99, 1500)
        learner.restore(snapshot)
    assert learner.model().evidence.visits.tolist() == learn(world, 1500).evidence.visits.tolist()


def test_units_do_not_change_what_is_explored():
    units = np.array([0.001, 1, 1000])
    plain, scaled = (learn(chancy(3, max_steps=9, units=each), 3000) for each in (1, units))
    assert scaled.evidence.visits.tolist() == plain.evidence.visits.tolist()


@pytest.mark.parametrize("steps", [1, 2, 5, 20])
@pytest.mark.parametrize("ends", [True, False])
def test_a_tiny_budget_still_gives_a_policy(steps, ends):
    model = learn(chancy(0, ends=ends), steps)
    assert solve(model, 0.9, THREE).shares.sum() == pytest.approx(1)
    assert len(solve(model, 0.9, THREE, lottery=False).shares) == 1
    assert len(find_front(model, 0.9).returns) >= 1


def test_misuse_is_refused():
    learner = ModelLearner(2, 1, 0.9, 0)
    with pytest.raises(InputError, match="Nothing has been learned"):
        learner.model()
    with pytest.raises(InputError, match="does not fit"):
        learner.observe(0, 2, np.zeros(1), 0, False, False)


def test_a_few_unlucky_episodes_do_not_discredit_a_model():
    trials, world = Trials(1), one_choice([0])
    trials.enter([Member.stationary(np.zeros(2, np.int16), np.zeros(1))], world, np.full(1, 0.1))
    for episode in range(100):
        trials.score(0, np.array([2.0 + episode % 2]))
        if episode == 4:
            assert not trials.measured(np.zeros((1, 1)))
    assert trials.measured(np.zeros((1, 1)))[0].returns == pytest.approx([2.5])
