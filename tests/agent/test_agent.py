import copy
import enum

import numpy as np
import pytest
from gymnasium import spaces
from small_worlds import line, point

import townhall as th

METHODS = ["worst-unhappiness", "w-learning", "w-learning-full", "monolithic", "compromise"]


def quick(goals=("a", "b"), actions=2, method="worst-unhappiness", **options):
    return th.Agent(goals, actions, method, **{"gamma": 0, "seed": 0, "explorer": th.EpsilonGreedy(1)} | options)


def teach(agent, observations, pay, rounds=40):
    for observation in list(observations) * rounds:
        agent.observe(pay(observation, agent.act(observation)), observation)
    return agent.policy()


def live(agent, env, episodes, first=0, rewards=lambda reward: reward):
    taken = []
    for episode in range(first, first + episodes):
        observation, over = env.reset(seed=episode)[0], False
        while not over:
            taken.append(agent.act(observation))
            observation, reward, *flags, _ = env.step(taken[-1])
            agent.observe(rewards(reward), observation, *flags)
            over = any(flags)
    return taken


class Light(enum.Enum):
    RED, GREEN = 1, 2


@pytest.mark.parametrize(
    "pair",
    [
        (-3, 10**12),
        ("wet", "dry"),
        (Light.RED, Light.GREEN),
        (True, False),
        ((0, 1), (1, 0)),
        ([0, "x"], [0, "y"]),
        (np.array([[0, 1], [2, 3]]), np.array([[0, 1], [3, 2]])),
        ({"at": 1, "held": (0, 0)}, {"held": (0, 1), "at": 1}),
        ({"x": 0, "y": 1}, {"y": 0, "x": 1}),
        (frozenset({1}), frozenset({1, 2})),
        (np.int8(4), np.int64(5)),
        (1.0, 2.0),
    ],
    ids=str,
)
def test_observations_of_any_structure_are_told_apart(pair):
    policy = teach(quick(["a"]), pair, lambda seen, action: float((seen is pair[1]) == action))
    assert [[policy.act(seen) for seen in pair] for _ in range(8)] == [[0, 1]] * 8


@pytest.mark.parametrize(
    ("views", "make"),
    [
        (([0], [1]), lambda x, y: (x, y)),
        ((0, -1), lambda x, y: np.array([x, y])),
        ((["x"], "y"), lambda x, y: {"x": x, "y": y}),
        ((lambda seen: seen.real > 0, lambda seen: str(seen.imag)), complex),
    ],
)
def test_each_goal_generalises_over_what_it_does_not_see(views, make):
    goals, bits = [th.Goal(name, view=view) for name, view in zip("ab", views, strict=True)], {}

    def pay(seen, action):
        return [action == bit for bit in bits[id(seen)]]

    known = [make(0, 0), make(1, 1)]
    bits.update({id(known[0]): (0, 0), id(known[1]): (1, 1)})
    assert teach(quick(goals), known, pay).explain(make(0, 1)).wishes == {"a": [0], "b": [1]}


def test_rewards_come_from_vectors_dicts_info_and_functions():
    goals = [
        th.Goal("second", reward=1),
        th.Goal("told", reward="price", minimize=True),
        th.Goal("moved", reward=lambda step: step.next_observation[0] - step.observation[0] + step.action),
    ]
    agent, seen = quick(goals, 1), np.array([3])
    agent.act(seen)
    seen += 4  # as a world that reuses its array does
    agent.observe([9, 2], seen, info={"price": 5})
    assert agent.policy().explain([3]).values.tolist() == [[2, -5, 4]]
    assert teach(quick(actions=1), [0], lambda *_: {"b": 2, "a": 1}).explain(0).values.tolist() == [[1, 2]]


def test_a_plain_reward_can_be_one_goal_among_several():
    agent = quick([th.Goal("effort", reward=lambda step: -1), "plain"], 1)
    assert teach(agent, [0], lambda *_: 7.0).explain(0).values.tolist() == [[-1, 7]]


def test_each_goal_has_its_own_discount():
    agent = quick([th.Goal("far", gamma=0.75), "near"], 1, gamma=0.5, step_size=1)
    assert teach(agent, [0], lambda *_: [1, 1], 200).explain(0).values.ravel() == pytest.approx([4, 2])


def test_it_learns_from_the_action_that_was_really_taken():
    agent = quick(["a"], ["left", "right"])
    agent.act(0, {"left"})
    agent.observe(5, 0, action="right")
    assert agent.policy().explain(0, [1, 1]).values.ravel().tolist() == [0, 5]


def test_array_actions():
    space = spaces.MultiDiscrete([2, 3], start=[1, -1])
    policy = teach(quick(["a"], space), [0], lambda _, action: -abs(action - [2, 0]).sum(), 100)
    assert policy.act(0).tolist() == [2, 0]
    assert policy.act(0) in space


