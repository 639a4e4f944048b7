"""A comparison in words and plain tables. Results call this to print themselves, so it does not import them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..method_results import SCORE_STEPS, UNDETERMINED, MethodResult
from ..tuning_results import SCORE, WORST, tuned_name
from .baseline import KEPT_BASELINE, against_baseline, missed_baseline_floors
from .cells import Cells, captioned, figure, interval
from .findings import findings_text
from .limits import limits_notes
from .unfamiliar import unfamiliar_sentences

REFERENCES = ("random", "hand-written", "baseline")
_NOTICEABLE = 0.1  # of unhappiness
_NEGLIGIBLE = 0.01  # a discount at an episode's end that deserves a word


def sentences(comparison: Any) -> list[str]:
    """The result in a sentence, and then what qualifies it."""
    methods, measure = (
        [result for name, result in comparison.results.items() if name not in REFERENCES],
        comparison.measure,
    )
    if not (methods and measure):
        return ["Nothing was scored."]
    if not measure.counted.any():
        unsure = "Every goal is undetermined: either actions do not matter, or it takes more steps to show how."
        return [
            *surprises(comparison),
            unsure if measure.undetermined.any() else "No action makes a difference to any goal.",
            *_below_chance(comparison, methods),
            *unfamiliar_sentences(methods),
        ]
    top = min(methods, key=lambda result: result.worst.mean)
    sufferer = comparison.goals[np.where(measure.counted, top.unhappiness.mean, -np.inf).argmax()]
    left = "left the worst-off goal least unhappy:" if len(methods) > 1 else "left a worst unhappiness of"
    verdict = "among the goals that are determined" if top.verdict == UNDETERMINED else top.verdict
    said = [*surprises(comparison), f"{top.name} {left} {interval(top.worst)} for {sufferer}, {verdict}."]
    said += _widest(comparison, top, sufferer) + against_baseline(comparison, top)
    others = [each for each in methods if each is not top]
    worse = [each for each in others if each.verdict.startswith("worse")]
    close = [
        each
        for each in others
        if each.worst.mean - top.worst.mean <= np.hypot(each.worst.below, top.worst.above) and each not in worse
    ]
    for remark, group in ("Too close to tell from it", close), ("Worse than acting at random", worse):
        if group:
            said.append(f"{remark}: {', '.join(each.name for each in group)}.")
    said += _below_chance(comparison, [top]) + unfamiliar_sentences(methods)
    return said + _about_goals(comparison) + _about_score(comparison, methods)


def surprises(comparison: Any) -> list[str]:
    return [
        f"What {name} expected and what fresh episodes gave disagree, for {', '.join(goals)}. Trust the fresh episodes."
        for name, result in comparison.results.items()
        if (goals := comparison.named(result.surprised))
    ]


def _widest(comparison: Any, result: MethodResult, sufferer: str) -> list[str]:
    """Which goal stretches the interval of the worst unhappiness, if that is another, and by much."""
    highs = np.nan_to_num(np.where(comparison.measure.counted, result.unhappiness.bounds()[1], np.nan), nan=-np.inf)
    if highs.max() < highs[comparison.goals.index(sufferer)] + _NOTICEABLE:
        return []
    return [f"The interval's upper end is that of {comparison.goals[highs.argmax()]}, which is known less precisely."]


def _below_chance(comparison: Any, methods: Sequence[MethodResult]) -> list[str]:
    return [
        f"Under {each.name}, measured below chance: {', '.join(comparison.named(each.below_chance))}."
        for each in methods
        if each.below_chance.any()
    ]


def _about_goals(comparison: Any) -> list[str]:
    measure = comparison.measure
    remarks = {
        "Undetermined, as their best cannot yet be told from chance": measure.undetermined & measure.counted.any(),
        "Left out, as no action affects them": measure.indifferent,
        "Unhappiness is a lower limit where the best found was still rising or rests on little": measure.lower_limit,
    }
    return [f"{remark}: {', '.join(comparison.named(flags))}." for remark, flags in remarks.items() if flags.any()]


def _about_score(comparison: Any, methods: Sequence[MethodResult]) -> list[str]:
    scores, chance = {each.name: each.score for each in methods if each.score}, comparison["random"].score
    if not (chance and len(scores) > 1):
        return []
    name = max(scores, key=lambda name: scores[name].mean)
    return [
        f"By the overall score, {name} is highest of the methods that learn: "
        f"{interval(scores[name], size=9)}, where acting at random gets {figure(chance.mean, 9)}."
    ]


def tables(comparison: Any, results: Sequence[MethodResult]) -> tuple[Cells, Cells]:
    """The returns of `results`, and their unhappiness."""
    measure, goals, places = comparison.measure, comparison.goals, range(len(comparison.goals))
    sizes = np.maximum(abs(measure.best), abs(measure.random))
    plain = measure.episodic and comparison.settings["gamma"] < 1

    def cell(result: MethodResult, goal: int) -> str:
        total = (
            f" [{figure(result.totals[goal], max(sizes[goal], abs(result.totals[goal])))}]"
            if plain and result.totals is not None
            else ""
        )
        return interval(result.returns, goal, sizes[goal]) + total

    got = []
    for result in results:
        got.append([result.name, *(cell(result, goal) for goal in places)])
        if (bad := result.bad_episode) is not None and not np.allclose(bad, result.returns.mean):
            got.append(["  worst 1 in 20", *map(figure, bad, sizes)])
    got.append([best_label(measure)])
    got[-1] += [figure(best, size) for best, size in zip(measure.best, sizes, strict=True)]
    unhappy = [
        [
            result.name,
            *("indifferent" if measure.indifferent[g] else interval(result.unhappiness, g) for g in places),
            *_overall(result),
        ]
        for result in results
    ]
    scored = ["score" if measure.episodic else f"score/{SCORE_STEPS} steps"] if results[0].score else []
    caption = (
        "Discounted return" + " [and the plain total per episode]" * plain if measure.episodic else "Reward per step"
    )
    meaning = "Unhappiness: 0 is all that a goal could want, 1 is no better than chance"
    return (caption, ["method", *goals], got), (meaning, ["method", *goals, "worst", *scored, ""], unhappy)


def best_label(measure: Any) -> str:
    return " / ".join(sorted({kind if kind == "best found" else f"best ({kind})" for kind in measure.kinds}))


def _overall(result: MethodResult) -> list[str]:
    flagged = result.verdict.startswith("worse") and result.name != "random"
    score = [interval(result.score, size=9)] if result.score else []
    return [interval(result.worst), *score, result.verdict if flagged else ""]


def samples_of(comparison: Any) -> str:
    """What an interval is over."""
    if comparison.settings["seeds"] > 1:
        return "seeds"
    return "stretches of steps" if comparison.measure and not comparison.measure.episodic else "episodes"


def discount_notes(comparison: Any) -> list[str]:
    lengths = [result.length for name, result in comparison.results.items() if result.length and name != "random"]
    gamma, length = comparison.settings["gamma"], min(lengths, default=0)
    if not length or gamma ** (length - 1) >= _NEGLIGIBLE:
        return []
    return [
        f"With gamma {gamma}, the end of an episode of {length:,.0f} steps counts for under 1% of its start. "
        "If it matters, raise gamma."
    ]


def missed_floors(comparison: Any) -> list[str]:
    measure = comparison.measure
    signs, lines = np.sign(measure.scale), []
    for place, (goal, floor) in enumerate(zip(comparison.goals, measure.preferences.floors, strict=True)):
        means = {
            name: (
                result.returns.mean[place],
                (result.returns.below if signs[place] < 0 else result.returns.above)[place],
            )
            for name, result in comparison.results.items()
        }
        short = [
            name for name, (mean, margin) in means.items() if signs[place] * mean + margin < floor - 1e-6 * abs(floor)
        ]
        if short := [name for name in short if name != "random"]:
            lines.append(f"The floor of {signs[place] * floor:g} for {goal} is missed by: {', '.join(short)}.")
    return lines + missed_baseline_floors(comparison) + limits_notes(comparison)


def aim_of(comparison: Any) -> str:
    per_step = comparison.measure and not comparison.measure.episodic
    names = {SCORE: "The score" + f" per {SCORE_STEPS} steps" * bool(per_step), WORST: "The worst unhappiness"}
    return names.get(next(iter(comparison.tuned.values())).objective, "Your objective")


def tuning_tables(comparison: Any) -> list[Cells]:
    """The strengths found, and what they changed."""
    if not comparison.tuned:
        return []
    strengths = [
        [name, *(f"{each:g}" for each in (*found.strengths.values(), *found.acting.values()))]
        for name, found in comparison.tuned.items()
    ]
    first = next(iter(comparison.tuned.values()))
    tables = [
        (f"Strengths found in {len(first.tried):,} trials", ["method", *comparison.goals, *first.acting], strengths)
    ]
    if comparison.measure is None:
        return tables
    rows = []
    for name, found in comparison.tuned.items():
        assert found.before and found.after and found.gain
        size = max(abs(found.before.mean), abs(found.after.mean))
        figures = (interval(figure, size=size) for figure in (found.before, found.after, found.gain))
        rows.append([name, *figures, found.verdict])
    caption = f"{aim_of(comparison)}, on seeds that the search never saw"
    return [*tables, (caption, ["method", "untuned", "tuned", "gain", ""], rows)]


def title_of(comparison: Any) -> str:
    settings = comparison.settings
    seeds = f"{settings['seeds']} seeds × " if settings["seeds"] > 1 else ""
    own, groups = settings.get("own_steps", {}), dict[int, list[str]]()
    for name in comparison.results or own:
        if name not in REFERENCES and name not in map(tuned_name, comparison.tuned):
            groups.setdefault(own.get(name, settings["steps"]), []).append(name)
    usual = max(groups, key=lambda steps: len(groups[steps])) if groups and comparison.results else settings["steps"]
    others = "; ".join(f"{steps:,} for {', '.join(names)}" for steps, names in groups.items() if steps != usual)
    steps = f"{usual:,} steps" + f" ({others})" * bool(others)
    title = f"{comparison.world}: {seeds}{steps}, gamma {settings['gamma']}, seed {settings['seed']}"
    learners = {"compromise": settings.get("learner")} | settings.get("own_learner", {})
    if not (learner := next(filter(None, learners.values()), None)):
        return title
    names = [name for group in groups.values() for name in group]
    served = [name for name in names if learners.get(name) == learner]
    return f"{title}, {learner} learner" + f" for {', '.join(served)}" * (0 < len(served) < len(names))


def details_text(comparison: Any, expected: Sequence[str] = ()) -> str:
    """All the figures of one policy. `expected` comes before the scores, but after any word that they belie it."""
    title = title_of(comparison)
    if comparison.measure is None:
        return "\n\n".join([f"{title}\nLearned in {comparison.seconds:.1f} s; nothing was scored.", *expected])
    got, unhappy = tables(comparison, list(comparison.results.values()))
    figures = captioned(got), captioned(unhappy, kept=len(unhappy[1]) - len(got[1]))
    notes = [f"± is a 95% interval over {samples_of(comparison)}.", *discount_notes(comparison)]
    warnings, before = surprises(comparison), [*expected, "On fresh episodes:"] if expected else []
    finding = " ".join(sentences(comparison)[len(warnings) :])
    return "\n\n".join([*warnings, title, *before, *figures, " ".join(notes), *missed_floors(comparison), finding])


def run_text(run: Any) -> str:
    expected = [findings_text(run.findings, run.goals, run.policy.about["lottery"])] if run.findings else []
    if run.policy.kind == "baseline" and not run.result:
        expected.append(f"{KEPT_BASELINE}.")
    return details_text(run.comparison, expected)
