"""Stepwise selection of the columns of a linear regression."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._display import Result
from .._errors import InputError, require_choice
from .._typing import MatrixLike
from .criteria import CRITERIA, center_y, compute_criteria, fit_least_squares, make_design_matrix


@dataclass(frozen=True, repr=False, eq=False)
class Stepwise(Result):
    """The columns selected by `stepwise`, and the steps of the search.

    Attributes
    ----------
    selected : list
        The selected column names, or indices for an array, in the order of X.
    steps : pandas.DataFrame
        One row per step: `action` ("start", "add" or "drop") and `column`; then the rank `d`,
        the `mse` and, under its own name, the criterion of the resulting model.
    criterion : str
        The criterion that was minimised.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.stepwise([1, 2, 3, 4, 5], [1, 3, 2, 5, 4]).steps["action"].tolist()
    ['start', 'add']
    """

    selected: list[Hashable]
    steps: pd.DataFrame
    criterion: str

    def _build_table(self) -> pd.DataFrame:
        formatted = self.steps.copy()
        if self.criterion != "cp":
            values = formatted.pop(self.criterion)
            formatted[f"{self.criterion} (σ counted)"] = values.map("{:.3f}".format)
        return formatted


def stepwise(
    X: MatrixLike,
    y: ArrayLike,
    *,
    criterion: Literal["cp", "aic", "aicc", "bic"] = "aic",
    direction: Literal["both", "forward", "backward"] = "both",
) -> Stepwise:
    """Add or drop the column that lowers the criterion most, until none lowers it.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The candidate columns. A text or categorical column is added or dropped with all its levels.
    y : array-like of shape (n_samples,)
        The target.
    criterion : {"cp", "aic", "aicc", "bic"}, default="aic"
        As defined in `Criteria`. Cp estimates σ² from the model with all the columns.
    direction : {"both", "forward", "backward"}, default="both"
        "forward" only adds and "backward" only drops. "backward" starts from all the columns,
        and the others from none.

    Returns
    -------
    Stepwise
        `selected`, `steps` and `criterion`.

    Examples
    --------
    >>> import coursekit as ck
    >>> ozone = ck.datasets.load("la_ozone")
    >>> "temp" in ck.stepwise(ozone.X, ozone.y, criterion="bic").selected
    True
    """
    require_choice(criterion, CRITERIA, "criterion")
    require_choice(direction, ["both", "forward", "backward"], "direction")
    target = center_y(y)
    n = len(target)
    matrix, indices = make_design_matrix(X, y, "X")
    selected: set[Hashable] = set(indices if direction == "backward" else [])

    # A QR factorisation preserves every RSS, and leaves at most p + 2 rows to fit.
    reduced = np.asarray(np.linalg.qr(np.column_stack([matrix, target]), mode="r"))
    full_d, full_mse = fit_least_squares(reduced[:, :-1], reduced[:, -1], n)
    noise_variance = full_mse * n / (n - full_d) if full_d < n else math.nan

    def evaluate_subset(columns: set[Hashable]) -> dict[str, float]:
        subset = [0] + [index for key in indices if key in columns for index in indices[key]]
        d, mse = fit_least_squares(reduced[:, subset], reduced[:, -1], n)
        value = compute_criteria(d, mse, n, noise_variance)[criterion]
        return {"d": d, "mse": mse, criterion: value}

    width_error = (
        f"X has too many columns for criterion={criterion!r} on {n} rows. Use fewer "
        "columns, or criterion='aicc' with direction='forward', or the lasso."
    )
    current = evaluate_subset(selected)
    if math.isnan(current[criterion]):
        raise InputError(width_error)
    steps: list[dict[str, Any]] = [{"action": "start", "column": "", **current}]
    while True:
        drops = [key for key in indices if key in selected and direction != "forward"]
        adds = [key for key in indices if key not in selected and direction != "backward"]
        candidates = {key: evaluate_subset(selected ^ {key}) for key in drops + adds}
        gains = {
            key: current[criterion] - candidate[criterion]
            for key, candidate in candidates.items()
            if candidate["d"] != current["d"] and candidate[criterion] < current[criterion]
        }
        if redundant := [key for key in drops if candidates[key]["d"] == current["d"]]:
            column = redundant[-1]
        elif gains:
            # Break ties up to rounding by column order, so that the result is portable.
            min_gain = max(gains.values()) * (1 - 1e-9)
            column = next(key for key, gain in gains.items() if gain >= min_gain)
        else:
            break
        current = candidates[column]
        action = "drop" if column in selected else "add"
        steps.append({"action": action, "column": column, **current})
        selected ^= {column}
    if full_d == n and current["d"] == n - 1:
        # The search stopped at the saturated model, not at a minimum of the criterion.
        raise InputError(width_error)
    table = pd.DataFrame(steps).rename_axis("step")
    return Stepwise([key for key in indices if key in selected], table, criterion)
