"""How the compromise spends its steps: rounds of learning and trials, a race among likely winners, and a test."""

from dataclasses import replace

import numpy as np

from ..core.baseline import advised
from ..core.learner import Learner
from ..core.mixture import Constant, steps_by_member
from ..core.preferences import Preferences
from ..core.settings import Settings
from ..core.spec import Spec
from ..core.statistics import BATCH
from ..learners.model_based.learner import ModelBasedLearner
from ..learners.model_based.model import MOSTLY_TRIED, Model
from ..learners.registry import new_learner
from ..learners.warm_up import WarmUp, needs_warm_up
from . import by_episodes, by_model
from .against_baseline import SLACK, bounds_of, floors_in_a_model, with_floors
from .archive import BASELINE, CHANCE, PERTURBED, Archive, Measurements
from .outcome import Outcome
from .solving import solve
from .trials import LEARNER, Trials

# Shares of the budget: measuring chance; each round; and where the rounds end, and then the race.
_OPENING, _ROUND, _ROUNDS_END, _RACE_END = 0.05, 0.1, 0.8, 0.9
_HEAT = 0.005  # of the budget: one measurement in the race
# Paired episodes judge a result sooner, so their race goes on for longer. New responses enter it until near its end.
_PAIRED_RACE_END, _REFINING_ENDS = 0.94, 0.91
_CONFIRMING_HEATS = 5  # at most, for a leader that is near a floor
# Shares of a round that go to trials: without a model; with one whose world is vast, or is still young; with any other.
_TRIALS, _FEW_TRIALS, _SHARPENING = 0.4, 0.15, 0.5
_CONSTANTS = 0.03  # of the budget, for trying constant actions
_MOST_CONSTANTS = 16
_BASELINE, _PERTURBED = 0.04, 0.06  # of the budget, at its start
_BASELINE_AGAIN = 0.08  # of each later round, since floors are only as good as its measurement
_CHANCE_AGAIN = 0.2  # of each round in one endless life, where a single stretch of chance may be a quiet or a busy one
_FIRST_ROUND = 2_000  # steps, in a run of no set length. Each later round is a third of the steps so far.
_LEAST_EXPLORING = 0.05  # of a round, however long such a run gets
_DECAY = 2 / 3  # the power of the steps by which that share falls: the steps spent exploring still grow without end
_TRIAL_TURNS, _EXPLOITING_TURNS = 4, 50
_SAMPLES = 1_500  # batch means in a whole budget, so that even a short trial holds several
_LIVES_IN_A_SAMPLE = 4  # at most. Steps of one life share its layout, so only longer samples are independent.
_APART = 10**9  # episodes: more than any candidate plays
_CANDIDATES = 2**21  # names their random streams

OPENING, TRYING, EXPLORING, RACING, JUDGING, FOLLOWING = range(6)


