"""The life of a choice: it is drawn, its rewards arrive, and they are counted, at once or when its window closes.

Each function checks all that it is given before it changes anything.
"""

import copy
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from ...errors import InputError, WrongType
from ..arms import Arm
from ..exploring.estimates import REPEATS, WAITING
from .ledger import Assignment, ChoiceRecord, Key, Ledger, MemoryLedger
from .rewards import Rewards
from .state import CLOSED, LATE, UNWINDOWED, BanditState


class Choice(NamedTuple):
    """`probability` is the chance with which `arm` was drawn. Ids count up from 1, and none is ever used twice."""

    arm: Arm
    probability: float
    id: int


def choose(
    state: BanditState, ledger: Ledger, now: float, available: Iterable[Arm] | None, context: Any, key: Any
) -> Choice:
    legal, context = state.mask(available), state.checked_context(context)
    if key is None:
        at, probability = state.draw(legal, context)
    else:
        at, probability = _draw_for(key := _name("key", key), state, ledger, legal, context)
    arm, id = state.arms[at], ledger.issued + 1
    offered = [state.arms[each] for each in np.flatnonzero(legal)] if state.contextual and len(legal) else None
    ledger.issue(ChoiceRecord(id, now, arm, context, offered), probability, key)
    return Choice(arm, probability, id)


def _draw_for(key: Key, state: BanditState, ledger: Ledger, legal: np.ndarray, context: Any) -> tuple[int, float]:
    """The key's own arm. While that is not available another is drawn, and if it is removed the key gets a new one."""
    held = ledger.assignment(key)
    if held is None or held.arm not in state.index:
        at, probability = state.draw(legal, context)
        ledger.assign(key, Assignment(state.arms[at], probability, 1))
        return at, probability
    at = state.index[held.arm]
    if len(legal) and not legal[at]:
        return state.draw(legal, context)
    ledger.assign(key, held._replace(visits=held.visits + 1))
    state.tables[:, WAITING, at] += 1
    state.tables[:, REPEATS, at] += 2 * held.visits
    return at, held.probability


def update(state: BanditState, ledger: Ledger, arm: Arm, reward: Any, id: Any, event: Any, context: Any) -> bool:
    """Whether the reward counted, or will when its window closes."""
    if event is not None:
        if state.config.window is None:
            raise InputError("Rewards can be added up under event= only while a window is open: give window=.")
        event = _name("event", event)
    at, record = _locate(state, ledger, arm, id, context)
    rewards = state.rewards.one(reward, id is not None)
    if id is None:
        state.record(at, rewards, context=state.checked_context(context))
        return True
    if not _keeps_bits(ledger):
        return _receive(state, ledger, record, at, rewards, event)
    rewards = ledger.unclaimed(int(id), rewards)
    state.record(at, rewards, ledger.issued - int(id))
    return rewards.count(None) < len(rewards)


def _keeps_bits(ledger: Ledger) -> TypeGuard[MemoryLedger]:
    return type(ledger) is MemoryLedger and ledger.records is None


def update_many(state: BanditState, ledger: Ledger, arms: Any, rewards: Any, ids: Any, contexts: Any) -> int:
    arms, given_ids = _rows("arms", arms), ids is not None
    ids = _rows("ids", ids) if given_ids else [None] * len(arms)
    with_ids = given_ids or Choice in set(map(type, arms))
    matrix = state.rewards.many(rewards if hasattr(rewards, "__array__") else _rows("rewards", rewards), with_ids)
    if not len(arms) == len(matrix) == len(ids):
        counts = f"{len(arms)} arms, {len(matrix)} rewards and {len(ids) * given_ids} ids"
        raise InputError(f"The batch has {counts}; each row needs its own.")
    if not (with_ids or state.config.window or state.contextual or contexts is not None):
        state.record_many(np.fromiter(map(state.position, arms), np.int64, len(arms)), matrix)
        return len(arms)

    contexts = [None] * len(arms) if contexts is None else _rows("contexts", contexts)
    if len(contexts) != len(arms):
        raise InputError(f"The batch has {len(arms)} arms and {len(contexts)} contexts; each row needs its own.")
    rows = []
    for arm, sent, id, context in zip(arms, matrix.tolist(), ids, contexts, strict=True):
        arm, id = (arm.arm, arm.id) if type(arm) is Choice else (arm, id)
        if any(each != each for each in sent):
            sent = {goal: each for goal, each in zip(state.config.goals, sent, strict=True) if each == each}
            state.rewards.one(sent, id is not None)
        _locate(state, ledger, arm, id, context)
        rows.append((arm, sent[0] if state.one_goal else sent, id, None, context))
    checked_contexts(state, [context for _, _, id, _, context in rows if id is None])
    return sum(update(state, ledger, *row) for row in rows)


