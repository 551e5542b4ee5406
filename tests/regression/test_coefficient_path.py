import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Lasso, Ridge

import coursekit as ck

ROOT = Path(__file__).parents[2]
CORNERS = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])
HEIGHTS = np.array([-3, -1, 1, 3])


def load_table(name, target):
    frame = pd.read_csv(ROOT / f"data/{name}.csv")
    return frame.drop(columns=target), frame[target]


def assert_optimal(X, y, l1_ratio, tolerance):
    """The conditions that define the minimum, which need no other solver."""
    path = ck.coefficient_path(X, y, penalty="elastic net", l1_ratio=l1_ratio)
    X, lambdas, beta = np.asarray(X), path.lambdas[:, None], path.standardized.to_numpy()
    residuals = (
        np.asarray(y) - path.coefficients.to_numpy() @ X.T - path.intercepts.to_numpy()[:, None]
    )
    pull = 2 * residuals @ ((X - X.mean(axis=0)) / path.scales.to_numpy()) / lambdas
    pull = (pull - 2 * (1 - l1_ratio) * beta) / l1_ratio
    assert np.abs(pull).max() < 1 + tolerance
    used = np.abs(beta) > 1e-9
    np.testing.assert_allclose(pull[used], np.sign(beta[used]), atol=tolerance)


@pytest.mark.parametrize(
    ("penalty", "expected"),
    [("ridge", [1, 0.5]), ("lasso", [1.5, 0.5]), ("elastic net", [7 / 6, 0.5])],
)
def test_lambda_multiplies_a_penalty_added_to_the_sum_of_squares(penalty, expected):
    path = ck.coefficient_path(CORNERS, HEIGHTS, penalty=penalty, lambdas=4)
    assert path.coefficients.loc[4.0].to_dict() == pytest.approx(
        dict(zip(["x0", "x1"], expected, strict=True))
    )


@pytest.mark.parametrize("stored", json.loads((ROOT / "tests/reference/paths.json").read_text()))
def test_matches_glmnet(stored):
    X, y = load_table("la_ozone", "O3")
    path = ck.coefficient_path(
        X, y, penalty="elastic net", l1_ratio=stored["l1_ratio"], lambdas=stored["lambdas"]
    )
    ours = np.column_stack([path.intercepts, path.coefficients])
    np.testing.assert_allclose(ours, stored["intercept_and_coefficients"], rtol=1e-5)
    assert list(path.coefficients) == list(X)


def test_converts_to_scikit_learn():
    X, y = load_table("la_ozone", "O3")
    for penalty, model in [("ridge", Ridge(500)), ("lasso", Lasso(500 / 2 / len(y), tol=1e-12))]:
        path = ck.coefficient_path(X, y, penalty=penalty, lambdas=[500], standardize=False)
        np.testing.assert_allclose(path.coefficients.iloc[0], model.fit(X, y).coef_, rtol=1e-6)


@pytest.mark.parametrize("l1_ratio", [1, 0.99, 0.3])
def test_optimal_on_spectra(l1_ratio):
    X, y = load_table("meat_nir", "fat")
    assert_optimal(X[:40], y[:40], l1_ratio, 1e-5)


@pytest.mark.parametrize("l1_ratio", [1, 0.5])
def test_optimal_with_ties_copies_and_constant_columns(l1_ratio):
    rng = np.random.default_rng(0)
    for _ in range(40):
        n, p = rng.integers(4, 20), rng.integers(2, 30)
        X = rng.integers(2, size=(n, p)).astype(float)
        X = np.column_stack([X, X[:, 0], 1 - X[:, 1], np.full(n, 0.1), np.arange(n) % 2])
        assert_optimal(
            X, X[:, -1] / 2 + X[:, :2].sum(axis=1) + rng.integers(2, size=n), l1_ratio, 1e-6
        )


@pytest.mark.parametrize("penalty", ["lasso", "elastic net"])
def test_default_path_starts_where_the_first_variable_enters(penalty):
    path = ck.coefficient_path(*load_table("la_ozone", "O3"), penalty=penalty)
    used = (path.coefficients != 0).sum(axis=1).to_list()
    assert (used[0], used[1] > 0, used[-1]) == (0, True, 9)


def test_names_are_displayed_as_typed():
    path = ck.coefficient_path(pd.DataFrame(CORNERS, columns=["<b>x</b>", "y"]), HEIGHTS)
    assert "&lt;b&gt;x&lt;/b&gt;" in path._repr_html_()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"penalty": "elasticnet"}, "Did you mean 'elastic net'"),
        ({"l1_ratio": 0.5}, "requires penalty='elastic net'"),
        ({"penalty": "elastic net", "l1_ratio": 2}, "between 0 and 1"),
        ({"lambdas": [0, 1]}, "above 0"),
        ({"lambdas": []}, "empty"),
        ({"X": pd.DataFrame({"town": list("abcd")})}, "'town' of X must hold numbers"),
        ({"X": pd.DataFrame({"a": [1, np.nan, 2, 3]})}, "'a' of X has 1 missing"),
        ({"X": HEIGHTS, "y": CORNERS}, "y must be .* one value per row"),
        ({"X": pd.DataFrame(CORNERS), "y": pd.Series(HEIGHTS, [3, 2, 1, 0])}, "different indexes"),
        ({"y": [1, 1, 1, 1]}, "y is constant"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ck.InputError, match=message):
        ck.coefficient_path(**{"X": CORNERS, "y": HEIGHTS, **change})
