"""The cubic smoothing spline, parameterised by its degrees of freedom."""

from typing import Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .._errors import require_choice
from .._typing import FloatArray, MatrixLike
from .._validation import check_numeric_vector, check_table, require_same_rows
from .spline_design import SplineDesign, check_single_column, make_evaluation_matrix
from .spline_solvers import choose_solver


class SmoothingSpline(RegressorMixin, BaseEstimator):
    """The function f of one variable that minimises Σ (y − f(x))² + λ∫f''².

    Parameters
    ----------
    df : float, default=5
        The trace of the smoother matrix, as in R's `smooth.spline`. It ranges from 2, the
        least-squares line, to the number of distinct x, which interpolates.

    Attributes
    ----------
    lambda_ : float
        λ in the units of x: infinite for the line, 0 for interpolation.
    leverage_ : ndarray of shape (n_samples,)
        The diagonal of the smoother matrix. At a fixed λ, the leave-one-out residual is
        residual / (1 − leverage).

    Examples
    --------
    >>> import coursekit as ck
    >>> spline = ck.SmoothingSpline(df=3).fit([1, 2, 3, 4, 5], [1, 3, 2, 5, 4])
    >>> round(float(spline.leverage_.sum()), 6)
    3.0
    """

    def __init__(self, df: float = 5) -> None:
        self.df = df

    def fit(self, X: MatrixLike, y: MatrixLike) -> Self:
        """Find the λ that gives `df`, and fit the spline.

        Parameters
        ----------
        X : array-like of shape (n_samples,) or (n_samples, 1)
            The predictor, in any order. Ties are allowed.
        y : array-like of shape (n_samples,)
            The target.

        Returns
        -------
        self

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.SmoothingSpline(df=2).fit([1, 2, 3], [2, 4, 6]).lambda_
        inf
        """
        x, target = check_single_column(X), check_numeric_vector(y, "y")
        require_same_rows(X=X, y=y)
        design = SplineDesign(x)
        df = design.check_df(self.df)
        validate_data(self, check_table(X), skip_check_array=True)

        self._x, self._design, self._solver = x.copy(), design, choose_solver(design, df)
        self._penalty, self._y_mean = float(self._solver.find_penalty(df)), target.mean()
        totals = np.bincount(design.point_indices, target - self._y_mean).astype(float)
        self._coefficients = self._solver.solve(self._penalty, totals)
        self.leverage_ = self._solver.compute_leverages(self._penalty)[design.point_indices]
        self.lambda_ = float(self._penalty * design.span**3)
        return self

    def predict(self, X: MatrixLike) -> FloatArray:
        """Evaluate the spline. Outside the training range it is linear.

        Parameters
        ----------
        X : float, or array-like of shape (n_queries,) or (n_queries, 1)

        Returns
        -------
        ndarray of shape (n_queries,)

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.SmoothingSpline(df=2).fit([1, 2, 3], [2, 4, 6]).predict([0, 10]).round(6) + 0
        array([ 0., 20.])
        """
        return self._make_evaluation_matrix(X) @ self._coefficients + self._y_mean

    def smoother_matrix(self, X_new: MatrixLike | None = None) -> FloatArray:
        """Compute the matrix S such that `predict(X_new)` equals `S @ y_train`.

        Parameters
        ----------
        X_new : array-like of shape (n_queries,) or (n_queries, 1), default=None
            None means the training X.

        Returns
        -------
        ndarray of shape (n_queries, n_samples)

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.SmoothingSpline(df=2).fit([1, 2, 3], [2, 4, 6]).smoother_matrix([2]).round(2)
        array([[0.33, 0.33, 0.33]])
        """
        check_is_fitted(self)
        evaluation = self._make_evaluation_matrix(self._x if X_new is None else X_new)
        return self._solver.compute_kernel(self._penalty, evaluation)[:, self._design.point_indices]

    def _make_evaluation_matrix(self, X: MatrixLike) -> csr_array:
        check_is_fitted(self)
        x = check_single_column(X)
        # Unnamed input, such as a plotting grid, is accepted after a fit on a DataFrame.
        if hasattr(X, "columns") and hasattr(self, "feature_names_in_"):
            require_choice(X.columns[0], self.feature_names_in_, "column")
        return make_evaluation_matrix(self._solver.knots, self._design.rescale(x))
