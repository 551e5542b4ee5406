"""Find the rows of a table that are not observations: totals, means and footnotes."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .number_parsing import is_word

TOTAL_LABEL = r"((grand|sub|sous)[ -]?)?(totals?|totaux|somme|sum|ensemble)([ :(].*)?|.* total"
_MEAN_LABEL = r"(moyennes?|mean|average)([ :(].*)?"
_NOTE_LABEL = re.compile(r"(sources?|(foot)?notes?|champ|lecture|remarques?|nb)\b.{0,12}:", re.I)
_NOTE_MARK = re.compile(r"[*†#©`¹²³]|[(\[]\w[)\]]|\d[.)] |.*: ")
_MAX_NOTE_ROWS = 50


def find_total_rows(frame: pd.DataFrame) -> NDArray[np.bool_]:
    """Flag the rows that aggregate the others in the numeric columns, whatever the row order."""
    numeric = frame.select_dtypes("number", exclude="timedelta")
    numbers = numeric.to_numpy(float, copy=True, na_value=np.nan)
    mask = np.zeros(len(frame), bool)
    if len(frame) < 3 or not numbers.size:
        return mask
    known = np.isfinite(numbers)
    numbers[~known] = 0
    labels = frame.select_dtypes(["str", "object", "category"]).iloc[:, :1].astype("str")
    rows = _find_labelled_rows(labels, f"({TOTAL_LABEL}|{_MEAN_LABEL})")
    totals = rows[_find_labelled_rows(labels.iloc[rows], TOTAL_LABEL)]
    means = np.setdiff1d(rows, totals)
    # A label that recurs, such as "moyenne" for a size, is a category.
    means = means if len(means) == 1 else means[:0]
    labelled = np.union1d(totals, means)
    all_sums = numbers.sum(axis=0)
    sums = all_sums - numbers[labelled].sum(axis=0)
    averages = sums / np.maximum(known.sum(axis=0) - known[labelled].sum(axis=0), 1)

    # With a label, 1% allows for rounded or suppressed cells.
    mask[totals] = _match_aggregate(numbers[totals], sums, 0.01).any(axis=1)
    match_counts = _match_aggregate(numbers[means], averages, 0.01).sum(axis=1)
    mask[means] = 2 * match_counts > known[means].sum(axis=1)
    subtotals = totals[~mask[totals]]
    # In a long table, "Total" is one more level of a column, and leaves no cell empty.
    if len(subtotals) > 1 and frame.iloc[subtotals].isna().any(axis=1).all():
        mask[subtotals] = _match_aggregate(numbers[subtotals].sum(axis=0), sums, 1e-4).any()
    if mask[totals].any():
        return mask

    # Without a label, the sums must be too many or too long to match by chance.
    matches = _match_aggregate(numbers, (all_sums - numbers[mask].sum(axis=0)) / 2, 1e-5)
    for column in np.flatnonzero(matches.any(axis=0)):
        # Signed values have a small sum, which an ordinary row may equal.
        magnitudes, factor = np.abs(numbers[:, column]), 1 + (numbers[:, column].min() < 0)
        matches[:, column] &= magnitudes > factor * np.partition(magnitudes, -2)[-2]
    for index in np.flatnonzero(matches.any(axis=1)):
        term_count = sum(len(np.unique(column)) - 1 for column in numbers.T[matches[index]])
        mask[index] |= term_count >= 10 and 3 * matches[index].sum() >= known[index].sum()
    return mask


def count_note_rows(frame: pd.DataFrame, blank_index: int | None = None) -> int:
    """Count the footnotes that end `frame`. `blank_index` is the row that follows a blank line."""
    tail = [[cell for cell in row if pd.notna(cell)] for row in frame[-_MAX_NOTE_ROWS:].to_numpy()]
    start = len(tail)
    while start and (len(tail[start - 1]) <= 1 or _NOTE_LABEL.match(str(tail[start - 1][0]))):
        start -= 1
    offset = len(frame) - len(tail)
    for index, cells in enumerate(tail[start:] if start else [], start=offset + start):
        if not (cells and isinstance(text := cells[0], str) and is_word(text)):
            continue
        # A lone name is an observation with missing values, unless it is unlike its column.
        column = frame.iloc[: offset + start, frame.iloc[index].notna().argmax()]
        others = [str(cell) for cell in column[-200:].dropna()]
        is_sentence = text.count(" ") >= 3 and len(text) > 2 * max(map(len, others), default=99)
        is_marked = _NOTE_MARK.match(text) and not any(map(_NOTE_MARK.match, others))
        is_unlike = is_sentence or is_marked or (others and not any(map(is_word, others)))
        if index == blank_index or _NOTE_LABEL.match(text) or is_unlike:
            return len(frame) - index
    return 0


def _find_labelled_rows(labels: pd.DataFrame, pattern: str) -> NDArray[np.intp]:
    masks = [column.str.fullmatch(pattern, case=False) for _, column in labels.items()]
    return np.flatnonzero(np.any(masks, axis=0))


def _match_aggregate(
    values: NDArray[np.float64], aggregates: NDArray[np.float64], tolerance: float
) -> NDArray[np.bool_]:
    margin = tolerance * np.abs(aggregates)
    return (values > aggregates - margin) & (values < aggregates + margin)
