"""The best deterministic plan in a model, for those who get one run and not an average."""

from collections.abc import Callable

import numpy as np

from ..core.scale import Scale
from ..learners.model_based.planning import Planner
from ..learners.model_based.plans import Plan, action_type, returns_of
from .paths import PATH_LIMIT, SMALL_MODEL, Paths

PLAN_LIMIT = 65_536  # stationary plans that are compared one by one
_LISTED_STATES = 32  # each of those plans takes a dense solution
_QUICK_PLANS, _QUICK_PATHS = 1_024, 20_000  # what a search that is not thorough can afford
_BATCH = 2_048  # plans solved at once
# A climb tries this many changes at each move: half single ones, and half pairs from among the best singles.
_SWAPS, _PAIRED = 12, 150
_CLIMBS, _MOVES, _MOVES_IF_LARGE = 8, 40, 5  # in a large model there is one climb
_UNVISITED = 1e-9


def best_deterministic(
    planner: Planner,
    scale: Scale,
    members: list[Plan],
    thorough: bool,
    enough: Callable[[Plan], bool] | None = None,
) -> tuple[Plan, bool]:
    """The best policy found, and whether none is better. Unless `thorough`, only cheap searches are made.

    If a plan can be good `enough`, a local search stops there, and starts only once where goals and states are many.
    """
    model = planner.model
    ranked = [members[index] for index in scale.ranking(returns_of(members))]
    if model.goals == 1:
        return ranked[0], planner.exact
    if model.deterministic and model.episodic and (thorough or model.states <= SMALL_MODEL):
        paths = Paths(planner, members, scale.units(returns_of(members)), PATH_LIMIT if thorough else _QUICK_PATHS)
        return paths.plan(scale.ranking(paths.returns)[0]), paths.complete
    found = ranked[:1]
    plans = np.log2(model.usable.sum(axis=1)).sum()
    listed = model.states <= _LISTED_STATES and plans <= np.log2(PLAN_LIMIT if thorough else _QUICK_PLANS)
    if listed:
        found.append(_best_of_all(planner, scale))
    if thorough and (planner.limit or not listed):
        small = model.states * (model.goals if enough else 1) <= SMALL_MODEL
        for member in ranked[: _CLIMBS if small else 1]:
            if not (enough and enough(found[-1])):
                found.append(_climb(planner, scale, member, enough))
    return found[scale.ranking(returns_of(found))[0]], bool(listed and not planner.limit)


def _best_of_all(planner: Planner, scale: Scale) -> Plan:
    model = planner.model
    counts, states = model.usable.sum(axis=1), np.arange(model.states)
    digits = np.arange(counts.prod())[:, None] // (counts.cumprod() // counts) % counts
    plans = np.argsort(~model.usable, axis=1, kind="stable")[states, digits]
    moves = model.moves.toarray().reshape(model.states, model.actions, model.states)
    discount = min(planner.gamma, 1 - 1e-8)  # at 1, a chain that never ends has no inverse
    returns = []
    for batch in np.array_split(plans, len(plans) // _BATCH + 1):
        chains, gains = discount * moves[states, batch], model.rewards[states, batch]
        if planner.limit:
            gains = gains - np.linalg.matrix_power(chains, planner.limit) @ gains
        returns.append(model.start @ np.linalg.solve(np.eye(model.states) - chains, gains))
    winner = scale.ranking(np.vstack(returns) * (1 if model.episodic else 1 - discount))[0]
    return planner.stationary(plans[winner].astype(action_type(model.actions)))


def _climb(planner: Planner, scale: Scale, member: Plan, enough: Callable[[Plan], bool] | None) -> Plan:
    """Change actions while that helps, trying first the changes that look best to first order."""
    model, states = planner.model, np.arange(planner.model.states)
    member = planner.stationary(member.actions[0])
    for _ in range(_MOVES if model.states <= SMALL_MODEL else _MOVES_IF_LARGE):
        plan = member.actions[0]
        q = planner.action_values(planner.chain(plan), model.rewards[states, plan])
        presence = planner.use(member.actions).sum(axis=1)
        at, actions = np.nonzero(
            model.usable & (presence[:, None] > _UNVISITED) & (np.arange(model.actions) != plan[:, None])
        )
        if not len(at):
            break
        changes = presence[at, None] * (q[at, actions] - q[at, plan[at]])
        singles = scale.ranking(member.returns + changes)[:_PAIRED]
        pairs = singles[np.column_stack(np.triu_indices(len(singles)))]  # a change paired with itself stands alone
        both = changes[pairs[:, 0]] + changes[pairs[:, 1]] * (pairs[:, :1] != pairs[:, 1:])
        tries = [member]
        for swap in [*singles[: _SWAPS // 2], *pairs[scale.ranking(member.returns + both)[: _SWAPS // 2]]]:
            changed = plan.copy()
            changed[at[swap]] = actions[swap]
            tries.append(planner.stationary(changed))
        winner = scale.ranking(returns_of(tries))[0]
        if winner == 0:
            break
        member = tries[winner]
        if enough and enough(member):
            break
    return member
