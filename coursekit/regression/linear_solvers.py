"""Exact solutions of penalised least squares for many penalties at once, on centred data."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr_delete
from scipy.linalg.lapack import dpotrf, dtrtrs

from .._typing import FloatArray, IndexArray

# A cross-product squares the condition number. Past this ratio, X itself is factorised.
MIN_EIGENVALUE_RATIO = 1e-9


def compress_rows(X: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return a problem with the same XᵀX and Xᵀy, hence the same solutions, in at most p rows."""
    n, p = X.shape
    if n <= p:
        return X, y
    gram = X.T @ X
    if (factor := compute_stable_cholesky(gram, gram.diagonal())) is not None:
        return factor, dtrtrs(factor, y @ X, trans=1)[0]
    triangle = np.asarray(np.linalg.qr(np.column_stack([X, y]), mode="r"))
    return triangle[:p, :p], triangle[:p, p]


def compute_stable_cholesky(gram: FloatArray, magnitudes: FloatArray) -> FloatArray | None:
    """Return the Cholesky factor, or None if rounding errors in `magnitudes` dominate it."""
    factor, failed = dpotrf(gram)
    return factor if not failed and (factor.diagonal() ** 2 > 1e-5 * magnitudes).all() else None


def solve_ridge(
    X: FloatArray, y: FloatArray, penalties: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Minimise RSS + λ‖β‖² for each λ. The coefficients are the product of the factors.

    They are λ × r and r × p, with r = min(n, p): unmultiplied, they stay small when p ≫ n.
    """
    X, y = compress_rows(X, y)
    eigenvalues, left = np.linalg.eigh(X @ X.T)
    if eigenvalues[0] + penalties.min() > MIN_EIGENVALUE_RATIO * eigenvalues[-1]:
        return (y @ left / (eigenvalues + penalties[:, None])) @ left.T, X
    left, singular, right = np.linalg.svd(X, full_matrices=False)
    is_nonzero = singular > singular[0] * max(X.shape) * np.finfo(float).eps
    left, singular, right = left[:, is_nonzero], singular[is_nonzero], right[is_nonzero]
    return y @ left * singular / (singular**2 + penalties[:, None]), right


class LassoSegment(NamedTuple):
    """At threshold t, from the previous knot to `knot`, β[active] = `intercept` − t·`slope`."""

    knot: float
    active: IndexArray
    intercept: FloatArray
    slope: FloatArray


def trace_lasso_path(X: FloatArray, y: FloatArray) -> Iterator[LassoSegment]:
    """Yield the minimiser of RSS/2 + t‖β‖₁ as t falls to 0, one linear segment at a time.

    Each segment is solved independently from a QR factorisation of the active columns, and every
    tolerance is relative. So errors do not accumulate, and neither the units of the data nor
    nearly equal columns end the path early, as they do in scikit-learn's `lars_path`.
    """
    X, y = compress_rows(X, y)
    n = len(X)
    tolerance = 1e-13 * np.linalg.norm(y) * np.sqrt(np.einsum("ij,ij->j", X, X))
    Q, R = np.zeros((n, n), order="F"), np.zeros((n, n), order="F")
    active, signs = np.zeros(n, dtype=np.intp), np.zeros(n)
    size, knot, tiny = 0, np.inf, 1e-150
    for _ in range(1000 + 200 * n):
        basis, indices, active_signs = Q[:, :size], active[:size], signs[:size]
        projection = y @ basis
        direction = _solve_triangular(R, active_signs, trans=1)
        intercept, slope = _solve_triangular(R, projection), _solve_triangular(R, direction)
        # At threshold t, the columns' products with the residual are `offset` + t·`rate`.
        offset, rate = (y - basis.dot(projection)).dot(X), basis.dot(direction).dot(X)
        entry_signs, magnitude = np.sign(offset), np.abs(offset)
        # A column in the span of the active ones has no offset, and never needs to enter.
        events = magnitude / np.maximum(1 - entry_signs * rate, tiny)
        events[magnitude <= (tolerance if size < n else np.inf)] = 0
        events[indices] = np.maximum(-active_signs * intercept, 0) / np.maximum(
            -active_signs * slope, tiny
        )
        # Among simultaneous events the first column goes first, which prevents cycling.
        column = int(np.minimum(events, knot * (1 - 1e-12)).argmax())
        knot = min(knot, float(events[column]))
        yield LassoSegment(knot, indices.copy(), intercept, slope)
        if knot == 0:
            return
        if len(leaving := (indices == column).nonzero()[0]):
            index, size = int(leaving[0]), size - 1
            q, r = qr_delete(basis, R[: size + 1, : size + 1], index, 1, "col", check_finite=False)
            Q[:, :size], R[:size, :size] = q[:, :size], r[:size]
            active[index:size], signs[index:size] = indices[index + 1 :], active_signs[index + 1 :]
        else:
            remainder, R[:size, size] = orthogonalize_vector(X[:, column], basis)
            R[size, size] = np.sqrt(remainder @ remainder)
            Q[:, size] = remainder / R[size, size]
            active[size], signs[size] = column, entry_signs[column]
            size += 1
    raise np.linalg.LinAlgError("The lasso path did not terminate. Remove duplicated columns.")


def solve_lasso(
    X: FloatArray, y: FloatArray, thresholds: FloatArray
) -> tuple[FloatArray, IndexArray]:
    """Minimise RSS/2 + t‖β‖₁ for each t: coefficients (t × columns) of the columns ever used."""
    pending = list(np.argsort(thresholds))
    segments = {}
    for segment in trace_lasso_path(X, y):
        while pending and thresholds[pending[-1]] >= segment.knot:
            segments[pending.pop()] = segment
        if not pending:
            break
    columns = np.unique(np.concatenate([segment.active for segment in segments.values()]))
    coefficients = np.zeros((len(thresholds), len(columns)))
    for row, (_, active, intercept, slope) in segments.items():
        coefficients[row, columns.searchsorted(active)] = intercept - thresholds[row] * slope
    return coefficients, columns


def solve_elastic_net(
    X: FloatArray, y: FloatArray, threshold: float, l2_penalty: float, start: FloatArray
) -> FloatArray:
    """Minimise RSS/2 + `threshold`·‖β‖₁ + `l2_penalty`·‖β‖²/2, from a nearby solution `start`.

    The residual r minimises a piecewise quadratic in n unknowns, whatever p is. Newton's method
    ends exactly, at the first step that stays on its piece.
    """

    def soft_threshold(r: FloatArray) -> FloatArray:
        products = r @ X
        return products - products.clip(-threshold, threshold)

    def compute_objective(r: FloatArray) -> float:
        return float((r - y) @ (r - y) + (soft_threshold(r) ** 2).sum() / l2_penalty)

    residual = y - X @ start
    for _ in range(1000):
        signs = np.sign(soft_threshold(residual))
        X_active, l1_gradient = X[:, signs != 0], threshold * signs[signs != 0]
        hessian = X_active @ X_active.T + l2_penalty * np.eye(len(X))
        target = np.linalg.solve(hessian, l2_penalty * y + X_active @ l1_gradient)
        if (np.sign(soft_threshold(target)) == signs).all():
            return soft_threshold(target) / l2_penalty
        previous, step = compute_objective(residual), target - residual
        while compute_objective(residual + step) >= previous:
            step /= 2
            if (residual + step == residual).all():  # On the edge of two pieces, and optimal.
                return soft_threshold(residual) / l2_penalty
        residual = residual + step
    raise np.linalg.LinAlgError("The elastic net did not converge. Use larger lambdas.")


def orthogonalize_vector(vector: FloatArray, basis: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the part of `vector` orthogonal to `basis`, and its coordinates in `basis`."""
    coordinates = vector.dot(basis)
    remainder = vector - basis.dot(coordinates)
    # A second pass removes the rounding error of the first.
    correction = remainder.dot(basis)
    return remainder - basis.dot(correction), coordinates + correction


def _solve_triangular(triangle: FloatArray, vector: FloatArray, trans: int = 0) -> FloatArray:
    """Solve with the leading block of an upper triangle, at a tenth of SciPy's usual overhead."""
    return dtrtrs(triangle[:, : len(vector)], vector, trans=trans)[0] if len(vector) else vector
