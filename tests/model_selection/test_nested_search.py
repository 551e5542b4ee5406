"""Groups and time order reach every nested search, or the call is refused."""

import numpy as np
import pytest
import sklearn
from sklearn import ensemble, linear_model
from sklearn import model_selection as ms
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import RFECV, SelectFromModel, SequentialFeatureSelector
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, TargetEncoder

import coursekit as ck

ROWS = np.arange(96)
GROUPS = ROWS % 16
X = np.column_stack([ROWS, GROUPS]).astype(float)
Y = np.random.default_rng(0).normal(size=16)[GROUPS]
LABELS = ROWS // 2 % 2
GRID = {"shift": [0, 1]}
DESIGNS = {
    "groups": {"groups": GROUPS, "n_splits": 1},
    "time": {"cv": ms.TimeSeriesSplit(2)},
    "single forward split": {"cv": [(ROWS[:80], ROWS[80:])]},
}


class LeakDetector(BaseEstimator):
    """Fails if held-out rows share a group with the training rows, or precede one of them."""

    def __init__(self, design="groups", shift=0):
        self.design, self.shift = design, shift

    def fit(self, X, y):
        self.X_, self.classes_, self.coef_ = X, np.unique(y), np.ones(X.shape[1])
        return self

    def predict(self, X):
        if self.design == "groups":
            assert not np.isin(X[:, 1], self.X_[:, 1]).any(), "leakage"
        else:
            assert self.X_[:, 0].max() < X[:, 0].min(), "leakage"
        return X[:, 0].astype(int) % 2


class Regressor(RegressorMixin, LeakDetector):
    pass


class Classifier(ClassifierMixin, LeakDetector):
    def predict_proba(self, X):
        return np.eye(2)[self.predict(X)]


class GroupConsumer(RegressorMixin, BaseEstimator):
    def fit(self, X, y, groups=None):
        np.testing.assert_array_equal(groups, X[:, 1])
        self.is_fitted_ = True
        return self

    def predict(self, X):
        return np.zeros(len(X))


def make_grid_search(model, cv=3):
    return ms.GridSearchCV(model, GRID, cv=cv, error_score="raise")


def make_searches(design):
    model, strict = Regressor(design), {"cv": 3, "error_score": "raise"}
    return {
        "tuned": ck.Tuned(model, GRID, cv=3),
        "grid": make_grid_search(model),
        "randomized": ms.RandomizedSearchCV(model, GRID, n_iter=2, **strict),
        "halving": ms.HalvingGridSearchCV(model, GRID, return_train_score=False, **strict),
    }