def test_a_mask_given_only_to_act_also_limits_bootstrapping():
    agent = quick(["a"], gamma=0.5, step_size=1)
    for _ in range(60):
        agent.act(0, [True, False])
        agent.observe(-1, 0)
    assert agent.policy().explain(0).values[0, 0] == pytest.approx(-2)


@pytest.mark.parametrize("method", ["worst-unhappiness", "w-learning", "compromise"])
def test_a_trained_model_is_a_frozen_goal(method):
    model = th.Goal("old", values=lambda seen: np.array([0.0, 5.0 * seen[0], 0.1]))
    policy = teach(
        quick([model, "new"], 3, method, steps=2000, explorer=None),
        [[1], [-1]],
        lambda seen, action: [[0, 5 * seen[0], 0.1][action], action == 0],
        1000,
    )
    assert policy.explain([2]).values[:, 0].tolist() == [0, 10, 0.1]
    if method != "compromise":
        assert [policy.act([1]), policy.act([-1])] == [1, 0]


BAD_STEPS = [
    (([1, np.nan], (0, 0)), "reward for 'b' is nan"),
    (([np.inf, 1], (0, 0)), "reward for 'a' is inf"),
    (([1, 2, 3], (0, 0)), "has 3 entries"),
    ((1.0, (0, 0)), "has 1 entries"),
    (({"a": 1}, (0, 0)), "needs the key 'b'"),
    ((["1", 2], (0, 0)), "must be one number"),
    (([1, 2], (0, 0, 0)), "as many values"),
    (([1, 2], (0, np.nan)), r"observation\[1\] is nan"),
    (([1, 2], (0, 0.5)), "was a whole number"),
    (([1, 2], (0, object())), "not of object"),
    (([1, 2], (0, 0), {"info": 1}), "True or False"),
]


