"""The compromise among policies that are measured in real episodes, for where there is no model to trust."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.baseline import Baseline
from ..core.findings import Findings
from ..core.learner import Focus, Learner
from ..core.mixture import Mixture
from ..core.scale import Scale
from .archive import CHANCE, Archive, Measurements
from .columns import balanced_weights, generate_columns
from .drawing import AS_GOOD, WORTH_DRAWING, bad_episode, fit_for_a_lottery, gives_episodes_away, is_better
from .front import front_among
from .master import Mix
from .outcome import Outcome, Points

CAUTIOUS, HOPEFUL = -0.5, 1.0  # standard errors: to choose by, so that a lucky few episodes do not win; and to keep by
_WARY, _WORTH_A_RISK = -2.0, 0.05  # standard errors to clear a floor by, unless that costs so much worst unhappiness
_SOME_SAY = 0.05  # of the balanced weights, in every request: prices are often 0 for a goal that could gain for nothing
_LEANING_RATE, _FARTHEST_LEAN = 2.0, 0.5  # weights change by a factor of at most e in a round
_SAME_REQUEST = 0.015  # the summed difference of shares within which a response would be the same
_MISSED_FLOOR = 0.5  # counts as this much more unhappiness than the worst


class Measured(NamedTuple):
    returns: np.ndarray | None


def focus_on(archive: Archive, measured: Measurements, leaning: np.ndarray) -> Focus:
    """Three requests: balanced weights, weights that lean toward the goals that have suffered, and the prices."""
    mix, units = measured.mix(), measured.units
    weights = [_request(each, measured) for each in (balanced_weights(measured.scale), leaning / units)]
    served = measured.numbers[np.r_[np.flatnonzero(mix.shares), measured.optima]]
    return Focus(
        units,
        np.array([*weights, priced(measured, mix)]),
        [archive.policy(number) for number in served],
        measured.scale,
    )


def priced(measured: Measurements, mix: Mix | None = None) -> np.ndarray:
    """The request that the master program's prices make."""
    prices = (prices for prices in (mix or measured.mix()).prices if prices.any())
    return _request(next(prices, balanced_weights(measured.scale)), measured)


def blended(archive: Archive, measured: Measurements) -> np.ndarray | None:
    """A request between those of the best lottery's members, so that one policy may get what the lottery does.

    Prices would not find it: under them its members are all equally good. None if there is nothing new.
    """
    latest = max(archive.rounds)  # a learner's answer to the same request changes as it learns
    asked = {n: w / (w @ measured.units) for n, w in archive.requests.items() if archive.rounds[n] == latest}
    among = np.isin(measured.numbers, list(asked))
    if not among.any():
        return None
    members = np.flatnonzero(shares := measured.mix(CAUTIOUS, among).shares)
    requests = np.array([asked[number] for number in measured.numbers[members]])
    # Where returns change in a step, the lottery's own shares stall on one side of it, so the middle comes next.
    ideas = [(1 - way) * shares[members] @ requests + way * requests.mean(axis=0) for way in (0, 0.25, 1)]
    tried = np.array([*asked.values()])
    return next(
        (w for w in [*ideas, priced(measured)] if (abs(tried - w) @ measured.units).min() > _SAME_REQUEST), None
    )


def enter_responses(
    learner: Learner, archive: Archive, measured: Measurements, leaning: np.ndarray, round: int
) -> list[int]:
    """One round of column generation. Returns the new candidates: those of `focus_on`, and then the rest."""
    entered = []

    def respond(weights: np.ndarray) -> Measured:
        entered.append(archive.enter_response(learner, _request(weights, measured), round))
        return Measured(None)

    if len(leaning) > 1:
        columns = [*map(Measured, measured.hoped(0))]
        generate_columns(respond, columns, _with_every_goal(measured), 0.0, [leaning / measured.units])
    others = [*map(learner.best_response, np.diag(1 / measured.units)), *learner.proposals()]
    return entered + [archive.enter(policy, round) for policy in others]


def leaned(leaning: np.ndarray, returns: np.ndarray, scale: Scale) -> np.ndarray:
    """Multiplicative weights (Freund and Schapire, 1999), after the response to `leaning` got `returns`."""
    losses = scale.weighted(returns) / scale.preferences.priorities.max()
    losses = np.where(scale.shortfall(returns) > 0, losses.max() + _MISSED_FLOOR, losses)
    leaning = leaning * np.exp(_LEANING_RATE * (losses - losses.mean()).clip(-_FARTHEST_LEAN, _FARTHEST_LEAN))
    return leaning / leaning.sum()


def worth_keeping(measured: Measurements) -> list[int]:
    mixed = np.flatnonzero(measured.mix().shares + measured.mix(HOPEFUL).shares)
    leaders = np.r_[measured.ranking()[:2], measured.ranking(HOPEFUL)[:2], measured.scale.ranking(measured.returns)[:2]]
    return measured.numbers[np.r_[mixed, measured.optima, leaders]].tolist()


def stepwise_candidate(archive: Archive, measured: Measurements) -> Mixture | None:
    """The best lottery's members, drawn at each step instead, if drawing may pay."""
    mix = measured.mix()
    members = np.flatnonzero(mix.shares)
    if len(members) < 2 or not is_better(
        measured.scale, mix.returns, measured.returns[measured.ranking()[0]], WORTH_DRAWING
    ):
        return None
    return Mixture(
        archive.spec,
        [archive.policy(number) for number in measured.numbers[members]],
        mix.shares[members],
        stepwise=True,
    )


