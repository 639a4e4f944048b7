"""Least worst unhappiness in a table world by hand in JAX. On a CPU, lives in turn on each core beat `vmap`."""

import os
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp

EPSILON, STEP_SIZE, GAMMA = 0.1, 0.1, 0.9
CORES = len(os.sched_getaffinity(0))
jax.config.update("jax_num_cpu_devices", CORES)


def jax_lives(next_states, first_chance, rewards, runs, steps):
    """A function that does the work once. Each action has two outcomes."""
    actions = rewards.shape[1]

    def one_life(key):
        successors, paid = jnp.asarray(next_states, jnp.int32), jnp.asarray(rewards, jnp.float32)
        for_specks, for_steps = jax.random.split(key)
        specks = 1e-6 * jax.random.uniform(for_specks, paid.shape)  # they break the first ties

        def one_step(life, bits):
            values, state = life
            here, luck, second = values[state], (bits & 0xFFFF) / 2**16, (bits >> 16) >= int(first_chance * 2**16)
            anywhere = jnp.minimum((luck * (actions / EPSILON)).astype(jnp.int32), actions - 1)
            action = jnp.where(luck < EPSILON, anywhere, (here.max(axis=0) - here).max(axis=1).argmin())
            reached = successors[state, action, second.astype(jnp.int32)]
            moved = here[action] + STEP_SIZE * (
                paid[state, action] + GAMMA * values[reached].max(axis=0) - here[action]
            )
            return (values.at[state, action].set(moved, mode="promise_in_bounds", unique_indices=True), reached), None

        return jax.lax.scan(one_step, (specks, jnp.int32(0)), jax.random.bits(for_steps, (steps,)))[0][0]

    lives, keys = jax.jit(lambda keys: jax.lax.map(one_life, keys)), jax.random.split(jax.random.key(0), runs)
    shares = [jax.device_put(keys[core::CORES], device) for core, device in enumerate(jax.devices())]
    pool = ThreadPoolExecutor(CORES)
    return lambda: list(pool.map(lambda share: jax.block_until_ready(lives(share)), shares))
