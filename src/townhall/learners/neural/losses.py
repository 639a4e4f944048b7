"""Temporal-difference losses for a value per goal, under weights that each row brings (Abels et al., 2019).

Q(x, a, w)[g] is what goal g gets if a is taken, and the policy that is best for w is followed from then on.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from .batches import GAP, WIDEST_GAP, Minibatch
from .network import Layers, by_action, features_of, forward, outputs_of

Networks = Mapping[str, Layers]  # "critic" and, for continuous actions, "twin" and "actor"

_SMOOTHING, _MOST_SMOOTHING = 0.2, 0.5  # noise on the next action, in half-ranges, as in TD3's paper
_DOUBT = 0.02  # the share of a demonstration that is spread over all actions, which bounds the logits
_LOGIT = 6.0  # to a unit of output: about the gap between a sure choice and the rest
_IMITATING = 0.03  # the weight of cross-entropy, which then moves the hidden layers about as much as the values do
_OWN_ERRORS, _SUMMED_ERROR = 0.3, 2.0  # the weights of the goals' errors, and of the error in their weighted sum
_FIRST_ERROR, _LEAST_ERROR = 0.1, 0.005  # in spreads: what is expected at first, and what need not be bettered
_MOST_SURPRISE = 20.0  # times the usual error, beyond which one row moves that estimate no further
_OVERSHOOT = 0.1  # the cost of the actor's squared distance beyond a bound, which keeps it near enough to come back


class Bounds(NamedTuple):
    """The least and the most that each value can be."""

    low: Any
    high: Any


def double_q(online: Networks, target: Networks, batch: Minibatch, bounds: Bounds, parts: tuple[int, ...]) -> jax.Array:
    """Double Q-learning (van Hasselt et al., 2016) with advantage learning (Bellemare et al., 2016):

    Q(x, a) → r + γ Q'(y, b) − GAP × (max w · Q(x, ·) − w · Q(x, a)), where b is best under w at y, and Q' is the target
    network. The last term widens the gaps between actions by 1 / (1 − GAP) and keeps their order. Without it, waiting
    costs only 1 − γ of the value, which is less than a network's error, and a policy can stand still for ever.
    """

    def scores(outputs: jax.Array, bonus: Any) -> jax.Array:
        return by_action((outputs * batch.shares[:, None]).sum(axis=-1), parts) + (0 if bonus is None else bonus)

    def value(outputs: jax.Array, action: jax.Array) -> jax.Array:
        cells = jnp.unravel_index(action, parts) if parts else ()
        own = jax.nn.one_hot(action, outputs.shape[1] - 1 - sum(parts))
        summed = jnp.hstack([jnp.ones((len(action), 1), own.dtype), *map(jax.nn.one_hot, cells, parts), own])
        return (outputs * summed.astype(outputs.dtype)[:, :, None]).sum(axis=1)

    features = features_of(online["critic"], batch.inputs, batch.shares, xp=jnp)
    here = outputs_of(online["critic"], features)
    choosing, valuing = (forward(each["critic"], batch.next_inputs, batch.shares, xp=jnp) for each in (online, target))
    wanted = _bootstrapped(batch, value(valuing, scores(choosing, batch.next_bonus).argmax(axis=1)), bounds)
    # The pull toward the user's controller picks the action, but is no loss, and so is not widened.
    offered = scores(here if batch.demonstrations is None else here.at[..., -1].set(0), batch.bonus)
    best, taken = (
        jnp.take_along_axis(offered, action[:, None], axis=1)
        for action in (scores(here, batch.bonus).argmax(axis=1), batch.action)
    )
    wanted -= GAP * jnp.clip(best - taken, 0, WIDEST_GAP)
    error = _squared_error(online["critic"], features, value(here, batch.action), wanted, batch.shares)
    return error + (0 if batch.demonstrations is None else _cloning_choices(online["critic"], batch, parts))


def td3(online: Networks, target: Networks, batch: Minibatch, bounds: Bounds) -> jax.Array:
    """TD3 (Fujimoto et al., 2018): Q(x, a) → r + γ Q'(y, π'(y) + noise), by the twin whose weighted value is lower.

    The actor π climbs w · Q(x, π(x)). It learns from half of the rows, where the paper uses half of the updates. Its
    output is clipped and the gradient passes straight through: behind a tanh, it would stick at a bound.
    """
    noise = jnp.clip(_SMOOTHING * batch.noise, -_MOST_SMOOTHING, _MOST_SMOOTHING)
    following = jnp.clip(forward(target["actor"], batch.next_inputs, batch.shares, xp=jnp).clip(-1, 1) + noise, -1, 1)
    first, second = (forward(target[n], batch.next_inputs, batch.shares, following, jnp) for n in ("critic", "twin"))
    lower = jnp.where(((first - second) * batch.shares).sum(axis=-1, keepdims=True) < 0, first, second)
    wanted = _bootstrapped(batch, lower, bounds)
    loss = jnp.zeros(())
    for critic in online["critic"], online["twin"]:
        features = features_of(critic, batch.inputs, batch.shares, batch.action, jnp)
        loss += _squared_error(critic, features, outputs_of(critic, features), wanted, batch.shares)
    inputs, shares = batch.inputs[::2], batch.shares[::2]
    raw = forward(online["actor"], inputs, shares, xp=jnp)
    beyond = jax.lax.stop_gradient(raw.clip(-1, 1)) - raw
    values = forward(jax.lax.stop_gradient(online["critic"]), inputs, shares, raw + jax.lax.stop_gradient(beyond), jnp)
    loss += (_OVERSHOOT * (beyond**2).sum(axis=-1) - (values * shares).sum(axis=-1)).mean()
    return loss + (
        0 if batch.demonstrations is None else _cloning_actions(online["actor"], target["actor"], batch, raw)
    )


def _cloning_choices(critic: Layers, batch: Minibatch, parts: tuple[int, ...]) -> jax.Array:
    """Behaviour cloning (Pomerleau, 1991): the output for trust is the logit of the controller's choice."""
    inputs, action = batch.demonstrations
    logits = _LOGIT * by_action(forward(critic, inputs, batch.shares[: len(action)], xp=jnp)[..., -1], parts)
    chances = optax.smooth_labels(jax.nn.one_hot(action, logits.shape[1]), _DOUBT)
    return _IMITATING * optax.softmax_cross_entropy(logits, chances).mean()


