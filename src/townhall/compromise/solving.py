"""The compromise in a model: least worst unhappiness, then least summed unhappiness."""

import functools
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..core.findings import Findings
from ..core.preferences import Preferences
from ..core.scale import Scale
from ..learners.model_based.model import Model
from ..learners.model_based.optima import Optima, find_optima
from ..learners.model_based.planning import Planner
from ..learners.model_based.plans import Plan, returns_of
from .columns import generate_columns
from .deterministic import best_deterministic
from .drawing import AS_GOOD, WORTH_DRAWING, bad_episode, fit_for_a_lottery, gives_episodes_away, is_better
from .master import Mix, best_mix
from .paths import SMALL_MODEL
from .turns import taking_turns

# The gain in unhappiness that is not worth another response, by the most transitions in a model.
_GAPS = (20_000, 1e-6), (1_000_000, 1e-3), (np.inf, 3e-3)
_MANY_GOALS, _GAP_IF_MANY = 10, 1e-3  # the last digits then take hundreds of responses
_ROUNDING = 1e-7  # of a goal's range


class Option(NamedTuple):
    """A lottery over `plans`. With `chances[state, action]` it draws by those at each step instead."""

    plans: list[Plan]
    shares: np.ndarray
    returns: np.ndarray
    chances: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Solution:
    """Higher is better throughout, in `findings` too."""

    chosen: Option
    findings: Findings
    optima: Optima
    scale: Scale


def solve(
    model: Model,
    gamma: float,
    preferences: Preferences,
    lottery: bool | None = True,
    best: Any = np.nan,
    random: Any = np.nan,
) -> Solution:
    """`lottery` is as in `Settings`. `best` and `random` replace the model's own, where they are not NaN."""
    planner, gap = Planner(model, gamma), precision(model)
    optima = find_optima(planner)
    scale, plans, mix, bound = mix_in(planner, optima, preferences, gap, best, random)
    exact = bound is not None and planner.exact and model.complete
    bound = max(bound, float(scale.worst(optima.best))) if bound is not None and exact else None
    mixed = _lottery(plans, mix)

    plain, plain_exact = best_deterministic(planner, scale, plans, thorough=lottery is False)

    def near_mix(plan: Plan, within: float = AS_GOOD / 2) -> bool:
        return not is_better(scale, mix.returns, plan.returns, within)

    if lottery is None and not plain_exact and model.states <= SMALL_MODEL and not near_mix(plain, AS_GOOD):
        plain, plain_exact = best_deterministic(planner, scale, [*plans, plain], thorough=True, enough=near_mix)
    single = Option([plain], np.ones(1), plain.returns)
    hoped = plain.returns + _ROUNDING * np.abs(scale.best - scale.random)
    as_good = scale.ranking(np.array([hoped, mix.returns]))[0] == 0
    plain_exact = model.complete and (plain_exact or (exact and bool(as_good)))

    if as_good:
        mixed = single
    elif not model.episodic and lottery is not False:
        turns = taking_turns(planner, scale, [*plans, plain])
        mixed = _lottery(turns, best_mix(returns_of(turns), scale))
    if lottery is None:
        chosen = _deployable(planner, scale, preferences, [*plans, plain], single, mixed)
    else:
        chosen = mixed if lottery else single
    reaches_bound = exact and not is_better(scale, mix.returns, chosen.returns, gap)
    findings = Findings(
        best=scale.best,
        random=scale.random,
        scale=scale.divisor,
        achieved=chosen.returns,
        shares=chosen.shares if chosen.chances is None else np.ones(1),
        member_returns=returns_of(chosen.plans) if chosen.chances is None else chosen.returns[None],
        plain_returns=plain.returns,
        weights=mix.weights,
        shortfall=replace(scale, preferences=preferences).shortfall(chosen.returns),
        bound=bound,
        exact=bool(reaches_bound or (plain_exact and chosen is single and lottery is not True)),
        plain_exact=bool(plain_exact),
        unexplored=model.unexplored,
        stepwise=chosen.chances is not None,
        undetermined=np.broadcast_to(scale.undetermined, model.goals).copy(),
        lower_limit=np.isnan(best) & np.full(model.goals, model.unexplored > 0 or not planner.exact),
        lottery_gain=max(float(scale.worst(chosen.returns) - scale.worst(mixed.returns)), 0.0),
    )
    return Solution(chosen, findings, optima, scale)


