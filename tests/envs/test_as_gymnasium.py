import copy
import subprocess
import sys

import mo_gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from mo_gymnasium.wrappers import LinearReward

from townhall import CompiledWorld, InputError, TownhallError, compiled
from townhall.envs.as_gymnasium import CompiledEnv
from townhall.rules.streams import new_stream


@pytest.fixture(params=["AntWorld", "HouseRobot"])
def env(request):
    return mo_gymnasium.make(f"townhall.envs:townhall/{request.param}-v0", render_mode="rgb_array")


@compiled
def start(constants, state, stream):
    pass


@compiled
def walk(constants, state, action, rewards, stream):
    state[0] += 2 * action - 1
    rewards[action] = 1.0
    return state[0] == 3


@compiled
def not_backwards_from_the_start(constants, state, legal):
    legal[0], legal[1] = state[0] > 0, True


CORRIDOR = CompiledWorld(
    name="corridor",
    actions=2,
    senses={"place": 4},
    goals={"back": ["place"], "on": ["place"]},
    reset=start,
    step=walk,
    mask=not_backwards_from_the_start,
    terminates=True,
    max_steps=4,
)


def test_gymnasium_s_checker_objects_only_to_the_vector_reward(env):
    with pytest.warns(UserWarning) as warnings:
        check_env(env.unwrapped)
    assert all("reward" in str(warning.message) for warning in warnings)


def test_it_follows_the_world_s_own_rules_from_the_seed_s_stream(env):
    world = env.unwrapped.world
    stream = new_stream(7)
    for seed in (7, None):
        state = np.zeros(world.state_size, np.int32)
        env.reset(seed=seed)
        with np.errstate(over="ignore"):
            world.reset(world.constants, state, stream)
            for _ in range(300):
                action, rewards = env.unwrapped.hand_written_action(), np.zeros(len(world.goals) + 1)
                world.step(world.constants, state, action, rewards, stream)
                observation, reward, terminated, truncated, info = env.step(action)
                assert list(observation) == list(state[: len(world.senses)]) and observation in env.observation_space
                assert [*reward, info["score"]] == list(rewards) and reward in env.unwrapped.reward_space
                assert not terminated and not truncated
    assert env.unwrapped.stream == stream


def test_mo_gymnasium_s_wrappers_and_time_limits_work():
    env = mo_gymnasium.make("townhall.envs:townhall/HouseRobot-v0", max_episode_steps=1)
    env = LinearReward(env, weight=np.arange(8.0))
    env.reset(seed=0)
    _, reward, _, truncated, info = env.step(8)
    assert reward == info["vector_reward"] @ np.arange(8) > 0 and truncated


def test_a_copy_goes_on_from_the_same_state_by_itself(env):
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    first, second = ([list(each.step(time % 9)[0]) for time in range(200)] for each in (env, twin))
    assert first == second


@pytest.mark.parametrize("action", [-1, 9, 2**70, 1.0, "north", None, np.array([1, 2])])
def test_a_bad_action_is_refused_and_changes_nothing(env, action):
    env.reset(seed=0)
    before = env.unwrapped.state.copy()
    with pytest.raises(TownhallError, match="An action must be"):
        env.step(action)
    np.testing.assert_array_equal(env.unwrapped.state, before)


def test_masks_are_given_and_enforced():
    env = CompiledEnv(CORRIDOR)
    first = env.reset()[1]
    with pytest.raises(InputError, match="not legal"):
        env.step(0)
    second = env.step(1)[4]
    assert list(first["action_mask"]) == [0, 1] and list(second["action_mask"]) == [1, 1]
    assert "score" not in second
    assert env.action_space.sample(first["action_mask"]) == 1


@pytest.mark.parametrize(("actions", "flags"), [([1, 1, 1], (True, False)), ([1, 0, 1, 0], (False, True))])
def test_an_episode_ends_by_itself_or_by_the_time_limit(actions, flags):
    env = CompiledEnv(CORRIDOR)
    for _ in range(2):
        with pytest.raises(ResetNeeded):
            env.step(1)
        env.reset()
        steps = [env.step(action) for action in actions]
        assert [step[2:4] for step in steps] == [(False, False)] * (len(actions) - 1) + [flags]
        assert [step[1].argmax() for step in steps] == actions


def test_what_a_world_lacks_is_named():
    with pytest.raises(InputError, match="render mode for corridor"):
        CompiledEnv(CORRIDOR, "rgb_array")
    with pytest.raises(InputError, match="no hand-written controller"):
        CompiledEnv(CORRIDOR).hand_written_action()


def test_importing_townhall_alone_leaves_gymnasium_unloaded():
    code = "import sys, townhall; print('gymnasium' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