def checked_contexts(state: BanditState, contexts: Sequence[Any]) -> list[Any]:
    """The first context settles which features are categories, so the others are checked as if it had come."""
    if not state.contextual:
        return [state.checked_context(context) for context in contexts]
    encoder = copy.deepcopy(state.contextual.encoder)
    if contexts and encoder.names:
        encoder.admit(encoder.checked(contexts[0]))
    return [encoder.checked(context) for context in contexts]


def close_windows(state: BanditState, ledger: Ledger, now: float) -> None:
    """Count each choice whose window has closed, with what it has received and the missing values for the rest.

    Nothing is counted earlier: quick answers are not like slow ones, and would bias the estimates.
    """
    assert state.config.window is not None
    for record in ledger.after(int(state.counters[CLOSED])):
        if now < record.time + state.config.window:
            break
        state.counters[CLOSED], at = record.id, state.index.get(record.arm)
        if at is not None:
            sent = record.rewards or [None] * len(state.signs)
            final = [
                missing if each is None else each for each, missing in zip(sent, state.config.missing, strict=True)
            ]
            if record.id > state.counters[UNWINDOWED]:
                due = final
            else:  # what was sent has been counted, and so may the rest have been, by arm alone
                waits = state.tables[:, WAITING, at] > 0
                due = [final[goal] if each is None and waits[goal] else None for goal, each in enumerate(sent)]
            state.record(at, due, context=record.context, available=record.available)
            for goal, reward in enumerate(final):
                if reward is None:
                    state.tables[goal, WAITING, at] = max(state.tables[goal, WAITING, at] - 1, 0)
            record.rewards = final
        ledger.save(record, finished=True)


def _locate(state: BanditState, ledger: Ledger, arm: Arm, id: Any, context: Any) -> tuple[int, ChoiceRecord | None]:
    """The arm's position, and the choice if there is an id and it is still remembered."""
    if id is None:
        if state.config.window is not None:
            raise InputError("With a window, a reward needs its choice or id; that choice would count as 0 otherwise.")
        return state.position(arm), None
    if context is not None:
        raise InputError("A choice's context is remembered, so give context= only with a reward that has no id.")
    record = ledger.find(id)
    if record is None:
        if arm is None and _keeps_bits(ledger):
            raise InputError("This bandit keeps no record of its choices: give the arm as well as the id.")
        return -1 if arm is None else state.position(arm), None
    if arm is not None and arm != record.arm:
        state.position(arm)
        raise InputError(f"Choice {id} was for {record.arm!r}, not {arm!r}.")
    return state.position(record.arm), record


def _receive(
    state: BanditState, ledger: Ledger, record: ChoiceRecord | None, at: int, rewards: Rewards, event: Key | None
) -> bool:
    if state.config.window is not None:
        if record is None or record.id <= state.counters[CLOSED]:
            state.counters[LATE] += 1
            return False
        if record.id > state.counters[UNWINDOWED]:
            return _hold(state, ledger, record, rewards, event)
    if record is None:
        return False
    if record.rewards is None:
        record.rewards = new = rewards
    else:
        new = [reward if had is None else None for reward, had in zip(rewards, record.rewards, strict=True)]
        if new.count(None) == len(new):
            return False
        record.rewards = [had if reward is None else reward for reward, had in zip(new, record.rewards, strict=True)]
    ledger.save(record, None not in record.rewards)
    state.record(at, new, ledger.issued - record.id, record.context, record.available)
    return True


def _hold(state: BanditState, ledger: Ledger, record: ChoiceRecord, rewards: Rewards, event: Key | None) -> bool:
    """Add to the choice's totals whatever has not come under this event before."""
    totals, events = list(record.rewards or [None] * len(rewards)), record.events or []
    new = [[goal, event] for goal, reward in enumerate(rewards) if reward is not None and [goal, event] not in events]
    for goal, reward in enumerate(rewards):
        if reward is not None and [goal, event] in new:
            totals[goal] = state.rewards.number((totals[goal] or 0.0) + reward, "sum of a choice's rewards")
    if new:
        record.rewards, record.events = totals, events + new
        ledger.save(record, finished=False)
    return bool(new)


def _name(what: str, given: Any) -> Key:
    if isinstance(given, str):
        return str(given)
    if isinstance(given, numbers.Integral) and not isinstance(given, bool) and abs(int(given)) < 2**63:
        return int(given)
    raise WrongType(f"{what} must be text or a whole number below 2⁶³, not {given!r}.")


def _rows(name: str, given: Any) -> list[Any]:
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise WrongType(f"{name} must be a list with an entry per row, not {given!r}.")
    if hasattr(given, "columns"):  # a data frame
        return given.to_dict("records")  # type: ignore[attr-defined]
    return given.tolist() if hasattr(given, "tolist") else list(given)
