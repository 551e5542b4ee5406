"""Confidence intervals for an AUC, and DeLong's paired test."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import erfc, nan, sqrt
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from .._display import Result
from .._errors import InputError, require_choice, require_count, require_number
from .._validation import require_same_rows
from .labels import MAX_EXACT_INTEGER, Label, binarize_labels, check_scores
from .threshold_counts import Array, SortedScores, sort_scores
lazy from .._estimators import resolve_seed
lazy from .._typing import RandomStateLike


@dataclass(frozen=True, repr=False)
class AucInterval(Result):
    """A confidence interval for the AUC of one fitted model, from `Ranking.auc_interval`.

    Attributes
    ----------
    auc : float
        The observed AUC.
    low, high : float
        The bounds, within [0, 1].
    standard_error : float
        DeLong's estimate, or the standard deviation of the bootstrap AUCs.
    level : float
        The confidence level.
    method : {"delong", "bootstrap", "binomial"}
        The source of the bounds. "binomial" replaces the others when `standard_error` is 0.

    Examples
    --------
    >>> import coursekit as ck
    >>> interval = ck.rank([0, 0, 0, 1, 1, 1], [1, 2, 3, 4, 5, 6]).auc_interval()
    >>> round(interval.low, 2), interval.high, interval.method
    (0.29, 1.0, 'binomial')
    """

    auc: float
    low: float
    high: float
    standard_error: float
    level: float
    method: str

    @property
    def variance(self) -> float:
        """The square of `standard_error`.

        Examples
        --------
        >>> import coursekit as ck
        >>> round(ck.rank([0, 0, 1, 0, 1, 1], range(6)).auc_interval().variance, 4)
        0.0247
        """
        return self.standard_error**2


@dataclass(frozen=True, repr=False)
class DeLongTest(Result):
    """A two-sided test of equal AUCs, from `delong_test`.

    Attributes
    ----------
    auc_a, auc_b : float
        The AUCs of the two scores.
    difference : float
        `auc_a - auc_b`.
    low, high : float
        The confidence interval of `difference`, within [−1, 1].
    standard_error : float
        DeLong's estimate for `difference`. If it is 0, `low`, `high` and `p_value` come from a
        binomial bound.
    z : float
        `difference / standard_error`: 0 if `difference` is 0, or else NaN if the divisor is 0.
    p_value : float
        The two-sided p-value.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.delong_test([0, 0, 1, 1], [1, 2, 3, 4], [1, 3, 2, 4]).difference
    0.25
    """

    auc_a: float
    auc_b: float
    difference: float
    low: float
    high: float
    standard_error: float
    z: float
    p_value: float


def compute_auc_interval(
    rows: SortedScores, method: str, level: float, n_resamples: int, random_state: RandomStateLike
) -> AucInterval:
    """Implement `Ranking.auc_interval`."""
    require_choice(method, ["delong", "bootstrap"], "method")
    _validate_sample(rows, level)
    auc, counts = rows.auc, (np.diff(rows.counts.tp), np.diff(rows.counts.fp))
    if method == "delong":
        variances = map(_estimate_mean_variance, _compute_placements(rows), counts, strict=True)
        error = sqrt(sum(variances))
        margin = -NormalDist().inv_cdf((1 - level) / 2) * error
        low, high = max(auc - margin, 0.0), min(auc + margin, 1.0)
    else:
        n_resamples = require_count(n_resamples, "n_resamples", minimum=2)
        rng = np.random.default_rng(resolve_seed(random_state))
        aucs = _resample_aucs(*counts, n_resamples, rng)
        error = float(aucs.std(ddof=1))
        low, high = np.quantile(aucs, [(1 - level) / 2, (1 + level) / 2]).tolist()
    if unseen := _bound_unseen_fraction(rows, error, level):
        return AucInterval(auc, auc - unseen * auc, auc + unseen * (1 - auc), 0, level, "binomial")
    return AucInterval(auc, low, high, error, level, method)


def delong_test(
    y_true: ArrayLike,
    score_a: ArrayLike,
    score_b: ArrayLike,
    *,
    pos_label: Label | None = None,
    level: float = 0.95,
) -> DeLongTest:
    """Test whether two scores of the same rows have the same AUC.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        Two classes, with at least two rows of each.
    score_a, score_b : array-like of shape (n_samples,)
        Numbers or ordered categoricals. A higher score is more positive.
    pos_label : label, default=None
        The positive class. Required unless the labels are 0/1, −1/1 or boolean.
    level : float, default=0.95
        The confidence level of the interval for the difference.

    Returns
    -------
    DeLongTest
        `auc_a`, `auc_b`, `difference`, `low`, `high`, `standard_error`, `z` and `p_value`.

    Examples
    --------
    >>> import coursekit as ck
    >>> test = ck.delong_test([0, 0, 1, 0, 1, 1], [1, 2, 3, 4, 5, 6], [1, 5, 2, 4, 3, 6])
    >>> round(test.difference, 3), round(test.p_value, 3)
    (0.333, 0.221)
    """
    is_positive, _ = binarize_labels(y_true, pos_label)
    scores = check_scores(score_a, "score_a")[0], check_scores(score_b, "score_b")[0]
    require_same_rows(y_true=y_true, score_a=score_a, score_b=score_b)
    a, b = (sort_scores(is_positive, score) for score in scores)
    _validate_sample(a, level)
    differences = _compute_row_placements(a, is_positive, scores[0])
    differences -= _compute_row_placements(b, is_positive, scores[1])
    by_class = differences.compress(is_positive), differences.compress(~is_positive)
    error = sqrt(sum(values.var(ddof=1) / len(values) for values in by_class))
    difference = a.auc - b.auc
    if unseen := _bound_unseen_fraction(a, error, level):
        center, margin, error, z = difference * (1 - unseen), unseen, 0.0, difference and nan
        # The smallest 1 − level at which the interval excludes 0. At ±1 it is the sign test.
        p_value = min(2 * (1 + abs(difference)) ** -min(a.class_totals), 1.0)
    else:
        center, margin = difference, -NormalDist().inv_cdf((1 - level) / 2) * error
        z = difference / error
        p_value = erfc(abs(z) / sqrt(2))
    low, high = max(center - margin, -1.0), min(center + margin, 1.0)
    return DeLongTest(a.auc, b.auc, difference, low, high, error, z, p_value)


def _validate_sample(rows: SortedScores, level: float) -> None:
    if not 0 < require_number(level, "level") < 1:
        raise InputError(f"level must lie strictly between 0 and 1, such as 0.95; got {level}.")
    totals = rows.class_totals
    if rows.weights is not None and ((rows.weights % 1).any() or sum(totals) > MAX_EXACT_INTEGER):
        raise InputError(
            "An interval requires sample_weight to hold integers, which count repeated rows. "
            "Omit weights that depend only on the class: they do not change the AUC."
        )
    if min(totals) < 2:
        raise InputError(
            f"The variance of an AUC requires at least 2 rows of each class; y_true has "
            f"{totals[0]:g} positive and {totals[1]:g} negative. Use a larger test set."
        )


def _bound_unseen_fraction(rows: SortedScores, standard_error: float, level: float) -> float:
    """If `standard_error` is 0, bound the fraction of pairs unlike those observed; else return 0.

    The sample holds min(P, N) independent (positive, negative) pairs. This is the Clopper–Pearson
    upper bound for an event that occurred in none of them.
    """
    n_positive, n_negative = rows.class_totals
    # One discordant pair gives a standard error near 1 / (P N); anything far below is rounding.
    if standard_error * n_positive * n_negative > 0.01:
        return 0.0
    return 1 - ((1 - level) / 2) ** (1 / min(n_positive, n_negative))


def _compute_placements(rows: SortedScores) -> list[Array]:
    """Per distinct score, the fraction of the other class above a positive, then a negative."""
    return [(rate[:-1] + rate[1:]) / 2 for rate in rows.compute_roc()]


def _compute_row_placements(rows: SortedScores, is_positive: Array, scores: Array) -> Array:
    """Return the placements in the original row order, so that two scores can be paired."""
    decreasing = rows.scores[::-1]
    ranks = np.empty(len(scores), dtype=np.intp)
    ranks[scores.argsort()[::-1]] = np.append(0, np.cumsum(decreasing[1:] != decreasing[:-1]))
    return np.column_stack(_compute_placements(rows)).take(2 * ranks + ~is_positive)


def _estimate_mean_variance(values: Array, counts: Array) -> float:
    total = float(counts.sum())
    deviations = values - (values * counts).sum() / total
    return float((deviations**2 * counts).sum() / (total - 1) / total)


def _resample_aucs(
    positives: Array, negatives: Array, size: int, rng: np.random.Generator
) -> Array:
    """Bootstrap the counts per distinct score, which needs no further sort."""
    positive_ranks, negative_ranks = np.flatnonzero(positives), np.flatnonzero(negatives)
    left, right = (negative_ranks.searchsorted(positive_ranks, side) for side in ("left", "right"))
    positive_draws = _resample_counts(positives[positive_ranks], rng)
    negative_draws = _resample_counts(negatives[negative_ranks], rng)
    n_above, n_lost = np.zeros(len(negative_ranks) + 1), np.empty(size)
    for index in range(size):
        # A positive loses to the negatives above it and to half of those tied with it.
        n_above[1:] = next(negative_draws).cumsum()
        n_lost[index] = ((n_above.take(left) + n_above.take(right)) * next(positive_draws)).sum()
    return 1 - n_lost / (2.0 * positives.sum() * negatives.sum())


def _resample_counts(counts: Array, rng: np.random.Generator) -> Iterator[Array]:
    """Yield the count of each distinct score in successive resamples of one class."""
    n_rows, n_scores = int(counts.sum()), len(counts)
    while n_rows > 10 * n_scores:  # With many ties, drawing counts is faster than drawing rows.
        yield rng.multinomial(n_rows, counts / n_rows)
    ranks = np.repeat(np.arange(n_scores), counts.astype(np.intp))
    while True:
        for rows in rng.integers(n_rows, size=(1 + 50_000 // n_rows, n_rows)):
            yield np.bincount(rows if n_rows == n_scores else ranks[rows], minlength=n_scores)
