"""Changing the goals of a run that is under way."""

import copy
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.spec import Spec
from ..keys import dense_radix, hashed_radix
from .batch import Batch
from .state import HEAD

_SETTLING = 5_000  # steps at most for a newcomer's values to settle, until when W means little


def with_goals(old: Batch, spec: Spec, kept: Sequence[int | None]) -> Batch:
    """`old` with the goals of `spec`, of which goal g was goal `kept[g]`, or is new. Kept goals keep their rows.

    Only for one run whose rows are given out as states are met, as in an `Agent`.
    """
    old.check(spec)
    new = copy.copy(old)
    new.spec = spec = replace(spec, masked=old.spec.masked)
    new.sample = old.sample.rearranged(old.spec, spec)
    kept = [0] if old.method.sole else kept
    fresh = [head for head, was in enumerate(kept) if was is None]
    sources = [*(0 if was is None else was for was in kept), len(old.heads)]

    run, heads = old.learners.run.copy(), np.ascontiguousarray(old.learners.heads[:, sources], HEAD)
    heads["blank"][0, fresh] = run["used"][0, 0, 0] + np.arange(len(fresh))
    run["used"][0, 0, 0] += len(fresh)
    if fresh:
        run["w_after"] = np.maximum(run["w_after"], run["step"] + min(old.settings.w_after or 0, _SETTLING))
    views, radix = [*new.views, spec.layout.whole], []
    for view, salt, head in zip(views, [*heads["blank"][0, :-1].tolist(), -1], heads[0], strict=True):
        head["dense"], head["tilings"] = not view, spec.tilings if spec.tiled_in(view) else 1
        radix.append(hashed_radix(spec, view, salt) if view else dense_radix(spec, (), 0, max(salt, 0)))
    new.radix, new.together = np.array(radix), False

    w = old.learners.w
    if old.method.whole_w:
        w = w[:, : w.shape[1] - w.shape[1] % len(old.heads)].reshape(1, -1, len(old.heads), 2)[:, :, sources[:-1]]
        w[:, :, fresh] = 0
    weights = np.ones((1, len(spec.goals)))
    new.learners = old.learners._replace(run=run, heads=heads, w=w.reshape(1, -1, 2).copy(), weights=weights)
    new.describe_heads()
    new.grow()
    for head in fresh:
        new.learners.q[0].reshape(-1, spec.actions.count)[heads["blank"][0, head]] = new.blank_row(new.heads[head])
    return new
