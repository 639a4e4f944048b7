"""Turning what version 1 of the files holds into what version 2 does. Only reading a file comes here."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..core.settings import Settings
from ..core.spec import Spec
from ..core.statistics import Statistics
from ..io.archives import Arrays
from ..learners.hashing import entries_of, hash_table
from ..learners.tabular.weighted import WEIGHTINGS

_MODEL_STATUS = (  # the whole numbers of a model's record, which came after two real ones
    *("max_steps", "episodic", "states", "steps", "state", "age", "leg_end", "plan", "follow_until", "on_trial"),
    *("reviews", "review_at", "regoaled_at", "refreshed_at", "searched_at", "vast", "waypoint", "next_route", "home"),
)
_CONTEST_BANKS = 5
_EXPLORING = 2  # the compromise's phase


def part_of(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    return {name.removeprefix(f"{prefix}."): array for name, array in arrays.items() if name.startswith(f"{prefix}.")}


def migrate_policy(stored: Mapping[str, Any], arrays: Arrays) -> dict[str, Any]:
    """Every policy was a set of tables, with a lottery over plans or over weightings of banks of values."""
    design, lottery, (states, ends_seen) = stored["design"], part_of("lottery", arrays), arrays["counts"].tolist()
    sizes = [sense["size"] for sense in design["senses"]]
    spec = {name: design[name] for name in ("tilings", "scored", "masked")} | {
        "layout": stored["observation"],
        "sizes": sizes if sizes and all(sizes) else None,
        "episodic": ends_seen > 0,
        "grid": arrays["grid"],
    }
    shared = {name: arrays[name] for name in ("w", "index", "masks", "radix", "blank", "dense")}
    shared |= {"method": stored["method"]["name"], "own_method": stored["method"]["own"], "masked": design["masked"]}
    if design["planned"]:
        members = _plans(arrays, lottery)
    else:
        overall = [seat["strength"] * (-1 if seat["minimize"] else 1) for seat in design["seats"]]
        weights = lottery["weights"] if shared["method"] == "compromise" else [np.array(overall, float)]
        members = [
            _tables(shared | {"q": arrays["q"][:, bank], "states": states}, each, rate)
            for bank, each, rate in zip(lottery["banks"], weights, lottery["whims"], strict=True)
        ]
    mixing = {"shares": lottery["shares"], "distance": max(math.sqrt(lottery["plans"].shape[1]) / 2, 1.0)}
    contents = members[0] if len(members) == 1 else {"kind": "mixture", "parameters": mixing, "members": members}
    kept = {name: stored[name] for name in ("about", "findings", "seed", "run")}
    return contents | kept | {"spec": spec | {name: stored[name] for name in ("goals", "actions", "gamma")}}


def migrate_agent(spec: Spec, settings: Settings, run: int, arrays: Arrays) -> dict[str, Any]:
    """As `learner_state` gives it, from an agent's tables and what its compromise kept beside them."""
    tables, brain = part_of("tables", arrays), part_of("brain", arrays)
    seen = {"layout": spec.layout.described(), "grid": arrays["grid"], "tilings": int(tables["voices.tilings"].max())}
    if "now" in brain:
        learner = _modelling(spec, settings, run, tables, brain)
    else:
        learner = migrate_contest(spec, settings, run, tables, brain) if brain else migrate_batch(tables)
    return seen | {"warm": True, "learner": learner, "episodes": int(tables["run.ends_seen"][0, 0])}


def migrate_batch(tables: Arrays) -> dict[str, Any]:
    """As `Batch.state` gives it."""
    learners: dict[str, Any] = {name: tables[name] for name in ("stream", "q", "visits", "w", "lookup", "masks")}
    heads = {name: field for name, field in part_of("voices", tables).items() if name != "supplied"}
    learners |= {"run": part_of("run", tables), "heads": heads, "weights": tables["tally.weight"][:, :-1]}
    return {"radix": tables["radix"], "masked": bool(tables["flags"][-1]), "learners": learners}


