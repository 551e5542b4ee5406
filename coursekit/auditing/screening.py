"""Select the predictors: leave out constants, identifiers, free text and copies of the target."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from ..estimators.column_encoding import MAX_CATEGORIES
from .findings import AuditLog
from .leakage import compute_strength, detect_target_leakage, is_target_copy

type Faults = dict[Hashable, tuple[str, str]]

_ACTIONS = {
    "date": "left out; name it as time to test on the latest rows, or in keep to use it",
    "identifier": "left out; name it as group if it marks related rows",
}
# The ambiguous kinds of fault, with the arguments that settle each.
_FIXES = {
    "counter": "Name a row number in drop, and a real predictor in keep or as time.",
    "group": "Pass an identifier of related rows as group, or name it in drop or in keep.",
    "measurement": "Write plain numbers in one unit, or name the column in drop or in keep.",
    "leak": "Name a column in keep if it is known before the target, and otherwise in drop.",
}
_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|identifier|identifiant|matricule)($|[\W_]))|[a-z]I[dD]$"
    r"|(?i:^(|unnamed: 0|row[\W_]?(names?|number)?|n°.*)$)"
)
_MEASUREMENT = re.compile(r"\D?\d[\d\s.,]*\s\D{1,8}|\W{0,2}\d*[.,]\d+\D{0,8}")


def screen_column(column: pd.Series) -> tuple[str, str] | None:
    """Return the kind and the evidence of a fault, given the table's distinct rows."""
    known = column.dropna()
    count = known.nunique()
    if column.nunique(dropna=False) < 2:
        return "constant", "the same value in every row" if count else "no value at all"
    if count < MAX_CATEGORIES:
        return None
    evidence = f"{count:,} distinct values in {len(known):,} rows"
    is_numeric = column.dtype.kind in "iuf"
    if is_numeric and (known % 1 != 0).any():
        return None
    if _IDENTIFIER_NAME.search(str(column.name)):
        return "identifier" if count >= 0.9 * len(known) else "group", evidence
    if is_numeric:  # Consecutive integers number the rows, unless they are years.
        is_counter = count == len(column) and np.ptp(known.to_numpy(float)) < 2 * count
        return ("counter", evidence) if is_counter and not known.between(1500, 2100).all() else None
    values = pd.Series(known.unique()).astype("str")
    if values.str.fullmatch(_MEASUREMENT).mean() > 0.9:
        return "measurement", f"numbers with text, such as {values.min()!r}"
    # A frequent level, or frequent missing values, can predict even if the other levels cannot.
    has_frequent_level = column.value_counts(dropna=False).max() > max(5, 0.05 * len(column))
    if count <= len(column) / 2 or has_frequent_level:
        return None
    return "free text" if values.str.count(" ").mean() >= 3 else "identifier", evidence


def select_predictors(
    table: pd.DataFrame, y: pd.Series, faults: Faults, drop: list, keep: list, log: AuditLog
) -> list[Hashable]:
    """Return the names of the predictors, and log a finding or a question for each other column."""
    strengths = {}
    for name, column in table.items():
        kind, found = ("dropped", "named in drop") if name in drop else faults.get(name, ("", ""))
        strength = compute_strength(column, y) if kind in ("", "counter") else 0
        # read_table names the unnamed index that pandas and R write "column_1".
        if kind == "counter" and (strength == 0 or name == "column_1"):
            kind = "identifier"
        elif kind == "counter":
            found = "consecutive integers that are related to the target"
        elif not kind and (leak := detect_target_leakage(column, y, strength)):
            kind, found = "leak", leak
        if not kind or name in keep:
            strengths[name] = strength
        if kind and name in keep:
            log.add_finding(kind, name, found, "kept, as asked")
        elif kind == "leak" and is_target_copy(column, y):
            log.add_finding(kind, name, "a copy of the target", "left out")
        elif kind in _FIXES:
            log.add_question(f"{name!r}: {found}", _FIXES[kind])
        elif kind:
            log.add_finding(kind, name, found, _ACTIONS.get(kind, "left out"))
    top = sorted(strengths.items(), key=lambda item: -item[1])[:3]
    is_dominant = len(top) > 2 and top[0][1] > max(0.1, 1.5 * top[1][1])
    for rank, (name, strength) in enumerate(top):
        if strength >= 0.7 or (rank == 0 and is_dominant):
            found = f"explains {strength:.0%} of the target alone"
            log.add_finding("strong", name, found, "kept; drop it unless known before the target")
    return list(strengths)
