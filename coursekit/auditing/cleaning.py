"""The cleaning of one column, learnt on the table and applied unchanged to new rows."""

import re
import unicodedata
from collections.abc import Hashable
from dataclasses import dataclass, field
from numbers import Real

import numpy as np
import pandas as pd

from .._errors import format_values
from ..io.date_parsing import infer_date_format
from ..io.number_parsing import is_number
from ..io.type_inference import BOOLEANS, ColumnType, infer_column_type
from .findings import AuditLog, format_row_count

# In other labels of one or two letters, such as the genotypes "Aa" and "aa", case may matter.
_SHORT_WORDS = {"f", "h", "m", "n", "o", "y", "ja", "no", "ok", "si"}


@dataclass
class ColumnCleaner:
    """A column's type, its missing-value codes, and the label of each spelling."""

    column_type: ColumnType
    missing_codes: list[Hashable]
    labels: dict[str, str] = field(default_factory=dict)
    ignore_case: bool = False

    def clean(self, column: pd.Series) -> pd.Series:
        """Return finite numbers or labels. Dates become days since 1970, and durations seconds."""
        column = self.column_type.convert(mask_values(column, self.missing_codes))
        match self.column_type.kind:
            case "date":
                return (column - pd.Timestamp(0).as_unit("s")) / pd.Timedelta(days=1)
            case "duration":
                return column.dt.total_seconds()
            case "number":
                return mask_values(column, [np.inf, -np.inf, *self.missing_codes])
        labels = {
            value: self.labels.get(normalize_label(value, ignore_case=self.ignore_case), value)
            for value in column.dropna().unique()
        }
        # As strings, codes could be inferred to be numbers or dates in a subset of the rows.
        has_codes = any(
            is_number(label) or infer_date_format([label])[0] for label in self.labels.values()
        )
        return column.map(labels).astype("str").astype("category" if has_codes else "str")


def fit_cleaner(
    column: pd.Series, missing_codes: list[Hashable], log: AuditLog, *, merge_case: bool
) -> ColumnCleaner:
    """Infer the type of `column`, and merge the spellings that certainly denote one label."""
    known_count, column = column.count(), mask_values(column, missing_codes)
    column_type = infer_column_type(column)
    if column_type.kind == "boolean":
        column_type = infer_column_type(column.astype("category"))
    if column_type.kind == "number":
        column = mask_values(column_type.convert(column), missing_codes)
        if count := np.isinf(column).sum():
            found = f"in {format_row_count(count)}"
            log.add_finding("infinite", column.name, found, "read as missing")
    if count := known_count - column.count():
        log.add_finding("missing", column.name, f"in {format_row_count(count)}", "read as missing")
    if column_type.kind != "text":
        return ColumnCleaner(column_type, missing_codes)

    ranked = rank_labels(column_type.convert(column))
    spellings = group_spellings(ranked, ignore_case=True)
    variants = [labels for labels in spellings.values() if len(labels) > 1]
    ignore_case = merge_case and not any(map(_may_depend_on_case, variants))
    if not ignore_case:
        spellings = group_spellings(ranked, ignore_case=False)
    if variants:
        found = "; ".join(format_values(labels, max_items=4) for labels in variants[:3])
        found += f"; and {len(variants) - 3} more sets" * (len(variants) > 3)
        merged = format_values((labels[0].strip() for labels in variants), max_items=3)
        done = f"merged as {merged}" if ignore_case else "kept apart where their case differs"
        log.add_finding("spellings", column.name, found, done)
    labels = {key: labels[0].strip() for key, labels in spellings.items()}
    return ColumnCleaner(column_type, missing_codes, labels, ignore_case)


def mask_values(column: pd.Series, values: list[Hashable]) -> pd.Series:
    if not values or column.dtype.kind in "bmM":
        return column
    numbers = [value for value in values if isinstance(value, Real)]
    mask = column.isin(numbers if column.dtype.kind in "iuf" else [*values, *map(str, values)])
    return column.mask(mask) if mask.any() else column


def rank_labels(column: pd.Series) -> list[str]:
    """Return the labels from the most frequent down, with ties in alphabetical order."""
    counts = column.value_counts().to_dict()
    return sorted(counts, key=lambda label: (-counts[label], label))


def normalize_label(label: str, *, ignore_case: bool = True) -> str:
    label = " ".join(unicodedata.normalize("NFC", label).split())
    folded = label.casefold()
    return str(BOOLEANS.get(folded, folded)).casefold() if ignore_case else label


def group_spellings(labels: list[str], *, ignore_case: bool) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for label in labels:
        groups.setdefault(normalize_label(label, ignore_case=ignore_case), []).append(label)
    return groups


def _may_depend_on_case(variants: list[str]) -> bool:
    """Whether the variants are codes such as "Aa" and "aa", or "AaBb" and "AABB"."""
    distinct, key = group_spellings(variants, ignore_case=False), normalize_label(variants[0])
    is_short = len(key) <= 2 and key not in _SHORT_WORDS
    mixed_count = sum(bool(re.search("[a-z][A-Z]", label)) for label in distinct)
    return len(distinct) > 1 and (is_short or (len(key) <= 6 and mixed_count > 0))
