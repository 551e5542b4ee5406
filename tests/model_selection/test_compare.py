import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from scipy.sparse import csr_array
from sklearn import model_selection as ms
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.dummy import DummyRegressor
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from statsmodels.stats.multitest import multipletests

import coursekit as ck
from coursekit._validation import take_rows
from coursekit.model_selection.corrected_t_test import compute_corrected_t_tests

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(80, 3)), columns=["a", "b", "c"])
Y = X["a"] + RNG.normal(size=80)
LABELS = np.where(Y > 0.3, "malade", "sain")
REGRESSORS = {"baseline": DummyRegressor(), "linear": LinearRegression()}
CLASSIFIERS = {"logistic": LogisticRegression(), "SVM": SVC()}


class ConditionalRegressor(RegressorMixin, BaseEstimator):
    """Fails unless `condition(training rows, test rows)`."""

    def __init__(self, condition=None, shift=0):
        self.condition, self.shift = condition, shift

    def fit(self, X, y):
        self.X_train_ = X
        return self

    def predict(self, X):
        assert self.condition(self.X_train_, X), "condition violated"
        return np.full(len(X), self.shift)


@pytest.mark.parametrize(
    ("methods", "y", "loss", "scoring", "offset"),
    [
        (REGRESSORS, Y, None, "neg_mean_squared_error", 0),
        (REGRESSORS, Y, "absolute_error", "neg_mean_absolute_error", 0),
        (
            REGRESSORS,
            Y,
            lambda truth, predicted: abs(truth - predicted),
            "neg_mean_absolute_error",
            0,
        ),
        (CLASSIFIERS, LABELS, None, "accuracy", 1),
        (CLASSIFIERS, LABELS, "auc", "roc_auc", 1),
        ({"logistic": LogisticRegression()}, LABELS, "log_loss", "neg_log_loss", 0),
    ],
)
def test_risks_equal_cross_val_score(methods, y, loss, scoring, offset):
    result = ck.compare(methods, X, y, n_splits=4, loss=loss)
    for name, model in methods.items():
        scores = ms.cross_val_score(model, X, y, cv=result.splits, scoring=scoring)
        np.testing.assert_allclose(result.risks[name], offset - scores)
    assert result.summary["risk"].is_monotonic_increasing
    assert result.summary["wins"].sum() == pytest.approx(1)


@pytest.mark.parametrize("positive", ["malade", "sain"])
def test_scores_and_curves_follow_the_positive_class(positive):
    result = ck.compare(CLASSIFIERS, X, LABELS, n_splits=4, pos_label=positive)
    for name, model in CLASSIFIERS.items():
        aucs = ms.cross_val_score(model, X, LABELS, cv=result.splits, scoring="roc_auc")
        np.testing.assert_allclose(result.aucs[name], aucs)
        assert result.mean_rocs[name].auc == pytest.approx(aucs.mean())
        assert result.rankings(name)[0].pos_label == positive
    predictions = result.predictions("logistic")
    assert (predictions["truth"] == LABELS[predictions["row"]]).all()
    assert ((predictions["score"] > 0.5) == (predictions["predicted"] == positive)).all()
    errors = result.evaluate(lambda rows: (rows["truth"] != rows["predicted"]).mean())
    pd.testing.assert_frame_equal(errors, result.risks)


def test_string_labels_require_pos_label_for_curves():
    result = ck.compare(CLASSIFIERS, X, LABELS, n_splits=3)
    assert (result.summary["auc"] > 0.5).all()
    assert "score" not in result.predictions("SVM")
    with pytest.raises(ck.InputError, match=r"'malade', 'sain'.*pos_label"):
        result.rankings("SVM")


def test_default_splits_are_stratified_and_differ():
    result = ck.compare(CLASSIFIERS, X, np.arange(80) < 10, n_splits=6)
    assert [(test < 10).sum() for _, test in result.splits] == [2] * 6
    assert len({frozenset(test) for _, test in result.splits}) == 6


