import tracemalloc
from copy import copy

import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib import parallel_config
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Lasso, Ridge
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    ParameterGrid,
    ShuffleSplit,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

import coursekit as ck

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(60, 4)), columns=list("abcd"))
Y = X["a"] + RNG.normal(size=60)
LABELS = (Y > 0).map({True: "malade", False: "sain"})
ALPHA_GRID = {"alpha": [1, 10]}
NEIGHBOR_GRID = {"n_neighbors": [1, 3]}


@parametrize_with_checks(
    [
        ck.Tuned(Ridge(), {"alpha": [0.01, 1]}),
        ck.Tuned(Lasso(), {"alpha": [0.01, 1]}, cv=2),
        ck.Tuned(DecisionTreeClassifier(), {"ccp_alpha": [0, 0.1]}),
        ck.Tuned(LinearDiscriminantAnalysis(solver="lsqr"), {"shrinkage": [0.1, 0.5]}, cv=2),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_risks_follow_the_grid_and_agree_with_grid_search():
    grid, cv = {"kernel": ["rbf", "linear"], "C": [10, 0.1, 1]}, KFold(4)
    tuned = ck.Tuned(SVR(), grid, cv).fit(X, Y)
    search = GridSearchCV(SVR(), grid, cv=cv, scoring="neg_mean_squared_error").fit(X, Y)
    assert tuned.risks_[["C", "kernel"]].to_dict("records") == list(ParameterGrid(grid))
    np.testing.assert_allclose(tuned.risks_["risk"], -search.cv_results_["mean_test_score"])
    np.testing.assert_allclose(tuned.risks_["se"], search.cv_results_["std_test_score"] / 3**0.5)
    np.testing.assert_allclose(tuned.predict(X), search.predict(X))
    assert (tuned.best_params_, tuned.route_) == (search.best_params_, "general")


def test_a_loss_function_and_a_precomputed_kernel():
    values = X.to_numpy()
    linear = ck.Tuned(SVR(kernel="linear"), {"C": [0.1, 1]}, 3, loss="absolute_error").fit(X, Y)
    gram = ck.Tuned(SVR(kernel="precomputed"), {"C": [0.1, 1]}, 3, loss=lambda a, b: abs(a - b))
    np.testing.assert_allclose(gram.fit(values @ values.T, Y).fold_risks_, linear.fold_risks_, 1e-3)


def test_delegates_methods_to_inner_estimator():
    tuned = ck.Tuned(SVC(), {"gamma": [0.1, 1]}, 3, loss="auc").fit(X, LABELS)
    assert hasattr(tuned, "decision_function") and not hasattr(tuned, "predict_proba")
    assert list(tuned.classes_) == ["malade", "sain"] and tuned.risks_["risk"].min() < 0.4
    assert cross_val_score(tuned, X, LABELS, cv=2, scoring="roc_auc").mean() > 0.6


def test_default_folds_are_shuffled_and_stratified():
    y = np.repeat([0, 1, 2], 10)
    assert (
        not ck.Tuned(KNeighborsClassifier(), NEIGHBOR_GRID, 3)
        .fit(y[:, None], y)
        .risks_["risk"]
        .any()
    )


def test_small_balanced_classes_use_round_robin_folds():
    seen = []

    def loss(truth, predicted):
        seen.append(truth.tolist())
        return truth != predicted

    y = np.repeat(["a", "b", "c"], [7, 6, 7])
    ck.Tuned(KNeighborsClassifier(), {"n_neighbors": [1]}, loss=loss).fit(X[:20], y)
    assert [len(set(fold)) for fold in seen] == [2] * 10
    assert sorted(np.concatenate(seen)) == y.tolist()


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
@pytest.mark.parametrize("model_type", [KNeighborsRegressor, KNeighborsClassifier])
def test_groups_stay_in_one_fold(model_type, cv):
    groups = np.repeat(np.arange(60), 4)
    noise = np.random.default_rng(1).integers(2, size=60)
    tuned = ck.Tuned(model_type(), {"n_neighbors": [1]}, cv)
    assert tuned.fit(X.to_numpy()[groups], noise[groups], groups).risks_["risk"][0] > 0.3


def test_selection_on_noise_does_not_leak():
    noise = np.random.default_rng(0).normal(size=(50, 2000))
    model = make_pipeline(SelectKBest(k=20), StandardScaler(), KNeighborsClassifier())
    tuned = ck.Tuned(model, {"kneighborsclassifier__n_neighbors": [3, 5]}, 5)
    assert tuned.fit(noise, np.arange(50) % 2).risks_["risk"].min() > 0.3


def test_columns_are_selected_by_name():
    columns = make_column_transformer((StandardScaler(), ["a"]), (OneHotEncoder(), ["town"]))
    frame = X.assign(town=["Albi", "Pau"] * 30)
    tuned = ck.Tuned(make_pipeline(columns, Lasso()), {"lasso__alpha": [0.01, 9]}).fit(frame, Y)
    assert (tuned.route_, tuned.best_params_) == ("lasso", {"lasso__alpha": 0.01})
    assert list(tuned.feature_names_in_) == list(frame) and tuned.score(frame, Y) > 0.3


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("model", [Ridge(), Lasso()])
def test_columns_in_another_order_are_refused(model, scaled):
    pipeline = Pipeline([("scale", StandardScaler()), ("m", model)])
    search = (pipeline, {"m__alpha": [0.1]}) if scaled else (model, ALPHA_GRID)
    tuned = ck.Tuned(*search, 3).fit(X, Y)
    assert list(tuned.feature_names_in_) == list(X) and len(tuned.predict(X)) == len(X)
    with pytest.raises(ValueError, match="same order"):
        tuned.predict(X[list("dcba")])


def test_earlier_steps_are_fitted_once_per_fold_and_setting():
    sizes = []

    class RecordingTransformer(TransformerMixin, BaseEstimator):
        def __init__(self, power=1):
            self.power = power

        def fit(self, X, y):
            sizes.append(len(X))
            return self

        def transform(self, X):
            return X**self.power

    grid = {"recordingtransformer__power": [1, 2], "svr__C": [1, 2, 3]}
    ck.Tuned(make_pipeline(RecordingTransformer(), SVR()), grid, 3).fit(X, Y)
    assert sizes == [40] * 6 + [60]


def test_in_place_fit_does_not_affect_other_candidates():
    risks = [
        ck.Tuned(Ridge(solver="lsqr", copy_X=copy_X), ALPHA_GRID, 3).fit(X + 5, Y).fold_risks_
        for copy_X in (True, False)
    ]
    np.testing.assert_allclose(*risks)


def test_risks_depend_on_random_state_but_not_n_jobs():
    def compute_risks(**options):
        cv = ShuffleSplit(3)
        tuned = ck.Tuned(RandomForestRegressor(3), {"max_depth": [1, None]}, cv, **options)
        return tuned.fit(X, Y).risks_

    with parallel_config("threading"):
        assert compute_risks().equals(compute_risks(n_jobs=2))
    assert not compute_risks().equals(compute_risks(random_state=1))
    assert compute_risks()["max_depth"].to_list() == [1, None]


@pytest.mark.parametrize(
    ("model", "name", "simplest_first"),
    [
        (Ridge(), "alpha", [1e4, 30, 20, 10, 1]),
        (KNeighborsRegressor(), "n_neighbors", [50, 25, 20, 15, 10, 5]),
        (SVR(kernel="linear"), "C", [1e-4, 0.05, 0.1, 1]),
        (make_pipeline(SelectKBest(f_regression), Ridge()), "selectkbest__k", [1, 2, 3, 4]),
        (DecisionTreeRegressor(), "max_depth", [1, 2, 3, None]),
    ],
)
def test_one_standard_error_rule_in_any_order(model, name, simplest_first):
    table = ck.Tuned(model, {name: simplest_first}).fit(X, Y).risks_
    limit = table.loc[table["risk"].idxmin(), ["risk", "se"]].sum()
    expected = table[name][table["risk"] <= limit].iloc[0]
    for values in (simplest_first, simplest_first[::-1]):
        tuned = ck.Tuned(model, {name: values}, rule="one_se").fit(X, Y)
        assert tuned.best_params_ == {name: expected}


def test_simpler_orders_unknown_parameters():
    grid = {"epsilon": [0.11, 0.1, 0.12], "kernel": ["rbf", "linear"]}
    plain = ck.Tuned(SVR(), grid).fit(X, Y)
    assert plain.one_se_index_ is None
    for direction, epsilon in [("larger", 0.12), ("smaller", 0.1)]:
        simpler = {"epsilon": direction, "kernel": "neither"}
        tuned = ck.Tuned(SVR(), grid, rule="one_se", simpler=simpler).fit(X, Y)
        assert tuned.best_params_ == {**plain.best_params_, "epsilon": epsilon}


@pytest.mark.parametrize("shape", [(100_000, 10), (40, 25_000)])
@pytest.mark.parametrize("model", [Ridge(), Lasso(), PLSRegression()])
def test_memory_is_linear_in_data_size(model, shape):
    values = np.random.default_rng(0).normal(size=shape)
    grid = {"n_components": [1, 5]} if isinstance(model, PLSRegression) else {"alpha": [0.1, 1]}
    tracemalloc.start()
    ck.Tuned(model, grid, 3).fit(values, values[:, :5].sum(axis=1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * values.nbytes


@pytest.mark.parametrize("seed", [50, 98, 109])
def test_tie_within_rounding_goes_to_first_candidate(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(100, 2))
    labels = values[:, 0] + rng.normal(size=100) > 0
    tuned = ck.Tuned(KNeighborsClassifier(), {"n_neighbors": range(41, 0, -2)}).fit(values, labels)
    error_counts = (10 * tuned.fold_risks_).round().sum(axis=1)
    assert tuned.risks_["risk"].argmin() != error_counts.argmin() == tuned.best_index_


def test_one_standard_error_rule_ignores_rounding():
    grid, simpler = {"value": [0.3, 0.1 + 0.2]}, {"value": "larger"}
    tuned = ck.Tuned(ConstantRegressor(), grid, 2, loss="absolute_error", simpler=simpler)
    tuned.fit([[0], [1]], [0, 0])
    assert (tuned.min_index_, tuned.one_se_index_) == (0, 1)


@pytest.mark.parametrize("make_generator", [np.random.RandomState, np.random.default_rng])
def test_random_state_accepts_generators(make_generator):
    first, repeated, other = (
        ck.Tuned(Ridge(), ALPHA_GRID, random_state=make_generator(seed)).fit(X, Y).risks_
        for seed in (0, 0, 1)
    )
    assert first.equals(repeated) and not first.equals(other)


def test_callable_grid_tunes_lists_and_sets_scalars():
    def make_grid(data):
        return {"ridge__alpha": [1, data.min_train_size], "ridge__fit_intercept": False}

    tuned = ck.Tuned(make_pipeline(StandardScaler(), Ridge()), make_grid, 3).fit(X, Y)
    assert list(tuned.risks_) == ["ridge__alpha", "risk", "se"]
    assert not tuned.model_.fit_intercept and tuned.feature_names_ == list(X)
    assert tuned.get_grid(X, Y) == {"ridge__alpha": [1, 40], "ridge__fit_intercept": [False]}


def test_series_and_polars_inputs():
    expected = ck.Tuned(Ridge(), ALPHA_GRID).fit(X[["a"]], Y).predict(X[["a"]])
    for column in (X["a"], pl.DataFrame({"a": X["a"].to_numpy()})):
        actual = ck.Tuned(Ridge(), ALPHA_GRID).fit(column, Y.to_numpy()).predict(column)
        np.testing.assert_allclose(actual, expected)


@pytest.mark.parametrize(("labels", "dtype"), [(Y > 0, bool), (LABELS, object)])
def test_object_labels_are_inferred(labels, dtype):
    tuned = ck.Tuned(KNeighborsClassifier(), {"n_neighbors": [1]}).fit(X, labels.astype(object))
    assert tuned.predict(X).dtype == dtype and (tuned.predict(X) == labels).all()


class SharedMean(RegressorMixin, BaseEstimator):
    route = "mean"

    def __init__(self, shift=0):
        self.shift = shift

    def fit(self, X, y):
        self.mean_ = np.mean(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_ + self.shift)

    def predict_candidates(self, candidates, fold, method):
        return [np.full(len(fold.X_test), fold.y_train.mean() + c["shift"]) for c in candidates]


class JackknifeMean(SharedMean):
    def fit_candidates(self, candidates, X, y):
        self.fit(X, y).y_ = y
        return [copy(self).set_params(**candidate) for candidate in candidates]

    def predict_out_of_bag(self, method):
        return (self.y_.sum() - self.y_) / (len(self.y_) - 1) + self.shift


def test_predict_candidates_protocol():
    model, grid = make_pipeline(StandardScaler(), SharedMean()), {"sharedmean__shift": [1, 0, -2]}
    tuned = ck.Tuned(model, grid, KFold(3)).fit(X, Y)
    search = GridSearchCV(model, grid, cv=KFold(3), scoring="neg_mean_squared_error").fit(X, Y)
    np.testing.assert_allclose(tuned.risks_["risk"], -search.cv_results_["mean_test_score"])
    assert tuned.route_ == "mean"


def test_out_of_bag_protocol():
    model = Pipeline([("first", StandardScaler()), ("m", JackknifeMean())])
    tuned = ck.Tuned(model, {"m__shift": [1, 0]}, 3).fit(X, Y)
    leave_one_out = Y.var(ddof=0) * (60 / 59) ** 2
    np.testing.assert_allclose(tuned.risks_["risk"], [leave_one_out + 1, leave_one_out])
    np.testing.assert_allclose(tuned.predict(X), Y.mean())
    assert tuned.route_ == "out-of-bag"


@pytest.mark.parametrize(
    ("transformer", "cv", "groups"),
    [
        (StandardScaler(), 3, np.arange(60) // 5),
        (StandardScaler(), KFold(3), None),
        (SelectKBest(f_regression, k=2), 3, None),
        (make_column_transformer((SelectKBest(f_regression, k=1), ["a", "b"])), 3, None),
    ],
)
def test_dependent_rows_and_supervised_steps_disable_out_of_bag(transformer, cv, groups):
    model = Pipeline([("first", transformer), ("m", JackknifeMean())])
    assert ck.Tuned(model, {"m__shift": [1, 0]}, cv).fit(X, Y, groups).route_ == "mean"


class ConstantRegressor(RegressorMixin, BaseEstimator):
    def __init__(self, value=0):
        self.value = value

    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.full(len(X), self.value)


CLASSIFIER_OPTIONS = {"estimator": KNeighborsClassifier(), "grid": NEIGHBOR_GRID, "y": LABELS}
X_WITH_NAN = X.assign(b=X["b"].mask(X.index == 7))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"estimator": Ridge}, "is a class"),
        ({"estimator": ALPHA_GRID, "grid": Ridge()}, "must be a scikit-learn estimator"),
        ({"grid": {"alpah": [1]}}, "Did you mean 'alpha'"),
        ({"estimator": make_pipeline(Ridge())}, "Name its step too: 'ridge__alpha'"),
        ({"grid": {}}, "grid is empty"),
        ({"grid": {"alpha": []}}, "no value for 'alpha'"),
        ({"grid": {"alpha": 1}}, "not a list"),
        ({"grid": [1, 10]}, "must be a dict"),
        ({"grid": {"alpha": [1, -1]}}, "'alpha' parameter of Ridge"),
        ({"cv": 61}, "more folds than there are rows"),
        ({"cv": 1}, "2 or more"),
        ({"cv": 0.2}, "integer"),
        ({"cv": KFold}, "is a class"),
        ({"cv": []}, "no fold"),
        ({"cv": GroupKFold(3)}, "groups"),
        ({"groups": np.arange(60) % 3}, "than the 3 groups"),
        ({"groups": [1, 2]}, "numbers of rows differ"),
        ({"groups": np.arange(60) % 9, "cv": KFold(3)}, "ignores groups"),
        ({"groups": np.arange(60) % 9, "cv": [(range(30), range(30, 60))]}, "ignores groups"),
        ({**CLASSIFIER_OPTIONS, "loss": accuracy_score}, "one value per row, lower being better"),
        ({**CLASSIFIER_OPTIONS, "y": ["a"] * 51 + ["b"] * 9}, "'b' is too rare"),
        ({**CLASSIFIER_OPTIONS, "loss": make_scorer(accuracy_score)}, "scorer is not a loss"),
        ({"random_state": -1}, "random_state must be .* got -1"),
        ({"random_state": 0.5}, "random_state must be .* got 0.5"),
        ({"loss": "auc"}, "Unknown loss"),
        ({"rule": "1se"}, "Unknown rule"),
        ({"rule": "one_se", "cv": ShuffleSplit(1)}, "needs two folds"),
        ({"rule": "one_se", "grid": {"tol": [0.1, 0.2]}}, "Pass simpler="),
        ({"simpler": {"alpha": "up"}}, "Unknown direction"),
        ({"X": X_WITH_NAN}, "missing values in column 'b'"),
        (
            {"X": X_WITH_NAN, "estimator": KNeighborsRegressor(), "grid": NEIGHBOR_GRID},
            "column 'b'",
        ),
        ({"X": X.assign(town="Pau")}, "text in column 'town'"),
        ({"X": X["a"].to_numpy()}, "must be a table"),
        ({"X": X[:0], "y": Y[:0]}, "empty"),
        ({"X": Y, "y": X}, "one value per row"),
        ({"y": Y[::-1]}, "different indexes"),
        ({"y": Y.mask(Y.index == 3)}, "1 missing value"),
        ({"y": LABELS}, "must hold numbers"),
        ({"estimator": PLSRegression(), "grid": {"n_components": [1, 5]}}, "End the grid at 4"),
        ({"estimator": ConstantRegressor(), "grid": {"value": [0, np.nan]}}, "not finite"),
        ({**CLASSIFIER_OPTIONS, "y": Y}, "continuous"),
        ({**CLASSIFIER_OPTIONS, "y": ["a"] * 60}, "only one class"),
        ({**CLASSIFIER_OPTIONS, "y": ["a"] * 57 + ["b"] * 3}, "'b' is too rare .* lower cv to 3"),
        ({**CLASSIFIER_OPTIONS, "y": np.arange(60) // 20, "cv": KFold(3)}, "lack class 0"),
        ({**CLASSIFIER_OPTIONS, "grid": {"n_neighbors": [1, 55]}}, "more than the 54 rows"),
        ({**CLASSIFIER_OPTIONS, "loss": "auc", "cv": LeaveOneOut()}, "one class only"),
        ({**CLASSIFIER_OPTIONS, "loss": "auc", "y": np.arange(60) % 3}, "needs two classes"),
        (
            {**CLASSIFIER_OPTIONS, "estimator": SVC(), "grid": {"gamma": [1]}, "loss": "brier"},
            "probabilities",
        ),
    ],
)
def test_bad_input(change, message):
    options = {"estimator": Ridge(), "grid": ALPHA_GRID, "X": X, "y": Y, "groups": None, **change}
    data = [options.pop(name) for name in ("X", "y", "groups")]
    with pytest.raises(ck.InputError, match=message):
        ck.Tuned(**options).fit(*data)
