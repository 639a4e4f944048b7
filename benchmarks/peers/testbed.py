"""The bandit testbed by hand in NumPy and in JAX, with all runs side by side.

Each function returns one that does the work once and gives the curves of reward and optimal choices. The explorers are
"epsilon-greedy" (0.1), "ucb1" (c = 2), "softmax" (0.2), "gradient" (0.1), "thompson" (noise 1) and, on Bernoulli arms
and in NumPy only (JAX's Beta sampler is far slower), "thompson-beta".
"""

import numpy as np

EPSILON, BONUS, TEMPERATURE, RATE = 0.1, 2.0, 0.2, 0.1


def numpy_testbed(explorer, runs, steps, arms):
    columns = np.arange(runs)
    labels = np.arange(arms, dtype=np.min_scalar_type(arms))[:, None]

    def top_arm(scores, rng):
        """Summing over the arms' rows is quicker than argmax, and shows where there are ties."""
        is_top = (scores == scores.max(axis=0)).view(np.uint8)
        chosen = (labels * is_top).sum(axis=0, dtype=labels.dtype).astype(np.intp)
        if np.count_nonzero(is_top) > runs:
            ties = np.flatnonzero(is_top.sum(axis=0, dtype=labels.dtype) > 1)
            chosen[ties] = (is_top[:, ties] + rng.random((arms, len(ties)), np.float32)).argmax(axis=0)
        return chosen

    def soft_arm(scores, rng):
        weights = np.exp(scores - scores.max(axis=0))
        sums = weights.cumsum(axis=0)
        below = (sums[:-1] < rng.random(runs, np.float32) * sums[-1]).view(np.uint8)
        return below.sum(axis=0, dtype=labels.dtype).astype(np.intp), weights, sums[-1]

    def work():
        rng, beta = np.random.default_rng(0), explorer == "thompson-beta"
        means = (rng.random if beta else rng.standard_normal)((arms, runs), np.float32)
        best, curves, baseline = means.argmax(axis=0), np.empty((2, steps)), np.zeros(runs, np.float32)
        values, counts = np.zeros((2, arms, runs), np.float32)
        widths = np.full((arms, runs), 1e6, np.float32)
        for step in range(steps):
            if explorer == "epsilon-greedy":
                arm, luck = top_arm(values, rng), rng.random(runs)
                wanderers = np.flatnonzero(luck < EPSILON)
                arm[wanderers] = luck[wanderers] * (arms / EPSILON)
            elif explorer == "ucb1":
                arm = top_arm(values + np.float32(BONUS * np.log(max(step, 2)) ** 0.5) * widths, rng)
            elif explorer == "thompson":
                arm = top_arm(values + widths * rng.standard_normal((arms, runs), np.float32), rng)
            elif beta:
                arm = top_arm(rng.beta(1 + values * counts, 1 + (1 - values) * counts), rng)
            else:
                arm, weights, total = soft_arm(values / TEMPERATURE if explorer == "softmax" else values, rng)
            cell = arm * runs + columns
            mean = means.take(cell)
            reward = rng.random(runs, np.float32) < mean if beta else mean + rng.standard_normal(runs, np.float32)
            if explorer == "gradient":
                baseline += (reward - baseline) / (step + 1)
                push = RATE * (reward - baseline)
                values -= weights * (push / total)
                values.ravel()[cell] += push
            else:
                count, value = counts.take(cell) + 1, values.take(cell)
                counts.ravel()[cell], values.ravel()[cell] = count, value + (reward - value) / count
                if explorer in ("ucb1", "thompson"):
                    widths.ravel()[cell] = 1 / np.sqrt(count)
            curves[:, step] = reward.sum() / runs, np.count_nonzero(arm == best) / runs
        return curves

    return work


def jax_testbed(explorer, runs, steps, arms):
    import jax
    import jax.numpy as jnp
    from jax import random

    def soft_arm(scores, luck):
        weights = jax.nn.softmax(scores)
        return (weights.cumsum()[:-1] < luck).sum(), weights

    def one_run(key):
        mean_key, tie_key, luck_key, noise_key = random.split(key, 4)
        means = random.normal(mean_key, (arms,))
        best = means.argmax()

        def one_step(learned, given):
            (values, counts, baseline), (step, luck, noise) = learned, given
            if explorer == "epsilon-greedy":
                anywhere = jnp.minimum((luck * (arms / EPSILON)).astype(int), arms - 1)
                arm = jax.lax.select(luck < EPSILON, anywhere, values.argmax())
            elif explorer == "ucb1":
                arm = (values + BONUS * jnp.sqrt(jnp.log(step + 1) / (counts + 1e-12))).argmax()
            elif explorer == "thompson":
                deviates = random.normal(random.fold_in(luck_key, step), (arms,))
                arm = (values + deviates * jax.lax.rsqrt(counts + 1e-12)).argmax()
            else:
                arm, weights = soft_arm(values / TEMPERATURE if explorer == "softmax" else values, luck)
            reward, pulled = means[arm] + noise, jnp.arange(arms) == arm
            if explorer == "gradient":
                baseline += (reward - baseline) / step
                values += RATE * (reward - baseline) * (pulled - weights)
            else:
                counts += pulled
                values = jnp.where(pulled, values + (reward - values) / counts, values)
            return (values, counts, baseline), (reward, arm == best)

        start = 1e-20 * random.uniform(tie_key, (arms,)), jnp.zeros(arms), 0.0  # the specks break the first ties
        given = jnp.arange(1, steps + 1), random.uniform(luck_key, (steps,)), random.normal(noise_key, (steps,))
        return jax.lax.scan(one_step, start, given)[1]

    @jax.jit
    def all_runs(key):
        rewards, hits = jax.vmap(one_run, out_axes=1)(random.split(key, runs))
        return rewards.mean(axis=1), hits.mean(axis=1)

    return lambda: jax.block_until_ready(all_runs(random.key(0)))
