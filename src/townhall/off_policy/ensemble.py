"""A bootstrapped ensemble of small networks, each of which predicts a distribution (Chua et al., 2018)."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from scipy.special import softmax

MEMBERS = 5
_WIDTH, _BATCH = 64, 128
_EPOCHS, _FEWEST_UPDATES, _MOST_UPDATES = 32, 600, 10_000  # many more passes over the rows would fit their noise
_STEP_SIZES = 5e-3, 1e-5
_AVERAGED = 5.0  # the weight of those errors, since the others grow as a prediction gets sharper
_LASSO = 3e-3  # on the weights: where two inputs move together in the log, it keeps the one that explains enough
_LOG_SPREADS = -5.0, 2.0  # of a standardised number


class Targets(NamedTuple):
    """By row. Only the mean of `averaged` is learned, and of `numbers` also the spread. `levels` has a column for
    each category. NaN, or a level of −1, is unknown.
    """

    averaged: Any
    numbers: Any
    levels: Any


class Prediction(NamedTuple):
    """Arrays are `[member, row, ...]`. `logits` has one for each category."""

    averaged: Any
    mean: Any
    log_spread: Any
    logits: list[Any]

    def chances(self) -> list[np.ndarray]:
        return [softmax(each, axis=-1) for each in self.logits]


class Ensemble(NamedTuple):
    """Two hidden layers of ReLUs, without normalisation, so that a trend goes on beyond the data.

    `widths` are those of the parts of a `Prediction`.
    """

    layers: Any
    widths: tuple[int, ...]

    @classmethod
    def fitted(
        cls, inputs: np.ndarray, targets: Targets, sizes: list[int], lengths: np.ndarray, random: np.random.Generator
    ) -> "Ensemble":
        """Each member learns from its own resample of the episodes, which have these `lengths`."""
        widths = (targets.averaged.shape[1], *[targets.numbers.shape[1]] * 2, *sizes)
        shapes = (inputs.shape[1], _WIDTH), (_WIDTH, _WIDTH), (_WIDTH, sum(widths))
        layers = [
            [random.normal(0, gain / np.sqrt(ins), (MEMBERS, rows, outs)).astype(np.float32) for rows in (ins, 1)]
            for (ins, outs), gain in zip(shapes, (1, 1, 0), strict=True)
        ]
        updates = int(np.clip(_EPOCHS * len(inputs) / _BATCH, _FEWEST_UPDATES, _MOST_UPDATES))
        weights = random.exponential(size=(MEMBERS, len(lengths))).repeat(lengths, axis=1)
        rows = np.stack([random.choice(len(inputs), (updates, _BATCH), p=each / each.sum()) for each in weights], 1)
        with jax.default_device(jax.devices("cpu")[0]):
            return cls(jax.tree.map(np.asarray, _train(layers, inputs, targets, rows, widths)), widths)

    def predict(self, inputs: Any, xp: Any = np) -> Prediction:
        """`inputs` are `[row, input]`, or each member's own. `xp` is NumPy or JAX's likeness of it."""
        for matrix, bias in self.layers[:-1]:
            inputs = xp.maximum(inputs @ matrix + bias, 0)
        outputs = inputs @ self.layers[-1][0] + self.layers[-1][1]
        averaged, mean, log_spread, *logits = xp.split(outputs, np.cumsum(self.widths)[:-1], axis=-1)
        return Prediction(averaged, mean, log_spread.clip(*_LOG_SPREADS), logits)


def _loss(layers: Any, inputs: Any, wanted: Targets, widths: tuple[int, ...]) -> jax.Array:
    """Numbers have the β-NLL loss, with β = ½ (Seitzer et al., 2022). It would slight a rare reward."""
    found, known = Ensemble(layers, widths).predict(inputs, jnp), ~jnp.isnan(wanted.numbers)
    spread = jnp.exp(found.log_spread)
    surprise = ((found.mean - jnp.nan_to_num(wanted.numbers)) / spread) ** 2 / 2 + found.log_spread
    total = (known * jax.lax.stop_gradient(spread) * surprise).sum() + _AVERAGED * (
        (found.averaged - wanted.averaged) ** 2
    ).sum()
    for at, logits in enumerate(found.logits):
        total -= (jax.nn.one_hot(wanted.levels[..., at], logits.shape[-1]) * jax.nn.log_softmax(logits)).sum()
    return total / _BATCH + _LASSO * sum(jnp.abs(matrix).sum() for matrix, _ in layers)


@functools.partial(jax.jit, static_argnames="widths")
def _train(layers: Any, inputs: Any, targets: Targets, rows: Any, widths: tuple[int, ...]) -> Any:
    adam = optax.adam(optax.linear_schedule(*_STEP_SIZES, len(rows)), b2=0.99)

    def update(state: Any, batch: Any) -> tuple[Any, None]:
        gradient = jax.grad(_loss)(state[0], inputs[batch], Targets(*(part[batch] for part in targets)), widths)
        change, moments = adam.update(gradient, state[1])
        return (optax.apply_updates(state[0], change), moments), None

    return jax.lax.scan(update, (layers, adam.init(layers)), rows)[0][0]
