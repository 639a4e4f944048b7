"""Gymnasium's vector environments, whose copies take their steps together and reset themselves."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from operator import getitem
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from ..core.actions import Actions
from ..errors import InputError, WrongType
from .masks import MaskReader, layer_with_masks, with_mask_in_info

Info = Mapping[str, Any]
Outcome = tuple[Any, Any, bool, bool, Info]  # as `Env.step` gives
_PLAIN_LOOPS = "SyncVectorEnv", "MOSyncVectorEnv"
_NOT_ONE_NUMBER = "setting an array element with a sequence", "float() argument must be"  # as NumPy says it


def is_vector(env: Any) -> bool:
    return hasattr(env, "num_envs") and hasattr(env, "single_action_space")


@contextmanager
def one_copy(env: Any) -> Iterator[Any]:
    """An environment whose wrappers and names are those of the copies in `env`. `env` itself, where there is none."""
    bare = getattr(env, "unwrapped", env)
    if isinstance(bare, AsyncVectorEnv):
        with closing(bare.env_fns[0]()) as made:
            yield made
    else:
        yield getattr(bare, "envs", [env])[0] if is_vector(env) else env


class Lockstep:
    """Steps the copies of `vector`, and hides how they reset: each outcome is that of an action within an episode.

    `shown[copy]` is its observation and info, or None if it spends the next step on a reset. The copies in `starting`
    have yet to take a step in their episode.
    """

    _seed: int

    def __init__(self, vector: Any) -> None:
        self.vector, self.count, self._bare = vector, vector.num_envs, vector.unwrapped
        self._declared = getattr(self._bare, "autoreset_mode", vector.metadata.get("autoreset_mode"))
        self._mode = AutoresetMode(self._declared or AutoresetMode.NEXT_STEP)
        if type(vector) is AsyncVectorEnv and vector.shared_memory and self._mode == AutoresetMode.NEXT_STEP:
            self._mode = AutoresetMode.DISABLED  # its own reset pays 0, which it cannot stack with vector rewards
        self._actions, self._ask_masks = Actions.of(vector.single_action_space), None
        self._idle_action = self._actions.label(self._actions.some(1)[0])
        with one_copy(vector) as sample:
            layer = layer_with_masks(sample)
        if layer is not None:
            self._ask_masks = layer.action_masks if is_vector(layer) else lambda: self._bare.call("action_masks")
        inner = layer and getattr(layer, "single_action_space", layer.action_space)
        self._masks = MaskReader.of(vector.single_action_space, vector.single_observation_space, inner)
        self.shown: list[tuple[Any, Info] | None] = []
        self.starting: set[int] = set()

    def reset(self, seed: int) -> None:
        if isinstance(self._bare, AsyncVectorEnv) and not self._bare.shared_memory:
            # Gymnasium 1.4 then keeps an autoreset that was due before the reset, so let those happen first.
            self._reset(seed)
            self.step({})
            while None in self.shown:
                self.step({})
        self._reset(seed)

    def step(self, actions: Mapping[int, Any]) -> list[Outcome]:
        """Each copy's. One that has no action takes a legal one, and its outcome means nothing."""
        space, copies = self.vector.single_action_space, range(self.count)
        chosen = [actions[at] if at in actions else self._idle(self.shown[at]) for at in copies]
        batch: Any = create_empty_array(space, self.count)
        observations, rewards, terminated, truncated, infos = self._step(concatenate(space, chosen, batch))
        ended = np.logical_or(terminated, truncated)
        resetting = {at for at in copies if self.shown[at] is None}
        if not self._declared and any(ended[at] or _pays(_part(rewards, at)) for at in resetting):
            raise InputError("This vector environment must say how it resets, in metadata['autoreset_mode'].")
        last = self._split(observations, infos)
        self.shown, over = [*last], np.flatnonzero(ended).tolist()
        self.starting = resetting if self._mode == AutoresetMode.NEXT_STEP else set(over)
        if over and self._mode == AutoresetMode.DISABLED:
            last = copy.deepcopy(last)  # the reset may write into the same arrays
            self._seed += self.count  # each copy adds its number
            restarted = self._split(*self.vector.reset(seed=self._seed, options={"reset_mask": np.array(ended)}))
            self.shown = [restarted[at] if ended[at] else last[at] for at in copies]
        for at in over:
            if self._mode == AutoresetMode.SAME_STEP:
                last[at] = last[at][1]["final_obs"], last[at][1].get("final_info", {})
            elif self._mode == AutoresetMode.NEXT_STEP:
                self.shown[at] = None
        return [
            (seen, _part(rewards, at), bool(terminated[at]), bool(truncated[at]), info)
            for at, (seen, info) in enumerate(last)
        ]

    def _reset(self, seed: int) -> None:
        self._seed = seed
        self.shown, self.starting = [*self._split(*self.vector.reset(seed=seed))], set(range(self.count))

    def _step(self, actions: Any) -> Any:
        try:
            return self.vector.step(actions)
        except (ValueError, TypeError) as error:
            if not str(error).startswith(_NOT_ONE_NUMBER):
                raise
            raise WrongType(
                "This vector environment cannot stack its copies' rewards. Give the function that makes one copy, or "
                "use MOSyncVectorEnv or MOAsyncVectorEnv from mo_gymnasium.wrappers.vector, with array rewards."
            ) from error

    def _split(self, observations: Any, infos: Any) -> list[tuple[Any, Info]]:
        """Each copy's, with its legal actions in its info."""
        parts = [
            (seen, _part(infos, at)) for at, seen in enumerate(iterate(self.vector.observation_space, observations))
        ]
        if not self._masks:
            return parts
        asked = self._ask_masks() if self._ask_masks else ()
        return [
            (seen, self._masks.added(info, seen, partial(getitem, asked, at))) for at, (seen, info) in enumerate(parts)
        ]

    def _idle(self, shown: tuple[Any, Info] | None) -> Any:
        legal = shown and shown[1].get("action_mask")
        return self._idle_action if legal is None else self._actions.label(int(self._actions.mask(legal).argmax()))


