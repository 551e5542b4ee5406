"""Cp, AIC, AICc and BIC of Gaussian linear models."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.linalg import qr

from .._display import Result
from .._errors import InputError, require_number
from .._typing import FloatArray, MatrixLike
from .._validation import check_numeric_vector, check_table, check_vector, require_same_rows
from ..io.type_inference import infer_column_type

CRITERIA = {"cp": "Cp", "aic": "AIC", "aicc": "AICc", "bic": "BIC"}
# A unit vector whose residual after a projection has a smaller norm is linearly dependent.
RANK_TOLERANCE = 1e-12


@dataclass(frozen=True, repr=False, eq=False)
class Criteria(Result):
    """Information criteria of several linear models, from `criteria`.

    Attributes
    ----------
    table : pandas.DataFrame
        One row per model. An undefined criterion is NaN. With k = d + 1, the columns are:

        - `d`: the rank of the design, intercept included;
        - `mse`, `r2`: RSS / n, and R²;
        - `cp`: mse + 2dσ² / n;
        - `aic`: −2 log L + 2k, where −2 log L = n log(2π mse) + n;
        - `aicc`: −2 log L + 2kn / (n − k − 1);
        - `bic`: −2 log L + k log n.
    best : dict
        For "cp", "aic", "aicc" and "bic", the name of the first model with the lowest value, or
        None if that criterion is undefined for all.
    noise_variance : float
        The σ² in Cp.
    notes : tuple of str
        The conventions and diagnostics that are displayed under the table.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.criteria([1, 2, 3, 4, 5], [1, 3, 2, 5, 4]).table["aic"].round(3).item()
    18.547
    """

    table: pd.DataFrame
    best: dict[str, Hashable]
    noise_variance: float
    notes: tuple[str, ...]

    def _build_table(self) -> pd.DataFrame:
        formatted = self.table.map(lambda value: f"{value:.4g}")
        formatted[["aic", "aicc", "bic"]] = self.table[["aic", "aicc", "bic"]].map("{:.3f}".format)
        formatted = formatted.mask(self.table.isna(), "undefined")
        formatted["best by"] = [
            ", ".join(CRITERIA[key] for key, best in self.best.items() if best == name)
            for name in formatted.index
        ]
        return formatted

    def _repr_html_(self) -> str:
        notes = "<br>".join(map(escape, self.notes))
        return f'{super()._repr_html_()}<p class="tex2jax_ignore mathjax_ignore">{notes}</p>'

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *self.notes])


def criteria(
    designs: MatrixLike | Mapping[Any, MatrixLike | None] | None,
    y: ArrayLike,
    *,
    noise_variance: float | None = None,
) -> Criteria:
    """Fit each design by least squares, with an intercept, and compute Cp, AIC, AICc and BIC.

    Parameters
    ----------
    designs : array-like of shape (n_samples, n_features), None, or dict of these by name
        None is the intercept alone. Text and categorical columns are one-hot encoded.
    y : array-like of shape (n_samples,)
        The target.
    noise_variance : float, default=None
        The σ² in Cp. None means RSS / (n − d) of the largest model with d < n.

    Returns
    -------
    Criteria
        `table`, `best`, `noise_variance` and `notes`. σ counts as a parameter, as in R.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.criteria({"mean": None, "line": [1, 2, 3, 4, 5]}, [1, 3, 2, 5, 4]).best["bic"]
    'line'
    """
    target = center_y(y)
    n = len(target)
    by_name = designs if isinstance(designs, Mapping) else {"model": designs}
    if not by_name:
        raise InputError("designs is empty. Pass a table, or a dict of name → table.")
    if isinstance(designs, list | tuple) and any(getattr(X, "ndim", 0) == 2 for X in designs):
        raise InputError("designs is a list of tables. Pass a dict of name → table.")
    fits, notes = {}, []
    for name, X in by_name.items():
        label = f"designs[{name!r}]" if by_name is designs else "designs"
        matrix, _ = make_design_matrix(X, y, label)
        d, _ = fits[name] = fit_least_squares(matrix, target, n)
        if d == n:
            notes.append(f"Model {name!r} is saturated (d = n): its likelihood has no maximum.")
        elif d < matrix.shape[1]:
            notes.append(f"Model {name!r} has collinear columns: d is its rank.")

    source = "as given"
    if noise_variance is not None:
        noise_variance = require_number(noise_variance, "noise_variance", low=0)
    elif unsaturated := [name for name, (d, _) in fits.items() if d < n]:
        largest = max(unsaturated, key=lambda name: (fits[name][0], -fits[name][1]))
        d, mse = fits[largest]
        noise_variance, source = mse * n / (n - d), f"from model {largest!r}"
        if n - d < 5:
            notes.append(f"σ² is imprecise, as n − d is only {n - d}. You can pass noise_variance.")
    else:
        noise_variance, source = math.nan, "as no model has d < n; pass noise_variance"

    variance = float(target @ target) / n
    rows = {
        name: {"d": d, "mse": mse, "r2": 1 - mse / variance}
        | compute_criteria(d, mse, n, noise_variance)
        for name, (d, mse) in fits.items()
    }
    best = {}
    for key in CRITERIA:
        defined = {name: row[key] for name, row in rows.items() if not math.isnan(row[key])}
        best[key] = min(defined, key=defined.__getitem__, default=None)
    convention = (
        f"Cp = mse + 2dσ²/n, with n = {n} and σ² = {noise_variance:.4g} {source}.",
        "AIC = −2 log L + 2k, with k = d + 1 (σ counts, as in R). AICc needs n > k + 1.",
    )
    index = pd.Index(list(rows), name="model", tupleize_cols=False)
    table = pd.DataFrame(list(rows.values()), index=index)
    return Criteria(table, best, noise_variance, (*convention, *notes))


def compute_criteria(d: int, mse: float, n: int, noise_variance: float) -> dict[str, float]:
    """Return the four criteria of one fit, with NaN for those that are undefined."""
    k = d + 1
    deviance = n * (math.log(2 * math.pi * mse) + 1) if d < n else math.nan
    return {
        "cp": mse + 2 * d * noise_variance / n,
        "aic": deviance + 2 * k,
        "aicc": deviance + 2 * k * n / (n - k - 1) if n > k + 1 else math.nan,
        "bic": deviance + k * math.log(n),
    }


def fit_least_squares(matrix: FloatArray, target: FloatArray, n: int) -> tuple[int, float]:
    """Return the rank and the training MSE. QR-reduced data may have fewer than `n` rows."""
    q, r, _ = qr(matrix, mode="economic", pivoting=True, check_finite=False)
    d = int(np.count_nonzero(np.abs(r.diagonal()) > RANK_TOLERANCE))
    if d == n:
        return d, 0.0
    residuals = target - q[:, :d] @ (target @ q[:, :d])
    rss = float(residuals @ residuals)
    if rss <= RANK_TOLERANCE**2 * (target @ target):
        raise InputError(
            f"A model with {d} coefficients fits all {n} values of y exactly, so the noise "
            "variance is 0. Check that y is not among the columns, that rows "
            "are not duplicated, and that the columns are far fewer than the rows."
        )
    return d, rss / n


def center_y(y: Any) -> FloatArray:
    """Validate y and subtract its mean."""
    target = check_numeric_vector(y, "y")
    if target.min() == target.max():
        raise InputError(f"y is constant, {target[0]:g}, so every model fits it exactly.")
    return target - target.mean()


def make_design_matrix(X: Any, y: Any, name: str) -> tuple[FloatArray, dict[Hashable, list[int]]]:
    """Return a scaled matrix that spans the intercept and X, and each X column's indices in it."""
    blocks = {}
    if X is not None and getattr(X, "shape", None) != (len(y), 0):
        table = check_table(X.toarray() if hasattr(X, "toarray") else X, name)
        require_same_rows(**{name: X, "y": y})
        is_frame = isinstance(table, pd.DataFrame)
        for key, column in table.items() if is_frame else enumerate(table.T):
            if key in blocks:
                raise InputError(f"{name} repeats the column name {key!r}. Rename one.")
            blocks[key] = _encode_column(column, f"Column {key!r} of {name}")
    indices, n_columns = {}, 1
    for key, block in blocks.items():
        indices[key] = list(range(n_columns, n_columns := n_columns + block.shape[1]))
    matrix = np.hstack([np.ones((len(y), 1)), *blocks.values()])
    # Scaling precedes centring, so that a constant column falls below RANK_TOLERANCE.
    norms = np.linalg.norm(matrix, axis=0)
    matrix /= np.where(norms > 0, norms, 1)
    matrix[:, 1:] -= matrix[:, 1:].mean(axis=0)
    return matrix, indices


def _encode_column(column: Any, name: str) -> FloatArray:
    """Return a numeric column as is, and for text an indicator of each level but the first."""
    if column.dtype.kind in "biuf":
        return check_numeric_vector(column, name)[:, None]
    column_type = infer_column_type(column := pd.Series(column))
    if column_type.kind != "text":
        return check_numeric_vector(column_type.convert(column), name)[:, None]
    codes, levels = pd.factorize(check_vector(column_type.convert(column), name))
    if column.dtype != "category" and len(levels) > max(2, len(codes) / 2):
        raise InputError(
            f"{name} is text with {len(levels)} distinct values, such as {levels[0]!r}. Convert "
            "it to numbers, drop it, or use .astype('category') if these are its levels."
        )
    return (codes[:, None] == np.arange(1, len(levels))).astype(float)
