"""Write api.md from the docstrings of the public names."""

import inspect
import re
import textwrap
from pathlib import Path

import townhall


def signature(name, function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name not in ("self", "cls")]
    plain = inspect.Signature([p.replace(annotation=p.empty) for p in parameters])
    return re.sub(r"<[\w -]*?function (\w+)(?: at \w+)?>|<factory>", lambda found: found[1] or "...", f"{name}{plain}")


def described(thing):
    text = inspect.cleandoc(thing.__doc__ or "")
    return re.sub(r"^(>>> .*(?:\n.+)*)", r"```pycon\n\1\n```", text, flags=re.M)


def section(name, thing):
    if inspect.isclass(thing) and issubclass(thing, Exception):
        return [f"## {name}", described(thing)]
    lines = textwrap.wrap(signature(name, thing), 110, subsequent_indent="    ")
    parts = [f"## {name}", "\n".join(["```text", *lines, "```"]), described(thing)]
    for member_name, member in inspect.getmembers(thing) if inspect.isclass(thing) else ():
        if member_name.startswith("_") or not getattr(member, "__doc__", None):
            continue
        if isinstance(member, property):
            parts.append(f"**`{member_name}`**: {described(member)}")
        elif inspect.isroutine(member) and (getattr(member, "__module__", None) or "").startswith("townhall."):
            parts.append(f"**`{signature(member_name, member)}`**: {described(member)}")
    return parts


def reference():
    names = sorted(townhall.__all__, key=str.lower)
    parts = ["# API reference", "Everything here is reached as `townhall.NAME`. `make api` writes this page."]
    parts += [part for name in names for part in section(name, getattr(townhall, name))]
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(reference())