@pytest.mark.parametrize("method", ["w-learning", "compromise"])
@pytest.mark.parametrize(("bad", "cause"), BAD_STEPS)
def test_a_bad_step_is_refused_and_changes_nothing(method, bad, cause):
    def trace(stumble):
        agent, taken = quick(method=method, explorer=None, w_after=0), []
        for step in range(30):
            taken.append(agent.act((step % 2, 0)))
            if stumble and step == 10:
                with pytest.raises(th.TownhallError, match=cause):
                    agent.observe(*bad)
            agent.observe([taken[-1], step], ((step + 1) % 2, 0))
        return taken, agent.policy().explain((0, 0)).values.tolist()

    assert trace(stumble=True) == trace(stumble=False)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: quick(["a", "a"]), "Two goals"),
        (lambda: quick([]), "at least 1"),
        (lambda: quick("ab"), "list of names"),
        (lambda: quick(actions=None), "Give the agent's actions"),
        (lambda: quick(actions=10**9), "past the limit"),
        (lambda: quick(actions=range(10**10)), "past the limit"),
        (lambda: quick(learner="oracle"), "Unknown learner"),
        (lambda: quick(epsilon=0.1), "no option 'epsilon'"),
        (lambda: quick(actions=spaces.Box(0, 1), learner="tabular"), "needs a list of actions"),
        (lambda: quick(method="w-lerning"), "Did you mean 'w-learning'"),
        (lambda: quick(gamma=1.5), "gamma"),
        (lambda: quick(explorer=th.UCB1()), "for bandits"),
        (lambda: quick(explorer=th.EpsilonGreedy(1, final=0)), "over="),
        (lambda: quick(floors={"c": 1}), "Unknown goal"),
        (lambda: th.Goal("a", strength=0), "strength"),
        (lambda: th.Goal("a", minimize="no"), "True or False"),
        (lambda: teach(quick(), [(0.5, 1)], lambda *_: [1, 1]).act(("0.5", 1)), "must be a number"),
        (lambda: quick().observe([1, 1], 0), "call act"),
        (lambda: quick().policy(), "Nothing has been learned"),
        (lambda: quick().act(0, [False, False]), "No action is legal"),
        (lambda: quick().act(0, [0, 1, 2]), "flag for each"),
        (lambda: quick([th.Goal("a", view="z")]).act({"x": 1}), "Unknown part"),
        (lambda: quick().act(np.zeros((99, 99), int)), "images"),
        (lambda: quick([th.Goal("a", values=lambda _: [1, np.nan])]).act(0), "2 finite values"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(th.TownhallError, match=cause):
        call()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("world", [line, point])
def test_a_saved_or_copied_agent_goes_on_as_the_original_does(method, world, tmp_path):
    def fresh():
        return th.Agent(["a", "b"], 2, method, steps=4000, seed=3)

    agent, env = fresh(), world()
    live(agent, env, 70)
    agent.save(tmp_path / "agent")
    restored, twin = fresh(), copy.deepcopy(agent)
    restored.restore(tmp_path / "agent")
    agent.policy()
    assert live(restored, env, 70, 70) == live(agent, env, 70, 70) == live(twin, env, 70, 70)
    with pytest.raises(th.InputError, match="saved with the goals"):
        th.Agent(["a", "c"], 2, method).restore(tmp_path / "agent")


@pytest.mark.parametrize("method", [name for name in METHODS if name != "monolithic"])
@pytest.mark.parametrize(("world", "seen"), [(line, 2), (point, [0.4])])
def test_goals_come_and_go_and_the_rest_keep_what_they_learned(method, world, seen):
    tiled = (method, world) == ("compromise", point)  # where a policy shows its member's values, not b's own
    agent, env = th.Agent(["a", "b"], 2, method, gamma=0.9, seed=0, learner="tabular" if tiled else None), world()
    live(agent, env, 400)
    before = (agent._learner.best_response(np.array([0, 1.0])) if tiled else agent.policy()).explain(seen).values
    agent.add_goal(th.Goal("c", reward=lambda step: 2 * step.reward["b"]))
    agent.remove_goal("a")
    assert agent.policy().explain(seen).values[:, 0] == pytest.approx(before[:, 1], rel=1e-6)
    live(agent, env, 400, rewards=lambda reward: {"b": reward[1]})
    assert agent.policy().explain(seen).wishes == {"b": [1], "c": [1]}


@pytest.mark.parametrize("method", ["worst-unhappiness", "w-learning", "compromise"])
def test_a_frozen_goal_stops_learning_until_it_thaws(method):
    agent = quick(method=method)

    def wishes(paid, rounds):
        return teach(agent, [0], lambda _, action: [action == paid] * 2, rounds).explain(0).wishes

    assert wishes(0, 30) == {"a": [0], "b": [0]}
    agent.freeze("a")
    assert wishes(1, 3000) == {"a": [0], "b": [1]}
    agent.freeze("a", False)
    assert wishes(1, 3000) == {"a": [1], "b": [1]}


def test_a_new_goal_with_real_numbers_of_its_own_asks_for_examples():
    agent = quick([th.Goal("a", view=lambda seen: seen > 0.5)])
    teach(agent, [0.1, 0.9], lambda *_: 1)
    newcomer = th.Goal("b", view=lambda seen: seen * 2)
    with pytest.raises(th.InputError, match="examples="):
        agent.add_goal(newcomer)
    agent.add_goal(newcomer, examples=np.linspace(0, 1, 9))
    policy = teach(agent, [0.1, 0.9], lambda seen, action: [1, action == (seen > 0.5)])
    assert [policy.act(0.12), policy.act(0.88)] == [0, 1]


@pytest.mark.parametrize(
    "legal", [[0, 1, 0, 0, 1], ([0, 1], [0, 0, 1]), [0, 0, 0, 0, 0, 1], [[0, 0, 0], [0, 0, 1]]], ids=str
)
def test_every_form_of_mask_for_an_action_of_several_parts(legal):
    assert quick(actions=spaces.MultiDiscrete([2, 3])).act(0, legal).tolist() == [1, 2]


def test_a_mask_that_could_mean_two_things_is_refused():
    agent = quick(actions=spaces.MultiDiscrete([2, 2]))
    with pytest.raises(th.InputError, match="could be one for each action"):
        agent.act(0, np.array([1, 0, 0, 1], bool))
    assert agent.act(0, ([1, 0], [0, 1])).tolist() == [0, 1]


@pytest.mark.parametrize("method", ["w-learning", "compromise"])
def test_nothing_need_be_legal_once_an_episode_is_cut_short(method):
    agent = quick(method=method)
    agent.act(0, [True, False])
    with pytest.raises(th.InputError, match="No action is legal"):
        agent.observe([1, 1], 1, legal=[False, False])
    agent.observe([1, 1], 1, truncated=True, legal=[False, False])
    assert agent.policy().explain(0).values[0].tolist() == [1, 1]


def test_a_one_of_space_is_read_through_views_as_its_refusal_advises():
    space = spaces.OneOf([spaces.Discrete(2), spaces.MultiBinary(3)])
    with pytest.raises(th.InputError, match=r"Goal\(name, view=function\)"):
        quick(observation_space=space).act((0, 1))
    agent = quick([th.Goal("a", view=lambda seen: seen[0])], observation_space=space)
    policy = teach(agent, [(0, 1), (1, np.ones(3))], lambda seen, action: action == seen[0])
    assert [policy.act((0, 0)), policy.act((1, np.zeros(3)))] == [0, 1]


@pytest.mark.parametrize("method", ["worst-unhappiness", "w-learning", "hierarchical", "compromise"])
def test_a_learner_learns_from_a_batch_of_transitions_that_others_chose(method):
    agent = quick(method=method, w_after=0, observation_space=spaces.Discrete(3))
    agent.act(0)
    steps, random = th.Transitions.zeros(agent._learner.spec, 600), np.random.default_rng(0)
    steps.observation[:, 0], steps.action[:] = random.integers(3, size=600), random.integers(2, size=600)
    steps.reward[:], steps.terminated[:] = (steps.action == steps.observation[:, 0] % 2)[:, None], True
    agent._learner.update(steps)
    assert [agent.policy().act(seen) for seen in range(3)] == [0, 1, 0]
