"""The tabular methods by name, and what each needs."""

from dataclasses import dataclass
from typing import Any

from ...core.spec import Spec
from ...errors import InputError, WrongType, unknown
from ...jit.compiling import compiled
from ...rules.arbiters import ARBITERS, Arbiter
from . import w_learning
from .state import Array

# Families: an arbiter scores the actions, a learned leader picks one, or the goals' values are weighted and summed.
ARBITRATED, LED, WEIGHTED = range(3)
MOST_TILED_FEATURES = 12  # beyond this, nearly every observation falls in tiles of its own


@compiled
def indifferent(values: Array, best: Array, suggestions: Array, scores: Array, stream: Array) -> None:
    """Every legal action ties."""
    for action in range(len(scores)):
        scores[action] = 0.0


_RANDOM = Arbiter("random", indifferent, suggestions=False)
BUILT_IN_ARBITERS = (*ARBITERS.values(), _RANDOM)


@dataclass(frozen=True)
class Method:
    name: str
    family: int
    arbiter: Arbiter = _RANDOM
    leadership: int = 0
    whole_w: bool = False  # it learns who leads by the whole state
    sole: bool = False  # one head learns the overall score, in place of the goals

    @property
    def needs_shared_actions(self) -> bool:
        return self.family != LED and self.name != "random"

    @property
    def needs_overall(self) -> bool:
        return self.sole or (self.family == LED and self.leadership == w_learning.SWITCH)

    def check_actions(self, own_actions: bool, bootstrap: str) -> None:
        """`own_actions` says whether some goal values only some of the actions."""
        if own_actions and self.needs_shared_actions:
            fitting = ", ".join(name for name, method in METHODS.items() if method.family == LED)
            raise InputError(
                f"{self.name} needs every goal to value every action, but some goals have actions of their own. "
                f"These methods do not: {fitting}."
            )
        if own_actions and bootstrap == "shared":
            raise InputError("bootstrap='shared' needs every goal to value every action; use bootstrap='own'.")

    def too_wide(self, spec: Spec) -> str | None:
        """Who sees more than tiles can learn, if anyone does."""
        views = {f"Goal {name!r}": view for name, view in zip(spec.names, spec.layout.views, strict=True)}
        if self.sole or self.whole_w:
            views = ({} if self.sole else views) | {f"{self.name}, which sees the whole state,": spec.layout.whole}
        counts = {who: spec.tiled_in(view) for who, view in views.items()}
        return next(
            (
                f"{who} has {count} continuous dimensions"
                for who, count in counts.items()
                if count > MOST_TILED_FEATURES
            ),
            None,
        )

    def check_views(self, spec: Spec) -> None:
        if fault := self.too_wide(spec):
            raise InputError(
                f"{fault}, and tile coding can learn at most {MOST_TILED_FEATURES}. Give each goal a view of the few "
                "that matter to it, as in Goal(name, view=[0, 3]), give learner='neural', or bring a trained model "
                "with Goal(name, values=...)."
            )


METHODS = {
    method.name: method
    for method in (
        Method("compromise", WEIGHTED),  # as far as tables go: each of its members is a weighted sum
        *(Method(arbiter.name, ARBITRATED, arbiter) for arbiter in ARBITERS.values()),
        Method("w-learning", LED, leadership=w_learning.STRICT),
        Method("w-learning-stochastic", LED, leadership=w_learning.STOCHASTIC),
        Method("w-learning-full", LED, leadership=w_learning.STRICT, whole_w=True),
        Method("collective-w-learning", LED, leadership=w_learning.COLLECTIVE),
        Method("hierarchical", LED, leadership=w_learning.SWITCH, whole_w=True),
        Method("monolithic", ARBITRATED, ARBITERS["best-happiness"], sole=True),
        Method("random", ARBITRATED),
    )
}


def method_of(given: Any) -> Method:
    if isinstance(given, Arbiter):
        return Method(given.name, ARBITRATED, given)
    if not isinstance(given, str):
        raise WrongType(f"A method is a name, such as 'compromise', or an Arbiter, not {given!r}.")
    if given not in METHODS:
        raise unknown("method", given, METHODS)
    return METHODS[given]
