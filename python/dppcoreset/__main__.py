"""`python -m dppcoreset`: every method on built-in data, beside the NumPy reference."""

import argparse
import timeit
from functools import partial

import numpy as np

from . import losses, reference
from ._api import coreset
from ._native.build import instruction_set
from ._native.runtime import thread_count
from ._types import Floats

_K, _M, _DRAWS, _REFERENCE_ROWS = 10, 105, 3, 100_000
_TOO_QUICK_TO_COMPARE = 1e-3  # seconds
_METHODS = ("balanced", "tree", "polynomial", "gaussian", "sensitivity", "uniform")


def _clusters(n: int, rng: np.random.Generator) -> Floats:
    """Twenty clusters in the plane, of very unequal sizes and spreads."""
    sizes = 0.75 ** np.arange(20)
    labels = rng.choice(20, n, p=sizes / sizes.sum())
    centres, spreads = rng.normal(0, 8, (20, 2)), rng.uniform(0.5, 2, (20, 1))
    return np.asarray(centres[labels] + spreads[labels] * rng.standard_normal((n, 2)))


def main() -> None:
    """Prints a table of each method's time and error, for the arguments in `sys.argv`."""
    parser = argparse.ArgumentParser(prog="python -m dppcoreset", description=__doc__)
    parser.add_argument("--rows", type=int, default=3_000_000, help="default: %(default)s")
    n = parser.parse_args().rows
    if n < 1000:
        parser.error("--rows must be at least 1000")

    rng, loss = np.random.default_rng(0), losses.KMeans(_K)
    X = _clusters(n, rng)
    few = X[:_REFERENCE_ROWS]
    thetas = [X[rng.integers(n, size=_K)] for _ in range(20)] + [loss.fit(few)]
    truths = np.array([loss.cost(theta, X) for theta in thetas])
    print(f"dppcoreset, {instruction_set} build, {thread_count()} threads")
    print(f"{n:,} points in 20 clusters -> {_M} weighted rows, for k-means with k = {_K}")
    print(f"error: the worst over {len(thetas)} sets of centres, mean of {_DRAWS} coresets")
    print(f"speed-up: over dppcoreset.reference, both on {len(few):,} rows, unless under 1 ms\n")
    print(f"{'method':<12}{'seconds':>9}{'cost error':>12}{'speed-up':>10}")
    for method in _METHODS:
        errors, times = [], []
        for seed in range(_DRAWS):
            start = timeit.default_timer()
            c = coreset(X, _M, loss=loss, method=method, rng=seed)
            times.append(timeit.default_timer() - start)
            costs = np.array([loss.cost(theta, c.points, None, c.weights) for theta in thetas])
            errors.append(np.abs(costs / truths - 1).max())
        ours = partial(coreset, few, _M, loss=loss, method=method, rng=0)
        theirs = partial(reference.coreset, few, _M, k=_K, method=method, rng=0)
        our_time, their_time = (min(timeit.repeat(f, repeat=2, number=1)) for f in (ours, theirs))
        gain = f"{their_time / our_time:.1f}x" if our_time > _TOO_QUICK_TO_COMPARE else ""
        print(f"{method:<12}{min(times):>9.3f}{np.mean(errors):>12.1%}{gain:>10}", flush=True)


if __name__ == "__main__":
    main()
