"""The paper's two algorithms on real and clustered data, beside the NumPy reference.

python bench/paper_speed.py
"""

from functools import partial

import numpy as np

from datasets import cities, flights, hubble
from dppcoreset import coreset, reference
from dppcoreset.__main__ import _clusters
from report import row, run, table
from timing import best_time

DATA = {
    "cities": cities,
    "hubble, a third": lambda: hubble()[::3],
    "flights": flights,
    "clusters": lambda: _clusters(100_000, np.random.default_rng(0)),
}
SIZES = {
    "polynomial": {
        "cities": [105, 300], "hubble, a third": [120], "flights": [165], "clusters": [105, 300],
    },
    "gaussian": {"cities": [100, 300], "flights": [100], "clusters": [105]},
}  # fmt: skip


def speed():
    table("Seconds for one draw", "method", "data", "m", "ours", "`reference`", "ratio")
    for method, sizes in SIZES.items():
        for name, m in ((name, m) for name, own in sizes.items() for m in own):
            X = DATA[name]()
            ours, theirs = (
                best_time(partial(draw, X, m, method=method, rng=0), 1)
                for draw in (coreset, reference.coreset)
            )
            row(method, f"{name}, {len(X):,} × {X.shape[1]}", m, ours, theirs, theirs / ours)


if __name__ == "__main__":
    run({"speed": speed})
