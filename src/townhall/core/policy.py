"""The first of the two interfaces: whatever chooses actions."""

import copy
import dataclasses
import pkgutil
from collections.abc import Callable, Mapping
from functools import cached_property
from importlib.metadata import version
from os import PathLike
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ..errors import InputError
from ..io.archives import Format
from ..jit.binding import Rebinds, bind
from ..rules.streams import POLICY_STREAM, run_streams, settle_seed
from ..rules.ties import pick_top
from .explanation import Explanation
from .findings import Findings
from .goals import Goal
from .observations import ObservationReader
from .signature import Signature
from .spec import Spec
from .transitions import NO_MASK

POLICY_FILE = Format("policy", 2)
ASK_BASELINE = object()  # chosen in place of an action, for the caller to ask the user's function
_LIBRARIES = "townhall", "numpy", "numba", "scipy", "gymnasium", "mo-gymnasium"


class CompiledPolicy(NamedTuple):
    """A way to act that compiled loops can run: `rule(parameters, observation, legal, age, stream)` gives an action.

    `legal` is empty where all actions are. It is asked for again after `steps` steps, or at the end of the episode
    that is then under way. Keep `parameters` the same object while they hold the same arrays.
    """

    rule: Callable[..., int]
    parameters: tuple[Any, ...]
    stream: np.ndarray
    steps: int = 2**62
    version: str = ""  # of any rule of the user's that it calls


