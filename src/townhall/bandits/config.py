"""Everything that a user says about a live bandit, checked, and its form in a store."""

import dataclasses
import json
import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.preferences import Preferences
from ..errors import InputError, WrongType, number, per_goal, unknown, whole
from ..rules.explorers import EpsilonGreedy, Explorer, epsilon_greedy
from ..rules.step_sizes import Polynomial, StepSize, step_size_terms
from .arms import MOST_ARMS, Arm, names
from .exploring.registry import BUILT_IN, label, rules_of
from .exploring.thompson import BetaThompson, Thompson
from .exploring.ucb import UCB1

MOST_FEATURES = 1000
LARGEST_REWARD = 1e150  # squares of rewards must stay finite
# With several goals, ε falls as 1/t from 1 to this, over this many rewards per arm: enough to measure a rate of 2%.
LAST_EPSILON, FALL_PER_ARM = 0.01, 5000


@dataclass(frozen=True)
class BanditConfig:
    """`goals` is empty where a reward is one plain number. Floors and tolerances are in the goals' own units."""

    arms: tuple[Arm, ...]
    goals: tuple[str, ...]
    minimize: tuple[str, ...]
    explorer: Explorer
    step_size: StepSize
    min_share: float | dict[Arm, float]
    priorities: list[float | None]
    tolerances: list[float | None]
    floors: list[float | None]
    window: float | None
    missing: list[float | None]  # what each goal's absent reward counts as when a window closes; None for nothing
    context: int | tuple[str, ...] | None

    @classmethod
    def of(
        cls,
        arms: Any,
        goals: Any = None,
        minimize: Any = None,
        explorer: Explorer | None = None,
        step_size: StepSize = "sample-average",
        min_share: Any = 0.0,
        priorities: Any = None,
        tolerances: Any = None,
        floors: Any = None,
        window: Any = None,
        missing: Any = None,
        context: Any = None,
    ) -> "BanditConfig":
        arms = names("arms", range(whole("arms", arms, 1, MOST_ARMS)) if isinstance(arms, int) else arms)
        whole("The number of arms", len(arms), 1, MOST_ARMS)
        goals = () if goals is None else names("goals", goals)
        minimize = () if minimize is None else names("minimize", [minimize] if isinstance(minimize, str) else minimize)
        if not all(isinstance(goal, str) for goal in goals):
            raise WrongType(f"Goals are named by strings, not {goals!r}.")
        if not goals and (minimize or priorities or tolerances or floors):
            raise InputError("minimize, priorities, tolerances and floors are about goals; name those with goals=.")
        for goal in minimize:
            if goal not in goals:
                raise unknown("goal in minimize:", goal, goals)
        context = None if context is None else _context(context)
        if explorer is None:
            falling = EpsilonGreedy(1.0, LAST_EPSILON, FALL_PER_ARM * len(arms), "1/t")
            explorer = Thompson() if context or len(goals) < 2 else falling
        _check_explorer(explorer, len(goals), bool(context))
        step_size_terms(step_size)
        if context and isinstance(step_size, Polynomial):
            raise InputError('With context, step_size is "sample-average" or a constant.')
        window = None if window is None else number("window, in seconds,", window, 0, above=True)
        wishes = {"priorities": priorities, "tolerances": tolerances, "floors": floors}
        listed = {name: per_goal(name, given, goals, None) for name, given in wishes.items()}
        Preferences.of(goals, **listed)
        minimize = tuple(goal for goal in goals if goal in minimize)
        listed["missing"] = _missing(missing, goals, window, explorer)
        min_share = _min_share(min_share, arms)
        return cls(arms, goals, minimize, explorer, step_size, min_share, **listed, window=window, context=context)

    def changed(self, **changes: Any) -> "BanditConfig":
        return BanditConfig.of(**vars(self) | changes)

    def confirm(self, store: str, arms: Any, goals: Any, minimize: Any, context: Any) -> None:
        """Refuse to open a store with other arms, goals or context than it holds. None stands for what it holds."""
        if context is not None and _context(context) != self.context:
            raise InputError(f"{store} has context={self.context!r}, not {context!r}; nothing was changed.")
        if goals is not None and minimize is None:
            minimize = ()
        for name, given, held, form in (
            ("arms", arms, self.arms, set),
            ("goals", goals, self.goals, tuple),
            ("minimize", [minimize] if isinstance(minimize, str) else minimize, self.minimize, set),
        ):
            if given is not None and form(names(name, given)) != form(held):
                raise InputError(
                    f"{store} has {name}={reprlib.repr(list(held))}, not {reprlib.repr(list(given))}; nothing was "
                    "changed. Leave them out to open it as it is, and add or remove arms then, or use another file."
                )

    @property
    def signs(self) -> list[float]:
        """What turns each goal's rewards into ones where higher is better."""
        return [-1.0 if goal in self.minimize else 1.0 for goal in self.goals] or [1.0]

    @property
    def goal_names(self) -> tuple[str, ...]:
        return self.goals or ("reward",)

    @property
    def explores(self) -> bool:
        """False for Greedy, and for ε = 0."""
        return self.explorer.explore is not epsilon_greedy or any(self.explorer.settings(None))

    def minimums(self) -> list[float]:
        given = self.min_share
        return [given.get(arm, 0.0) for arm in self.arms] if isinstance(given, dict) else [given] * len(self.arms)

    def preferences(self) -> Preferences:
        given = Preferences.of(self.goals, self.priorities, self.tolerances, self.floors)
        return dataclasses.replace(given, floors=np.where(np.isinf(given.floors), -np.inf, given.floors * self.signs))

    def to_json(self) -> str:
        kind = type(self.explorer)
        if BUILT_IN.get(kind.__name__) is not kind:
            raise InputError(f"A store holds no code, so it takes only the built-in explorers, not {kind.__name__}.")
        for arm in self.arms:
            if not (isinstance(arm, str) or (type(arm) is int and abs(arm) < 2**63)):
                raise WrongType(f"In a store, arms are named by strings or whole numbers, not {arm!r}.")
        written = {
            "explorer": [kind.__name__, dataclasses.asdict(self.explorer)],
            "step_size": [self.step_size.power] if isinstance(self.step_size, Polynomial) else self.step_size,
            "min_share": list(self.min_share.items()) if isinstance(self.min_share, dict) else self.min_share,
        }
        return json.dumps(vars(self) | written, default=lambda scalar: scalar.item())

    @classmethod
    def from_json(cls, text: str) -> "BanditConfig":
        read = json.loads(text)
        kind, settings = read["explorer"]
        read["explorer"] = BUILT_IN[kind](**settings)
        if isinstance(read["step_size"], list):
            read["step_size"] = Polynomial(*read["step_size"])
        if isinstance(read["min_share"], list):
            read["min_share"] = dict(read["min_share"])
        return cls.of(**read)


