"""`townhall export`."""

import warnings
from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from .options import Json
from .output import check_writable, print_json, say


def export(
    policy: Annotated[Path, typer.Argument(help="A file from train --save.")],
    path: Annotated[
        Path | None, typer.Argument(help="The ONNX file to write; by default the policy's name with .onnx.")
    ] = None,
    legal: Annotated[
        bool | None, typer.Option(help="Whether the file takes a mask; by default, if learning met one.")
    ] = None,
    familiar: Annotated[bool, typer.Option("--familiar", help="Add an output that says what is familiar.")] = False,
    ask_baseline: Annotated[
        bool | None, typer.Option(help="Whether an output says where the policy would follow your baseline.")
    ] = None,
    double: Annotated[
        bool, typer.Option("--double", help="Take float64, even where float32 seems fine enough.")
    ] = False,
    json: Json = False,
) -> None:
    """Write a policy as one ONNX file, which runs without townhall, and say how to call it."""
    from ..agent.saving import load_to_export

    loaded = load_to_export(policy)
    path = path or policy.with_suffix(".onnx")
    if path.resolve() == policy.resolve():
        raise InputError(f"{policy} is the policy itself. Choose another name for the output.")
    check_writable(path)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # the signature says the same
        signature = loaded.export(path, legal=legal, familiar=familiar, ask_baseline=ask_baseline, double=double)
    if json:
        print_json({"path": str(path)} | signature.to_dict())
    else:
        say(f"Wrote {path}.\n\n{signature}")
