"""Partial least squares: the first k components of one run are the model with k components."""

from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.cross_decomposition import PLSRegression

from ..._typing import FloatArray
from ...regression.linear_solvers import compress_rows, orthogonalize_vector
from ..data import Fold
from .base import Submodel, check_n_components, is_positive_integer
from .least_squares import LeastSquaresProblem, LinearFold, make_problem


def predict_pls(
    model: PLSRegression, counts: NDArray[Any], fold: LinearFold, method: str
) -> FloatArray | None:
    """Predict for each `n_components` from one run of nested components."""
    problem = make_problem(fold)
    if not problem or not (solution := _solve_pls(problem, counts[-1], scale=model.scale)):
        return None
    _, rotations, y_loadings = solution
    return (problem.X_test @ rotations * y_loadings).cumsum(axis=1).T[counts - 1] + problem.y_mean


def fit_pls(model: PLSRegression, X: Any, y: FloatArray) -> None:
    """Fit `model` without deflating X, which would rewrite it once per component."""
    problem, k = make_problem(Fold(X, y, X[:1])), model.n_components
    if not problem or not (solution := _solve_pls(problem, k, scale=model.scale)):
        model.fit(X, y)
        return
    weights, rotations, y_loadings = solution
    # One component validates the parameters and records the columns, means and scales.
    model.set_params(n_components=1).fit(X, y).set_params(n_components=k)
    x_scale, y_scale = (problem.get_scales(ddof=1), y.std(ddof=1)) if model.scale else (1, 1)
    model.x_scores_ = scores = problem.design @ rotations
    model.x_weights_, model.x_rotations_ = weights, (rotations.T * x_scale).T
    model.x_loadings_ = (scores.T @ problem.design / x_scale).T / (scores**2).sum(axis=0)
    model.coef_ = (rotations @ y_loadings)[None]
    model.y_weights_ = model.y_loadings_ = q = y_loadings[None] / y_scale
    model.y_rotations_ = q @ np.linalg.pinv(q.T @ q)
    fitted = scores * y_loadings
    model.y_scores_ = (problem.response[:, None] - fitted.cumsum(axis=1) + fitted) / y_loadings
    model.n_iter_, model._n_features_out = [1] * k, k


def _solve_pls(
    problem: LeastSquaresProblem, n_components: int, *, scale: bool
) -> tuple[FloatArray, FloatArray, FloatArray] | None:
    """Return the weights, rotations and y loadings, with scikit-learn's signs.

    The rotations apply to unscaled columns, and the y loadings are in the unit of y.
    """
    k_max = check_n_components(n_components, problem.n_samples, len(problem.x_mean))
    # Unscaled, PLSRegression treats a residual below an absolute tolerance as 0.
    if np.abs(problem.response).max() <= (0 if scale else 1e-9):
        return None
    X, residual = compress_rows(problem.design, problem.response)
    factors = 1 / problem.get_scales(ddof=1) if scale else np.ones(X.shape[1])
    tolerance = 1e-10 * np.linalg.norm(problem.x_norms * factors)
    weights, scores, triangle = (np.zeros((n, k_max), order="F") for n in (*X.shape[::-1], k_max))
    coordinates = np.zeros(k_max)
    # Orthogonalising the weights and the scores replaces the deflation of X.
    for k in range(k_max):
        weight = orthogonalize_vector(residual.dot(X) * factors, weights[:, :k])[0]
        weights[:, k] = weight = weight / (sqrt(weight.dot(weight)) or 1)
        score, triangle[:k, k] = orthogonalize_vector(X.dot(weight * factors), scores[:, :k])
        triangle[k, k] = norm = sqrt(score.dot(score))
        if norm <= tolerance:
            return None  # Past the rank of X, a component is rounding noise.
        scores[:, k] = score = score / norm
        coordinates[k] = coordinate = residual.dot(score)
        residual = residual - coordinate * score
    signs = np.sign(weights[np.abs(weights).argmax(axis=0), np.arange(k_max)])
    norms = triangle.diagonal() * signs
    # The scaled X satisfies X @ weights = scores @ triangle.
    rotations = factors[:, None] * weights @ (np.linalg.inv(triangle) * norms)
    return weights * signs, rotations, coordinates / norms


SUBMODELS = [
    Submodel("pls", (PLSRegression,), "n_components", predict_pls, is_positive_integer, fit=fit_pls)
]