class Policy(Rebinds):
    """Call `reset` at the start of each episode, and `act` at each step. One policy serves one loop at a time.

    `about` holds the settings, seed and library versions that made it, and `findings` what the compromise expects.

    A subclass gives `values`, `choose` or `compiled`. What it needs for that is in `spec` and `parameters`, a dict of
    arrays and plain data, which is all that a file keeps. Forks share the parameters, so never write into them.
    """

    kinds: ClassVar[dict[str, type["Policy"]]] = {}  # every subclass, by the name that files call it
    kind: ClassVar[str]
    random_rate = 0.0  # the share of its steps on which it acts at random
    stepwise = False  # whether it draws among its actions at each step

    def __init_subclass__(cls, kind: str | None = None) -> None:
        cls.kind = kind or cls.__qualname__
        Policy.kinds[cls.kind] = cls

    def __init__(self, spec: Spec, parameters: Mapping[str, Any]) -> None:
        self.spec, self.parameters = spec, parameters
        self.findings: Findings | None = None
        self.about: dict[str, Any] = {}
        self.seed = self.run = self.age = 0
        self.stream = np.zeros(1, np.uint64)

    @property
    def goals(self) -> tuple[Goal, ...]:
        return self.spec.goals

    def reset(self, seed: int | None = None) -> None:
        """Start an episode; a lottery draws its member. With `seed`, ties and draws start over from it."""
        if seed is not None:
            self.reseed(settle_seed(seed), self.run)
        self.age = 0

    def act(self, observation: Any, legal: Any = None) -> Any:
        """The action to take. Where it is not `familiar`, that of the baseline, if it was learned with one.

        Give `legal` at every step where some actions are forbidden. Without it, a plan or a table of countable states
        keeps to what was legal there during learning; a network, an actor-critic and tiles remember no masks.
        """
        self._reader.read(observation)
        mask = None if legal is None else self._mask(legal, observation)
        if self.spec.baseline is None:
            action = self.choose(self._reader.row, mask, self.age, self.stream)
        elif (action := self.choose_or_ask(self._reader.row, mask, self.age, self.stream)) is ASK_BASELINE:
            action = self.spec.ask_baseline(observation, mask)
        self.age += 1
        return self.spec.actions.label(action)

    def familiar(self, observation: Any) -> bool:
        """Whether learning had data here. Elsewhere `act` follows the baseline, or generalises from what it knows.

        A lottery answers for the member that `act` would follow now. Asking changes nothing.
        """
        self._reader.read(observation)
        return bool(self.following(self.age).knows(self._reader.row[None])[0])

    def explain(self, observation: Any, legal: Any = None) -> Explanation:
        """What `act` would do now, and why. Asking changes nothing."""
        familiar, row, actions = self.familiar(observation), self._reader.row, self.spec.actions
        mask = None if legal is None else self._mask(legal, observation)
        found = self.explainer(observation, mask, self.stream).explanation(row, mask, self.age, self.stream.copy())
        if not familiar and self.spec.baseline is not None:
            action, member = self.spec.ask_baseline(observation, mask), found.member
            if actions.continuous:
                found = self.following(self.age).continuous_explanation(row, action)
            else:
                found = Explanation.of(found.values, list(found.wishes), actions, action)
            found = dataclasses.replace(found, member=member)
        return dataclasses.replace(found, familiar=familiar)

    def save(self, path: str | PathLike[str]) -> None:
        """Write it to one file, whole or not at all, for `townhall.load`."""
        POLICY_FILE.write(path, self.described())

    def export(
        self,
        path: str | PathLike[str],
        *,
        legal: bool | None = None,
        familiar: bool = False,
        ask_baseline: bool | None = None,
        double: bool = False,
    ) -> Signature:
        """Write it as one ONNX file, which runs without townhall. Print the result to see how to call the file.

        The file takes an "observation" and gives an "action". `legal` adds an input for a mask, as is the default if
        learning met one, and `familiar` an output. Observations are float32, unless that is known to be too coarse, or
        with `double`. A policy that calls a view, a model or an arbiter of yours is refused.

        The file cannot hold a baseline. With `ask_baseline=True` an output says where the policy would follow that.
        By default it is added, with a warning, for unfamiliar states, and a lottery that draws the baseline is refused.
        """
        # Exporting builds on every kind of policy, and brings the onnx package, so it is found only now.
        return pkgutil.resolve_name("townhall.export.writing:export")(self, path, legal, familiar, ask_baseline, double)

    def values(self, observation: np.ndarray, legal: np.ndarray | None) -> np.ndarray:
        """For subclasses: `[action, goal]`, the return that each goal expects, a cost's negated.

        By default `choose` takes the best action under `parameters["weights"]`, and `explain` shows these.
        """
        return np.zeros((self.spec.actions.count, len(self.goals)))

    def choose(self, observation: np.ndarray, legal: np.ndarray | None, age: int, stream: np.ndarray) -> Any:
        """For subclasses: an action's number, for a row of numbers, `age` steps into the episode.

        That of a continuous action is a list, as `spec.actions.number` gives.
        """
        if rule := self._rule:
            return rule(observation, NO_MASK if legal is None else legal, age, stream)
        scores = self.values(observation, legal) @ self.parameters["weights"]
        with np.errstate(over="ignore"):  # the stream wraps around
            return int(pick_top(scores if legal is None else np.where(legal, scores, -np.inf), stream))

    def knows(self, observations: np.ndarray) -> np.ndarray:
        """For subclasses: whether learning had data at each row of numbers. By default, it had."""
        return np.ones(len(observations), bool)

    def choose_or_ask(self, observation: np.ndarray, legal: np.ndarray | None, age: int, stream: np.ndarray) -> Any:
        # In place of `choose` where there is a baseline: that has the states which the policy does not know.
        if not age:
            self.spec.reset_baseline()
        return self.choose(observation, legal, age, stream) if self.knows(observation[None])[0] else ASK_BASELINE

    def following(self, age: int) -> "Policy":
        # The part of it that will choose at this age.
        return self

    def compiled(self, age: int = 0) -> CompiledPolicy | None:
        return None

    def obeyed(self) -> np.ndarray | None:
        # By goal, the steps so far on which it led or got its wish, where those are counted.
        return None

    def explainer(self, observation: Any, legal: np.ndarray | None, stream: np.ndarray) -> "Policy":
        # A policy that does the same at this observation, without asking the user's baseline.
        return self

    def explanation(self, observation: np.ndarray, legal: Any, age: int, stream: np.ndarray) -> Explanation:
        action = self.choose(observation, legal, age, stream)
        if self.spec.actions.continuous:
            return self.continuous_explanation(observation, action)
        values = self.values(observation, legal)
        values = values if legal is None else np.where(legal[:, None], values, -np.inf)
        return Explanation.of(values, self.spec.names, self.spec.actions, action)

    def continuous_explanation(self, observation: np.ndarray, action: list[float]) -> Explanation:
        return Explanation.of(np.zeros((1, len(self.goals))), self.spec.names, self.spec.actions, 0, options=[action])

    def reseed(self, seed: int, run: int, *purpose: int) -> None:
        self.seed, self.run, self.age = seed, run, 0
        self.stream = run_streams(seed, [run], POLICY_STREAM, *purpose)[0]

    def fork(self, seed: int | None = None, run: int | None = None, *purpose: int) -> Self:
        """The same policy, to act by itself from the start of its own random stream."""
        other = copy.copy(self)
        other.about = dict(self.about)
        other.reseed(self.seed if seed is None else seed, self.run if run is None else run, *purpose)
        return other

    def contents(self) -> dict[str, Any]:
        """Its kind and parameters, as plain data and arrays."""
        return {"kind": self.kind, "parameters": dict(self.parameters)}

    @classmethod
    def from_parameters(cls, spec: Spec, parameters: Mapping[str, Any], functions: Mapping[str, Any]) -> "Policy":
        """From a file. Compiled code trusts its parameters, so a subclass that has any checks them here."""
        return cls(spec, parameters)

    def described(self) -> dict[str, Any]:
        return self.contents() | {
            "spec": self.spec.described(),
            "about": {"versions": {name: version(name) for name in _LIBRARIES}} | self.about,
            "findings": self.findings and vars(self.findings),
            "seed": self.seed,
            "run": self.run,
        }

    def _mask(self, legal: Any, observation: Any) -> np.ndarray:
        mask = self.spec.actions.mask(legal)
        if not mask.any():
            raise nothing_legal(observation)
        return mask

    @cached_property
    def _reader(self) -> ObservationReader:
        return ObservationReader(self.spec)

    @cached_property
    def _rule(self) -> Callable[..., int] | None:
        how = self.compiled()
        return how and bind(how.rule, how.parameters, np.zeros(0), NO_MASK, 0, how.stream, version=how.version)

    def __repr__(self) -> str:
        return f"<Policy: {self.about.get('method', self.kind)} for {', '.join(self.spec.names)}>"


def knowing(rule: Callable[..., None], state: tuple[Any, ...]) -> Callable[[np.ndarray], np.ndarray]:
    """A policy's `knows`, from a compiled `rule(state, observations, flags)` that fills in the flags."""
    fill = bind(rule, state, np.zeros((0, 0)), NO_MASK)

    def knows(observations: np.ndarray) -> np.ndarray:
        flags = np.empty(len(observations), bool)
        fill(observations, flags)
        return flags

    return knows


def nothing_legal(observation: Any) -> InputError:
    return InputError(f"No action is legal at {observation!r}, although the episode goes on.")