def shares_of(
    archive: Archive, measured: Measurements, lottery: bool | None, episodic: bool, hope: float
) -> np.ndarray:
    """Of each place, in the result that `lottery` asks for."""
    within = measured.within_limits(hope)
    if lottery:
        return _lottery(archive, measured, hope, within).shares
    scale, returns, alone = measured.scale, measured.hoped(hope), np.eye(len(measured.numbers))
    single = alone[measured.ranking(hope)[0]]
    if lottery is False:
        return single
    # In an endless life each member would start where the last left off, at a cost that short trials do not show.
    fit, drawing = within & (episodic or archive.spec.sizes is not None), measured.draws & within
    if episodic and len(archive.episodes(CHANCE)):
        bad = bad_episode(archive.episodes(CHANCE), scale)
        fit &= fit_for_a_lottery(measured.returns, measured.preferences, bad, scale)
        for place, episodes in enumerate(map(archive.episodes, measured.numbers)):
            drawing[place] &= not (len(episodes) and gives_episodes_away(episodes, bad))
    chosen = next((alone[place] for place in scale.ranking(returns) if drawing[place]), single)
    if fit.any() and is_better(
        scale, (mix := _lottery(archive, measured, hope, fit)).returns, chosen @ returns, AS_GOOD
    ):
        chosen = mix.shares
    return chosen if is_better(scale, chosen @ returns, single @ returns, WORTH_DRAWING) else single


def chosen_shares(archive: Archive, measured: Measurements, lottery: bool | None, episodic: bool) -> np.ndarray:
    """Those of the result. Luck may have lifted the best of many over a floor, so one with room is preferred."""
    shares = shares_of(archive, measured, lottery, episodic, CAUTIOUS)
    if clears_floors(measured, shares):
        return shares
    safer = shares_of(archive, measured, lottery, episodic, _WARY)
    learned = not any(isinstance(archive.policy(number), Baseline) for number in measured.numbers[safer > 0])
    worst, safer_worst = (measured.scale.worst(each @ measured.returns) for each in (shares, safer))
    return safer if learned and clears_floors(measured, safer) and safer_worst < worst + _WORTH_A_RISK else shares


def clears_floors(measured: Measurements, shares: np.ndarray) -> bool:
    """By more than luck."""
    return bool((shares @ measured.hoped(_WARY) >= measured.preferences.floors).all())


def _lottery(archive: Archive, measured: Measurements, hope: float, among: np.ndarray) -> Mix:
    """Without the user's function, if that is as good, since no file can hold it."""
    mix = measured.mix(hope, among)
    learned = among & [not isinstance(archive.policy(number), Baseline) for number in measured.numbers]
    if not (mix.shares[~learned].any() and learned.any()):
        return mix
    without = measured.mix(hope, learned)
    return mix if is_better(measured.scale, mix.returns, without.returns, 2 * AS_GOOD) else without


def measured_outcome(archive: Archive, measured: Measurements, lottery: bool | None, episodic: bool) -> Outcome:
    shares = chosen_shares(archive, measured, lottery, episodic)
    places, scale, mix = np.flatnonzero(shares), measured.scale, measured.mix(CAUTIOUS)
    members = [archive.policy(number) for number in measured.numbers[places]]
    freest = shares_of(archive, measured, True, episodic, CAUTIOUS)
    findings = Findings(
        best=scale.best,
        random=scale.random,
        scale=scale.divisor,
        achieved=shares @ measured.returns,
        shares=shares[places],
        member_returns=measured.returns[places],
        plain_returns=measured.returns[measured.ranking(CAUTIOUS)[0]],
        weights=mix.weights,
        shortfall=replace(scale, preferences=measured.preferences).shortfall(shares @ measured.returns),
        whims=np.array([member.random_rate for member in members]),
        stepwise=any(member.stepwise for member in members),
        undetermined=np.asarray(scale.undetermined),
        lower_limit=measured.lower_limit,
        lottery_gain=max(float(scale.worst(shares @ measured.returns) - scale.worst(freest @ measured.returns)), 0.0),
    )
    return Outcome(members, shares[places], findings, [archive.policy(n) for n in measured.numbers[measured.optima]])


def measured_points(archive: Archive, measured: Measurements, episodic: bool) -> Points:
    findings, places = (
        measured_outcome(archive, measured, True, episodic).findings,
        front_among(measured.returns, measured.units),
    )
    assert findings
    return Points(
        [archive.policy(number) for number in measured.numbers[places]], measured.returns[places], findings, episodic
    )


def _with_every_goal(measured: Measurements) -> Scale:
    """Until some goal's best can be told from random, all have their say."""
    return measured.scale if measured.scale.counted.any() else replace(measured.scale, divisor=measured.units)


def _request(weights: np.ndarray, measured: Measurements) -> np.ndarray:
    units, priorities = measured.units, measured.preferences.priorities
    shares = weights * units / ((weights * units).sum() or 1) + _SOME_SAY * priorities / priorities.sum()
    return shares / shares.sum() / units
