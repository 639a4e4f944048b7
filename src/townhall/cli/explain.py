"""`townhall explain`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError
from .options import Csv, Json, Seed, items, literal
from .output import check_writable, print_json, progress_bar, say
from .reporting import Report, write_report
from .world_options import EnvArgs, baseline_named, env_arguments


def explain(
    context: typer.Context,
    policy: Annotated[Path, typer.Argument(help="A file from train --save.")],
    world: Annotated[str | None, typer.Argument(metavar="[ENV]", help="The world in which to play an episode.")] = None,
    observation: Annotated[
        str | None, typer.Option(metavar="VALUE", help="Explain this one in place of an episode, such as sunny,3.")
    ] = None,
    steps: Annotated[int, typer.Option(help="The most steps to play.")] = 200,
    seed: Seed = 0,
    env_arg: EnvArgs = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="FILE.py:FUNCTION", help="Your own controller, if the policy follows it.")
    ] = None,
    csv: Csv = None,
    report: Report = None,
    json: Json = False,
) -> None:
    """Show what each goal wanted, what was done, what each lost, and who led."""
    from ..agent.saving import load
    from ..experiments import episode

    check_writable(csv)
    if any(path and path.resolve() == policy.resolve() for path in (csv, report)):
        raise InputError(f"{policy} is the policy itself. Choose another name for the output.")
    loaded = load(policy, {"baseline": baseline_named(baseline) if baseline else None}, seed)
    if (world is None) == (observation is None):
        learned = f" It learned in {loaded.about['world']}." if "world" in loaded.about else ""
        raise InputError(f"After the policy, give either a world to play an episode in, or --observation.{learned}")
    minutes: Any
    if observation is None:
        with progress_bar(f"Playing in {world}"):
            minutes = episode.explain(loaded, world, steps=steps, seed=seed, env_args=env_arguments(env_arg))
    else:
        loaded.reset(seed)
        minutes = loaded.explain(_observation(observation, len(loaded.spec.layout.own) == 1))
    if csv:
        minutes.to_csv(csv)
    if json:
        print_json(minutes.to_dict())
    else:
        say(str(minutes))
    write_report(minutes, report, context)


def _observation(text: str, single: bool) -> Any:
    """A literal, `sunny,2` or `weather=sunny,queue=2`. A `single` word may hold a comma or an equals sign itself."""
    value = literal(text)
    if value != text or single:
        return value
    parts = items([text[1:-1] if text[:1] + text[-1:] in ("[]", "()") else text])
    if parts and all("=" in part for part in parts):
        return {name.strip(): literal(cell.strip()) for name, cell in (part.split("=", 1) for part in parts)}
    return tuple(map(literal, parts)) if len(parts) > 1 else text
