"""Playing turns with nobody learning, and keeping their steps: in one environment, or in the copies of a vector."""

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ..agent.driver import Driver
from ..core.rewards import RewardReader
from ..core.scoring import Evaluation
from ..core.spec import Spec
from ..core.transitions import Transitions
from ..core.turns import PolicyTurn
from ..envs.vector import Lockstep
from .gymnasium_rollout import world_seed

Recording = list[Transitions]  # of one step each
_STEPS_FOR_A_SEED = 50  # seeding takes as long as several of the fastest steps


class EpisodeSeeds:
    """Those of a turn. Nearly every long episode has its own, since some worlds replay their last seed without one."""

    def __init__(self, turn: PolicyTurn) -> None:
        self.first, self.due = world_seed(turn.stream), 0

    def after(self, steps: int) -> int | None:
        if steps < self.due:
            return None
        self.due = steps + _STEPS_FOR_A_SEED
        return (self.first + steps) % 2**31


class Readers(NamedTuple):
    """What makes transitions of an environment's outputs."""

    spec: Spec
    rewards: RewardReader


class _Keeper(Evaluation):
    def __init__(self, turn: PolicyTurn) -> None:
        super().__init__(turn.policy.fork(*turn.stream))
        self.kept: Recording = []

    def update(self, transitions: Transitions) -> None:
        self.kept.append(transitions.copy())


class _Recorder:
    def __init__(self, readers: Readers, turn: PolicyTurn) -> None:
        self.turn, self.keeper = turn, _Keeper(turn)
        self.driver = Driver(readers.spec, self.keeper, copy.copy(readers.rewards), undisturbed=True)

    @property
    def over(self) -> bool:
        beyond = len(self.keeper.kept) - self.turn.steps
        return beyond >= (self.turn.patience if self.keeper.age else 0)

    def act(self, observation: Any, info: Any) -> Any:
        return self.driver.act(observation, info.get("action_mask"))

    def observe(self, observation: Any, reward: Any, terminated: Any, truncated: Any, info: Any) -> None:
        self.driver.observe(reward, observation, terminated, truncated, info, legal=info.get("action_mask"))


def record(env: Any, readers: Readers, turn: PolicyTurn) -> Recording:
    recorder, seeds = _Recorder(readers, turn), EpisodeSeeds(turn)
    while not recorder.over:
        if not recorder.keeper.age:
            observation, info = env.reset(seed=seeds.after(len(recorder.keeper.kept)))
        observation, *_, info = outcome = env.step(recorder.act(observation, info))
        recorder.observe(*outcome)
    return recorder.keeper.kept


def record_in_lockstep(
    copies: Lockstep,
    readers: Readers,
    turns: Sequence[PolicyTurn],
    wanted: Callable[[PolicyTurn], bool],
    stream: tuple[int, ...],
) -> Iterator[tuple[PolicyTurn, Recording]]:
    """The turns that are `wanted`, in order. A copy that is free at the start of an episode takes the next one.

    Copies are seeded together, so the world's seeds come from `stream`, and not from each turn's.
    """
    playing: dict[int, _Recorder] = {}  # by copy
    recorders: dict[int, _Recorder] = {}  # by turn
    begun = 0
    for number, turn in enumerate(turns):
        if not wanted(turn):
            continue
        begun = max(begun, number)
        while number not in recorders or not recorders[number].over:
            if not playing:  # which also frees any copy whose episode was given up
                copies.reset(world_seed((*stream, begun)))
            for free in sorted(copies.starting - playing.keys())[: len(turns) - begun]:
                playing[free] = recorders[begun] = _Recorder(readers, turns[begun])
                begun += 1
            actions = {at: recorder.act(*shown) for at, recorder in playing.items() if (shown := copies.shown[at])}
            outcomes = copies.step(actions)
            for at in actions:
                playing[at].observe(*outcomes[at])
                if playing[at].over:
                    del playing[at]
        yield turn, recorders.pop(number).keeper.kept
