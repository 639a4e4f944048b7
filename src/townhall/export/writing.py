"""One ONNX file from a policy: its graph, between a check of the observation and the world's own actions."""

import json
import warnings
from importlib.metadata import version
from os import PathLike
from typing import Any

import numpy as np
from onnx import GraphProto, ModelProto, ValueInfoProto, helper, numpy_helper

from ..core.actions import Actions
from ..core.features import flatten
from ..core.grid import misfits
from ..core.policy import Policy
from ..core.signature import Port, Signature
from ..errors import InputError
from ..io.storing import write_atomically
from .feeds import Feeds
from .kinds import check_exportable, choice_of, met_masks

_OPSET, _IR_VERSION = 18, 8  # of ONNX 1.13: old enough for most runtimes
_BATCH = "batch"
_DRAWS = "Where it draws an action or breaks a tie, it uses the runtime's random numbers."
_NO_BASELINE = (
    "Where the policy follows your baseline, as in unfamiliar states, the file gives a learned action instead. To act "
    'as the policy does, call your baseline wherever the output "ask_baseline" is true.'
)


def export(
    policy: Policy,
    path: str | PathLike[str],
    legal: bool | None,
    familiar: bool,
    ask_baseline: bool | None,
    double: bool,
) -> Signature:
    check_exportable(policy, bool(ask_baseline))
    spec = policy.spec
    if legal and spec.actions.continuous:
        raise InputError("Continuous actions cannot be masked. Leave legal out.")
    feeds = Feeds(spec, met_masks(policy) if legal is None else legal)
    with np.errstate(all="ignore"):  # examples need not make sense
        choice = choice_of(policy, feeds)
        outputs = {"action": _in_own_terms(spec.actions, _checked(choice.action, feeds))}
    if familiar:
        outputs["familiar"] = choice.familiar, "whether learning had data at this observation"
    if spec.had_baseline and ask_baseline is not False:
        outputs["ask_baseline"] = ~choice.familiar | choice.delegated, "whether the policy would follow your baseline"
    worded = {feature.name: feature.words for feature in spec.layout.features if feature.words is not None}
    words = {name: {word: int(flatten(word)[0]) for word in known} for name, known in worded.items()}
    feeds.double |= double or bool(words)
    graph = feeds.graph.proto(policy.kind, {name: tensor for name, (tensor, _) in outputs.items()})
    read = {"observation", *(name for node in graph.node for name in node.input)}
    signature = Signature(
        tuple(port for port in _inputs(policy, feeds) if port.name in read),
        tuple(
            Port(name, _type_name(each.dtype), (_BATCH, *each.shape[1:]), said)
            for name, (each, said) in outputs.items()
        ),
        tuple(feature.name for feature in spec.layout.features),
        (_DRAWS,) * any(node.op_type == "RandomUniformLike" for node in graph.node)
        + (_NO_BASELINE,) * ("ask_baseline" in outputs),
        words,
    )
    write_atomically(path, _model(graph, signature).SerializeToString())
    if spec.had_baseline and ask_baseline is None:
        warnings.warn(f"{_NO_BASELINE} Give ask_baseline=True to accept that.", stacklevel=3)
    return signature


def _model(graph: GraphProto, signature: Signature) -> ModelProto:
    graph.input.extend(map(_declared, signature.inputs))
    graph.output.extend(map(_declared, signature.outputs))
    for port in signature.inputs:
        if port.optional:  # an input that has an initializer may be left out
            graph.initializer.append(numpy_helper.from_array(np.zeros((1, int(port.shape[1])), port.dtype), port.name))
    model = helper.make_model(
        graph,
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="townhall",
        producer_version=version("townhall"),
        doc_string=str(signature),
    )
    helper.set_model_props(model, {"signature": json.dumps(signature.to_dict())})
    return model


def _checked(action: Any, feeds: Feeds) -> Any:
    """A graph cannot raise an error, but a runtime does for an index that is out of bounds."""
    if not len(grid := feeds.spec.grid):
        return action
    label = "An observation must be finite, its whole numbers whole and within their range, and its words codes."
    zero = feeds.graph.tensor([0]).take(misfits(feeds.observation, grid).any(axis=1), 0, label)
    return action + (zero[:, None] if feeds.spec.actions.continuous else zero).astype(action.dtype)


def _in_own_terms(actions: Actions, number: Any) -> tuple[Any, str]:
    """The action as `act` gives it, where a tensor can hold that, and what it means."""
    if actions.continuous:
        return number.reshape(1, *actions.shape or ()), "the action, within its bounds"
    if actions.plain:
        names = ", ".join(f"{place} {name}" for place, name in enumerate(actions.names))
        return number, "the action's number" + f": {names}" * bool(names)
    labels = [actions.label(place) for place in range(actions.count)]
    if all(isinstance(label, str) for label in labels):
        return number.graph.tensor(labels, object)[number], "the action"
    cells = [np.array(label, object) for label in labels]
    numeric = all(isinstance(cell, int | float | np.number | np.bool_) for each in cells for cell in each.flat)
    if numeric and len({each.shape for each in cells}) == 1 and np.array(labels).dtype != object:
        return number.graph.tensor(labels)[number], "the action"
    return number, f"the action's place in {labels!r}"


def _inputs(policy: Policy, feeds: Feeds) -> list[Port]:
    """All that a file may have."""
    spec = policy.spec
    stretch = "episode" if spec.episodic else "run"
    numbers = len(spec.grid) or "any"  # of a policy that looks at nothing
    allowed = "which actions are allowed; leave it out, or all false, where there is no mask"
    drawn = f"a random number from 0 to 1: draw it when the {stretch} starts, and keep it to the end"
    return [
        Port(
            "observation",
            "float64" if feeds.double else "float32",
            (_BATCH, numbers),
            "a row of numbers for each observation",
        ),
        Port("lottery", "float32", (_BATCH,), drawn),
        Port("step", "int64", (_BATCH,), f"how many steps the {stretch} has taken, from 0"),
        Port("legal", "bool", ("batch or 1", spec.actions.count), allowed, optional=True),
    ]


def _type_name(dtype: Any) -> str:
    return "string" if np.dtype(dtype).kind == "O" else np.dtype(dtype).name


def _declared(port: Port) -> ValueInfoProto:
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(object if port.dtype == "string" else port.dtype))
    return helper.make_tensor_value_info(port.name, kind, port.shape, port.meaning)
