"""The results of work on a log, which also say what they rest on."""

from dataclasses import asdict, dataclass
from typing import Any

from ..compromise.by_log import MOST_UNSUPPORTED
from .results import Comparison, Run
from .text.summary import details_text

_DOUBTFUL = 1.5 * MOST_UNSUPPORTED  # other episodes than those that it was chosen by may support a policy a little less


@dataclass(frozen=True)
class LogEvidence:
    """`episodes` counts those for "learning", "choosing" and the final "estimates".

    `variety` is the share of the steps at which the log shows more than one action, and `supports_change` whether that
    is enough. `unsupported` is the share of the policy's steps that take an action which the log does not show there.
    `changed` is False if training gave a copy of the logged behaviour, and None if nothing was trained.
    """

    episodes: dict[str, int]
    variety: float
    supports_change: bool
    unsupported: float
    changed: bool | None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LogComparison(Comparison):
    """Its figures are estimates from a log, whose own behaviour is the "baseline"."""

    evidence: LogEvidence

    def warnings(self) -> list[str]:
        evidence, said = self.evidence, []
        if not evidence.supports_change:
            said.append(
                "The log cannot support a change: it holds only one action for each state, or for most, and so does "
                "not show what any other would bring. Log some episodes with a few random actions."
            )
        elif evidence.changed is False:
            said.append("The log does not support a change: nothing that was learned was clearly better.")
        if evidence.changed is False:
            said.append("The result only imitates the logged behaviour.")
        if evidence.unsupported > _DOUBTFUL:
            said.append(
                f"The log cannot vouch for these estimates: on {evidence.unsupported:.0%} of its steps, the policy "
                "takes an action that the log does not show in such a state."
            )
        return said

    def notes(self) -> list[str]:
        counts, kinds = self.evidence.episodes, self.measure.kinds if self.measure else ()
        apart = (
            f", which had no part in learning ({counts['learning']:,}) or in choosing ({counts['choosing']:,})"
            if self.evidence.changed is not None
            else ""
        )
        scale = (
            "The scale is estimated too. Random takes any action that the log supports, and the best found is the best "
            "estimate for any policy tried, even one that leaves the log. If you know better, give best and random."
        )
        return [
            f"Nothing was run: the figures are estimates from {counts['estimates']:,} logged episodes{apart}. The "
            "baseline is what the logged behaviour got in them. They hold only if the observation has all that "
            "decided the logged actions, and what followed them.",
            *[scale] * ("best found" in kinds),
        ]

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"log": asdict(self.evidence), "warnings": self.warnings()}

    def __str__(self) -> str:
        return "\n\n".join(filter(None, [" ".join(self.warnings()), details_text(self), *self.notes()]))


class LogRun(Run):
    """A policy, and what a log says that it would get."""

    comparison: LogComparison

    def __str__(self) -> str:
        return str(self.comparison)
