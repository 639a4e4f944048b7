"""The bandit for live use."""

import copy
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, UnknownName, WrongType
from ..rules.explorers import Explorer
from ..rules.step_sizes import StepSize
from ..rules.streams import settle_seed
from .estimates import COUNT, RESIDUE, VALUE
from .explorers import label
from .logs import read_log
from .receipts import Receipts
from .setup import Arm, Setup
from .state import ALL, State
from .status import Status
from .store import Store

ByGoal = Mapping[str, float] | Sequence[float] | None
_CHANGEABLE = ("explorer", "step_size", "min_share", "priorities", "tolerances", "floors")
_NUMBERS = (float, int)
_new_tuple = tuple.__new__  # half the time of a named tuple's own constructor


class Choice(NamedTuple):
    """`probability` is the chance with which `arm` was drawn. Ids count a bandit's choices from 1."""

    arm: Arm
    probability: float
    id: int


class Bandit:
    """Chooses among named arms and learns from their rewards. It takes no context; `Agent` with `gamma=0` does.

    A reward is a number or, with `goals`, a dict by goal; those in `minimize` are costs. With several goals the
    traffic goes to the mix of arms with the least worst unhappiness, under `priorities`, `tolerances` and `floors`
    (for a cost, the floor is the most to accept). `min_share` is one number, or a dict by arm.

    The default explorer is `Thompson()` for one goal and a falling ε for several; neither depends on the rewards'
    units. Threads can share a bandit, and processes can share one that is kept in the SQLite file `store`. On opening
    a store, whatever is left out here is as it was; arms and goals must match, and other settings replace the old.
    """

    def __init__(
        self,
        arms: Iterable[Arm] | int | None = None,
        explorer: Explorer | None = None,
        seed: int | None = None,
        *,
        goals: Sequence[str] | None = None,
        minimize: Sequence[str] | None = None,
        priorities: ByGoal = None,
        tolerances: ByGoal = None,
        floors: ByGoal = None,
        min_share: float | Mapping[Arm, float] | None = None,
        step_size: StepSize | None = None,
        store: str | PathLike[str] | None = None,
    ) -> None:
        given = zip(_CHANGEABLE, (explorer, step_size, min_share, priorities, tolerances, floors), strict=True)
        settings: dict[str, Any] = {name: value for name, value in given if value is not None}
        self._store = None if store is None else Store(store)
        self._lock = self._store.lock if self._store else threading.Lock()
        self._ids: Any = self._store or Receipts()
        new = None
        if arms is not None or store is None:
            new = self._state = State(Setup.of(arms, goals, minimize, **settings), settle_seed(seed))
        if self._store:
            if new:
                new.setup.to_json()  # refuse what cannot be stored before making a file
            with self._session(write=bool(new or settings), new=new) as state:
                state.setup.confirm(self._store.name, new and new.arms, goals, minimize)
                if (setup := state.setup.changed(**settings)) != state.setup:
                    self._state = state.under(setup)

    def choose(self, available: Iterable[Arm] | None = None) -> Choice:
        """Draw an arm, from all of them or from those `available`."""
        if self._store is not None:
            with self._session(write=True) as state:
                at, probability = state.draw(state.mask(available))
                return Choice(state.arms[at], probability, self._store.log(state.arms[at], probability))
        if not self._lock.acquire(False):  # quicker than `with`
            self._wait_for_lock()
        try:
            state = self._state
            legal = ALL if available is None else state.mask(available)
            draw = state.draw_one  # each call saved here is a tenth of the time
            at, probability = draw(state.table, state.head, legal, state.stream) if draw else state.draw(legal)
            self._ids.issued = id = self._ids.issued + 1
            return _new_tuple(Choice, (state.arms[at], probability, id))
        finally:
            self._lock.release()

    def update(self, arm: Arm = None, reward: Any = None, id: int | None = None) -> bool:
        """Learn from a reward, whenever it arrives. Returns whether it counted: an `id` counts only once.

        `arm` may be the whole `Choice`, which brings its id. With a store, the id alone will do.
        """
        if type(arm) is Choice:
            arm, id = arm.arm, arm.id
        if self._store is not None:
            with self._session(write=True) as state:
                return self._update(state, arm, reward, id)
        if not self._lock.acquire(False):
            self._wait_for_lock()
        try:
            state = self._state
            if not (isinstance(reward, _NUMBERS) and state.one_goal and state.low <= reward <= state.high):
                return self._update(state, arm, reward, id)
            try:
                at = state.index[arm]
            except (KeyError, TypeError):
                return self._update(state, arm, reward, id)
            if id is not None and not self._ids.claim(self._ids.known(id)):
                return False
            learn = state.learn
            learn(state.table, state.head, at, state.sign * reward)
            return True
        finally:
            self._lock.release()

    def update_many(self, arms: Iterable[Arm], rewards: Any, ids: Iterable[int | None] | None = None) -> int:
        """Learn from a batch, or from none of it if a row is bad. Returns how many rewards counted.

        `arms` may be choices. For several goals, `rewards` is a list of dicts or an array [row, goal].
        """
        for name, given in (("arms", arms), ("rewards", rewards)):
            if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
                raise WrongType(f"{name} must be a list with an entry per row, not {given!r}.")
        listed = arms.tolist() if hasattr(arms, "tolist") else list(arms)
        listed_ids = [None] * len(listed) if ids is None else list(ids)
        with self._session(write=True) as state:
            if hasattr(rewards, "columns"):  # a data frame
                rewards = rewards.to_dict("records")
            matrix = state.checked_many(np.asarray(rewards) if hasattr(rewards, "__array__") else rewards)
            if not len(listed) == len(matrix) == len(listed_ids):
                counts = f"{len(listed)} arms, {len(matrix)} rewards and {0 if ids is None else len(listed_ids)} ids"
                raise InputError(f"The batch has {counts}; each row needs its own.")
            if ids is None and Choice not in set(map(type, listed)):
                positions = np.fromiter(map(state.position, listed), np.int64, len(listed))
            else:
                rows = [
                    (a.arm, a.id) if type(a) is Choice else (a, id) for a, id in zip(listed, listed_ids, strict=True)
                ]
                positions = np.array([self._position(state, *row) for row in rows], np.int64)
                claims = zip(rows, matrix.tolist(), strict=True)
                counted = [id is None or self._ids.claim(int(id), reward) for (_, id), reward in claims]
                positions, matrix = positions[counted], matrix[counted]
            state.record_many(positions, matrix)
            return len(positions)

    @classmethod
    def from_log(cls, log: Any, arm: str = "arm", reward: str = "reward", **options: Any) -> "Bandit":
        """A bandit that has learned from past decisions: a table's path, a data frame or a dict of columns.

        `arm` and `reward` name its columns; with `goals`, each goal's column has the goal's name. `decimal` and
        `sheet` are for reading the file, and the other options are `Bandit`'s. `arms` are the log's by default.
        """
        if options.get("store") is not None and Store(options["store"]).path.exists():
            raise InputError(f"{options['store']} exists already, and the log could count twice in it.")
        reading = {name: options.pop(name, None) for name in ("decimal", "sheet", "arms")}
        past = read_log(log, arm, options.get("goals") or [reward], **reading)
        State(Setup.of(past.arms, options.get("goals"), explorer=options.get("explorer")), 0).checked_many(past.rewards)
        bandit = cls(past.arms, **options)
        with bandit._session(write=True) as state:
            state.record_many(np.fromiter(map(state.position, past.chosen), np.int64), state.checked_many(past.rewards))
            state.prefer_estimates()
        return bandit

    def add_arm(self, arm: Arm) -> None:
        with self._session(write=True) as state:
            self._state = state.under(state.setup.changed(arms=(*state.arms, arm)))

    def remove_arm(self, arm: Arm) -> None:
        """Drop an arm and its estimates. Rewards that arrive for it later are refused."""
        with self._session(write=True) as state:
            at, least = state.position(arm), state.setup.min_share
            if isinstance(least, dict):
                least = {other: share for other, share in least.items() if other != arm}
            self._state = state.under(state.setup.changed(arms=state.arms[:at] + state.arms[at + 1 :], min_share=least))

    def configure(self, **settings: Any) -> None:
        """Change the explorer, step_size, min_share, priorities, tolerances or floors, keeping what was learned."""
        for name in settings.keys() - set(_CHANGEABLE):
            raise UnknownName(f"{name} cannot be changed. These can: {', '.join(_CHANGEABLE)}.")
        with self._session(write=True) as state:
            self._state = state.under(state.setup.changed(**settings))

    @property
    def explorer(self) -> Explorer:
        return self._setup().explorer

    @explorer.setter
    def explorer(self, explorer: Explorer) -> None:
        self.configure(explorer=explorer)

    @property
    def arms(self) -> list[Arm]:
        return list(self._setup().arms)

    @property
    def goals(self) -> list[str]:
        return list(self._setup().goals)

    @property
    def seed(self) -> int:
        return self._state.seed

    @property
    def counts(self) -> dict[Arm, int]:
        """The number of rewards, by arm."""
        with self._session() as state:
            return dict(zip(state.arms, state.table[COUNT].astype(int).tolist(), strict=True))

    @property
    def values(self) -> dict[Arm, Any]:
        """The estimates by arm, in the rewards' own units; with named goals, each is a dict by goal."""
        with self._session() as state:
            goals, signed = state.setup.goals, state.tables[:, VALUE] + state.tables[:, RESIDUE]
            rows = zip(state.arms, (signed.T * state.signs + 0.0).tolist(), strict=True)
            return {arm: dict(zip(goals, row, strict=True)) if goals else row[0] for arm, row in rows}

    def shares(self, available: Iterable[Arm] | None = None) -> dict[Arm, float]:
        """Each arm's chance at the next choice. Nothing is drawn."""
        with self._session() as state:
            return dict(zip(state.arms, state.shares(state.mask(available)).tolist(), strict=True))

    def status(self) -> Status:
        """Counts, shares, estimates and their intervals, as a table."""
        with self._session() as state:
            return Status.of(state)

    def history(self) -> list[dict[str, Any]]:
        """The store's log: each choice's id, time, arm, probability and, once it has come under that id, reward."""
        if self._store is None:
            raise InputError("Only a bandit with a store logs its choices.")
        with self._session() as state:
            goals, choices = state.setup.goals, self._store.choices()
        return [
            dict(zip(("id", "time", "arm", "probability"), choice, strict=True))
            | {"reward": reward and (dict(zip(goals, reward, strict=True)) if goals else reward[0])}
            for *choice, reward in choices
        ]

    def close(self) -> None:
        """Let go of the store's file until it is next needed. Every step has been saved already."""
        if self._store:
            with self._lock:
                self._store.close()

    def __enter__(self) -> "Bandit":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        setup = self._state.setup
        return f"<Bandit with {len(setup.arms)} arms, {label(setup.explorer)}, seed {self.seed}>"

    def __getstate__(self) -> dict[str, Any]:
        """For copies and for other processes. The copy of a durable bandit shares its store."""
        if self._store:
            return {"store": self._store.path}
        with self._session() as state:
            ids = copy.deepcopy(self._ids)
            return {"setup": state.setup, "seed": state.seed, "content": state.to_bytes(), "ids": ids}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        if "store" in saved:
            Bandit.__init__(self, store=saved["store"])
            return
        self._store, self._lock, self._state = None, threading.Lock(), State(saved["setup"], saved["seed"])
        self._state.load(saved["content"])
        self._ids = saved["ids"]

    @contextmanager
    def _session(self, write: bool = False, new: State | None = None) -> Iterator[State]:
        """Sole use of the current state. A store keeps the changes only if the block succeeds."""
        with self._lock:
            if self._store is None:
                yield self._state
                return
            try:
                self._state = self._store.begin(write, new)
                yield self._state
                if write:
                    self._store.commit(self._state)
            finally:
                self._store.end()

    def _wait_for_lock(self) -> None:
        """Step aside first. Threads that queue for a lock hand it over at every call, which is ten times slower."""
        time.sleep(0.0001)
        self._lock.acquire()

    def _setup(self) -> Setup:
        with self._session() as state:
            return state.setup

    def _update(self, state: State, arm: Arm, reward: Any, id: int | None) -> bool:
        at, rewards = self._position(state, arm, id), state.checked(reward)
        if counted := id is None or self._ids.claim(int(id), rewards):
            state.record(at, rewards)
        return counted

    def _position(self, state: State, arm: Arm, id: int | None) -> int:
        if id is not None:
            arm = self._ids.arm_of(id, arm)
        return state.position(arm)