def mix_in(
    planner: Planner, optima: Optima, preferences: Preferences, gap: float, best: Any = np.nan, random: Any = np.nan
) -> tuple[Scale, list[Plan], Mix, float | None]:
    """The scale to choose by, the plans that column generation finds, their best mix, and its bound."""
    found = np.isnan(best) | np.isnan(random)
    best, random = np.where(np.isnan(best), optima.best, best), np.where(np.isnan(random), optima.random, random)
    scale = Scale.of(best, random, preferences, optima.rounding * found)
    undetermined = found & (best - random <= optima.doubt + optima.rounding) & (not planner.model.complete)
    careful, plans = scale.doubting(undetermined, optima.doubt), list(optima.plans)
    respond = functools.partial(planner.respond, slack=gap / 2)
    mix, bound = generate_columns(respond, plans, careful, gap)
    if undetermined.any() and (scale.shortfall(mix.returns) > 0).any():  # the user's own floors come first
        careful = replace(careful, preferences=preferences)
        mix, bound = generate_columns(respond, plans, careful, gap)
    return careful, plans, mix, bound


def precision(model: Model) -> float:
    gap = next(gap for most, gap in _GAPS if model.moves.nnz <= most)
    return max(gap, _GAP_IF_MANY) if model.goals > _MANY_GOALS else gap


def _lottery(plans: list[Plan], mix: Mix) -> Option:
    members = np.flatnonzero(mix.shares)
    return Option([plans[member] for member in members], mix.shares[members], mix.returns)


def _deployable(
    planner: Planner, scale: Scale, preferences: Preferences, plans: list[Plan], single: Option, mixed: Option
) -> Option:
    if not is_better(scale, mixed.returns, single.returns, WORTH_DRAWING):
        return single
    uniform, lotteries = planner.model.uniform(), [mixed]
    if planner.model.episodic:
        bad = bad_episode(planner.simulate(uniform), scale)
        fit = [
            plan
            for plan, fits in zip(plans, fit_for_a_lottery(returns_of(plans), preferences, bad, scale), strict=True)
            if fits
        ]
        lotteries = [_lottery(fit, best_mix(returns_of(fit), scale))] if fit else []
        drawn = (_stepwise(planner, each) for each in (mixed, *lotteries) if len(each.plans) > 1)
        stepwise = [each for each in drawn if not gives_episodes_away(planner.simulate(each.chances), bad)]
    else:
        stepwise = [_stepwise(planner, mixed)]
    stepwise.append(Option(single.plans, single.shares, planner.drawing_returns(uniform), uniform))
    chosen = stepwise[scale.ranking(returns_of(stepwise))[0]]
    for option in lotteries:
        if is_better(scale, option.returns, chosen.returns, AS_GOOD):
            chosen = option
    return chosen if is_better(scale, chosen.returns, single.returns, WORTH_DRAWING) else single


def _stepwise(planner: Planner, lottery: Option) -> Option:
    """The stationary policy that takes each action as often as the lottery does (Puterman, 1994, section 6.9)."""
    uses = [planner.use(plan.actions, plan.schedule) for plan in lottery.plans]
    use = np.tensordot(lottery.shares, uses, axes=1).clip(0)
    main = lottery.plans[lottery.shares.argmax()]
    unvisited = np.flatnonzero(use.sum(axis=1) == 0)
    use[unvisited, main.actions[0, unvisited]] = 1
    chances = use / use.sum(axis=1, keepdims=True)
    return Option([main], np.ones(1), planner.drawing_returns(chances), chances)
