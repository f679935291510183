"""The accuracy of the other losses, of chosen sizes and of streams.

python bench/other_losses.py [regression] [logistic] [others] [sizes] [streams]
"""

from functools import partial

import numpy as np

import dppcoreset as dc
from datasets import REAL
from dppcoreset import losses
from dppcoreset._input.arguments import Inputs
from dppcoreset._judge.evaluate import judge_for
from report import row, run, table, verdict
from scoring import WorstError, geometric_mean, kmeans_parameters

SUPERVISED = ("flights", "hubble")


def regression():
    table("Exact ε of least squares, m = 512", "data", "leverage", "default", "gain", "calibrated")
    gains, worst = [], 0
    for name in SUPERVISED:
        X, y, loss = REAL[name]()[:, :-1], REAL[name]()[:, -1], losses.LeastSquares()
        judge, *_ = judge_for(X, y, loss, np.random.default_rng(0), {})
        iid, ours, calibrated = (
            [
                judge.epsilon(dc.coreset(X, 512, y=y, loss=loss, rng=seed, **options))
                for seed in range(60)
            ]
            for options in ({"method": "sensitivity"}, {}, {"weights": "calibrated"})
        )
        gains.append(np.mean(iid) / np.mean(ours))
        worst = max(worst, *calibrated)
        row(name, np.mean(iid), np.mean(ours), gains[-1], max(calibrated))
    verdict("least squares: a gain of 6.2", geometric_mean(gains) >= 6.2)
    verdict("least squares: 1e-8 when calibrated", worst <= 1e-8)


def logistic():
    table("Excess loss of a logistic fit, m = 512", "data", "uniform", "default", "ratio")
    ratios = []
    for name in SUPERVISED:
        X, last, loss = REAL[name]()[:, :-1], REAL[name]()[:, -1], losses.Logistic()
        y = last > np.quantile(last, 0.8)
        best, excess = loss.cost(loss.fit(X, y), X, y), []
        for method in ("uniform", "balanced"):
            coresets = (dc.coreset(X, 512, y=y, loss=loss, method=method, rng=s) for s in range(30))
            costs = [loss.cost(loss.fit(c.points, c.targets, c.weights), X, y) for c in coresets]
            excess.append(np.mean(costs) / best - 1)
        ratios.append(excess[0] / excess[1])
        row(name, *excess, ratios[-1])
    verdict("logistic: 260 times below uniform sampling", geometric_mean(ratios) >= 260)


def kernel_density(X):
    """A loss that the library has never heard of: the density of a Cauchy kernel at θ."""
    width = X.var(axis=0).sum() / 4

    def f(rows, y, theta):
        return 1 / (1 + ((rows - theta) ** 2).sum(axis=1) / width)

    trials, tests = np.split(X[np.random.default_rng(0).integers(len(X), size=132)], [32])
    return losses.Custom(f, trials), tests


def low_rank(X):
    loss = losses.LowRank(min(5, X.shape[1] // 2))
    data = Inputs(X).data()
    return loss, loss._judge(data, np.random.default_rng(0)).thetas


def others():
    """Each is judged on 100 parameters that the sampler has not seen."""
    table("Gain over the best iid sampler, m = 1000", "loss", *REAL, "geometric mean")
    for label, (make, target) in {
        "k-median": (lambda X: (losses.KMedian(10), kmeans_parameters(X, 10)), 9.9),
        "low rank": (low_rank, 12.7),
        "custom (kernel density)": (kernel_density, 4.8),
    }.items():
        gains = []
        for X in (load() for load in REAL.values()):
            loss, thetas = make(X)
            exact = np.array([loss.cost(theta, X) for theta in thetas])

            def error(draw, loss=loss, thetas=thetas, exact=exact):
                costs = [[loss.cost(t, c.points, None, c.weights) for t in thetas] for c in draw]
                return np.abs(costs / exact - 1).max(axis=1).mean()

            light = error(
                dc.reference.coreset(X, 1000, method="lightweight", rng=s) for s in range(20)
            )
            uniform, scored, ours = (
                error(sampler.draw() for sampler in samplers for _ in range(4))
                for samplers in (
                    [dc.Sampler(X, 1000, loss=loss, method=method, rng=s) for s in range(5)]
                    for method in ("uniform", "sensitivity", "balanced")
                )
            )
            gains.append(min(light, uniform, scored) / ours)
        row(label, *gains, geometric_mean(gains))
        verdict(f"{label}: a gain of {target}", geometric_mean(gains) >= target)


def sizes():
    table("Runs within ε at the chosen size", "data", "loss", "ε", "m", "at m", "at m / 2")
    met = True
    for name, loss, epsilon in [
        ("cities", losses.KMeans(10), 0.05),
        ("hubble", losses.OneMeans(), 0.005),
        ("flights", losses.KMeans(10), 0.1),
        ("flights", losses.LeastSquares(), 0.1),
    ]:
        X, y = REAL[name](), None
        if isinstance(loss, losses.LeastSquares):
            X, y = X[:, :-1], X[:, -1]
        m = dc.choose_size(X, epsilon, y, loss, rng=0)
        judge, *_ = judge_for(X, y, loss, np.random.default_rng(1), {})
        full, half = (
            np.mean(
                [
                    judge.epsilon(dc.coreset(X, size, y=y, loss=loss, rng=s)) <= epsilon
                    for s in range(150)
                ]
            )
            for size in (m, m // 2)
        )
        row(name, loss, epsilon, m, full, half)
        met &= full >= 0.9 > half
    verdict("the chosen size works in 90% of runs, and half of it does not", met)


def streamed(X, seed):
    stream = dc.CoresetStream(200, loss=losses.KMeans(10), rng=seed)
    for start in range(0, len(X), 10_000):
        stream.update(X[start : start + 10_000])
    return stream.result()


def streams():
    table("A stream's worst error over that in memory, m = 200", "data", "shuffled", "sorted")
    ratios = []
    for name, load in REAL.items():
        X = load()
        error = WorstError(X, kmeans_parameters(X, 10))
        for order in (np.random.default_rng(0).permutation(len(X)), np.argsort(X[:, 0])):
            rows = X[order]
            whole = error.mean(
                lambda s, rows=rows: dc.coreset(rows, 200, loss=losses.KMeans(10), rng=s), 40
            )
            ratios.append(error.mean(partial(streamed, rows), 40) / whole)
        row(name, *ratios[-2:])
    verdict("a stream is within 1.3 times the error in memory", max(ratios) <= 1.3)


if __name__ == "__main__":
    run({part.__name__: part for part in (regression, logistic, others, sizes, streams)})
