import pickle
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

from coursekit import InputError, SmoothingSpline, bias_variance

x = np.random.default_rng(0).uniform(0, 6, 30)
FRAME = pd.DataFrame({"t": x})
GRID = np.r_[np.linspace(-1, 7, 11), x[:2]]


def run_decomposition(estimator=None, X=x, truth=np.sin, **options):
    model = SmoothingSpline() if estimator is None else estimator
    return bias_variance(model, X, truth, **{"noise_sd": 0.5, **options})


def draw_design(rng):
    return rng.uniform(0, 6, 30)


@pytest.mark.parametrize("method", ["exact", "simulation"])
def test_noise_is_not_reported_as_bias(method):
    result = run_decomposition(LinearRegression(), truth=lambda x: 2 * x, noise_sd=1, method=method)
    assert 0 <= result.bias2 < 0.003
    assert result.noise == 1
    assert result.variance == pytest.approx(2 / 30, rel=1e-9 if method == "exact" else 0.25)
    assert result.total == pytest.approx(result.bias2 + result.variance + 1)
    assert (result.method, result.best) == (method, None)


@pytest.mark.parametrize(
    "model",
    [
        SmoothingSpline(2),
        SmoothingSpline(6.5),
        SmoothingSpline(30),
        LinearRegression(fit_intercept=False),
        KNeighborsRegressor(4),
        KNeighborsRegressor(4, weights="distance"),
        make_pipeline(Ridge(3)),
        make_pipeline(PolynomialFeatures(4), StandardScaler(), Ridge(0.1)),
        make_pipeline(StandardScaler(), SmoothingSpline(6)),
    ],
    ids=str,
)
def test_exact_moments_match_explicit_smoother_matrix(model):
    S = np.array([clone(model).fit(x[:, None], y).predict(GRID[:, None]) for y in np.eye(30)]).T
    result = run_decomposition(model, X_test=GRID)
    assert result.method == "exact"
    assert result.variance == pytest.approx(0.25 * (S**2).sum(axis=1).mean())
    assert result.bias2 == pytest.approx(np.mean((S @ np.sin(x) - np.sin(GRID)) ** 2))


@pytest.mark.parametrize(
    "X", [x, draw_design, np.round(x, 1), np.r_[x, x + 2e-5], np.linspace(0, 6, 1500)]
)
def test_shared_basis_matches_separate_fits(X):
    dfs, options = [9, 2, 4.5], {"X_test": GRID, "method": "simulation", "n_repeats": 12}
    shared = run_decomposition(X=X, vary={"df": dfs}, **options)
    separate = run_decomposition(
        make_pipeline(SmoothingSpline()), X, vary={"smoothingspline__df": dfs}, **options
    )
    assert_allclose(shared.table, separate.table, atol=1e-7)
    assert list(shared.total.index) == dfs
    assert shared.best == shared.total.idxmin()


@pytest.mark.parametrize("X", [np.array([0.0, 1]), np.r_[np.arange(6) * 1e-5, 1:6, 1e6]])
def test_interpolation_variance_equals_noise_without_spectral_basis(X):
    result = run_decomposition(SmoothingSpline(len(X)), X)
    assert (result.bias2, result.variance) == pytest.approx((0, 0.25))


def test_simulated_bias_excludes_sampling_variance():
    options = {"truth": lambda x: 2 * x + np.sin(3 * x), "noise_sd": 2}
    exact = run_decomposition(SmoothingSpline(6), **options)
    runs = [
        run_decomposition(
            SmoothingSpline(6), method="simulation", n_repeats=4, random_state=seed, **options
        )
        for seed in range(200)
    ]
    assert exact.variance / 4 > 0.12
    assert np.mean([run.bias2 for run in runs]) == pytest.approx(exact.bias2, abs=0.04)


def test_random_design_increases_variance():
    # The mean of 30 values of x + noise, with x uniform on [0, 6].
    result = run_decomposition(
        DummyRegressor(), draw_design, lambda x: x, X_test=[3, 5], n_repeats=400
    )
    assert result.variance == pytest.approx((3 + 0.25) / 30, rel=0.25)
    assert result.bias2 == pytest.approx(2, abs=0.15)


@pytest.mark.parametrize(
    ("model", "vary"),
    [
        (LinearRegression(positive=True), None),
        (Ridge(), {"positive": [False, True]}),
        (make_pipeline(SelectKBest(f_regression, k=1), Ridge()), None),
        (
            make_pipeline(make_column_transformer((SelectKBest(f_regression, k=1), [0])), Ridge()),
            None,
        ),
        (DecisionTreeRegressor(), None),
    ],
)
def test_other_estimators_are_simulated(model, vary):
    assert run_decomposition(model, vary=vary, n_repeats=3).method == "simulation"
    with pytest.raises(InputError, match="linear smoother"):
        run_decomposition(model, vary=vary, method="exact")


