"""A population in mid-run as named arrays, from which it goes on exactly as it would have."""

from dataclasses import replace

import numpy as np

from ..io.archives import Arrays, part_of, within
from .lives import Lives
from .mind import Lottery, Mind
from .population import Population

_PHASE = "learning", "exploring", "tallying"


def snapshot(population: Population) -> Arrays:
    flags = [*(getattr(population, flag) for flag in _PHASE), population.design.masked]
    arrays = {"radix": population.radix, "flags": np.array(flags)}
    for name in Mind._fields[:-1]:
        array = getattr(population.minds, name)
        arrays |= within(name, {f: array[f] for f in array.dtype.names}) if array.dtype.names else {name: array}
    return arrays | within("lottery", population.minds.lottery._asdict())


def restore(population: Population, arrays: Arrays) -> None:
    """Into a new population of the same design and settings."""
    if arrays["radix"].shape != population.radix.shape or len(arrays["stream"]) != len(population.runs):
        raise ValueError("its tables do not fit this run")
    *phase, masked = arrays["flags"].tolist()
    vars(population).update(zip(_PHASE, phase, strict=True))
    population.radix, population.design = arrays["radix"], replace(population.design, masked=masked)
    tables = {name: arrays[name].copy() for name in Mind._fields if name in arrays}
    population.minds = population.minds._replace(**tables, lottery=Lottery(**part_of("lottery", arrays)))
    for name in "run", "voices", "tally":
        for field, values in part_of(name, arrays).items():
            getattr(population.minds, name)[field] = values


def snapshot_lives(lives: Lives) -> Arrays:
    return snapshot(lives.population) | {"world states": lives.bodies.states, "world streams": lives.bodies.streams}


def restore_lives(lives: Lives, arrays: Arrays) -> None:
    restore(lives.population, arrays)
    lives.bodies.states[:], lives.bodies.streams[:] = arrays["world states"], arrays["world streams"]
