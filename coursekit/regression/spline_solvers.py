"""Two solvers for the penalised least squares problem of a cubic smoothing spline.

They share one interface:

- `knots`, on the scale of the design points;
- `find_penalty(df)`: the λ that gives `df`;
- `compute_leverages(penalty)`: the leverage of one row at each design point;
- `solve(penalty, totals)`: the spline's coefficients, given the sum of y at each design point;
- `compute_kernel(penalty, evaluation)`: the matrix that maps those sums to predictions.
"""

from typing import Any

import numpy as np
from scipy.linalg import cholesky_banded, lapack
from scipy.optimize import brentq
from scipy.sparse import csr_array, diags_array

from .._typing import FloatArray
from .spline_design import SplineDesign, make_evaluation_matrix

DF_TOLERANCE = 1e-9
MAX_POINTS_FOR_ALL_KNOTS = 400
MIN_KNOTS = 200
KNOTS_PER_DF = 10


def count_knots(design: SplineDesign, df: float) -> int:
    """Return enough knots for the fit to be indistinguishable from one with a knot at every x."""
    count = len(design.points)
    n_knots = min(count, max(MIN_KNOTS, int(KNOTS_PER_DF * df)))
    return count if count <= MAX_POINTS_FOR_ALL_KNOTS else n_knots


def choose_solver(design: SplineDesign, df: float) -> BandedSolver | SpectralSolver:
    """Return the faster solver, among those that are accurate for `design` and `df`."""
    n_knots, n_points = count_knots(design, df), len(design.points)
    # The spectral solver is cubic in n_knots. The two break even near 200 knots for 1,000 points.
    is_faster = n_knots < n_points and n_knots**3 < 8000 * n_points
    if is_faster and (solver := SpectralSolver(design, df)).is_accurate:
        return solver
    return BandedSolver(design)


class BandedSolver:
    """A knot at every distinct x, in linear time and memory for each λ.

    This is the state-space form of Wecker and Ansley (1983): value and slope follow an integrated
    Wiener process of variance 1/λ. It never divides by a knot spacing, so it is stable for
    nearly coincident knots.
    """

    def __init__(self, design: SplineDesign) -> None:
        self.knots, self.weights = design.points, design.weights
        self.spacings = np.diff(self.knots)
        self.effective_length = design.effective_lengths.sum()
        # The unknowns are, knot by knot: value, slope, and a Lagrange multiplier for each.
        self.is_coefficient = np.arange(4 * len(self.knots) - 2) % 4 < 2

    def _compute_process_covariance(self, penalty: float) -> FloatArray:
        """Return, per interval, the slope's variance, the covariance and the value's variance."""
        # Interpolation (λ = 0) uses a λ too small to change any fitted value.
        min_penalty = 1e-18 * self.weights.min() * self.spacings.min() ** 3
        integrals = np.array([self.spacings, self.spacings**2 / 2, self.spacings**3 / 3])
        return integrals / (penalty or min_penalty)

    def find_penalty(self, df: float) -> float:
        if df < 2 + DF_TOLERANCE:
            return np.inf
        if df > len(self.knots) - DF_TOLERANCE:
            return 0.0
        # From an asymptotic estimate of log λ, double the step until the root is bracketed.
        start = 4 * np.log(self.effective_length / (3.4 * (df - 1)))
        step = 0.5 if self._compute_df_error(start, df) > 0 else -0.5
        while self._compute_df_error(start + step, df) * step > 0:
            start, step = start + step, 2 * step
        return np.exp(brentq(self._compute_df_error, start, start + step, args=(df,), xtol=1e-10))

    def _compute_df_error(self, log_penalty: float, df: float) -> float:
        return float(self.weights @ self.compute_leverages(np.exp(log_penalty))) - df

    def compute_leverages(self, penalty: float) -> FloatArray:
        """Invert the information on each value: its weight, plus that of both filter passes."""
        steps = np.vstack([self.spacings, self._compute_process_covariance(penalty)]).T.tolist()
        weights = self.weights.tolist()
        a1, b1, c1, det1 = _run_information_filter(weights, steps)
        a2, b2, c2, det2 = _run_information_filter(weights[::-1], steps[::-1])[:, ::-1]
        # The two matrices add up, with b of opposite signs. Eliminating the slope leaves det / c.
        joint_det = det1 + det2 + a1 * c2 + a2 * c1 + 2 * b1 * b2
        return 1 / (self.weights + joint_det / (c1 + c2))

    def solve(self, penalty: float, totals: FloatArray) -> FloatArray:
        rhs = np.zeros(len(self.is_coefficient))
        rhs[::4] = totals
        return self._solve_system(penalty, rhs)[self.is_coefficient]

    def compute_kernel(self, penalty: float, evaluation: csr_array) -> FloatArray:
        rhs = np.zeros((len(self.is_coefficient), evaluation.shape[0]), order="F")
        rhs[self.is_coefficient] = evaluation.T.toarray()
        return self._solve_system(penalty, rhs, transposed=True)[::4].T

    def _solve_system(self, penalty: float, rhs: FloatArray, transposed: bool = False) -> Any:
        """Solve the optimality conditions, which form a pentadiagonal system.

        A knot's two rows equate its residual to the difference of the adjacent multipliers. An
        interval's two rows equate the innovation to the process covariance times the multipliers.
        """
        slope_variance, covariance, value_variance = self._compute_process_covariance(penalty)
        bands = np.zeros((7, len(rhs)))  # Row 4 is the diagonal; 0 and 1 are LAPACK's workspace.
        bands[4, 0::4] = self.weights
        bands[4, 2::4], bands[4, 3::4] = -value_variance, -slope_variance
        bands[5, 1:-1:4], bands[5, 2::4] = -self.spacings, -covariance
        bands[6, :-2] = np.tile([-1, -1, 1, 1], len(self.spacings))
        bands[3, 1:], bands[2, 2:] = bands[5, :-1], bands[6, :-2]
        # The slopes' equations are of the order of λ: rescale them for pivoting.
        row_scale = max(1, slope_variance[0] / self.spacings[0])
        bands[3, 2::4] *= row_scale
        bands[[2, 6], 3::4] *= row_scale
        factors, pivots, _ = lapack.dgbtrf(bands, 2, 2)
        return lapack.dgbtrs(factors, 2, 2, rhs, pivots, trans=transposed)[0]


