"""Scaling a service: its latency, the cost of its servers, and the churn of starting and stopping them.

The service never stops, so there are no episodes, and each goal is judged by its cost per minute.
"""

import math

import numpy as np

import townhall as th

FEWEST, MOST, CAPACITY = 2, 20, 100.0  # servers, and the requests a second that one can answer
CHANGES = [-1, 0, 1]


class Service:
    def __init__(self, seed):
        self.random, self.minute, self.surge, self.servers = np.random.default_rng(seed), 0, 0.0, 10

    def look(self):
        self.demand = (600 + 350 * math.sin(2 * math.pi * self.minute / 1440)) * math.exp(self.surge)
        return {"busy": self.demand / (self.servers * CAPACITY), "demand": self.demand}

    def step(self, change):
        before, self.servers = self.servers, min(max(self.servers + change, FEWEST), MOST)
        self.minute += 1
        self.surge = 0.95 * self.surge + self.random.normal(0, 0.04)
        seen = self.look()
        latency = 20 / max(1 - seen["busy"], 0.04)  # ms in a queue, until requests time out
        return seen, {"latency": latency, "servers": self.servers, "churn": abs(self.servers - before)}


def by_hand(seen):
    """The usual autoscaler: two thresholds, far enough apart not to flap."""
    return 1 if seen["busy"] > 0.8 else -1 if seen["busy"] < 0.55 else 0


def costs_per_minute(act, minutes=20 * 1440):
    service, totals = Service(seed=1), np.zeros(3)
    seen = service.look()
    for _ in range(minutes):
        seen, costs = service.step(act(seen))
        totals += list(costs.values())
    return totals / minutes


def main(minutes=60_000):
    goals = [th.Goal(name, minimize=True) for name in ("latency", "servers", "churn")]
    agent, service = th.Agent(goals, CHANGES, steps=minutes, seed=0), Service(seed=0)
    seen = service.look()
    for _ in range(minutes):
        seen, costs = service.step(agent.act(seen))
        agent.observe(costs, seen)

    dice = np.random.default_rng(0)
    costs = {
        "compromise": costs_per_minute(agent.policy().act),
        "by hand": costs_per_minute(by_hand),
        "random": costs_per_minute(lambda seen: CHANGES[dice.integers(len(CHANGES))]),
    }
    # Always adding is the best for latency, always removing for cost, and never changing for churn.
    best = np.min([costs_per_minute(lambda seen, change=change: change) for change in CHANGES], axis=0)
    worst = {name: ((cost - best) / (costs["random"] - best)).max() for name, cost in costs.items()}
    print(f"{'a minute':12}", *(f"{goal.name:>10}" for goal in goals), "  worst unhappiness")
    for name, cost in costs.items():
        print(f"{name:12}", *(f"{each:10.2f}" for each in cost), f"{worst[name]:19.2f}")
    print("The compromise", "beats" if worst["compromise"] < worst["by hand"] else "does not beat", "the rule.")
    return worst


if __name__ == "__main__":
    main()
