"""Counting what each goal gets: discounted returns where episodes end, and reward per step where they do not."""

from ..jit.compiling import compiled
from .mind import Desk, Mind


@compiled
def count_step(mind: Mind, desk: Desk, ended: bool) -> None:
    run = mind.run[0]
    run.tallied += 1
    for goal in range(len(desk.rewards)):
        tally, reward = mind.tally[goal], desk.rewards[goal]
        tally.running += tally.discount * reward
        tally.discount = tally.discount * tally.gamma if tally.discount > 1e-100 else 0.0  # denormals are slow
        tally.undiscounted += reward
        tally.stretch += reward
        if run.tallied & (run.stretch - 1) == 0:
            tally.stretch_squares += tally.stretch**2
            tally.stretch = 0.0
        if ended:
            if run.episodes == 0:
                tally.first = tally.running
            tally.total += tally.running - tally.first
            tally.squares += (tally.running - tally.first) ** 2
            tally.running, tally.discount = 0.0, 1.0
    run.episodes += ended


@compiled
def count_obeyed(mind: Mind, desk: Desk, action: int) -> None:
    leader = mind.run[0].leader
    for voice in range(len(desk.best)):
        mind.voices[voice].obeyed += voice == leader if leader >= 0 else desk.values[action, voice] == desk.best[voice]
