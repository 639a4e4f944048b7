"""Seeded small worlds whose answers are known exactly, and a check of what `train` claims in each.

They mix rare costs, heavy tails, hidden state, long delays, offsets and masks. Nothing here uses the product's solver.
"""

from dataclasses import dataclass

import gymnasium
import numpy as np
from gymnasium import spaces
from scipy.optimize import linprog
from scipy.sparse import csr_array, eye_array, hstack, kron

import townhall as th

GAMMA = 0.99
# The weight of each step of an endless life. A smooth window averages over a cycle of any length.
LONG_RUN = np.r_[np.zeros(200), np.hanning(1_000) / np.hanning(1_000).sum()]
TRAITS = "rare costs", "heavy tails", "hidden state", "long delay", "offset", "masks", "deterministic", "endless"


@dataclass
class KnownWorld(gymnasium.Env):
    """A reward is `usual` times a log-normal of mean 1, less `cost` with chance `risk`, plus `offset`."""

    following: np.ndarray  # [state, action, outcome]
    chances: np.ndarray
    usual: np.ndarray  # [state, action, goal]
    risk: np.ndarray  # [state, action], for the last goal
    cost: float
    sigma: float  # for the first goal
    offset: np.ndarray
    seen: np.ndarray  # [state]: its observation
    legal: np.ndarray | None  # [observation, action]
    limit: int | None
    traits: tuple = ()

    def __post_init__(self):
        self.observation_space = spaces.Discrete(int(self.seen.max()) + 1)
        self.action_space = spaces.Discrete(self.risk.shape[1])
        self._reach, self._paid = self.chances.cumsum(axis=2)[:, :, :-1].tolist(), (self.usual + self.offset).tolist()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.age = 0
        return self._observe()

    def step(self, action):
        state, random = self.state, self.np_random
        reward, draw = list(self._paid[state][action]), random.random()
        if self.sigma:
            reward[0] += self.usual[state, action, 0] * (random.lognormal(-(self.sigma**2) / 2, self.sigma) - 1)
        if self.cost and random.random() < self.risk[state, action]:
            reward[-1] -= self.cost
        self.state = self.following[state, action, sum(draw >= reach for reach in self._reach[state][action])]
        self.age += 1
        observation, info = self._observe()
        return observation, reward, False, self.age == self.limit, info

    def _observe(self):
        observation = int(self.seen[self.state])
        return observation, {} if self.legal is None else {"action_mask": self.legal[observation]}

    @property
    def means(self):
        means = self.usual + self.offset
        means[:, :, -1] -= self.cost * self.risk
        return means

    @property
    def moves(self):
        """[state × action, next state]"""
        pairs = np.arange(self.risk.size).repeat(self.following.shape[2])
        return csr_array((self.chances.ravel(), (pairs, self.following.ravel())), (self.risk.size, len(self.risk)))

    @property
    def allowed(self):
        return np.ones(self.risk.shape, bool) if self.legal is None else self.legal[self.seen]

    def value(self, chances_at):
        """The exact return of acting by `chances_at(step, states)[state, action]`; without episodes, per step."""
        moves, means, mass, total = self.moves, self.means, np.eye(len(self.risk))[0], 0
        for step in range(self.limit or len(LONG_RUN)):
            use, states = np.zeros(self.risk.shape), np.flatnonzero(mass)
            use[states] = mass[states, None] * chances_at(step, states)
            total += np.tensordot(use, means) * (GAMMA**step if self.limit else LONG_RUN[step])
            mass = use.ravel() @ moves
        return total

    def random(self):
        uniform = self.allowed / self.allowed.sum(axis=1, keepdims=True)
        return self.value(lambda step, states: uniform[states])

    def best(self):
        """For an agent that sees the whole state."""
        moves, means = self.moves, np.where(self.allowed[:, :, None], self.means, -np.inf)
        values = [np.zeros((len(means), means.shape[2]))]
        for _ in range(self.limit or len(LONG_RUN)):
            values.append(
                (means + (GAMMA if self.limit else 1) * (moves @ values[-1]).reshape(means.shape)).max(axis=1)
            )
        return values[-1][0] if self.limit else LONG_RUN @ np.diff(np.array(values)[:, 0], axis=0)

    def least_worst(self):
        """By a linear program over how often each action is taken in each state, at each step."""
        (states, actions), best, random, steps = self.risk.shape, self.best(), self.random(), self.limit or 1
        leaving, counted = kron(eye_array(states), np.ones((1, actions))), best - random > 1e-9
        if self.limit:
            flows = kron(eye_array(steps), leaving) - GAMMA * kron(eye_array(steps, k=-1), self.moves.T)
            supply = np.eye(1, steps * states)[0]
        else:
            flows, supply = (
                np.vstack([(leaving - self.moves.T).toarray(), np.ones(self.risk.size)]),
                np.eye(states + 1)[-1],
            )
        losses = (best - random)[counted]
        gains = np.tile(self.means.reshape(self.risk.size, -1)[:, counted], (steps, 1)) / losses
        bounds = [(0, None if allowed else 0) for allowed in np.tile(self.allowed.ravel(), steps)] + [(None, None)]
        rows, equal = (
            np.column_stack([-gains.T, -np.ones(len(losses))]),
            hstack([csr_array(flows), csr_array((len(supply), 1))]),
        )
        return linprog(np.r_[np.zeros(len(gains)), 1], rows, -best[counted] / losses, equal, supply, bounds).fun

    def value_of(self, policy):
        if hasattr(policy, "members") and not policy.stepwise:
            return policy.shares @ [self.value_of(member) for member in policy.members]
        known, stream, timed = {}, np.ones(1, np.uint64), len(_plans(policy)) > 0

        def chances_at(step, states):
            for key in {(step * timed, seen) for seen in self.seen[states]} - known.keys():
                known[key] = _chances(policy, key[1], None if self.legal is None else self.legal[key[1]], step, stream)
            return np.array([known[step * timed, seen] for seen in self.seen[states]])

        return self.value(chances_at)


