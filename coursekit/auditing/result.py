"""The result of an audit, which also cleans new rows."""

from dataclasses import dataclass

import pandas as pd
from numpy.typing import ArrayLike

from .._display import Result
from .._errors import InputError, format_values
from .._typing import MatrixLike
from .._validation import convert_to_pandas
from .leakage import compute_strength
from .sentinels import find_sentinels
from .table_cleaning import TableCleaner


@dataclass(frozen=True, repr=False, eq=False)
class Audit(Result):
    """The cleaned data and the findings of `audit`. It displays as `findings`.

    Attributes
    ----------
    X : DataFrame of shape (n_rows, n_predictors)
        Numbers and labels, with the table's index. Missing values are left for the estimators to
        impute in each fold.
    y : Series of shape (n_rows,)
        Floats, or class labels as strings.
    task : {"regression", "classification"}
    positive : str or None
        The positive class, if there are two classes.
    groups, times : Series of shape (n_rows,), or None
        The columns named by `group` and `time`.
    findings : DataFrame
        One row per finding: its `kind`, the `column`, what was `found` and what was `done`.

    Examples
    --------
    >>> import coursekit as ck
    >>> result = ck.audit(ck.datasets.load("bank_deposit").frame, "y")
    >>> result.X.shape, result.task, result.positive
    ((4521, 16), 'classification', 'yes')
    """

    X: pd.DataFrame
    y: pd.Series
    task: str
    positive: str | None
    groups: pd.Series | None
    times: pd.Series | None
    findings: pd.DataFrame
    _candidates: pd.DataFrame
    _cleaner: TableCleaner

    def strengths(self, rows: ArrayLike | slice = slice(None)) -> pd.Series:
        """Compute the share of the target's variance that each column explains alone.

        Parameters
        ----------
        rows : array-like of int or slice, default: all rows
            Positions in `X`.

        Returns
        -------
        Series
            Leave-one-out R² by column, highest first. Leaks and columns in `drop` are included.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.audit(ck.datasets.load("bank_deposit").frame, "y").strengths().index[0]
        'duration'
        """
        table, y = self._candidates.iloc[rows], self.y.iloc[rows]
        strengths = {name: compute_strength(column, y) for name, column in table.items()}
        return pd.Series(strengths, name="strength").sort_values(ascending=False, kind="stable")

    def prepare(self, new: MatrixLike) -> pd.DataFrame:
        """Give new rows the types, missing-value codes and spellings of `X`.

        Parameters
        ----------
        new : DataFrame of shape (n_new_rows, n_columns)
            Columns are matched by name, and extra ones are ignored.

        Returns
        -------
        DataFrame of shape (n_new_rows, n_predictors)
            No row is dropped.

        Examples
        --------
        >>> import coursekit as ck
        >>> table = ck.datasets.load("bank_deposit").frame
        >>> ck.audit(table, "y").prepare(table.head(1).assign(job=" RETIRED"))["job"].item()
        'retired'
        """
        new = check_frame(new, "new")
        if absent := [name for name in self.X if name not in new]:
            raise InputError(f"new lacks columns that the model needs: {format_values(absent)}.")
        prepared = pd.DataFrame({n: self._cleaner.cleaners[n].clean(new[n]) for n in self.X})
        for name, column in prepared.select_dtypes("number").items():
            combined = pd.concat([self.X[name], column])
            codes = set(find_sentinels(combined, is_target=False)) - set(self.X[name])
            if codes and name not in self._cleaner.keep:
                raise InputError(
                    f"Column {name!r} of new has values that look like missing-value codes. Pass "
                    f"missing={ {name: sorted(codes)} } to audit, or name the column in keep."
                )
        return prepared

    def _build_table(self) -> pd.DataFrame:
        return self.findings


def check_frame(frame: MatrixLike, name: str) -> pd.DataFrame:
    frame = convert_to_pandas(frame)
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"{name} must be a DataFrame; got a {type(frame).__name__}. "
            "Read a file with ck.read_table(path)."
        )
    if len(repeated := frame.columns[frame.columns.duplicated()].unique()):
        raise InputError(f"Several columns are named {format_values(repeated)}. Rename them.")
    return frame