def migrate_statistics(tables: Arrays) -> dict[str, Arrays]:
    counts = {"episodes": tables["run.episodes"], "steps": tables["run.tallied"], "batch": tables["run.stretch"]}
    return {
        "counts": counts,
        "sums": {name.replace("stretch", "batch"): sums for name, sums in part_of("tally", tables).items()},
    }


def migrate_contest(spec: Spec, settings: Settings, run: int, tables: Arrays, referee: Arrays) -> dict[str, Any]:
    """Its banks of values become the tabular learner's tables, and its members candidates."""
    goals, actions, batch = len(spec.goals), spec.actions.count, migrate_batch(tables)
    learners, steps, episodic = batch["learners"], int(tables["run.step"][0, 0]), bool(tables["run.ends_seen"][0, 0])
    banks = {name: tables[name].reshape(-1, _CONTEST_BANKS, actions) for name in ("q", "visits")}
    weights, rates = tables["lottery.weights"][0, goals - 1 :], tables["lottery.whims"][0, goals - 1 :]

    def table(bank: int) -> dict[str, Any]:
        own = {name: cells[:, bank].reshape(1, -1) for name, cells in banks.items()}
        own |= {"weights": weights[bank][None], "run": learners["run"] | {"random_rate": rates[bank]}}
        return batch | {"learners": learners | own}

    learner = {"tables": [table(bank) for bank in range(1 + WEIGHTINGS)], "usual": tables["voices.usual"][0, :-1, 1]}
    learner |= {"steps": steps, "episodic": int(episodic or spec.episodic)}
    rows, states = tables["run.used"][0, 0].tolist()
    shared = {
        "method": "compromise",
        "own_method": False,
        "w": np.zeros((0, 2)),
        "index": entries_of(tables["lookup"][0]),
        "masks": tables["masks"][0, : states * actions].reshape(-1, actions),
        "radix": tables["radix"],
        "blank": tables["voices.blank"][0],
        "dense": tables["voices.dense"][0],
        "states": states,
        "masked": batch["masked"],
    }
    members = []
    for number, each, rate in zip(*(referee[name][1:] for name in ("table", "weights", "whims")), strict=True):
        values = np.full((rows, actions), float(settings.explorer.initial))
        values[: len(referee[f"table{number}"])] = referee[f"table{number}"]
        members.append(_tables(shared | {"q": values}, each, rate))
    samples, length = np.vstack([referee["samples"], referee["retired"]]), int(tables["run.stretch"][0, 0])
    state = _compromise(spec, settings, run, "tabular", learner, steps, episodic, int(tables["run.age"][0, 0]))
    state["archive"], state["batch"] = _archive(spec, members, samples, length), length
    return state | {"round": int(referee["state"][1]), "leaning": referee["emphasis"][1]}


def _tables(parameters: Mapping[str, Any], weights: np.ndarray, rate: float) -> dict[str, Any]:
    return {"kind": "tabular", "parameters": {**parameters, "weights": weights, "random_rate": float(rate)}}


def _plans(arrays: Arrays, lottery: Arrays) -> list[dict[str, Any]]:
    """A state's values lay in a row for each goal. Where states were numbered as they were met, that was from 1."""
    radix, goals, hashed = arrays["radix"], len(arrays["radix"]) - 1, not arrays["dense"][-1]
    plans, entries = lottery["plans"][:, hashed:], arrays["index"]
    q = arrays["q"][goals:, 0][: plans.shape[1] * goals]
    q = q.reshape(-1, goals, q.shape[1]).transpose(0, 2, 1)
    own = entries[np.isin(entries[:, 0] + (radix[0, -1:] - radix[-1, -1:]), entries[:, 0])]  # the states' own keys
    masks = arrays["masks"][hashed:]
    shared = {"radix": radix[-1], "lookup": own, "hashed": hashed, "q": q, "chances": np.zeros((0, q.shape[1]))}
    shared |= {"masks": masks | ~masks.any(axis=1, keepdims=True), "actions": plans}
    return [
        {"kind": "model-based", "parameters": shared | {"schedule": schedule, "weights": weights}}
        for schedule, weights in zip(lottery["schedule"], lottery["weights"], strict=True)
    ]


