"""`rank` sorts the scores once; ROC, cost, lift and precision–recall measures share that sort."""

from bisect import bisect_left
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._display import Result
from .._errors import InputError, require_choice, require_count, require_number
from .._validation import check_numeric_vector, reject_flagged_rows, require_same_rows
from .auc_inference import AucInterval, compute_auc_interval
from .confusion import Confusion
from .costs import Costs, find_min_cost_index, orient_costs
from .labels import Label, binarize_labels, check_range, check_scores, unwrap_scalar
from .threshold_counts import Array, SortedScores, find_hull_vertices, sort_scores
lazy from .._typing import RandomStateLike


@dataclass(frozen=True, repr=False)
class BestThreshold(Result):
    """The threshold of minimum cost, from `Ranking.best_threshold`.

    Attributes
    ----------
    threshold : float or category
        The lowest score that is predicted positive; infinity if none is.
    cost : float
        The total cost.
    fpr, tpr : float
        The point in ROC space.
    confusion : Confusion
        The confusion matrix at `threshold`.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.rank([1, 0, 1, 0], [4, 3, 2, 1]).best_threshold(ck.Costs(fn=4, fp=1)).cost
    1.0
    """

    threshold: float
    cost: float
    fpr: float
    tpr: float
    confusion: Confusion = field(repr=False)


@dataclass(frozen=True, repr=False)
class BestShare(Result):
    """The selection of maximum profit, from `Ranking.best_share`.

    Attributes
    ----------
    share, selected : float
        The fraction and the number of rows selected.
    threshold : float or category
        The lowest score that is selected; infinity if none is.
    profit : float
        The total profit.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.rank([1, 0, 1, 0], [4, 3, 2, 1]).best_share(revenue=3, cost=1).profit
    3.0
    """

    share: float
    threshold: float
    selected: float
    profit: float


