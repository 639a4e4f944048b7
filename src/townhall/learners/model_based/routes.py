"""Ways to the edge of the known, in a world too large to cover. It is the idea of Go-Explore (Ecoffet et al., 2021)."""

import numpy as np

from .exploration import search_frontier
from .step import END_OF_ROUTE, LEG, ModelState, horizon

_LEANING = 0.3  # toward the compromise's weights, from equal ones: its prices swing from one review to the next
_ALONE = 0.4  # the share of searches that serve one goal, since each goal's own best is needed too
_OTHERS = 0.1  # what the other goals then count for, which breaks ties
_STATES_PER_STEP = 12  # routes last until about the next search is due
_LEAST_REACH = 0.9  # lengths are drawn with a discount of at least this, or a low one would keep all routes short


def find_routes(model: ModelState, weights: np.ndarray, units: np.ndarray) -> np.ndarray:
    """From the state that it is in. Drawing the routes' lengths first makes this a beam search over whole episodes."""
    now, seen, goals = model.status[0], model.seen, len(weights)
    now.searched_at, now.home, now.waypoint, now.next_route = now.steps, now.state, 0, 1
    random = np.random.default_rng([int(model.stream[0]), int(now.steps)])
    weights = (1 - _LEANING) / goals + _LEANING * weights
    if random.random() < _ALONE:
        weights = _OTHERS * weights + np.eye(goals)[random.integers(goals)]
    tree, gains = np.full((now.states, 3), -1, np.int32), np.zeros(now.states)
    leads, routes = np.full(horizon(now), -1), [END_OF_ROUTE]
    tree[0, 2] = now.home
    search_frontier(seen.pairs, seen.moments, seen.edges, weights / units, now.gamma, tree, gains, leads)
    depths = np.flatnonzero(leads >= 0)
    if not len(depths):
        return np.array(routes)
    episode = now.steps / seen.starts.sum() if now.episodic else LEG
    count = min(int(now.states / _STATES_PER_STEP / episode) + 1, len(depths))
    chances = max(now.gamma, _LEAST_REACH) ** (2 * depths)
    for state in leads[random.choice(depths, count, replace=False, p=chances / chances.sum())].tolist():
        while state != now.home:
            routes.append(tree.item(state, 0))
            state = routes[-1] // seen.pairs.shape[1]
        routes.append(END_OF_ROUTE)
    return np.array(routes[::-1])
