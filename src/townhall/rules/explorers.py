"""Explorers: when to do something other than what looks best."""

import math
from dataclasses import dataclass, field

import numpy as np

from ..errors import InputError, number, unknown, whole
from ..jit.compiling import compiled
from .streams import below, uniform
from .ties import larger

Settings = tuple[float, float, float, float]
DECAYS = ("linear", "exponential", "1/t")


@compiled
def allowed(legal: np.ndarray, action: int) -> bool:
    """An empty mask allows everything."""
    return len(legal) == 0 or legal[action]


@compiled
def any_legal(actions: int, legal: np.ndarray, stream: np.ndarray) -> int:
    action = below(stream, actions)
    while not allowed(legal, action):
        action = below(stream, actions)
    return action


@compiled
def scheduled(settings: Settings, step: int) -> float:
    """A quantity that falls from `start` to `final` in `over` steps, by the decay's number in DECAYS."""
    start, final, over, decay = settings
    if step >= over:
        return final
    progress = step / over
    if decay == 0:
        return start + (final - start) * progress
    if decay == 1:
        return start * (final / start) ** progress
    return start / (1 + (start / final - 1) * progress)


@compiled
def epsilon_greedy(
    greedy: int, scores: np.ndarray, legal: np.ndarray, step: int, settings: Settings, stream: np.ndarray
) -> int:
    return any_legal(len(scores), legal, stream) if uniform(stream) < scheduled(settings, step) else greedy


@compiled
def softmax_draw(scores: np.ndarray, top: int, temperature: float, stream: np.ndarray) -> int:
    """An index with chance proportional to exp(score / temperature); `top` is the index of a highest score."""
    total, drawn = 0.0, top
    cold = 1 / larger(temperature, 1e-300)
    for index in range(len(scores)):
        total += math.exp((scores[index] - scores[top]) * cold)
    left = uniform(stream) * total
    for index in range(len(scores)):
        left -= math.exp((scores[index] - scores[top]) * cold)
        if left < 0:
            drawn = index
            break
    return drawn


@compiled
def softmax(
    greedy: int, scores: np.ndarray, legal: np.ndarray, step: int, settings: Settings, stream: np.ndarray
) -> int:
    return softmax_draw(scores, greedy, scheduled(settings, step), stream)


@dataclass(frozen=True)
class Explorer:
    """The base of all explorers. `initial` is every estimate's starting value: set it high for optimistic starts.

    A subclass gives `explore`, a compiled rule that returns the action to take. It gets the greedy action, each
    action's score (minus infinity if illegal), the mask, the step's number, its own `settings` and a random stream.
    """

    initial: float = field(default=0.0, kw_only=True)
    explore = staticmethod(epsilon_greedy)

    def __post_init__(self) -> None:
        number("initial", self.initial)

    def settings(self, steps: int | None) -> Settings:
        """Four numbers for `explore`, given the run's length if that is known."""
        return 0.0, 0.0, 0.0, 0.0


@dataclass(frozen=True)
class Greedy(Explorer):
    """Always an action that looks best. `Greedy(initial=5)` explores by optimism alone."""


@dataclass(frozen=True)
class EpsilonGreedy(Explorer):
    """With chance ε, any legal action, the greedy ones included.

    With `final`, ε falls to that value in `over` steps (by default the whole run), by a `decay` that is
    "linear", "exponential" or "1/t".
    """

    epsilon: float = 0.1
    final: float | None = None
    over: int | None = None
    decay: str = "linear"

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_schedule(number("epsilon", self.epsilon, 0, 1), self.final, self.over, self.decay)

    def settings(self, steps: int | None) -> Settings:
        return _schedule(self.epsilon, self.final, self.over or steps, self.decay)


@dataclass(frozen=True)
class TakingTurns(EpsilonGreedy):
    """ε-greedy around one goal's own best action after another, whatever the method. With ε = 1 it is a random walk.

    What the goals learn then depends on neither the method nor the strengths. A method that learns who leads explores
    this way until `w_after`. From there on the leader steers, and if the goals see only parts of the state, which
    steering would bias, Q stays as it is.
    """


@dataclass(frozen=True)
class Softmax(Explorer):
    """Each legal action with a chance proportional to exp(score / temperature), which can fall as ε does."""

    temperature: float = 1.0
    final: float | None = None
    over: int | None = None
    decay: str = "exponential"
    explore = staticmethod(softmax)

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_schedule(number("temperature", self.temperature, 0, above=True), self.final, self.over, self.decay)

    def settings(self, steps: int | None) -> Settings:
        return _schedule(self.temperature, self.final, self.over or steps, self.decay)


def _check_schedule(start: float, final: float | None, over: int | None, decay: str) -> None:
    if decay not in DECAYS:
        raise unknown("decay", decay, DECAYS)
    if final is not None:
        number(f"final, with {decay} decay,", final, 0, start, above=decay != "linear")
    if over is not None:
        whole("over", over, 1)
        if final is None:
            raise InputError("over= says how long the fall takes; give final=, the value to fall to, as well.")


def _schedule(start: float, final: float | None, over: int | None, decay: str) -> Settings:
    if final is None:
        return float(start), float(start), 0.0, 0.0
    if over is None:
        raise InputError("This run has no set length, so a falling explorer needs over=, the steps that it falls for.")
    return float(start), float(final), float(over), float(DECAYS.index(decay))
