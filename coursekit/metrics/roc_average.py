"""Vertical averaging of the ROC curves of several folds."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._display import Result
from .._errors import InputError
from .ranking import Ranking
from .roc_hull import require_same_pos_label
from .threshold_counts import Array


@dataclass(frozen=True, repr=False, eq=False)
class AverageRoc(Result):
    """The mean ROC curve of several folds, from `average_roc`.

    Attributes
    ----------
    folds : tuple of Ranking
        One ranking per fold.

    Examples
    --------
    >>> import coursekit as ck
    >>> len(ck.average_roc([ck.rank([0, 1], [1, 2]), ck.rank([0, 1], [1, 1])]).folds)
    2
    """

    folds: tuple[Ranking, ...]

    @property
    def aucs(self) -> Array:
        """The AUC of each fold, as an array of shape (n_folds,).

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.average_roc([ck.rank([0, 1], [1, 2]), ck.rank([0, 1], [1, 1])]).aucs.tolist()
        [1.0, 0.5]
        """
        return np.array([fold.auc for fold in self.folds])

    @property
    def auc(self) -> float:
        """The area under the mean curve, which equals the mean of `aucs`.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.average_roc([ck.rank([0, 1], [1, 2]), ck.rank([0, 1], [1, 1])]).auc
        0.75
        """
        return float(self.aucs.mean())

    def tpr_at(self, fpr: ArrayLike) -> float | Array:
        """Average `Ranking.tpr_at` over the folds.

        Parameters
        ----------
        fpr : float or array-like of shape (n_values,)
            False positive rates, from 0 to 1.

        Returns
        -------
        float or ndarray of shape (n_values,)

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.average_roc([ck.rank([0, 1], [1, 2]), ck.rank([0, 1], [1, 1])]).tpr_at(0.5)
        0.75
        """
        return sum(fold.tpr_at(fpr) for fold in self.folds) / len(self.folds)

    def roc(self) -> pd.DataFrame:
        """Tabulate the mean curve exactly, without a grid.

        Returns
        -------
        pandas.DataFrame
            One row per vertex of any fold, and two for a vertical segment: `fpr`, the mean `tpr`,
            its standard deviation `std` over the folds (NaN for one fold), and `low` and `high`,
            which are tpr ∓ std clipped to [0, 1].

        Examples
        --------
        >>> import coursekit as ck
        >>> average = ck.average_roc([ck.rank([0, 1], [1, 2]), ck.rank([0, 1], [1, 1])])
        >>> average.roc()["tpr"].tolist()
        [0.0, 0.5, 1.0]
        """
        curves = [fold._rows.compute_roc() for fold in self.folds]
        # Points inside a horizontal segment are not vertices.
        knots = np.unique(np.concatenate([x[np.r_[True, y[2:] > y[:-2], True]] for x, y in curves]))
        mean, sum_of_squares = np.zeros((2, 2 * len(knots)))
        # Welford's algorithm avoids an array of n_folds × n_knots.
        for count, (fpr, tpr) in enumerate(curves, start=1):
            # Two values per knot: the lower and upper ends of its vertical segment, if any.
            upper, first = np.interp(knots, fpr, tpr), fpr.searchsorted(knots)
            lower = np.where(fpr[first] == knots, tpr[first], upper)
            delta = np.column_stack([lower, upper]).ravel() - mean
            mean += delta / count
            sum_of_squares += delta**2 * (1 - 1 / count)
        std = np.sqrt(sum_of_squares / (len(curves) - 1 or np.nan))
        mean = np.maximum.accumulate(mean)  # Keeps the curve monotonic despite rounding.
        band = {"low": np.maximum(mean - std, 0), "high": np.minimum(mean + std, 1)}
        table = pd.DataFrame({"fpr": knots.repeat(2), "tpr": mean, "std": std, **band})
        return table.drop_duplicates(["fpr", "tpr"], ignore_index=True)

    def _build_table(self) -> pd.DataFrame:
        std = pd.Series(self.aucs).std()
        summary = {"folds": len(self.folds), "mean AUC": self.auc, "std of AUC": std}
        return pd.Series(summary, dtype=object).to_frame("AverageRoc")


def average_roc(rankings: Iterable[Ranking] | Mapping[Any, Ranking]) -> AverageRoc:
    """Average the TPRs of several folds at each FPR, with equal weight for each fold.

    Parameters
    ----------
    rankings : iterable or dict of Ranking
        One per fold, all with the same positive class.

    Returns
    -------
    AverageRoc

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.average_roc([ck.rank([0, 1], [0.1, 0.2]), ck.rank([0, 1], [0.8, 0.9])]).auc
    1.0
    """
    values = rankings.values() if isinstance(rankings, Mapping) else rankings
    folds = tuple(values) if isinstance(values, Iterable) else ()
    if not folds or not all(isinstance(fold, Ranking) for fold in folds):
        raise InputError("rankings must hold one ranking per fold: [ck.rank(y, score), ...].")
    require_same_pos_label([fold.pos_label for fold in folds])
    return AverageRoc(folds)
