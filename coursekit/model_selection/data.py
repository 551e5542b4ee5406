"""The validated data record of `Tuned`, `compare` and `bootstrap_risk`."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import is_classifier

from .._errors import InputError, format_values
from .._estimators import require_estimator
from .._typing import Split
from .._validation import (
    check_numeric_vector,
    check_table,
    check_vector,
    require_same_rows,
    take_rows,
)


class Fold(NamedTuple):
    """The part of a split that a model may see. The test targets are withheld."""

    X_train: Any
    y_train: NDArray[Any]
    X_test: Any


@dataclass(frozen=True)
class ResamplingData:
    """Validated data and its splits. A callable `grid` of `Tuned` receives one.

    Attributes
    ----------
    X : DataFrame, ndarray or sparse matrix of shape (n_samples, n_features)
        The predictors.
    y : ndarray of shape (n_samples,)
        The target: floats for regression, labels for classification.
    groups : ndarray of shape (n_samples,) or None
        The group of each row.
    classes : ndarray of shape (n_classes,) or None
        The sorted labels, or None for regression.
    splits : list of (ndarray, ndarray)
        The training indices and the test indices of each split.

    Examples
    --------
    >>> import coursekit as ck
    >>> from sklearn.neighbors import KNeighborsRegressor
    >>> def make_grid(data):
    ...     return {"n_neighbors": [1, data.min_train_size]}
    >>> X, y = [[x] for x in range(10)], range(10)
    >>> ck.Tuned(KNeighborsRegressor(), make_grid, cv=5).fit(X, y).risks_["n_neighbors"].tolist()
    [1, 8]
    """

    X: Any
    y: NDArray[Any]
    groups: NDArray[Any] | None = None
    classes: NDArray[Any] | None = None
    splits: list[Split] = field(default_factory=list)

    @property
    def min_train_size(self) -> int:
        """The number of rows in the smallest training set."""
        return min(len(train) for train, _ in self.splits)

    def get_fold(self, split: Split, *, pairwise: bool = False) -> Fold:
        """Take the rows of one split.

        Parameters
        ----------
        split : (ndarray, ndarray)
            The training indices and the test indices.
        pairwise : bool, default=False
            Whether X is a precomputed kernel, which keeps only the training columns.

        Returns
        -------
        Fold
            `X_train`, `y_train` and `X_test`.

        Examples
        --------
        >>> import coursekit as ck
        >>> import numpy as np
        >>> data = ck.ResamplingData(np.eye(3), np.array([5, 6, 7]), None, None, [])
        >>> data.get_fold((np.array([0, 2]), np.array([1]))).y_train
        array([5, 7])
        """
        X_train, X_test = (take_rows(self.X, indices) for indices in split)
        if pairwise:
            X_train, X_test = (take_rows(X.T, split[0]).T for X in (X_train, X_test))
        return Fold(X_train, self.y[split[0]], X_test)


def check_data(estimator: Any, X: Any, y: Any, groups: Any = None) -> ResamplingData:
    """Validate the data for `estimator`, and return a record with no splits.

    Some messages contain the phrases that scikit-learn's estimator checks search for.
    """
    require_estimator(estimator)
    if y is None:
        raise InputError("The estimator requires y to be passed, but the target y is None.")
    X, y = (
        np.asarray(a) if hasattr(a, "__array__") and not hasattr(a, "shape") else a for a in (X, y)
    )
    shape: Any = getattr(X, "shape", ())
    if len(shape) == 2 and not shape[1]:
        raise InputError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    table, target = check_table(X), check_vector(y, "y")
    if target.dtype.kind == "c":
        raise InputError("Complex data not supported: y must hold real numbers or class labels.")
    group_labels = None if groups is None else check_vector(groups, "groups")
    require_same_rows(X=X, y=y, groups=groups)
    table = table.tocsr() if hasattr(table, "tocsr") else table
    if not is_classifier(estimator):
        return ResamplingData(table, check_numeric_vector(y, "y"), group_labels)
    labels = _check_labels(target)
    return ResamplingData(table, labels, group_labels, np.unique(labels))


def _check_labels(y: NDArray[Any]) -> NDArray[Any]:
    """Infer the type of object labels. Text becomes fixed-width, which compares faster."""
    distinct = pd.Series(pd.unique(y)).infer_objects()
    if distinct.dtype == object:
        raise InputError(
            f"Unknown label type: y holds {format_values(distinct, max_items=5)}. Use only "
            "strings, only integers or only booleans."
        )
    if distinct.dtype.kind == "f" and (distinct % 1 != 0).any():
        raise InputError(
            "Unknown label type: y is continuous, and a classifier needs classes. Use a regressor."
        )
    if len(distinct) < 2:
        raise InputError(
            f"y has only one class, {format_values(distinct)}. A classifier needs two."
        )
    if y.dtype != object:
        return y
    return y.astype(distinct.dtype if distinct.dtype.kind in "biuf" else str)