def _cloning_actions(actor: Layers, target: Layers, batch: Minibatch, raw: jax.Array) -> jax.Array:
    """With full trust the actor copies the controller. With less, it pays trust × its squared distance from that."""
    inputs, action = batch.demonstrations
    trusting = jax.nn.one_hot(batch.shares.shape[1] - 1, batch.shares.shape[1])
    copied = forward(target, batch.inputs[::2], trusting, xp=jnp).clip(-1, 1)
    errors = (forward(actor, inputs, trusting, xp=jnp) - action) ** 2
    return errors.sum(axis=-1).mean() + (batch.shares[::2, -1] * ((raw - copied) ** 2).sum(axis=-1)).mean()


def _bootstrapped(batch: Minibatch, following: jax.Array, bounds: Bounds) -> jax.Array:
    return batch.reward + batch.discount * jnp.clip(following, bounds.low, bounds.high)


def _squared_error(critic: Layers, features: Any, found: jax.Array, wanted: jax.Array, shares: jax.Array) -> jax.Array:
    """Where the reward was heard. The weighted sum picks the action, so its error counts most (Yang et al., 2019).

    Each row's error is divided by the one that is usual for such rows (Mai et al., 2022), so that values which are
    hard to predict do not drown the rest. Huber's loss would do that too, but would make light of a rare disaster.
    """
    fixed, heard = jax.lax.stop_gradient, ~jnp.isnan(wanted)
    errors, shares = jnp.where(heard, found - fixed(wanted), 0), shares * heard
    summed = (errors * shares).sum(axis=-1) / (jnp.abs(shares).sum(axis=-1) + 1e-6)
    squares = _OWN_ERRORS * (errors**2).mean(axis=-1) + _SUMMED_ERROR * summed**2
    log_usual = fixed(features) @ critic["error"]
    precision = fixed(jnp.exp(-log_usual))
    surprise = fixed(jnp.minimum(jnp.sqrt(squares + _LEAST_ERROR**2) * precision / _FIRST_ERROR, _MOST_SURPRISE))
    return (precision**2 / (precision**2).mean() * squares + log_usual * (1 - surprise)).mean()