def test_three_classes_have_risks_but_no_curves():
    table, y = make_classification(90, n_classes=3, n_informative=4, random_state=0)
    result = ck.compare(CLASSIFIERS, table, y, n_splits=3)
    assert "auc" not in result.summary
    assert (result.risks < 2 / 3).all(axis=None)
    with pytest.raises(ck.InputError, match="two classes"):
        result.differences("auc")


def test_a_test_set_of_one_class_has_a_risk_but_no_auc():
    y = np.arange(80) % 40 < 10
    result = ck.compare(CLASSIFIERS, X, y, cv=ms.KFold(4))
    assert result.summary.notna().all(axis=None)
    with pytest.raises(ck.InputError, match="one class only in split 1, 3"):
        _ = result.aucs
    with pytest.raises(ck.InputError, match="one class only"):
        ck.compare(CLASSIFIERS, X, y, cv=ms.KFold(4), loss="auc")


def test_corrected_t_test_matches_the_reference_value():
    differences = [0.02, 0.01, 0.03, 0, 0.04]
    row = compute_corrected_t_tests(pd.DataFrame({"a": differences, "b": 0.0}), 1 / 4).loc["a", "b"]
    assert row["p_value"] == pytest.approx(0.132, abs=5e-4)
    assert row["low"] < 0 < row["difference"] < row["high"]


def test_differences_agree_with_scipy_and_statsmodels():
    ridges = {alpha: Ridge(alpha) for alpha in (1, 30, 100, 1000)}
    result = ck.compare(ridges, X, Y, n_splits=8)
    table = result.differences()
    uncorrected_t = stats.ttest_rel(result.risks[1], result.risks[100]).statistic
    assert table.loc[(1, 100), "t"] == pytest.approx(uncorrected_t / np.sqrt(1 + 8 / 4))
    np.testing.assert_allclose(table["p_holm"], multipletests(table["p_value"], method="holm")[1])


def test_any_measure_can_be_tested():
    result = ck.compare(REGRESSORS, X, Y, n_splits=4)
    doubled = result.evaluate(lambda rows: 2 * ((rows["truth"] - rows["predicted"]) ** 2).mean())
    ratio = result.differences(doubled) / result.differences()
    np.testing.assert_allclose(ratio[["difference", "p_value"]], [[2, 1]])
    with pytest.raises(ck.InputError, match="each of the 4 splits"):
        result.differences(result.summary)


def test_identical_methods_do_not_differ():
    result = ck.compare({"a": Ridge(), "b": Ridge()}, X, Y, n_splits=3)
    assert result.differences()["p_holm"].tolist() == [1]
    assert result.summary["wins"].tolist() == [0.5, 0.5]


def test_feature_selection_on_noise_has_chance_risk():
    noise = np.random.default_rng(1).normal(size=(50, 2000))
    model = make_pipeline(SelectKBest(k=20), LogisticRegression())
    result = ck.compare({"best 20": model}, noise, np.arange(50) % 2, n_splits=20)
    assert 0.3 < result.risks["best 20"].mean() < 0.7


def test_column_names_and_chosen_parameters_are_kept():
    model = make_pipeline(make_column_transformer(("passthrough", ["a"])), Ridge())
    tuned = ck.Tuned(model, {"ridge__alpha": [1e6, 1]}, cv=3)
    result = ck.compare({"ridge": tuned}, X, Y, n_splits=2)
    assert result.chosen("ridge")["ridge__alpha"].tolist() == [1, 1]
    assert not hasattr(tuned, "best_params_")


def test_precomputed_kernel_is_indexed_on_both_axes():
    kernel = ck.compare(
        {"svm": SVC(kernel="precomputed")}, (X @ X.T).to_numpy(), LABELS, n_splits=2
    )
    linear = ck.compare({"svm": SVC(kernel="linear")}, X, LABELS, n_splits=2)
    pd.testing.assert_frame_equal(kernel.risks, linear.risks)


