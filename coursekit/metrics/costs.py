"""Cost matrices, and the decision of minimum expected cost."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .._errors import InputError, format_values, require_number
from .._validation import check_table
from .labeled_matrix import LabeledMatrix, is_default_index, split_labeled_table
from .labels import Label, check_range


class Costs(LabeledMatrix):
    """The cost of each pair of true class (rows) and decision (columns).

    Parameters
    ----------
    fn, fp : float
        The costs of a false negative and of a false positive.
    tp, tn : float, default=0
        The costs of the correct decisions. A benefit is a negative cost.

    Attributes
    ----------
    labels : tuple
        The classes, in the order of the rows and columns.
    pos_label : label or None
        The positive class, if there is one.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.Costs(fn=4, fp=1).decide([0.1, 0.3]).tolist()
    [False, True]
    """

    def __init__(self, *, fn: float, fp: float, tp: float = 0, tn: float = 0) -> None:
        costs = {"tp": tp, "fn": fn, "fp": fp, "tn": tn}
        cells = [require_number(value, name) for name, value in costs.items()]
        self._initialize([cells[:2], cells[2:]])

    @classmethod
    def from_table(cls, table: pd.DataFrame, *, pos_label: Label | None = None) -> Self:
        """Read a table of costs, for any number of classes.

        Parameters
        ----------
        table : pandas.DataFrame of shape (n_classes, n_classes)
            The true classes as index and the decisions as columns, each in any order.
        pos_label : label, default=None
            The positive one of two classes. None means 1 for 0/1, −1/1 and boolean labels, and
            no positive class otherwise.

        Returns
        -------
        Costs

        Examples
        --------
        >>> import coursekit as ck, pandas as pd
        >>> table = pd.DataFrame([[0, 1], [4, 0]], index=["no", "yes"], columns=["no", "yes"])
        >>> ck.Costs.from_table(table, pos_label="yes").fn
        4
        """
        cells, labels, decisions = split_labeled_table(table)
        if set(labels) != set(decisions):
            raise InputError(
                f"table must have the same classes as index, {format_values(labels)}, and as "
                f"columns, {format_values(decisions)}."
            )
        return cls._from_cells(cells[:, list(map(decisions.index, labels))], labels, pos_label)

    def _compute_regrets(self) -> tuple[float, float]:
        """Return the excess costs of a false positive and a false negative."""
        fp_regret, fn_regret = self.fp - self.tn, self.fn - self.tp
        if min(fp_regret, fn_regret) < 0 or fp_regret == fn_regret == 0:
            raise InputError(
                f"A threshold requires errors to cost more than correct decisions; got fp − tn = "
                f"{fp_regret:g} and fn − tp = {fn_regret:g}. Write a benefit as a negative cost."
            )
        return fp_regret, fn_regret

    @property
    def threshold(self) -> float:
        """The optimal threshold on calibrated probabilities: (fp − tn) / (fp − tn + fn − tp).

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.Costs(fn=4, fp=1).threshold
        0.2
        """
        fp_regret, fn_regret = self._compute_regrets()
        return fp_regret / (fp_regret + fn_regret)

    def probability_cost(self, prevalence: float) -> float:
        """Compute the position of these costs on the horizontal axis of a cost curve.

        Parameters
        ----------
        prevalence : float
            The fraction π of positives, strictly between 0 and 1.

        Returns
        -------
        float
            π (fn − tp) / (π (fn − tp) + (1 − π) (fp − tn)).

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.Costs(fn=4, fp=1).probability_cost(0.5)
        0.8
        """
        fp_regret, fn_regret = self._compute_regrets()
        if not 0 < require_number(prevalence, "prevalence") < 1:
            raise InputError(f"prevalence must lie strictly between 0 and 1; got {prevalence}.")
        return prevalence * fn_regret / (prevalence * fn_regret + (1 - prevalence) * fp_regret)

    def slope(self, prevalence: float) -> float:
        """Compute the slope of the iso-cost lines in ROC space.

        Parameters
        ----------
        prevalence : float
            The fraction π of positives, strictly between 0 and 1.

        Returns
        -------
        float
            (1 − π) (fp − tn) / (π (fn − tp)).

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.Costs(fn=1, fp=1).slope(0.25)
        3.0
        """
        probability_cost = self.probability_cost(prevalence)
        return (1 - probability_cost) / probability_cost if probability_cost else np.inf

    def expected(self, probabilities: ArrayLike | pd.DataFrame) -> pd.DataFrame:
        """Compute the expected cost of each decision for each row.

        Parameters
        ----------
        probabilities : array-like of shape (n_samples,), or DataFrame
            The probability of the positive one of two classes. Costs made by `from_table` also
            accept a DataFrame with one column per class, named by class, in any order.

        Returns
        -------
        pandas.DataFrame of shape (n_samples, n_classes)
            One column per decision: the classes, or True and False for costs without labels.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.Costs(fn=4, fp=1).expected([0.25]).to_dict("records")
        [{True: 0.75, False: 1.0}]
        """
        matrix, decisions = self._align_probabilities(probabilities)
        index = probabilities.index if isinstance(probabilities, pd.Series | pd.DataFrame) else None
        return pd.DataFrame(matrix @ self._cells, index, decisions)

    def decide(self, probabilities: ArrayLike | pd.DataFrame) -> NDArray[Any]:
        """Choose the decision of minimum expected cost for each row.

        Parameters
        ----------
        probabilities : array-like of shape (n_samples,), or DataFrame
            As in `expected`.

        Returns
        -------
        ndarray of shape (n_samples,)
            Classes, or booleans for costs without labels. A tie goes to the first of `labels`.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.Costs(fn=4, fp=1).decide([0.1, 0.2, 0.3]).tolist()
        [False, True, True]
        """
        matrix, decisions = self._align_probabilities(probabilities)
        return decisions.to_numpy()[find_min_cost_index(matrix, np.array(self._cells, float))]

    def _align_probabilities(self, probabilities: Any) -> tuple[NDArray[Any], pd.Index]:
        """Return the probabilities with columns in the order of `labels`, and the decisions."""
        is_scalar = pd.api.types.is_scalar(probabilities)
        table = check_table([probabilities] if is_scalar else probabilities, "probabilities")
        decisions = pd.Index(self.labels if self._has_labels else (True, False), name="decision")
        if table.shape[1] == 1 and len(self.labels) == 2:
            self._get_binary_cells()  # Requires a positive class.
            positive = check_range(table, "probabilities")
            return np.column_stack([positive, 1 - positive]), decisions
        if not self._has_labels:
            raise InputError(
                f"probabilities has {table.shape[1]} columns. Pass the positive class's, such as "
                "probabilities[:, 1] (see model.classes_), or use Costs.from_table."
            )
        has_names = isinstance(table, pd.DataFrame) and not is_default_index(table.columns)
        names = table.columns.tolist() if has_names else []
        if len(names) != len(self.labels) or set(names) != set(self.labels):
            raise InputError(
                f"probabilities requires one column per class, named {format_values(self.labels)}: "
                "pass pd.DataFrame(model.predict_proba(X), columns=model.classes_)."
            )
        columns = table.to_numpy().T[list(map(names.index, self.labels))]
        matrix = np.column_stack([check_range(column, "probabilities") for column in columns])
        if len(invalid := np.flatnonzero(np.abs(matrix.sum(axis=1) - 1) > 1e-4)):
            raise InputError(
                f"Each row of probabilities must sum to 1, but row {invalid[0]} (counting from 0) "
                f"sums to {matrix[invalid[0]].sum():g}. Divide each row by its sum."
            )
        return matrix, decisions


def find_min_cost_index(left: NDArray[Any], right: NDArray[Any]) -> Any:
    """Return the argmin of `left @ right` on its last axis; ties up to rounding go to the first."""
    totals = left @ right
    tolerance = 4 * np.finfo(float).eps * (np.abs(left) @ np.abs(right))
    return (totals - tolerance <= (totals + tolerance).min(axis=-1, keepdims=True)).argmax(axis=-1)


def align_costs(costs: Costs, confusion: LabeledMatrix) -> NDArray[Any]:
    """Return the cost of each cell of `confusion`, matched by label or else by positive class."""
    if not isinstance(costs, Costs):
        raise InputError(f"costs must be a ck.Costs; got a {type(costs).__name__}.")
    if not (costs._has_labels and confusion._has_labels):
        confusion._get_binary_cells()  # Requires a positive class.
        return np.array(costs._get_binary_cells(), dtype=float)
    if missing := [label for label in confusion.labels if label not in costs.labels]:
        raise InputError(
            f"costs has no class {format_values(missing)}; its labels are "
            f"{format_values(costs.labels)}. Use the same labels in both."
        )
    order = list(map(costs.labels.index, confusion.labels))
    return np.array(costs._cells, dtype=float)[np.ix_(order, order)]


def orient_costs(costs: Costs, confusion: LabeledMatrix) -> Costs:
    """Return `costs` with the positive class of `confusion`, validated for threshold selection."""
    (tp, fn), (fp, tn) = align_costs(costs, confusion)
    if fn <= tp and fp <= tn and (fn, fp) != (tp, tn):
        raise InputError(
            f"costs has fn={fn:g} <= tp={tp:g} and fp={fp:g} <= tn={tn:g}, so the worst classifier "
            "has the lowest cost. Write a benefit as a negative cost."
        )
    return Costs(tp=tp, fn=fn, fp=fp, tn=tn)
