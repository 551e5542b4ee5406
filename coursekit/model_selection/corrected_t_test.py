"""Nadeau and Bengio's paired t-test for results on overlapping splits."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats
lazy from statsmodels.stats.multitest import multipletests

from .._errors import InputError, require_choice


def compute_corrected_t_tests(
    results: pd.DataFrame, test_to_train_ratio: float, against: str | None = None
) -> pd.DataFrame:
    """Test each pair of columns, or each column against one, with Holm's adjustment."""
    n_splits, n_methods = results.shape
    if n_splits < 2 or n_methods < 2:
        raise InputError(
            f"A test needs at least two methods and two splits; got {n_methods} and {n_splits}."
        )
    if against is None:
        pairs = list(combinations(results.columns, 2))
        index: pd.Index = pd.MultiIndex.from_tuples(pairs, names=["first", "second"])
    else:
        require_choice(against, results.columns, "against")
        index = results.columns.drop(against).rename("method")
        pairs = [(name, against) for name in index]
    values = np.array([[results[name] for name in pair] for pair in pairs], dtype=float)
    differences = values[:, 0] - values[:, 1]
    mean, std = differences.mean(axis=1), differences.std(axis=1, ddof=1)
    # Differences that are equal up to rounding give no estimate of their variance.
    tolerance = 1e-12 * np.abs(values).max(axis=(1, 2))
    # The training sets overlap, so the variance does not tend to 0 with more splits.
    se = np.where(std > tolerance, std, np.nan) * np.sqrt(1 / n_splits + test_to_train_ratio)
    t = np.where(np.abs(differences).max(axis=1) > tolerance, mean / se, 0)
    p_value = 2 * stats.t.sf(np.abs(t), n_splits - 1)
    p_holm = multipletests(np.nan_to_num(p_value, nan=1), method="holm")[1]
    margin = stats.t.ppf(0.975, n_splits - 1) * se
    columns = {"difference": mean, "low": mean - margin, "high": mean + margin, "t": t}
    p_values = {"p_value": p_value, "p_holm": np.where(np.isnan(t), np.nan, p_holm)}
    return pd.DataFrame(columns | p_values, index=index)
