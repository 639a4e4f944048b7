"""The networks, the buffer that they learn from, and the scales between the two."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.spec import Spec
from ...core.transitions import Transitions
from .batches import BATCH, draw_batches
from .imitation import draw_demonstrations
from .inputs import Inputs, seen_columns
from .losses import Bounds
from .network import Layers, count_outputs, new_layers, parts_of, taken_from
from .novelty import Novelty
from .policy import NetworkPolicy
from .replay import ReplayBuffer, rows_of
from .schedule import Pace
from .training import Trainer
from .value_scale import ValueScale, gammas_of

_MOST_UPDATES, _MOST_CELLS = 32, 2**21  # in one call to JAX, whose cost they share; and the numbers that it is sent
_REFIT_SHARE, _REFIT_STEPS = 0.05, 250  # the scales are fitted again after so many more steps, whichever is more
_SAMPLE = 4_096  # rows that they are fitted to
_MOST_CURIOSITY = 10.0  # bounds its value, as their rewards bound the goals'


@dataclass(eq=False)
class Fitting:
    """`steps` have been stored, and the scales are due to be fitted again at `refit_at`."""

    spec: Spec
    inputs: Inputs
    scale: ValueScale
    replay: ReplayBuffer
    novelty: Novelty
    trainer: Trainer
    steps: int = 0
    refit_at: int = 0

    @classmethod
    def of(cls, spec: Spec, first: Transitions, random: np.random.Generator, imitates: bool = False) -> "Fitting":
        """Shaped by the `first` steps, which it has yet to `store`."""
        inputs, shares = Inputs.of(spec, first.observation), len(spec.goals) + 1 + imitates
        if spec.actions.continuous:
            size = first.action.shape[1]
            networks = {name: new_layers(random, inputs.size, shares, (shares,), size) for name in ("critic", "twin")}
            networks["actor"] = new_layers(random, inputs.size, shares, (size,))
        else:
            outputs = count_outputs(spec.actions)
            networks = {"critic": new_layers(random, inputs.size, shares, (outputs, shares))}
        replay, scale = ReplayBuffer(rows_of(first, spec, inputs)), ValueScale(*np.zeros((4, len(spec.goals))))
        return cls(spec, inputs, scale, replay, Novelty.of(replay, inputs, random), Trainer.of(networks))

    @property
    def updates(self) -> int:
        """How many are made in one `train`."""
        return int(np.clip(_MOST_CELLS // (BATCH * (self.spec.width + self.spec.actions.count + 1)), 1, _MOST_UPDATES))

    @property
    def imitates(self) -> bool:
        """Whether its last share is trust; see `imitation`."""
        return len(self.trainer.sound["online"]["critic"]["shares"]) > len(self.spec.goals) + 1

    def store(self, steps: Transitions, random: np.random.Generator, demonstrated: Any = False) -> None:
        rows = self.replay.add(rows_of(steps, self.spec, self.inputs, demonstrated))
        self.novelty.count(self.replay, rows)
        self.inputs = self.inputs.widened(self.replay["observation"][rows])
        self.steps += steps.steps
        if self.steps >= self.refit_at or self.scale.is_outgrown_by(self.replay.stretch(rows, 1, gammas_of(self.spec))):
            self._refit(random)

    def train(self, shares: np.ndarray, pace: Pace, random: np.random.Generator, device: str) -> None:
        """Start on a row for each of `shares`, and take up what the last call learned."""
        spec, scale = self.spec, self.scale
        batches = draw_batches(spec, self.replay, self.novelty, self.inputs, scale, shares, pace.lookahead, random)
        if self.imitates:
            shape = len(shares) // BATCH, BATCH // 2
            shown = draw_demonstrations(self.replay, self.inputs, spec.actions, shape, random)
            batches = batches._replace(demonstrations=shown)
        low, high = (
            np.r_[(bound - scale.level) / scale.divisor * (scale.spread > 0), curiosity, [0] * self.imitates].astype(
                np.float32
            )
            for bound, curiosity in ((scale.low, -_MOST_CURIOSITY), (scale.high, _MOST_CURIOSITY))
        )
        self.trainer.finish()
        self.trainer.start(device, batches, Bounds(low, high), parts_of(spec.actions), pace.step_size)

    def policy(self, shares: np.ndarray, kind: str) -> NetworkPolicy:
        """From the "online" networks, or from the "target" ones, which are their steadier average."""
        networks = {name: layers for name, layers in self.trainer.sound[kind].items() if name != "twin"}
        scales = {"inputs": self.inputs._asdict(), "scale": self.scale._asdict()}
        return NetworkPolicy(
            self.spec, networks | scales | {"shares": shares.astype(np.float32), "masked": self.replay.masked}
        )

    def change_goals(self, spec: Spec, kept: Sequence[int | None], random: np.random.Generator) -> None:
        """What is new starts at 0 in the networks, and as not heard in the buffer."""
        old, columns = self.spec, seen_columns(spec)
        before = {old.layout.features[column]: place for place, column in enumerate(self.inputs.columns)}
        features = [before.get(spec.layout.features[column]) for column in columns]
        supplied = [{goal: at for at, goal in enumerate(old.supplied)}.get(kept[goal]) for goal in spec.supplied]  # type: ignore[arg-type]
        self.inputs, inputs = self.inputs.rearranged(columns, features)
        shares = [*kept, *range(len(old.goals), len(old.goals) + 1 + self.imitates)]

        def rearranged(name: str, layers: Layers) -> Layers:
            outputs = ("output", "output_bias") if name != "actor" else ()
            moves = {"observation": (inputs, 0), "shares": (shares, 0)} | dict.fromkeys(outputs, (shares, -1))
            return {**layers, **{part: taken_from(layers[part], *move) for part, move in moves.items()}}

        self.trainer.finish()
        self.trainer.change(rearranged)
        self.trainer = Trainer.of(self.trainer.sound["online"], self.trainer.sound["target"])
        stored = self.replay.state()
        rows = stored["columns"]
        rows["reward"] = taken_from(rows["reward"], kept, 1, np.nan)
        for side in "", "next_":
            rows[f"{side}observation"] = taken_from(rows[f"{side}observation"], features, 1)
            rows[f"{side}supplied"] = taken_from(rows[f"{side}supplied"], supplied, 1)
        self.spec, self.replay = spec, ReplayBuffer.from_state(stored)
        # A frozen goal keeps its values by going over the steps that it did hear, so those must stay.
        frozen = any(goal.frozen for goal in spec.goals)
        self.replay.protected = frozen * min(self.replay.size, self.replay.capacity // 2)
        self.replay.cursor = max(self.replay.cursor, self.replay.protected)
        self.scale = ValueScale(*(taken_from(figures, kept) for figures in self.scale))
        self.novelty, self.refit_at = Novelty.of(self.replay, self.inputs, random), self.steps

    def state(self) -> dict[str, Any]:
        parts = {name: getattr(self, name).state() for name in ("replay", "novelty", "trainer")}
        scales = {"inputs": self.inputs._asdict(), "scale": self.scale._asdict()}
        return parts | scales | {"steps": self.steps, "refit_at": self.refit_at}

    @classmethod
    def from_state(cls, spec: Spec, state: Mapping[str, Any]) -> "Fitting":
        replay, scales = (
            ReplayBuffer.from_state(state["replay"]),
            (Inputs(**state["inputs"]), ValueScale(**state["scale"])),
        )
        novelty, trainer = Novelty.from_state(state["novelty"], replay), Trainer(**state["trainer"])
        return cls(spec, *scales, replay, novelty, trainer, state["steps"], state["refit_at"])

    def _refit(self, random: np.random.Generator) -> None:
        """The critics' last layers are rescaled too, so that the values which they give stay as they were."""
        replay, old = self.replay, self.scale
        sample = random.integers(replay.size, size=min(_SAMPLE, _MOST_CELLS // (self.spec.width + 1)))
        replay.look_for_a_clock()
        self.inputs = self.inputs.fitted(replay["observation"][sample])
        self.novelty, self.scale = Novelty.of(replay, self.inputs, random), old.fitted(self.spec, replay, sample)
        self.refit_at = self.steps + max(int(_REFIT_SHARE * self.steps), _REFIT_STEPS)
        ratio = np.r_[old.spread / self.scale.divisor, [1] * (1 + self.imitates)].astype(np.float32)

        def rescaled(name: str, layers: Layers) -> Layers:
            return {**layers, **{part: layers[part] * ratio for part in ("output", "output_bias") if name != "actor"}}

        self.trainer.finish()
        self.trainer.change(rescaled)