def _plans(policy):
    """Those of its parts whose actions depend on the step."""
    parts = getattr(policy, "members", [policy])
    return [part for part in parts if len(part.parameters.get("schedule", ())) > 1]


def _chances(policy, observation, legal, step, stream):
    if hasattr(policy, "members"):
        return policy.shares @ [_chances(member, observation, legal, step, stream) for member in policy.members]
    row, actions = np.array([float(observation)]), policy.spec.actions.count
    taken = [policy.choose(row, legal, step, stream) for _ in range(300 if policy.stepwise else 12)]
    if len(set(taken)) == 1 and not policy.stepwise:
        return np.eye(actions)[taken[0]]
    if policy.stepwise and policy.kind == "model-based":
        from townhall.learners.model_based.states import state_of

        with np.errstate(over="ignore"):
            state = state_of(policy.compiled().parameters.states, row)
        if state >= 0 and policy.parameters["chances"][state].any():
            return policy.parameters["chances"][state]
    options = np.unique(taken + [policy.choose(row, legal, step, stream) for _ in range(300)])
    return np.isin(np.arange(actions), options) / len(options)  # it breaks ties, or acts at random


def known_world(seed):
    random = np.random.default_rng([seed, 1])
    traits = tuple(trait for trait in TRAITS if random.random() < (0.15 if trait == "long delay" else 0.3))
    states, actions, goals = int(random.integers(2, 25)), int(random.integers(2, 5)), int(random.integers(2, 4))
    outcomes, limit = (
        1 if "deterministic" in traits else 3,
        None if "endless" in traits else int(random.integers(5, 60)),
    )
    following = random.integers(states, size=(states, actions, outcomes))
    following[:, :, 0] = np.where(
        np.arange(actions) == 0, (np.arange(states)[:, None] + 1) % states, following[:, :, 0]
    )
    # Each action has a character of its own, and differs from state to state as well.
    usual = random.random((1, actions, goals)) + random.random() * random.random((states, actions, goals))
    if "long delay" in traits:  # the first action picks a lane, and the first goal is paid only at its end
        limit = int(random.integers(60, 300))
        states, lane = 2 * limit + 1, np.arange(2 * limit + 1)
        following = np.minimum(lane + 2, states - 1)[:, None, None].repeat(actions, 1).repeat(outcomes, 2)
        following[0] = 1 + (np.arange(actions) % 2)[:, None]
        usual = random.random((1, actions, goals)).repeat(states, axis=0) * (np.arange(goals) > 0) / limit
        usual[0, 1::2, 1:] -= random.random()
        usual[2 * limit - 2, :, 0] = 100
    risk, cost = np.zeros((states, actions)), 0.0
    if "rare costs" in traits:
        chance = 10 ** random.uniform(-3, -2)
        risk[random.random(states) < random.choice([0.5, 1])] = chance * (
            np.arange(actions) == usual[:, :, 0].mean(axis=0).argmax()
        )
        cost = random.uniform(0.5, 3) / chance
        usual[:, :, -1] *= random.random() < 0.5
    seen = np.arange(states) // (2 if "hidden state" in traits else 1)
    legal = random.random((seen.max() + 1, actions)) < 0.7
    legal[:, 0] = True
    return KnownWorld(
        following,
        random.dirichlet(np.ones(outcomes), (states, actions)),
        usual,
        risk,
        cost,
        1.5 * ("heavy tails" in traits),
        random.choice([-1000, 1000], goals) * ("offset" in traits),
        seen,
        legal if "masks" in traits else None,
        limit,
        traits,
    )


def alike_but_risky(states=20, chance=0.002, cost=1000.0):
    """Three speeds, of which the fastest sometimes crashes, in states that are all alike."""
    usual, risk = np.zeros((states, 3, 2)), np.tile([0, 0, chance], (states, 1))
    usual[:, :, 0] = 0, 0.9, 1
    following = np.broadcast_to(np.arange(states), (states, 3, states))
    return KnownWorld(
        following, np.full(following.shape, 1 / states), usual, risk, cost, 0, np.zeros(2), np.arange(states), None, 50
    )


def claims(world, seed, **options):
    """What `train` said, and whether it was true."""
    run = th.train(world, seed=seed, **options)
    found, got, best, random = run.findings, world.value_of(run.policy), world.best(), world.random()
    room = 1e-6 * np.abs(random) + 1e-9

    def holds(low, high):
        return ((low - room <= got) & (got <= high + room)).tolist()

    false_proof = False
    if found and (found.exact or found.bound is not None):
        stated = np.array([found.best, found.random, found.achieved])
        wrong = np.abs(stated - [best, random, got]) > 1e-4 * (best - random) + room
        false_proof = bool(wrong.any() or (found.bound or 0) > world.least_worst() + 1e-4)
    counted = best - random > room
    return {
        "exact": bool(found and found.exact),
        "false proof": false_proof,
        "held": holds(*run.result.returns.bounds()) if run.result else [],
        "findings held": holds(*found.interval) if found and found.interval is not None else [],
        "called better": bool(run.result) and run.result.verdict == "better than chance",
        "truly worse": bool((got < random - room).any()),
        "true worst": float(((best - got)[counted] / (best - random)[counted]).max(initial=0)),
    }
