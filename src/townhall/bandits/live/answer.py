"""Which arm is best, by how much, and whether the experiment can stop."""

from typing import Any, NamedTuple

import numpy as np

from ..evidence import GoalEvidence
from ..exploring import estimates as row
from ..intervals import TAIL, Interval, RewardSummary, difference
from .state import BanditState

STARVED = 0.1  # a rival with a smaller share makes the answer come so slowly that the user should be told


class Answer(NamedTuple):
    """`leader` and `winner` are positions. `differences[goal]` has the leader's lead over each arm, and its ends."""

    sentence: str
    leader: int | None = None
    winner: int | None = None
    can_stop: bool = False
    differences: Any = None


def summary_of(table: np.ndarray, head: np.ndarray) -> RewardSummary:
    """Of each arm's signed rewards.

    The visits of one visitor may all bring the same, so they count as Kish's effective sample size says. Where most
    rewards may be 0, any arm is taken to be capable of the largest sale that any has made.
    """
    counts, binary = table[row.COUNT], not head[row.FRACTIONAL]
    size = (counts > 0) / table[row.INVERSE_SIZE] / (1 + table[row.REPEATS] / np.maximum(counts, 1))
    least, most = table[row.LEAST], table[row.MOST]
    if binary:
        least, most = np.full_like(size, head[row.FAILURE]), np.full_like(size, head[row.FAILURE] + 1)
    elif head[row.LOWEST] == 0 or head[row.HIGHEST] == 0:
        least, most = np.full_like(size, head[row.LOWEST]), np.full_like(size, head[row.HIGHEST])
    return RewardSummary(np.where(counts > 0, table[row.VALUE], np.nan), table[row.VARIANCE], size, least, most, binary)


def unbounded(table: np.ndarray, head: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By arm, whether its mean has no lower and no upper limit: zeros alone say nothing of the size of a sale."""
    silent = (table[row.NONZERO] == 0) & (table[row.COUNT] > 0) & bool(head[row.FRACTIONAL])
    return silent & (head[row.LOWEST] < 0), silent & (head[row.HIGHEST] > 0)


def leads(state: BanditState, goal: int, arm: int) -> np.ndarray:
    """[estimate, low, high][other arm] of the signed lead of `arm`. They hold for all pairs, goals and looks."""
    table, head, arms = state.tables[goal], state.heads[goal], len(state.arms)
    summary = summary_of(table, head)
    if not summary.binary:  # a few rewards can agree by chance, so any arm is taken to be capable of any seen
        summary = summary._replace(least=np.full(arms, head[row.LOWEST]), most=np.full(arms, head[row.HIGHEST]))
    comparisons = len(state.tables) * max(arms * (arms - 1) // 2, 1)
    gap, low, high = difference(summary.pick([arm]), summary, 2 * TAIL / comparisons)
    no_floor, no_ceiling = unbounded(table, head)
    return np.array(
        [gap, np.where(no_floor[arm] | no_ceiling, -np.inf, low), np.where(no_ceiling[arm] | no_floor, np.inf, high)]
    )


def in_own_units(sign: float, estimate: float, low: float, high: float) -> Interval:
    ends = (low, high) if sign > 0 else (high, low)
    return Interval(*(float(sign * each + 0.0) for each in (estimate, *ends)))


def why_no_answer(state: BanditState) -> str | None:
    if state.contextual:
        return "With context each arm sees other visitors, so the arms' means cannot be compared."
    if state.head[row.STEP_POWER] != 1:
        return "With a step size the rewards are taken to drift, so no arm is best for good."
    return None


def answer(state: BanditState, shares: np.ndarray) -> Answer:
    if reason := why_no_answer(state):
        return Answer(reason)
    if len(state.arms) == 1:
        return Answer("There is only one arm.")
    if (scant := (state.tables[:, row.COUNT] < 2).any(axis=0)).any():
        return Answer(f"Keep going: {state.arms[scant.argmax()]} has too few rewards to compare.")
    ranges = state.heads[:, row.HIGHEST] - state.heads[:, row.LOWEST]
    evidence = GoalEvidence.of(state.tables[:, : row.SNAPSHOT], ranges)
    tolerances = evidence.default_tolerances
    if state.config.goals:
        tolerances = evidence.tolerances(state.config.preferences())

    goals = range(len(state.tables))
    favourites = dict.fromkeys(evidence.means.argmax(axis=0).tolist())
    compared = {arm: np.array([leads(state, goal, arm) for goal in goals]) for arm in favourites}
    # The most that each candidate could be behind each other arm, [goal, arm].
    risks = {arm: np.where(np.arange(len(shares)) == arm, -np.inf, -each[:, 1]) for arm, each in compared.items()}
    ruled_out = {arm: bool((each[:, 2] < -tolerances[:, None]).any()) for arm, each in compared.items()}
    units = np.maximum(tolerances, np.finfo(float).tiny)[:, None]
    with np.errstate(over="ignore"):
        leader = min(favourites, key=lambda arm: (ruled_out[arm], (risks[arm] / units).max()))
        goal, rival = map(int, np.unravel_index(np.argmax(risks[leader] / units), risks[leader].shape))
    risk, differences = risks[leader], compared[leader]
    safe = bool((risk <= tolerances[:, None]).all())
    wins = safe and bool((risk < 0).any(axis=0).all())

    name, other = state.arms[leader], state.arms[rival]
    about = f" on {state.config.goals[goal]}" if state.config.goals else ""
    lead = f"The lead of {name} over {other}{about} is {Interval(*differences[goal, :, rival])}."
    if wins:
        how = "is best" if (risk < 0).all() else "beats each other arm on a goal, and is within tolerance on the rest"
        sentence = f"You can stop: {name} {how}. {lead}"
    elif safe:
        sentence = (
            f"No arm is proved best, but you can stop with {name} if a loss of up to {risk[goal, rival]:.3g} per "
            f"choice{about} is acceptable. {lead}"
        )
    elif ruled_out[leader]:
        sentence = "No goal's best arm is good enough for the other goals, so keep the mix or choose between the goals."
    else:
        sentence = f"Keep going: {other} could still be better than {name} by enough to matter. {lead}"
        if np.isinf(risk[goal, rival]):
            sentence += " An arm that has brought only zeros could yet bring any amount."
        elif shares[rival] < STARVED:
            sentence += f" {other} gets little traffic, and a higher min_share would bring the answer sooner."
    return Answer(sentence, leader, leader if wins else None, safe, differences)
