"""Best responses from several actor-critics, which take turns to act."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...core.learner import Focus, Learner
from ...core.policy import CompiledPolicy, Policy
from ...core.scores import Score
from ...core.scoring import Counter
from ...core.settings import Settings
from ...core.spec import Spec
from ...core.transitions import Transitions
from ...io.archives import fill
from .balancing import Balance
from .gradient import Rates
from .heads import Heads
from .policy import ActorPolicy

REQUESTS = 3  # as many as the compromise makes in a round
# Half or twice the step sizes do about as well. A lower barrier or bonus learns finer policies; a higher explores more.
RATES = Rates(actor=11.0, critic=0.025, barrier=0.015, trace=0.8, bonus=2.5)
_LAST_STEP_SIZE = 0.05  # of the actor's first. The barrier falls to nothing, and the bonus twice as fast.
_OPEN_ENDED = 0.25  # of each, in a run of no set length
_OWN, _BALANCED = 0.5, 0.35  # shares of the turns: for the goals alone, and for the head whose weights move
_SHARED = 2e6  # steps × heads, up to which all heads learn from each one's steps; later that costs more than new steps
_TURNS, _SHORTEST_TURN, _LONGEST_TURN = 100, 32, 2048  # turns for each head, and their steps
# Steps between updates are a share of all so far: few while the policy changes fast, and later enough to hide Python.
_STRETCH_SHARE, _SHORTEST_STRETCH, _LONGEST_STRETCH = 1e-3, 16, 512
_PATIENCE = 10_000  # steps that a turn waits for the end of an episode that has no time limit
_KEPT = "steps", "start", "acting", "turn_left", "unscaled"


class ActorCritic(Learner):
    """A linear actor-critic (Sutton and Barto, 2018, chapter 13) for each weighting; `gradient` has the formulas.

    There is a head for each goal alone and, if there are several goals, one whose weights move as `Balance` says and
    one for each request. Its policies draw their actions, so they do not get stuck where the senses show too little.

    It learns only from actions that one of its heads drew, since it knows the chances of no others.
    """

    learning_share = 0.8  # of the budget: the compromise only measures after that
    units: np.ndarray  # as in `Focus`

    def __init__(self, spec: Spec, settings: Settings, run: int = 0) -> None:
        super().__init__(spec, settings, run)
        self.heads, self.steps = Heads(spec, heads_for(spec)), 0
        self.waiting: list[tuple[Transitions, np.ndarray]] = []  # steps not yet learned from, and their chances
        self._start()

    def explore(self, observation: np.ndarray, legal: np.ndarray | None) -> int:
        return self.heads.choose(self.acting, observation, legal, self.stream)

    def compiled(self, age: int = 0) -> CompiledPolicy:
        return self.heads.compiled(self.acting, self.stream, self._stretch())

    def update(self, transitions: Transitions) -> None:
        self.steps += transitions.steps
        chances = self.heads.chances_of(transitions.action)
        if chances is None:
            self._catch_up()
            return
        ended = bool(transitions.terminated[-1] or transitions.truncated[-1])
        self.heads.episodic |= ended and not self.spec.life
        self.turn_left -= transitions.steps
        due = ended or transitions.steps > 1 or len(self.waiting) + 1 >= self._stretch()
        self.waiting.append((transitions if due else transitions.copy(), chances))
        if due:
            self._catch_up()
            overdue = self.turn_left < -(self.spec.max_steps or _PATIENCE)
            if self.turn_left <= 0 and (ended or overdue or not self.heads.episodic):
                self._next_turn()

    def end_episode(self) -> None:
        self.heads.episodic, self.heads.choices.filled[0] = True, 0
        self._catch_up()
        self.counter.statistics.drop_episode()

    def focus(self, focus: Focus) -> None:
        """Each request starts again from the balanced head, and so shows which way that can move."""
        goals, self.units = len(self.units), focus.units.copy()
        if goals == 1:
            return
        self.unscaled = int(bool(focus.scale and np.all(focus.scale.undetermined)))
        if focus.scale and not self.unscaled:
            self.balance.aim(focus.scale, focus.units)
        self.heads[goals].weights[:] = self.balance.weights() if self.balance.units.all() else focus.weights[0]
        for number, weights in enumerate(focus.weights[:REQUESTS], goals + 1):
            self.heads.copy_into(number, goals)
            self.heads[number].weights[:] = weights

    def best_response(self, weights: np.ndarray) -> Policy:
        """From the head whose weights are nearest."""
        shares = np.array([weights, *(head.weights for head in self.heads.heads)]) * self.units
        shares /= np.maximum(np.abs(shares).sum(axis=1, keepdims=True), np.finfo(float).tiny)
        nearest = int(np.abs(shares[1:] - shares[0]).sum(axis=1).argmin())
        return ActorPolicy.of(self.heads, nearest, greedy=self.settings.lottery is False)

    def proposals(self) -> Sequence[Policy]:
        """The balanced head, with and without drawing. If the result may not draw, each goal's best still may."""
        goals = len(self.units)
        balanced = ActorPolicy.of(self.heads, min(goals, len(self.heads) - 1), greedy=False)
        if self.settings.lottery is False:
            return [balanced.made_greedy()] * (goals > 1) + [ActorPolicy.of(self.heads, g, False) for g in range(goals)]
        return [balanced] * (goals > 1) + [balanced.made_greedy()]

    def change_goals(self, spec: Spec, settings: Settings, kept: Sequence[int | None]) -> None:
        self._catch_up()
        shared = [min(len(self.units), len(self.heads) - 1)] * (heads_for(spec) - len(kept))
        self.heads, self.spec, self.settings = self.heads.with_goals(spec, kept, [*kept, *shared]), spec, settings
        self._start()

    def state(self) -> dict[str, Any]:
        parts = {"heads": self.heads.state(), "balance": self.balance._asdict()}
        waiting = [[steps._asdict(), chances] for steps, chances in self.waiting]
        return super().state() | parts | {"waiting": waiting, "counted": self.counter.statistics._asdict()}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.heads = Heads.from_state(self.spec, len(self.heads), state["heads"])
        vars(self).update({name: int(state[name]) for name in _KEPT})
        self.stream[:], self.units[:], self.turns[:] = state["stream"], state["units"], state["turns"]
        for name, array in self.balance._asdict().items():
            array[:] = state["balance"][name]
        fill(self.counter.statistics.counts, state["counted"]["counts"])
        fill(self.counter.statistics.sums, state["counted"]["sums"])
        self.waiting = [(_checked(self.spec, steps), np.full(1, chances)) for steps, chances in state["waiting"]]

    def _start(self) -> None:
        """With these goals, for what is left of the budget."""
        goals = len(self.spec.goals)
        self.balance, self.counter = Balance.zeros(goals), Counter(self.spec)
        self.units, self.turns, self.start, self.acting = np.ones(goals), np.zeros(len(self.heads)), self.steps, 0
        self.unscaled = 0  # whether no goal's best can yet be told from random, so that there is nothing to balance
        for number, head in enumerate(self.heads.heads):
            head.weights[:] = np.arange(goals) == number if number < goals else 1
        self._next_turn()

    def _catch_up(self) -> None:
        if not self.waiting:
            return
        parts, chances = zip(*self.waiting, strict=True)
        steps, heads, self.waiting = Transitions.joined(parts) if len(parts) > 1 else parts[0], self.heads, []
        pupils = range(len(heads)) if heads.steps.sum() * len(heads) < _SHARED else [self.acting]
        goals, rates = self.spec.goals, self._rates()
        pupils = [number for number in pupils if number >= len(goals) or not goals[number].frozen]
        heads.learn(steps, np.concatenate(chances), self.acting, dict.fromkeys(pupils, rates))
        if self.acting == len(goals):
            self.counter.count(steps)

    def _rates(self) -> Rates:
        """They fall over the budget, so that noise, the barrier and the bonus leave no trace in the result."""
        done, budget = self.steps - self.start, (self.settings.steps or 0) - self.start
        left = early = _OPEN_ENDED
        if done <= budget:
            left, early = (max(1 - speed * done / (self.learning_share * budget), 0) for speed in (1, 2))
        actor = RATES.actor * max(left, _LAST_STEP_SIZE)
        return RATES._replace(actor=actor, barrier=RATES.barrier * left, bonus=RATES.bonus * early)

    def _stretch(self) -> int:
        return int(min(max(self.steps * _STRETCH_SHARE, _SHORTEST_STRETCH), _LONGEST_STRETCH))

    def _next_turn(self) -> None:
        """It goes to the head that is furthest behind its share."""
        goals, statistics, episodic = len(self.units), self.counter.statistics, self.heads.episodic
        if self.balance.units.all() and statistics.counts["episodes" if episodic else "steps"][0]:
            self.balance.move(Score.of(statistics).mean(episodic)[:-1])
            self.heads[goals].weights[:] = self.balance.weights()
        statistics.clear()
        statistics.drop_episode()
        shares = [_OWN / goals] * goals + [_BALANCED, *[(1 - _OWN - _BALANCED) / REQUESTS] * REQUESTS] * (goals > 1)
        self.acting = int(((self.turns + 1) / shares)[: goals if self.unscaled else None].argmin())
        self.turns[self.acting] += 1
        if self.unscaled:  # the others are not owed the turns that they sit out
            self.turns[goals:] += np.array(shares[goals:]) / _OWN
        length = (self.settings.steps or self.steps) / (_TURNS * len(shares))
        self.turn_left = int(min(max(length, _SHORTEST_TURN), _LONGEST_TURN))


def heads_for(spec: Spec) -> int:
    return len(spec.goals) + (1 + REQUESTS) * (len(spec.goals) > 1)


def _checked(spec: Spec, stored: Mapping[str, np.ndarray]) -> Transitions:
    """One step from a file, in arrays whose shapes compiled code can trust."""
    step = Transitions.zeros(spec, 1, masked=True)
    for name, array in step._asdict().items():
        if stored[name].size:
            array[:] = stored[name]
    if not 0 <= step.action[0] < spec.actions.count:
        raise ValueError("one of its actions does not exist")
    return step
