import json
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm

import coursekit as ck

ROOT = Path(__file__).parents[2]
x, y = [1, 2, 3, 4, 5], [1, 3, 2, 5, 4]


def make_polynomial_designs(values, degrees):
    return {d: np.asarray(values, float)[:, None] ** np.arange(1, d + 1) for d in degrees}


def test_aic_convention_matches_r_and_is_displayed():
    result = ck.criteria(x, y)
    assert result.table["aic"].item() == pytest.approx(18.547, abs=5e-4)
    assert sm.OLS(y, sm.add_constant(x)).fit().aic == pytest.approx(16.547, abs=5e-4)
    for text in (repr(result), result._repr_html_()):
        assert "as in R" in text and "18.547" in text


def test_list_of_designs_is_rejected():
    with pytest.raises(ck.InputError, match="dict of name"):
        ck.criteria(list(make_polynomial_designs(x, [1, 2]).values()), y)


@pytest.mark.parametrize("seed", range(5))
def test_agrees_with_statsmodels(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(25, 5)) * 10.0 ** rng.integers(-3, 4, size=5)
    target = X[:, 0] / X[:, 0].std() + rng.normal(size=25)
    result = ck.criteria({p: X[:, :p] for p in range(6)}, target)
    fits = [sm.OLS(target, np.c_[np.ones(25), X[:, :p]]).fit() for p in range(6)]
    for key in ("aic", "aicc", "bic"):
        expected = [fit.info_criteria(key, dk_params=1) for fit in fits]
        assert result.table[key].to_numpy() == pytest.approx(expected)
        assert result.best[key] == np.argmin(expected)
    cp = [(fit.ssr + 2 * len(fit.params) * fits[-1].scale) / 25 for fit in fits]
    assert result.table["cp"].to_numpy() == pytest.approx(cp)


def test_raw_powers_agree_with_orthogonal_polynomials_in_r():
    ozone = pd.read_csv(ROOT / "data/la_ozone.csv")
    reference = json.loads((ROOT / "tests/reference/risk.json").read_text())
    expected = pd.DataFrame(reference["polynomials"])
    table = ck.criteria(make_polynomial_designs(ozone["temp"], range(1, 11)), ozone["O3"]).table
    np.testing.assert_allclose(table[expected.columns], expected, rtol=1e-7)


def test_lecture_cp_and_aicc():
    row = ck.criteria(x, y, noise_variance=2).table.iloc[0]
    assert row["cp"] == pytest.approx(0.72 + 2 * 2 / 5 * 2)
    assert row["aicc"] / 5 - np.log(2 * np.pi) == pytest.approx(np.log(0.72) + 7 / 1)


@pytest.mark.parametrize("bounds", [(0, 1), (-1, 1), (1, 11), (25, 95)])
def test_saturated_model_is_never_best(bounds):
    target = np.random.default_rng(0).normal(size=11)
    result = ck.criteria(make_polynomial_designs(np.linspace(*bounds, 11), range(11)), target)
    assert result.table["d"].tolist() == list(range(1, 12))
    assert result.table.loc[10, "r2"] == 1
    assert result.table.loc[10, ["aic", "aicc", "bic"]].isna().all()
    assert result.table["aicc"].notna().tolist() == [True] * 8 + [False] * 3
    assert 10 not in result.best.values()
    assert result.noise_variance == pytest.approx(11 * result.table.loc[9, "mse"])
    assert all(word in repr(result) for word in ("saturated", "undefined", "imprecise"))


def test_best_is_none_when_all_models_are_saturated():
    assert set(ck.criteria(make_polynomial_designs(x, [4, 6]), y).best.values()) == {None}


def test_collinear_columns_count_once():
    padded = np.c_[x, np.multiply(x, 0.1) + 1e6, np.full(5, 0.1), np.zeros(5)]
    result = ck.criteria({"plain": x, "padded": padded}, y)
    np.testing.assert_allclose(result.table.loc["padded"], result.table.loc["plain"], rtol=1e-7)
    assert "'padded' has collinear" in repr(result)


def test_text_column_null_model_and_html_escaping():
    result = ck.criteria({"<b>x</b>": None, "groups": pd.Series(list("aabbb"))}, np.c_[y])
    assert result.table["d"].tolist() == [1, 2]
    assert result.table["mse"].tolist() == pytest.approx([2, (2 + 14 / 3) / 5])
    assert "<b>" not in result._repr_html_()


@pytest.mark.parametrize(
    "design",
    [
        pl.DataFrame({"x": x, "group": list("aabbb")}),
        pl.DataFrame({"x": [Decimal(v) for v in x], "group": [True] * 2 + [False] * 3}),
        pd.DataFrame({"x": [Decimal(v) for v in x], "group": pd.Categorical([7, 7, 3, 3, 3])}),
        pd.DataFrame({"x": [f"{v},5" for v in x], "group": ["VRAI"] * 2 + ["FAUX"] * 3}),
        list(zip(x, "aabbb", strict=True)),
        np.array(list(zip(x, "aabbb", strict=True)), dtype=object),
    ],
)
def test_column_types_are_inferred(design):
    expected = ck.criteria(np.c_[x, [0, 0, 1, 1, 1]], y).table
    pd.testing.assert_frame_equal(ck.criteria(design, pl.Series(y)).table, expected)
    assert ck.stepwise(design, y, direction="backward").steps["d"][0] == 3


@pytest.mark.parametrize(
    ("designs", "target", "message"),
    [
        ({}, y, "designs is empty"),
        (y, {"a": x}, "y must be a list"),
        (x, x, "exactly"),
        (x, [2] * 5, "constant"),
        (x, list("abcde"), "must hold numbers"),
        ({"a": x[:4]}, y, "rows differ"),
        ({"a": [1, 2, np.nan, 4, 5]}, y, r"designs\['a'\] has 1 missing"),
        (pd.Series(list("abcde")), y, "is text"),
        (pd.Series(pd.date_range("2024", periods=5)), y, "must hold numbers"),
        (pd.Series(x), pd.Series(y, index=x), "different indexes"),
    ],
)
def test_invalid_input_raises_input_error(designs, target, message):
    with pytest.raises(ck.InputError, match=message):
        ck.criteria(designs, target)
