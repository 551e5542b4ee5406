import re

import numpy as np
import pandas as pd
import pytest

import coursekit as ck


def draw_column(low, high, codes):
    values = np.random.default_rng(1).integers(low, high + 1, 200 - len(codes))
    return np.r_[codes, values]


@pytest.mark.parametrize("target", ["v", "churn"])
@pytest.mark.parametrize(
    ("low", "high", "codes"),
    [
        (2, 1500, [-200] * 9),
        (-5, 45, [-200] * 9),
        (0, 50_000, [-999]),
        (2, 1500, [-200]),
        (-20, 30, [-99.9] * 2),
        (18, 90, [-1] * 4),
        (18, 90, [999]),
        (18, 90, [998, 998, 999, 999]),
        (1, 5, [9] * 12),
        (0, 1, [99] * 12),
        (0, 90, [1e20] * 2),
    ],
)
def test_sentinel_raises_until_declared(table, target, low, high, codes):
    table["v"], declared = draw_column(low, high, codes), {"v": sorted(set(codes))}
    with pytest.raises(ck.InputError, match=re.escape(f"missing={declared}")):
        ck.audit(table, target)
    result = ck.audit(table, target, missing=declared)
    assert (result.y if target == "v" else result.X["v"]).count() == len(table) - len(codes)
    assert len(ck.audit(table, target, keep="v", rare_classes="keep").y) == len(table)


@pytest.mark.parametrize(
    ("low", "high", "values"),
    [
        (0, 40, [-1] * 5),
        (1, 800, [-1] * 120),
        (-190, 3000, [-200] * 3),
        (1, 80, [99] * 4),
        (0, 5, [99]),
        (0, 0, [99_999, 99_999, *range(1000, 30_000, 2000)]),
        (1, 8, [9] * 20),
    ],
)
def test_plausible_extremes_are_kept(table, low, high, values):
    table["v"] = draw_column(low, high, values)
    pd.testing.assert_series_equal(ck.audit(table, "churn").X["v"], table["v"])


def test_codes_apply_to_new_rows(table):
    table["v"] = draw_column(18, 90, [-200] * 9)
    result = ck.audit(table, "churn", missing=[-200, "abs"])
    prepared = result.prepare(table.head(3).assign(v=["-200.0", "abs", "40"]))
    np.testing.assert_array_equal(prepared["v"], [np.nan, np.nan, 40])
    with pytest.raises(ck.InputError, match=re.escape("missing={'v': [-999]}")):
        result.prepare(table.head(1).assign(v=-999))
    with pytest.raises(ck.InputError, match=r"'v'.*'tall'"):
        result.prepare(table.head(1).assign(v="tall"))
