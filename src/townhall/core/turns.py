"""Whole episodes that can be played ahead of time and anywhere, since their policy does not change meanwhile."""

import math
from typing import NamedTuple

from .policy import Policy

NEVER = 2**62


class PolicyTurn(NamedTuple):
    """`policy` plays for `steps` steps and on to the episode's end, which it waits `patience` steps for."""

    policy: Policy
    steps: int
    patience: int = NEVER
    payer: int = 0  # whose share of the budget it uses
    stream: tuple[int, ...] = ()  # names the random streams of the world and of the policy


def turn_lengths(steps: float, length: float, episode: float) -> list[int]:
    """The `steps` of turns that take about `length` each and `steps` in all, if an episode usually takes `episode`.

    Each is half an episode short, since it goes on to the end of one.

    >>> turn_lengths(100, 30, 20)
    [30, 30, 20]
    """
    stride = math.ceil(length / episode) * episode
    return [math.ceil(min(stride - episode / 2, steps - turn * stride)) for turn in range(math.ceil(steps / stride))]
