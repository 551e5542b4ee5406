"""Exact moments of linear smoothers, which predict S @ y for a matrix S that depends on X only.

The mean prediction is S @ f. Its variance is the noise variance times the row sums of S².
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline

from .._typing import FloatArray, IndexArray
from .._validation import take_rows
from .spline import SmoothingSpline
from .spline_design import SplineDesign, check_single_column, make_evaluation_matrix
from .spline_solvers import SpectralSolver, count_knots

UNSUPERVISED_TRANSFORMERS = (
    preprocessing.FunctionTransformer,
    preprocessing.MaxAbsScaler,
    preprocessing.MinMaxScaler,
    preprocessing.OneHotEncoder,
    preprocessing.PolynomialFeatures,
    preprocessing.RobustScaler,
    preprocessing.SplineTransformer,
    preprocessing.StandardScaler,
)
MAX_SHARED_KNOTS = 1000


def is_linear_smoother(model: Any) -> bool:
    """Whether `model` is known to be linear in y. A subclass is not, as it may override fit."""
    model_type = type(model)
    if model_type is Pipeline:
        return _is_unsupervised(model[:-1]) and is_linear_smoother(model[-1])
    if model_type is KNeighborsRegressor:
        return model.weights in ("uniform", "distance")
    if model_type is Ridge:
        return not model.positive and model.solver in ("auto", "cholesky", "svd")
    return model_type is SmoothingSpline or (model_type is LinearRegression and not model.positive)


def _is_unsupervised(step: Any) -> bool:
    if type(step) is Pipeline:
        return all(_is_unsupervised(inner) for _, inner in step.steps)
    if type(step) is ColumnTransformer:
        return all(map(_is_unsupervised, [step.remainder, *(t[1] for t in step.transformers)]))
    return step is None or isinstance(step, str) or type(step) in UNSUPERVISED_TRANSFORMERS


def compute_exact_moments(model: Any, X: Any, signal: FloatArray, X_test: Any) -> tuple[Any, float]:
    """Fit `model`; return its mean prediction at X_test, and its mean variance for unit noise."""
    if type(model) is Pipeline:
        if len(model) > 1:
            steps = Pipeline([*model.steps[:-1], ("final step", "passthrough")])
            X, X_test = steps.fit_transform(X), steps.transform(X_test)
        return compute_exact_moments(model[-1], X, signal, X_test)
    # On sparse input, linear models use iterative solvers, which are not exact.
    X, X_test = (table.toarray() if hasattr(table, "toarray") else table for table in (X, X_test))
    if family := make_spline_family([model], X):
        means, variances = family.compute_moments(signal, X_test, noise_sd=1)
        return means[0], variances[0]
    mean = model.fit(X, signal).predict(X_test)
    if type(model) is SmoothingSpline:
        batches = make_batches(len(mean), n_columns=4 * len(signal))
        matrices = (model.smoother_matrix(take_rows(X_test, batch)) for batch in batches)
        return mean, sum((matrix**2).sum() for matrix in matrices) / len(mean)
    if type(model) is KNeighborsRegressor:
        distances = model.kneighbors(X_test)[0]
        weights = np.ones_like(distances)
        if model.weights == "distance":
            # Neighbours at distance 0, if any, share all the weight.
            np.divide(distances[:, :1], distances, out=weights, where=distances > 0)
        return mean, np.mean((weights**2).sum(axis=1) / weights.sum(axis=1) ** 2)
    # A linear model ignores the component of y that is orthogonal to its columns.
    basis = np.linalg.qr(np.c_[np.ones(len(signal)), np.asarray(X, dtype=float)])[0]
    return mean, (model.fit(X, basis).predict(X_test) ** 2).sum() / len(mean)


def make_batches(n_rows: int, *, n_columns: int) -> list[IndexArray]:
    """Split the row indices of a matrix into batches of about a million cells."""
    return np.array_split(np.arange(n_rows), min(n_rows, 1 + n_rows * n_columns // 1_000_000))


def make_spline_family(models: list[Any], X: Any) -> SplineFamily | None:
    """Return None unless `models` are splines that can share a small and accurate basis."""
    if not all(type(model) is SmoothingSpline for model in models):
        return None
    design = SplineDesign(check_single_column(X))
    dfs = np.array([design.check_df(model.df) for model in models])
    if not 2 < count_knots(design, dfs.max()) <= MAX_SHARED_KNOTS:
        return None
    solver = SpectralSolver(design, dfs.max())
    return SplineFamily(design, solver, dfs) if solver.is_accurate else None


class SplineFamily:
    """Smoothing splines of several df on one design, which share one spectral basis."""

    def __init__(self, design: SplineDesign, solver: SpectralSolver, dfs: FloatArray) -> None:
        self.design, self.knots, self.basis = design, solver.knots, solver.basis
        self.shrinkage = solver.compute_shrinkage(solver.find_penalty(dfs))

    def compute_moments(
        self, signal: FloatArray, X_test: Any, noise_sd: float, noise: Iterator[Any] | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """Return the mean predictions, of shape (n_dfs, n_test), and each df's mean variance.

        The moments are exact for `noise_sd`, or else estimated from the batches of `noise`, which
        have one row per repeat.
        """
        x_test, offset = self.design.rescale(check_single_column(X_test)), signal.mean()
        x_train = self.design.points[self.design.point_indices]
        projection = make_evaluation_matrix(self.knots, x_train).T
        # A fit shrinks the coordinates of y in the basis, so their moments serve every df.
        mean = projection @ (signal - offset) @ self.basis
        covariance = noise_sd**2 * np.eye(len(mean))
        if noise is not None:
            projection.eliminate_zeros()
            nonzero = np.unique(projection.indices)
            projection, basis = projection.tocsr()[nonzero], self.basis[nonzero]
            errors = np.vstack([(projection @ batch.T).T @ basis for batch in noise])
            mean, covariance = mean + errors.mean(axis=0), np.cov(errors, rowvar=False)
        predictions, gram = [], np.zeros_like(covariance)
        for batch in make_batches(len(x_test), n_columns=len(mean)):
            values = make_evaluation_matrix(self.knots, x_test[batch]) @ self.basis
            predictions.append(offset + (self.shrinkage * mean) @ values.T)
            gram += values.T @ values
        variances = (self.shrinkage @ (covariance * gram) * self.shrinkage).sum(axis=1)
        return np.hstack(predictions), variances / len(x_test)
