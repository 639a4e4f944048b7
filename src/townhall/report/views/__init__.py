"""How each kind of result is shown."""

from typing import Any

from ...bandits.curves import Curves, CurveSet
from ...bandits.live.status import Status
from ...bandits.logs.results import LogResult
from ...core.explanation import Explanation
from ...decisions.results import Decision, Decisions
from ...experiments.episode import Episode
from ...experiments.front import Front
from ...experiments.log_results import LogRun
from ...experiments.results import Comparison, Run
from ...experiments.tuning.api import Tuning
from ..parts import View
from .bandits import LogResultView, StatusView, TestbedView
from .comparison import ComparisonView, RunView
from .decisions import DecisionsView, DecisionView, EpisodeView, ExplanationView
from .front import FrontView
from .logs import LogRunView
from .tuning import TuningView

_VIEWS: dict[type, type[View]] = {
    Comparison: ComparisonView,
    Tuning: TuningView,  # these two come before Run, of which they are kinds
    LogRun: LogRunView,
    Run: RunView,
    Front: FrontView,
    Episode: EpisodeView,
    Explanation: ExplanationView,
    Decision: DecisionView,
    Decisions: DecisionsView,
    Curves: TestbedView,
    CurveSet: TestbedView,
    Status: StatusView,
    LogResult: LogResultView,
}


def view_of(result: Any) -> View:
    return next(view for kind, view in _VIEWS.items() if isinstance(result, kind))(result)
