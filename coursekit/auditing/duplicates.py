"""Tell copies of a row from distinct observations that coincide."""

import math
from collections.abc import Hashable

import numpy as np
import pandas as pd

from .._typing import IndexArray
from .findings import AuditLog, format_row_count

# Keeping a smaller share of repeated rows hardly changes an estimated risk.
_NEGLIGIBLE_SHARE = 0.05


def drop_copies(
    table: pd.DataFrame, unusable: list[Hashable], choice: str | None, log: AuditLog
) -> pd.DataFrame:
    """Drop the rows that are certainly copies. `unusable` names identifiers, dates and the like."""
    usable = table.drop(columns=unusable)
    repeated = usable.duplicated()
    copies = repeated & (choice == "drop")
    if choice is None and repeated.any():
        identical = table.duplicated()
        keys = table[unusable].loc[:, table[unusable].nunique() >= 0.9 * (~identical).sum()]
        copies = identical & keys.notna().any(axis=1)
        certain, ambiguous = _classify_repeats(usable[~copies], identical[~copies])
        copies |= certain.reindex(table.index, fill_value=False)
        if ambiguous.mean() > _NEGLIGIBLE_SHARE:
            log.add_question(
                f"{format_row_count(ambiguous.sum())} repeat an earlier one",
                "Pass duplicates='drop' if they are copies, or duplicates='keep' if they are "
                "distinct observations.",
            )
    kept = "kept, as asked" if choice else "kept; pass duplicates='drop' if they are copies"
    for mask, done in [(copies, "rows left out"), (repeated & ~copies, kept)]:
        if mask.any():
            found = f"{format_row_count(mask.sum())} equal to an earlier one"
            log.add_finding("duplicates", "", found, done)
    return table[~copies]


def _classify_repeats(table: pd.DataFrame, identical: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Return the masks of certain copies and of possible ones.

    `identical` flags the rows that repeat an earlier one in the unusable columns too.
    """
    codes = np.array([pd.factorize(c, sort=True)[0] for _, c in table.items()])
    weights = np.random.default_rng(0).integers(2**63, size=len(codes))
    _, inverse, sizes = np.unique(weights @ codes, return_inverse=True, return_counts=True)
    # A row far more frequent than the others is a default state, such as an unused account.
    is_typical = sizes[inverse] <= 4 * np.median(sizes)
    precise = table.loc[:, table.nunique() > max(20, len(sizes) / 10)]
    is_precise = (precise.notna() & ~precise.isin([0])).any(axis=1)
    chance_share = _estimate_chance_share(codes[:, is_typical], weights)
    certain = identical & is_precise & is_typical & (chance_share < 0.02)
    is_suspect = (identical | is_precise).where(is_typical, identical & is_precise)
    return certain, table.duplicated() & is_suspect & ~certain & (chance_share < 1 / 3)


def _estimate_chance_share(codes: IndexArray, weights: IndexArray) -> float:
    """Estimate the share of the pairs of equal rows that are coincidences.

    `codes` has shape (n_columns, n_rows), and `weights @ codes` hashes the rows modulo 2**64.
    Dependent columns coincide more often than independent ones. The pairs of rows that differ in
    one column, by any amount or by one step, show how much more.
    """
    hashes = weights @ codes
    pair_count, total_count = _count_equal_pairs(hashes), math.comb(len(hashes), 2)
    equal_counts = np.array([_count_equal_pairs(column) for column in codes])
    estimates = [float(total_count * np.prod(equal_counts / total_count))]
    for column, weight, equal_count in zip(codes, weights, equal_counts.tolist(), strict=True):
        near_count = _count_equal_pairs(hashes - weight * column) - pair_count
        odds = (equal_count - pair_count) / max(total_count - equal_count, 1)
        adjacent_count = _count_equal_pairs(np.r_[hashes, hashes + weight]) - 2 * pair_count
        estimates += [near_count * odds, min(adjacent_count / 2, equal_count - pair_count)]
    return max(estimates) / max(pair_count, 1)


def _count_equal_pairs(values: IndexArray) -> int:
    counts = np.unique_counts(values).counts
    return int(counts @ (counts - 1)) // 2
