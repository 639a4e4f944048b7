"""From the tables that were learned to those that a policy acts by. What was learned is left as it is."""

from collections.abc import Sequence

import numpy as np

from ...core.goals import Goal
from ...core.settings import Settings
from .batch import Batch
from .methods import method_of

# Standard errors. The top of nine noisy values is about three above the lowest, and seldom over 3√2.
_NOISE = 3.0


def with_noise_tied(batch: Batch) -> Batch:
    """Where none of a goal's losses stands out from its own noise, it values all the actions that it tried as its best.

    Otherwise it would vote for the same arbitrary action whenever it sees that state. Tying single losses as well
    scored lower in Ant World, where a goal that knows to keep moving does better to keep to one direction.
    """
    tied = batch.copy(tables=False)
    if batch.ties_noise:
        shape = len(batch.runs), -1, batch.spec.actions.count, len(batch.heads) if batch.together else 1
        q = np.asarray(batch.learners.q).reshape(shape)
        visits, variances = np.moveaxis(np.asarray(batch.learners.visits).reshape(*q.shape, 2), -1, 0)
        tried = np.where(visits > 0, q, -np.inf)
        best = tried.argmax(axis=2, keepdims=True)
        top, noise = (
            np.take_along_axis(q, best, 2),
            _NOISE * np.sqrt(variances + np.take_along_axis(variances, best, 2)),
        )
        abstains = ~((visits > 0) & (q < top - noise)).any(axis=2, keepdims=True)
        tied.learners = tied.learners._replace(q=np.where(abstains & (visits > 0), top, q).reshape(len(q), -1))
    return tied


def acting_by(batch: Batch, settings: Settings, goals: Sequence[Goal] | None = None) -> Batch:
    """The same tables, read by the method of `settings` and, if they are given, with the strengths of `goals`."""
    acting = batch.copy(tables=False)
    acting.method, run = method_of(settings.method), acting.learners.run
    run["random_rate"], run["indifference"] = settings.random_rate or 0, settings.indifference or 0
    if goals:
        acting.spec = batch.spec.with_strengths(goals)
        acting.describe_heads()
    return acting
