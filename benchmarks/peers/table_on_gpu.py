"""Least worst unhappiness in a table world by hand in JAX: `vmap` over `scan`, which suits a GPU."""

EPSILON, STEP_SIZE, GAMMA = 0.1, 0.1, 0.9
CHUNK = 1000  # steps whose random bits are drawn at once


def jax_lives(next_states, first_chance, rewards, runs, steps):
    """A function that does the work once. Each action has two outcomes."""
    import jax
    import jax.numpy as jnp

    successors, paid = jnp.asarray(next_states, jnp.int32), jnp.asarray(rewards, jnp.float32)
    actions = paid.shape[1]

    def one_step(life, bits):
        values, state = life
        here, luck, second = values[state], (bits >> 16) / 2**16, (bits % 2**16) >= first_chance * 2**16
        anywhere = jnp.minimum((luck * (actions / EPSILON)).astype(jnp.int32), actions - 1)
        action = jnp.where(luck < EPSILON, anywhere, (here.max(axis=0) - here).max(axis=1).argmin())
        reached = successors[state, action, second.astype(jnp.int32)]
        target = paid[state, action] + GAMMA * values[reached].max(axis=0)
        moved = here[action] + STEP_SIZE * (target - here[action])
        return (values.at[state, action].set(moved, mode="promise_in_bounds", unique_indices=True), reached), None

    def one_chunk(life, key):
        return jax.lax.scan(one_step, life, jax.random.bits(key, (CHUNK,), jnp.uint32))[0], None

    def one_life(key):
        keys = jax.random.split(key, 1 + steps // CHUNK)
        specks = 1e-6 * jax.random.uniform(keys[0], paid.shape)  # they break the first ties
        return jax.lax.scan(one_chunk, (specks, jnp.int32(0)), keys[1:])[0][0]

    keys = jax.random.split(jax.random.key(0), runs)
    all_lives = jax.jit(jax.vmap(one_life)).lower(keys).compile()
    return lambda: jax.block_until_ready(all_lives(keys))