@dataclass(frozen=True, repr=False, eq=False)
class Ranking(Result):
    """Rows sorted by score, from `rank`. A row is predicted positive if score >= threshold.

    Every table is ordered by decreasing threshold.

    Attributes
    ----------
    labels : tuple
        The positive label, then the negative label.

    Examples
    --------
    >>> import coursekit as ck
    >>> ranking = ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2])
    >>> ranking.auc, ranking.lift(0.25), ranking.precision_at(2)
    (0.75, 2.0, 0.5)
    """

    labels: tuple[Label, Label]
    _rows: SortedScores
    # For an ordered categorical score, `_rows` holds indices into this list.
    _categories: list[Any] | None = None
    _corpus_positives: float = 0

    @property
    def pos_label(self) -> Label:
        """The positive class.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2]).pos_label
        1
        """
        return self.labels[0]

    @property
    def n_positive(self) -> float:
        """The number of positive rows, or their total weight.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2]).n_positive
        2
        """
        return self._rows.class_totals[0]

    @property
    def n_negative(self) -> float:
        """The number of negative rows, or their total weight.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2]).n_negative
        2
        """
        return self._rows.class_totals[1]

    @property
    def n(self) -> float:
        """The number of rows, or their total weight.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2]).n
        4
        """
        return self.n_positive + self.n_negative

    @property
    def prevalence(self) -> float:
        """The fraction of rows that are positive.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2]).prevalence
        0.5
        """
        return self.n_positive / self.n

    def counts(self) -> pd.DataFrame:
        """Tabulate the confusion matrix at each threshold.

        Returns
        -------
        pandas.DataFrame
            Columns `threshold` (infinity, then each distinct score), `tp`, `fn`, `fp` and `tn`.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2]).counts()["tp"].tolist()
        [0, 1, 1, 2, 2]
        """
        _, tp, fp = self._rows.counts
        fn, tn = self.n_positive - tp, self.n_negative - fp
        return self._make_curve(tp=tp.copy(), fn=fn, fp=fp.copy(), tn=tn)

    def confusion(self, threshold: Label) -> Confusion:
        """Count the outcomes of the prediction `y_score >= threshold`.

        Parameters
        ----------
        threshold : float or category
            A number, or a category of an ordered categorical score. Infinity selects no row.

        Returns
        -------
        Confusion

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2]).confusion(0.5).recall
        0.5
        """
        if self._categories and threshold not in (np.inf, -np.inf):
            require_choice(np.asarray(threshold).item(), self._categories, "threshold")
            threshold = self._categories.index(threshold)
        elif not isinstance(threshold, Real | Decimal) or threshold != threshold:
            raise InputError(f"threshold must be one number, such as 0.5; got {threshold!r}.")
        threshold = float(threshold) if isinstance(threshold, Decimal) else threshold
        outcomes = np.where(self._rows.is_positive, 0, 2)  # 0 to 3 encode TP, FN, FP and TN.
        outcomes[: bisect_left(self._rows.scores, threshold)] += 1
        cells = np.bincount(outcomes, self._rows.weights, minlength=4).reshape(2, 2)
        return Confusion._from_cells(cells, self.labels, self.pos_label)

    # ROC and costs

    @property
    def auc(self) -> float:
        """The probability that a positive scores higher than a negative; a tie counts half.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2]).auc
        0.75
        """
        return self._rows.auc

    def auc_interval(
        self,
        method: Literal["delong", "bootstrap"] = "delong",
        *,
        level: float = 0.95,
        n_resamples: int = 2000,
        random_state: RandomStateLike = 0,
    ) -> AucInterval:
        """Compute a confidence interval for the AUC. It requires two rows of each class.

        Parameters
        ----------
        method : {"delong", "bootstrap"}, default="delong"
            DeLong's normal approximation, or the percentiles of a bootstrap stratified by class.
        level : float, default=0.95
            The confidence level.
        n_resamples : int, default=2000
            The number of bootstrap resamples.
        random_state : int, Generator, RandomState or None, default=0
            The seed of the bootstrap. None draws one from NumPy's global generator.

        Returns
        -------
        AucInterval
            `auc`, `low`, `high`, `standard_error`, `variance`, `level` and `method`.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2]).auc_interval().standard_error
        0.3535533905932738
        """
        return compute_auc_interval(self._rows, method, level, n_resamples, random_state)

    def roc(self) -> pd.DataFrame:
        """Tabulate the ROC curve.

        Returns
        -------
        pandas.DataFrame
            Columns `threshold` (infinity, then each distinct score), `fpr` and `tpr`.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2]).roc()["fpr"].tolist()
        [0.0, 0.0, 0.5, 0.5, 1.0]
        """
        fpr, tpr = self._rows.compute_roc()
        return self._make_curve(fpr=fpr, tpr=tpr)

    def tpr_at(self, fpr: ArrayLike) -> float | Array:
        """Interpolate the ROC curve. On a vertical segment, return the highest TPR.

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
        >>> ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2]).tpr_at(0.5)
        1.0
        """
        return unwrap_scalar(np.interp(check_range(fpr, "fpr"), *self._rows.compute_roc()))

    def hull(self) -> pd.DataFrame:
        """Select the rows of `roc()` that are vertices of its convex hull.

        Returns
        -------
        pandas.DataFrame
            Columns `threshold`, `fpr` and `tpr`.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2]).hull()["threshold"].tolist()
        [inf, 0.9, 0.4, 0.2]
        """
        return self.roc().iloc[find_hull_vertices(*self._rows.compute_roc())].reset_index(drop=True)

    def cost_curve(self) -> pd.DataFrame:
        """Tabulate Drummond and Holte's cost curve, the lower envelope of the cost lines.

        Returns
        -------
        pandas.DataFrame
            One row per breakpoint: `probability_cost` (see `Costs.probability_cost`), the minimum
            `normalized_cost` there, and the `threshold`, `fpr` and `tpr` that are optimal from
            this row to the next.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2]).cost_curve()["normalized_cost"].tolist()
        [0.0, 0.25, 0.0]
        """
        vertices = self.hull()
        fpr_steps, tpr_steps = np.diff(vertices["fpr"]), np.diff(vertices["tpr"])
        # The cost lines of consecutive vertices intersect at these probability costs.
        x = np.r_[0, fpr_steps / (fpr_steps + tpr_steps), 1]
        curve = pd.concat([vertices, vertices.tail(1)], ignore_index=True)
        curve.insert(0, "normalized_cost", (1 - curve["tpr"]) * x + curve["fpr"] * (1 - x))
        curve.insert(0, "probability_cost", x)
        return curve.drop_duplicates("probability_cost", keep="last", ignore_index=True)

    def best_threshold(self, costs: Costs) -> BestThreshold:
        """Find the threshold of minimum total cost on these rows; a tie goes to the highest.

        Parameters
        ----------
        costs : Costs
            At least one error must cost more than the correct decision.

        Returns
        -------
        BestThreshold
            `threshold`, `cost`, `fpr`, `tpr` and `confusion`.

        Examples
        --------
        >>> import coursekit as ck
        >>> ranking = ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2])
        >>> ranking.best_threshold(ck.Costs(fn=4, fp=1)).threshold
        0.4
        """
        unit_costs = np.ravel(orient_costs(costs, self.confusion(np.inf)).table).astype(float)
        counts = self.counts()
        index = find_min_cost_index(unit_costs, counts[["tp", "fn", "fp", "tn"]].to_numpy(float).T)
        matrix = self.confusion(threshold := counts["threshold"].to_numpy().item(index))
        return BestThreshold(threshold, matrix.cost(costs), matrix.fpr, matrix.tpr, matrix)

    # Gain, lift and profit

    def gain(self, share: ArrayLike) -> float | Array:
        """Compute the fraction of all positives that are in the top `share` of the rows.

        Parameters
        ----------
        share : float or array-like of shape (n_values,)
            A fraction of the rows, from 0 to 1.

        Returns
        -------
        float or ndarray of shape (n_values,)

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2]).gain(0.25)
        0.5
        """
        n_selected = check_range(share, "share") * self.n
        return unwrap_scalar(self._interpolate_tp(n_selected) / self.n_positive)

    def lift(self, share: ArrayLike) -> float | Array:
        """Compute `gain(share) / share`, or its limit at 0.

        Parameters
        ----------
        share : float or array-like of shape (n_values,)
            A fraction of the rows, from 0 to 1.

        Returns
        -------
        float or ndarray of shape (n_values,)

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2]).lift(0.25)
        2.0
        """
        n_selected = check_range(share, "share") * self.n
        return unwrap_scalar(self._interpolate_precision(n_selected) / self.prevalence)

    def gain_curve(self) -> pd.DataFrame:
        """Tabulate the cumulative gain and lift curves.

        Returns
        -------
        pandas.DataFrame
            Columns `threshold` (infinity, then each distinct score), `share` (the fraction of
            rows selected), `gain` and `lift`.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2]).gain_curve()["gain"].tolist()
        [0.0, 0.5, 0.5, 1.0, 1.0]
        """
        _, precision = self._compute_recall_precision()
        lift = np.append(precision[0], precision) / self.prevalence
        gain = self._rows.counts.tp / self.n_positive
        return self._make_curve(share=self._n_selected / self.n, gain=gain, lift=lift)

    def lift_table(self, bins: int = 10) -> pd.DataFrame:
        """Tabulate bins of equal size, from the highest scores.

        Parameters
        ----------
        bins : int, default=10
            The number of bins. An edge inside a row or a tie splits it pro rata.

        Returns
        -------
        pandas.DataFrame
            Indexed by `bin`, from 1. Of the bin alone: `threshold` (its lowest score), `rows`,
            `positives`, `rate` (positives / rows) and `bin_lift` (rate / prevalence). Cumulative:
            `share`, `gain` and `lift`.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2]).lift_table(4)["bin_lift"].tolist()
        [2.0, 0.0, 2.0, 0.0]
        """
        index = pd.Index(np.arange(1, require_count(bins, "bins") + 1), name="bin")
        edges, bin_size = self.n * index.to_numpy() / bins, self.n / bins
        tp = self._interpolate_tp(edges)
        positives = np.diff(tp, prepend=0)
        columns = {
            "share": index / bins,
            "threshold": self._thresholds[self._n_selected.searchsorted(edges * (1 - 1e-14))],
            "rows": bin_size,
            "positives": positives,
            "rate": positives / bin_size,
            "bin_lift": positives / bin_size / self.prevalence,
            "gain": tp / self.n_positive,
            "lift": tp / edges / self.prevalence,
        }
        return pd.DataFrame(columns, index)

    def profit_curve(self, *, revenue: float, cost: float) -> pd.DataFrame:
        """Tabulate the profit of selecting the rows at or above each threshold.

        Parameters
        ----------
        revenue : float
            The revenue from each selected positive.
        cost : float
            The cost of each selected row.

        Returns
        -------
        pandas.DataFrame
            Columns `threshold` (infinity, then each distinct score), `share` and `selected` (the
            fraction and the number of rows selected), and `profit`.

        Examples
        --------
        >>> import coursekit as ck
        >>> ranking = ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2])
        >>> ranking.profit_curve(revenue=3, cost=1)["profit"].tolist()
        [0.0, 2.0, 1.0, 3.0, 2.0]
        """
        selected = self._n_selected.copy()
        income = require_number(revenue, "revenue", low=0) * self._rows.counts.tp
        profit = income - require_number(cost, "cost", low=0) * selected
        return self._make_curve(share=selected / self.n, selected=selected, profit=profit)

    def best_share(self, *, revenue: float, cost: float) -> BestShare:
        """Find the maximum of `profit_curve`; a tie goes to the smallest share.

        Parameters
        ----------
        revenue : float
            The revenue from each selected positive.
        cost : float
            The cost of each selected row.

        Returns
        -------
        BestShare
            `share`, `threshold`, `selected` and `profit`.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2]).best_share(revenue=3, cost=1).share
        0.75
        """
        curve = self.profit_curve(revenue=revenue, cost=cost)
        counts = np.array([self._rows.counts.tp, self._n_selected])
        index = find_min_cost_index(np.array([-revenue, cost], float), counts)
        return BestShare(**{name: column.to_numpy().item(index) for name, column in curve.items()})

    # Precision and recall

    @property
    def n_relevant(self) -> float:
        """The denominator of recall: `n_positive`, unless set by `in_corpus`.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2]).n_relevant
        2
        """
        return max(self._corpus_positives, self.n_positive)

    def in_corpus(self, n_relevant: float) -> Ranking:
        """Account for relevant documents that were never retrieved.

        Parameters
        ----------
        n_relevant : float
            The number of relevant documents in the corpus, at least `n_positive`.

        Returns
        -------
        Ranking
            Recall, F and the precision averages use `n_relevant`. ROC, gain and costs still
            describe the listed rows only, since the negatives of the corpus are unknown.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2]).in_corpus(8).recall_at(4)
        0.25
        """
        if require_number(n_relevant, "n_relevant") < self.n_positive * (1 - 1e-12):
            raise InputError(
                f"n_relevant={n_relevant:g} is below n_positive={self.n_positive:g}. "
                "Count all the relevant documents, retrieved or not."
            )
        return replace(self, _corpus_positives=n_relevant)

    def precision_recall(self) -> pd.DataFrame:
        """Tabulate the precision–recall curve.

        Returns
        -------
        pandas.DataFrame
            Columns `threshold` (each distinct score), `recall` and `precision`.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2]).precision_recall()["recall"].tolist()
        [0.5, 0.5, 1.0, 1.0]
        """
        recall, precision = self._compute_recall_precision()
        return self._make_curve(start=1, recall=recall, precision=precision)

    def f_curve(self, *, beta: float = 1) -> pd.DataFrame:
        """Tabulate the F-measure, a weighted harmonic mean of precision and recall.

        Parameters
        ----------
        beta : float, default=1
            The importance of recall relative to precision.

        Returns
        -------
        pandas.DataFrame
            Columns `threshold` (each distinct score), `k` (the number of rows selected),
            `recall`, `precision` and `f`.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2]).f_curve()["f"].round(2).tolist()
        [0.67, 0.5, 0.8, 0.67]
        """
        weight, k = require_number(beta, "beta", low=0) ** 2, self._n_selected[1:].copy()
        recall, precision = self._compute_recall_precision()
        f = (1 + weight) * self._rows.counts.tp[1:] / (weight * self.n_relevant + k)
        return self._make_curve(start=1, k=k, recall=recall, precision=precision, f=f)

    def precision_at(self, k: ArrayLike) -> float | Array:
        """Compute the fraction of the top `k` rows that are positive.

        Parameters
        ----------
        k : float or array-like of shape (n_values,)
            A number of rows, from 0 to `n`.

        Returns
        -------
        float or ndarray of shape (n_values,)

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2]).precision_at(2)
        0.5
        """
        return unwrap_scalar(self._interpolate_precision(self._check_row_count(k)))

    def recall_at(self, k: ArrayLike) -> float | Array:
        """Compute the fraction of `n_relevant` that is in the top `k` rows.

        Parameters
        ----------
        k : float or array-like of shape (n_values,)
            A number of rows, from 0 to `n`.

        Returns
        -------
        float or ndarray of shape (n_values,)

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2]).recall_at(3)
        1.0
        """
        return unwrap_scalar(self._interpolate_tp(self._check_row_count(k)) / self.n_relevant)

    def interpolated_precision(self, recall: ArrayLike) -> float | Array:
        """Compute the maximum precision at `recall` or above; 0 if it is never reached.

        Parameters
        ----------
        recall : float or array-like of shape (n_values,)
            Recall levels, from 0 to 1.

        Returns
        -------
        float or ndarray of shape (n_values,)

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2]).interpolated_precision(0.5)
        1.0
        """
        recalls, precisions = self._compute_recall_precision()
        envelope = np.append(np.maximum.accumulate(precisions[::-1])[::-1], 0)
        return unwrap_scalar(envelope[recalls.searchsorted(check_range(recall, "recall") - 1e-15)])

    @property
    def average_precision(self) -> float:
        """The area under the precision–recall steps, as in scikit-learn.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2]).average_precision
        0.8333333333333333
        """
        _, precision = self._compute_recall_precision()
        return float((np.diff(self._rows.counts.tp) * precision).sum() / self.n_relevant)

    @property
    def three_point_average(self) -> float:
        """The mean interpolated precision at recalls of 0.2, 0.5 and 0.8.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2]).three_point_average
        0.8888888888888888
        """
        return float(np.mean(self.interpolated_precision([0.2, 0.5, 0.8])))

    @property
    def eleven_point_average(self) -> float:
        """The mean interpolated precision at recalls of 0, 0.1, ..., 1.

        Examples
        --------
        >>> import coursekit as ck
        >>> round(ck.rank([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2]).eleven_point_average, 3)
        0.848
        """
        return float(np.mean(self.interpolated_precision(np.arange(11) / 10)))

    @cached_property
    def _thresholds(self) -> Array:
        thresholds = self._rows.counts.thresholds
        if self._categories is None:
            return thresholds
        return np.array([np.inf, *(self._categories[int(i)] for i in thresholds[1:])], object)

    @cached_property
    def _n_selected(self) -> Array:
        return self._rows.counts.tp + self._rows.counts.fp

    def _make_curve(self, *, start: int = 0, **columns: Array) -> pd.DataFrame:
        """Prepend the thresholds to `columns`, which are not copied and must not be cached."""
        return pd.DataFrame({"threshold": self._thresholds[start:].copy(), **columns}, copy=False)

    def _compute_recall_precision(self) -> tuple[Array, Array]:
        tp = self._rows.counts.tp[1:]
        return tp / self.n_relevant, tp / self._n_selected[1:]

    def _interpolate_tp(self, n_selected: Any) -> Any:
        """Count the positives in the top rows. A cut inside a tie splits its positives pro rata."""
        return np.interp(n_selected, self._n_selected, self._rows.counts.tp)

    def _interpolate_precision(self, n_selected: Any) -> Any:
        # Precision is constant within the first tie, which also gives its limit at 0 rows.
        n_selected = np.maximum(n_selected, self._n_selected[1])
        return self._interpolate_tp(n_selected) / n_selected

    def _check_row_count(self, k: ArrayLike) -> Any:
        row_count = check_range(k, "k", maximum=self.n)
        if self._rows.weights is None and np.any((row_count > 0) & (row_count < 1)):
            raise InputError(f"k is a number of rows; got {k!r}. Multiply a share by ranking.n.")
        return row_count

    def _build_table(self) -> pd.DataFrame:
        summary = {
            "positive class": self.pos_label,
            "positives": self.n_positive,
            "negatives": self.n_negative,
            **({"relevant": self.n_relevant} if self._corpus_positives else {"AUC": self.auc}),
            "average precision": self.average_precision,
        }
        return pd.Series(summary, dtype=object).to_frame("Ranking")


