"""The best single plain policy, for those who get one run and not an average."""

import numpy as np

from .columns import Judge
from .members import Member, action_type, returns_of
from .paths import PATH_LIMIT, Paths
from .planning import Planner

PLAN_LIMIT = 65_536  # stationary plans that are compared one by one
_SWAPS = 12


def best_plain(planner: Planner, judge: Judge, members: list[Member], thorough: bool) -> tuple[Member, bool]:
    """The best policy found, and whether none is better. Unless `thorough`, only cheap searches are made."""
    model = planner.model
    ranked = [members[index] for index in judge.order(returns_of(members))]
    if model.goals == 1:
        return ranked[0], planner.exact
    if model.deterministic and model.episodic and (thorough or model.states <= 2000):
        paths = Paths(planner, members, PATH_LIMIT if thorough else 20_000)
        return paths.member(judge.order(paths.returns)[0]), paths.complete
    found = ranked[:1]
    plans = np.log2(model.usable.sum(axis=1)).sum()
    listed = model.states <= 32 and plans <= np.log2(PLAN_LIMIT if thorough else 1024)
    if listed:
        found.append(_best_of_all(planner, judge))
    if thorough and (planner.limit or not listed):
        found += [_climb(planner, judge, member) for member in ranked[: 8 if model.states <= 2000 else 1]]
    return found[judge.order(returns_of(found))[0]], bool(listed and not planner.limit)


def _best_of_all(planner: Planner, judge: Judge) -> Member:
    model = planner.model
    counts, states = model.usable.sum(axis=1), np.arange(model.states)
    digits = np.arange(counts.prod())[:, None] // (counts.cumprod() // counts) % counts
    plans = np.argsort(~model.usable, axis=1, kind="stable")[states, digits]
    moves = model.moves.toarray().reshape(model.states, model.actions, model.states)
    discount = min(planner.gamma, 1 - 1e-8)  # at 1, a chain that never ends has no inverse
    returns = []
    for batch in np.array_split(plans, len(plans) // 2048 + 1):
        chains, gains = discount * moves[states, batch], model.rewards[states, batch]
        if planner.limit:
            gains = gains - np.linalg.matrix_power(chains, planner.limit) @ gains
        returns.append(model.start @ np.linalg.solve(np.eye(model.states) - chains, gains))
    winner = judge.order(np.vstack(returns) * (1 if model.episodic else 1 - discount))[0]
    return planner.member(plans[winner].astype(action_type(model.actions)))


def _climb(planner: Planner, judge: Judge, member: Member) -> Member:
    """Change actions while that helps, trying first the changes that look best to first order."""
    model, states = planner.model, np.arange(planner.model.states)
    member = planner.member(member.plans[0])
    for _ in range(40 if model.states <= 2000 else 5):
        plan = member.plans[0]
        q = planner.action_values(planner.chain(plan), model.rewards[states, plan])
        presence = planner.use(member.plans).sum(axis=1)
        at, actions = np.nonzero(
            model.usable & (presence[:, None] > 1e-9) & (np.arange(model.actions) != plan[:, None])
        )
        if not len(at):
            break
        changes = presence[at, None] * (q[at, actions] - q[at, plan[at]])
        singles = judge.order(member.returns + changes)[:150]
        pairs = singles[np.column_stack(np.triu_indices(len(singles)))]  # a change paired with itself stands alone
        both = changes[pairs[:, 0]] + changes[pairs[:, 1]] * (pairs[:, :1] != pairs[:, 1:])
        tries = [member]
        for swap in [*singles[: _SWAPS // 2], *pairs[judge.order(member.returns + both)[: _SWAPS // 2]]]:
            changed = plan.copy()
            changed[at[swap]] = actions[swap]
            tries.append(planner.member(changed))
        winner = judge.order(returns_of(tries))[0]
        if winner == 0:
            break
        member = tries[winner]
    return member
