"""Bandit rules that choose by softmax: over the estimates, or over the gradient bandit's preferences."""

import math
from dataclasses import dataclass

import numpy as np

from ...errors import number
from ...jit.compiling import compiled
from ...rules.explorers import Explorer, Settings, scheduled
from ...rules.ties import larger
from .estimates import CACHED, FRESH, MEAN, PREFERENCE, REFERENCE, SCORE, SHARE, TEMPERATURE, VALUE, record_mean
from .rules import BanditRules, draw_from, normalise, score_legal, top_of, total_of


@compiled
def fast_exp(exponent: float) -> float:
    """exp(exponent) for exponents up to 0, to about 12 digits, and 0 below −50. Unlike math.exp, it vectorises."""
    x = larger(exponent, -50.0) / 256
    square = x * x
    high = 1 / 24 + x * (1 / 120) + square * (1 / 720 + x * (1 / 5040) + square * (1 / 40320 + x * (1 / 362880)))
    power = 1 + x + square * (1 / 2 + x * (1 / 6) + square * high)
    for _ in range(8):
        power *= power
    return power if exponent > -50 else 0.0


@compiled
def weigh(table: np.ndarray, scores: int, weights: int, temperature: float) -> float:
    """Fill the row `weights` with exp((score − top) / temperature), and return that top."""
    top, cold = top_of(table, scores), 1 / larger(temperature, 1e-300)
    for arm in range(table.shape[1]):
        table[weights, arm] = fast_exp((table[scores, arm] - top) * cold)
    return top


@compiled
def share_softly(table: np.ndarray, row: int, legal: np.ndarray, temperature: float) -> None:
    score_legal(table, row, legal)
    weigh(table, SCORE, SHARE, temperature)
    normalise(table, SHARE)


@compiled
def softmax_act(
    table: np.ndarray, head: np.ndarray, legal: np.ndarray, step: int, settings: Settings, stream: np.ndarray
) -> int:
    """The weights are kept from step to step, while the temperature stays and none has grown or faded too far."""
    temperature, total = scheduled(settings, step), total_of(table, CACHED)
    if not (head[FRESH] and temperature == head[TEMPERATURE] and 1e-6 < total < 1e100):
        head[REFERENCE] = weigh(table, VALUE, CACHED, temperature)
        head[TEMPERATURE], head[FRESH], total = temperature, 1.0, total_of(table, CACHED)
    return draw_from(table, CACHED, total, stream)


@compiled
def softmax_adapt(table: np.ndarray, head: np.ndarray, arm: int, reward: float, settings: Settings) -> None:
    if head[FRESH]:
        table[CACHED, arm] = math.exp((table[VALUE, arm] - head[REFERENCE]) / larger(head[TEMPERATURE], 1e-300))


@compiled
def softmax_shares(
    table: np.ndarray, head: np.ndarray, legal: np.ndarray, step: int, settings: Settings, stream: np.ndarray
) -> None:
    share_softly(table, VALUE, legal, scheduled(settings, step))


SOFTMAX_RULES = BanditRules(softmax_act, softmax_shares, softmax_adapt)


@compiled
def weigh_preferences(table: np.ndarray, head: np.ndarray) -> float:
    """Bring the weights in CACHED up to date, and return their total."""
    if not head[FRESH]:
        weigh(table, PREFERENCE, CACHED, 1.0)
        head[REFERENCE], head[FRESH] = total_of(table, CACHED), 1.0
    return head[REFERENCE]


@compiled
def gradient_act(
    table: np.ndarray, head: np.ndarray, legal: np.ndarray, step: int, settings: Settings, stream: np.ndarray
) -> int:
    return draw_from(table, CACHED, weigh_preferences(table, head), stream)


@compiled
def gradient_adapt(table: np.ndarray, head: np.ndarray, arm: int, reward: float, settings: Settings) -> None:
    rate, baseline, _, _ = settings
    push = rate * (reward - baseline * head[MEAN])
    pull = push / weigh_preferences(table, head)
    for other in range(table.shape[1]):
        table[PREFERENCE, other] -= pull * table[CACHED, other]
    table[PREFERENCE, arm] += push
    head[FRESH] = 0.0


@compiled
def gradient_shares(
    table: np.ndarray, head: np.ndarray, legal: np.ndarray, step: int, settings: Settings, stream: np.ndarray
) -> None:
    share_softly(table, PREFERENCE, legal, 1.0)


@dataclass(frozen=True)
class GradientBandit(Explorer):
    """Softmax over preferences H, which a reward R for arm A moves by rate × (R − mean reward) × ([a = A] − π(a)).

    `baseline=False` leaves the mean out. The rate suits rewards whose spread is about 1. It is from Sutton and
    Barto (2018, section 2.8). For bandits only.
    """

    rate: float = 0.1
    baseline: bool = True
    explore = None  # type: ignore[assignment]
    bandit_rules = BanditRules(gradient_act, gradient_shares, gradient_adapt, record_mean)

    def __post_init__(self) -> None:
        super().__post_init__()
        number("rate", self.rate, 0, 1e100, above=True)

    def settings(self, steps: int | None) -> Settings:
        return float(self.rate), float(bool(self.baseline)), 0.0, 0.0