def test_failed_method_is_reported_and_excluded():
    methods = {
        "<b>x</b>": ConditionalRegressor(lambda train, test: 30 not in test.index),
        **REGRESSORS,
    }
    with pytest.warns(
        RuntimeWarning, match=r"'<b>x</b>' is left out.*split 1\. .*condition violated"
    ):
        result = ck.compare(methods, X, Y, cv=ms.KFold(4))
    pd.testing.assert_frame_equal(result.risks, ck.compare(REGRESSORS, X, Y, cv=ms.KFold(4)).risks)
    assert result.failures[["method", "split"]].to_numpy().tolist() == [["<b>x</b>", 1]]
    assert "left out" in repr(result)
    assert "&lt;b&gt;x&lt;/b&gt;" in result._repr_html_()
    with pytest.raises(ck.InputError, match="failed"):
        result.predictions("<b>x</b>")


def test_a_nan_is_a_failure():
    with pytest.raises(ck.InputError, match="missing values"):
        ck.compare({"nan": ConditionalRegressor(lambda *_: True, np.nan)}, X, Y, n_splits=2)
    with pytest.raises(ck.InputError, match="risk is nan"):
        ck.compare(REGRESSORS, X, Y, n_splits=2, loss=lambda truth, predicted: truth * np.nan)


def test_fit_warning_is_emitted_once():
    noisy = ConditionalRegressor(
        lambda *_: warnings.warn("deprecated", FutureWarning, stacklevel=1) is None
    )
    with pytest.warns(FutureWarning) as caught:
        result = ck.compare({"noisy": noisy}, X, Y, n_splits=2)
    assert [str(warning.message) for warning in caught] == ["'noisy', splits 0, 1: deprecated"]
    assert result.methods == ["noisy"]


def test_result_depends_on_the_seed_but_not_on_other_methods():
    tree = {"tree": DecisionTreeClassifier(splitter="random")}
    alone = ck.compare(tree, X, LABELS, cv=ms.ShuffleSplit(5)).risks["tree"]
    assert alone.equals(
        ck.compare(CLASSIFIERS | tree, X, LABELS, cv=ms.ShuffleSplit(5)).risks["tree"]
    )
    other = ck.compare(tree, X, LABELS, cv=ms.ShuffleSplit(5), random_state=1).risks["tree"]
    assert not alone.equals(other)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((X, Y, REGRESSORS), {}, "methods comes first"),
        (([Ridge()], X, Y), {}, "dict"),
        (({}, X, Y), {}, "one or more"),
        (({"ridge": Ridge}, X, Y), {}, "is a class"),
        ((REGRESSORS | CLASSIFIERS, X, Y), {}, "mixes"),
        ((REGRESSORS, Y, X), {}, "one value per row"),
        ((REGRESSORS, X, Y[::-1]), {}, "different indexes"),
        ((REGRESSORS, X[:0], Y[:0]), {}, "empty"),
        ((REGRESSORS, X, LABELS), {}, "must hold numbers"),
        ((CLASSIFIERS, X, Y), {}, "continuous"),
        ((REGRESSORS, X, Y), {"n_splits": 0}, "n_splits"),
        ((REGRESSORS, X, Y), {"test_size": 1.5}, "test_size"),
        ((REGRESSORS, X, Y), {"test_size": 80}, "test_size"),
        ((REGRESSORS, X, Y), {"pos_label": 1}, "for classifiers"),
        ((REGRESSORS, X, Y), {"loss": "auc"}, "Unknown loss"),
        ((REGRESSORS, X, Y), {"groups": np.arange(80) % 8, "cv": ms.KFold(2)}, "groups"),
        ((REGRESSORS, X, Y), {"cv": [([0, 1, 2], [2, 3])]}, "both in training and in test"),
        ((CLASSIFIERS, X, LABELS), {"pos_label": "oui"}, "not among"),
        ((CLASSIFIERS, X, LABELS), {"loss": "log_loss"}, "needs probabilities"),
    ],
)
def test_invalid_arguments_raise_input_error(arguments, options, message):
    with pytest.raises(ck.InputError, match=message):
        ck.compare(*arguments, **options)


