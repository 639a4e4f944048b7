"""Filling in the templates: a whole page, or a fragment for a notebook."""

import functools
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2

from ..core.calls import Call
from ..io.storing import write_atomically
from ..io.tables.text import printable
from . import style
from .views import view_of


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    templates.globals |= {"colour": style.colour, "marker": style.marker}
    return templates


def write_page(result: Any, path: str | PathLike[str], command: str | None, call: Call | None) -> Path:
    view = view_of(result)
    repeat = command or (call and call.source(view.settings["seed"]))
    page = _templates().get_template("page.html")
    text = page.render(view=view, sections=view.sections(), repeat=repeat, version=version("townhall"))
    write_atomically(path, text.encode(errors="replace"))
    return Path(path)


def notebook_html(result: Any) -> str:
    return _templates().get_template("notebook.html").render(view=view_of(result))
