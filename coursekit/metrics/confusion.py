"""Confusion matrices and the measures derived from them."""

from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._errors import InputError, format_values, require_number
from .._validation import check_vector, require_same_rows
from .costs import Costs, align_costs
from .labeled_matrix import LabeledMatrix, split_labeled_table
from .labels import Label, encode_labels, has_fractional_values, order_positive_first

MAX_CLASSES = 2000


class Confusion(LabeledMatrix):
    """Row counts by true class (rows) and predicted class (columns), positive class first.

    A rate whose denominator is zero, such as the precision of "always negative", is NaN.

    Parameters
    ----------
    tp, fn, fp, tn : float
        Non-negative counts or total weights of the true positives, false negatives, false
        positives and true negatives.

    Attributes
    ----------
    labels : tuple
        The classes, in the order of the rows and columns.
    pos_label : label or None
        The positive class. If None, the measures that require one raise InputError.

    Examples
    --------
    >>> import coursekit as ck
    >>> matrix = ck.Confusion(tp=6, fn=2, fp=4, tn=8)
    >>> matrix.accuracy, matrix.recall, matrix.precision
    (0.7, 0.75, 0.6)
    """

    def __init__(self, *, tp: float, fn: float, fp: float, tn: float) -> None:
        counts = {"tp": tp, "fn": fn, "fp": fp, "tn": tn}
        cells = [require_number(value, name, low=0) for name, value in counts.items()]
        self._initialize([cells[:2], cells[2:]])

    @classmethod
    def from_labels(
        cls,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        *,
        pos_label: Label | None = None,
        labels: ArrayLike | None = None,
    ) -> Self:
        """Count the pairs of true and predicted labels, for any number of classes.

        Parameters
        ----------
        y_true, y_pred : array-like of shape (n_samples,)
            The true and the predicted classes.
        pos_label : label, default=None
            The positive one of two classes. None means 1 for 0/1, −1/1 and boolean labels, and
            no positive class otherwise.
        labels : array-like of shape (n_classes,), default=None
            All the classes, in display order. None means the observed classes, sorted.

        Returns
        -------
        Confusion

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.Confusion.from_labels(["ill", "ill", "well"], ["ill"] * 3, pos_label="ill").fp
        1
        """
        true_codes, true = encode_labels(y_true, "y_true")
        predicted_codes, predicted = encode_labels(y_pred, "y_pred")
        require_same_rows(y_true=y_true, y_pred=y_pred)
        classes = _resolve_classes(true, predicted, labels, sort=True)
        pairs = true_codes.astype(np.intp) * len(predicted) + predicted_codes
        counts = np.bincount(pairs, minlength=len(true) * len(predicted)).reshape(len(true), -1)
        return cls._from_cells(_pad_counts(counts, true, predicted, classes), classes, pos_label)

    @classmethod
    def from_table(cls, table: pd.DataFrame, *, pos_label: Label | None = None) -> Self:
        """Read a table of counts, such as `pd.crosstab(y_true, y_pred)`.

        Parameters
        ----------
        table : pandas.DataFrame
            Counts without margins, with the true classes as index and the predicted classes as
            columns.
        pos_label : label, default=None
            As in `from_labels`.

        Returns
        -------
        Confusion

        Examples
        --------
        >>> import coursekit as ck, pandas as pd
        >>> table = pd.DataFrame([[8, 4], [2, 6]], index=["no", "yes"], columns=["no", "yes"])
        >>> ck.Confusion.from_table(table, pos_label="yes").recall
        0.75
        """
        counts, true, predicted = split_labeled_table(table)
        if counts.min() < 0:
            raise InputError(f"table has the negative count {counts.min():g}. Did you mean Costs?")
        if true[-1] == predicted[-1] == "All" and np.allclose(counts[:-1].sum(0), counts[-1]):
            raise InputError("table has totals in its row and column 'All'. Use margins=False.")
        classes = _resolve_classes(true, predicted, None, sort=False)
        return cls._from_cells(_pad_counts(counts, true, predicted, classes), classes, pos_label)

    @property
    def n(self) -> float:
        """The number of rows, or their total weight.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.Confusion(tp=6, fn=2, fp=4, tn=8).n
        20
        """
        return sum(map(sum, self._cells))

    @property
    def accuracy(self) -> float:
        """The fraction of rows predicted correctly, for any number of classes.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.Confusion(tp=6, fn=2, fp=4, tn=8).accuracy
        0.7
        """
        return _divide_or_nan(np.trace(self._cells), self.n)

    @property
    def error_rate(self) -> float:
        """The fraction of rows predicted incorrectly, for any number of classes.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.Confusion(tp=6, fn=2, fp=4, tn=8).error_rate
        0.3
        """
        return _divide_or_nan(self.n - np.trace(self._cells), self.n)

    @property
    def prevalence(self) -> float:
        """The fraction of rows that are positive: (TP + FN) / n.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.Confusion(tp=6, fn=2, fp=4, tn=8).prevalence
        0.4
        """
        return _divide_or_nan(self.tp + self.fn, self.n)

    @property
    def tpr(self) -> float:
        """The true positive rate, TP / (TP + FN). `recall` and `sensitivity` are aliases.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.Confusion(tp=6, fn=2, fp=4, tn=8).tpr
        0.75
        """
        return _divide_or_nan(self.tp, self.tp + self.fn)

    recall = sensitivity = tpr

    @property
    def fpr(self) -> float:
        """The false positive rate, FP / (FP + TN).

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.Confusion(tp=6, fn=2, fp=4, tn=8).fpr
        0.3333333333333333
        """
        return _divide_or_nan(self.fp, self.fp + self.tn)

    @property
    def specificity(self) -> float:
        """The true negative rate, TN / (FP + TN).

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.Confusion(tp=6, fn=2, fp=4, tn=8).specificity
        0.6666666666666666
        """
        return _divide_or_nan(self.tn, self.fp + self.tn)

    @property
    def precision(self) -> float:
        """The positive predictive value, TP / (TP + FP).

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.Confusion(tp=6, fn=2, fp=4, tn=8).precision
        0.6
        """
        return _divide_or_nan(self.tp, self.tp + self.fp)

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall, 2 TP / (2 TP + FP + FN).

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.Confusion(tp=6, fn=2, fp=4, tn=8).f1
        0.6666666666666666
        """
        return _divide_or_nan(2 * self.tp, 2 * self.tp + self.fp + self.fn)

    @property
    def peirce(self) -> float:
        """Peirce's skill score, TPR − FPR, also called Youden's index.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.Confusion(tp=6, fn=2, fp=4, tn=8).peirce
        0.4166666666666667
        """
        return self.tpr - self.fpr

    def per_class(self) -> pd.DataFrame:
        """Compute the one-versus-rest measures of each class.

        Returns
        -------
        pandas.DataFrame
            Indexed by class, with the columns `rows` (the true count), `recall`, `precision`
            and `f1`.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.Confusion.from_labels(list("aabc"), list("abbc")).per_class()["recall"].tolist()
        [0.5, 1.0, 1.0]
        """
        table = self.table
        correct = pd.Series(np.diag(table), table.index)
        true, predicted = table.sum(axis=1), table.sum(axis=0).to_numpy()
        rates = {"recall": correct / true, "precision": correct / predicted}
        return pd.DataFrame({"rows": true, **rates, "f1": 2 * correct / (true + predicted)})

    def cost(self, costs: Costs) -> float:
        """Compute the total cost of the predictions.

        Parameters
        ----------
        costs : Costs
            Matched by label if both matrices have labels, and otherwise by positive class.

        Returns
        -------
        float
            The total. Divide by `n` for the cost per row.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.Confusion(tp=150, fn=40, fp=60, tn=250).cost(ck.Costs(tp=-1, fn=100, fp=1))
        3910.0
        """
        return float((align_costs(costs, self) * self._cells).sum())


def get_roc_point(matrix: Confusion) -> tuple[float, float]:
    """Return (fpr, tpr), or raise InputError if either is undefined."""
    if np.isnan(matrix.peirce):
        raise InputError("A Confusion requires rows of both classes to have a point in ROC space.")
    return matrix.fpr, matrix.tpr


def _divide_or_nan(numerator: float, denominator: float) -> float:
    return float(numerator / denominator) if denominator else np.nan


def _resolve_classes(
    true: list[Any], predicted: list[Any], labels: Any, *, sort: bool
) -> list[Any]:
    observed = list(dict.fromkeys(true + predicted))
    if labels is not None:
        classes = list(dict.fromkeys(check_vector(labels, "labels").tolist()))
        if missing := [label for label in observed if label not in classes]:
            raise InputError(f"labels must list every class; it lacks {format_values(missing)}.")
        return classes
    if pair := order_positive_first(observed, None):
        return pair
    unshared = set(true) ^ set(predicted)
    if len(observed) > MAX_CLASSES or has_fractional_values(unshared):
        raise InputError(
            f"The labels {format_values(observed, max_items=6)} look like scores, not classes. "
            "Pass model.predict(X), or scores >= threshold."
        )
    if len(unshared) == len(observed):
        raise InputError(
            f"The true classes {format_values(true)} and the predicted classes "
            f"{format_values(predicted)} have none in common. Use one spelling, or pass labels=."
        )
    with suppress(TypeError):  # Labels of mixed types stay in order of appearance.
        return sorted(observed) if sort else observed
    return observed


def _pad_counts(counts: Any, true: list[Any], predicted: list[Any], classes: list[Any]) -> Any:
    """Expand `counts` to a square matrix over `classes`, padded with zeros."""
    indices = {label: index for index, label in enumerate(classes)}
    cells = np.zeros((len(classes), len(classes)))
    cells[np.ix_([indices[x] for x in true], [indices[x] for x in predicted])] = counts
    return cells
