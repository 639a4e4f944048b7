"""The verdict's page. Every figure, and every "held" or "failed", comes from the data."""

import textwrap

import numpy as np
from scipy import stats

from . import measuring as lab

TITLES = {"ant-world": "Ant World", "house-robot": "House Robot"}
BOOTSTRAPS = "own", "shared"
SETTINGS = [(bootstrap, tuned) for bootstrap in BOOTSTRAPS for tuned in (False, True)]
NEARLY_ALWAYS = 0.99


def estimate(samples, comparisons=1):
    """A mean and its 95% margin, which widens so as to hold for all of `comparisons` at once."""
    return np.mean(samples), stats.t.ppf(1 - 0.025 / comparisons, len(samples) - 1) * stats.sem(samples)


def shown(figure, decimals=1):
    return f"{figure[0]:z.{decimals}f} ± {figure[1]:.{decimals}f}".replace("-", "−")


def word(held):
    return "held" if held else "**failed**"


def table(header, rows):
    return "\n".join("| " + " | ".join(row) + " |" for row in (header, ["---"] * len(header), *rows))


def prose(text):
    return textwrap.fill(" ".join(text.split()), 120, break_on_hyphens=False)


def label(bootstrap, tuned):
    return f"{bootstrap}, {'tuned' if tuned else 'equal'}"


def by_seed(world, kind, method, bootstrap, tuned):
    """A method that ignores strengths, or bootstrapping, has the same figures in each such setting."""
    figures = world[bootstrap if method in world[bootstrap][kind] else "own"][kind]
    return np.array(figures.get(f"{method} (tuned)", figures[method]) if tuned else figures[method])


def results(world, kind, decimals):
    rows = []
    for method in [*world["entries"], "hand-written", "random"]:
        row = [f"`{method}`" if method in world["entries"] else method]
        for bootstrap, tuned in SETTINGS:
            samples = world[bootstrap][kind].get(method + " (tuned)" * tuned)
            applies = samples and (method in world["entries"] or bootstrap == "own")
            row.append(shown(estimate(samples), decimals) if applies else "")
        rows.append(row + [f"{world['entries'].get(method, 0):,}".lstrip("0")] * (kind == "score"))
    return table(["method", *(label(*setting) for setting in SETTINGS), *["table entries"] * (kind == "score")], rows)


def world_section(name, world):
    runs = [(method, *setting) for method in world["entries"] for setting in SETTINGS]
    top = max(runs, key=lambda run: by_seed(world, "score", *run).mean())
    fairest = min(runs, key=lambda run: by_seed(world, "worst", *run).mean())
    tuned = world["own"]["strengths"]
    strengths = [[f"`{method}`", *(f"{each:g}" for each in found.values())] for method, found in tuned.items()]
    return [
        f"## {TITLES[name]}",
        prose(f"Score per 100 steps. The highest of any method is `{top[0]}`'s ({label(*top[1:])})."),
        results(world, "score", 1),
        prose(
            f"""The worst goal's unhappiness in the same runs, against the best found: 0 is all that it could want, and
            1 is chance. No search aimed at this. The lowest is `{fairest[0]}`'s ({label(*fairest[1:])})."""
        ),
        results(world, "worst", 2),
        "The strengths found, with own bootstrapping:",
        table(["method", *tuned[lab.PURE]], strengths),
    ]


def never_worse(rows, rule):
    counts = {where: row[rule] for where, row in rows.items()}
    worse, total = (sum(row[key] for row in counts.values()) for key in ("worse", "of"))
    return (
        f"worse on {worse:,} of {total:,} matrices",
        """One decision's worst loss, against `negotiated`'s on the same matrix with the same suggestions. A world's
        matrices are those that a tuned `negotiated` agent meets. It holds if it is never worse,
        rounding aside.""",
        ["matrices", "count", "worse than the walk", "better"],
        [
            ([where, f"{row['of']:,}", f"{row['worse']:,}", f"{row['better'] / row['of']:.1%}"], row["worse"] == 0)
            for where, row in counts.items()
        ],
    )


def cooling(rows):
    judged, gains = [], []
    for where, hits in rows.items():
        strict, cooled = (100 * np.array(hits[method], float) for method in (lab.STRICT, lab.COOLING))
        gain = estimate(cooled - strict)
        gains.append(gain)
        judged.append(([where, f"{strict.mean():.1f}%", f"{cooled.mean():.1f}%", shown(gain)], gain[0] > gain[1]))
    return (
        f"gains from {shown(min(gains))} to {shown(max(gains))} points",
        f"""The share of decisions whose worst loss is the least that any suggestion offers. Each of
        {lab.LEARNED_MATRICES:,} random matrices is a state that is visited {lab.VISITS:,} times, with γ = 0. In a
        world, both methods have `w-learning`'s tuned strengths, for {lab.SEEDS} seeds of {lab.LIFE_STEPS:,} decisions.
        It holds if the whole interval of the gain is above 0; to fail is to show no gain, not to show harm.""",
        ["matrices", "strict", "cooling", "gain, in points"],
        judged,
    )


