"""How a run learns, checked once."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from ..errors import InputError, WrongType, number, unknown, whole
from ..rules.arbiters import Arbiter
from ..rules.explorers import EpsilonGreedy, Explorer
from ..rules.step_sizes import Polynomial, StepSize, step_size_terms
from .methods import Method, method_of

MOST_STEPS = 10**13
_W_AFTER = 5_000  # in a run of no set length


@dataclass(frozen=True)
class Settings:
    method: Method
    gamma: float
    steps: int | None
    explorer: Explorer
    step_size: StepSize
    bootstrap: str
    w_after: int
    bins: int | None
    lottery: bool

    @classmethod
    def of(
        cls,
        method: str | Arbiter | Method,
        gamma: float,
        steps: int | None = None,
        explorer: Explorer | None = None,
        step_size: StepSize | None = None,
        bootstrap: str = "own",
        w_after: int | None = None,
        bins: int | None = None,
        lottery: bool = True,
    ) -> "Settings":
        steps = None if steps is None else whole("steps", steps, 1, MOST_STEPS)
        if explorer is None:
            explorer = EpsilonGreedy(1.0, final=0.1, over=max(steps // 2, 1)) if steps else EpsilonGreedy(0.1)
        if not isinstance(explorer, Explorer):
            raise WrongType(f"explorer must be one such as EpsilonGreedy(0.1), not {explorer!r}.")
        if explorer.explore is None:
            raise InputError(f"{type(explorer).__name__} is for bandits. Here, use Greedy, EpsilonGreedy or Softmax.")
        explorer.settings(steps)
        step_size = Polynomial() if step_size is None else step_size
        step_size_terms(step_size)
        if bootstrap not in ("own", "shared"):
            raise unknown("bootstrap", bootstrap, ["own", "shared"])
        if w_after is None:
            w_after = steps // 2 if steps else _W_AFTER
        return cls(
            method_of(method),
            number("gamma", gamma, 0, 1),
            steps,
            explorer,
            step_size,
            bootstrap,
            whole("w_after", w_after),
            None if bins is None else whole("bins", bins, 2, 10**6),
            bool(lottery),
        )

    def described(self) -> dict[str, Any]:
        """As plain data, for reports and files."""
        described = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        step_size = repr(self.step_size) if isinstance(self.step_size, Polynomial) else self.step_size
        return described | {"method": self.method.name, "explorer": repr(self.explorer), "step_size": step_size}