def _run_information_filter(weights: list[float], steps: list[list[float]]) -> FloatArray:
    """Return each knot's prior information matrix [[a, −b], [−b, c]] and its determinant.

    This is the Kalman filter in information form, arranged to add positive terms only.
    """
    a = b = c = det = 0.0
    states = [a, b, c, det]
    for index, (spacing, slope_variance, covariance, value_variance) in enumerate(steps):
        # Update with this knot's observation, then propagate to the next knot.
        a += weights[index]
        det += weights[index] * c
        noise_term = a * value_variance + (2 * b + det * covariance / 3) * covariance
        scale = 1 / (1 + noise_term + c * slope_variance)
        c = scale * (c + spacing * (2 * b + spacing * a) + det * value_variance)
        b = scale * (b + spacing * a + det * covariance)
        a = scale * (a + det * slope_variance)
        det *= scale
        states += a, b, c, det
    return np.array(states).reshape(-1, 4).T


class SpectralSolver:
    """The Demmler–Reinsch basis, which is orthonormal on the design and diagonalises the penalty.

    The columns of `basis` are two lines, then functions of increasing `roughness`, ∫f''².
    """

    def __init__(self, design: SplineDesign, max_df: float) -> None:
        self.knots = _select_knots(design, count_knots(design, max_df))
        self.evaluation = make_evaluation_matrix(self.knots, design.points)
        ones = np.ones_like(self.knots)
        lines = _interleave_rows(np.column_stack([ones, self.knots]), np.outer(ones, [0, 1]))
        curves = np.hstack([lines, _make_unit_roughness_basis(self.knots)])
        weighted = self._factor_gram_matrix(curves, design.weights)
        # Orthonormalise the lines, and project them out of the other functions.
        q, r = np.linalg.qr(weighted[:, :2])
        lines = lines @ np.linalg.inv(r)
        trends = q.T @ weighted[:, 2:]
        curves, weighted = curves[:, 2:] - lines @ trends, weighted[:, 2:] - q @ trends
        # The rotation keeps each roughness at 1 and orthogonalises the functions on the design.
        # After normalisation, a function with eigenvalue s has roughness 1/s.
        eigenvalues, rotation = np.linalg.eigh(weighted.T @ weighted)
        eigenvalues, rotation, cutoff = eigenvalues[::-1], rotation[:, ::-1], 1e-15
        last_index = min(int(max_df) - 2, len(eigenvalues) - 1)
        if eigenvalues[last_index] < 1e-7 * eigenvalues[0]:
            # Singular values cost more than eigenvalues, but resolve twice as many digits.
            _, singular_values, rotation = np.linalg.svd(weighted, full_matrices=False)
            eigenvalues, rotation, cutoff = singular_values**2, rotation.T, 1e-30
        # With tight clusters of x, rounding errors can reach functions that matter at max_df.
        self.is_accurate = eigenvalues[last_index] > 1e-18 * eigenvalues[0]
        rank = np.count_nonzero(eigenvalues > cutoff * eigenvalues[0])
        self.basis = np.hstack([lines, curves @ (rotation[:, :rank] / np.sqrt(eigenvalues[:rank]))])
        self.roughness = 1 / eigenvalues[:rank]

    def _factor_gram_matrix(self, curves: FloatArray, weights: FloatArray) -> FloatArray:
        """Return a square root of the weighted Gram matrix of `curves` on the design."""
        if len(self.knots) == len(weights):
            return np.sqrt(weights)[:, None] * curves[::2]
        gram = self.evaluation.T @ (diags_array(weights) @ self.evaluation)
        bands = np.array([np.r_[gram.diagonal(k), np.zeros(k)] for k in range(4)])
        # The points may not determine every slope, which leaves the matrix singular.
        bands[0] = bands[0] * (1 + 1e-13) + 1e-200
        factor = cholesky_banded(bands, lower=True)
        diagonals = [factor[k, : len(curves) - k] for k in range(4)]
        return diags_array(diagonals, offsets=range(4)) @ curves

    def find_penalty(self, df: Any) -> Any:
        """Solve for one df or an array. 1/(df − 2) is concave in λ, so Newton cannot overshoot."""
        target_df = np.maximum(df - 2, DF_TOLERANCE)
        ranks = np.arange(1, len(self.roughness) + 1)
        # Start below the root: at this λ, the smoothest functions alone attain the target df.
        penalty = ((ranks / target_df[..., None] - 1) / self.roughness).max(axis=-1, initial=0)
        while True:
            factors = self.compute_shrinkage(penalty)[..., 2:]
            current_df = factors.sum(axis=-1)
            if not (current_df > target_df * (1 + 1e-12)).any():
                return np.where(target_df > DF_TOLERANCE, penalty, np.inf)
            derivative = factors**2 @ self.roughness
            penalty = penalty + current_df * (current_df / target_df - 1) / derivative

    def compute_shrinkage(self, penalty: Any) -> FloatArray:
        """Return each function's factor, for one λ or an array. The two lines have factor 1."""
        factors = np.ones((*np.shape(penalty), self.basis.shape[1]))
        factors[..., 2:] = 1 / (1 + np.multiply.outer(penalty, self.roughness))
        return factors

    def compute_leverages(self, penalty: float) -> FloatArray:
        """Use four bands of the coefficients' covariance, as each point depends on four."""
        shrunk = self.basis * self.compute_shrinkage(penalty)
        hermite, first = self.evaluation.data.reshape(-1, 4).T, self.evaluation.indices[::4]
        total = np.zeros(len(first))
        for lag in range(4):
            band = np.einsum("ij,ij->i", shrunk[lag:], self.basis[: len(shrunk) - lag])
            for i in range(4 - lag):
                total += (2 if lag else 1) * hermite[i] * hermite[i + lag] * band[i:][first]
        return total

    def solve(self, penalty: float, totals: FloatArray) -> FloatArray:
        coordinates = totals @ self.evaluation @ self.basis
        return self.basis @ (self.compute_shrinkage(penalty) * coordinates)

    def compute_kernel(self, penalty: float, evaluation: csr_array) -> FloatArray:
        shrunk = evaluation @ self.basis * self.compute_shrinkage(penalty)
        return shrunk @ self.basis.T @ self.evaluation.T


