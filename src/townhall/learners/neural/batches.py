"""What an update learns from."""

from typing import Any, NamedTuple

import numpy as np

from ...core.actions import ContinuousActions
from ...core.spec import Spec
from .inputs import Inputs
from .novelty import Novelty
from .replay import ReplayBuffer
from .value_scale import ValueScale, gammas_of

BATCH = 128  # rows in an update
GAP = 0.5  # the share of an action's disadvantage that is counted again; see `losses.double_q`
WIDEST_GAP = 100.0  # that is widened: a forbidden action's has no end
_CURIOUS_GAMMA = 0.95  # novelty wears off, so only the near future is worth planning for
_CURIOUS_PAY = 0.1  # for a standard deviation of novelty, which gives values that spread about as the goals' do
_LOPSIDED = 0.75  # the share from which a goal rules as if it were alone
_FORBIDDEN = -1e30


class Minibatch(NamedTuple):
    """Arrays are `[update, row, ...]`. Those by goal have a column for each share, and are scaled.

    `reward` is NaN where it was not heard. `bonus[action]` is added to an action's weighted value: it holds the masks,
    and the values that goals bring themselves. `noise` smooths the target of a continuous action.
    `demonstrations` are those of `imitation`.
    """

    inputs: Any
    shares: Any
    action: Any
    reward: Any
    discount: Any
    next_inputs: Any
    bonus: Any = None
    next_bonus: Any = None
    noise: Any = None
    demonstrations: Any = None


def supplied_bonus(spec: Spec, scale: ValueScale, supplied: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """`[..., action]` from `supplied[..., goal, action]`: the weighted values that goals bring themselves."""
    goals = list(spec.supplied)
    weights = shares[..., goals] / scale.divisor[goals]
    return (weights[..., None] * (supplied - supplied.mean(axis=-1, keepdims=True))).sum(axis=-2)


def draw_batches(
    spec: Spec,
    replay: ReplayBuffer,
    novelty: Novelty,
    inputs: Inputs,
    scale: ValueScale,
    shares: np.ndarray,
    lookahead: int,
    random: np.random.Generator,
) -> Minibatch:
    """A row for each of `shares`."""
    # Copies of a row are drawn side by side, and this sends them to different updates.
    rows = novelty.sample(replay.size, len(shares), random).reshape(BATCH, -1).T.ravel()
    goals = len(spec.goals)
    unheard = np.full((len(shares), shares.shape[1] - goals - 1), np.nan)  # trust has no reward
    # A continuous action is seldom near what one goal alone would do, so n-step returns would mislead it most.
    lopsided = spec.actions.continuous & (shares[:, :goals].max(axis=1) > _LOPSIDED) & (goals > 1)
    stretch = replay.stretch(rows, np.where(lopsided, 1, lookahead), gammas_of(spec))
    steps, new, going = stretch.last - rows + 1, novelty.after(stretch.last), ~replay.is_final(stretch.last)
    pay = _CURIOUS_PAY * steps * going * (new - new.mean()) / (new.std() + 1e-6)

    def bonus(side: str, at: np.ndarray) -> np.ndarray | None:
        if not (replay.masked or spec.supplied):
            return None
        own = supplied_bonus(spec, scale, replay[f"{side}supplied"][at], shares)
        return np.where(replay[f"{side}forbidden"][at], _FORBIDDEN, own)

    action, actions = replay["action"].take(rows, axis=0), spec.actions
    batch = Minibatch(
        inputs.encode(replay["observation"].take(rows, axis=0)),
        shares,
        actions.to_unit(action) if isinstance(actions, ContinuousActions) else action,
        np.column_stack([scale.rewards(stretch), pay, unheard]),
        np.column_stack([stretch.discount, going * _CURIOUS_GAMMA**steps, np.zeros_like(unheard)]),
        inputs.encode(replay["next_observation"].take(stretch.last, axis=0)),
        bonus("", rows),
        bonus("next_", stretch.last),
        random.standard_normal(action.shape) if actions.continuous else None,
    )
    return Minibatch(*(None if part is None else _by_update(part) for part in batch))


def _by_update(part: np.ndarray) -> np.ndarray:
    single = part.astype(np.float32 if part.dtype.kind == "f" else np.int32, copy=False)
    return single.reshape(len(part) // BATCH, BATCH, *part.shape[1:])
