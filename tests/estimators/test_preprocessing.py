import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

import coursekit as ck
from coursekit.estimators.preprocessing import TabularPreprocessor

ROW_COUNT = 150


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    colour = pd.Series(rng.choice(["red", "blue", "green"], ROW_COUNT))
    return pd.DataFrame(
        {
            "x": np.where(rng.random(ROW_COUNT) < 0.05, np.nan, rng.normal(size=ROW_COUNT)),
            "count": pd.array([None, *rng.integers(90, size=ROW_COUNT - 1)], dtype="Int64"),
            "colour": colour.mask(rng.random(ROW_COUNT) < 0.05),
            "flag": rng.random(ROW_COUNT) < 0.5,
            "code": rng.choice(["01", "07", "75"], ROW_COUNT),
            "floor": pd.Categorical(rng.integers(3, size=ROW_COUNT)),
        }
    )


@pytest.mark.parametrize("for_trees", [False, True])
def test_passes_estimator_checks(for_trees):
    check_estimator(TabularPreprocessor(for_trees=for_trees), on_skip=None)


def test_matches_column_transformer(table):
    X, numeric = table[["x", "count", "colour"]].astype({"count": float}), ["x", "count"]
    reference = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numeric),
        (OneHotEncoder(sparse_output=False), ["colour"]),
        verbose_feature_names_out=False,
    )
    expected, actual = (
        transformer.set_output(transform="pandas").fit(X[:100]).transform(X[100:])
        for transformer in (reference, TabularPreprocessor())
    )
    np.testing.assert_allclose(actual[numeric], expected[numeric])
    assert (actual["x is missing"] == X["x"][100:].isna()).all()
    indicators = actual.filter(like="colour")
    names = [name.replace(" = ", "_").replace(" is missing", "_nan") for name in indicators]
    assert len(names) == 3
    np.testing.assert_array_equal(indicators, expected[names])


def test_rare_and_unseen_levels_share_a_column():
    preprocessor = TabularPreprocessor().fit(pd.DataFrame({"c": list("aaabbz")}))
    assert preprocessor.get_feature_names_out().tolist() == ["c = b", "c = (other)"]
    encoded = preprocessor.transform(pd.DataFrame({"extra": 0, "c": list("abzq")}))
    assert encoded.tolist() == [[0, 0], [1, 0], [0, 1], [0, 1]]


@pytest.mark.parametrize("seed", range(3))
def test_row_order_does_not_change_the_encoding(seed):
    X = pd.DataFrame({"tied": [*"abcdefghijklmnopqrstuvwxyz", None] * 2})
    expected = TabularPreprocessor().fit_transform(X)
    assert expected.shape == (54, 20)
    shuffled = X.sample(frac=1, random_state=seed)
    np.testing.assert_array_equal(TabularPreprocessor().fit(shuffled).transform(X), expected)


@pytest.mark.parametrize(
    "convert",
    [
        lambda t: t.iloc[:, ::-1].assign(extra=pd.Timestamp(0)),
        lambda t: t.astype({"code": int, "floor": float, "flag": int}),
        lambda t: t.astype("str"),
        lambda t: t.astype(object),
        lambda t: t.astype("category"),
        lambda t: t.to_numpy(),
        lambda t: t.to_numpy().tolist(),
        lambda t: pl.DataFrame(
            t.iloc[:, ::-1].astype(object).where(t.notna(), None).to_dict("list")
        ),
    ],
)
def test_new_rows_are_encoded_alike_in_any_container_or_dtype(table, convert):
    preprocessor = TabularPreprocessor()
    expected = preprocessor.fit_transform(table)
    preprocessor = pickle.loads(pickle.dumps(preprocessor))
    for rows in (slice(0, 1), slice(1, 2), slice(None)):
        np.testing.assert_allclose(preprocessor.transform(convert(table[rows])), expected[rows])