def rank(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
) -> Ranking:
    """Sort rows by score, for ROC, cost, lift and precision–recall analysis.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        Two classes.
    y_score : array-like of shape (n_samples,)
        Finite numbers, or an ordered categorical. A higher score is more positive.
    pos_label : label, default=None
        The positive class. Required unless the labels are 0/1, −1/1 or boolean.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. A weight of 3 is equivalent to three identical rows.

    Returns
    -------
    Ranking
        It holds its own copy of the data.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.rank(["ill", "well", "ill"], [0.9, 0.2, 0.6], pos_label="ill").auc
    1.0
    """
    is_positive, labels = binarize_labels(y_true, pos_label)
    (scores, categories), weights = check_scores(y_score, "y_score"), None
    if sample_weight is not None:
        weights = check_numeric_vector(sample_weight, "sample_weight")
        reject_flagged_rows(weights < 0, "sample_weight", "negative")
    require_same_rows(y_true=y_true, y_score=y_score, sample_weight=sample_weight)
    return Ranking(labels, sort_scores(is_positive, scores, weights), categories)


def auc(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Compute the area under the ROC curve.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        Two classes.
    y_score : array-like of shape (n_samples,)
        Finite numbers, or an ordered categorical. A higher score is more positive.
    pos_label : label, default=None
        The positive class. Required unless the labels are 0/1, −1/1 or boolean.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. A weight of 3 is equivalent to three identical rows.

    Returns
    -------
    float
        The probability that a positive scores higher than a negative; a tie counts half.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.auc([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2])
    0.75
    """
    return rank(y_true, y_score, pos_label=pos_label, sample_weight=sample_weight).auc
