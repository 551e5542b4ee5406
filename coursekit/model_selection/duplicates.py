"""Detection of test rows that are copies of training rows."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._typing import Split
from .data import ResamplingData


def measure_duplicates(data: ResamplingData, splits: list[Split]) -> tuple[float, bool]:
    """Return the share of test rows that equal a training row, and whether it exceeds chance."""
    rng, X = np.random.default_rng(0), data.X
    if hasattr(X, "tocsr"):
        # Two random projections identify a sparse row without densifying it.
        X = X.sorted_indices() @ rng.random((X.shape[1], 2))
    frame = pd.DataFrame(X)
    columns = [column for _, column in frame.items()] + [pd.Series(data.y)]
    # Cells of an object column may be unhashable.
    codes = [pd.factorize(c.map(repr) if c.dtype == object else c)[0] for c in columns]
    weights = rng.integers(2**63, size=len(codes))
    row_hashes = weights @ np.array(codes)
    if (share := _compute_copy_share(row_hashes, splits)) < 0.25:
        return share, False
    counts = np.unique_counts(row_hashes).counts
    is_tiled = len(counts) >= 20 and np.gcd.reduce(counts) > 1
    # Coincidences in a coarse table survive a permutation of its finest column; copies do not.
    finest = np.argmin([np.square(np.unique_counts(code).counts).sum() for code in codes])
    permuted = row_hashes + (rng.permutation(codes[finest]) - codes[finest]) * weights[finest]
    excess_share = share - _compute_copy_share(permuted, splits)
    return share, bool(is_tiled or excess_share > max(share / 2, 0.25))


def _compute_copy_share(row_hashes: NDArray[np.int64], splits: list[Split]) -> float:
    row_ids = pd.factorize(row_hashes)[0]
    return float(np.mean([np.isin(row_ids[test], row_ids[train]).mean() for train, test in splits]))
