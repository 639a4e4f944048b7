"""A store's log of choices, as users see it."""

from collections.abc import Sequence
from typing import Any

from .ledger import ChoiceRecord, Key
from .state import CLOSED, BanditState


def history(
    state: BanditState, logged: Sequence[tuple[ChoiceRecord, float, Key | None]], rewarded: bool
) -> list[dict[str, Any]]:
    """A dict for each choice. It has a context if the bandit takes one, and a key if any choice had one."""
    config, rows = state.config, []
    keyed = any(key is not None for *_, key in logged)
    for record, probability, key in logged:
        reward, context = record.rewards, record.context
        final = reward and None not in reward and (config.window is None or record.id <= state.counters[CLOSED])
        if final or not rewarded:
            row = {"id": record.id, "time": record.time, "arm": record.arm, "probability": probability}
            row["reward"] = reward and (dict(zip(config.goals, reward, strict=True)) if config.goals else reward[0])
            if isinstance(config.context, tuple):
                context = dict(zip(config.context, context, strict=True))
            rows.append(row | ({"context": context} if config.context else {}) | ({"key": key} if keyed else {}))
    return rows


def flattened(row: dict[str, Any], goals: Sequence[str] = ()) -> dict[str, Any]:
    """A row of the history with a column for each goal and feature. Unnamed features are called x0, x1 and so on."""
    flat = {name: value for name, value in row.items() if name not in ("reward", "context")}
    reward, context = row.get("reward"), row.get("context") or {}
    if isinstance(reward, dict) or goals:
        parts = [reward or dict.fromkeys(goals)]
    else:
        parts = [{"reward": reward}] if "reward" in row else []
    for part in *parts, context if isinstance(context, dict) else {f"x{at}": each for at, each in enumerate(context)}:
        for name, value in part.items():
            while name in flat:  # a feature may well be called "time"
                name += "_"
            flat[name] = value
    return flat
