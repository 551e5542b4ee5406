"""Detect sentinels: numbers such as -999 that stand for a missing value."""

import re

import numpy as np
import pandas as pd

# Such as 999, -99.9, 998, 88, the limits of 16-bit integers, -1, -200 and 1e+20.
_SENTINEL = re.compile(
    r"-?(9|9+[6-9]|77+|88+|3276[78]|65535)(\.9+)?|-1|-\d0+|.*e\+(1[5-9]|[2-9]\d+)"
)


def find_sentinels(column: pd.Series, *, is_target: bool) -> list[float]:
    """Return the extreme values of a numeric column that are evidently codes, sorted."""
    values, counts = np.unique(column.dropna().to_numpy(float), return_counts=True)
    candidates = [
        index
        for index in {*range(len(values))[:3], *range(len(values))[-3:]}
        if _SENTINEL.fullmatch(f"{values[index]:.10g}")
        or (index == 0 and values[0] < 0 and values[0] % 1 == 0 and counts[0] > 1)
    ]
    others = np.delete(values, candidates)
    if not candidates or len(others) < 2:
        return []
    quartiles = np.quantile(np.repeat(others, np.delete(counts, candidates)), [0.25, 0.75])
    spread = np.ptp(quartiles)
    sentinels = []
    for value, count in sorted(zip(values[candidates].tolist(), counts[candidates], strict=True)):
        distance = max(others[0] - value, value - others[-1])
        # A column that is mostly one value, such as capital gains, has a long tail.
        is_far = distance >= np.ptp(others) * (1 if spread else 10)
        is_far |= abs(value) >= 99 and count > 2 and distance > 3 * spread > 0
        # In a predictor, a code just below the range, such as -1 for "never", orders the rows.
        min_distance = max(5 * np.median(np.diff(others)), 0 if is_target else spread / 4)
        is_impossible = value < 0 <= others[0] and (distance > min_distance or value <= -99)
        # A single -1, 9 or 99 may be a real outlier.
        is_evident = count > 1 or value <= -99 or value >= (99 if is_target else 777)
        if (is_far or (is_impossible and len(others) > 10)) and is_evident:
            sentinels.append(int(value) if value % 1 == 0 and abs(value) < 1e15 else value)
    return sentinels
