"""Turn a raw table into predictors and a target, with a record of every change."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Literal

import pandas as pd

from .._errors import InputError, require_choice
from .._typing import MatrixLike
from .duplicates import drop_copies
from .findings import AuditLog
from .result import Audit, check_frame
from .screening import select_predictors
from .table_cleaning import TableCleaner, require_rows
from .target import convert_to_classes, infer_task, resolve_positive_class

MIN_GROUP_COUNT = 10

type OneOrMany = Hashable | Iterable[Hashable]


def audit(
    frame: MatrixLike,
    target: Hashable,
    *,
    task: Literal["regression", "classification"] | None = None,
    positive: Hashable = None,
    drop: OneOrMany = (),
    keep: OneOrMany = (),
    group: Hashable = None,
    time: Hashable = None,
    duplicates: Literal["keep", "drop"] | None = None,
    missing: OneOrMany | Mapping[Hashable, OneOrMany] = (),
    rare_classes: Literal["keep", "pool", "drop"] | None = None,
) -> Audit:
    """Clean a table for predicting one of its columns, and report every change.

    Parameters
    ----------
    frame : DataFrame of shape (n_rows, n_columns)
        From pandas, polars or a similar library. It is not modified.
    target : column name
    task : {"regression", "classification"}, optional
        By default, text, two values, or up to 10 integers with 10 rows each are classes.
    positive : label, optional
        One of two classes. By default true, yes, oui, 1 against 0 or -1, or else the rarer.
    drop : column name or list of names, default=()
        Columns to leave out.
    keep : column name or list of names, default=()
        Columns to use whatever is found, without merging labels that differ by case. It may name
        the target. A date becomes a number of days.
    group, time : column name, optional
        One column for the splits to respect, which is not a predictor. `time` holds numbers or
        dates, and sorts the rows.
    duplicates : {"keep", "drop"}, optional
        What to do with all rows that repeat another, identifiers, dates and free text aside.
    missing : value, list of values, or dict of them by column, default=()
        Codes of a missing value, such as -999. `Audit.prepare` applies them too.
    rare_classes : {"keep", "pool", "drop"}, optional
        Keep the classes of fewer than 10 rows, merge them as "(rare classes)", or drop their rows.

    Returns
    -------
    Audit

    Raises
    ------
    InputError
        If evidence is ambiguous. The message lists each question with the argument that settles it.

    Examples
    --------
    >>> import coursekit as ck
    >>> table = ck.datasets.load("bank_deposit").frame
    >>> result = ck.audit(table, "y", drop="duration", missing={"job": "unknown"})
    >>> result.findings[["kind", "column"]].values.tolist()
    [['missing', 'job'], ['dropped', 'duration'], ['positive', 'y']]
    """
    frame = check_frame(frame, "frame")
    require_choice(task, [None, "regression", "classification"], "task")
    require_choice(duplicates, [None, "keep", "drop"], "duplicates")
    require_choice(rare_classes, [None, "keep", "pool", "drop"], "rare_classes")
    if not isinstance(missing, Mapping):
        missing = dict.fromkeys(frame.columns, _convert_to_list(missing))
    codes = {name: _convert_to_list(values) for name, values in missing.items()}
    drop, keep = _convert_to_list(drop), _convert_to_list(keep)
    roles = {"target": target, "group": group, "time": time}
    roles = {role: name for role, name in roles.items() if name is not None or role == "target"}
    _check_names(frame, list(roles.values()), drop, keep, list(codes))

    log = AuditLog()
    cleaner = TableCleaner(roles, drop, keep, codes, log)
    table = cleaner.clean(frame.reset_index(drop=True), task)
    table = drop_copies(table, list(cleaner.faults), duplicates, log)
    require_rows(table, target)
    if table[target].nunique() < 2:
        raise InputError(f"The target {target!r} has one value only: there is nothing to predict.")
    task = task or infer_task(table[target], log)
    y = table[target]
    y = y.astype(float) if task == "regression" else convert_to_classes(y, rare_classes, log)
    if time is not None:
        y = y[table[time][y.index].sort_values(kind="stable").index]
    table = table.loc[y.index]
    require_rows(table, target)
    for name in {group, time} - {None}:
        if (count := table[name].nunique()) < MIN_GROUP_COUNT:
            raise InputError(
                f"Column {name!r} has {count} distinct values, and splitting by it requires "
                f"{MIN_GROUP_COUNT}. Name a finer column as group or time, or none."
            )
        log.add_finding("splits", name, f"{count:,} distinct values", "used to split only")

    columns = table.drop(columns=list(roles.values()))
    predictors = select_predictors(columns, y, cleaner.faults, drop, keep, log)
    positive = resolve_positive_class(y, positive, log)
    log.raise_questions()
    if not predictors:
        causes = [f"{name!r}: {kind}" for kind, name, *_ in log.findings if name in columns]
        raise InputError(f"No predictor is left ({'; '.join(causes)}). Name some in keep.")

    findings = pd.DataFrame(log.findings, columns=["kind", "column", "found", "done"])
    table, y = table.set_axis(frame.index[y.index]), y.set_axis(frame.index[y.index])
    groups, times = (None if name is None else table[name] for name in (group, time))
    private = table[[name for name in columns if name not in cleaner.faults]], cleaner
    return Audit(table[predictors], y, task, positive, groups, times, findings, *private)


def _check_names(frame: pd.DataFrame, roles: list, drop: list, keep: list, missing: list) -> None:
    if not all(isinstance(name, Hashable) for name in roles):
        raise InputError("target, group and time each take one column name, such as 'price'.")
    if len(roles) > 2:
        raise InputError("Pass group or time: a split respects only one.")
    names = [*roles, *drop, *(name for name in keep if name not in roles)]
    for name in [*names, *missing]:
        if name not in frame.columns:
            require_choice(name, frame.columns, "column")
        if names.count(name) > 1:
            raise InputError(f"{name!r} is named twice among target, drop, keep, group and time.")


def _convert_to_list(values: OneOrMany) -> list[Hashable]:
    if isinstance(values, Iterable) and not isinstance(values, str):
        return list(values)
    return [] if values is None else [values]
