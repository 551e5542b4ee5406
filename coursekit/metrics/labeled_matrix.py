"""The base class of confusion and cost matrices, and the validation of their tables."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from .._display import Result
from .._errors import InputError, format_values
from .._validation import check_numeric_vector
from .labels import MAX_EXACT_INTEGER, make_pos_label_error, order_positive_first

PLACEHOLDER_LABELS = ("positive", "negative")


@dataclass(frozen=True, repr=False, init=False)
class LabeledMatrix(Result):
    """A square matrix with the true class in rows and the positive class, if any, first."""

    labels: tuple[Any, ...]
    pos_label: Any
    _cells: tuple[tuple[float, ...], ...]
    # False if built from tp=, fn=, fp= and tn=, in which case `labels` are placeholders.
    _has_labels: bool

    def _initialize(self, cells: Any, labels: Sequence[Any] = (), pos_label: Any = None) -> Self:
        values = np.asarray(cells, dtype=float)
        is_integer = (values % 1 == 0).all() and np.abs(values).max() < MAX_EXACT_INTEGER
        vars(self).update(
            labels=tuple(labels) or PLACEHOLDER_LABELS,
            pos_label=pos_label if labels else PLACEHOLDER_LABELS[0],
            _cells=tuple(map(tuple, (values.astype(np.int64) if is_integer else values).tolist())),
            _has_labels=bool(labels),
        )
        return self

    @classmethod
    def _from_cells(cls, cells: Any, labels: Sequence[Any], pos_label: Any) -> Self:
        """Build the matrix from `cells` in the order of `labels`."""
        pair = order_positive_first(labels, pos_label) if len(labels) > 1 else None
        order = [labels.index(label) for label in pair or labels]
        cells = np.asarray(cells)[np.ix_(order, order)]
        return cls.__new__(cls)._initialize(cells, pair or labels, pair and pair[0])

    @property
    def table(self) -> pd.DataFrame:
        """The matrix as a DataFrame: the true class in rows, the predicted class in columns.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.Confusion(tp=3, fn=1, fp=2, tn=4).table.to_numpy().tolist()
        [[3, 1], [2, 4]]
        """
        classes = pd.Index(self.labels, tupleize_cols=False)
        return pd.DataFrame(self._cells, classes.rename("true"), classes.rename("predicted"))

    def _build_table(self) -> pd.DataFrame:
        return self.table

    def _get_binary_cells(self) -> tuple[tuple[float, ...], ...]:
        """Return ((tp, fn), (fp, tn)), or raise InputError if there is no positive class."""
        if len(self.labels) != 2:
            raise InputError(
                f"This measure requires two classes; got {format_values(self.labels)}. "
                "For more, use Confusion.per_class() and Costs.from_table."
            )
        if self.pos_label is None:
            raise make_pos_label_error(self.labels)
        return self._cells

    @property
    def tp(self) -> float:
        """The cell of the true positives: positive rows predicted positive.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.Confusion.from_labels([1, 1, 1, 0], [1, 1, 0, 0]).tp
        2
        """
        return self._get_binary_cells()[0][0]

    @property
    def fn(self) -> float:
        """The cell of the false negatives: positive rows predicted negative.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.Confusion.from_labels([1, 1, 1, 0], [1, 1, 0, 0]).fn
        1
        """
        return self._get_binary_cells()[0][1]

    @property
    def fp(self) -> float:
        """The cell of the false positives: negative rows predicted positive.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.Confusion.from_labels([1, 1, 1, 0], [1, 1, 0, 0]).fp
        0
        """
        return self._get_binary_cells()[1][0]

    @property
    def tn(self) -> float:
        """The cell of the true negatives: negative rows predicted negative.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.Confusion.from_labels([1, 1, 1, 0], [1, 1, 0, 0]).tn
        1
        """
        return self._get_binary_cells()[1][1]


def is_default_index(axis: pd.Index) -> bool:
    """Whether `axis` is pandas' default 0, 1, ..., which must not be read as class labels."""
    return isinstance(axis, pd.RangeIndex) and axis.name is None


def split_labeled_table(table: Any) -> tuple[Any, list[Any], list[Any]]:
    """Validate `table`, and return its cells, its true labels and its predicted labels."""
    if not isinstance(table, pd.DataFrame) or table.empty or all(map(is_default_index, table.axes)):
        raise InputError(
            "table must be a DataFrame of pandas, with the true classes as index and the predicted "
            "classes as columns: pd.DataFrame(cells, index=classes, columns=classes)."
        )
    for axis in table.axes:
        if axis.has_duplicates or axis.to_flat_index().hasnans:
            raise InputError(f"table must name each class once; got {format_values(axis)}.")
    if re.search(r"pr[eé]di[ct]|(\b|_)pred(\b|_)", str(name := table.index.name).casefold()):
        raise InputError(f"table.index must be the true class, but is {name!r}. Pass table.T.")
    columns = [check_numeric_vector(column, f"table[{key!r}]") for key, column in table.items()]
    return np.transpose(columns), table.index.tolist(), table.columns.tolist()
