"""Every option of learning, declared once for Python and the command."""

import dataclasses
import functools
import inspect
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

from ..errors import InputError, WrongType, number, per_goal, unknown, whole

if TYPE_CHECKING:  # the command reads this file to print its help, which must not wait for NumPy and Numba
    from .goals import Goal
    from .preferences import Preferences

Function = TypeVar("Function", bound=Callable[..., Any])

MOST_STEPS = 10**13
GAMMA = 0.99
BASELINE = "baseline"  # as a floor, and as a row of the results
ARBITRATING = "fresh_layouts", "noise_ties", "random_rate", "indifference"  # options that the compromise has no use for
_W_AFTER = 5_000  # steps, in a run of no set length

# A function or a command takes whole groups of options.
WORLD, GOALS, BUDGET, LEARNING, TABLES, SCORING, KEEPING, DEVICE, CORES, MACHINES, PROGRESS = range(11)


def option(group: int, help: str, default: Any = None) -> Any:
    return dataclasses.field(default=default, metadata={"group": group, "help": help})


@dataclass(frozen=True)
class Settings:
    """The options of a run. `settled` checks them, and fills in the defaults."""

    method: Any = "compromise"  # a name, or an Arbiter
    log: Any = None  # a Log to start from

    goals: Any = option(WORLD, "Names for the goals or, in Python, Goals.")
    env_args: Any = option(WORLD, "Options for making the environment.")

    minimize: Any = option(GOALS, "The goals that are costs.")
    priorities: Any = option(GOALS, "How much each goal's unhappiness counts in the compromise; 1 by default.")
    tolerances: Any = option(GOALS, "The difference that is a trifle to a goal, in its own units; 0 by default.")
    floors: Any = option(
        GOALS, "The least that a goal must get from the compromise, or the most of a cost; a Floor; or baseline."
    )
    baseline: Any = option(
        GOALS, "Your own controller, to start from and to beat: a function from observation to action."
    )
    strengths: Any = option(GOALS, "What each goal's values are multiplied by, in every method but the compromise.")
    score: Any = option(GOALS, "Where an overall score is: a key of info or, in Python, a function of the Step.")

    steps: int | None = option(BUDGET, "All that learning may take from the world; the default suits the world.")
    seed: int | None = option(BUDGET, "The same seed gives the same result.")

    gamma: float | None = option(LEARNING, f"The discount; {GAMMA} unless the world has its own.")
    learner: Any = option(LEARNING, "What learns for the compromise, by name; the default suits the problem.")
    lottery: bool | None = option(
        LEARNING, "Any mix that is best on average, or none. By default it draws only where that is safe and pays."
    )
    bins: int | None = option(LEARNING, "Bins for real-valued observations, in place of tile coding.")

    explorer: Any = option(TABLES, "How tables explore; the default suits the method and the goals' views.")
    step_size: Any = option(
        TABLES, "A constant, sample-average, polynomial or harmonic; the default suits the discount."
    )
    bootstrap: str = option(TABLES, "On each goal's own best next action, or on the method's: own or shared.", "own")
    w_after: int | None = option(TABLES, "The step at which W starts to learn; half way by default.")
    fresh_layouts: bool | None = option(TABLES, "Whether to learn in many lives of a world that has random layouts.")
    noise_ties: bool | None = option(TABLES, "Whether a goal abstains where all its losses are within their noise.")
    random_rate: float | None = option(TABLES, "The chance that the learned policy acts at random; 0 by default.")
    indifference: float | None = option(TABLES, "The loss, times a goal's strength, that counts as none; 0 by default.")

    eval_steps: int | None = option(SCORING, "Steps of scoring in each run; 0 skips it.")
    best: Any = option(SCORING, "Your own figure for each goal's best return.")
    random: Any = option(SCORING, "Your own figure for each goal's return by chance.")

    curves: bool = option(KEEPING, "Keep learning curves, and all else that a report shows.", False)
    out: Any = option(KEEPING, "A folder to save to as it goes, and for the results. The same call again resumes.")

    device: str = option(
        DEVICE, "cpu, or cuda for an NVIDIA GPU, which trains networks and runs compiled worlds.", "cpu"
    )

    workers: int | None = option(CORES, "Cores to use; all by default. Results do not depend on it.")

    cluster: Any = option(MACHINES, "A Dask scheduler's address to run on or, in Python, a client or any Executor.")
    executor: Any = option(MACHINES, "Another name for cluster.")

    progress: Any = option(PROGRESS, "A function that is told the share done.")

    @property
    def method_name(self) -> str:
        return str(getattr(self.method, "name", self.method))

    def settled(self, steps: int | None = None, gamma: float = GAMMA) -> "Settings":
        """Checked, with a seed, and with these defaults. How work is shared out and watched is left out."""
        from ..jit.gpu import DEVICES
        from ..rules.explorers import EpsilonGreedy, Explorer
        from ..rules.step_sizes import Polynomial, step_size_terms
        from ..rules.streams import settle_seed

        steps = steps if self.steps is None else whole("steps", self.steps, 1, MOST_STEPS)
        explorer = self.explorer
        if explorer is None:
            explorer = EpsilonGreedy(1.0, final=0.1, over=max(steps // 2, 1)) if steps else EpsilonGreedy(0.1)
        if not isinstance(explorer, Explorer):
            raise WrongType(f"explorer must be one such as EpsilonGreedy(0.1), not {explorer!r}.")
        if explorer.explore is None:
            raise InputError(f"{type(explorer).__name__} is for bandits. Here, use Greedy, EpsilonGreedy or Softmax.")
        explorer.settings(steps)
        step_size = Polynomial() if self.step_size is None else self.step_size
        step_size_terms(step_size)
        if self.device not in DEVICES:
            raise unknown("device", self.device, DEVICES)
        if self.bootstrap not in ("own", "shared"):
            raise unknown("bootstrap", self.bootstrap, ["own", "shared"])
        if not (self.baseline is None or _takes_one_argument(getattr(self.baseline, "act", self.baseline))):
            raise WrongType(f"baseline must be a function from an observation to an action, not {self.baseline!r}.")
        w_after = (steps // 2 if steps else _W_AFTER) if self.w_after is None else whole("w_after", self.w_after)
        return replace(
            self,
            steps=steps,
            seed=settle_seed(self.seed),
            gamma=number("gamma", gamma if self.gamma is None else self.gamma, 0, 1),
            lottery=None if self.lottery is None else bool(self.lottery),
            bins=None if self.bins is None else whole("bins", self.bins, 2, 10**6),
            explorer=explorer,
            step_size=step_size,
            w_after=w_after,
            random_rate=None if self.random_rate is None else number("random_rate", self.random_rate, 0, 1),
            indifference=None if self.indifference is None else number("indifference", self.indifference, 0),
            **{field.name: field.default for field in fields_in(CORES, MACHINES, PROGRESS)},  # type: ignore[arg-type]
        )

    def preferences(self, goals: Sequence["Goal"]) -> "Preferences":
        """With higher better throughout: the floor of a cost is the most that it may be."""
        from .preferences import Floor, Preferences

        names = [goal.name for goal in goals]
        floors = self.floors_by_goal(names)
        values = [
            None
            if floor is None or at_baseline
            else (-1 if goal.minimize else 1)
            * number(f"The floor of {goal.name!r}", floor.value if isinstance(floor, Floor) else floor)
            for goal, floor, at_baseline in zip(goals, floors, self.floored(names), strict=True)
        ]
        episodes = [getattr(floor, "episodes", None) or 0 for floor in floors]
        return Preferences.of(names, self.priorities, self.tolerances, values).with_limits(episodes)

    def floors_by_goal(self, goals: Sequence[str]) -> list[Any]:
        return [BASELINE] * len(goals) if _is_baseline(self.floors) else per_goal("floors", self.floors, goals, None)

    def floored(self, goals: Sequence[str]) -> list[bool]:
        """Which goals have what the baseline gets as their floor. `preferences` cannot know that figure."""
        flags = [*map(_is_baseline, self.floors_by_goal(goals))]
        if any(flags) and self.baseline is None:
            raise InputError("A floor of 'baseline' needs your own controller: give baseline=, or --baseline.")
        return flags

    def figures(self, name: str, goals: Sequence[str]) -> list[float]:
        """The user's `best` or `random` by goal, with NaN where none was given."""
        return given_figures(name, getattr(self, name), goals)

    def given(self, goals: Sequence["Goal"]) -> list[Any]:
        """The same two, as arrays with each cost negated."""
        from .goals import signs_of

        return [signs_of(goals) * self.figures(name, [goal.name for goal in goals]) for name in ("best", "random")]

    def described(self) -> dict[str, Any]:
        """How it learned, as plain data, for reports and files."""
        names = "gamma", "steps", "explorer", "step_size", "bootstrap", "w_after", "bins", "lottery", "seed"
        values = {name: getattr(self, name) for name in names}
        values |= {name: getattr(self, name) for name in ARBITRATING if getattr(self, name) is not None}
        return {"method": self.method_name} | {
            n: repr(v) if dataclasses.is_dataclass(v) else v for n, v in values.items()
        }


def _takes_one_argument(function: Any) -> bool:
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        return False
    except ValueError:  # some built-ins do not say
        pass
    return True


def _is_baseline(floor: Any) -> bool:
    return isinstance(floor, str) and floor == BASELINE


def given_figures(name: str, given: Any, goals: Sequence[str]) -> list[float]:
    entries = zip(goals, per_goal(name, given, goals, None), strict=True)
    return [float("nan") if entry is None else number(f"{name} of {goal!r}", entry) for goal, entry in entries]


def fields_in(*groups: int) -> list[dataclasses.Field[Any]]:
    return [field for field in dataclasses.fields(Settings) if field.metadata.get("group") in groups]


def takes(*groups: int) -> Callable[[Function], Function]:
    """Let a function's `**options` be those of `groups`, and no others. Its signature shows them."""
    fields = fields_in(*groups)

    def decorate(function: Function) -> Function:
        own = inspect.signature(function)
        parameters = [each for each in own.parameters.values() if each.kind != each.VAR_KEYWORD]
        parameters += [inspect.Parameter(f.name, inspect.Parameter.KEYWORD_ONLY, default=f.default) for f in fields]
        known = {parameter.name for parameter in parameters}

        @functools.wraps(function)
        def checked(*given: Any, **named: Any) -> Any:
            if unknown_names := named.keys() - known:
                shown = function.__qualname__.partition(".")[0]
                raise WrongType(
                    f"There is no option {min(unknown_names)!r}. See help(townhall.{shown}) for those that there are."
                )
            return function(*given, **named)

        vars(checked)["__signature__"] = own.replace(parameters=parameters)
        return checked  # type: ignore[return-value]

    return decorate


Settings.__doc__ = (
    "The options that `train`, `compare`, `tune`, `front`, `evaluate` and `Agent` share.\n\n"
    + "\n".join(
        textwrap.fill(f"- `{field.name}`: {field.metadata['help']}", 116, subsequent_indent="  ")
        for field in dataclasses.fields(Settings)
        if field.metadata
    )
)
