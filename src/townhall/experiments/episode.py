"""`explain`: an episode, step by step."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from ..core.explanation import Explanation
from ..core.goals import Step
from ..core.policy import Policy
from ..core.rewards import RewardReader
from ..core.settings import GOALS, WORLD, Settings, takes
from ..core.showing import Shown, recorded
from ..errors import whole
from ..io.tables.text import table_text
from ..io.tables.writing import write_csv
from ..rules.streams import new_stream, settle_seed
from .api import policy_given
from .problem import Problem

DEFAULT_STEPS, MOST_STEPS = 200, 1_000_000
_PRINTED = 200


class StepRecord(NamedTuple):
    """One step: what was seen, the decision, and each goal's reward. `ended` says whether the episode then did."""

    observation: Any
    explanation: Explanation
    rewards: np.ndarray
    ended: bool

    @property
    def seen(self) -> str:
        return str(_plain(self.observation))


@dataclass(frozen=True, eq=False)
class Episode(Shown):
    """The `minutes` of each step that `policy` took in `problem`'s world."""

    policy: Policy
    problem: Problem
    seed: int
    minutes: Sequence[StepRecord]

    @property
    def goals(self) -> tuple[str, ...]:
        return self.problem.names

    @property
    def voices(self) -> list[str]:
        """Who has wishes: the goals or, for `monolithic`, the overall score alone."""
        return list(self.minutes[0].explanation.wishes)

    @property
    def losses(self) -> np.ndarray:
        """By step and voice."""
        return np.array([list(minute.explanation.losses.values()) for minute in self.minutes])

    @property
    def rewards(self) -> np.ndarray:
        """By step and goal."""
        return np.array([minute.rewards for minute in self.minutes])

    @property
    def ended(self) -> bool:
        return self.minutes[-1].ended

    @property
    def headline(self) -> str:
        steps = f"{len(self):,} step{'s' * (len(self) > 1)}"
        length = f"an episode of {steps}" if self.ended else f"the first {steps} of an episode"
        wishes = (self.losses == 0).mean(axis=0)
        least = int(wishes.argmin())
        if wishes[least] == 1:
            return f"In {length}, every goal always got its wish."
        return f"In {length}, {self.voices[least]} got its wish least often: on {wishes[least]:.0%} of them."

    def __len__(self) -> int:
        return len(self.minutes)

    def __getitem__(self, step: int) -> StepRecord:
        return self.minutes[step]

    def table(self) -> tuple[list[str], list[list[Any]]]:
        """A header, and a row per step."""
        header = ["step", "observation", "action", "leader"]
        header += [f"{voice} {what}" for voice in self.voices for what in ("wanted", "lost")]
        rows = []
        for step, minute in enumerate(self.minutes, 1):
            why = minute.explanation
            stakes = [cell for voice, loss in why.losses.items() for cell in (why.wanted(voice), loss)]
            rows.append([step, minute.seen, why.did, why.leader, *stakes, *minute.rewards.tolist()])
        return header + [f"{goal} reward" for goal in self.goals], rows

    def to_csv(self, path: str | PathLike[str]) -> None:
        write_csv(path, *self.table())

    def to_frame(self) -> Any:
        import pandas

        header, rows = self.table()
        return pandas.DataFrame(rows, columns=header)

    def to_dict(self) -> dict[str, Any]:
        steps = [
            {"observation": _plain(minute.observation), "rewards": minute.rewards} | minute.explanation.to_dict()
            for minute in self.minutes
        ]
        return {"world": self.problem.name, "goals": self.goals, "seed": self.seed, "ended": self.ended, "steps": steps}

    def cells(self, steps: int = _PRINTED) -> list[list[str]]:
        """The first steps as text, header first, with each loss in brackets after the wish."""
        led = any(minute.explanation.leader is not None for minute in self.minutes)
        rows = [["step", "observation", "did", *["led by"] * led, *(f"{voice} wanted" for voice in self.voices)]]
        for step, minute in enumerate(self.minutes[:steps], 1):
            why = minute.explanation
            wishes = [why.wanted(voice) + f" (lost {loss:.3g})" * (loss > 0) for voice, loss in why.losses.items()]
            seen = minute.seen if len(minute.seen) <= 32 else minute.seen[:31] + "…"
            rows.append([str(step), seen, why.did, *[why.leader or ""] * led, *wishes])
        return rows

    def __str__(self) -> str:
        header, *rows = self.cells()
        more = [f"{len(self) - len(rows):,} more steps are in the CSV and the data frame."] * (len(self) > len(rows))
        totals = zip(self.goals, self.rewards.sum(axis=0), strict=True)
        paid = f"Rewards in all: {', '.join(f'{goal} {total:.4g}' for goal, total in totals)}."
        table = table_text(header, rows, left=len(header))
        return "\n\n".join([f"{self.problem.name}: seed {self.seed}", table, *more, f"{self.headline}\n{paid}"])


@recorded
@takes(WORLD, GOALS)
def explain(
    policy: Policy | str | PathLike[str],
    world: Any,
    *,
    steps: int = DEFAULT_STEPS,
    seed: int | None = None,
    **options: Any,
) -> Episode:
    """Let a policy, or its file, play one episode of `world`, for `steps` at most, and keep the minutes.

    >>> from townhall import train
    >>> policy = train("deep-sea-treasure-v0", steps=5000, seed=0, eval_steps=0).policy
    >>> explain(policy, "deep-sea-treasure-v0", seed=0)[-1].explanation.did
    'down'
    """
    steps, seed = whole("steps", steps, 1, MOST_STEPS), settle_seed(seed)
    policy = policy_given(policy, "explain")
    options.setdefault("goals", policy.goals)
    with Problem.of(world, Settings(**options)) as problem:
        problem.check_fits(policy)
        return Episode(policy, problem, seed, list(islice(play(policy, problem, problem.env(), seed), steps)))


def play(
    policy: Policy, problem: Problem, env: Any, seed: int, look: Callable[[], None] = lambda: None
) -> Iterator[StepRecord]:
    """An episode in `env`, which calls `look` at the start and after each step. `policy` is left as it was."""
    policy = policy.fork(seed)
    if not policy.spec.actions.names:
        policy.spec = replace(policy.spec, actions=replace(policy.spec.actions, names=problem.actions.names))
        for member in getattr(policy, "members", ()):
            member.spec = policy.spec
    paying = RewardReader(problem.goals, optional=[goal.name for goal in policy.goals if goal.values is not None])
    observation, info = env.reset(seed=int(new_stream(seed)[0] >> 33))
    look()
    ended = False
    while not ended:
        seen, legal = copy.deepcopy(observation), info.get("action_mask")  # the world may reuse its array
        why = policy.explain(observation, legal)
        observation, reward, terminated, truncated, info = env.step(policy.act(observation, legal))
        paying.read(Step(seen, why.action, reward, observation, terminated, truncated, info))
        look()
        ended = bool(terminated or truncated)
        yield StepRecord(seen, why, problem.signs * paying.row[:-1] + 0.0, ended)


def _plain(observation: Any) -> Any:
    if isinstance(observation, dict):
        return {str(key): _plain(part) for key, part in observation.items()}
    if isinstance(observation, tuple | list):
        return [_plain(part) for part in observation]
    if isinstance(observation, np.ndarray | np.generic):
        short = observation.astype(str).astype(float) if observation.dtype == np.float32 else observation
        return short.tolist()
    return observation if isinstance(observation, int | float | str | None) else str(observation)
