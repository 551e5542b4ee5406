"""The design points of a smoothing spline, and the evaluation of a spline.

A spline is stored as its value and slope at each knot, interleaved. Unlike B-spline coefficients
or second differences, this Hermite form stays accurate when knots nearly coincide.
"""

from numbers import Real
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from .._errors import InputError
from .._typing import FloatArray
from .._validation import check_numeric_vector, check_table

TIE_TOLERANCE = 1e-6  # Relative to the interquartile range, as in R.


def check_single_column(X: Any) -> FloatArray:
    """Return a scalar, a vector or a one-column table as a vector of floats."""
    table = check_table([X] if np.isscalar(X) else X)
    if table.shape[1] != 1:
        raise InputError(f"X must have one column for a smoothing spline; got {table.shape[1]}.")
    return check_numeric_vector(table, "X")


class SplineDesign:
    """The distinct x, sorted and rescaled to a range of 1, each weighted by its row count."""

    def __init__(self, x: FloatArray) -> None:
        order = np.argsort(x)
        x = x[order]
        if x[0] == x[-1]:
            raise InputError(f"X must have at least 2 distinct x; all equal {x[0]:g}.")
        self.center, self.span = x[len(x) // 2], x[-1] - x[0]
        x = self.rescale(x)
        interquartile_range = x[3 * len(x) // 4] - x[len(x) // 4] or 1.0
        is_first = np.diff(np.rint(x / (TIE_TOLERANCE * interquartile_range)), prepend=-np.inf) > 0
        self.points = x[is_first]
        self.point_indices = np.zeros(len(x), dtype=np.intp)
        self.point_indices[order] = np.cumsum(is_first) - 1
        self.weights = np.bincount(self.point_indices).astype(float)
        # Each interval's length in local bandwidths, which scale as density ** (−1/4).
        pair_weights = self.weights[1:] + self.weights[:-1]
        self.effective_lengths = np.diff(self.points) ** 0.75 * pair_weights**0.25

    def rescale(self, x: FloatArray) -> FloatArray:
        """Map `x` to the scale of `points`."""
        return (x - self.center) / self.span

    def check_df(self, df: Any) -> float:
        """Return `df` as a float, or raise InputError if this design cannot attain it."""
        if not isinstance(df, Real) or not 2 <= float(df) <= len(self.points):
            raise InputError(
                f"df must be a number from 2 (a straight line) to {len(self.points)} "
                f"(the number of distinct x, near ties counting once); got {df!r}."
            )
        return float(df)


def make_evaluation_matrix(knots: FloatArray, x: FloatArray) -> csr_array:
    """Map values and slopes at `knots` to values at `x`, extrapolating linearly."""
    clipped = np.clip(x, knots[0], knots[-1])
    index = np.searchsorted(knots[1:-1], clipped, side="right")
    left, right, excess = clipped - knots[index], knots[index + 1] - clipped, x - clipped
    t = left / (left + right)
    blend = t * t * (3 - 2 * t)
    # The Hermite basis: coefficients of the left value and slope, then of the right ones.
    basis = [1 - blend, (left + excess) * (1 - t) ** 2, blend, (excess - right) * t * t]
    columns = np.column_stack([2 * index + offset for offset in range(4)])
    csr = np.column_stack(basis).ravel(), columns.ravel(), np.arange(0, 4 * len(x) + 1, 4)
    return csr_array(csr, shape=(len(x), 2 * len(knots)))
