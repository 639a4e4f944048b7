"""Network policies with random weights, which take no learning."""

import numpy as np

import townhall as th
from townhall.core.actions import Actions
from townhall.core.layout import Layout
from townhall.core.observations import ObservationReader
from townhall.learners.neural.inputs import Inputs
from townhall.learners.neural.network import count_outputs, new_layers
from townhall.learners.neural.policy import NetworkPolicy

GOALS = th.Goal("left"), th.Goal("right")


def sample(rows=200, seed=0):
    """An hour, and two real numbers of very different sizes."""
    random = np.random.default_rng(seed)
    columns = random.integers(24, size=rows), random.normal(300, 50, rows), random.normal(0, 0.001, rows)
    return np.column_stack(columns).astype(np.float32).astype(float)


def network(actions, seen=None, seed=0, goals=GOALS, learned=True):
    seen, random, shares = sample() if seen is None else seen, np.random.default_rng(seed), len(goals) + 1
    spec = th.Spec.of(Layout.of(goals, seen[0]), Actions.of(actions), 0.9)
    reader = ObservationReader(spec)
    rows = np.array([(reader.read(each), reader.row.copy())[1] for each in seen])
    inputs = Inputs.of(spec, rows)
    inputs, cells = inputs.fitted(inputs.offsets(rows)).widened(inputs.offsets(rows)), len(spec.actions.low)
    outputs = (shares,) if cells else (count_outputs(spec.actions), shares)
    networks = {"critic": new_layers(random, inputs.size, shares, outputs, cells)}
    networks |= {"actor": new_layers(random, inputs.size, shares, (cells,))} if cells else {}
    for layers in networks.values() if learned else ():
        layers["output"][:] = random.normal(0, 0.3, layers["output"].shape)
        layers["output"] -= layers["output"].mean(axis=0)  # or one action would always win
    scale = dict.fromkeys(["level", "spread", "low", "high"], np.ones(len(goals)))
    own = {"inputs": inputs._asdict(), "scale": scale, "shares": random.dirichlet(np.ones(shares)).astype(np.float32)}
    return NetworkPolicy(spec, networks | own)
