"""Measure how well one column predicts the target, and detect target leakage."""

import numpy as np
import pandas as pd
from scipy.special import gammaln

from .._errors import format_values

LEAKAGE_THRESHOLD = 0.95


def compute_strength(column: pd.Series, y: pd.Series) -> float:
    """Return the leave-one-out R² of the means of `y` by level or bin of `column`, at least 0.

    A numeric `y` is replaced by its ranks, which are robust to outliers, and classes by indicators.
    """
    if y.nunique() < 2:
        return 0.0
    bin_count = min(int(np.sqrt(len(y))), 50)
    if _is_numeric(column) and column.nunique() > bin_count:
        column = np.ceil(column.rank(pct=True) * bin_count)
    # Sorted codes make the rounding errors independent of the row order.
    codes = pd.factorize(column, sort=True, use_na_sentinel=False)[0]
    sizes = np.bincount(codes)
    squares: np.ndarray
    if _is_numeric(y):
        ranks = y.rank().to_numpy() - (len(y) + 1) / 2
        squares, sums = np.bincount(codes, ranks**2), np.bincount(codes, ranks) ** 2
    else:
        classes = pd.factorize(y, sort=True)[0]
        shares = np.bincount(classes) / len(y)
        counts = np.zeros((len(sizes), len(shares)))
        np.add.at(counts, (codes, classes), 1)
        squares = sizes * (1 + shares @ shares) - 2 * counts @ shares
        sums = ((counts - np.outer(sizes, shares)) ** 2).sum(axis=1)
    # Leaving a row out multiplies its residual by m / (m - 1). A singleton gets the overall mean.
    errors = (squares - sums / sizes) * (sizes / np.maximum(sizes - 1, 1)) ** 2
    return max(0.0, float(1 - np.where(sizes > 1, errors, squares).sum() / squares.sum()))


def is_target_copy(column: pd.Series, y: pd.Series) -> bool:
    """Return whether `column`, where known, is `y` in other units or under other labels."""
    x, y = column[column.notna()], y[column.notna()]
    if len(x) < 30 or min(x.nunique(), y.nunique()) < 2:
        return False
    if _is_numeric(x) and _is_numeric(y):
        # One extreme row can dominate Pearson's correlation, but not Spearman's.
        return abs(x.corr(y)) > 1 - 1e-7 and abs(x.rank().corr(y.rank())) > 1 - 1e-4
    is_bijection = x.nunique() == y.nunique() == len(set(zip(x, y, strict=True)))
    return is_bijection and compute_strength(x, y) >= LEAKAGE_THRESHOLD


def detect_target_leakage(column: pd.Series, y: pd.Series, strength: float) -> str | None:
    """Describe how `column` determines `y`, if it does. An honest predictor may do so too."""
    missing_mask = column.isna()
    if 5 <= missing_mask.sum() <= len(y) - 5:
        for mask, state in [(missing_mask, "missing"), (~missing_mask, "present")]:
            value = y[mask].mode().iloc[0]
            if (mask & (y == value)).sum() >= LEAKAGE_THRESHOLD * (mask | (y == value)).sum():
                return f"{state} when the target is {format_values([value])}, and hardly otherwise"
    x, y = column[~missing_mask], y[~missing_mask]
    if len(x) >= 10 and min(x.nunique(), y.nunique()) > 1:
        is_ordered = _is_numeric(x) and _is_numeric(y)
        if is_ordered and (correlation := x.rank().corr(y.rank())) ** 2 >= LEAKAGE_THRESHOLD:
            return f"its rank correlation with the target is {correlation:.3f}"
        if _is_binning(y, x):
            return "the target is a binning of it"
        if _is_binning(x, y):
            return "a binning of the target"
        strength = max(strength, compute_strength(x, y)) if missing_mask.any() else strength
    return f"explains {strength:.0%} of the target alone" if strength >= LEAKAGE_THRESHOLD else None


def _is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def _is_binning(levels: pd.Series, numbers: pd.Series) -> bool:
    """Whether the levels occupy disjoint intervals of `numbers`, with a p-value below 1e-6."""
    if not _is_numeric(numbers):
        return False
    bins = numbers.groupby(levels).agg(["min", "max", "size"]).sort_values("min")
    is_disjoint = (bins["max"].to_numpy()[:-1] < bins["min"].to_numpy()[1:]).all()
    log_p = gammaln(len(bins) + 1) + gammaln(bins["size"] + 1).sum() - gammaln(len(levels) + 1)
    return bool(is_disjoint and log_p < np.log(1e-6))