def _select_knots(design: SplineDesign, count: int) -> FloatArray:
    """Select about `count` design points, evenly spaced in effective length."""
    if count >= len(design.points):
        return design.points
    # An interval can use only the knots at its two ends; redistribute its excess.
    step = design.effective_lengths.sum() / count
    while (n_used := np.minimum(design.effective_lengths, step).sum() / step) < 0.98 * count:
        step *= n_used / count
    fractions = np.minimum(design.effective_lengths / step, 1)
    crosses_integer = np.diff(np.floor(np.cumsum(fractions)), prepend=0) > 0
    is_wide = fractions > 0.5
    return design.points[np.r_[True, crosses_integer | is_wide] | np.r_[is_wide, True]]


def _make_unit_roughness_basis(knots: FloatArray) -> FloatArray:
    """Return natural splines with orthonormal second derivatives, by integrating twice."""
    spacings = np.diff(knots)[:, None]
    gram_bands = np.array([(spacings[:-1, 0] + spacings[1:, 0]) / 3, spacings[1:, 0] / 6])
    curvatures = np.eye(len(knots), len(knots) - 2, k=-1)
    factor = cholesky_banded(gram_bands, lower=True)
    curvatures[1:-1] = lapack.dtbtrs(factor, curvatures[1:-1], uplo="L", trans="T")[0]
    slopes, values = np.zeros_like(curvatures), np.zeros_like(curvatures)
    slopes[1:] = np.cumsum(spacings * (curvatures[:-1] + curvatures[1:]) / 2, axis=0)
    mean_slopes = slopes[:-1] + spacings * (2 * curvatures[:-1] + curvatures[1:]) / 6
    values[1:] = np.cumsum(spacings * mean_slopes, axis=0)
    return _interleave_rows(values, slopes)


def _interleave_rows(values: FloatArray, slopes: FloatArray) -> FloatArray:
    return np.stack([values, slopes], axis=1).reshape(2 * len(values), -1)
