"""The methods by name, and what each needs."""

from dataclasses import dataclass

from ..errors import WrongType, unknown
from ..jit.compiling import compiled
from ..rules.arbiters import ARBITERS, Arbiter
from . import leading
from .mind import ARBITRATED, LED, MIXED, Array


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
    sole: bool = False  # one voice learns the overall score, in place of the goals

    @property
    def needs_shared_actions(self) -> bool:
        return self.family != LED and self.name != "random"

    @property
    def needs_overall(self) -> bool:
        return self.sole or (self.family == LED and self.leadership == leading.SWITCH)


METHODS = {
    method.name: method
    for method in (
        Method("compromise", MIXED),
        *(Method(arbiter.name, ARBITRATED, arbiter) for arbiter in ARBITERS.values()),
        Method("w-learning", LED, leadership=leading.STRICT),
        Method("w-learning-stochastic", LED, leadership=leading.STOCHASTIC),
        Method("w-learning-full", LED, leadership=leading.STRICT, whole_w=True),
        Method("collective-w-learning", LED, leadership=leading.COLLECTIVE),
        Method("hierarchical", LED, leadership=leading.SWITCH, whole_w=True),
        Method("monolithic", ARBITRATED, ARBITERS["best-happiness"], sole=True),
        Method("random", ARBITRATED),
    )
}


def method_of(given: str | Arbiter | Method) -> Method:
    if isinstance(given, Method):
        return given
    if isinstance(given, Arbiter):
        return Method(given.name, ARBITRATED, given)
    if not isinstance(given, str):
        raise WrongType(f"A method is a name, such as 'compromise', or an Arbiter, not {given!r}.")
    if given not in METHODS:
        raise unknown("method", given, METHODS)
    return METHODS[given]
