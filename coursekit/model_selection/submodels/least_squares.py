"""Folds reduced to what a least-squares model needs: centred cross-products and means."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._typing import FloatArray, Split
from ...regression.linear_solvers import compute_stable_cholesky
from ..data import Fold, ResamplingData
from .base import CandidateGroup, to_float_array

# Rows are read in blocks that fit in the CPU cache, so that X is never copied whole.
BLOCK_SIZE = 1024


class LeastSquaresProblem(NamedTuple):
    """A regression without intercept, equivalent to that of `n_samples` centred training rows.

    `design` and `response` have the cross-products of those rows: they are the rows themselves,
    or a triangular factor. `X_test` is centred on the training mean, `x_mean`.
    `x_norms` are the Euclidean norms of the centred columns.
    """

    design: FloatArray
    response: FloatArray
    X_test: FloatArray
    x_norms: FloatArray
    x_mean: FloatArray
    y_mean: float
    n_samples: int

    def get_scales(self, ddof: int) -> FloatArray:
        """Return the columns' standard deviations, with 1 for a constant column."""
        return np.where(self.x_norms > 0, self.x_norms / np.sqrt(self.n_samples - ddof), 1)

    def standardize_columns(self) -> LeastSquaresProblem:
        """Return the problem that follows a `StandardScaler`."""
        factors = 1 / self.get_scales(ddof=0)
        names = ("design", "X_test", "x_norms", "x_mean")
        return self._replace(**{name: getattr(self, name) * factors for name in names})


type LinearFold = Fold | LeastSquaresProblem


def make_problem(fold: LinearFold, *, center: bool = True) -> LeastSquaresProblem | None:
    """Centre a fold. Return None for data that only the estimator itself can fit or refuse."""
    if isinstance(fold, LeastSquaresProblem):
        return fold
    X, y, X_test = to_float_array(fold.X_train), fold.y_train, to_float_array(fold.X_test)
    if X is None or X_test is None or len(y) < 2:
        return None
    with np.errstate(invalid="ignore", over="ignore"):  # _build_problem detects non-finite values.
        x_mean, y_mean = center * X.mean(axis=0), center * y.mean()
        return _build_problem(X - x_mean, y - y_mean, X_test, x_mean, y_mean, len(y))


def _build_problem(
    X: FloatArray, y: FloatArray, X_test: FloatArray, x_mean: FloatArray, y_mean: float, n: int
) -> LeastSquaresProblem | None:
    norms = np.sqrt(np.einsum("ij,ij->j", X, X))
    # With so large an offset, the rounding of the mean changes the fit of a column that varies.
    is_constant = norms <= 1e-10 * np.sqrt(n) * np.abs(x_mean)
    if not np.isfinite(norms.sum() + X_test.sum()) or np.ptp(X[:, is_constant], axis=0).any():
        return None
    X[:, is_constant] = norms[is_constant] = 0
    return LeastSquaresProblem(X, y, X_test - x_mean, norms, x_mean, y_mean, n)


class LeastSquaresFolds:
    """The folds of a search over linear models, alone or after a `StandardScaler`.

    On tall data, a training set's cross-products are those of all the rows minus those of its
    test rows. So each row is read twice in all, rather than once per fold.
    """

    def __init__(self, data: ResamplingData) -> None:
        self.data, X = data, data.X
        self.is_tall = len(X) >= 1000 + 20 * X.shape[1] and np.isfinite(X).all()
        if self.is_tall:
            self.mean = np.append(X.mean(axis=0), data.y.mean())
            self.sums, self.products = _compute_moments(X, data.y, self.mean)

    @staticmethod
    def supports(groups: list[CandidateGroup], data: ResamplingData) -> bool:
        """Return whether every group is a least-squares model with an intercept, on floats."""
        return all(
            group.ignores_feature_names
            and group.route in ("ridge", "lasso", "pls")
            and getattr(group.model, "fit_intercept", True)
            for group in groups
        ) and (isinstance(data.X, np.ndarray) and data.X.dtype == float)

    def predict_groups(
        self, groups: list[CandidateGroup], split: Split
    ) -> Iterator[tuple[CandidateGroup, Any]]:
        """Yield each group with its stacked predictions, or None if they would not be exact."""
        problem = self._subtract_test_rows(split) or make_problem(self.data.get_fold(split))
        for group in groups:
            scaled = problem.standardize_columns() if problem and group.transformers else problem
            yield group, scaled and group.predict_submodels(scaled, "predict")

    def _subtract_test_rows(self, split: Split) -> LeastSquaresProblem | None:
        X, y, (train, test) = self.data.X, self.data.y, split
        if not self.is_tall or (np.bincount(np.concatenate(split), minlength=len(y)) != 1).any():
            return None
        X_test = X[test]
        sums, products = _compute_moments(X_test, y[test], self.mean)
        shift = (self.sums - sums) / len(train)
        products = self.products - products - len(train) * np.outer(shift, shift)
        if (factor := compute_stable_cholesky(products, self.products.diagonal())) is None:
            return None
        x_mean, y_mean = (self.mean + shift)[:-1], (self.mean + shift)[-1]
        return _build_problem(factor[:-1, :-1], factor[:-1, -1], X_test, x_mean, y_mean, len(train))


def _compute_moments(
    X: FloatArray, y: FloatArray, origin: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the column sums and the cross-products of [X, y] − `origin`."""
    sums, products = np.zeros(len(origin)), np.zeros((len(origin), len(origin)))
    for start in range(0, len(y), BLOCK_SIZE):
        block = np.column_stack([X[start : start + BLOCK_SIZE], y[start : start + BLOCK_SIZE]])
        block -= origin
        sums += np.ones(len(block)) @ block
        products += block.T @ block
    return sums, products