def _context(given: Any) -> int | tuple[str, ...]:
    if not isinstance(given, Iterable):
        return whole("context, the number of features,", given, 1, MOST_FEATURES)
    features = names("context", given)
    if not all(isinstance(feature, str) for feature in features):
        raise WrongType(f"context is the number of features or a list of their names, not {reprlib.repr(given)}.")
    whole("The number of features", len(features), 1, MOST_FEATURES)
    return features


def _missing(given: Any, goals: tuple[str, ...], window: float | None, explorer: Explorer) -> list[float | None]:
    goals = goals or ("reward",)
    listed = per_goal("missing", given, goals, 0.0)
    if window is None and any(value != 0 for value in listed):
        raise InputError("missing says what an absent reward counts as when its window closes; give window= as well.")
    low, high = reward_limits(explorer)
    return [
        None if value is None else number(f"The missing value of {goal!r}", value, low, high)
        for goal, value in zip(goals, listed, strict=True)
    ]


def reward_limits(explorer: Explorer) -> tuple[float, float]:
    return (0.0, 1.0) if isinstance(explorer, BetaThompson) else (-LARGEST_REWARD, LARGEST_REWARD)


def _check_explorer(explorer: Explorer, goals: int, contextual: bool) -> None:
    rules_of(explorer)
    explorer.settings(None)
    if contextual and not (explorer == Thompson() or (explorer.explore is epsilon_greedy and not explorer.initial)):
        raise InputError(f"{label(explorer)} takes no context. Use Thompson(), EpsilonGreedy(ε) or Greedy().")
    if goals > 1 and not (explorer.explore is epsilon_greedy or isinstance(explorer, UCB1 | Thompson)):
        raise InputError(
            f"{label(explorer)} works with one goal only. With several, use EpsilonGreedy, Greedy, UCB1 or Thompson."
        )


def _min_share(given: Any, arms: tuple[Arm, ...]) -> float | dict[Arm, float]:
    shares: float | dict[Arm, float]
    if isinstance(given, Mapping):
        for arm in given.keys() - set(arms):
            raise unknown("arm in min_share:", arm, arms)
        shares = {arm: number(f"The min_share of {arm!r}", share, 0, 1) for arm, share in given.items()}
        total = sum(shares.values())
    else:
        shares = number("min_share", given, 0, 1)
        total = shares * len(arms)
    if total > 1 + 1e-10:
        raise InputError(f"The minimum shares of the {len(arms)} arms add up to {total:g}, which is more than 1.")
    return shares
