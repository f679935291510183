"""What someone would write in NumPy, for the baselines that several cases share."""

import numpy as np
from sklearn.metrics import pairwise_distances_argmin_min

from dppcoreset import reference

DRAW = "NumPy draw"


def is_small(X):
    return len(X) <= 1000


def iid(X, scores, m):
    drawn = np.random.default_rng(0).choice(len(X), m, p=scores / scores.sum())
    rows, counts = np.unique(drawn, return_counts=True)
    return rows, X[rows], counts * scores.sum() / (m * scores[rows])


def draw(X, scores, m):
    """Indices, points and weights: from the tree while that is quick enough, else independent."""
    if not is_small(X):
        return iid(X, scores, m)
    marginals = reference.capped_marginals(scores, m)
    rows = reference.sample_tree(marginals, X, 0)
    return rows, X[rows], 1 / marginals[rows]


def clustered(X, m):
    X = np.asarray(X, float)
    return draw(X, reference.kmeans_scores(X, 10, 0), m)


def leverage(*columns):
    Q = np.linalg.qr(np.column_stack(columns))[0]
    return np.einsum("ij,ij->i", Q, Q)


def one_means(X):
    distances = ((X - X.mean(axis=0)) ** 2).sum(axis=1)
    return 1 / len(X) + distances / distances.sum()


def distances(X, centres):
    return pairwise_distances_argmin_min(X, centres)[1]


def logistic_losses(theta, X, labels):
    logits = X @ theta[1:] + theta[0]
    return np.logaddexp(0, np.where(labels, -logits, logits))
