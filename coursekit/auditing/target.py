"""Resolve the task, the rare classes and the positive class from the target."""

from collections.abc import Hashable
from typing import Literal

import pandas as pd

from .._errors import InputError, format_values, require_choice
from ..io.type_inference import ColumnType
from .cleaning import group_spellings, normalize_label, rank_labels
from .findings import AuditLog, format_row_count

# Ten rows of a class leave five for the tuning folds after two splits that each take a fifth.
MIN_CLASS_SIZE = 10
POOLED_LABEL = "(rare classes)"

type Task = Literal["regression", "classification"]


def infer_task(y: pd.Series, log: AuditLog) -> Task:
    counts = y.value_counts()
    if y.dtype.kind not in "iuf" or len(counts) == 2:
        return "classification"
    if len(counts) > 10 or (y % 1 != 0).any():
        return "regression"
    found = f"{len(counts)} distinct integers, which may be classes or a quantity"
    if counts.min() >= MIN_CLASS_SIZE:
        log.add_finding("task", y.name, found, "taken as classification; set task to change it")
        return "classification"
    fix = "Pass task='regression', or task='classification' and rare_classes=."
    log.add_question(f"The target {y.name!r} has {found}", fix)
    return "regression"


def convert_to_classes(y: pd.Series, rare_classes: str | None, log: AuditLog) -> pd.Series:
    """Return the labels as strings, with the rare ones treated as `rare_classes` says."""
    y = ColumnType("text").convert(y)
    is_rare = y.map(y.value_counts()) < MIN_CLASS_SIZE
    rare_count = is_rare.sum()
    if not rare_count:
        return y
    found = format_values(rank_labels(y[is_rare]), max_items=5)
    found += f": {format_row_count(rare_count)} in all"
    can_pool = rare_count >= MIN_CLASS_SIZE and rare_classes != "drop"
    if y[~is_rare].nunique() + can_pool < 2 or rare_count > len(y) / 2:
        log.raise_questions()
        raise InputError(
            f"The target {y.name!r} has too few rows in its classes ({found}). Each needs "
            f"{MIN_CLASS_SIZE}. Merge classes, gather more rows, or check target and task."
        )
    if rare_classes is None:
        log.add_question(
            f"The target {y.name!r} has classes of fewer than {MIN_CLASS_SIZE} rows ({found})",
            "Correct them if they are misspelt, or pass rare_classes='keep', 'pool' (as one "
            "class) or 'drop' (their rows).",
        )
    done = {"pool": f"pooled as {POOLED_LABEL!r}", "drop": "rows left out", "keep": "kept"}
    log.add_finding("rare classes", y.name, found, f"{done[rare_classes or 'keep']}, as asked")
    if rare_classes == "pool":
        return y.mask(is_rare, POOLED_LABEL)
    return y if rare_classes == "keep" else y[~is_rare]


def resolve_positive_class(y: pd.Series, positive: Hashable, log: AuditLog) -> str | None:
    if y.dtype.kind == "f" or y.nunique() != 2:
        if positive is not None:
            log.raise_questions()
            raise InputError(
                f"positive={positive!r} is for two classes; {y.name!r} has {y.nunique()} values."
            )
        return None
    classes = rank_labels(y)
    labels = {key: same[0] for key, same in group_spellings(classes, ignore_case=True).items()}
    if positive is not None:
        label_type = ColumnType("text", levels=frozenset(classes))
        label = label_type.convert(pd.Series([positive])).fillna("")[0]
        label = label if label in classes else labels.get(normalize_label(label), label)
        require_choice(label, classes, "positive class")
        return label
    keys = ["true", "yes", "oui"] + ["1"] * bool(labels.keys() & {"0", "-1"})
    conventional = [labels[key] for key in keys if key in labels]
    found = f"two classes, {format_values(classes)}"
    label = conventional[0] if conventional else classes[-1]
    done = f"{label!r} taken as positive; set positive to change it"
    log.add_finding("positive", y.name, found, done)
    return label
