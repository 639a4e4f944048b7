"""The learning loop against JAX, a bare environment and MORL-Baselines, and the command against its limits."""

import functools
import tempfile
import warnings

from measuring import in_turns, print_rows, run_command, seconds

METHODS = "worst-unhappiness", "w-learning", "compromise"


def command_rows():
    yield "`townhall --help`", f"{min(run_command('--help')[0] for _ in range(3)):.2f} s", "", "", "≤ 0.3 s"
    with tempfile.TemporaryDirectory() as cache:
        for when, target in ("first time", "≤ 15 s"), ("after that", "≤ 5 s, ≤ 500 MB"):
            took, megabytes = run_command("compare", "deep-sea-treasure-v0", NUMBA_CACHE_DIR=cache)
            yield (
                f"`townhall compare deep-sea-treasure-v0`, {when}",
                f"{took:.1f} s, {megabytes:.0f} MB",
                "",
                "",
                target,
            )


def table_rows():
    import numpy as np
    from peers.table_on_cpu import jax_lives

    import townhall as th

    for shape, seeds, steps in [
        ((500, 6, 4), 64, 100_000),
        ((500, 6, 4), 64, 10_000),
        ((3_000, 5, 3), 64, 100_000),
        ((50, 3, 2), 64, 100_000),
        ((200, 4, 3), 64, 100_000),
        ((500, 30, 4), 16, 100_000),
        ((500, 4, 16), 16, 100_000),
        ((5_000, 9, 8), 16, 100_000),
        ((100_000, 6, 4), 8, 200_000),
    ]:
        random = np.random.default_rng(0)
        next_states, rewards = random.integers(shape[0], size=(*shape[:2], 2)), random.random(shape, np.float32)
        world = th.TableWorld(next_states, np.broadcast_to([0.8, 0.2], next_states.shape), rewards)
        options = {"explorer": th.EpsilonGreedy(0.1), "gamma": 0.9, "step_size": 0.1, "seed": 0, "eval_steps": 0}
        learn = functools.partial(th.compare, world, ["worst-unhappiness"], seeds=seeds, steps=steps, **options)
        ours, peer = in_turns([learn, jax_lives(next_states, 0.8, rewards, seeds, steps)], turns=5)
        millions = seeds * steps / 1e6
        work = f"table world, {' × '.join(f'{size:,}' for size in shape)}, {seeds} seeds × {steps:,} steps"
        yield work, f"{millions / ours:.1f} M steps/s", f"JAX {millions / peer:.1f} M", f"{peer / ours:.1f}×", "≥ 3×"


def gymnasium_rows(steps=100_000):
    import mo_gymnasium
    import numpy as np
    from peers.morl import EqualWeights

    import townhall as th

    def bare(env, actions):
        env.reset(seed=0)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    for name in "deep-sea-treasure-v0", "resource-gathering-v0":
        env = mo_gymnasium.make(name)
        works = [
            functools.partial(bare, env, np.random.default_rng(0).integers(4, size=steps).tolist()),
            functools.partial(EqualWeights, name, steps, 0.99, 0, False),
            *(functools.partial(th.train, env, method, steps=steps, seed=0, eval_steps=0) for method in METHODS),
        ]
        alone, morl, *rates = steps / in_turns(works, turns=3)
        for method, ours in zip(METHODS, rates, strict=True):
            peers = f"bare {alone / 1e3:.0f} k; MOQLearning {morl / 1e3:.0f} k"
            ratios = f"{ours / alone:.2f}×; {ours / morl:.1f}×"
            yield f"{name}, `{method}`", f"{ours / 1e3:.0f} k steps/s", peers, ratios, "≥ 0.5×; ≥ 4×"


def step_rows(steps=100_000):
    import numpy as np

    import townhall as th

    random = np.random.default_rng(0)
    states, rewards = random.integers(500, size=steps + 1).tolist(), random.random((steps, 4)).tolist()

    def live(agent):
        for state, reward, following in zip(states, rewards, states[1:], strict=False):
            agent.act(state)
            agent.observe(reward, following)

    for method in METHODS:
        took = seconds(functools.partial(live, th.Agent(list("abcd"), 6, method, seed=0)))
        yield f"one `act` and `observe`, 4 goals, `{method}`", f"{took / steps * 1e6:.1f} µs", "", "", "≤ 3 µs"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print_rows(command_rows(), table_rows(), gymnasium_rows(), step_rows())  # commands first, while this is small
