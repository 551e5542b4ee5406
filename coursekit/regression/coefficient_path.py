"""How the coefficients of a linear model shrink as its penalty grows."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._display import Result
from .._errors import InputError, require_choice, require_number
from .._typing import FloatArray, MatrixLike
from .._validation import check_numeric_vector, check_table, require_same_rows
from . import linear_solvers


@dataclass(frozen=True, repr=False)
class CoefficientPath(Result):
    """The coefficients of a penalised linear model for each λ, from the largest down.

    Attributes
    ----------
    penalty : str
        "ridge", "lasso" or "elastic net".
    coefficients : DataFrame of shape (n_lambdas, n_features)
        Indexed by λ, in the units of X.
    intercepts : Series of shape (n_lambdas,)
        The intercept for each λ.
    scales : Series of shape (n_features,)
        What each column was divided by before the penalty applied.

    Examples
    --------
    >>> import coursekit as ck
    >>> path = ck.coefficient_path([[0], [4]], [0, 8], lambdas=[2, 6])
    >>> path.lambdas, path.standardized["x0"].round(6).tolist()
    (array([6., 2.]), [1.0, 2.0])
    """

    penalty: str
    coefficients: pd.DataFrame
    intercepts: pd.Series
    scales: pd.Series

    @property
    def lambdas(self) -> FloatArray:
        """The values of λ, in decreasing order."""
        return self.coefficients.index.to_numpy()

    @property
    def standardized(self) -> pd.DataFrame:
        """`coefficients` times `scales`: the penalised values, comparable across columns."""
        return self.coefficients * self.scales.to_numpy()

    def _build_table(self) -> pd.DataFrame:
        """A few λ side by side: the whole path is for a plot."""
        rows = np.unique(np.linspace(0, len(self.lambdas) - 1, 7).round().astype(int))
        return self.coefficients.iloc[rows].T.rename(columns=lambda value: f"{value:.4g}")


def coefficient_path(
    X: MatrixLike,
    y: ArrayLike,
    *,
    penalty: Literal["ridge", "lasso", "elastic net"] = "ridge",
    lambdas: ArrayLike | None = None,
    l1_ratio: float | None = None,
    standardize: bool = True,
) -> CoefficientPath:
    """Minimise RSS + λ·P(β) exactly for each λ, with an intercept that is not penalised.

    Parameters
    ----------
    X : array-like or DataFrame of shape (n_samples, n_features)
        Numeric predictors, with no missing value.
    y : array-like of shape (n_samples,)
        The response.
    penalty : {"ridge", "lasso", "elastic net"}, default="ridge"
        P is Σβ², Σ|β|, or ρΣ|β| + (1 − ρ)Σβ².
    lambdas : float or array-like of shape (n_lambdas,), optional
        Positive values of λ: `alpha` for `Ridge`, 2n·`alpha` for `Lasso`. By default, 100 values
        span the path; with an L1 term, from where the first variable enters to 1e-4 times that.
    l1_ratio : float, optional
        ρ, for the elastic net only. The default is 0.5.
    standardize : bool, default=True
        Apply the penalty to columns of standard deviation 1 (divisor n), as glmnet does.

    Returns
    -------
    CoefficientPath
        The coefficients, in the units of X, and the intercepts.

    Examples
    --------
    >>> import coursekit as ck
    >>> X, y = [[-1, -1], [-1, 1], [1, -1], [1, 1]], [-3, -1, 1, 3]
    >>> ck.coefficient_path(X, y, penalty="lasso", lambdas=4).coefficients.round(6).to_numpy()
    array([[1.5, 0.5]])
    """
    l1_ratio = _resolve_l1_ratio(penalty, l1_ratio)
    frame = pd.DataFrame(table.toarray() if hasattr(table := check_table(X), "tocsr") else table)
    names = frame.columns if isinstance(table, pd.DataFrame) else [f"x{j}" for j in frame]
    target = check_numeric_vector(y, "y")
    require_same_rows(X=X, y=y)
    values = np.array(
        [check_numeric_vector(c, f"Column {name!r} of X") for name, c in frame.items()]
    ).T
    is_varying = np.ptp(values, axis=0) > 0
    if not is_varying.any() or not np.ptp(target):
        raise InputError(f"{'y' if is_varying.any() else 'X'} is constant, so there is no path.")

    means = values.mean(axis=0)
    scales = np.where(is_varying & bool(standardize), values.std(axis=0), 1)
    problem = linear_solvers.compress_rows(
        ((values - means) / scales)[:, is_varying], target - target.mean()
    )
    lambdas = (
        _make_default_lambdas(*problem, l1_ratio) if lambdas is None else _check_lambdas(lambdas)
    )
    coefficients = np.zeros((len(lambdas), len(names)))
    coefficients[:, is_varying] = _solve_path(*problem, lambdas, l1_ratio) / scales[is_varying]
    index = pd.Index(lambdas, name="λ")
    return CoefficientPath(
        penalty,
        pd.DataFrame(coefficients, index, names),
        pd.Series(target.mean() - coefficients @ means, index, name="intercept"),
        pd.Series(scales, names, name="scale"),
    )


def _resolve_l1_ratio(penalty: str, l1_ratio: float | None) -> float:
    defaults = {"ridge": 0.0, "lasso": 1.0, "elastic net": 0.5}
    require_choice(penalty, defaults, "penalty")
    if l1_ratio is None:
        return defaults[penalty]
    if penalty != "elastic net":
        raise InputError(f"l1_ratio={l1_ratio!r} requires penalty='elastic net'; got {penalty!r}.")
    return require_number(l1_ratio, "l1_ratio", low=0, high=1)


def _check_lambdas(lambdas: Any) -> FloatArray:
    values = np.unique(
        check_numeric_vector([lambdas] if np.isscalar(lambdas) else lambdas, "lambdas")
    )
    if values[0] <= 0:
        raise InputError(
            f"lambdas must be above 0; got {values[0]:g}. For no penalty, use LinearRegression."
        )
    return values[::-1]


def _make_default_lambdas(X: FloatArray, y: FloatArray, l1_ratio: float) -> FloatArray:
    if l1_ratio:
        # From this λ up, every coefficient is zero. The margin absorbs rounding.
        largest = 2 * np.abs(y @ X).max() / l1_ratio * (1 + 1e-12) or 1.0
        return np.geomspace(largest, largest / 1e4, 100)
    eigenvalues = np.linalg.eigvalsh(X @ X.T)
    return np.geomspace(
        100 * eigenvalues[-1], max(eigenvalues[0] / 100, eigenvalues[-1] / 1e7), 100
    )


def _solve_path(X: FloatArray, y: FloatArray, lambdas: FloatArray, l1_ratio: float) -> FloatArray:
    if l1_ratio == 0:
        return np.matmul(*linear_solvers.solve_ridge(X, y, lambdas))
    path = np.zeros((len(lambdas), X.shape[1]))
    if l1_ratio == 1:
        coefficients, columns = linear_solvers.solve_lasso(X, y, lambdas / 2)
        path[:, columns] = coefficients
        return path
    for row, value in enumerate(lambdas):
        path[row] = linear_solvers.solve_elastic_net(
            X, y, value * l1_ratio / 2, value * (1 - l1_ratio), path[row - 1]
        )
    return path
