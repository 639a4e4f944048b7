"""The verdict's page. Every figure, and every "held" or "failed", comes from the data."""

import textwrap

import numpy as np
from scipy import stats

from . import measuring as lab

TITLES = {"ant-world": "Ant World", "house-robot": "House Robot"}
COLUMNS = [(setting, tuned) for setting in lab.SETTINGS for tuned in (False, True)]
NEARLY_ALWAYS = 0.99


def estimate(samples, comparisons=1):
    """A mean and its 95% margin, which widens so as to hold for all of `comparisons` at once."""
    return np.mean(samples), stats.t.ppf(1 - 0.025 / comparisons, len(samples) - 1) * stats.sem(samples)


def shown(figure):
    return f"{figure[0]:z.1f} ± {figure[1]:.1f}".replace("-", "−")


def word(held):
    return "held" if held else "**failed**"


def table(header, rows):
    return "\n".join("| " + " | ".join(row) + " |" for row in (header, ["---"] * len(header), *rows))


def prose(text):
    unbroken = " ".join(text.split()).replace(" ± ", "_±_")
    return textwrap.fill(unbroken, 120, break_on_hyphens=False).replace("_±_", " ± ")


def label(setting, tuned):
    return f"{setting}, {'tuned' if tuned else 'equal'}"


def by_seed(world, method, setting, tuned):
    return np.array(world[setting]["score"][method + " (tuned)" * tuned])


def world_section(name, world):
    rows = [
        [f"`{method}`", *(shown(estimate(by_seed(world, method, *each))) for each in COLUMNS), f"{entries:,}"]
        for method, entries in world["entries"].items()
        if method in lab.RIVALS
    ]
    reference = {row: shown(estimate(scores)) for row, scores in world["references"].items()}
    searches = {
        setting: [f"{each:z.1f}".replace("-", "−") for each in sorted(world[setting]["searches"])]
        for setting in lab.SETTINGS
    }
    return [
        f"## {TITLES[name]}",
        table(["score per 100 steps", *(label(*each) for each in COLUMNS), "table entries"], rows),
        prose(
            f"""For reference, chance gets {reference["random"]} and the hand-written controller
            {reference["hand-written"]}. Two methods learn from the score itself, so they are no rivals: `hierarchical`
            gets {reference["hierarchical"]} with {world["entries"]["hierarchical"]:,} entries, and `monolithic` in
            tables {reference["monolithic"]} with {world["entries"]["monolithic"]:,}. After {lab.SEARCHES} separate
            searches, `{lab.PURE}` got from {searches["default"][0]} to {searches["default"][-1]} with the defaults, and
            from {searches["thesis"][0]} to {searches["thesis"][-1]} with the thesis's settings."""
        ),
    ]


def lead(world, rival, setting, tuned, comparisons=1):
    """The pure method's, seed by seed. Tuned, each of the two also has one search's luck."""
    mean, margin = estimate(
        by_seed(world, lab.PURE, setting, tuned) - by_seed(world, rival, setting, tuned), comparisons
    )
    luck = stats.norm.ppf(1 - 0.025 / comparisons) * np.sqrt(2) * np.std(world[setting]["searches"], ddof=1)
    return mean, np.hypot(margin, luck * tuned)


def scores_as_well(worlds):
    rivals, judged, beats_the_walk = [method for method in lab.RIVALS if method != lab.PURE], [], 0
    for name, world in worlds.items():
        for column in COLUMNS:
            leads = {rival: lead(world, rival, *column, len(rivals)) for rival in rivals}
            top, over_the_walk = min(leads, key=leads.get), lead(world, lab.WALK, *column)
            beats_the_walk += over_the_walk[0] > over_the_walk[1]
            cells = [f"{TITLES[name]}, {label(*column)}", shown(over_the_walk), f"`{top}`", shown(leads[top])]
            judged.append((cells, all(sum(each) >= 0 for each in leads.values())))
    return (
        f"it is clearly ahead of the walk in {beats_the_walk} of {len(judged)} settings",
        f"""The table has the lead of `{lab.PURE}` in score. The intervals allow for the number of rivals (Bonferroni)
        and, where strengths were tuned, for the spread between searches. It holds if no rival is clearly ahead, which
        is not to show that the pure method is best.""",
        ["setting", "lead over the walk", "best rival", "lead over it"],
        judged,
    )


