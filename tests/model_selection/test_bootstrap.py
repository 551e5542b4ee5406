import json
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from scipy.sparse import coo_array
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import brier_score_loss, log_loss, mean_squared_error, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

import coursekit as ck

ROOT = Path(__file__).parents[2]
X = pd.read_csv(ROOT / "data/la_ozone.csv")
y = X.pop("O3")


def compute_asymmetric_loss(truth, predicted):
    return np.maximum(3 * (truth - predicted), predicted - truth)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("model", "loss", "formula"),
    [
        (LinearRegression(fit_intercept=False), None, lambda a, b: (a - b) ** 2),
        (
            DecisionTreeRegressor(max_depth=2, random_state=0),
            "absolute_error",
            lambda a, b: abs(a - b),
        ),
        (
            DecisionTreeRegressor(max_depth=3, random_state=0),
            compute_asymmetric_loss,
            compute_asymmetric_loss,
        ),
        (KNeighborsClassifier(3), None, lambda a, b: a != b),
    ],
)
def test_agrees_with_a_plain_loop(model, loss, formula, seed):
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(40, 2))
    target = table[:, 0] + rng.normal(size=40) + 1
    if isinstance(model, KNeighborsClassifier):
        target = np.array(["low", "mid", "high"])[np.digitize(target, [0.5, 1.5])]
    result = ck.bootstrap_risk(model, table, target, n_resamples=5, loss=loss, random_state=seed)

    rng = np.random.default_rng(seed)
    resamples = [rng.integers(40, size=40) for _ in range(5)]
    losses = [
        formula(target, clone(model).fit(table[r], target[r]).predict(table)) for r in resamples
    ]
    out = [[losses[b][i] for b in range(5) if i not in resamples[b]] for i in range(40)]
    fitted = clone(model).fit(table, target).predict(table)
    assert result.apparent == pytest.approx(formula(target, fitted).mean())
    assert result.naive == pytest.approx(np.mean(losses))
    assert result.oob == pytest.approx(np.mean([np.mean(row) for row in out if row]))
    assert result.n_never_out == out.count([]) > 0
    assert result.no_information == pytest.approx(formula(target[:, None], fitted).mean())
    assert result.b632 <= result.b632plus <= max(result.oob, result.b632) + 1e-12
    assert not hasattr(model, "n_features_in_")


def test_agrees_with_ipred():
    expected = json.loads((ROOT / "tests/reference/risk.json").read_text())["bootstrap"]
    linear = ck.bootstrap_risk(LinearRegression(), X, y, n_resamples=25)
    assert linear.oob == pytest.approx(expected["linear_oob"])
    nearest = ck.bootstrap_risk(KNeighborsClassifier(1), X, y > 20, n_resamples=25)
    assert nearest.oob == pytest.approx(expected["nearest_oob"])
    assert nearest.b632plus == pytest.approx(expected["nearest_632plus"])


class LookupClassifier(DummyClassifier):
    """Predicts the label of a training row, and 0 for any other row."""

    def fit(self, X, y):
        self.labels_ = dict(zip(X[:, 0], y, strict=True))
        return self

    def predict(self, X):
        return np.array([self.labels_.get(value, 0) for value in X[:, 0]])


def test_632plus_corrects_the_bias_of_632_for_an_interpolator():
    result = ck.bootstrap_risk(LookupClassifier(), np.arange(20), [0, 1] * 10)
    assert (result.apparent, result.oob, result.no_information) == (0, 0.5, 0.5)
    assert (result.b632, result.b632plus) == pytest.approx((0.316, 0.5))


def test_overfitting_rate_is_capped_at_one():
    result = ck.bootstrap_risk(LookupClassifier(), np.arange(20), [0, 1, 1, 1] * 5)
    assert (result.oob, result.no_information) == (0.75, 0.375)
    assert result.b632plus == pytest.approx(0.632 * 0.75 + 0.368 * 0.375)


def test_resamples_that_lose_a_class_are_kept_and_counted():
    labels = ["rare"] + ["usual"] * 19
    result = ck.bootstrap_risk(LogisticRegression(), np.zeros(20), labels, n_resamples=40)
    rng = np.random.default_rng(0)
    assert result.n_lost_class == sum(0 not in rng.integers(20, size=20) for _ in range(40)) > 0
    assert (result.oob, result.b632plus) == pytest.approx((0.05, 0.05))


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_result_is_independent_of_the_backend(backend):
    expected = ck.bootstrap_risk(ExtraTreeRegressor(), X, y, n_resamples=12)
    with parallel_config(backend=backend):
        assert ck.bootstrap_risk(ExtraTreeRegressor(), X, y, n_resamples=12, n_jobs=2) == expected


