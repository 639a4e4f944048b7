"""Changing the goals of a run that is under way."""

import copy
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .design import Design
from .mind import TALLY, VOICE
from .population import Population, equal_weights


def reseated(old: Population, design: Design, kept: Sequence[int | None]) -> Population:
    """`old` with the goals of `design`, of which goal g was goal `kept[g]`, or is new. Kept goals keep their rows.

    Only for a population whose rows are given out as states are met, as in the step API.
    """
    method, new = old.settings.method, copy.copy(old)
    design.check(method, old.settings.bootstrap == "shared")
    new.design = design = replace(design, masked=old.design.masked)
    kept = [0] if method.sole else kept
    fresh = [voice for voice, was in enumerate(kept) if was is None]
    sources = [*(0 if was is None else was for was in kept), len(old.voices)]
    run, voices = old.minds.run.copy(), np.ascontiguousarray(old.minds.voices[:, sources], VOICE)
    voices["blank"][0, fresh] = run["used"][0, 0, 0] + np.arange(len(fresh))
    run["used"][0, 0, 0] += len(fresh)
    voices["usual"][0, fresh] = 0
    if fresh:  # W means little until the newcomer's values have settled
        run["w_after"] = np.maximum(run["w_after"], run["step"] + min(old.settings.w_after, 5_000))

    views, radix = [*(seat.view for seat in new.voices), design.whole], []
    for view, salt, voice in zip(views, [*voices["blank"][0, :-1].tolist(), -1], voices[0], strict=True):
        voice["dense"], voice["tilings"] = not view, design.tilings if design.tiled_in(view) else 1
        radix.append(design.hashed_radix(view, salt) if view else design.dense_radix((), 0, max(salt, 0)))
    new.radix, new.together = np.array(radix), False

    w = old.minds.w
    if method.whole_w:
        w = w[:, : w.shape[1] - w.shape[1] % len(old.voices)].reshape(1, -1, len(old.voices), 2)[:, :, sources[:-1]]
        w[:, :, fresh] = 0
    tally = np.zeros((1, len(design.seats) + 1), TALLY)
    tally["discount"] = 1
    lottery = equal_weights(1, len(kept))
    new.minds = old.minds._replace(run=run, voices=voices, w=w.reshape(1, -1, 2).copy(), tally=tally, lottery=lottery)
    run["member"] = 0
    new.seat_voices()
    new.grow()
    for voice in fresh:
        new.minds.q[0].reshape(-1, new.width)[voices["blank"][0, voice]] = new.blank_row(new.voices[voice])
    return new
