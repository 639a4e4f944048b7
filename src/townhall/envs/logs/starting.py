"""A log's steps as a simulator's own, for a run to start from."""

from dataclasses import replace

import numpy as np

from ...core.actions import ContinuousActions
from ...core.observations import ObservationReader
from ...core.spec import Spec
from ...core.transitions import Transitions
from ...errors import InputError
from .log import Log


def transitions_for(spec: Spec, log: Log) -> Transitions:
    """Goals are matched by name or else by position, and so are the observation's columns if it is a dict."""
    episodes, reader, seen = log.episodes, ObservationReader(spec), log.observations_for(spec)
    if len(log.goals) != len(spec.goals):
        raise InputError(f"The log has the goals {', '.join(log.goals)}, but the world has {', '.join(spec.names)}.")
    goals = [*map(log.goals.index, spec.names)] if set(log.goals) == set(spec.names) else range(len(log.goals))
    numbers, action = log.numbers_among(spec.actions, "the world"), episodes.action
    if isinstance(actions := spec.actions, ContinuousActions):
        for cells in action.min(axis=0), action.max(axis=0):
            actions.number(cells)
    rows = np.zeros((episodes.steps, spec.width))
    for place, row in enumerate(episodes.observation):
        try:
            reader.read(seen(row))
        except InputError as error:
            raise InputError(f"Step {place + 1:,} of the log does not fit the world. {error}") from None
        rows[place] = reader.row
    action = action if actions.continuous else np.array(numbers)[action]
    return replace(
        episodes, observation=rows, action=action, reward=episodes.reward[:, goals] * spec.signs
    ).transitions()