def test_named_columns_sparse_tables_and_a_column_for_y():
    expected = ck.bootstrap_risk(LinearRegression(), X["temp"], y, n_resamples=5).oob
    by_name = make_pipeline(make_column_transformer(("passthrough", ["temp"])), LinearRegression())
    for model, table in [(by_name, X), (LinearRegression(), coo_array(X[["temp"]]))]:
        result = ck.bootstrap_risk(model, table, y.to_frame(), n_resamples=5)
        assert result.oob == pytest.approx(expected)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
def test_memory_grows_with_neither_pairs_nor_resamples(loss):
    table, target = np.random.default_rng(0).normal(size=(2, 20_000))
    tracemalloc.start()
    ck.bootstrap_risk(LinearRegression(), table, target, n_resamples=60, loss=loss)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * target.nbytes


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((X, y, LinearRegression()), {}, "comes before the data"),
        ((LinearRegression(), y, X), {}, "one value per row"),
        ((LinearRegression(), X, y[::-1]), {}, "different indexes"),
        ((LinearRegression(), X, y), {"n_resamples": 0}, "n_resamples"),
        ((LinearRegression(), X, y), {"loss": mean_squared_error}, "one value per row"),
        ((LinearRegression(), X, y), {"loss": lambda a, b: a * np.nan}, "loss has 330 missing"),
        ((LinearRegression(), X.assign(vh=np.nan), y), {}, "failed on the data.*NaN"),
        ((LinearRegression(), [1.0], [2.0]), {}, "resamples left out a row"),
        ((LogisticRegression(), X, y > 99), {}, "only one class"),
        ((SVR(kernel="precomputed"), np.eye(330), y), {}, "precomputed"),
        ((QuadraticDiscriminantAnalysis(), X["vh"], X.index < 2), {}, "failed on a resample"),
    ],
)
def test_invalid_arguments_raise_input_error(arguments, options, message):
    with pytest.raises(ck.InputError, match=message):
        ck.bootstrap_risk(*arguments, **options)


@pytest.mark.parametrize(
    ("loss", "metric"),
    [
        ("log_loss", log_loss),
        ("brier", brier_score_loss),
        ("auc", lambda truth, score: 1 - roc_auc_score(truth, score)),
    ],
)
def test_score_losses_agree_with_scikit_learn(loss, metric):
    table, labels, model = X[["temp"]].to_numpy()[::6], y.to_numpy()[::6] > 10, LogisticRegression()
    result = ck.bootstrap_risk(model, table, labels, n_resamples=4, loss=loss)

    rng, n = np.random.default_rng(0), len(labels)
    samples = [np.arange(n)] + [rng.integers(n, size=n) for _ in range(4)]
    fitted, *scores = (model.fit(table[r], labels[r]).predict_proba(table)[:, 1] for r in samples)
    assert result.apparent == pytest.approx(metric(labels, fitted))
    assert result.naive == pytest.approx(np.mean([metric(labels, score) for score in scores]))
    assert result.no_information == pytest.approx(metric(labels.repeat(n), np.tile(fitted, n)))
    if loss == "auc":
        oob = [
            metric(np.delete(labels, r), np.delete(s, r))
            for r, s in zip(samples[1:], scores, strict=True)
        ]
        assert result.oob == pytest.approx(np.mean(oob))


@pytest.mark.parametrize("labels", [list("abbbbbbb"), list("baaacccc")])
def test_absent_class_has_probability_zero(labels):
    result = ck.bootstrap_risk(DummyClassifier(), range(8), labels, n_resamples=9, loss="brier")
    rng, one_hot = np.random.default_rng(0), pd.get_dummies(labels).to_numpy()
    priors = [one_hot[rng.integers(8, size=8)].mean(axis=0) for _ in range(9)]
    expected = np.mean([brier_score_loss(labels, np.tile(prior, (8, 1))) for prior in priors])
    assert result.n_lost_class > 0
    assert result.naive == pytest.approx(expected)


def test_random_state_accepts_none_and_generators():
    def estimate_risk(random_state):
        return ck.bootstrap_risk(LinearRegression(), X, y, n_resamples=2, random_state=random_state)

    assert estimate_risk(None) != estimate_risk(None)
    for generator in (np.random.RandomState, np.random.default_rng):
        assert estimate_risk(generator(1)) == estimate_risk(generator(1))


def test_nested_search_keeps_the_copies_of_a_row_in_one_fold():
    table, noise = np.random.default_rng(0).normal(size=(2, 200))
    grid = {"n_neighbors": [1, 40]}

    def estimate_risk(model):
        return ck.bootstrap_risk(model, table, noise, n_resamples=4).oob

    expected = estimate_risk(KNeighborsRegressor(40))
    assert estimate_risk(ck.Tuned(KNeighborsRegressor(), grid)) == expected
    assert estimate_risk(GridSearchCV(KNeighborsRegressor(), grid)) == expected
    assert estimate_risk(GridSearchCV(KNeighborsRegressor(), grid, cv=KFold(10))) > expected
