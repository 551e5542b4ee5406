import json
import pickle
from decimal import Decimal, localcontext
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import CubicSpline, make_smoothing_spline
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from coursekit import InputError, SmoothingSpline

R = json.loads((Path(__file__).parents[1] / "reference" / "spline.json").read_text())
DESIGNS = {
    "uniform": lambda rng, n: np.round(rng.uniform(size=n), 6),
    "skewed": lambda rng, n: np.round(rng.lognormal(0, 3, n), 4),
    "clustered": lambda rng, n: np.round(rng.normal(rng.choice([0, 5, 6], n), 0.01), 5),
    "outlier": lambda rng, n: np.r_[np.round(rng.uniform(size=n - 1), 5), 1e5],
    "offset": lambda rng, n: 1e15 + rng.integers(0, 10_000, n),
}


def make_sample(n=40, design="uniform"):
    rng = np.random.default_rng(n)
    x = DESIGNS[design](rng, n)
    return x, np.sin(8 * x.argsort().argsort() / n) + rng.normal(0, 0.4, n)


def solve_reinsch_high_precision(x, y, penalty):
    """Fitted values from the textbook five-band system, which floats cannot solve accurately."""
    knots, group, counts = np.unique(x, return_inverse=True, return_counts=True)
    exact = np.vectorize(lambda value: Decimal(float(value)), otypes=[object])
    with localcontext(prec=90):
        means, v = exact(np.bincount(group, y)) / exact(counts), Decimal(penalty) / exact(counts)
        h = np.diff(exact(knots))
        a, c = 1 / h[:-1], 1 / h[1:]
        b = -a - c
        bands = [
            (h[:-1] + h[1:]) / 3 + a * a * v[:-2] + b * b * v[1:-1] + c * c * v[2:],
            h[1:-1] / 6 + b[:-1] * a[1:] * v[1:-2] + c[:-1] * b[1:] * v[2:-1],
            c[:-2] * a[2:] * v[2:-2],
            np.diff(np.diff(means) / h),
        ]
        d0, d1, d2, curvatures = (np.r_[band, 0, 0] for band in bands)
        for i in range(len(a)):
            p, q = d1[i] / d0[i], d2[i] / d0[i]
            d0[i + 1 : i + 3] -= [p * d1[i], q * d2[i]]
            d1[i + 1] -= p * d2[i]
            curvatures[i + 1 : i + 3] -= [p * curvatures[i], q * curvatures[i]]
        for i in reversed(range(len(a))):
            curvatures[i] = (
                curvatures[i] - d1[i] * curvatures[i + 1] - d2[i] * curvatures[i + 2]
            ) / d0[i]
        jumps = np.diff(np.r_[0, np.diff(np.r_[0, curvatures[:-1]]) / h, 0])
        return (means - v * jumps).astype(float)[group]


@pytest.mark.parametrize("name", R)
def test_agrees_with_r(name):
    case = R[name]
    for fit in case["fits"]:
        spline = SmoothingSpline(fit["df"]).fit(case["x"], case["y"])
        errors = abs(spline.predict(case["at"]) - fit["predicted"]) / np.std(case["y"])
        # The first two points lie outside the data, where a high df magnifies slope errors.
        assert errors[0 if fit["df"] <= 25 else 2 :].max() < 1e-3
        assert spline.leverage_.sum() == pytest.approx(fit["df"])
        assert spline.lambda_ == pytest.approx(fit["lambda"], rel=5e-3)


@pytest.mark.parametrize("name", R)
def test_extrapolation_matches_high_precision_where_r_deviates(name):
    x, y, outside = (np.array(R[name][key], float) for key in ("x", "y", "at"))
    knots, rows = np.unique(x.round(9), return_index=True)
    ends, outside = knots[[0, -1]], outside[:2]
    for fit in R[name]["fits"]:
        spline = SmoothingSpline(fit["df"]).fit(x, y)
        fitted = solve_reinsch_high_precision(x.round(9), y, spline.lambda_)[rows]
        curve = CubicSpline(knots, fitted, bc_type="natural")
        exact = curve(ends) + (outside - ends) * curve(ends, 1)
        error, r_error = (
            abs([spline.predict(outside), fit["predicted"][:2]] - exact).max(axis=1) / y.std()
        )
        assert error < (1e-5 if r_error > 1e-3 else 2e-4)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(("n", "tolerance"), [(60, 1e-7), (1500, 1e-4)])
def test_agrees_with_high_precision_from_line_to_interpolation(design, n, tolerance):
    x, y = make_sample(n, design)
    distinct = len(np.unique(x))
    midpoints = (x[:10] + x[1:11]) / 2
    for df in [2.001, 3, 20, 0.6 * distinct, distinct - 0.5, distinct]:
        spline = SmoothingSpline(df).fit(x, y)
        assert spline.leverage_.sum() == pytest.approx(df)
        assert_allclose(
            spline.predict(x), solve_reinsch_high_precision(x, y, spline.lambda_), atol=tolerance
        )
        assert_allclose(spline.smoother_matrix(midpoints) @ y, spline.predict(midpoints), atol=1e-7)


