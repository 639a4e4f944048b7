"""Logs of worlds whose answers are known, and a check of what `train` claims from each."""

import dataclasses

import gymnasium
import numpy as np
from gymnasium import spaces
from known_worlds import GAMMA, known_world

import townhall as th


def log_of(env, act, episodes, seed=0):
    """Columns of `act(observation, random)` in `env`: episode, x0..., a0... and g0..."""
    random, rows = np.random.default_rng([seed, 1]), []  # not the same numbers as the world draws
    env.reset(seed=seed)
    for episode in range(episodes):
        observation, over = env.reset()[0], False
        while not over:
            action = act(observation, random)
            following, reward, terminated, truncated, _ = env.step(action)
            parts = {"x": observation, "a": action, "g": reward}
            cells = {f"{name}{at}": cell for name, part in parts.items() for at, cell in enumerate(np.ravel(part))}
            rows.append({"episode": episode} | cells)
            observation, over = following, terminated or truncated
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def read(columns, **options):
    observation, action, goals = ([name for name in columns if name[0] == letter] for letter in "xag")
    return th.Log(columns, observation=observation, action=action, goals=goals, **options)


def logged_world(seed, noise, steps=20_000):
    """A known world with episodes, a log of a random table with `noise` in it, and what that behaviour truly gets."""
    world = known_world(seed)
    world = dataclasses.replace(world, limit=world.limit or 30)
    allowed = np.ones((world.seen.max() + 1, world.action_space.n), bool) if world.legal is None else world.legal
    usual = (np.random.default_rng([seed, 2]).random(allowed.shape) * allowed).argmax(axis=1)
    chances = (1 - noise) * np.eye(allowed.shape[1])[usual] + noise * allowed / allowed.sum(axis=1, keepdims=True)
    reached = chances.cumsum(axis=1)[:, :-1]
    columns = log_of(world, lambda seen, random: int((reached[seen] <= random.random()).sum()), steps // world.limit)
    return (
        world,
        read(columns, actions=world.action_space),
        world.value(lambda step, states: chances[world.seen[states]]),
    )


def claims_from_log(seed, noise, steps=20_000):
    """What `train` said, and whether it was true."""
    world, log, logged = logged_world(seed, noise, steps)
    run = th.train(log, seed=seed)
    got = world.value_of(run.policy)
    best, random = world.best(), world.random()
    room, said = 1e-6 * np.abs(random) + 1e-9, run.to_dict()
    counted = best - random > room
    low, high = run.result.returns.bounds()
    least_change = said["results"]["compromise"]["change_from_baseline_interval"][0]
    return {
        "traits": world.traits,
        "held": ((low - room <= got) & (got <= high + room)).tolist(),
        "changed": said["log"]["changed"],
        "gains claimed": int((least_change > room).sum()),
        "false gains": int(((least_change > room) & (got <= logged)).sum()),
        "true worst": float(((best - got) / (best - random + room))[counted].max(initial=0)),
        "logged worst": float(((best - logged) / (best - random + room))[counted].max(initial=0)),
    }


class Tank(gymnasium.Env):
    """A level to keep near 1 by pumping, which costs a price that no action moves. Observed: level, price.

    `pumps` lists what each action adds, or is None for any amount up to 0.6. With `spills`, a level past 1.5 ends the
    episode, and with `crash` the strongest pump sometimes costs that much more.
    """

    goal_names = "g0", "g1"
    observation_space = spaces.Box(-np.inf, np.inf, (2,))

    def __init__(self, pumps=(0.0, 0.25, 0.5), spills=False, crash=0.0):
        self.pumps, self.spills, self.crash = pumps, spills, crash
        self.action_space = spaces.Discrete(len(pumps)) if pumps else spaces.Box(0, 0.6, (1,), np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.level, self.price, self.age = *self.np_random.uniform(0.5, 1.2, 2), 0
        return np.array([self.level, self.price]), {}

    def step(self, action):
        pumped, random = self.pumps[action] if self.pumps else float(np.ravel(action)[0]), self.np_random
        crashed = pumped > 0.4 and random.random() < 0.02
        reward = np.array([1 - (self.level - 1) ** 2, -self.price * pumped - self.crash * crashed])
        self.level = 0.75 * self.level + pumped + random.normal(0, 0.03 + 0.15 * pumped)
        self.price, self.age = 0.3 + 0.7 * self.price + random.normal(0, 0.2), self.age + 1
        return np.array([self.level, self.price]), reward, self.spills and self.level > 1.5, self.age == 15, {}

    def holding(self, level, noise=0.0):
        """A controller that aims at `level`. With `noise`, it is that likely to act at random, or that far off."""

        def act(observation, random=None):
            wanted = level - 0.75 * observation[0]
            if not self.pumps:
                return np.clip([wanted + (noise and random.normal(0, noise))], 0, 0.6)
            if noise and random.random() < noise:
                return int(random.integers(len(self.pumps)))
            return int(np.abs(np.array(self.pumps) - wanted).argmin())

        return act


def true_returns(env, act, episodes=2_000):
    """Of a function or a policy, by simulation."""
    total = 0
    env.reset(seed=99)
    for _ in range(episodes):
        observation, over, discount = env.reset()[0], False, 1.0
        getattr(act, "reset", lambda: None)()
        while not over:
            observation, reward, terminated, truncated, _ = env.step(getattr(act, "act", act)(observation))
            total, discount, over = total + discount * reward, discount * GAMMA, terminated or truncated
    return total / episodes
