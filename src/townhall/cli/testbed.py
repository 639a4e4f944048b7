"""`townhall testbed`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import InputError
from .explorer_option import EXPLORER_METAVAR, parse_explorer
from .options import Device, Json, Seed, items, literal
from .output import print_json, print_table, progress_bar, say
from .reporting import Report, write_report

if TYPE_CHECKING:
    from ..bandits.curves import CurveSet


def testbed(
    context: typer.Context,
    explorer: Annotated[
        list[str] | None,
        typer.Option(
            metavar=EXPLORER_METAVAR,
            help="Such as greedy:initial=5, epsilon-greedy:0.1, softmax:0.5, ucb1:2, gradient:0.1, thompson or "
            "thompson-beta. Repeat it to compare. By default, ε = 0, 0.01 and 0.1.",
        ),
    ] = None,
    arms: Annotated[int | None, typer.Option(help="How many arms each run draws; 10 by default.")] = None,
    runs: Annotated[int, typer.Option(help="Independent runs to average.")] = 2000,
    steps: Annotated[int, typer.Option(help="Choices in each run.")] = 1000,
    means: Annotated[list[str] | None, typer.Option(metavar="NUMBER,...", help="Your own arms' means.")] = None,
    rewards: Annotated[str, typer.Option(help="gaussian or bernoulli.")] = "gaussian",
    noise: Annotated[float, typer.Option(help="The standard deviation of Gaussian rewards.")] = 1.0,
    drift: Annotated[float, typer.Option(help="The standard deviation of each mean's move at every step.")] = 0.0,
    step_size: Annotated[str, typer.Option(help="sample-average, or a constant up to 1.")] = "sample-average",
    sweep: Annotated[
        str | None,
        typer.Option(
            metavar="NAME=VALUE,...", help="Vary a setting of the explorer, or arms, noise, drift or step-size."
        ),
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(help="The figure: .png, .svg or .pdf. By default a new testbed.png, unless --json or --report."),
    ] = None,
    csv: Annotated[Path | None, typer.Option(help="Write the curves to this file.")] = None,
    seed: Seed = None,
    workers: Annotated[int | None, typer.Option(help="Threads; all cores by default.")] = None,
    device: Device = "cpu",
    report: Report = None,
    json: Json = False,
) -> None:
    """Compare explorers on simulated arms, and draw their curves."""
    from ..bandits import testbed as bed
    from ..rules.explorers import EpsilonGreedy

    plot = plot or (None if json or report else _unused_name())
    if plot:
        from ..report import testbed_plots

        testbed_plots.format_of(plot)
    explorers = [parse_explorer(text) for text in explorer or ()]
    options: dict[str, Any] = {"arms": arms, "runs": runs, "steps": steps, "rewards": rewards, "noise": noise}
    options |= {"drift": drift, "step_size": literal(step_size), "means": [*map(literal, items(means))] or None}
    with progress_bar("testbed") as progress:
        running: dict[str, Any] = options | {"seed": seed, "workers": workers, "device": device, "progress": progress}
        if sweep is None:
            results = bed.testbed(explorers or bed.CLASSIC, **running)
        else:
            name, _, values = sweep.partition("=")
            if len(explorers) > 1:
                raise InputError("A sweep varies one explorer; give --explorer once.")
            swept = explorers[0] if explorers else EpsilonGreedy()
            results = bed.sweep(swept, name.strip().replace("-", "_"), map(literal, items([values])), **running)
    if plot:
        testbed_plots.save(results, plot)
    if csv:
        _write_curves(results, csv)
    if json:
        rows = [row | {"curves": each.columns()} for row, each in zip(results.summaries(), results, strict=True)]
        print_json({"seed": results[0].seed, "settings": options, "results": rows})
    else:
        header, *cells = results.cells()
        print_table(header, cells)
        drawn = f" Figure: {plot}" if plot else ""
        say(f"\nMeans of {runs:,} runs of {steps:,} steps, ± 95% intervals. Seed {results[0].seed}.{drawn}")
    write_report(results, report, context, results[0].seed)


def _unused_name() -> Path:
    path, number = Path("testbed.png"), 1
    while path.exists():
        number += 1
        path = Path(f"testbed-{number}.png")
    return path


def _write_curves(results: "CurveSet", path: Path) -> None:
    from ..io.tables.writing import write_csv

    rows = (
        [each.label, *results.swept(at), *row]
        for at, each in enumerate(results)
        for row in zip(*(column.tolist() for column in each.columns().values()), strict=True)
    )
    write_csv(path, [*results.key_columns, *results[0].columns()], rows)