def test_knots_grow_with_df_on_large_data():
    x, y = make_sample(12_000)
    spline = SmoothingSpline(40).fit(x, y)
    assert_allclose(
        spline.predict(x), solve_reinsch_high_precision(x, y, spline.lambda_), atol=1e-4
    )


@pytest.mark.parametrize("n", [2, 3, 40, 3000])
def test_two_df_is_the_least_squares_line(n):
    x, y = make_sample(n)
    spline, grid = SmoothingSpline(2).fit(x, y), np.linspace(-1, 2, 9)
    assert_allclose(spline.predict(grid), np.polyval(np.polyfit(x, y, 1), grid), atol=1e-10)
    assert spline.lambda_ == np.inf


def test_extrapolates_along_the_end_tangents():
    x, y = make_sample()
    spline = SmoothingSpline(8).fit(x, y)
    curve = make_smoothing_spline(np.sort(x), y[x.argsort()], lam=spline.lambda_)
    for end, steps in [(x.min(), -np.arange(4)), (x.max(), np.arange(4))]:
        assert_allclose(spline.predict(end + steps), curve(end) + steps * curve(end, 1), rtol=1e-6)


@pytest.mark.parametrize("n", [40, 1200])
def test_leverage_gives_leave_one_out_residuals(n):
    x, y = make_sample(n)
    x[1] = x[0]
    spline = SmoothingSpline(7).fit(x, y)
    assert_allclose(np.diag(spline.smoother_matrix()), spline.leverage_)
    loo_residuals = (y - spline.predict(x)) / (1 - spline.leverage_)
    for row in (0, 1):
        # Row 1 - row has the same x, so its fitted value is the prediction for the row left out.
        fitted = solve_reinsch_high_precision(np.delete(x, row), np.delete(y, row), spline.lambda_)
        assert loo_residuals[row] == pytest.approx(y[row] - fitted[0], abs=1e-5)


def test_accepted_input_types():
    x, y = make_sample()
    inputs = [x, list(x), x[:, None], pd.Series(x, name="t"), pd.DataFrame({"t": x})]
    inputs += [pl.Series("t", x), pl.DataFrame({"t": x}), [Decimal(value) for value in x]]
    expected = SmoothingSpline().fit(x, y).predict(x)
    assert SmoothingSpline().fit(x, y).predict(x[0]) == expected[:1]
    for train in inputs:
        spline = SmoothingSpline().fit(train, y[:, None])
        for new in inputs:
            assert_allclose(spline.predict(new), expected)


def test_supports_pipeline_grid_search_and_pickle():
    x, y = make_sample(80)
    frame = pd.DataFrame({"t": x})
    pipeline = make_pipeline(StandardScaler(), SmoothingSpline())
    search = GridSearchCV(pipeline, {"smoothingspline__df": [2, 7, 55]}).fit(frame, y)
    restored = pickle.loads(pickle.dumps(search))
    assert_allclose(restored.predict(frame), SmoothingSpline(7).fit(x, y).predict(x), atol=1e-8)


@pytest.mark.parametrize("df", [1, 1.99, 4.01, -3, np.nan, np.inf, "3", None, [3], True])
def test_invalid_df_error_states_range(df):
    with pytest.raises(InputError, match=r"from 2 .* to 4 "):
        SmoothingSpline(df).fit([0.3, 0.1 + 0.2, 1, 2, 3], [1, 2, 3, 4, 5])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones((3, 2)), [1, 2, 3]), "one column"),
        (([], []), "empty"),
        (([1, 1, 1], [1, 2, 3]), "2 distinct x"),
        (([1, 2, np.nan], [1, 2, 3]), "1 missing value"),
        (([1, 2, 3], [1, np.inf, 3]), "infinite"),
        ((["a", "b", "c"], [1, 2, 3]), "must hold numbers"),
        (([1, 2, 3], [1, 2]), "numbers of rows differ"),
        ((pd.Series([1, 2, 3]), pd.Series([1, 2, 3], index=[2, 1, 0])), "different indexes"),
    ],
)
def test_invalid_input_raises_input_error(arguments, message):
    with pytest.raises(InputError, match=message):
        SmoothingSpline(2).fit(*arguments)


def test_predict_rejects_unfitted_model_and_unknown_column():
    frame = pd.DataFrame({"temp": [1, 2, 3], "wind": [3, 1, 2]})
    with pytest.raises(NotFittedError):
        SmoothingSpline().predict([1])
    with pytest.raises(InputError, match="'temp'"):
        SmoothingSpline(2).fit(frame[["temp"]], [1, 2, 3]).predict(frame[["wind"]])