def takeover(rows):
    least = {where: min(row[method] for method in lab.TAKEOVERS) for where, row in rows.items()}
    judged = {where: share for where, share in least.items() if rows[where]["strength"] == lab.OVERWHELMING}
    return (
        f"has its way in at least {min(judged.values()):.1%} of decisions",
        f"""The share of decisions in which the stronger goal gets an action that it values highest. In a world each
        goal takes a turn as the stronger, the lowest share is shown, and a loss below {lab.TRIFLE:.5f} in the goal's
        own units counts as none, since learned values are often all but equal. It holds if, at the largest strength,
        the share is at least {NEARLY_ALWAYS:.0%} under all three methods.""",
        ["matrices", *(f"`{method}`" for method in lab.TAKEOVERS)],
        [
            (
                [where, *(f"{row[method]:.1%}" for method in lab.TAKEOVERS)],
                judged[where] >= NEARLY_ALWAYS if where in judged else None,
            )
            for where, row in rows.items()
        ],
    )


def scores_as_well(worlds):
    judged, over_the_walk = [], []
    for name, world in worlds.items():
        rivals = [method for method in world["entries"] if method not in (lab.PURE, "compromise")]
        for setting in SETTINGS:
            pure = by_seed(world, "score", lab.PURE, *setting)
            leads = {rival: pure - by_seed(world, "score", rival, *setting) for rival in rivals}
            ahead = [rival for rival, lead in leads.items() if sum(estimate(lead, len(rivals))) < 0]
            top = min(leads, key=lambda rival: leads[rival].mean())
            over_the_walk.append(estimate(leads[lab.WALK]))
            cells = [shown(over_the_walk[-1]), f"`{top}`", shown(estimate(leads[top], len(rivals)))]
            judged.append(([f"{name}, {label(*setting)}", *cells, f"{len(ahead)} of {len(rivals)}"], not ahead))
    beaten, beats_the_walk = sum(not held for _, held in judged), sum(mean > margin for mean, margin in over_the_walk)
    return (
        f"clearly behind a rival in {beaten} of {len(judged)} settings, clearly ahead of the walk in {beats_the_walk}",
        """`worst-unhappiness`'s lead in score per 100 steps, seed by seed. The rivals are all other methods but
        `compromise`, which is not the thesis's, and their intervals are widened for their number (Bonferroni). It holds
        if no rival is clearly ahead.""",
        ["world", "lead over the walk", "best rival", "lead over it", "rivals clearly ahead"],
        judged,
    )


def page(data):
    claims = {
        "The global decision is never worse than the walk": never_worse(data["claims"]["walk"], lab.PURE),
        "Kept to suggested actions, it is still never worse": never_worse(data["claims"]["walk"], lab.SUGGESTED),
        "A cooling W finds the global optimum more often than a strict one": cooling(data["claims"]["cooling"]),
        "A goal whose values differ enough takes over": takeover(data["claims"]["takeover"]),
        "In a world, the pure method scores at least as well as the others": scores_as_well(data["worlds"]),
    }
    summary, sections = [], []
    for claim, (figure, method, header, rows) in claims.items():
        tests = [held for _, held in rows if held is not None]
        summary.append([claim, word(all(tests)), f"{sum(tests)} of {len(tests)}", figure])
        worded = [[*cells, "" if held is None else word(held)] for cells, held in rows]
        sections += [f"## {claim}", prose(method), table([*header, "verdict"], worded)]
    parts = [
        "# A verdict on chapter 13",
        prose(
            """Chapter 13 of Mark Humphrys's *Action Selection methods using Reinforcement Learning* (1997) argues that
            pure Minimize the Worst Unhappiness should beat the negotiated walk, and gives no experiment. This page
            runs one. `make verdict` writes all of it, so edit `benchmarks/laboratory/`, not the page."""
        ),
        table(["claim", "verdict", "tests in which it held", "figure"], summary),
        prose(
            """The methods and [both worlds](thesis-worlds.md) are rebuilt from the thesis's prose. A claim that fails
            here fails for this reconstruction, and no score is comparable with one of the thesis's own."""
        ),
        "## Method",
        prose(
            f"""Each figure is a mean over {lab.SEEDS} seeds, with its 95% interval. A run learns for {lab.STEPS:,}
            steps with the default settings, and is then scored for {lab.EVAL_STEPS:,} steps of a fresh life, without
            exploring. Goals bootstrap on their *own* best action or on the *shared* one, at *equal* or *tuned*
            strengths. Each tuned figure follows one [search](tuning.md) of {lab.TRIALS} trials for the world's score,
            on other seeds. Intervals cover the seeds, not that search's luck, which can be larger. A blank cell is a
            setting that the method ignores."""
        ),
        prose(
            """Table entries are the Q and W values that a method needs to cover every combination of senses. Large
            tables hold only the states that were met. Random matrices are actions × goals, uniform from 0 to 1."""
        ),
        *(part for name, world in data["worlds"].items() for part in world_section(name, world)),
        *sections,
    ]
    return "\n\n".join(parts) + "\n"
