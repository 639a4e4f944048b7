"""The bandit for live use."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from ..errors import InputError, UnknownName, unknown
from ..rules.explorers import Explorer
from ..rules.step_sizes import StepSize
from ..rules.streams import settle_seed
from . import starting
from .arms import Arm
from .config import BanditConfig
from .context.choosing import MEANS
from .exploring.estimates import COMPENSATION, VALUE
from .exploring.registry import label
from .intervals import Interval
from .live import choices
from .live.answer import in_own_units, leads, why_no_answer
from .live.choices import Choice
from .live.delays import NO_DELAY
from .live.history import history
from .live.ledger import ChoiceRecord, MemoryLedger
from .live.process_id import LAST_SEEN
from .live.state import ALL, BanditState
from .live.status import Status
from .session import SharedState

ByGoal = Mapping[str, float | None] | Sequence[float | None] | None
_CHANGEABLE = ("explorer", "step_size", "min_share", "priorities", "tolerances", "floors", "window", "missing")
_new_tuple = tuple.__new__  # half the time of a named tuple's own constructor


class Bandit(SharedState):
    """Chooses among named arms and learns from their rewards.

    A reward is a number or, with `goals`, a dict by goal; those in `minimize` are costs. With several goals the
    traffic goes to the mix of arms with the least worst unhappiness, under `priorities`, `tolerances` and `floors`
    (for a cost, the floor is the most to accept). `min_share` is one number, or a dict by arm.

    With a `window` of seconds on the `clock`, each choice is counted when its window closes, as 0 if no reward has
    come; `missing` gives other values by goal, or None to count nothing. `context` is the number of features that
    each choice is given, or their names.

    No default explorer depends on the units of rewards or features. Threads can share a bandit, and processes can
    share one that is kept in the SQLite file `store`. On opening a store, whatever is left out here is as it was; arms,
    goals and context must match, and other settings replace the old.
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
        window: float | None = None,
        missing: ByGoal = None,
        clock: Callable[[], float] = time.time,
        context: int | Sequence[str] | None = None,
        store: str | PathLike[str] | None = None,
    ) -> None:
        given = explorer, step_size, min_share, priorities, tolerances, floors, window, missing
        settings = {name: value for name, value in zip(_CHANGEABLE, given, strict=True) if value is not None}
        self._attach(store, clock, seeded=seed is not None)
        new = None
        if arms is not None or store is None:
            config = BanditConfig.of(arms, goals, minimize, context=context, **settings)  # type: ignore[arg-type]
            new = self._state = BanditState(config, settle_seed(seed))
            if self._store is None:
                self._ledger = MemoryLedger(config)
                return
            config.to_json()  # refuse what cannot be stored before making a file
        with self._session(write=bool(settings), new=new):
            held = self._state.config
            held.confirm(str(store), new and new.arms, goals, minimize, context)
            if (config := held.changed(**settings)) != held:
                self._reconfigure(config)

    def choose(self, available: Iterable[Arm] | None = None, context: Any = None, key: Any = None) -> Choice:
        """Draw an arm, from all of them or from those `available`.

        `context` is a list of numbers, or a dict by feature in which text is a category. A `key`, such as a visitor's
        id, gets the arm and probability that it got before, under a new id.
        """
        if self._store is not None:
            with self._session(write=True, issuing=True) as state:
                return choices.choose(state, self._store, self._now, available, context, key)
        if not self._lock.acquire(False):  # quicker than `with`
            self._wait_for_lock()
        try:
            state, ledger = self._state, self._ledger
            if self._process and self._process != LAST_SEEN[0]:
                self._part_from_parent()
            # Short cuts through `choices.choose` for the commonest cases: each call saved is a tenth of the time.
            if state.bare and context is None and key is None:
                legal, draw = ALL if available is None else state.mask(available), state.draw_one
                at, probability = draw(state.table, state.head, legal, state.stream) if draw else state.draw(legal)
                if at < 0:  # overdue zeros must be added first
                    at, probability = state.draw(legal)
                ledger.issued = id = ledger.issued + 1
                return _new_tuple(Choice, (state.arms[at], probability, id))
            if state.config.window is not None:
                self._close_windows()
            elif (policy := state.contextual) is not None and available is None and key is None:
                at, probability = policy.draw(context := policy.encoder.checked(context), ALL, state.stream)
                ledger.issued = id = ledger.issued + 1
                ledger.records[id] = ChoiceRecord(id, 0.0, state.arms[at], context, None)
                return _new_tuple(Choice, (state.arms[at], probability, id))
            return choices.choose(state, ledger, self._now, available, context, key)
        finally:
            self._lock.release()

    def update(
        self, arm: Arm = None, reward: Any = None, id: int | None = None, event: Any = None, context: Any = None
    ) -> bool:
        """Learn from a reward, whenever it arrives. Returns whether it counted: each goal counts once for an `id`.

        `arm` may be the whole `Choice`, which brings its id; with a store, a window or context, the id alone will do.
        Under an id, goals can be sent separately. While its window is open, a choice's rewards add up, once for each
        `event`, such as an order's number. `context` is for a reward that has no id.
        """
        if type(arm) is Choice:
            arm, id = arm.arm, arm.id
        if self._store is not None:
            with self._session(write=True) as state:
                return choices.update(state, self._store, arm, reward, id, event, context)
        if not self._lock.acquire(False):
            self._wait_for_lock()
        try:
            state, ledger = self._state, self._ledger
            # Short cuts through `choices.update`, for one good number without a window.
            try:
                usual = type(reward) in state.quick_types and event is None and context is None
                at = state.index[arm] if usual and state.low <= (number := float(reward)) <= state.high else None
            except (KeyError, TypeError, OverflowError):
                at = None
            if at is None:
                if not state.bare:
                    self._close_windows()
            elif state.bare:
                if id is not None:
                    id = id if type(id) is int and 0 < id <= ledger.issued else ledger.known(id)
                    if not ledger.claim(id):
                        return False
                learn = state.learn
                learn(state.table, state.head, at, state.sign * number, ledger.issued - id if id else NO_DELAY)
                return True
            elif type(id) is int and (record := ledger.records.get(id)) and record.arm == arm and not record.available:
                del ledger.records[id]
                learn, policy = state.learn, state.contextual
                assert policy is not None
                learn(state.table, state.head, at, state.sign * number, ledger.issued - id)
                policy.learn(0, at, record.context, ALL, state.sign * number)
                return True
            return choices.update(state, ledger, arm, reward, id, event, context)
        finally:
            self._lock.release()

    def update_many(
        self, arms: Iterable[Arm], rewards: Any, ids: Iterable[int | None] | None = None, contexts: Any = None
    ) -> int:
        """Learn from a batch, or from none of it if a row is bad. Returns how many rewards counted.

        `arms` may be choices. For several goals, `rewards` is a list of dicts or an array [row, goal].
        """
        with self._session(write=True) as state:
            return choices.update_many(state, self._ledger, arms, rewards, ids, contexts)

    @classmethod
    def from_log(cls, log: Any, arm: str = "arm", reward: str = "reward", **options: Any) -> "Bandit":
        """A bandit that has learned from past decisions: a table's path, a data frame or a dict of columns.

        `arm`, `reward` and `context` name its columns; with `goals`, each goal's column has the goal's name. `decimal`
        and `sheet` are for reading the file, and the other options are `Bandit`'s. `arms` are the log's by default.
        """
        return cls._started(*starting.from_log(log, arm, reward, options), options)

    @classmethod
    def from_totals(cls, totals: Any, arm: str = "arm", reward: str = "reward", **options: Any) -> "Bandit":
        """A bandit that starts from each arm's count and sum of rewards, as `{"a": (1000, 26), "b": (1000, 20)}`.

        Unless rewards are 0 or 1, their standard deviation comes third. With `goals`, each arm has a dict by goal.
        A table will do too, as for `from_log`, with the columns `arm`, "count", `reward` and perhaps "reward_sd".
        """
        return cls._started(*starting.from_totals(totals, arm, reward, options), options)

    @classmethod
    def _started(cls, arms: Sequence[Arm], teach: Callable[[BanditState], None], options: dict[str, Any]) -> "Bandit":
        if (store := options.get("store")) is not None and Path(store).expanduser().exists():
            raise InputError(f"{store} exists already, and the past could count twice in it.")
        bandit = cls(arms, **options)
        with bandit._session(write=True) as state:
            teach(state)
            state.prefer_estimates()
        return bandit

    def add_arm(self, arm: Arm) -> None:
        with self._session(write=True) as state:
            self._reconfigure(state.config.changed(arms=(*state.arms, arm)))

    def remove_arm(self, arm: Arm) -> None:
        """Drop an arm and its estimates. Rewards that arrive for it later are refused."""
        with self._session(write=True) as state:
            at, least = state.position(arm), state.config.min_share
            if isinstance(least, dict):
                least = {other: share for other, share in least.items() if other != arm}
            self._reconfigure(state.config.changed(arms=state.arms[:at] + state.arms[at + 1 :], min_share=least))

    def configure(self, **settings: Any) -> None:
        """Change any setting but the arms, goals and context, keeping what was learned."""
        for name in settings.keys() - set(_CHANGEABLE):
            raise UnknownName(f"{name} cannot be changed. These can: {', '.join(_CHANGEABLE)}.")
        with self._session(write=True) as state:
            self._reconfigure(state.config.changed(**settings))

    @property
    def explorer(self) -> Explorer:
        return self._config().explorer

    @explorer.setter
    def explorer(self, explorer: Explorer) -> None:
        self.configure(explorer=explorer)

    @property
    def arms(self) -> list[Arm]:
        return list(self._config().arms)

    @property
    def goals(self) -> list[str]:
        return list(self._config().goals)

    @property
    def features(self) -> dict[Any, str | None]:
        """The context's features by name or position: "number", "category", or None until the first is seen."""
        with self._session() as state:
            return state.contextual.encoder.kinds() if state.contextual else {}

    @property
    def seed(self) -> int:
        return self._state.seed

    @property
    def counts(self) -> dict[Arm, int]:
        """The number of rewards that have been counted, by arm; of several goals, that of the one with the most."""
        with self._session() as state:
            return dict(zip(state.arms, state.counts.astype(int).tolist(), strict=True))

    @property
    def values(self) -> dict[Arm, Any]:
        """The estimates by arm, in the rewards' own units; with named goals, each is a dict by goal."""
        with self._session() as state, state.completed():
            return state.by_arm(state.tables[:, VALUE] + state.tables[:, COMPENSATION])

    def predict(self, context: Any) -> dict[Arm, Any]:
        """Like `values`, for one context."""
        with self._session() as state:
            if (policy := state.contextual) is None:
                raise InputError("This bandit takes no context, so its estimates are just its values.")
            return state.by_arm(policy.predicted(policy.encoder.row(state.checked_context(context))[None])[0, MEANS])

    def shares(self, available: Iterable[Arm] | None = None, context: Any = None) -> dict[Arm, float]:
        """Each arm's chance at the next choice. Nothing is drawn. Without its `context`, the mean over recent ones."""
        with self._session() as state:
            shares = state.shares(state.mask(available), None if context is None else state.checked_context(context))
            return dict(zip(state.arms, shares.tolist(), strict=True))

    def difference(self, arm: Arm, other: Arm, goal: str | None = None) -> Interval:
        """The mean reward of `arm` minus that of `other`, with a 95% interval that holds however often one looks."""
        with self._session() as state, state.completed():
            if reason := why_no_answer(state):
                raise InputError(reason)
            if not (goal in state.config.goal_names or (goal is None and state.one_goal)):
                raise unknown("goal", goal, state.config.goal_names)
            if state.position(arm) == state.position(other):
                return Interval(0.0, 0.0, 0.0)
            at = 0 if goal is None else state.config.goal_names.index(goal)
            return in_own_units(state.signs[at], *leads(state, at, state.position(arm))[:, state.position(other)])

    def status(self) -> Status:
        """Counts, shares, estimates and their intervals, what is waiting, and whether one can stop."""
        with self._session() as state:
            return Status.of(state, self._ledger)

    def history(self, rewarded: bool = False) -> list[dict[str, Any]]:
        """The store's log: each choice's id, time, arm, probability and reward so far, and any context and key.

        With `rewarded`, only the choices whose rewards are all there and final.
        """
        if self._store is None:
            raise InputError("Only a bandit with a store logs its choices.")
        with self._session() as state:
            return history(state, self._store.history(), rewarded)

    def __enter__(self) -> "Bandit":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        config = self._state.config
        return f"<Bandit with {len(config.arms)} arms, {label(config.explorer)}, seed {self.seed}>"

    def _config(self) -> BanditConfig:
        with self._session() as state:
            return state.config
