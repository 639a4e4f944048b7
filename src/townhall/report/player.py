"""An episode for a page: its steps, and pictures where the world can draw itself."""

import base64
import io
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from itertools import islice
from typing import Any

import numpy as np
from PIL import Image

from ..core.policy import Policy
from ..experiments.episode import DEFAULT_STEPS, Episode, play
from ..experiments.problem import Problem
from .parts import Section

_TITLE = "An episode, step by step"
_MOST_BYTES, _MOST_SECONDS, _MOST_PIXELS, _MOST_WISHES = 2_500_000, 2.0, 300_000, 10_000
_HEADLESS = {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}


class Camera:
    """`shots[step]` is a place in `pictures`, which holds each distinct one once."""

    def __init__(self, env: Any) -> None:
        self.env, self.fault = env, ""
        self.works = "rgb_array" in getattr(env, "metadata", {}).get("render_modes", ())
        self.pictures: dict[str, int] = {}
        self.shots: list[int] = []
        self._seconds = 0.0

    @property
    def spent(self) -> bool:
        return self._seconds > _MOST_SECONDS or sum(map(len, self.pictures)) > _MOST_BYTES

    def shoot(self) -> None:
        if not self.works:
            return
        began, inner = time.thread_time(), getattr(self.env, "unwrapped", self.env)
        mode = getattr(inner, "render_mode", None)
        try:
            inner.render_mode = "rgb_array"
            try:
                pixels = self.env.render()
            finally:
                inner.render_mode = mode
            self.shots.append(self.pictures.setdefault(_data_url(pixels), len(self.pictures)))
        except Exception as error:  # the world's own code can fail in any way, and the results must not be lost
            self.works, self.pictures, self.shots = False, {}, []
            self.fault = f"The world could not be drawn ({type(error).__name__}: {error})."
        self._seconds += (time.thread_time() - began) * (len(self.shots) > 1)  # the first loads libraries


def player(policy: Policy, problem: Problem, seed: int, who: str, steps: int = DEFAULT_STEPS) -> Section:
    minutes, steps = [], max(min(steps, 1000, _MOST_WISHES // len(problem.goals)), 1)
    try:
        with problem, _without_a_screen(), redirect_stdout(sys.stderr):
            camera = Camera(env := problem.env())
            for minute in islice(play(policy, problem, env, seed, camera.shoot), steps):
                minutes.append(minute)
                if camera.spent:
                    break
    except Exception as error:  # as above
        return Section(_TITLE, f"No episode could be played ({type(error).__name__}: {error}).")
    episode = Episode(policy, problem, seed, minutes)
    length = f"{len(episode):,} step{'s' * (len(episode) > 1)}"
    note = (
        f"{'A whole episode of ' + length if episode.ended else 'The first ' + length} under {who}. A loss is what the "
        "goal expects to forgo by this action, in its own units; a full bar is its largest here."
    )
    data = {"pictures": list(camera.pictures), "shots": camera.shots, "steps": _steps(episode)}
    shown = {"voices": episode.voices, "are_goals": episode.voices == list(episode.goals), "data": data}
    return Section(_TITLE, f"{note} {camera.fault}".strip(), widget=("player", shown))


def _steps(episode: Episode) -> list[dict[str, Any]]:
    """One for each step, and a last for where they led."""
    losses = np.nan_to_num(episode.losses)
    bars, steps = (losses / np.maximum(losses.max(axis=0), 1e-300)).round(3).tolist(), []
    for minute, lengths in zip(episode.minutes, bars, strict=True):
        why = minute.explanation
        voices = [
            [why.wanted(voice), "?" if np.isnan(loss) else f"{loss:.3g}", length, voice == why.leader]
            for (voice, loss), length in zip(why.losses.items(), lengths, strict=True)
        ]
        about = f"Saw {minute.seen[:120]}. Rewards: {_by_goal(episode, minute.rewards)}."
        steps.append({"headline": f"Action: {why.headline.removeprefix('did ')}", "about": about, "voices": voices})
    closing = f"Rewards in all: {_by_goal(episode, episode.rewards.sum(axis=0))}."
    return [*steps, {"headline": "The episode ends" if episode.ended else "It goes on", "about": closing, "voices": []}]


def _by_goal(episode: Episode, rewards: np.ndarray) -> str:
    return ", ".join(f"{goal} {paid:.4g}" for goal, paid in zip(episode.goals, rewards, strict=True) if paid) or "none"


def _data_url(pixels: Any) -> str:
    picture, content = Image.fromarray(np.asarray(pixels, np.uint8)).convert("RGB"), io.BytesIO()
    scale = (_MOST_PIXELS / (picture.width * picture.height)) ** 0.5
    picture.thumbnail((picture.width * scale, picture.height * scale), Image.Resampling.BOX)
    picture.quantize(method=Image.Quantize.FASTOCTREE).save(content, "png", compress_level=3)
    return f"data:image/png;base64,{base64.b64encode(content.getvalue()).decode()}"


@contextmanager
def _without_a_screen() -> Iterator[None]:
    """Pygame draws in memory, and is left able to open a real window later."""

    def display() -> Any:
        found = sys.modules.get("pygame.display")
        return found if found and found.get_init() else None

    was_open, added = display(), {name: value for name, value in _HEADLESS.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]
        if not was_open and (opened := display()):
            opened.quit()
