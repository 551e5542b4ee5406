"""The sort behind every curve, the counts at each threshold, and their convex hull."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from scipy.optimize import isotonic_regression

from .._errors import InputError
from .labels import MAX_EXACT_INTEGER

type Array = NDArray[Any]


class ThresholdCounts(NamedTuple):
    """Decreasing thresholds, from infinity, and the true and false positives at each."""

    thresholds: Array
    tp: Array
    fp: Array


@dataclass(frozen=True, eq=False)
class SortedScores:
    """Rows by increasing score. Without weights, the negatives of a tie come first."""

    is_positive: Array
    scores: Array
    weights: Array | None = None

    @cached_property
    def class_totals(self) -> tuple[float, float]:
        """The counts, or total weights, of the positives and of the negatives."""
        if self.weights is not None:
            return float(self.counts.tp[-1]), float(self.counts.fp[-1])
        n_positive = int(np.count_nonzero(self.is_positive))
        return n_positive, len(self.scores) - n_positive

    @cached_property
    def counts(self) -> ThresholdCounts:
        """The cumulative counts at infinity and at each distinct score."""
        scores, is_positive = self.scores[::-1], self.is_positive[::-1]
        is_boundary = np.ones(len(scores) + 1, dtype=bool)
        np.not_equal(self.scores[1:], self.scores[:-1], out=is_boundary[1:-1])
        # Without ties, a slice avoids copying each array.
        boundaries: Any = slice(None)
        if not is_boundary.all():
            boundaries = np.flatnonzero(is_boundary[::-1].copy())
            scores = scores[boundaries[:-1]]
        if self.weights is None:
            tp = _accumulate_from_zero(is_positive, np.intp)[boundaries]
            fp = np.arange(len(tp)) if isinstance(boundaries, slice) else boundaries
            fp -= tp
        else:
            tp = _accumulate_from_zero(self.weights[::-1] * is_positive, float)[boundaries]
            fp = _accumulate_from_zero(self.weights[::-1] * ~is_positive, float)[boundaries]
        thresholds = np.empty(len(scores) + 1, float if _fits_float64(scores) else object)
        thresholds[0], thresholds[1:] = np.inf, scores
        thresholds += 0  # Converts −0.0 to 0.0, so that the result is independent of row order.
        return ThresholdCounts(thresholds, tp, fp)

    def compute_roc(self) -> tuple[Array, Array]:
        """Return the false and true positive rates at each threshold."""
        return self.counts.fp / self.class_totals[1], self.counts.tp / self.class_totals[0]

    @cached_property
    def auc(self) -> float:
        """The fraction of correctly ordered (positive, negative) pairs; a tie counts half."""
        if self.weights is not None:
            fpr, tpr = self.compute_roc()
            return float(np.trapezoid(tpr, fpr) / np.diff(fpr).sum())
        # The rank sum of the positives gives the pairs won or tied, without building the curve.
        mask, scores, (n_positive, n_negative) = self.is_positive, self.scores, self.class_totals
        n_won_or_tied = int(np.flatnonzero(mask).sum()) - n_positive * (n_positive - 1) // 2
        # In a tie of both classes, the label changes exactly once, from negative to positive.
        changes = np.flatnonzero((scores[1:] == scores[:-1]) & (mask[1:] > mask[:-1])) + 1
        starts = scores.searchsorted(scores[changes])
        n_tied = int((changes - starts) @ (scores.searchsorted(scores[changes], "right") - changes))
        return (2 * n_won_or_tied - n_tied) / (2 * n_positive * n_negative)


def sort_scores(is_positive: Array, scores: Array, weights: Array | None = None) -> SortedScores:
    """Return sorted copies of the arguments, without the rows of weight 0."""
    if weights is not None:
        indices = np.flatnonzero(weights)
        if is_positive[indices].all() or not is_positive[indices].any():
            raise InputError("sample_weight is 0 for every row of one class, so AUC is undefined.")
        order = indices[scores[indices].argsort()]
        return SortedScores(is_positive[order], scores[order], weights[order])
    if not _fits_float64(scores):
        order = np.lexsort([is_positive, scores])
        return SortedScores(is_positive[order], scores[order])
    dtype = np.float32 if scores.dtype == np.float32 else np.float64
    return _sort_packed_floats(is_positive, scores.astype(dtype, copy=False))


def _sort_packed_floats(is_positive: Array, scores: Array) -> SortedScores:
    """Sort keys that pack a score and its label, which is several times faster than argsort.

    Viewed as an unsigned integer, a float without its sign bit sorts by magnitude. A key is those
    bits shifted left, with the label as the lowest bit. The sign is encoded by position:
    keys[:split] are the negative scores.
    """
    keys = scores.view(f"u{scores.itemsize}") << 1
    keys |= is_positive
    is_below_zero = scores < 0
    if split := np.count_nonzero(is_below_zero):
        # Partition by swapping only the keys that are on the wrong side of `split`.
        left = np.flatnonzero(~is_below_zero[:split])
        right = np.flatnonzero(is_below_zero[split:]) + split
        keys[left], keys[right] = keys[right], keys[left]
    # Negative scores sort by decreasing magnitude, so their bits are inverted during the sort.
    magnitude_mask = ~keys.dtype.type(1)
    keys[:split] ^= magnitude_mask
    keys[:split].sort()
    keys[split:].sort()
    keys[:split] ^= magnitude_mask
    is_positive = (keys.astype(np.uint8) & 1).view(bool)
    keys >>= 1
    scores = keys.view(scores.dtype)
    scores[:split] *= -1
    return SortedScores(is_positive, scores)


def _fits_float64(scores: Array) -> bool:
    if scores.dtype.kind == "f":
        return scores.itemsize <= 8
    return bool(scores.min() >= -MAX_EXACT_INTEGER and scores.max() <= MAX_EXACT_INTEGER)


def _accumulate_from_zero(values: Array, dtype: type) -> Array:
    # In place, this is twice as fast as a cumsum that also casts.
    totals: Array = np.empty(len(values) + 1, dtype)
    totals[0], totals[1:] = 0, values
    return np.cumsum(totals, out=totals)


def find_hull_vertices(fpr: Array, tpr: Array) -> Array:
    """Return the indices of the upper convex hull's vertices, for points sorted by (fpr, tpr).

    The hull's edges are the blocks of the isotonic regression of the segments' directions
    (Fawcett and Niculescu-Mizil, 2007).
    """
    indices = np.flatnonzero(tpr == np.maximum.accumulate(tpr))
    indices = indices[np.diff(fpr[indices] + tpr[indices], prepend=-1) > 0]
    lengths = np.diff(fpr[indices] + tpr[indices])
    fit = isotonic_regression(np.diff(tpr[indices]) / lengths, weights=lengths, increasing=False)
    # Rounding can split a straight edge into blocks of almost equal direction.
    is_vertex = np.r_[True, np.diff(fit.x[fit.blocks[:-1]]) < -1e-9, True]
    return indices[fit.blocks[is_vertex]]
