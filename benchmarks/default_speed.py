"""The default method, from frame to table, against `lmtp_tmle` with `SL.glm` and default folds.

Usage: python benchmarks/default_speed.py

Both estimate one regime on the same sample, with one thread. lmtp is left out at the largest sizes.
"""

from functools import partial

import pandas as pd
from lmtp_runner import run_lmtp
from timing import best_time, save

import baldtr as bd

SIMULATION = bd.datasets.rough_treatment()
MOST_FOR_LMTP = 8000


def ours(frame: pd.DataFrame) -> None:
    bd.evaluate(bd.Trajectories(frame, **SIMULATION.options), SIMULATION.regimes["always"]).tidy()


def compare(n: int) -> dict[str, float]:
    own = best_time(partial(ours, SIMULATION.sample(n, [0, 0])), 3)
    if n > MOST_FOR_LMTP:
        return {"n": n, "baldtr": own}
    theirs = run_lmtp(SIMULATION, "default", 1, n)["seconds"].item()
    return {"n": n, "baldtr": own, "lmtp": theirs, "ratio": theirs / own}


if __name__ == "__main__":
    save(pd.DataFrame(map(compare, (800, 8000, 20_000, 200_000))), "default_speed")