class OneAtATime:
    """A vector environment as a single one, whose episodes go to each copy in turn.

    Where it only loops over its copies, they are stepped directly. Otherwise the others idle in `lockstep`.
    """

    def __init__(self, vector: Any) -> None:
        self.vector, self.unwrapped, self._copy = vector, vector.unwrapped, 0
        self.lockstep = None if type(vector).__name__ in _PLAIN_LOOPS else Lockstep(vector)
        self._envs = [] if self.lockstep else [*map(with_mask_in_info, vector.envs)]
        self._seeds = np.random.default_rng(0)

    def reset(self, *, seed: int | None = None) -> Any:
        """The last `seed` decides the next episodes too, whichever copy has them."""
        self._copy = (self._copy + 1 if seed is None else seed) % self.vector.num_envs
        self._seeds = self._seeds if seed is None else np.random.default_rng(seed)
        seed = int(self._seeds.integers(2**31))
        if self.lockstep:
            self.lockstep.reset(seed)
            return self.lockstep.shown[self._copy]
        return self._envs[self._copy].reset(seed=seed)

    def step(self, action: Any) -> Any:
        if self.lockstep:
            return self.lockstep.step({self._copy: action})[self._copy]
        return self._envs[self._copy].step(action)


def _part(batched: Any, at: int) -> Any:
    """One copy's. In a dict, `"_key"` flags the copies that have `"key"`."""
    if not isinstance(batched, Mapping):
        return batched[at] if isinstance(batched, list | tuple) or np.ndim(batched) else batched
    return {
        key: _part(value, at)
        for key, value in batched.items()
        if not (str(key)[:1] == "_" and key[1:] in batched) and (f"_{key}" not in batched or batched[f"_{key}"][at])
    }


def _pays(reward: Any) -> bool:
    return bool(np.any([*reward.values()] if isinstance(reward, Mapping) else reward))


def stop_copies(env: Any) -> None:
    """Closing an `AsyncVectorEnv` waits for answers, which never come if a step was interrupted or a copy died."""
    bare = getattr(env, "unwrapped", env)
    if isinstance(bare, AsyncVectorEnv):
        for process in bare.processes:
            process.kill()
            process.join()
        bare.closed = True
