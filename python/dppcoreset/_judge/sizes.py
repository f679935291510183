"""What size to ask for: measured on the data, or guaranteed in theory."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from .._checks import integer, positive_number
from .._draw.plan import Plan
from .._types import PerRow, Rows, Seed
from ..losses import Loss
from .evaluate import judge_for

_DRAWS_PER_SETUP = 6
# Trials go on until the quantile has a relative standard error this small, which moves the size by
# a fifth of its margin. Rough trials have one set-up, and final ones between these numbers.
_PRECISION, _FEWEST_SETUPS, _MOST_SETUPS = 0.05, 3, 18
# The error falls as a power of m between −1/2 (independent draws) and about −1 (two dimensions).
_EXPONENT = 1.6
# Midway, by ratio, between the smallest size that works and twice that.
_MARGIN = math.sqrt(2)
_FIRST_SIZE = 256
_RESOLUTION = 1.1  # sizes within this ratio cannot be told apart by so few trials
_BOLDEST = 4  # the power law is not trusted for errors that are further off than this
_NEAR, _CLOSE = 1.4, 1.25  # errors this near the target get all trials, and then end the search
_NORMAL_QUANTILE = 1.2  # a little under that of 0.9, as the margin follows


def choose_size(
    X: Rows,
    epsilon: float,
    y: PerRow = None,
    loss: Loss | None = None,
    rng: Seed = None,
    **options: Any,
) -> int:
    """A size at which a fresh coreset is within `epsilon` in at least 90% of runs.

    The error is the one that `evaluate` reports. It is measured on some 25 to 150 trial coresets,
    and the size aims at 1.4 times the smallest that works.

    Parameters
    ----------
    X, y, loss, rng
        As for `coreset`.
    epsilon : float
        The largest relative error of the loss.
    **options
        Passed to `coreset`. Sizes that they do not allow are passed over.

    Returns
    -------
    int

    Raises
    ------
    ValueError
        If `epsilon` is not positive, or no size that the options allow reaches it.

    Examples
    --------
    >>> import numpy as np
    >>> from dppcoreset import choose_size, losses
    >>> X = np.random.default_rng(0).normal(size=(10_000, 2))
    >>> 10 < choose_size(X, 0.05, loss=losses.OneMeans(), rng=0) < 500
    True
    """
    epsilon, rng = positive_number("epsilon", epsilon), np.random.default_rng(rng)
    judge, inputs, request = judge_for(X, y, loss, rng, options)
    least, n = 1, judge.data.n
    if groups := inputs.groups(judge.data):
        least = int(np.minimum(groups.sizes, request.min_per_stratum).sum())

    plan: Plan | None = None
    refusal: ValueError | None = None
    largest_planned, too_large = 0, n + 1

    def ratio(m: int, final: bool) -> float:
        """The 0.9-quantile of the error at size m, over epsilon."""
        nonlocal plan, largest_planned
        errors = []
        for setups in range(1, _MOST_SETUPS + 1):
            if plan and loss and judge.exact:  # such a loss's profile is the same every time
                plan.resize(m, rng)
            else:
                plan = Plan(inputs, replace(request, m=m), rng)
            largest_planned = max(largest_planned, m)
            errors += [judge.epsilon(plan.draw(rng)) for _ in range(_DRAWS_PER_SETUP)]
            # The normal approximation is steadier than the quantile, but misses a long tail.
            deviation = np.std(errors, ddof=1)
            normal = np.mean(errors) + _NORMAL_QUANTILE * deviation
            doubt = deviation * math.sqrt((1 + _NORMAL_QUANTILE**2 / 2) / len(errors))
            # Once a draw has been refused, every trial is needed to see if that happens again.
            settled = setups >= _FEWEST_SETUPS and doubt <= _PRECISION * normal and not refusal
            if settled or not final:
                break
        return max(np.quantile(errors, 0.9), normal) / epsilon

    with inputs.call(options.get("n_threads"), options.get("progress")):
        fails, works, m, final = least - 1, n, max(min(_FIRST_SIZE, n - 1), least), False
        while works > _RESOLUTION * fails + 1:
            try:
                found = ratio(m, final)
            except ValueError as error:
                # A size that cannot be set up is too large, as for a kernel's rank. One that is
                # set up but cannot be drawn is too small, as for calibration. That fails by
                # chance, so further sizes get the full number of trials.
                refusal = refusal or error
                if m > largest_planned:
                    found, too_large = 0, m
                else:
                    found, final = math.inf, True
            guess = m * min(max(found, 1 / _BOLDEST), _BOLDEST) ** _EXPONENT
            if 1 / _CLOSE < found < _CLOSE and final:
                works = max(math.ceil(guess), least)
                break
            if _NEAR / 2 < found < _NEAR and not final:
                final = True
            else:
                fails, works = (m, works) if found > 1 else (fails, m)
            m = round(guess if fails < guess < works else math.sqrt(max(fails, 1) * works))
            m = min(max(m, fails + 1), max(works - 1, fails + 1))
    size = min(round(works * _MARGIN), n)
    if refusal and too_large <= n:
        if works > largest_planned:
            raise refusal
        return min(size, largest_planned)
    return size


def guaranteed_size(
    total_sensitivity: float, epsilon: float, n_parameters: int = 1, delta: float = 0.05
) -> int:
    """The size m ≥ 3 𝔖 ln(2N/δ) / ε² that is proven to suffice.

    With probability 1 − `delta`, an independent or a DPP sample of that size is within `epsilon`
    on each of N = `n_parameters` parameters that were fixed beforehand. 𝔖 is the largest ratio of
    a row's sensitivity to its share π/m of the draws, which is the sum of the sensitivities when
    rows are drawn in proportion to them. It is usually far above what `choose_size` measures.

    Parameters
    ----------
    total_sensitivity : float
        𝔖.
    epsilon, delta : float
        Between 0 and 1.
    n_parameters : int
        N.

    Returns
    -------
    int

    Raises
    ------
    ValueError
        If a number is outside its range.

    Examples
    --------
    >>> from dppcoreset import guaranteed_size
    >>> guaranteed_size(2, epsilon=0.1, n_parameters=100)
    4977
    """
    total = positive_number("total_sensitivity", total_sensitivity)
    epsilon, delta = positive_number("epsilon", epsilon, 1), positive_number("delta", delta, 1)
    count = integer("n_parameters", n_parameters)
    return math.ceil(3 * total * (math.log(2 * count) - math.log(delta)) / epsilon**2)