WRAPPERS = {
    "none": lambda search: search,
    "pipeline": lambda search: make_pipeline(FunctionTransformer(), search),
    "target": lambda search: TransformedTargetRegressor(make_pipeline(search)),
    "voting": lambda search: ensemble.VotingRegressor([("search", search)]),
    "tuned": lambda search: ck.Tuned(make_pipeline(search), {"verbose": [False]}, cv=2),
    "candidate": lambda search: ck.Tuned(
        make_pipeline(linear_model.Ridge()), {"ridge": [search]}, cv=2
    ),
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize(
    ("design", "routing"), [(design, False) for design in DESIGNS] + [("groups", True)]
)
def test_structure_reaches_wrapped_searches(design, routing, wrapper):
    searches = make_searches(design)
    names = list(searches) if wrapper == "none" else ["tuned", "grid"]
    methods = {name: WRAPPERS[wrapper](searches[name]) for name in names}
    with sklearn.config_context(enable_metadata_routing=routing):
        assert ck.compare(methods, X, Y, **DESIGNS[design]).methods == names
    assert searches["tuned"].cv == 3


@pytest.mark.parametrize("design", ["groups", "time"])
def test_leak_detector_fails_without_the_structure(design):
    with pytest.raises(AssertionError, match="leakage"):
        ck.Tuned(Regressor(design), GRID, cv=3).fit(X, Y)


@pytest.mark.parametrize("design", DESIGNS)
def test_structure_reaches_calibration_and_threshold_tuning(design):
    methods = {
        "calibrated": CalibratedClassifierCV(Classifier(design), cv=2),
        "threshold": ms.TunedThresholdClassifierCV(Classifier(design), cv=2),
    }
    assert ck.compare(methods, X, LABELS, **DESIGNS[design]).methods == list(methods)


@pytest.mark.parametrize(
    "make_model",
    [
        lambda cv: linear_model.LassoCV(cv=cv, alphas=5, random_state=0),
        lambda cv: linear_model.RidgeCV(np.geomspace(1, 1e5, 6), cv=cv),
        lambda cv: RFECV(linear_model.Ridge(), cv=cv),
        lambda cv: make_pipeline(
            SequentialFeatureSelector(linear_model.Ridge(), cv=cv), linear_model.Ridge()
        ),
        lambda cv: make_pipeline(
            SelectFromModel(linear_model.LassoCV(cv=cv, alphas=5, random_state=0), threshold=0),
            linear_model.Ridge(),
        ),
        lambda cv: make_pipeline(
            make_column_transformer((TargetEncoder(cv=cv or 5), [1])), linear_model.Ridge()
        ),
        lambda cv: ensemble.StackingRegressor(
            [("ridge", linear_model.Ridge())], cv and linear_model.RidgeCV(cv=cv), cv=cv
        ),
    ],
)
def test_default_cv_equals_explicit_group_folds(make_model):
    result = ck.compare({"model": make_model(None)}, X, Y, **DESIGNS["groups"])
    [(train, test)] = result.splits
    folds = list(ms.GroupKFold(5, shuffle=True, random_state=0).split(train, groups=GROUPS[train]))
    expected = make_model(folds).fit(X[train], Y[train]).predict(X[test])
    np.testing.assert_allclose(result.predictions("model")["predicted"], expected)


def test_groups_and_time_order_apply_together():
    days = ROWS // 12
    table = np.column_stack([days, days])
    methods = {"tuned": ck.Tuned(Regressor("time"), GRID, cv=6)}
    result = ck.compare(methods, table, Y, cv=ms.TimeSeriesSplit(2, test_size=24), groups=days)
    assert result.failures.empty


def test_tuned_propagates_its_own_structure():
    for design, cv, groups in [("groups", 2, GROUPS), ("time", ms.TimeSeriesSplit(2), None)]:
        inner = make_pipeline(FunctionTransformer(), make_grid_search(Regressor(design)))
        tuned = ck.Tuned(inner, {"gridsearchcv__refit": [True]}, cv).fit(X, Y, groups=groups)
        assert tuned.best_estimator_[-1].n_splits_ == 3


def test_time_order_reaches_a_search_inside_a_search():
    inner = ck.Tuned(Regressor("time"), GRID, cv=2)
    outer = ms.GridSearchCV(inner, {"rule": ["min"]}, cv=2, error_score="raise")
    assert ck.compare({"outer": outer}, X, Y, **DESIGNS["time"]).failures.empty


def test_explicit_splitter_receives_the_groups_or_is_reported():
    methods = {
        "grouped": make_grid_search(Regressor(), ms.LeaveOneGroupOut()),
        "ungrouped": make_grid_search(Regressor(), ms.KFold(3)),
    }
    with pytest.warns(RuntimeWarning, match="'ungrouped' is left out.*GroupKFold"):
        assert ck.compare(methods, X, Y, **DESIGNS["groups"]).methods == ["grouped"]


@pytest.mark.parametrize("routing", [False, True])
def test_fit_parameter_named_groups_receives_them(routing):
    methods = {"bare": GroupConsumer(), "pipeline": make_pipeline(GroupConsumer())}
    with sklearn.config_context(enable_metadata_routing=routing):
        assert ck.compare(methods, X, Y, **DESIGNS["groups"]).methods == list(methods)


def test_frozen_search_is_left_alone():
    frozen = FrozenEstimator(linear_model.RidgeCV().fit(X, Y))
    assert ck.compare({"frozen": frozen}, X, Y, **DESIGNS["groups"]).failures.empty
    assert frozen.estimator.cv is None


LASSO = linear_model.LassoCV()


@pytest.mark.parametrize(
    ("model", "design", "message"),
    [
        (ensemble.BaggingRegressor(LASSO), "groups", "groups cannot reach LassoCV inside Bagging"),
        (ensemble.BaggingRegressor(LASSO), "time", "time order cannot reach LassoCV"),
        (ensemble.StackingRegressor([("lasso", LASSO)]), "groups", r"ck\.Tuned\(Stacking"),
        (ms.GridSearchCV(LASSO, {"eps": [0.1]}), "groups", "inside GridSearchCV"),
        (ensemble.StackingRegressor([("a", Regressor())]), "time", r"cv=KFold\(5\)"),
        (TransformedTargetRegressor(GroupConsumer()), "groups", "GroupConsumer.fit inside"),
    ],
)
def test_unreachable_search_is_refused(model, design, message):
    with pytest.raises(ck.InputError, match=f"Method 'model'.*{message}"):
        ck.compare({"ridge": linear_model.Ridge(), "model": model}, X, Y, **DESIGNS[design])
