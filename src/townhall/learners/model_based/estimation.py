"""From counts to a model, sharing evidence between states so that luck in one of them is not taken for safety."""

import numpy as np
from scipy.sparse import csr_array

from .counts import BARRED, COUNT, CUT_OFF, ENDED, FULL_VISITS, VISITS, Counts
from .model import Evidence, Model

Array = np.ndarray

_DRAGS_ON = 0.999  # the chance that an episode goes on in a state where nothing was tried
_MOST_HAZARDS = 4  # states whose chance is shared: each adds a link to every action
_BEYOND_LUCK = 2  # standard deviations by which states must differ more than noise would make them
# A state plainly differs if its mean is four standard errors from the rest, and several events make it so.
_APART, _SEVERAL, _SIFTINGS = 4**2, 4, 3
_OUTLYING = 5  # interquartile ranges below the median reward, from which a state counts as a hazard


def estimate_model(seen: Counts, states: int, max_steps: int | None, episodic: bool, steady_limit: bool) -> Model:
    """Plans may use only actions that were tried. A state in which none was is taken to be as bad as any seen."""
    pairs, actions = seen.pairs[:states], seen.pairs.shape[1]
    visits = pairs[:, :, VISITS].astype(float)
    tried, legal = visits > 0, pairs[:, :, BARRED] == 0
    usable = tried & legal
    known = usable.any(axis=1)

    heard, means, spreads = np.moveaxis(seen.moments[:states], 3, 0)
    usual = means.sum(axis=(0, 1)) / np.maximum(np.count_nonzero(heard, axis=(0, 1)), 1)
    shrunk, doubts = shrink(heard, means, spreads) if spreads.any() else (means, np.zeros(0))
    rewards = np.where(heard > 0, shrunk, usual * tried[:, :, None])  # unheard by a goal that came late, or was frozen
    lost = np.flatnonzero(~known).astype(np.int32)
    worst = rewards[tried].min(axis=0)
    rewards[lost, 0] = np.minimum(worst, 0) if episodic else worst

    targets, counts, _, owners = seen.edges[1 : seen.edges[0, COUNT] + 1].T
    met = (seen.starts[:states] > 0) | known
    met[targets[targets >= 0]] = True
    real = (targets != CUT_OFF) & usable.ravel()[owners]
    owners, targets, chances = _outcomes(
        owners[real], targets[real], counts[real], visits.shape, _hazards(rewards, usable)
    )
    # An episode drags on there. An endless life must get out again, or one stray step would decide its average.
    exits = lost if episodic else np.full_like(lost, visits.sum(axis=1).argmax())
    places = np.r_[owners, lost * actions], np.r_[targets, exits]
    moves = csr_array(
        (np.r_[chances, np.full(len(lost), _DRAGS_ON if episodic else 1.0)], places), (visits.size, states)
    )
    usable[lost, 0] = True

    full_visits = pairs[met, :, FULL_VISITS][legal[met]]
    repeatable = steady_limit and not spreads.any() and bool((full_visits >= 2).all())
    variances = spreads / np.maximum(heard, 1)
    evidence = Evidence(heard.copy(), means.copy(), variances, doubts, float((full_visits == 0).mean()), repeatable)
    start = seen.starts[:states] / seen.starts.sum()
    return Model(moves, rewards, start, usable, known, max_steps, episodic, evidence)


def shrink(counts: Array, means: Array, spreads: Array) -> tuple[Array, Array]:
    """Empirical Bayes estimates along the first axis, and their variances (Efron and Morris, 1975).

    Each mean moves toward the mean of all states by the share of its variance that is noise. How far states truly
    differ comes from the method of moments (DerSimonian and Laird, 1986). `spreads` are summed squared deviations.
    States that plainly differ stand by themselves, or a few known traps would make every safe state look risky.
    """
    alike = counts > 0
    for _ in range(_SIFTINGS):
        pooled, within = _pool(counts * alike, means, spreads * alike)
        gaps = counts * (means - pooled) ** 2
        alike &= (gaps <= _APART * within) | (counts * gaps <= _SEVERAL * spreads) | (counts < _SEVERAL)
    shrunk, doubts = _shrink_alike(counts * alike, means, spreads * alike)
    return np.where(alike, shrunk, means), np.where(alike, doubts, spreads / np.maximum(counts, 1) ** 2)


