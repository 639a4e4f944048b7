"""Two Dask workers on loopback against two local workers: `python benchmarks/cluster.py [SECONDS]`.

The job is sized to take a minute, or SECONDS, on the local workers. Kernels are compiled beforehand on both sides.
"""

import json
import sys
import time

import numpy as np
from distributed import LocalCluster

import townhall as th


def timed(seeds, **where):
    start = time.perf_counter()
    comparison = th.compare(
        "house-robot", ["worst-unhappiness"], seeds=seeds, steps=10**6, best=[1] * 8, seed=0, **where
    )
    return time.perf_counter() - start, json.dumps(comparison.to_dict()["results"], default=np.ndarray.tolist)


if __name__ == "__main__":
    wanted = float(sys.argv[1]) if len(sys.argv) > 1 else 60
    timed(8, workers=2)
    seeds = round(8 * wanted / timed(8, workers=2)[0])
    local, results = timed(seeds, workers=2)
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        timed(8, cluster=cluster.scheduler_address)
        remote, same = timed(seeds, cluster=cluster.scheduler_address)
    if same != results:
        sys.exit("The cluster's results differ from the local ones.")
    print("| work | ours | peer | ratio | target |\n| --- | --- | --- | --- | --- |")
    print(
        f"| House Robot, {seeds} runs of a million steps | two Dask workers {remote:.1f} s "
        f"| two local workers {local:.1f} s | {remote / local:.2f} of the time | ≤ 1.15 |"
    )
