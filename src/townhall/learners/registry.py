"""The learners that can serve the compromise, by name, and which suits a problem."""

import pkgutil
from collections.abc import Mapping
from typing import Any

from ..core.baseline import Baseline
from ..core.grid import SCALE
from ..core.layout import FEW_STATES
from ..core.learner import Learner
from ..core.mixture import Constant, Mixture
from ..core.policy import Policy
from ..core.settings import Settings
from ..core.spec import Spec
from ..errors import InputError, WrongType, unknown

ACTOR_CRITIC, ARBITRATED_NETWORKS = "actor-critic", "arbitrated-networks"
# Each is imported when first used. A built-in learner's policies have its name as their kind.
LEARNERS = {
    ACTOR_CRITIC: "townhall.learners.actor_critic.learner:ActorCritic",
    "model-based": "townhall.learners.model_based.learner:ModelBasedLearner",
    "neural": "townhall.learners.neural.learner:NeuralLearner",
    "tabular": "townhall.learners.tabular.weighted:WeightedQ",
}


def learner_class(given: Any) -> type[Learner]:
    """From a name, or a subclass of the user's own."""
    if isinstance(given, type) and issubclass(given, Learner):
        return given
    if not isinstance(given, str):
        raise WrongType(f"learner must be a name, such as 'tabular', or a subclass of Learner, not {given!r}.")
    if given not in LEARNERS:
        raise unknown("learner", given, LEARNERS)
    return pkgutil.resolve_name(LEARNERS[given])


def name_of(learner: Learner | type[Learner]) -> str:
    kind = learner if isinstance(learner, type) else type(learner)
    return next(
        (name for name, path in LEARNERS.items() if path == f"{kind.__module__}:{kind.__name__}"), kind.__name__
    )


def suitable_learner(spec: Spec, observations_recur: bool, binned: bool = False) -> str:
    """A model where states can be counted, unless there are many and the goals' own views are the way to cope.

    Where they cannot be counted, a network, unless the user has `binned` them.
    """
    uncountable = spec.tilings > 1 or not observations_recur
    if spec.actions.continuous or (uncountable and not binned and spec.sizes is None):
        return "neural"
    layout = spec.layout
    if spec.sizes is not None:  # a compiled world, whose steps are nearly free; only a table declares its states
        return "tabular" if spec.declared_states else ACTOR_CRITIC
    countable = observations_recur and (spec.grid[:, SCALE] == 1).all() and spec.tilings == 1
    alike = not spec.supplied and len(set(spec.gammas.tolist())) == 1
    many = not layout.own or spec.declared_states > FEW_STATES
    narrowed = many and all(view != layout.whole for view in layout.views)
    return "model-based" if countable and alike and not narrowed else "tabular"


def new_learner(spec: Spec, settings: Settings, run: int, observations_recur: bool = True) -> Learner:
    chosen = settings.learner or suitable_learner(spec, observations_recur, settings.bins is not None)
    return learner_class(chosen)(spec, settings, run)


def policy_from(spec: Spec, contents: Mapping[str, Any], functions: Mapping[str, Any]) -> Policy:
    """From what `Policy.contents` gave. A file names a kind, and never a module to import."""
    kind, parameters = contents["kind"], contents["parameters"]
    members = [policy_from(spec, member, functions) for member in contents.get("members", ())]
    if kind == Mixture.kind:
        return Mixture(spec, members, **parameters)
    if kind == Constant.kind:
        return Constant(spec, parameters, *members)
    if kind == Baseline.kind:
        return Baseline(spec, parameters, *members)
    if kind in LEARNERS:
        learner_class(kind)
    if kind == ARBITRATED_NETWORKS:
        pkgutil.resolve_name("townhall.learners.neural.arbitrated_policy")
    if kind not in Policy.kinds:
        raise InputError(
            f"This policy is a {kind}, a class of yours. Import the module that defines it, and load again."
        )
    return Policy.kinds[kind].from_parameters(spec, parameters, functions)
