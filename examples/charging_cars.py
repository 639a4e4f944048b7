"""Charging electric cars at a depot: the drivers' deadlines, the price of power, and the transformer's limit.

The simulator owns the loop. The agent is told only what it sees and what each goal was paid.
"""

import math

import numpy as np

import townhall as th

HOURS, CARS, LIMIT = 14, 6, 60.0  # a night from 17:00; the transformer's rating in kW
POWERS = [0, 15, 30, 45]  # kW to share among the cars


class Depot:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def reset(self):
        self.hour, self.market = 0, self.random.uniform(0.8, 1.2)
        self.needs = self.random.uniform(15, 45, CARS)  # kWh, in the order of leaving
        self.leaves = np.sort(self.random.integers(9, HOURS + 1, CARS))
        return self.look()

    def look(self):
        evening = math.exp(-(((self.hour - 2) / 3.5) ** 2))
        self.price = self.market * (0.12 + 0.25 * evening) * self.random.uniform(0.9, 1.1)
        self.load = 28 + 24 * evening + self.random.normal(0, 4)  # of the building
        pace = (self.needs.cumsum() / np.maximum(self.leaves - self.hour, 1)).max()  # the steady power that is in time
        return {"hour": float(self.hour), "pace": pace, "price": self.price, "load": self.load}

    def step(self, power):
        given = np.diff(np.minimum(self.needs.cumsum(), power), prepend=0)  # first to leave, first served
        self.needs -= given
        self.hour += 1
        gone = self.leaves <= self.hour
        costs = {
            "kWh short": self.needs[gone].sum(),
            "bill": self.price * given.sum(),
            "overload": max(self.load + given.sum() - LIMIT, 0),
        }
        self.needs[gone] = 0
        return self.look(), costs, self.hour == HOURS


def by_hand(seen):
    """Use the transformer's spare power when it is cheap, and pay any price once time is running out."""
    spare = max(power for power in POWERS if power <= max(LIMIT - seen["load"], 0))
    needed = min((power for power in POWERS if power >= seen["pace"]), default=POWERS[-1])
    return max(spare, needed) if seen["pace"] > 25 else spare if seen["price"] < 0.18 else 0


def nightly_costs(act, reset=lambda: None, nights=1000):
    depot, totals = Depot(seed=1), np.zeros(3)
    for _ in range(nights):
        seen, over = depot.reset(), False
        reset()
        while not over:
            seen, costs, over = depot.step(act(seen))
            totals += list(costs.values())
    return totals / nights


def main(nights=3000):
    goals = [th.Goal(name, minimize=True) for name in ("kWh short", "bill", "overload")]
    agent, depot = th.Agent(goals, POWERS, steps=nights * HOURS, seed=0), Depot(seed=0)
    for _ in range(nights):
        seen, over = depot.reset(), False
        while not over:
            seen, costs, over = depot.step(agent.act(seen))
            agent.observe(costs, seen, terminated=over)

    policy, dice = agent.policy(), np.random.default_rng(0)
    costs = {
        "compromise": nightly_costs(policy.act, policy.reset),
        "by hand": nightly_costs(by_hand),
        "random": nightly_costs(lambda seen: POWERS[dice.integers(len(POWERS))]),
    }
    # Full power is the best for the drivers, and none for the bill and the transformer.
    best = np.minimum(nightly_costs(lambda seen: POWERS[-1]), nightly_costs(lambda seen: 0))
    worst = {name: ((cost - best) / (costs["random"] - best)).max() for name, cost in costs.items()}
    print(f"{'a night':12}", *(f"{goal.name:>10}" for goal in goals), "  worst unhappiness")
    for name, cost in costs.items():
        print(f"{name:12}", *(f"{each:10.2f}" for each in cost), f"{worst[name]:19.2f}")
    print("The compromise", "beats" if worst["compromise"] < worst["by hand"] else "does not beat", "the rule.")
    return worst


if __name__ == "__main__":
    main()
