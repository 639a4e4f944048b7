"""The mix of arms whose worst unhappiness is least, from estimates that are still uncertain."""

import numpy as np

from ...compromise.master import best_mix
from ...core.preferences import Preferences
from ..config import BanditConfig
from ..evidence import GoalEvidence, TradeOff
from ..exploring.estimates import COUNT, HIGHEST, LOWEST, MINIMUM, SNAPSHOT, SNAPSHOT_RANGE
from ..exploring.thompson import Thompson
from ..exploring.ucb import UCB1

SAMPLES = 4  # the mixes that Thompson sampling averages; each takes a few milliseconds
EVEN_SPREAD = 4.0  # UCB1 and Thompson spread √(this × arms / rewards) evenly, since a mix has no index to be hopeful of


def mix_of_arms(
    tables: np.ndarray, heads: np.ndarray, legal: np.ndarray, config: BanditConfig, seed: int
) -> np.ndarray:
    """Shares of all arms, from the snapshot in `tables[goal, row, arm]`. An untried arm gets an even share."""
    legal = legal if len(legal) else np.ones(tables.shape[2], bool)
    tried = legal & tables[:, SNAPSHOT + COUNT].any(axis=0)
    mix = legal / legal.sum()
    if tried.sum() < 2:
        return mix
    explorer, preferences = config.explorer, config.preferences()
    summaries = tables[:, SNAPSHOT : 2 * SNAPSHOT, tried]
    evidence = GoalEvidence.of(summaries, heads[:, SNAPSHOT_RANGE])
    minimum, means = tables[0, MINIMUM, tried], evidence.proven_means(preferences)
    if config.explores:
        minimum = minimum + (1 - minimum.sum()) * evidence.reserved_shares(preferences, evidence.span)

    total = summaries[:, COUNT].sum(axis=1).max()
    # A trifle's doubts are left out with its noise, and an arm that was never measured has its reserved share.
    doubts = np.where(np.isfinite(evidence.errors) & (means == evidence.means).all(axis=0), evidence.errors, 0)
    if isinstance(explorer, UCB1):
        outlooks = means + explorer.c * np.sqrt(np.log(max(total, 1))) * doubts[None]
    elif isinstance(explorer, Thompson):
        outlooks = means + doubts * np.random.default_rng([seed, int(total)]).standard_normal((SAMPLES, *means.shape))
    else:
        outlooks = means[None]
    shares = np.mean([_least_worst(each, evidence, preferences, minimum) for each in outlooks], axis=0)
    if explorer.explore is None:
        shares += min(np.sqrt(EVEN_SPREAD * len(means) / total), 1) * (1 / len(means) - shares)
    mix[tried] = shares * mix[tried].sum()
    return mix


def trade_off(tables: np.ndarray, heads: np.ndarray, shares: np.ndarray, preferences: Preferences) -> TradeOff | None:
    """What `shares` bring each goal, among the arms that have been tried. None until every goal has a reward."""
    tried = tables[:, COUNT].any(axis=0)
    if not (tables[:, COUNT].any(axis=1).all() and shares[tried].any()):
        return None
    evidence = GoalEvidence.of(tables[:, :SNAPSHOT, tried], heads[:, HIGHEST] - heads[:, LOWEST])
    means = evidence.means
    scale = evidence.scale(means.max(axis=0), means.mean(axis=0), preferences)
    minimum, known = tables[0, MINIMUM, tried], tried.all() and np.isfinite(evidence.errors).all()
    return TradeOff(
        best=scale.best,
        random=scale.random,
        got=shares[tried] @ means / shares[tried].sum(),
        tolerances=evidence.tolerances(preferences),
        undetermined=(evidence.span <= evidence.span_noise)
        & evidence.unsettled(preferences, evidence.span).any(axis=0),
        shortfall=best_mix(means, scale, minimum).shortfall,
        floors_out_of_reach=bool(
            known and best_mix(means + evidence.z * evidence.errors, scale, minimum).shortfall.any()
        ),
        conflict=not evidence.contenders.all(axis=1).any(),
    )


def _least_worst(
    means: np.ndarray, evidence: GoalEvidence, preferences: Preferences, minimum: np.ndarray
) -> np.ndarray:
    """Arms that no goal can tell apart split their share evenly, where a linear program would favour one."""
    best = means.max(axis=0)
    scale = evidence.scale(best, means.mean(axis=0), preferences)
    means = np.where(scale.counted | np.isfinite(preferences.floors), means, best)
    unbeaten = (means == best).all(axis=1)
    if unbeaten.any():
        return minimum + (1 - minimum.sum()) * unbeaten / unbeaten.sum()
    kinds, kind, alike = np.unique(means, axis=0, return_inverse=True, return_counts=True)
    kind = kind.ravel()
    least = np.bincount(kind, minimum)
    spare = best_mix(kinds, scale, least).shares - least
    return minimum + np.maximum(spare / alike, 0)[kind]
