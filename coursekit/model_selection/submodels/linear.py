"""Ridge, lasso and principal-component regression: one factorisation or path per fold."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.linear_model import Lasso, LassoLars, LinearRegression, Ridge
from sklearn.pipeline import Pipeline

from ..._typing import FloatArray
from ...regression import linear_solvers
from ..data import Fold
from .base import (
    Submodel,
    check_n_components,
    is_positive_integer,
    is_positive_number,
    to_float_array,
)
from .least_squares import LinearFold, make_problem


def predict_ridge(
    model: Ridge, alphas: FloatArray, fold: LinearFold, method: str
) -> FloatArray | None:
    """Predict for each `alpha` from one factorisation."""
    if not (problem := make_problem(fold, center=model.fit_intercept)):
        return None
    X, y = linear_solvers.compress_rows(problem.design, problem.response)
    # Past this condition number of XᵀX + αI, the model's own solver departs from the solution.
    max_condition = 1e20 if model.solver == "svd" else 1e12
    if problem.x_norms @ problem.x_norms > max_condition * alphas[0]:
        eigenvalues = np.linalg.svdvals(X) ** 2 + alphas[0]
        if eigenvalues[0] > max_condition * eigenvalues[-1]:
            return None
    weights, basis = linear_solvers.solve_ridge(X, y, alphas)
    return np.linalg.multi_dot([weights, basis, problem.X_test.T]) + problem.y_mean


def predict_lasso(
    model: Lasso | LassoLars, alphas: FloatArray, fold: LinearFold, method: str
) -> FloatArray | None:
    """Predict for each `alpha` from one exact path."""
    if not (problem := make_problem(fold, center=model.fit_intercept)):
        return None
    thresholds = alphas * problem.n_samples
    coefficients, columns = linear_solvers.solve_lasso(problem.design, problem.response, thresholds)
    return coefficients @ problem.X_test[:, columns].T + problem.y_mean


def fit_lasso(model: Lasso | LassoLars, X: Any, y: FloatArray) -> None:
    """Fit `model` to the exact solution, which its own solver may stop short of."""
    if not (problem := make_problem(Fold(X, y, X[:1]), center=model.fit_intercept)):
        model.fit(X, y)
        return
    alpha, alphas, path = model.alpha, [], []
    for segment in linear_solvers.trace_lasso_path(problem.design, problem.response):
        alphas.append(max(segment.knot / len(y), alpha))
        path.append((segment.active, segment.intercept - len(y) * alphas[-1] * segment.slope))
        if alphas[-1] == alpha:
            break
    coefficients = np.zeros(X.shape[1])
    coefficients[segment.active] = path[-1][1]
    if type(model) is Lasso:
        # Started at the solution, coordinate descent only confirms it.
        model.coef_, warm_start = coefficients, model.warm_start
        model.set_params(warm_start=True).fit(X, y).set_params(warm_start=warm_start)
        return
    # LassoLars has no warm start: fit the null model, then set its public attributes.
    model.set_params(alpha=2 * alphas[0] + 1).fit(X, y).set_params(alpha=alpha)
    model.coef_, model.intercept_ = coefficients, problem.y_mean - problem.x_mean @ coefficients
    model.alphas_, model.n_iter_ = np.array(alphas), len(path) - 1
    if model.fit_path:
        model.active_, model.coef_path_ = segment.active.tolist(), np.zeros((X.shape[1], len(path)))
        for step, (columns, values) in enumerate(path):
            model.coef_path_[columns, step] = values


def predict_pcr(
    model: Pipeline, counts: NDArray[Any], fold: Fold, method: str
) -> FloatArray | None:
    """Predict for each `n_components` from one PCA and one QR factorisation."""
    X, X_test = to_float_array(fold.X_train), to_float_array(fold.X_test)
    if X is None or X_test is None:
        return None
    (pca, regression), (n, p) = model, X.shape
    pca.n_components = check_n_components(counts[-1], n, p)
    if pca.svd_solver == "auto" and max(n, p) > 500 and (p > 1000 or n < 10 * p):
        return None  # PCA would use random projections, which depend on n_components.
    # PCA gets the uncentred rows, and rounds as in the refit. Its scores may not be orthogonal.
    scores = Fold(pca.fit_transform(X.copy()), fold.y_train, pca.transform(X_test))
    if not (problem := make_problem(scores)):
        return None
    Q, R = np.linalg.qr(problem.design)
    singular_values = np.linalg.svdvals(R)
    if singular_values[-1] <= max(regression.tol, 1e-6) * singular_values[0]:
        return None  # LinearRegression would drop the last components.
    contributions = problem.X_test @ np.linalg.inv(R) * (problem.response @ Q)
    return contributions.cumsum(axis=1).T[counts - 1] + problem.y_mean


def _is_unconstrained(model: Any) -> bool:
    return model.positive is False and isinstance(model.fit_intercept, bool)


def _supports_ridge(model: Ridge) -> bool:
    return _is_unconstrained(model) and model.solver in ("auto", "cholesky", "svd")


def _supports_lasso(model: Lasso | LassoLars) -> bool:
    if type(model) is Lasso:
        return _is_unconstrained(model) and isinstance(model.precompute, bool)
    # A max_iter below the default is a way to limit the number of variables.
    return _is_unconstrained(model) and model.jitter is None and model.max_iter >= 500


def _supports_pcr(model: Pipeline) -> bool:
    pca, regression = model
    is_exact = pca.svd_solver in ("auto", "full", "covariance_eigh")
    return is_exact and _is_unconstrained(regression) and regression.fit_intercept


_PCR_STEPS = (PCA, LinearRegression)
_LASSO = Submodel(
    "lasso", (Lasso,), "alpha", predict_lasso, is_positive_number, _supports_lasso, fit_lasso
)
# alpha=0 is excluded: with dependent columns, the solution then depends on the solver.
SUBMODELS = [
    Submodel("ridge", (Ridge,), "alpha", predict_ridge, is_positive_number, _supports_ridge),
    _LASSO,
    replace(_LASSO, step_types=(LassoLars,)),
    Submodel("pcr", _PCR_STEPS, "n_components", predict_pcr, is_positive_integer, _supports_pcr),
]