def _pool(counts: Array, means: Array, spreads: Array) -> tuple[Array, Array]:
    """The mean over all states, and the variance within them."""
    total, groups = np.maximum(counts.sum(axis=0), 1), np.count_nonzero(counts, axis=0)
    return (counts * means).sum(axis=0) / total, spreads.sum(axis=0) / np.maximum(total - groups, 1)


def _shrink_alike(counts: Array, means: Array, spreads: Array) -> tuple[Array, Array]:
    total, groups = np.maximum(counts.sum(axis=0), 1), np.count_nonzero(counts, axis=0)
    pooled, within = _pool(counts, means, spreads)
    excess = (counts * (means - pooled) ** 2).sum(axis=0) - _by_luck(groups - 1) * within
    between = np.maximum(excess, 0) / np.maximum(total - (counts**2).sum(axis=0) / total, 1)
    noise = within / np.maximum(counts, 1)
    # Many thin states can drown what a few well-known ones show, so those are also asked by themselves.
    squares = np.maximum((counts**2).sum(axis=0), 1)
    luck = (total + _BEYOND_LUCK * np.sqrt(2 * squares)) * within
    between = np.maximum(between, ((counts**2 * (means - pooled) ** 2).sum(axis=0) - luck) / squares)
    share = np.divide(noise, noise + between, out=np.zeros_like(noise), where=noise > 0)
    own_noise = (spreads + within) / np.maximum(counts, 1) ** 2  # with one sample's worth of the others' variance
    return means + share * (pooled - means), (1 - share) * own_noise * (counts > 0)


def _by_luck(freedom: Array) -> Array:
    """What a χ² statistic seldom exceeds."""
    return freedom + _BEYOND_LUCK * np.sqrt(2 * np.maximum(freedom, 0))


def _hazards(rewards: Array, usable: Array) -> list[int]:
    """The states that cost some goal far more than the others do."""
    known = np.flatnonzero(usable.any(axis=1))
    if not len(known):
        return []
    by_state = (rewards * usable[:, :, None]).sum(axis=1)[known] / usable.sum(axis=1)[known, None]
    low, middle, high = np.quantile(by_state, [0.25, 0.5, 0.75], axis=0)
    depth = np.where(
        by_state < middle - _OUTLYING * (high - low), (middle - by_state) / (np.ptp(by_state, axis=0) + 1e-300), 0
    )
    worst = depth.max(axis=1)
    return [int(known[place]) for place in np.argsort(-worst, kind="stable")[:_MOST_HAZARDS] if worst[place] > 0]


def _outcomes(
    owners: Array, targets: Array, counts: Array, shape: tuple[int, ...], hazards: list[int]
) -> tuple[Array, ...]:
    """Each link's pair, next state and chance. The chances of ending and of each hazard are shared as rewards are."""
    size = shape[0] * shape[1]
    totals = np.bincount(owners, counts, size)
    shared, changed = np.zeros((0, size)), list[int]()
    for target in ENDED, *hazards:
        hits = np.bincount(owners, counts * (targets == target), size)
        rates = hits / np.maximum(totals, 1)
        if (spreads := hits * (1 - rates)).any():
            estimates = shrink(*(each.reshape(shape) for each in (totals, rates, spreads)))[0].ravel()
            shared, changed = np.vstack([shared, estimates * (totals > 0)]), [*changed, target]
    others = ~np.isin(targets, changed)
    rest = np.bincount(owners, counts * others, size)
    # A pair that has shown no other outcome has nothing to give the remainder to.
    shared /= np.where(rest > 0, np.maximum(shared.sum(axis=0), 1), np.maximum(shared.sum(axis=0), 1e-300))
    chances = counts[others] / rest[owners[others]] * (1 - shared.sum(axis=0))[owners[others]]
    which, pairs = np.nonzero(shared)
    links = (
        np.r_[owners[others], pairs],
        np.r_[targets[others], np.array(changed, int)[which]],
        np.r_[chances, shared[which, pairs]],
    )
    return tuple(column[links[1] >= 0] for column in links)
