"""The DPP toolbox, on at most 100,000 rows, and kernels of at most 2000, as DPPy is slow."""

from functools import partial

import numpy as np
from dppy.finite_dpps import FiniteDPP

from dppcoreset import dpp, features, reference

from .numpy_ways import one_means


def _inputs(X, m):
    X, m = X[:100_000], min(m, 100)
    U = np.linalg.qr(features.random_fourier(X, m // 2, X.std() * np.sqrt(X.shape[1]), 0))[0]
    psi = features.random_fourier(X, m, X.std(), 0)
    return X, m, U, psi, reference.capped_marginals(one_means(X), m)


def samplers(X, y, m):
    """One draw, with the set-up."""
    X, m, U, psi, pi = _inputs(X, m)
    kernel = psi[:2000] @ psi[:2000].T
    projection = partial(FiniteDPP, "correlation", projection=True, K_eig_dec=(np.ones(m), U))
    yield (
        "ProjectionDPP",
        lambda: dpp.ProjectionDPP(U).sample(0),
        lambda: projection().sample_exact(),
        "DPPy",
    )
    for name, matrix, peer in (
        ("kernel", kernel, partial(FiniteDPP, "likelihood", L=kernel)),
        ("features", psi, partial(FiniteDPP, "likelihood", L_gram_factor=psi.T)),
    ):
        given = {name: matrix}
        yield (
            f"FixedSizeDPP, {name}",
            lambda given=given: dpp.FixedSizeDPP(m, **given).sample(0),
            lambda peer=peer: peer().sample_exact_k_dpp(m),
            "DPPy",
        )
        yield (
            f"LEnsemble, {name}",
            lambda given=given: dpp.LEnsemble(**given).sample(0),
            lambda peer=peer: peer().sample_exact(),
            "DPPy",
        )
    theirs = partial(reference.sample_tree, pi, X, 0)
    yield "TreeDPP", lambda: dpp.TreeDPP(pi, X).sample(0), theirs, "reference"


def laws(X, y, m):
    """After the set-up, which the baselines get for free too."""
    X, m, U, psi, pi = _inputs(X, m)
    y = y[: len(X)]
    projection, fixed, free = (
        dpp.ProjectionDPP(U), dpp.FixedSizeDPP(m, features=psi), dpp.LEnsemble(features=psi),
    )  # fmt: skip
    tree = dpp.TreeDPP(pi, X)
    values, vectors = np.linalg.eigh(psi.T @ psi)

    def log_minor(matrix, rows):
        chosen = matrix[rows]
        return np.linalg.slogdet(chosen @ chosen.T)[1]

    def marginals():
        return (psi @ vectors) ** 2 @ (1 / (1 + values))

    def variance(basis):
        chances = np.einsum("ij,ij->i", basis, basis)
        return chances @ (y / chances) ** 2 - np.sum((basis.T * (y / chances) @ basis) ** 2)

    yield (
        "ProjectionDPP.sample",
        projection.sample,
        partial(reference.sample_reject, U),
        "reference",
    )
    for law, matrix, theirs in (
        (projection, U, partial(np.einsum, "ij,ij->i", U, U)),
        (fixed, psi, marginals),
        (free, psi, marginals),
        (tree, tree.basis(), None),
    ):
        name, rows = type(law).__name__, law.sample(0)
        if theirs:
            yield f"{name}.inclusion_probabilities", law.inclusion_probabilities, theirs, "NumPy"
        ours = partial(law.log_prob, rows)
        yield f"{name}.log_prob", ours, partial(log_minor, matrix, rows), "NumPy"
        if hasattr(law, "variance"):
            yield f"{name}.variance", partial(law.variance, y), partial(variance, matrix), "NumPy"