class Rounds(Trials):
    """`incumbents` holds the share of each candidate in the best result so far.

    `choice` is the result, once it has been made and is being judged: its members are then the incumbents.
    """

    def __init__(self, spec: Spec, settings: Settings, run: int = 0) -> None:
        super().__init__(spec, settings, run)
        warming = needs_warm_up(spec, settings)
        self.learner = WarmUp(spec, settings, run, new_learner) if warming else new_learner(spec, settings, run)
        self.start_over()

    def start_over(self) -> None:
        """Forget all that depends on which goals there are, apart from what the learner knows."""
        spec, steps = self.spec, self.settings.steps or 0
        self.preferences = self.stated = self.settings.preferences(spec.goals)
        self.floored = np.array(self.settings.floored(spec.names))
        self.given = self.settings.given(spec.goals)
        self.start, self.budget = self.steps, steps - self.steps if self.steps < _RACE_END * steps else 0
        longest = _LIVES_IN_A_SAMPLE * spec.life or BATCH
        batch = 1 << int(np.clip(np.log2((self.budget or 25 * _FIRST_ROUND) / _SAMPLES), 1, np.log2(longest)))
        self.archive = Archive(spec, batch, (self.seed, self.run, _CANDIDATES, self.steps))
        # A model holds only mean rewards, and so cannot tell how often a limit is broken.
        self.phase, self.round, self.solved_at, self.model_failed = OPENING, 0, 0, bool(self.stated.limited.any())
        self.leaning, self.leaned = self.preferences.priorities / self.preferences.priorities.sum(), CHANCE
        self.incumbents: dict[int, float] = {}
        self.choice: Outcome | None = None
        self.quotas, self.actor = {}, LEARNER
        self.next_turn()

    def next_phase(self) -> None:
        done = self.steps - self.start
        progress = done / self.budget if self.budget else np.inf
        if done:
            self.warm()
        self._set_floors()
        # A model gives chance's return itself, and random steps teach it less than its own exploring does.
        if (
            self.phase == OPENING
            and not self._has_model()
            and (left := (_OPENING * self.budget or _FIRST_ROUND / 2) - done) > 0
        ):
            self.set_quotas({CHANCE: min(left, self.learner.length) if isinstance(self.learner, WarmUp) else left}, 1)
        elif self.phase == OPENING and self.spec.baseline:
            steps, self.phase, self.incumbents = self.budget or 10 * _FIRST_ROUND, FOLLOWING, {BASELINE: 1.0}
            self.set_quotas({BASELINE: _BASELINE * steps, PERTURBED: _PERTURBED * steps}, _TRIAL_TURNS)
        elif self.phase == JUDGING:
            self._explore()
        elif (_PAIRED_RACE_END if self._races_in_pairs else _RACE_END) <= progress < 1 and not self.choice:
            self._judge()
        elif self.phase == EXPLORING:
            self._review()
        elif _ROUNDS_END <= progress < 1 and not self._has_model() and (measured := self.measurements()):
            refining = progress < _REFINING_ENDS
            if not (self._races_in_pairs and (self._confirm(measured) or (refining and self._refine()))):
                self._race(measured)
        else:
            self._explore()

    @property
    def pairs_episodes(self) -> bool:
        return bool(self.spec.baseline)

    def warm(self) -> Learner:
        self.learner = self.learner.warm()
        self.spec = self.archive.spec = self.learner.spec
        return self

    def measurements(self, steering: bool = False) -> Measurements | None:
        """To choose by or, if `steering`, to ask for responses by."""
        preferences = self.archive.steering(self.preferences) if steering else self.preferences
        return self.archive.measurements(self.episodic, preferences, *self.given)

    def baseline_bounds(self) -> np.ndarray | None:
        """`[(low, mean, high), goal]`, once the user's controller has been measured."""
        if not (self.spec.baseline and (score := self.archive.score(BASELINE)).samples(self.episodic) > 1):
            return None
        return bounds_of(score, self.episodic)

    def trusted_model(self, learner: Learner, tested: bool = True) -> Model | None:
        """The learner's model, unless it has none or real episodes have contradicted it."""
        if not isinstance(learner, ModelBasedLearner) or self.model_failed:
            return None
        model = learner.model()
        return None if tested and by_model.contradicted(learner, model, self.archive) else model

    def choose(self, learner: Learner, model: Model | None) -> Outcome:
        """The best result that is known now."""
        if model and isinstance(learner, ModelBasedLearner):
            preferences = self._preferences_in(model, learner)
            solved = solve(model, learner.spec.gammas[0], preferences, self.settings.lottery, *self.given)
            return Outcome.of(solved, learner.policies(model, solved.optima.q))
        measured = self.measurements()
        units = measured.units if measured else np.ones(len(self.leaning))
        together = learner.best_response(self.leaning / units)
        if measured and not set(measured.numbers) <= set(self._constants):
            outcome = by_episodes.measured_outcome(self.archive, measured, self.settings.lottery, self.episodic)
            return replace(outcome, members=[advised(member, together) for member in outcome.members])
        # No response has been measured yet, so there is only the learner's word to go by.
        return Outcome([together], np.ones(1), None, [*map(learner.best_response, np.diag(1 / units))])

    def _set_floors(self) -> None:
        """Those that are the baseline's."""
        if self.floored.any() and (bounds := self.baseline_bounds()) is not None:
            if not self._has_model() and (measured := self.measurements()):
                least = bounds[1] - SLACK * (measured.scale.best - measured.scale.random).clip(0)
            else:
                least = floors_in_a_model(bounds)
            self.preferences = with_floors(self.stated, self.floored, least)

    def _preferences_in(self, model: Model, learner: ModelBasedLearner) -> Preferences:
        if not self.floored.any() or (bounds := self.baseline_bounds()) is None:
            return self.preferences
        return with_floors(self.stated, self.floored, floors_in_a_model(bounds, learner.imitated_returns(model)))

    def _has_model(self) -> bool:
        return isinstance(self.learner, ModelBasedLearner) and not self.model_failed

    @property
    def _constants(self) -> list[int]:
        return [number for number, each in enumerate(self.archive.candidates) if isinstance(each.policy, Constant)]

    def _open_ended(self) -> tuple[float, float] | None:
        """Past the budget or without one: a round's steps, and the share that explores, which falls with the steps."""
        done = self.steps - self.start
        if done < self.budget and not self.choice:
            return None
        return max(done / 3, _FIRST_ROUND), max(min(_FIRST_ROUND / 2 / max(done, 1), 1) ** _DECAY, _LEAST_EXPLORING)

    def _explore(self) -> None:
        if not (self._has_model() or self.choice) and (measured := self.measurements(steering=True)):
            self._aim(measured)
        self.phase = EXPLORING
        if open_ended := self._open_ended():
            steps, share = open_ended
            exploiting = {number: steps * (1 - share) * part for number, part in self.incumbents.items()}
            self.set_quotas({LEARNER: steps * share if exploiting else steps} | exploiting, _EXPLOITING_TURNS)
        else:
            done, length = self.steps - self.start, _ROUND * self.budget
            self.set_quotas({LEARNER: max(np.ceil((done // length + 1) * length) - done, 1)}, 1)

    def _aim(self, measured: Measurements) -> None:
        """Tell the learner what the trials have shown, and retire the candidates that they have ruled out."""
        if len(last := np.flatnonzero(measured.numbers == self.leaned)) and self.leaned != CHANCE:
            self.leaning, self.leaned = (
                by_episodes.leaned(self.leaning, measured.returns[last[0]], measured.scale),
                CHANCE,
            )
        self.learner.focus(by_episodes.focus_on(self.archive, measured, self.leaning))
        if self.round and (own := self.measurements()):
            shares = by_episodes.shares_of(
                self.archive, own, self.settings.lottery, self.episodic, by_episodes.CAUTIOUS
            )
            self.incumbents = {int(measured.numbers[place]): shares[place] for place in np.flatnonzero(shares)}
        self.archive.keep([*by_episodes.worth_keeping(measured), *self.incumbents])

    def _review(self) -> None:
        """Ask for best responses, and put them on trial."""
        self.round, self.phase, self.choice = self.round + 1, TRYING, None
        open_ended, done = self._open_ended(), self.steps - self.start
        steps, share = open_ended or (_ROUND * self.budget, 1.0)
        due = done >= 2 * self.solved_at if open_ended else self.round % 2 == 1  # solving and testing a model are dear
        model = self.trusted_model(self.learner, tested=due)
        self.model_failed = model is None
        if model:
            vast, late = model.unexplored > MOSTLY_TRIED, done >= self.budget / 2
            needed = bool(open_ended) or vast or (late and not model.complete)
            if needed and due:
                self._review_model(model)
            new = self.archive.learned() if needed else []
            share *= _FEW_TRIALS if vast else _SHARPENING
        elif measured := self.measurements(steering=True):
            new = by_episodes.enter_responses(self.learner, self.archive, measured, self.leaning, self.round)
            self.leaned, share = new[1] if len(self.leaning) > 1 else CHANCE, share * _TRIALS
        else:
            new, share = [CHANCE], share * _TRIALS
        quotas = dict.fromkeys(new, steps * share / max(len(new), 1))
        if self.spec.baseline and not open_ended:
            quotas[BASELINE] = _BASELINE_AGAIN * steps
        if not (model or open_ended or self.episodic or self.spec.sizes):
            quotas[CHANCE] = _CHANCE_AGAIN * steps
        if self.round == 1 and not (model and model.complete):
            steps = _CONSTANTS * (self.budget or 10 * _FIRST_ROUND)
            quotas |= self._enter_constants(steps) | (
                {CHANCE: steps} if isinstance(self.learner, ModelBasedLearner) else {}
            )
        self.set_quotas(quotas, _TRIAL_TURNS)

    def _review_model(self, model: Model) -> None:
        assert isinstance(self.learner, ModelBasedLearner)
        focus, shares = by_model.review(self.learner, model, self._preferences_in(model, self.learner), *self.given)
        self.learner.focus(focus)
        self.archive.keep([])
        numbers = [self.archive.enter(policy, self.round) for policy in focus.policies]
        self.incumbents, self.solved_at = dict(zip(numbers, shares.tolist(), strict=False)), self.steps - self.start

    def _enter_constants(self, steps: float) -> dict[int, float]:
        """A learner can miss what simply repeating one action gets. Each takes an episode at least."""
        affordable = int(2 * steps / (self.spec.max_steps or self.longest or 1))
        actions = self.spec.actions.some(min(_MOST_CONSTANTS, affordable))
        return {
            self.archive.enter(Constant(self.spec, {"action": action}), self.round): steps / len(actions)
            for action in actions
        }

    @property
    def _races_in_pairs(self) -> bool:
        return self.pairs_episodes and self.episodic and not self._has_model()

    def _confirm(self, measured: Measurements) -> bool:
        """Measure the leader again if luck may have lifted it over a floor, since failing there forfeits every gain."""
        shares = by_episodes.chosen_shares(self.archive, measured, self.settings.lottery, True)
        if by_episodes.clears_floors(measured, shares):
            return False
        number = min(measured.numbers[shares > 0].tolist(), key=lambda number: self.archive.score(number).steps)
        if number == BASELINE or self.archive.score(number).steps >= _CONFIRMING_HEATS * self._heat:
            return False
        self.set_quotas({number: self._heat}, 1)
        return True

    def _refine(self) -> bool:
        """Try one more response, if any is new. That pays only where paired episodes tell close candidates apart."""
        measured = self.measurements(steering=True)
        if not measured or (weights := by_episodes.blended(self.archive, measured)) is None:
            return False
        self.set_quotas({self.archive.enter_response(self.learner, weights, self.round): self._heat}, 1)
        return True

    @property
    def _heat(self) -> float:
        return max(_HEAT * self.budget, 1)

    def _race(self, measured: Measurements) -> None:
        """Measure again the candidate that has been measured least for its part in the result."""
        lottery, steps = self.settings.lottery, self._heat
        drawing = self.phase != RACING and lottery is None and self.spec.sizes is None
        self.phase = RACING
        if drawing and (stepwise := by_episodes.stepwise_candidate(self.archive, measured)):
            return self.set_quotas({self.archive.enter(stepwise, self.round): _TRIAL_TURNS * steps}, 1)
        parts = by_episodes.shares_of(self.archive, measured, lottery, self.episodic, by_episodes.HOPEFUL)
        spent = [self.archive.score(number).steps for number in measured.numbers]
        number = int(measured.numbers[(parts / spent).argmax()])
        if self._races_in_pairs and 2 * self.archive.score(number).episodes > self.archive.score(BASELINE).episodes:
            number = BASELINE  # which must have episodes left that the result can be judged on
        self.set_quotas({number: steps}, 1)

    def _judge(self) -> None:
        """The members enter anew, so that only episodes that had no part in the choice count for them."""
        self.phase, self.choice = JUDGING, self.choose(self.learner, self.trusted_model(self.learner))
        # However few that leaves, a sample spans a life, or the interval would hold only for the layouts that it met.
        numbers = [self.archive.enter(member, self.round, self.spec.life) for member in self.choice.members]
        shares = self.choice.shares
        if self.pairs_episodes:  # the main member goes on where the trials left off; the others meet episodes apart
            met = max(self.archive.score(number).episodes for number in range(PERTURBED + 1, numbers[-1] + 1))
            self.archive.firsts |= {numbers[at]: met + rank * _APART for rank, at in enumerate(np.argsort(-shares))}
        self.incumbents, left = dict(zip(numbers, shares.tolist(), strict=True)), self.start + self.budget - self.steps
        self.set_quotas(dict(zip(numbers, left * steps_by_member(shares), strict=True)), _TRIAL_TURNS)
