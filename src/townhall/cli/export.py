"""`townhall export`."""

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
    json: Json = False,
) -> None:
    """Write a policy as one ONNX file, which runs without townhall, and say how to call it."""
    from ..agent.saving import load_to_export

    loaded = load_to_export(policy)
    path = path or policy.with_suffix(".onnx")
    if path.resolve() == policy.resolve():
        raise InputError(f"{policy} is the policy itself. Choose another name for the output.")
    check_writable(path)
    signature = loaded.export(path, legal=legal)
    if json:
        print_json({"path": str(path)} | signature.to_dict())
    else:
        say(f"Wrote {path}.\n\n{signature}")