def test_against_tests_each_other_method_with_its_own_adjustment():
    result = ck.compare({str(alpha): Ridge(alpha) for alpha in (1, 30, 100)}, X, Y, n_splits=6)
    table, pairs = result.differences(against="30"), result.differences()
    assert (table.index.name, table.index.tolist()) == ("method", ["1", "100"])
    np.testing.assert_allclose(table["t"], pairs.loc[[("1", "30"), ("30", "100")], "t"] * [1, -1])
    smaller, larger = sorted(table["p_value"])
    np.testing.assert_allclose(sorted(table["p_holm"]), [2 * smaller, max(2 * smaller, larger)])
    with pytest.raises(ck.InputError, match="Unknown against '3'"):
        result.differences(against="3")


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
def test_constant_difference_has_no_test_and_no_interval(unit):
    risks = pd.DataFrame({"a": [0.25, 0.3, 0.2], "b": [0.2, 0.25, 0.15], "c": [0.6, 0.7, 0.8]})
    table = compute_corrected_t_tests(risks * unit, 1 / 4, against="b")
    assert table.loc["a", "difference"] / unit == pytest.approx(0.05)
    assert table.loc["a"].drop("difference").isna().all()
    assert table.loc["c", "p_holm"] == pytest.approx(2 * table.loc["c", "p_value"])


@pytest.mark.parametrize(
    ("table", "rows"),
    [
        (X, np.tile(np.arange(80), 10)),
        (X, np.r_[0:80, np.tile(np.arange(20), 4)]),
        (X.round(), np.tile(np.arange(80), 10)),
        (X.round(1).assign(d=np.arange(80).clip(max=45)), np.tile(np.arange(80), 10)[1:]),
        (csr_array(X), np.tile(np.arange(80), 2)),
    ],
    ids=["tiled", "oversampled", "coarse and tiled", "uneven", "sparse"],
)
def test_repeated_records_are_reported(table, rows):
    table = take_rows(table, rows)
    with pytest.warns(RuntimeWarning, match="test rows are copies of a training row"):
        result = ck.compare(CLASSIFIERS, table, LABELS[rows], n_splits=2)
    assert f"{result.duplicate_share:.0%} of the test rows are copies" in result._repr_html_()
    grouped = ck.compare(
        CLASSIFIERS, take_rows(X, rows).to_numpy(), LABELS[rows], groups=rows, cv=2
    )
    assert grouped.duplicate_share == 0
    assert "copies" not in repr(grouped)


@pytest.mark.parametrize("n_levels", [2, 5, 12, 40])
@pytest.mark.parametrize("one_hot", [False, True])
def test_coincidences_in_a_coarse_table_do_not_warn(n_levels, one_hot):
    rng = np.random.default_rng(n_levels)
    table = pd.DataFrame(rng.integers(n_levels, size=(1500, 2)))
    y = table[0] + rng.normal(size=1500) > n_levels / 2
    table = pd.get_dummies(table, columns=[0, 1]) if one_hot else table
    with warnings.catch_warnings(action="error"):
        result = ck.compare({"tree": DecisionTreeClassifier(max_depth=1)}, table, y, n_splits=1)
    [(train, test)] = result.splits
    rows = list(table.assign(y=y).itertuples(index=False, name=None))
    training_rows = {rows[index] for index in train}
    assert result.duplicate_share == np.mean([rows[index] in training_rows for index in test])


def test_polars_input_equals_pandas_input():
    expected = ck.compare(CLASSIFIERS, X, LABELS, n_splits=2)
    result = ck.compare(CLASSIFIERS, pl.DataFrame(X.to_dict("list")), pl.Series(LABELS), n_splits=2)
    pd.testing.assert_frame_equal(result.summary, expected.summary)
