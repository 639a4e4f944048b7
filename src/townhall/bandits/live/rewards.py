"""Checking rewards as users send them."""

import decimal
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...errors import InputError, WrongType
from ..config import LARGEST_REWARD, BanditConfig, reward_limits

_NUMBERS = (float, int, np.bool_, numbers.Real, decimal.Decimal)
Rewards = list[float | None]
"""A number per goal, in its own units; None for a goal that was not sent."""


class RewardChecker:
    def __init__(self, config: BanditConfig) -> None:
        self.goals, self.count = config.goals, len(config.signs)
        self.low, self.high = reward_limits(config.explorer)

    def one(self, reward: Any, partial: bool = False) -> Rewards:
        """From a number, a list in the goals' order or a dict by goal, which may be `partial`."""
        goals = self.goals
        if goals and (type(reward) is dict or isinstance(reward, Mapping)):
            sent = sum(map(reward.__contains__, goals))
            if not (0 < sent == len(reward) and (partial or sent == len(goals))):
                given, wanted = ", ".join(map(str, reward)) or "none", "some of" if partial else "exactly"
                advice = " Goals can be sent separately under a choice's id." * (0 < sent == len(reward))
                raise InputError(f"A reward needs {wanted} the goals {', '.join(goals)}, but has {given}.{advice}")
            return [self.number(reward[goal], goal) if goal in reward else None for goal in goals]
        if self.count == 1:
            return [self.number(reward, "reward")]
        reward = reward.tolist() if isinstance(reward, np.ndarray) else reward
        if isinstance(reward, list | tuple) and len(reward) == len(goals):
            return [self.number(each, goal) for each, goal in zip(reward, goals, strict=True)]
        raise WrongType(f"A reward must be a dict with the goals {', '.join(goals)}, not {reward!r}.")

    def number(self, value: Any, name: str) -> float:
        if not isinstance(value, _NUMBERS):
            raise WrongType(f"The {name} must be a number, not {value!r}.")
        if not self.low <= (value if isinstance(value, int) else float(value)) <= self.high:
            limits = "from 0 to 1, for BetaThompson" if self.high == 1 else f"finite, and within ±{LARGEST_REWARD:g}"
            raise InputError(f"The {name} must be {limits}, not {value}.")
        return float(value)

    def many(self, rewards: Any, partial: bool = False) -> np.ndarray:
        """[row, goal], with NaN for what was not sent. An array of numbers is checked at once."""
        if hasattr(rewards, "columns"):  # a data frame
            rewards = rewards.to_dict("records")
        rewards = np.asarray(rewards) if hasattr(rewards, "__array__") else rewards
        if isinstance(rewards, np.ndarray) and rewards.dtype.kind in "fiub":
            matrix = (rewards[:, None] if rewards.ndim == 1 else rewards).astype(float)
            if matrix.shape[1:] == (self.count,) and ((self.low <= matrix) & (matrix <= self.high)).all():
                return matrix
        rows = []
        try:
            for reward in rewards:
                rows.append(self.one(reward, partial))
        except (InputError, WrongType) as error:
            raise type(error)(f"Row {len(rows)} of the batch: {error}") from None
        return np.array(rows, float).reshape(len(rows), self.count)
