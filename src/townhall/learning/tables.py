"""What one run has learned, as named arrays that do not depend on how memory is laid out."""

import numpy as np

from .mind import Array, Lottery
from .population import Population, reindexed


def stored_tables(population: Population) -> dict[str, Array]:
    minds, rules, actions = population.minds, population.rules(), population.design.actions
    (rows, states), voices = minds.run["used"][0, 0], len(population.voices)
    values = minds.q[0, : rows * population.width]
    if population.together:
        values = values.reshape(-1, actions, voices).transpose(0, 2, 1)
    entries = minds.lookup[0]
    arrays = {
        "q": values.reshape(rows, population.banks, actions),
        "w": minds.w[0, : states * voices if rules.whole_w else rows],
        "index": entries[entries[:, 1] > 0],
        "masks": minds.masks[0, : states * actions].reshape(-1, actions),
        "radix": population.radix,
        "blank": minds.voices["blank"][0],
        "dense": minds.voices["dense"][0],
        "counts": np.array([states, minds.run["ends_seen"][0, 0]]),
    }
    arrays |= {f"lottery.{name}": part[0] for name, part in minds.lottery._asdict().items()}
    return {name: np.ascontiguousarray(array) for name, array in arrays.items()}


def restore_tables(population: Population, arrays: dict[str, Array]) -> None:
    """Into a new population of the same design. Compiled code trusts these numbers, so they are checked here."""
    design, voices, minds = population.design, len(population.voices), population.minds
    values, entries, (states, ends_seen) = arrays["q"], arrays["index"].astype(np.uint64), arrays["counts"]
    lottery = Lottery(*(arrays[f"lottery.{name}"] for name in Lottery._fields))
    members, dense = len(lottery.shares), arrays["dense"] > 0
    laid_out = minds.run["used"][0, 0]
    furthest = [*((sense.size or 1) - 1 for sense in design.senses), 1]
    sound = (
        values.shape[1:] == (population.banks, design.actions)
        and len(values) >= laid_out[0]
        and states >= laid_out[1]
        and np.array_equal(dense, minds.voices["dense"][0] > 0)
        and arrays["radix"].shape == population.radix.shape
        and (arrays["radix"].astype(float) @ furthest < [*[len(values)] * voices, states])[dense].all()
        and (arrays["blank"] < len(values)).all()
        and (entries[:, 1] < max(len(values), states)).all()
        and lottery.weights.shape == (members, voices)
        and lottery.banks.shape == (members,) == lottery.whims.shape == lottery.schedule.shape[:1]
        and _within(lottery.banks, population.banks)
        and _within(lottery.schedule, max(len(lottery.plans), 1))
        and (lottery.plans < design.actions).all()
    )
    if not sound:
        raise ValueError("its tables do not fit its description")
    population.radix, minds.voices["blank"] = arrays["radix"], arrays["blank"]
    minds.run["used"], minds.run["keys"], minds.run["ends_seen"] = (len(values), states), len(entries), ends_seen
    population.minds = population.with_lottery(lottery).minds._replace(
        lookup=reindexed(entries[None], 1 << (2 * len(entries)).bit_length())
    )
    population.grow(by=1)
    if population.together:
        values = values.reshape(-1, voices, design.actions).transpose(0, 2, 1)
    minds = population.minds
    minds.q[0, : values.size], minds.masks[0, : arrays["masks"].size] = values.ravel(), arrays["masks"].ravel()
    minds.w[0, : len(arrays["w"])] = arrays["w"]


def _within(numbers: Array, count: int) -> bool:
    return bool(numbers.size and numbers.min() >= 0 and numbers.max() < count)