def test_unseeded_estimators_vary_by_repeat_and_reproducibly():
    options = {"noise_sd": 0, "X_test": GRID, "n_repeats": 8}
    first = run_decomposition(ExtraTreeRegressor(), **options)
    assert first.variance > 0
    assert run_decomposition(ExtraTreeRegressor(random_state=1), **options).variance == 0
    assert (
        run_decomposition(ExtraTreeRegressor(), random_state=1, **options).variance
        != first.variance
    )
    with parallel_config("threading"):
        assert run_decomposition(ExtraTreeRegressor(), n_jobs=2, **options).table.equals(
            first.table
        )


@pytest.mark.parametrize("method", ["exact", "simulation"])
def test_pipeline_selects_columns_by_name(method):
    frame = pd.DataFrame({"town": "Pau", "t": x})
    model = make_pipeline(make_column_transformer(("passthrough", ["t"])), SmoothingSpline())
    result = run_decomposition(model, frame, lambda X: np.sin(X["t"]), method=method, n_repeats=5)
    assert_allclose(result.table, run_decomposition(method=method, n_repeats=5).table, atol=1e-8)


@pytest.mark.parametrize("method", ["exact", "simulation"])
@pytest.mark.parametrize(
    ("X", "X_test"), [(FRAME, GRID), (FRAME, pd.Series(GRID)), (x, pd.Series(GRID, name="t"))]
)
def test_unnamed_columns_match_by_position(X, X_test, method):
    options = {"method": method, "n_repeats": 3}
    expected = run_decomposition(Ridge(), X_test=GRID, **options)
    assert_allclose(run_decomposition(Ridge(), X, X_test=X_test, **options).table, expected.table)


def test_memory_is_linear_in_n_and_the_result_pickles():
    tracemalloc.start()
    result = run_decomposition(X=np.linspace(0, 6, 20_000), vary={"df": [2, 10]})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # The smoother matrix would take 3,200 MB.
    assert pickle.loads(pickle.dumps(result)).table.equals(result.table)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimator": x}, "comes before the data"),
        ({"estimator": SmoothingSpline}, "Pass an instance"),
        ({"estimator": LogisticRegression()}, "must be a regressor"),
        ({"truth": np.sin(x)}, "must be the function"),
        ({"X": np.sin, "truth": x}, "come after X"),
        ({"truth": lambda x: x[:3]}, r"X has 30, truth\(X\) has 3"),
        ({"truth": lambda x: x * np.nan}, "missing"),
        ({"X": ["a", "b"]}, "must hold numbers"),
        ({"X": []}, "empty"),
        ({"X": draw_design}, "X_test"),
        ({"X": draw_design, "X_test": GRID, "method": "exact"}, "fixed X"),
        ({"X_test": np.ones((3, 2)), "truth": lambda X: 0}, "columns of X"),
        ({"X": lambda: x, "X_test": GRID}, "takes a NumPy generator"),
        ({"X": np.random.rand, "X_test": GRID}, "takes a NumPy generator"),
        ({"truth": lambda x: 1 if x > 0 else 0}, "must be vectorised"),
        ({"truth": lambda X: X[:, 0]}, "ndarray of 30 rows"),
        ({"X": FRAME, "truth": lambda X: X[:, 0]}, "DataFrame of 30 rows"),
        ({"X": FRAME, "truth": lambda X: X["t"].sort_values()}, "different indexes"),
        ({"X": FRAME, "X_test": FRAME.add_prefix("other")}, "columns of X"),
        ({"n_jobs": 0}, "-1 for all"),
        ({"n_jobs": "2"}, "-1 for all"),
        ({"noise_sd": -1}, "noise_sd"),
        ({"n_repeats": 1}, "n_repeats"),
        ({"random_state": "a"}, "random_state"),
        ({"method": "simulate"}, "Did you mean 'simulation'"),
        ({"vary": [2, 3]}, "one parameter"),
        ({"vary": {"df": 3}}, "one parameter"),
        ({"vary": {"df": []}}, "one parameter"),
        ({"vary": {"dof": [3]}}, "Choose from 'df'"),
        ({"vary": {"df": [3, 31]}}, "to 30"),
    ],
)
def test_invalid_input_raises_input_error(options, message):
    with pytest.raises(InputError, match=message):
        run_decomposition(**options)


@pytest.mark.parametrize("method", ["exact", "simulation"])
def test_polars_and_decimal_designs_match_floats(method):
    decimals, options = [Decimal(value) for value in x], {"method": method, "n_repeats": 3}
    for model in (SmoothingSpline(), Ridge()):
        expected = run_decomposition(model, **options).table
        for X in (decimals, pd.Series(decimals), pl.Series(x), pl.DataFrame({"t": x})):
            assert_allclose(run_decomposition(model, X, **options).table, expected)


@pytest.mark.parametrize("make_state", [np.random.default_rng, np.random.RandomState])
def test_random_state_accepts_generators(make_state):
    first, same = (
        run_decomposition(method="simulation", random_state=make_state(0)) for _ in range(2)
    )
    assert first.table.equals(same.table)
