"""Small worlds with known answers, and a driver that shows them to a learner only step by step."""

import numpy as np

import townhall as th
from townhall.learners.model_based.model import Model
from townhall.learners.model_based.optima import find_optima
from townhall.learners.model_based.planning import Planner


def sure(following, rewards, terminal=(), max_steps=None, legal=None):
    """A deterministic world that starts in state 0."""
    following = np.array(following)[:, :, None]
    states = np.arange(len(following))
    ends = np.isin(states, terminal)
    return Model.from_table(
        following, np.ones(following.shape), np.array(rewards, float), states == 0, ends, legal, max_steps
    )


def one_choice(*outcomes):
    return sure([[1] * len(outcomes)] * 2, [outcomes] * 2, terminal=[1])


def chancy(seed, states=8, actions=3, goals=3, branches=3, ends=True, max_steps=None, units=1.0):
    random = np.random.default_rng(seed)
    following = random.integers(states, size=(states, actions, branches))
    chances = random.dirichlet(np.ones(branches), (states, actions))
    rewards = random.normal(size=(states, actions, goals)) * units
    numbers = np.arange(states)
    return Model.from_table(following, chances, rewards, numbers == 0, (numbers == states - 1) & ends, None, max_steps)


def agent_for(world, steps, seed=0, goals=None, gamma=0.9):
    return th.Agent(
        goals or [f"goal {g}" for g in range(world.goals)],
        world.actions,
        gamma=gamma,
        steps=steps,
        seed=seed,
        learner="model-based",
    )


def drive(agent, world, steps, random, noise=0.0, view=int, place=(0, 0), paid=slice(None)):
    """Take `steps` from `place`, a state and a step; returns the place reached."""
    (state, step), moves = place, world.moves.toarray().cumsum(axis=1)
    for _ in range(steps):
        action = agent.act(view(state), world.usable[state])
        assert world.usable[state, action]
        following = int(moves[state * world.actions + action].searchsorted(random.random()))
        ended, cut = following == world.states, step + 1 == world.max_steps
        rewards = world.rewards[state, action] + noise * random.normal(size=world.goals)
        agent.observe(rewards[paid], 0 if ended else view(following), ended, cut)
        state, step = (0, 0) if ended or cut else (following, step + 1)
    return state, step


def model_of(agent):
    return agent._learner.learner.warm().model()


def value(world, gamma, plans, schedule, start=None):
    """One policy's returns, by dense steps that share nothing with the solver."""
    moves, states = world.moves.toarray().reshape(world.states, world.actions, -1), np.arange(world.states)
    plans = np.pad(plans, ((0, 0), (0, world.states - plans.shape[1]))).clip(0)
    mass, total, steps = world.start if start is None else start, 0, world.max_steps or 3000
    for step in range(steps):
        plan = plans[schedule[min(step, len(schedule) - 1)]]
        total += mass @ world.rewards[states, plan] * (gamma**step if world.episodic else (step >= 600) / 2400)
        mass = mass @ moves[states, plan]
    return total


def mixed_value(world, gamma, solution):
    return solution.chosen.shares @ [value(world, gamma, plan.actions, plan.schedule) for plan in solution.chosen.plans]


def optima_in(world, gamma):
    return find_optima(Planner(world, gamma))


def worst(solution):
    return solution.scale.worst(solution.findings.achieved)


def actions_of(solution):
    return [plan.actions.tolist() for plan in solution.chosen.plans]