def _modelling(spec: Spec, settings: Settings, run: int, tables: Arrays, brain: Arrays) -> dict[str, Any]:
    """Its counts stay as they are, and the plans that it had on trial become candidates."""
    status = dict(zip(_MODEL_STATUS, brain["now"].view(np.int64)[2:].tolist(), strict=True)) | {"follow_until": 0}
    seen = {name: brain[name] for name in ("pairs", "moments", "starts", "staleness", "edges", "lookup")}
    lookup, goals, actions = hash_table(entries_of(tables["lookup"][0])), len(spec.goals), spec.actions.count
    learner: dict[str, Any] = {name: brain[name] for name in ("stream", "trail", "routes", "weights", "units")}
    learner |= {"status": status, "seen": seen, "lookup": lookup, "plans": np.zeros((0, 0), np.int32)}
    learner["imitated"] = np.zeros((0, 3), np.int64)
    shared = {"radix": tables["radix"][-1], "lookup": entries_of(lookup), "hashed": True, "weights": np.ones(goals)}
    shared |= {
        "q": np.zeros((0, actions, goals)),
        "chances": np.zeros((0, actions)),
        "masks": np.zeros((0, actions), bool),
    }
    members, samples = [], np.zeros((1 + len(brain["tallies"]), 2, 3, goals))
    for number, (count, *sums) in enumerate(brain["tallies"]):
        plan = {"actions": brain[f"plans_{number}"], "schedule": brain[f"schedule_{number}"]}
        members.append({"kind": "model-based", "parameters": shared | plan})
        means = np.divide(sums[:goals], max(count, 1))
        samples[1 + number, 1] = np.full(goals, count), means, np.maximum(sums[goals:] - count * means**2, 0)
    state = _compromise(
        spec, settings, run, "model-based", learner, status["steps"], bool(status["episodic"]), status["age"]
    )
    return state | {"archive": _archive(spec, members, samples, state["batch"]), "round": status["reviews"]}


def _compromise(
    spec: Spec, settings: Settings, run: int, name: str, learner: Any, steps: int, episodic: bool, age: int
) -> dict[str, Any]:
    """As `Compromise.state` gives it, about to measure chance again, and then to start a round."""
    from ..compromise.learner import Compromise

    fresh = Compromise(spec, settings, run).state()
    now = {"steps": steps, "episode_start": steps - age, "turn_start": steps, "turn_ends": steps + fresh["turn_ends"]}
    episodic |= spec.episodic
    return (
        fresh
        | now
        | {
            "learner_name": name,
            "learner": learner,
            "episodic": episodic,
            "counting": fresh["counting"] and not (episodic and age),
            "phase": _EXPLORING,
        }
    )


def _archive(spec: Spec, members: list[dict[str, Any]], samples: np.ndarray, batch: int) -> dict[str, Any]:
    """`samples[candidate, (per step, discounted), (count, mean, squared deviations), goal]` has chance's first."""
    chance, candidates = {"kind": "constant", "parameters": {"action": -1}}, []
    for number, ((batches, rate, spread), (episodes, mean, squares)) in enumerate(samples):
        counted = Statistics.zeros(np.r_[spec.gammas, spec.gamma], batch=batch)
        sums, whole = counted.sums[:-1], int(batches[0])
        counted.counts["episodes"], counted.counts["steps"] = episodes[0], whole * batch
        sums["first"], sums["squares"] = mean, squares
        sums["undiscounted"], sums["batch_squares"] = rate * whole * batch, (spread + whole * rate**2) * batch**2
        policy = members[number - 1] if 0 < number <= len(members) else chance
        candidates.append({"policy": policy, "stream": np.array([number], np.uint64), "age": 0} | counted._asdict())
    return {
        "candidates": candidates,
        "starts": [[] for _ in candidates],
        "rounds": [min(number, 1) for number in range(len(candidates))],
        "requests": [],
        "firsts": [],
        "retired": list(range(1 + len(members), len(candidates))),
    }