def cooling(rows):
    judged, gains = [], []
    for where, hits in rows.items():
        strict, cooled = (100 * np.array(hits[method], float) for method in (lab.STRICT, lab.COOLING))
        gain = estimate(cooled - strict)
        gains.append(gain)
        cells = [TITLES.get(where, where), f"{strict.mean():.1f}%", f"{cooled.mean():.1f}%", shown(gain)]
        judged.append((cells, gain[0] > gain[1]))
    return (
        f"it gains from {shown(min(gains))} to {shown(max(gains))} points",
        f"""The table has the share of decisions whose worst loss is the least that any suggestion offers. Each of
        {lab.LEARNED_MATRICES:,} uniformly random matrices of actions × goals is a state that is visited {lab.VISITS:,}
        times, with γ = 0. In a world, both methods have the defaults and the tuned strengths of `{lab.STRICT}`. It
        holds if the whole interval of the gain is above 0.""",
        ["matrices", "strict", "cooling", "gain, in points"],
        judged,
    )


def takeover(rows):
    return (
        f"it has its way in at least {min(rows.values()):.1%} of decisions",
        f"""One goal's strength is {lab.OVERWHELMING:,.0f}, and in a world each goal takes a turn. The table has the
        lowest share of decisions in which it gets an action that it values highest, under
        {", ".join(f"`{each}`" for each in lab.TAKEOVERS)}. It holds at {NEARLY_ALWAYS:.0%}.""",
        ["matrices", "lowest share"],
        [([TITLES.get(where, where), f"{share:.1%}"], share >= NEARLY_ALWAYS) for where, share in rows.items()],
    )


def checks(rows):
    worse = sum(row[rule]["worse"] for row in rows.values() for rule in (lab.PURE, lab.SUGGESTED))
    better = {where: row[lab.PURE]["better"] / row[lab.PURE]["of"] for where, row in rows.items()}
    in_worlds = " and ".join(f"{better[name]:.0%} in {title}" for name, title in TITLES.items() if name in better)
    return prose(
        f"""Two more claims hold by construction, so they only check the code: the global decision is never worse than
        the walk, nor is it when kept to suggested actions. On {sum(row[lab.PURE]["of"] for row in rows.values()):,}
        matrices, random and from both worlds, that {"held" if not worse else f"**failed** {worse:,} times"}. The global
        decision was strictly better in this share of the decisions that a tuned `{lab.WALK}` met: {in_worlds}."""
    )


def page(data):
    claims = {
        "In a world, the pure method scores at least as well as the others": scores_as_well(data["worlds"]),
        "A cooling W finds the global optimum more often than a strict one": cooling(data["claims"]["cooling"]),
        "A goal whose values differ enough takes over": takeover(data["claims"]["takeover"]),
    }
    summary, sections = [], []
    for claim, (figure, method, header, rows) in claims.items():
        summary.append([claim, f"{sum(held for _, held in rows)} of {len(rows)} tests", figure])
        worded = [[*cells, word(held)] for cells, held in rows]
        sections += [f"## {claim}", prose(method), table([*header, "verdict"], worded)]
    parts = [
        "# A verdict on chapter 13",
        prose(
            """Chapter 13 of Mark Humphrys's *Action Selection methods using Reinforcement Learning* (1997) argues that
            pure Minimize the Worst Unhappiness should beat the negotiated walk, and gives no experiment. This page
            runs one. The methods and [both worlds](thesis-worlds.md) are rebuilt from the thesis's prose, so no score
            is comparable with one of its own. `make verdict` writes the page, from `benchmarks/laboratory/`."""
        ),
        table(["claim", "held in", "figure"], summary),
        checks(data["claims"]["walk"]),
        "## Method",
        prose(
            f"""Each figure is a mean over {lab.SEEDS} seeds, with its 95% interval. A run learns for {lab.STEPS:,}
            steps, and is scored for {lab.EVAL_STEPS:,} in fresh layouts. The *thesis* columns learn in one layout, with
            a step size of 1/n and Boltzmann exploring that cools from 1/2 to 1/50, and then act greedily. The *default*
            columns use [townhall's defaults](methods.md#the-defaults). Strengths are *equal*, or *tuned* for the score
            by one [search](tuning.md) on other seeds, which with the defaults also covers a random rate and an
            indifference. Table entries are the Q and W values that would cover every combination of senses."""
        ),
        *(part for name, world in data["worlds"].items() for part in world_section(name, world)),
        *sections,
    ]
    return "\n\n".join(parts) + "\n"