@pytest.mark.parametrize("convert", [int, Decimal, str, lambda value: f"{value},0"])
def test_numbers_stored_as_objects_are_numeric(convert):
    rows = [[convert(age), "mf"[age % 2]] for age in range(18, 80)]
    encoded = TabularPreprocessor(for_trees=True).fit_transform(rows)
    assert encoded.tolist() == [[age, 1 - age % 2] for age in range(18, 80)]


UNIT_CHANGES = [lambda x: x * 1e-7, lambda x: x * 1e-30, lambda x: x * 1e60, lambda x: x + 1e9]


@pytest.mark.parametrize("change_unit", UNIT_CHANGES)
def test_standardised_columns_are_independent_of_units(change_unit):
    X = np.random.default_rng(0).normal(size=(60, 2))
    X[:40, 1] = 0.1
    expected = TabularPreprocessor().fit(X[:40]).transform(X)
    actual = TabularPreprocessor().fit(change_unit(X[:40])).transform(change_unit(X))
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def predict_with_tree(x, y):
    tree = DecisionTreeRegressor(min_samples_leaf=5, random_state=0)
    model = make_pipeline(TabularPreprocessor(for_trees=True), tree).fit(x[:200, None], y[:200])
    return model.predict(x[200:, None])


@pytest.mark.parametrize("missing_share", [0, 0.1])
@pytest.mark.parametrize("outlier", [0, 1e12])
@pytest.mark.parametrize("change_unit", UNIT_CHANGES)
def test_tree_predictions_are_independent_of_units(change_unit, outlier, missing_share):
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    y = np.sin(3 * x)
    x[rng.random(300) < missing_share], x[0] = np.nan, outlier
    np.testing.assert_allclose(predict_with_tree(change_unit(x), y), predict_with_tree(x, y))


def test_trees_resolve_two_distant_clusters():
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    predicted = predict_with_tree(x + 1e10 * (rng.random(300) < 0.5), np.sign(x))
    assert np.mean(np.sign(predicted) == np.sign(x[200:])) > 0.9


def test_trees_keep_the_units_of_ordinary_columns():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(20_000, 2)), columns=["a", "b"])
    X = X.assign(b=X["b"] + 1e9, rounded=np.resize([0.3, 0.1 + 0.2, 0.4], len(X)))
    encoded = TabularPreprocessor(for_trees=True).set_output(transform="pandas").fit_transform(X)
    assert encoded.columns.tolist() == ["a", "b (rescaled)", "rounded"]
    pd.testing.assert_frame_equal(encoded[["a", "rounded"]], X[["a", "rounded"]])


DAYS = pd.date_range("2024-01-01", periods=ROW_COUNT)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (DAYS, "'v' holds dates"),
        (DAYS.date, "'v' holds dates"),
        (DAYS.to_period("D"), "'v' holds dates"),
        (DAYS.strftime("%d %b %Y"), "'v' holds dates"),
        (np.inf, "'v' has 150 infinite"),
        (["abs", *map(str, np.arange(1, ROW_COUNT) / 7)], "'v' holds numbers as text.*'abs'"),
        ([[1]] * ROW_COUNT, "'v' contains lists"),
    ],
)
def test_fit_rejects_unusable_column(table, values, message):
    with pytest.raises(ck.InputError, match=message):
        TabularPreprocessor().fit(table.assign(v=values))


@pytest.mark.parametrize(
    ("convert", "message"),
    [
        (lambda t: t.drop(columns="colour"), "lacks columns.*'colour'"),
        (lambda t: t.assign(x="tall"), "'x'.*'tall'"),
        (lambda t: np.ones((3, 2)), "2 features.*6"),
        (lambda t: sparse.eye_array(6), "dense"),
    ],
)
def test_transform_rejects_mismatched_input(table, convert, message):
    with pytest.raises(ck.InputError, match=message):
        TabularPreprocessor().fit(table).transform(convert(table))
