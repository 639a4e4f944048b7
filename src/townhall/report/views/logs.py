"""What `train` and `evaluate` return for a log."""

from ...experiments.log_results import LogComparison
from ..parts import Section
from .comparison import RunView


class LogRunView(RunView):
    result: LogComparison

    def finding(self) -> list[str]:
        return [*self.result.warnings(), *super().finding(), *self.result.notes()]

    def _player(self) -> list[Section]:
        """There is no world to play an episode in."""
        return []
